"""The WebSocket."""

from typing import Annotated

from fastapi import APIRouter, Query, WebSocket

from smartbed_service.api import audit
from smartbed_service.api.auth.ward_limits import check_bed, check_ward
from smartbed_service.api.dependencies import CurrentSettings
from smartbed_service.api.live.client import View
from smartbed_service.api.live.connection import serve
from smartbed_service.api.queries import beds_of
from smartbed_service.care.errors import NotFoundError

router = APIRouter()


@router.websocket("/live")
async def watch_live(
    socket: WebSocket,
    settings: CurrentSettings,
    beds: str = "",
    ward: str = "",
    poses: bool = True,
    pictures: bool = False,
    states: bool = False,
    batch: bool = False,
    every_s: Annotated[float, Query(ge=0, le=3600)] = 0,
    screen: bool = False,
) -> None:
    """Poses, alerts and the service's status, as they happen."""
    chosen = frozenset(bed.strip() for bed in beds.split(",")) - {""}
    if unknown := chosen.difference(beds_of(settings, "" if screen else ward)):
        raise NotFoundError(f"there is no bed {min(unknown)[:64]}")
    for bed in chosen:
        check_bed(socket, bed)
    if not screen:
        check_ward(socket, ward)
    if len(chosen) == 1:
        audit.note(socket, bed=min(chosen))
    else:
        audit.note(socket, detail=", ".join(sorted(chosen)) or ward or "all beds")
    view = View(chosen or None, ward, poses, pictures, states, batch, every_s, screen=screen)
    await serve(socket, view)
