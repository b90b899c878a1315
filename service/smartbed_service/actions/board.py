"""The beds as they stand, for any process that can read the store."""

import dataclasses
from collections.abc import Collection, Sequence

from sqlalchemy import Connection

from smartbed_core.settings import Settings
from smartbed_core.settings.beds import Bed
from smartbed_service.care import board_view
from smartbed_service.care.errors import NotFoundError
from smartbed_service.care.limits import Limits, limits_of
from smartbed_service.care.monitor import BedMonitor
from smartbed_service.care.records import BedState, id_of
from smartbed_service.care.sensing.sensor import MatRecord, MatSensor
from smartbed_service.store.beds import load_beds, stays_and_mats
from smartbed_service.store.clock import clock_of

_MISSED_BEATS_S = 3.0


def bed_settings(settings: Settings, bed: str) -> Bed:
    """A bed's settings, or NotFoundError."""
    if bed not in settings.beds_by_id:
        raise NotFoundError("there is no such bed")
    return settings.beds_by_id[bed]


def monitors(
    db: Connection, limits: Limits, beds: Collection[str], now: float
) -> dict[str, tuple[BedMonitor, bool]]:
    """Each bed's rules folded to `now`, and whether a care worker looks after it."""
    limits = dataclasses.replace(limits, stale_after_s=max(limits.stale_after_s, _MISSED_BEATS_S))
    found = {}
    for bed, (record, mat, watched_at) in load_beds(db, beds, limits, now).items():
        sensor = None
        if mat:
            lanes = record.facts.stretches.get(mat.id, []), record.facts.sites.get(mat.id, [])
            sensor = MatSensor(MatRecord(mat, [*lanes[0]], [*lanes[1]]), limits)
        is_watched = watched_at is not None and now - watched_at < limits.stale_after_s
        monitor = BedMonitor(record, sensor, limits, now)
        found[bed] = monitor, is_watched or bool(mat and mat.live)
    return found


def bed_states(
    db: Connection, settings: Settings, beds: Sequence[str] | None = None, now: float | None = None
) -> list[BedState]:
    """These beds, or all in the settings' order. One whose care worker has died is not live."""
    blocks = settings.beds if beds is None else [bed_settings(settings, bed) for bed in beds]
    if not blocks:
        return []
    clock = clock_of(db)
    now = clock.now() if now is None else now
    found = monitors(db, limits_of(settings.care), [block.id for block in blocks], now)
    states = [board_view.bed_state(found[b.id][0], b.ward, now, found[b.id][1]) for b in blocks]
    return clock.shown(states, as_of=now)


def bed_state(db: Connection, settings: Settings, bed: str, now: float | None = None) -> BedState:
    """One bed."""
    return bed_states(db, settings, [bed], now)[0]


def current_stay_id(db: Connection, settings: Settings, bed: str) -> str:
    """The stay that a bed's history is read by."""
    found = stays_and_mats(db, [bed_settings(settings, bed).id])
    return found[bed][0] if found else id_of(bed)
