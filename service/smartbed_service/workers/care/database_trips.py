"""The care worker's trips to the database. They have a thread, so that none delays an alert."""

from collections.abc import Collection
from dataclasses import dataclass

from smartbed_core.bus import Bus
from smartbed_core.errors import StoreError
from smartbed_service.actions import housekeeping
from smartbed_service.actions.publishing import publish_if_missing
from smartbed_service.actions.reporting import bed_days
from smartbed_service.care.limits import limits_of
from smartbed_service.store import Store, mats, open_store, poses
from smartbed_service.store.clock import Clock, clock_of
from smartbed_service.store.revision import flagged_beds
from smartbed_service.workers.care.loading import Loaded, Share, load
from smartbed_service.workers.care.saving import Batch, Saved, save

_DROPPED_AT_ONCE = 1000
_DAY_S = 86400


@dataclass
class Trip:
    """What one trip is for."""

    share: Share
    batch: Batch
    known_mats: frozenset[str]
    is_new_share: bool = False
    """The settings or the partitions have changed, so every bed is to be read."""
    checks_bus: bool = False
    tidy: Collection[str] | None = None
    drop_poses_before: float | None = None


@dataclass
class Outcome:
    """What came of it. The steps before an `error` have been done."""

    saved: Saved | None = None
    loaded: Loaded | None = None
    clock: Clock | None = None
    more_to_tidy: bool = False
    error: str | None = None


class DatabaseTrips:
    """Makes one trip at a time. It opens the database when it can."""

    def __init__(self, bus: Bus, watcher: str) -> None:
        self._bus = bus
        self._watcher = watcher
        self._store: Store | None = None
        self._revision: int | None = None
        self._purged_thoroughly = 0.0

    def make(self, trip: Trip) -> Outcome:
        """Write, then read. A database that is full can still be read, so that is tried anyway."""
        outcome = Outcome()
        try:
            self._store = store = self._store or open_store(trip.share.settings)
            try:
                self._write(store, trip, outcome)
            except StoreError as error:
                outcome.error = str(error)
            self._read(store, trip, outcome)
        except StoreError as error:
            outcome.error = str(error)
        return outcome

    def close(self) -> None:
        """Let go of the database."""
        if self._store:
            self._store.close()

    def _write(self, store: Store, trip: Trip, outcome: Outcome) -> None:
        settings, batch = trip.share.settings, trip.batch
        if trip.is_new_share:
            housekeeping.follow_settings(store, settings, self._bus)
        saved = Saved()
        with store.writing() as db:
            if batch.mats or batch.watchers or batch.poses:
                saved = save(db, batch, limits_of(settings.care))
            mats.beat(db, self._watcher, batch.now)
            clock_of(db).save(db)
        outcome.saved = saved
        if trip.tidy is not None:
            housekeeping.tidy(store, settings, self._bus, trip.tidy, batch.now)
        if trip.drop_poses_before is not None:
            has_more = self._purge(store, trip.drop_poses_before)
            outcome.more_to_tidy = bed_days.fill(store, settings, batch.now) or has_more

    def _purge(self, store: Store, before: float) -> bool:
        """Held poses must be read to be passed over, so the oldest are looked at once a day."""
        is_thorough = before - self._purged_thoroughly >= _DAY_S
        with store.writing() as db:
            since = 0.0 if is_thorough else self._purged_thoroughly - _DAY_S
            has_more = poses.drop_poses(db, before, _DROPPED_AT_ONCE, since) == _DROPPED_AT_ONCE
        if is_thorough and not has_more:
            self._purged_thoroughly = before
        return has_more

    def _read(self, store: Store, trip: Trip, outcome: Outcome) -> None:
        settings = trip.share.settings
        refused = outcome.saved.refused_mats if outcome.saved else frozenset()
        with store.reading() as db:
            revision, flagged = flagged_beds(db, self._revision)
            is_news = flagged or trip.is_new_share
            outdated = refused | (trip.known_mats & mats.corrected(db) if is_news else set())
            # A mat is never read again without its bed, which would keep the old one's sensor.
            beds = {*flagged, *(settings.beds_by_id if trip.is_new_share or outdated else ())}
            clock, known = clock_of(db), trip.known_mats - outdated
            outcome.loaded = load(
                db, trip.share, beds, known, limits_of(settings.care), clock.now()
            )
            if trip.checks_bus:
                publish_if_missing(self._bus, db)
        outcome.clock, self._revision = clock, revision
