"""Each nurse's own patients. A mark goes with its patient, and after a discharge stays put."""

from sqlalchemy import ColumnElement, Connection, delete, func, select

from smartbed_service.store.people.tables import my_patients
from smartbed_service.store.rows import upsert
from smartbed_service.store.tables import stays

_BED_OF_STAY = select(stays.c.bed).where(stays.c.id == my_patients.c.stay_id).scalar_subquery()
_marked_bed: ColumnElement[str] = func.coalesce(_BED_OF_STAY, my_patients.c.bed)


def my_beds(db: Connection, user_id: str | None) -> set[str]:
    """The beds that have this user's mark now."""
    if user_id is None:
        return set()
    return set(db.scalars(select(_marked_bed).where(my_patients.c.user_id == user_id)))


def mark(db: Connection, user_id: str, bed: str, stay_id: str, passed_on: bool = False) -> None:
    """Add a bed and its present patient."""
    values = {"user_id": user_id, "bed": bed, "stay_id": stay_id, "passed_on": passed_on}
    db.execute(upsert(db, my_patients).values(values).on_conflict_do_nothing())


def unmark(db: Connection, user_id: str, bed: str) -> None:
    """Take a bed off the list."""
    db.execute(delete(my_patients).where(my_patients.c.user_id == user_id, _marked_bed == bed))


def pass_on(db: Connection, bed: str, stay_id: str) -> None:
    """Give a free bed's marks to the patient who is being admitted to it."""
    for user_id in set(db.scalars(select(my_patients.c.user_id).where(_marked_bed == bed))):
        unmark(db, user_id, bed)
        mark(db, user_id, bed, stay_id, passed_on=True)


def leave_behind(db: Connection, bed: str, stay_id: str) -> None:
    """A stay was never in this bed, so the bed gets back the marks that it passed on."""
    column = my_patients.c
    got_there = column.bed == bed, column.stay_id == stay_id, column.passed_on
    taken = delete(my_patients).where(*got_there).returning(column.user_id)
    for user_id in db.scalars(taken).all():
        mark(db, user_id, bed, "")
