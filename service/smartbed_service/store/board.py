"""The beds as they stand, for any process that can read the store."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from smartbed_core.settings import Settings
from smartbed_core.settings.beds import BedSettings
from smartbed_service.care import view
from smartbed_service.care.errors import NotFoundError
from smartbed_service.care.limits import Limits, limits_of
from smartbed_service.care.records import BedState
from smartbed_service.care.steady import Stamp, stamp_now
from smartbed_service.store import tables
from smartbed_service.store.memories import first_id, load_beds

_MISSED_BEATS_S = 3.0


def bed_settings(settings: Settings, bed: str) -> BedSettings:
    """A bed's settings, or NotFoundError."""
    if bed not in settings.beds_by_id:
        raise NotFoundError("there is no such bed")
    return settings.beds_by_id[bed]


def is_recent(time: float | None, now: float, limits: Limits) -> bool:
    """Whether a frame or a heartbeat at that time still shows that all is running."""
    return time is not None and now - time < max(limits.stale_after_s, _MISSED_BEATS_S)


def bed_states(
    db: Connection, settings: Settings, beds: Sequence[str] | None = None, now: float | None = None
) -> list[BedState]:
    """These beds, or all in the settings' order. One whose care worker has died is not live."""
    wards = {bed: bed_settings(settings, bed).ward for bed in beds or ()}
    if beds is None:
        wards = {bed.id: bed.ward for bed in settings.beds}
    stamp = stamp_now() if now is None else Stamp(now)
    limits, states = limits_of(settings.care), []
    for bed, stored in load_beds(db, wards.keys(), stamp).items():
        monitor = stored.monitor(limits, stamp.time)
        if stored.bed.mat.live and not is_recent(stored.bed.mat.seen_at, stamp.time, limits):
            monitor.lose_signal()
        monitored = is_recent(stored.watched_at, stamp.time, limits)
        states.append(view.bed_state(monitor, wards[bed], stamp.time, monitored))
    return states


def bed_state(db: Connection, settings: Settings, bed: str, now: float | None = None) -> BedState:
    """One bed."""
    return bed_states(db, settings, [bed], now)[0]


def current_stay_id(db: Connection, settings: Settings, bed: str) -> str:
    """The stay that a bed's history is read by."""
    query = select(tables.beds.c.stay_id).where(tables.beds.c.id == bed_settings(settings, bed).id)
    return db.scalar(query) or first_id(bed)
