"""The gate that every request passes. A route is closed to strangers unless it is listed here."""

import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from smartbed_core.errors import StoreError
from smartbed_service.api import audit, errors
from smartbed_service.api.auth import cookies
from smartbed_service.api.auth.origins import comes_from_here
from smartbed_service.api.service import Service, service_of
from smartbed_service.store.people import credentials
from smartbed_service.store.people.credentials import Credential, Kind

OPEN_PATHS = frozenset(
    {
        "/healthz",
        "/service-worker.js",
        "/sign-in",
        "/sign-in/link",
        "/sign-in/setup",
        "/sign-in/sso",
        "/sign-in/sso/callback",
        "/sign-out",
    }
)
OPEN_FILES = "/static/public/"
PHONE_PATHS = "/phone/"
WALL_PATHS = frozenset({"/wall", "/wall/beds", "/wall/live"})

_READS = ("GET", "HEAD", "OPTIONS")
_NOTE_USE_EVERY_S = 60


class Gate:
    """Checks Origin, credentials and CSRF, and audits what gets through.

    It sets the request's `user` to the caller's credential, and its `auth` to their secret.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        connection = HTTPConnection(scope)
        scope["user"] = None

        async def send_and_record(message: Message) -> None:
            if message["type"] in ("http.response.start", "websocket.http.response.start"):
                audit.record(connection, message["status"])
            await send(message)

        try:
            await _admit(connection)
            await self._app(scope, receive, send_and_record)
        except (HTTPException, StoreError) as error:
            await errors.respond(connection, error)(scope, receive, send)


def identify(
    service: Service, offered: list[tuple[Kind, str | None]], *, to_watch: bool = False
) -> Credential | None:
    """The credential that the first good secret opens. It blocks.

    While the database is away, one that was good before is still good `to_watch`.
    """

    def first_good(find: Callable[[Kind, str, timedelta], Credential | None]) -> Credential | None:
        sign_out_after = service.settings.server.sign_out_after
        found = (find(kind, secret, sign_out_after) for kind, secret in offered if secret)
        return next(filter(None, found), None)

    try:
        with service.store.reading() as db:
            return first_good(partial(credentials.find, db))
    except StoreError:
        if to_watch and (remembered := first_good(service.remembered.find)):
            return remembered
        raise


def session_of(connection: HTTPConnection) -> Credential | None:
    """The browser's session, which may be locked. It blocks."""
    offered = [(Kind.SESSION, cookies.session_secret(connection))]
    return identify(
        service_of(connection), offered, to_watch=connection.scope.get("method", "GET") in _READS
    )


async def _admit(connection: HTTPConnection) -> None:
    scope, service = connection.scope, service_of(connection)
    path: str = scope["path"]
    writes = scope.get("method", "GET") not in _READS
    if (writes or scope["type"] == "websocket") and not comes_from_here(connection):
        raise HTTPException(403, "this request comes from another site; see server.public_url")
    if "\0" in path or b"%00" in scope["query_string"]:
        raise HTTPException(400, "an address cannot hold a NUL character")
    if path in OPEN_PATHS or path.startswith(OPEN_FILES):
        return
    offered = _offered(connection)
    check = partial(identify, service, offered, to_watch=not writes)
    caller = await run_in_threadpool(check) if offered else None
    if caller and caller.kind is Kind.DISPLAY and caller.wards is not None and path in WALL_PATHS:
        caller = await run_in_threadpool(_display_or_session, connection, caller)
    if caller is None:
        raise errors.NotSignedInError(locked=False)
    if caller.kind is Kind.LOCKED and not _is_for_walls(path):
        raise errors.NotSignedInError(locked=True)
    if caller.kind is Kind.SESSION:
        # A page's own polling must not keep a forgotten screen signed in.
        if writes:
            cookies.check_csrf(connection, connection.headers.get("x-csrf-token", ""))
            service.audit_writer.mark_used(caller.id)
    elif caller.kind is Kind.TOKEN and time.time() - (caller.last_used_at or 0) > _NOTE_USE_EVERY_S:
        service.audit_writer.mark_used(caller.id)
    scope["user"], scope["auth"] = caller, dict(offered).get(caller.kind)


def _display_or_session(connection: HTTPConnection, display: Credential) -> Credential:
    """The person at a screen may have wards that its display has not."""
    session = session_of(connection)
    if session is None or display.sees(connection.query_params.get("ward")):
        return display
    theirs = session.visible_wards
    return display if theirs is not None and all(map(display.sees, theirs)) else session


def _offered(connection: HTTPConnection) -> list[tuple[Kind, str | None]]:
    scheme, _, token = connection.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return [(Kind.TOKEN, token.strip())]
    if connection.scope["path"].startswith(PHONE_PATHS):
        signed_out = cookies.SIGNED_OUT in connection.cookies
        return [] if signed_out else [(Kind.PHONE, connection.cookies.get(cookies.PHONE))]
    offered = [(Kind.SESSION, cookies.session_secret(connection))]
    if _is_for_walls(connection.scope["path"]):
        offered.insert(0, (Kind.DISPLAY, connection.cookies.get(cookies.DISPLAY)))
    return [(kind, secret) for kind, secret in offered if secret]


def _is_for_walls(path: str) -> bool:
    return path in WALL_PATHS or path.startswith("/static/")
