"""ETag and If-Match: a change that was made from an older copy is refused."""

from typing import TypeVar

from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import Response

from smartbed_service.api.schemas.base import Versioned

_Item = TypeVar("_Item", bound=Versioned)


class OutOfDateError(HTTPException):
    """Somebody else's change came first. `current` is how things stand now."""

    def __init__(self, current: Versioned) -> None:
        message = "somebody else changed this after you opened it, so your change was not saved"
        super().__init__(412, message, {"ETag": current.etag})
        self.current = current


def with_etag(response: Response, item: _Item) -> _Item:
    """Give the response the item's ETag."""
    response.headers["ETag"] = item.etag
    return item


def check_if_match(connection: HTTPConnection, current: Versioned) -> None:
    """Call it in the change's transaction, once no other can change the same thing."""
    if "if-match" not in connection.headers:
        return
    # A proxy that compresses an answer marks its tag as weak.
    given = ",".join(connection.headers.getlist("if-match")).split(",")
    if {"*", current.etag}.isdisjoint(tag.strip().removeprefix("W/") for tag in given):
        raise OutOfDateError(current)
