"""The lock that puts all changes to the record in one order, and news of them for workers."""

from collections.abc import Collection

from sqlalchemy import Connection, select, update

from smartbed_service.store.tables import beds, revision


def lock_record(db: Connection) -> int:
    """Wait until no other transaction is changing the record. It gives this one's revision.

    The row stays locked until the commit, so revisions and the alert history's `seq` are in the
    order of committing, and whoever has read up to one of them has missed none before it.
    """
    counted = update(revision).values(number=revision.c.number + 1).returning(revision.c.number)
    return int(db.execute(counted).scalar_one())


def flag_beds(db: Connection, ids: Collection[str], number: int) -> None:
    """Make these beds' workers read them again."""
    if ids:
        db.execute(update(beds).where(beds.c.id.in_(ids)).values(staff_revision=number))


def flagged_beds(db: Connection, after: int | None) -> tuple[int, list[str]]:
    """The revision now, and the beds that have been flagged since the one given."""
    number = db.execute(select(revision.c.number)).scalar_one()
    if after is None or number == after:
        return number, []
    # A revision that has gone back is a restored backup, in which any bed may differ.
    changed = select(beds.c.id).where(beds.c.staff_revision > (after if after < number else -1))
    return number, list(db.scalars(changed))
