"""What must be done with nobody asking: following the settings, and tidying up."""

from collections.abc import Collection

from sqlalchemy import Connection

from smartbed_core.bus import Bus
from smartbed_core.settings import Settings
from smartbed_service.actions import admissions, caches, declaring
from smartbed_service.actions.mats import swap_sides
from smartbed_service.actions.move_effects import add_mat_moves
from smartbed_service.actions.transaction import staff_transaction
from smartbed_service.care.alerts.changes import resolved
from smartbed_service.care.limits import limits_of
from smartbed_service.care.records import MatMove
from smartbed_service.store import Store, alerts, mats, registry
from smartbed_service.store.beds import vacant_stays
from smartbed_service.store.revision import flag_beds, lock_record

BY = "smartbed"


def follow_settings(
    store: Store, settings: Settings, bus: Bus | None, now: float | None = None
) -> None:
    """Take up new beds and rules. A mat whose block was edited goes back to its own bed."""
    caches.restore(store, limits_of(settings.care), now)
    with staff_transaction(store, settings, bus, declaring.AUTHOR, now) as act:
        declaring.declare_blocks(act.db, settings.blocks, act.now)
        act.beds.update(
            registry.note_wards(act.db, {b.id: b.ward for b in settings.blocks}, act.now)
        )
        if edited := declaring.edited_blocks(act.db, settings.blocks):
            for mat in (mat for mat, is_turned_over in edited.items() if is_turned_over):
                swap_sides(act, mat)
            add_mat_moves(act, [MatMove(mat, mat, act.now, act.now, act.by) for mat in edited])
        if declaring.declare_rules(act.db, act.limits, act.now):
            flag_beds(act.db, settings.beds_by_id, lock_record(act.db))


def tidy(
    store: Store, settings: Settings, bus: Bus | None, beds: Collection[str], now: float
) -> None:
    """End these beds' long-vacant stays, and resolve the alerts of beds that have been removed."""
    caches.restore(store, limits_of(settings.care), now)
    with store.reading() as db:
        is_needed = _long_vacant(db, settings, beds, now) or _removed(db, settings)
    if is_needed:
        with staff_transaction(store, settings, bus, BY) as act:
            for bed, stay_id in _long_vacant(act.db, settings, beds, now).items():
                if act.monitor(bed).folded.state.weight.surface is None:
                    admissions.discharge(act, stay_id)
            # Their stays and clocks are kept, for when the bed comes back or the patient is moved.
            left = alerts.open_in_beds(act.db, _removed(act.db, act.settings)).values()
            act.record([resolved(alert, act.now, BY) for theirs in left for alert in theirs])
    with store.writing() as db:
        mats.drop_old_heartbeats(db)


def _long_vacant(
    db: Connection, settings: Settings, beds: Collection[str], now: float
) -> dict[str, str]:
    """Anonymous stays whose body has long gone. Whoever comes next is someone else."""
    vacant = vacant_stays(db, now - settings.care.vacant_after.total_seconds())
    return {bed: stay_id for bed, stay_id in vacant.items() if bed in beds}


def _removed(db: Connection, settings: Settings) -> set[str]:
    return alerts.beds_with_open(db) - settings.beds_by_id.keys()
