"""The wall display. These are the only routes that its cookie opens, and none gives a name."""

from contextlib import suppress
from datetime import timedelta

from fastapi import APIRouter, Request, Response, WebSocket
from fastapi.responses import RedirectResponse

from smartbed_core.errors import StoreError
from smartbed_service.api.auth import cookies
from smartbed_service.api.auth.gate import session_of
from smartbed_service.api.auth.origins import client_address
from smartbed_service.api.dependencies import (
    UNAUDITED,
    Caller,
    Changes,
    CurrentService,
    CurrentStore,
    DbIfAble,
)
from smartbed_service.api.live.client import View
from smartbed_service.api.live.connection import serve
from smartbed_service.api.pages.rendering import render
from smartbed_service.api.pages.sign_in_form import local_path
from smartbed_service.api.schemas.base import Line, Listing
from smartbed_service.api.schemas.beds import WallBed
from smartbed_service.care.errors import NotFoundError
from smartbed_service.store.people import credentials, displays
from smartbed_service.store.people.credentials import Kind

router = APIRouter(prefix="/wall")

_LONGEST_COOKIE = timedelta(days=400)  # Browsers keep none for longer. Each visit renews it.


@router.get("")
def open_wall_display(
    request: Request,
    store: CurrentStore,
    caller: Caller,
    changes: Changes,
    ward: Line = "",
    next: str = "",
) -> Response:
    """The display. A person who opens it makes their browser one, which never signs out."""
    session = session_of(request)
    locked = session is not None and session.kind is Kind.LOCKED
    if next and session and not locked:
        return RedirectResponse(local_path(next), 303)
    page = render(
        request,
        "wall.html",
        user=None,
        ward=ward or None,
        signed_in=bool(session) and not locked,
        locked=locked,
        next=next and local_path(next),
    )
    secret = request.auth if caller.kind is Kind.DISPLAY else None
    # A wall must come back after a reload even while nothing can be written. Until it can be made
    # a display, the session itself opens the wall, even once it has locked.
    with suppress(StoreError, NotFoundError):
        if caller.kind is Kind.SESSION:
            secret = _make_display(request, changes, ward or None)
        elif caller.kind is Kind.DISPLAY and not locked:
            with store.writing() as db:
                displays.change(db, caller.id, ward=ward or None, address=client_address(request))
    if secret:
        cookies.set_cookie(request, page, cookies.DISPLAY, secret, _LONGEST_COOKIE)
    return page


@router.get("/beds", dependencies=[UNAUDITED])
def list_wall_beds(
    caller: Caller, db: DbIfAble, service: CurrentService, ward: str = ""
) -> Listing[WallBed]:
    """The beds, with no names. A wall whose ward has gone shows every bed, and not none."""
    settings = service.settings
    visible = [bed for bed in settings.beds if caller.sees(bed.ward)]
    beds = [bed.id for bed in [bed for bed in visible if bed.ward == ward] or visible]
    states = service.latest.bed_states(db, settings, beds)
    items = [WallBed.of(state, settings) for state in states]
    return Listing[WallBed](items=items, next=None)


@router.websocket("/live")
async def watch_wall_display(socket: WebSocket, ward: str = "") -> None:
    """The beds and their alerts as they change, with no names and no pictures."""
    view = View(ward=ward, poses=False, states=True, batch=True, wall=True, screen=True)
    await serve(socket, view)


def _make_display(request: Request, changes: Changes, ward: str | None) -> str:
    """The secret of the browser's display, which from now on has the caller's wards."""
    secret, address = request.cookies.get(cookies.DISPLAY, ""), client_address(request)
    with changes.to_people() as db:
        if (display := credentials.find(db, Kind.DISPLAY, secret, timedelta())) is None:
            return displays.add(db, request.user, ward, address)
        displays.widen(db, display, request.user)
        displays.change(db, display.id, ward=ward, address=address)
    return secret
