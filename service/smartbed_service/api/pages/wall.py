"""The wall display. These are the only routes that its cookie opens, and none gives a name."""

from datetime import timedelta

from fastapi import APIRouter, Request, Response, WebSocket

from smartbed_core.settings.server import Role
from smartbed_service.api.auth import cookies
from smartbed_service.api.auth.gate import identify
from smartbed_service.api.dependencies import UNAUDITED, Caller, Changes, CurrentService, Db
from smartbed_service.api.live.client import View
from smartbed_service.api.live.connection import serve
from smartbed_service.api.pages.rendering import render
from smartbed_service.api.queries import beds_of
from smartbed_service.api.schemas.base import Listing
from smartbed_service.api.schemas.beds import WallBed
from smartbed_service.store.people import credentials
from smartbed_service.store.people.credentials import Kind

router = APIRouter(prefix="/wall")

_LONGEST_COOKIE = timedelta(days=400)  # Browsers keep none for longer. Each visit renews it.


@router.get("")
def open_wall_display(
    request: Request, service: CurrentService, caller: Caller, changes: Changes, ward: str = ""
) -> Response:
    """The display. A person who opens it makes their browser one, which never signs out."""
    beds_of(service.settings, ward)
    session = identify(service, [(Kind.SESSION, request.cookies.get(cookies.SESSION))])
    page = render(request, "wall.html", user=None, ward=ward or None, signed_in=bool(session))
    secret = request.cookies[cookies.DISPLAY] if caller.kind is Kind.DISPLAY else None
    if caller.kind is Kind.SESSION:
        with changes.to_people() as db:
            _, secret = credentials.issue(
                db, Kind.DISPLAY, caller.name, Role.VIEWER, user_id=caller.user_id
            )
    if secret:
        cookies.set_cookie(request, page, cookies.DISPLAY, secret, _LONGEST_COOKIE)
    return page


@router.get("/beds", dependencies=[UNAUDITED])
def list_wall_beds(db: Db, service: CurrentService, ward: str = "") -> Listing[WallBed]:
    """The beds, with no names."""
    settings = service.settings
    states = service.latest.bed_states(db, settings, beds_of(settings, ward))
    items = [WallBed.of(state, settings.beds_by_id[state.id].mat) for state in states]
    return Listing[WallBed](items=items, next=None)


@router.websocket("/live")
async def watch_wall_display(socket: WebSocket, service: CurrentService, ward: str = "") -> None:
    """The beds and their alerts as they change, with no names and no pictures."""
    view = View(ward=ward, poses=False, states=True, batch=True, wall=True, screen=True)
    await serve(socket, view)
