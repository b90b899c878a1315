"""Each nurse's own patients. A mark holds for the bed, and follows its patient to another."""

from sqlalchemy import Connection, delete, or_, select

from smartbed_service.store.database import upsert
from smartbed_service.store.people.tables import my_patients
from smartbed_service.store.tables import beds


def my_beds(db: Connection, user_id: str | None) -> set[str]:
    """The beds that this user marked, and those to which their patients have moved."""
    if user_id is None:
        return set()
    theirs = my_patients.c.user_id == user_id
    marked = select(my_patients.c.bed).where(theirs)
    moved_to = select(beds.c.id).join(my_patients, my_patients.c.stay_id == beds.c.stay_id)
    return set(db.scalars(marked.union(moved_to.where(theirs))))


def mark(db: Connection, user_id: str, bed: str, stay_id: str) -> None:
    """Add a bed and its present patient."""
    values = {"user_id": user_id, "bed": bed, "stay_id": stay_id}
    db.execute(upsert(db, my_patients).values(values).on_conflict_do_nothing())


def unmark(db: Connection, user_id: str, bed: str, stay_id: str) -> None:
    """Take a bed off the list, and leave every other bed on it as it is."""
    others = my_beds(db, user_id) - {bed}
    this = or_(my_patients.c.bed == bed, my_patients.c.stay_id == stay_id)
    db.execute(delete(my_patients).where(my_patients.c.user_id == user_id, this))
    lost = others - my_beds(db, user_id)
    for other in db.execute(select(beds.c.id, beds.c.stay_id).where(beds.c.id.in_(lost))):
        mark(db, user_id, other.id, other.stay_id)
