"""The writes that care workers and staff actions share. Each needs `take_turn` first."""

from collections.abc import Collection, Iterable, Sequence

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, Table, insert, text, update

from smartbed_service.care.records import Alert, AlertEvent, Episode, Pause, Placement, Stay
from smartbed_service.store import tables
from smartbed_service.store.database import upsert
from smartbed_service.store.rows import as_rows, stay_row

_IDLE_HOLDER_S = 10


def take_turn(db: Connection) -> int:
    """Wait until no other transaction is changing care's records. It gives this one's revision.

    The row stays locked until the commit, so revisions and the alert history's `seq` are in the
    order of committing, and whoever has read up to one of them has missed none before it.
    """
    if db.dialect.name == "postgresql":
        db.execute(text(f"SET LOCAL idle_in_transaction_session_timeout = '{_IDLE_HOLDER_S}s'"))
    number = tables.revision.c.number
    counted = update(tables.revision).values(number=number + 1).returning(number)
    return int(db.execute(counted).scalar_one())


def flag_beds(db: Connection, ids: Collection[str], revision: int) -> None:
    """Make these beds' workers read them again."""
    db.execute(update(tables.beds).where(tables.beds.c.id.in_(ids)).values(staff_revision=revision))


def add_beds(db: Connection, first_stays: Sequence[Stay]) -> None:
    """Write beds for the first time, each with its first stay."""
    if not first_stays:
        return
    blank = {"staff_revision": 0, "watcher": "", "version": ""}
    db.execute(
        insert(tables.beds),
        [blank | {"id": s.bed, "stay_id": s.id, "placement_id": s.id} for s in first_stays],
    )
    db.execute(insert(tables.stays), [stay_row(s) | {"body_seen": False} for s in first_stays])
    placed = [Placement(stay.id, stay.id, stay.bed, stay.start) for stay in first_stays]
    db.execute(insert(tables.placements), as_rows(placed, tables.placements))


def write_episodes(db: Connection, episodes: Sequence[Episode]) -> None:
    """Add or change episodes. One that staff have since given to another stay is left alone."""
    _write(db, tables.episodes, episodes, same="stay_id")


def write_alert_events(db: Connection, events: Sequence[AlertEvent]) -> list[AlertEvent]:
    """Change the alerts and add to their history. It gives the events with their `seq`."""
    if not events:
        return []
    _write(db, tables.alerts, {event.alert.id: event.alert for event in events}.values())
    history = tables.alert_events
    rows = [
        {
            "alert_id": event.alert.id,
            "change": event.change.value,
            "time": event.time,
            "by": event.by,
            "alert": _without_blanks(event.alert),
        }
        for event in events
    ]
    added = insert(history).returning(history.c.seq, sort_by_parameter_order=True)
    return [replace(e, seq=seq) for e, seq in zip(events, db.scalars(added, rows), strict=True)]


def write_pause(db: Connection, pause: Pause) -> None:
    """Change a pause's times, unless it has ended."""
    pauses = tables.pauses
    running = update(pauses).where(pauses.c.id == pause.id, pauses.c.ended_at.is_(None))
    db.execute(running.values(as_rows([pause], pauses)[0]))


def write_step(db: Connection, stay_id: str, step_s: float) -> None:
    """Note a step of the system clock on the stay's present placement."""
    placed = tables.placements.c
    present = update(tables.placements).where(placed.stay_id == stay_id, placed.end.is_(None))
    db.execute(present.values(stepped_s=placed.stepped_s + step_s))


def _without_blanks(alert: Alert) -> dict[str, object]:
    fields = msgspec.to_builtins(alert).items()
    return {name: value for name, value in fields if value or name == "stay_id"}


def _write(db: Connection, table: Table, records: Iterable[object], same: str = "id") -> None:
    if rows := as_rows(records, table):
        statement = upsert(db, table)
        new = statement.excluded
        changed = {name: new[name] for name in rows[0] if name != "id"}
        db.execute(
            statement.on_conflict_do_update(
                index_elements=["id"], set_=changed, where=table.c[same] == new[same]
            ),
            rows,
        )
