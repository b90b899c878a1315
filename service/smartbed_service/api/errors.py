"""Turning errors into responses: JSON for programs, and a page for people."""

import json
import logging
from collections.abc import Mapping

from fastapi.exceptions import (
    RequestValidationError,
    ValidationException,
    WebSocketRequestValidationError,
)
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse, Response

from smartbed_core.errors import StoreError
from smartbed_service.api.auth.ward_limits import OtherWardError, without_other_beds
from smartbed_service.api.fhir.routes import outcome
from smartbed_service.api.invalid_values import problems_in
from smartbed_service.api.pages.rendering import address_of, render
from smartbed_service.api.preconditions import OutOfDateError
from smartbed_service.api.queries import NoSuchWardError
from smartbed_service.care.errors import ConflictError, InvalidError, NotFoundError, QuestionError
from smartbed_web.templating import link

log = logging.getLogger(__name__)

_STATUS = {NotFoundError: 404, ConflictError: 409, InvalidError: 422}
_FOR_PROGRAMS = ("/api/", "/metrics", "/openapi.json", "/static/", "/fhir", "/phone/")

HANDLED = (
    HTTPException,
    RequestValidationError,
    WebSocketRequestValidationError,
    StoreError,
    *_STATUS,
)


class NotSignedInError(HTTPException):
    """The request has no credential that opens this path."""

    def __init__(self, locked: bool) -> None:
        super().__init__(401, "sign in, or send a token", {"WWW-Authenticate": "Bearer"})
        self.locked = locked


async def handle(connection: HTTPConnection, error: Exception) -> Response:
    """The app's handler of everything in HANDLED."""
    return respond(connection, error)


def respond(connection: HTTPConnection, error: Exception) -> Response:
    """The response that tells of this error."""
    if isinstance(error, NotSignedInError) and _wants_page(connection):
        return _to_sign_in(connection, error.locked)
    if isinstance(error, NoSuchWardError) and _wants_page(connection):
        # As on the board, a tab whose ward is gone gets every ward, and its status says so.
        query = {name: value for name, value in connection.query_params.items() if name != "ward"}
        return RedirectResponse(link(connection.url.path, query), 303)
    if isinstance(error, OtherWardError) and _wants_page(connection):
        return _refuse(connection, error.status_code, error.detail, other_ward=error.ward)
    if isinstance(error, OutOfDateError):
        current = error.current.model_dump(mode="json")
        return _refuse(connection, error.status_code, error.detail, error.headers, current=current)
    if isinstance(error, HTTPException):
        return _refuse(connection, error.status_code, error.detail, error.headers)
    if isinstance(error, ValidationException):
        problems = problems_in(error)
        message = " ".join(each["message"] for each in problems)
        return _refuse(connection, 422, message, errors=problems)
    if isinstance(error, StoreError):
        # The reason can name a host, so it is for the log and not for a stranger.
        log.warning("A request failed: %s", error)
        message = "the database is not answering; try again in a moment"
        return _refuse(connection, 503, message, {"Retry-After": "2"})
    message = without_other_beds(connection, str(error))
    if isinstance(error, QuestionError):
        return _refuse(connection, 409, message, code=error.code)
    status = next(status for kind, status in _STATUS.items() if isinstance(error, kind))
    return _refuse(connection, status, message)


def _to_sign_in(connection: HTTPConnection, locked: bool) -> Response:
    """A locked screen goes to the wall, since the sign-in page sounds no alarm."""
    here = address_of(connection)
    if locked:
        ward = connection.query_params.get("ward")
        return RedirectResponse(link("/wall", {"ward": ward, "next": here}), 303)
    return RedirectResponse(link("/sign-in", {"next": here != "/" and here}), 303)


def _refuse(
    connection: HTTPConnection,
    status: int,
    message: str,
    headers: Mapping[str, str] | None = None,
    **more: object,
) -> Response:
    if connection.scope["path"].startswith("/fhir"):
        return outcome(status, message, headers)
    if not _wants_page(connection):
        body = json.dumps({"detail": message, **more})
        return Response(body, status, headers, "application/json")
    page = render(connection, "error.html", status, status=status, message=message, **more)
    page.headers.update(headers or {})
    return page


def _wants_page(connection: HTTPConnection) -> bool:
    path: str = connection.scope["path"]
    if connection.scope["type"] != "http" or path.startswith(_FOR_PROGRAMS):
        return False
    return path == "/" or "text/html" in connection.headers.get("accept", "")
