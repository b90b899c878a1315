"""The audit log: who saw and changed what. It names beds and stays, never a patient."""

from collections.abc import Sequence

from msgspec import Struct, convert, structs
from sqlalchemy import Connection, insert, select

from smartbed_core.settings.server import Role
from smartbed_service.store.people.tables import audit


class Entry(Struct, frozen=True):
    """One thing that somebody saw, changed or was refused."""

    time: float
    actor: str
    role: Role | None
    via: str
    """The kind of credential, `password`, `sso` or `cli`."""
    action: str
    bed: str | None = None
    stay_id: str | None = None
    detail: str = ""
    address: str = ""
    refused: bool = False
    seq: int = 0
    """Given by the store."""


def write(db: Connection, entries: Sequence[Entry]) -> None:
    """Append entries. Nothing changes or deletes one."""
    rows = [structs.asdict(entry) for entry in entries]
    for row in rows:
        del row["seq"]
    if rows:
        db.execute(insert(audit), rows)


def entries(
    db: Connection,
    *,
    actor: str | None = None,
    bed: str | None = None,
    stay_id: str | None = None,
    start: float | None = None,
    end: float | None = None,
    before: int | None = None,
    limit: int = 100,
) -> list[Entry]:
    """The newest entries that match."""
    query = select(audit).order_by(audit.c.seq.desc()).limit(limit)
    for column, value in ((audit.c.actor, actor), (audit.c.bed, bed), (audit.c.stay_id, stay_id)):
        if value:
            query = query.where(column == value)
    if start is not None:
        query = query.where(audit.c.time >= start)
    if end is not None:
        query = query.where(audit.c.time < end)
    if before is not None:
        query = query.where(audit.c.seq < before)
    return convert(db.execute(query).all(), list[Entry], from_attributes=True)
