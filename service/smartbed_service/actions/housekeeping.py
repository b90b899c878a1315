"""What must be tidied with nobody asking: vacant beds, removed beds, dead workers' heartbeats."""

from collections.abc import Callable

from sqlalchemy import Connection, delete, select

from smartbed_core.bus import Bus
from smartbed_core.pose import Posture
from smartbed_core.settings import Settings
from smartbed_service.actions import admissions
from smartbed_service.actions.transaction import Act, acting
from smartbed_service.care.alert_changes import resolved
from smartbed_service.care.records import new_id
from smartbed_service.store import ledger
from smartbed_service.store.database import Store
from smartbed_service.store.memories import checkpoint
from smartbed_service.store.tables import alerts, beds, episodes, heartbeats, stays

BY = "smartbed"


def tidy(
    store: Store, settings: Settings, bus: Bus | None, owns: Callable[[str], bool], now: float
) -> None:
    """Tidy the beds that this worker owns."""
    with store.reading() as db:
        needed = any(map(owns, [*_long_vacant(db, settings, now), *_removed(db, settings)]))
    if needed:
        with acting(store, settings, bus, BY) as act:
            for bed, stay_id in _long_vacant(act.db, settings, now).items():
                if owns(bed) and act.bed(bed).memory.turns.weight.surface is None:
                    admissions.discharge(act, stay_id)
            for bed in filter(owns, _removed(act.db, settings)):
                _retire(act, bed)
    with store.writing() as db:
        db.execute(delete(heartbeats).where(heartbeats.c.watcher.not_in(select(beds.c.watcher))))


def _long_vacant(db: Connection, settings: Settings, now: float) -> dict[str, str]:
    """Anonymous stays whose body has long gone. Whoever comes next is someone else."""
    query = select(stays.c.bed, stays.c.id).join(episodes, episodes.c.stay_id == stays.c.id)
    query = query.where(
        stays.c.end.is_(None),
        stays.c.patient_name.is_(None),
        stays.c.body_seen,
        episodes.c.end.is_(None),
        episodes.c.posture == Posture.EMPTY,
        episodes.c.start < now - settings.care.vacant_after.total_seconds(),
    )
    return {row.bed: row.id for row in db.execute(query)}


def _removed(db: Connection, settings: Settings) -> set[str]:
    """Beds that have left the settings with an alert or an episode still open."""
    alerting = select(alerts.c.bed).where(alerts.c.resolved_at.is_(None))
    lasting = select(beds.c.id).join(episodes, episodes.c.stay_id == beds.c.stay_id)
    found = {*db.scalars(alerting), *db.scalars(lasting.where(episodes.c.end.is_(None)))}
    return found - settings.beds_by_id.keys()


def _retire(act: Act, bed: str) -> None:
    """The stay and its clocks are kept, for when the bed comes back or the patient is moved."""
    stored = act.bed(bed)
    monitor = stored.monitor(act.limits, act.now)
    monitor.leave(stored.bed.mat.seen_at or act.now if stored.bed.mat.live else act.now)
    ledger.write_episodes(act.db, monitor.take_changes().episodes)
    act.record([resolved(alert, act.now, BY) for alert in stored.orders.open_alerts])
    memory = {"checkpoint": checkpoint(stored.memory, act.stamp)}
    act.db.execute(stays.update().where(stays.c.id == stored.orders.stay.id).values(memory))
    # A new version fences off a worker that has yet to hear of the removal.
    act.db.execute(beds.update().where(beds.c.id == bed).values(version=new_id(), watcher=""))
