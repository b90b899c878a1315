"""In which bed, and so in which ward, the patient of any part of the record now is."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, Connection, Table, func, select, true

from smartbed_service.store import tables
from smartbed_service.store.messages.tables import hl7_questions

KINDS: dict[str, Table] = {
    "stay": tables.stays,
    "alert": tables.alerts,
    "entry": tables.charted,
    "move": tables.moves,
    "pause": tables.pauses,
    "question": hl7_questions,
}
"""By the name that the API's paths give to an id."""

_its_stay = tables.stays.alias("its_stay")


def present_bed(table: Table) -> ColumnElement[str]:
    """Where a row's patient is, or was last. A row about no patient is where it happened."""
    if "stay_id" not in table.c:
        return table.c.bed
    of_stay = select(_its_stay.c.bed).where(_its_stay.c.id == table.c.stay_id).correlate(table)
    return func.coalesce(of_stay.scalar_subquery(), table.c.get("bed"))


def within(table: Table, beds: Collection[str] | None) -> ColumnElement[bool]:
    """The condition for rows whose patients are in these beds. None is any."""
    return true() if beds is None else present_bed(table).in_(beds)


def stays_within(db: Connection, beds: Collection[str]) -> set[str]:
    """The stays whose patients are in these beds, or were last."""
    return set(db.scalars(select(tables.stays.c.id).where(within(tables.stays, beds))))


def beds_with_patients(db: Connection) -> set[str]:
    """The beds to which somebody is admitted."""
    stay = tables.stays.c
    return set(
        db.scalars(select(stay.bed).where(stay.end.is_(None), stay.patient_name.is_not(None)))
    )


def bed_of(db: Connection, kind: str, id_: str) -> str | None:
    """The present bed of one row, or None if there is no such row."""
    table = KINDS[kind]
    return db.scalar(select(present_bed(table)).where(table.c.id == id_))
