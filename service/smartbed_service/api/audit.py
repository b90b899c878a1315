"""Making audit entries of requests. The action is the route's name."""

import time
from collections.abc import Iterable
from enum import StrEnum
from typing import Any

from sqlalchemy import Connection
from starlette.requests import HTTPConnection

from smartbed_service.api.auth.origins import client_address
from smartbed_service.api.service import service_of
from smartbed_service.store.people import audit
from smartbed_service.store.people.credentials import Credential

_NOTES = "smartbed.audit_notes"
_DONE = "smartbed.audit_done"
_LONGEST_TEXT = 500


def note(connection: HTTPConnection, **fields: str | None) -> None:
    """Add `bed`, `stay_id` or `detail` to this request's entry. Never give a patient's name."""
    if isinstance(detail := fields.get("detail"), StrEnum):
        fields["detail"] = detail.replace("_", " ")
    connection.scope.setdefault(_NOTES, {}).update(fields)


def note_seen(connection: HTTPConnection, stay_ids: Iterable[str | None]) -> None:
    """Say which stays a list shows, so that this request's entry is found by each of them."""
    notes = connection.scope.setdefault(_NOTES, {})
    notes["seen_stays"] = frozenset(filter(None, stay_ids)).union(notes.get("seen_stays", ()))


async def unaudited(connection: HTTPConnection) -> None:
    """A dependency for routes that neither show nor change anything about a patient or a user."""
    skip(connection)


def skip(connection: HTTPConnection) -> None:
    """Make no entry for this request."""
    connection.scope[_DONE] = True


def write_with_change(connection: HTTPConnection, db: Connection) -> None:
    """Write this request's entry in the transaction of its change: both happen, or neither."""
    audit.write(db, [entry_of(connection)])
    connection.scope[_DONE] = True


def record(connection: HTTPConnection, status: int) -> None:
    """Queue the entry of a request that showed something, or that its caller's role forbade."""
    scope = connection.scope
    if _DONE in scope or not scope.get("user") or not hasattr(scope.get("route"), "endpoint"):
        return
    service = service_of(connection)
    if status == 403 and (bed := connection.path_params.get("bed")):
        note_seen(connection, service.stays_by_bed.get(bed, ()))
    if status < 300 or status == 403:
        service.audit_writer.add_once(entry_of(connection, refused=status == 403))


def entry_of(connection: HTTPConnection, refused: bool = False) -> audit.Entry:
    """This request's entry, with what has been noted so far."""
    caller: Credential = connection.user
    named = {key: str(value)[:_LONGEST_TEXT] for key, value in connection.path_params.items()}
    fields: dict[str, Any] = {"bed": named.pop("bed", None), "stay_id": named.pop("stay", None)}
    fields["detail"] = " ".join(named.values())
    return audit.Entry(
        time.time(),
        caller.name,
        caller.role,
        caller.kind,
        connection.scope["route"].name.replace("_", " "),
        address=client_address(connection),
        refused=refused,
        **fields | connection.scope.get(_NOTES, {}),
    )
