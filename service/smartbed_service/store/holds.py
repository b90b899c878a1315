"""The holds on stays' pictures."""

from collections.abc import Collection

from sqlalchemy import Connection, select, update

from smartbed_service.care.records import Hold
from smartbed_service.store.clock import clock_of
from smartbed_service.store.rows import fetch
from smartbed_service.store.tables import holds

_STANDS = holds.c.released_at.is_(None)
HELD_STAYS = select(holds.c.stay_id).where(_STANDS)


def of_stay(db: Connection, stay_id: str) -> list[Hold]:
    """All that it has had, oldest first. Only the last can still stand."""
    theirs = select(holds).where(holds.c.stay_id == stay_id).order_by(holds.c.seq)
    return clock_of(db).shown(fetch(db, theirs, Hold))


def standing(db: Connection, stay_ids: Collection[str]) -> dict[str, Hold]:
    """The hold of each of these stays that has one, on the record's time."""
    theirs = select(holds).where(holds.c.stay_id.in_(stay_ids), _STANDS)
    return {hold.stay_id: hold for hold in fetch(db, theirs, Hold)}


def release(db: Connection, stay_id: str, at: float, by: str) -> bool:
    """End the one that stands. It says whether there was one."""
    theirs = update(holds).where(holds.c.stay_id == stay_id, _STANDS)
    return db.execute(theirs.values(released_at=at, released_by=by)).rowcount > 0
