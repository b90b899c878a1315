"""The audit log: who saw and changed what. It names beds and stays, never a patient."""

from collections.abc import Collection, Sequence

from msgspec import Struct, structs
from sqlalchemy import Column, ColumnElement, Connection, insert, select

from smartbed_core.settings.server import Role
from smartbed_service.store.beds import last_discharges
from smartbed_service.store.clock import clock_of
from smartbed_service.store.left_behind import last_transfers
from smartbed_service.store.people.credentials import fold
from smartbed_service.store.people.tables import audit, audit_stays
from smartbed_service.store.rows import fetch
from smartbed_service.store.tables import beds, stays


class Entry(Struct, frozen=True):
    """One thing that somebody saw, changed or was refused."""

    time: float
    actor: str
    role: Role | None
    via: str
    """The kind of credential, `password`, `sso`, `cli` or `hl7`."""
    action: str
    bed: str | None = None
    stay_id: str | None = None
    detail: str = ""
    address: str = ""
    refused: bool = False
    seen_stays: frozenset[str] = frozenset()
    """The stays in a list or on a board. The entry is found by them, and read without them."""
    seq: int = 0
    """Given by the store."""


def write(db: Connection, entries: Sequence[Entry]) -> None:
    """Append entries. Nothing changes or deletes one."""
    rows = [structs.asdict(entry) for entry in entries]
    for row in rows:
        del row["seq"], row["seen_stays"]
    if not rows:
        return
    numbers = db.scalars(insert(audit).returning(audit.c.seq, sort_by_parameter_order=True), rows)
    seen = [
        {"stay_id": stay_id, "audit_seq": seq}
        for entry, seq in zip(entries, numbers, strict=True)
        for stay_id in entry.seen_stays
    ]
    if seen:
        db.execute(insert(audit_stays), seen)


def entries(
    db: Connection,
    *,
    actor: str = "",
    bed: str = "",
    stay_ids: Collection[str] = (),
    start: float | None = None,
    end: float | None = None,
    before: int | None = None,
    limit: int = 100,
) -> list[Entry]:
    """The newest entries that match."""
    query = select(audit).order_by(audit.c.seq.desc()).limit(limit)
    for column, text in ((audit.c.actor, fold(actor)), (audit.c.bed, fold(bed))):
        if text:
            query = query.where(_is_or_has(db, column, text))
    if stay_ids:
        named = select(audit.c.seq).where(audit.c.stay_id.in_(stay_ids)).correlate(None)
        listed = select(audit_stays.c.audit_seq).where(audit_stays.c.stay_id.in_(stay_ids))
        query = query.where(audit.c.seq.in_(named.union_all(listed)))
    if start is not None:
        query = query.where(audit.c.time >= start)
    if end is not None:
        query = query.where(audit.c.time < end)
    if before is not None:
        query = query.where(audit.c.seq < before)
    return fetch(db, query, Entry)


def stays_by_bed(db: Connection) -> dict[str, list[str]]:
    """Whom a look at each bed would show now: its stay, and one that has just left it."""
    current = select(beds.c.id, beds.c.stay_id, stays.c.patient_name)
    rows = db.execute(current.join(stays, stays.c.id == beds.c.stay_id)).all()
    shown = {row.id: [row.stay_id] for row in rows}
    free = [row.id for row in rows if row.patient_name is None]
    for bed, discharge in last_discharges(db, free, clock_of(db).now()).items():
        shown[bed].append(discharge.stay_id)
    for bed, transfer in last_transfers(db, shown).items():
        shown[bed] += [transfer.stay.id] * transfer.is_unseen
    return shown


def _is_or_has(db: Connection, column: Column[str], folded: str) -> ColumnElement[bool]:
    """The value that is this text, in any letter case, or else those that have it in them."""
    known = {value: fold(value) for value in db.scalars(select(column).distinct()) if value}
    same = [value for value, its in known.items() if its == folded]
    return column.in_(same or [value for value, its in known.items() if folded in its])
