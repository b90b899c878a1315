"""Holding a stay's pictures beyond the purge."""

from smartbed_service.actions.transaction import Act
from smartbed_service.care.errors import ConflictError
from smartbed_service.care.records import Hold
from smartbed_service.store import holds, tables
from smartbed_service.store.rows import add


def hold(act: Act, stay_id: str, reason: str = "") -> Hold:
    """Keep all the pictures that the stay has and will have, whether it has ended or not."""
    stay = act.recorded_stay(stay_id)
    if any(each.released_at is None for each in holds.of_stay(act.db, stay.id)):
        raise ConflictError("that stay's pictures are held already")
    add(act.db, tables.holds, [Hold(stay.id, act.now, act.by, reason)])
    return holds.of_stay(act.db, stay.id)[-1]


def release(act: Act, stay_id: str) -> Hold:
    """Let the purge take them."""
    if not holds.release(act.db, act.recorded_stay(stay_id).id, act.now, act.by):
        raise ConflictError("that stay's pictures are not held")
    return holds.of_stay(act.db, stay_id)[-1]
