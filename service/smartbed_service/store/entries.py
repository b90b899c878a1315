"""Writing what staff enter about a stay."""

from collections.abc import Iterable

import msgspec
from sqlalchemy import Connection, delete, insert, select, update

from smartbed_service.care.folding.stay_state import Opening
from smartbed_service.care.records import NEVER, Occupancy, Patient, PlanVersion, Stay
from smartbed_service.store.facts import STANDING_ENTRIES
from smartbed_service.store.rows import STAY_COLUMNS, add, as_stay, put
from smartbed_service.store.tables import alerts, charted, openings, pauses, plans, stays


def add_stay(db: Connection, stay_id: str, bed: str, start: float) -> None:
    """Add a stay that has no patient and no plan yet."""
    db.execute(insert(stays).values(id=stay_id, bed=bed, start=start, plan={}, body_seen=False))


def set_patient(db: Connection, stay_id: str, patient: Patient | None) -> None:
    """Say whose stay it is."""
    columns = "patient_name", "record_number", "authority", "visit_number"
    values = msgspec.structs.astuple(patient) if patient else (None,) * len(columns)
    db.execute(
        update(stays).where(stays.c.id == stay_id).values(dict(zip(columns, values, strict=True)))
    )


def admitted_stays(db: Connection) -> list[Stay]:
    """The current stays that have a record number."""
    query = select(*STAY_COLUMNS).where(stays.c.end.is_(None), stays.c.record_number != "")
    return [as_stay(row) for row in db.execute(query)]


def add_plan(db: Connection, version: PlanVersion) -> None:
    """Add a version. The latest that was entered is the stay's plan now."""
    add(db, plans, [version])
    theirs = update(stays).where(stays.c.id == version.stay_id)
    db.execute(theirs.values(plan=msgspec.to_builtins(version.plan)))


def set_opening(db: Connection, stay_id: str, opening: Opening) -> None:
    """Give a stay the clocks that it starts from."""
    row = {"stay_id": stay_id, "at": opening.at, "opening": msgspec.to_builtins(opening)}
    put(db, openings.c.stay_id, [row])


def has_opening(db: Connection, stay_id: str) -> bool:
    """Whether a stay began with clocks that it took over."""
    return db.scalar(select(openings.c.at).where(openings.c.stay_id == stay_id)) is not None


def drop_opening(db: Connection, stay_id: str, since: float) -> bool:
    """Take away the clocks that a stay began with then or later. False if it had none."""
    theirs = delete(openings).where(openings.c.stay_id == stay_id, openings.c.at >= since)
    return db.execute(theirs).rowcount > 0


def has_charting(db: Connection, stay_id: str, *, nameless: bool) -> bool:
    """Whether an entry stands in a stay that was made for a body with no name, or else by name."""
    of_bed = charted.c.of_bed.is_not(None) if nameless else charted.c.of_bed.is_(None)
    theirs = STANDING_ENTRIES.where(charted.c.stay_id == stay_id, of_bed)
    return bool(db.scalar(select(theirs.exists())))


def end_pause(db: Connection, pause_id: str, at: float, by: str) -> None:
    """Note that staff resumed."""
    db.execute(update(pauses).where(pauses.c.id == pause_id).values(ended_at=at, ended_by=by))


def follow_occupants(
    db: Connection, occupancies: Iterable[Occupancy], anonymous: Iterable[str]
) -> None:
    """Give what was entered of a bed, and these stays' past alerts, to whoever was in it then."""
    past = alerts.c.stay_id.in_(list(anonymous)), alerts.c.resolved_at.is_not(None)
    for occupancy in occupancies:
        bed, start, end = occupancy.bed, occupancy.start, occupancy.end or NEVER
        for time, *theirs in (
            (charted.c.time, charted.c.of_bed == bed),
            (pauses.c.start, pauses.c.of_bed == bed),
            (alerts.c.raised_at, alerts.c.first_bed == bed, *past),
        ):
            table = time.table
            then = time >= start, time < end, table.c.stay_id != occupancy.stay_id
            db.execute(update(table).where(*theirs, *then).values(stay_id=occupancy.stay_id))
