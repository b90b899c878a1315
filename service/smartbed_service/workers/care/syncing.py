"""Keeping a worker's beds and the database in step, and telling staff what has changed."""

import logging
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor

from smartbed_core.stage import Stage, partition_of
from smartbed_service.care.alert_changes import resolved
from smartbed_service.care.limits import limits_of
from smartbed_service.care.records import AlertEvent, BedState
from smartbed_service.care.sampling import PoseRow
from smartbed_service.care.steady import SteadyClock, steady_s
from smartbed_service.care.view import bed_state
from smartbed_service.live import Live, announce
from smartbed_service.store.memories import StoredBed, unwritten_bed
from smartbed_service.store.saving import Batch
from smartbed_service.workers.care.database_trips import Courier, Errand, Outcome
from smartbed_service.workers.care.watched import WatchedBed, batch_of

log = logging.getLogger(__name__)

_URGENT_EVERY_S = 0.03
_WRITE_EVERY_S = 0.25
_BEAT_EVERY_S = 1.0
_RETRY_EVERY_S = 0.5
_TIDY_EVERY_S = 60.0
_SLOW_S = 1.0
"""Past this, staff are told of alerts without waiting for the database."""
_FIRST_LOAD_S = 8.0
_MOST_POSES_WAITING = 20_000


class Keeper:
    """The beds of one worker. Nothing here waits for the database."""

    def __init__(self, stage: Stage, clock: SteadyClock) -> None:
        self.beds: dict[str, WatchedBed] = {}
        self.pose_rows: deque[PoseRow] = deque(maxlen=_MOST_POSES_WAITING)
        self.unloaded: set[str] = set()
        """Beds not yet read from the store. While it is down they run on the ward's defaults."""
        self._stage = stage
        self._clock = clock
        self._limits = limits_of(stage.settings.care)
        self._courier = Courier(stage.bus)
        self._thread = ThreadPoolExecutor(1, "care-store")
        self._trip: tuple[Errand, Future[Outcome]] | None = None
        self._trip_began = self._beaten = self._tidied = float("-inf")
        self._failed_batch: Batch | None = None
        self._error: str | None = None
        self._unsaved: set[str] = set()
        self._untold: set[str] = set()
        self._told: dict[str, list[AlertEvent]] = {}
        """Alert events that were broadcast before they were stored, by bed."""
        self._salvage: list[AlertEvent] = []
        self._leaving: dict[str, WatchedBed] = {}
        self._refused: set[str] = set()
        self._urgent = self._more_to_drop = self._reread = False

    @property
    def is_waiting(self) -> bool:
        """Whether news is held up by a trip that should end at any moment."""
        if self._error:
            return False
        errand = self._trip and self._trip[0]
        return self._urgent or bool(errand and (errand.batch or errand.wanted))

    def watch(self, ids: set[str]) -> None:
        """Look after these beds and no others."""
        for bed in self.beds.keys() - ids:
            watched = self.beds.pop(bed)
            if bed not in self.unloaded:
                self._leaving[bed] = watched
        for bed in ids & self._leaving.keys():
            self.beds[bed] = self._leaving.pop(bed)
            self._unsaved.add(bed)
            self._reread = True  # Staff actions on it were passed over meanwhile.
        self.unloaded = (self.unloaded & ids) | (ids - self.beds.keys())
        self._unsaved &= ids
        self._untold &= ids
        self._tidied, self._urgent = float("-inf"), True

    def note(self, bed: WatchedBed) -> None:
        """The bed's rules have changed something."""
        bed.monitor.changed = False
        self._untold.add(bed.id)
        if bed.id not in self.unloaded:
            self._unsaved.add(bed.id)
            self._urgent = self._urgent or bool(bed.monitor.book.events)

    def hurry(self) -> None:
        """Staff have done something."""
        self._urgent = True

    def shift(self, step_s: float) -> None:
        """Follow a stepped system clock."""
        now = self._clock.now()
        for bed in (*self.beds.values(), *self._leaving.values()):
            bed.shift(step_s, now)
        self._urgent = True

    def step(self) -> None:
        """Take in a trip that has ended, and start the next when it is due."""
        if self._trip and self._trip[1].done():
            self._finish()
        since_s = steady_s() - self._trip_began
        if self._trip is None and since_s >= self._pause_s():
            self._start()
        elif self._error or (self._trip and since_s > _SLOW_S):
            if since_s > _FIRST_LOAD_S:
                self._fail("the database does not answer")
            self._tell_early()

    def close(self) -> None:
        """Store what is left, and let every bed go."""
        with self._thread:
            self.watch(set())
            for _ in range(3):
                if self._trip:
                    self._finish()
                if self._leaving or self._failed_batch or self.pose_rows:
                    self._start()
            if self._trip:
                self._finish()
            self._thread.submit(self._courier.close)
        if self._leaving or self._failed_batch:
            log.error("Stopped with changes that could not be stored. %s", self._error)

    def _pause_s(self) -> float:
        if self._error:
            return _RETRY_EVERY_S
        if self._urgent:
            return _URGENT_EVERY_S
        busy = self._unsaved or self._leaving or self.pose_rows or self._more_to_drop
        return _WRITE_EVERY_S if busy else _BEAT_EVERY_S

    def _start(self) -> None:
        stage, steady = self._stage, steady_s()
        partitions = stage.partitions
        errand = Errand(stage.settings, self._clock.stamp(), self._failed_batch, self._salvage)
        errand.owns = lambda bed: partition_of(bed) in partitions
        errand.wanted = self.unloaded | self._refused
        errand.reread, self._reread = self._reread, False
        if errand.batch is None:
            # A heartbeat vouches for the beds as stored, so none goes with a batch that is old.
            errand.batch, errand.beat = self._next_batch(errand), steady - self._beaten >= 0.9
            errand.pose_rows, self._salvage = list(self.pose_rows), []
            self.pose_rows.clear()
            errand.tidy = (
                steady - self._tidied >= _TIDY_EVERY_S and not self.unloaded and bool(partitions)
            )
            if errand.tidy or self._more_to_drop:
                # A clock that is stepped far forward must not sweep every picture away.
                now = min(self._clock.now(), self._clock.unstepped())
                errand.drop_poses_before = now - stage.settings.care.keep_poses.total_seconds()
        self._beaten = steady if errand.beat or errand.pose_rows else self._beaten
        self._tidied = steady if errand.tidy else self._tidied
        self._trip_began, self._urgent = steady, False
        self._trip = errand, self._thread.submit(self._courier.run, errand)

    def _next_batch(self, errand: Errand) -> Batch | None:
        beds = [(self.beds[bed], self._courier.watcher) for bed in self._unsaved - self._refused]
        beds += [(bed, "") for bed in self._leaving.values()]
        self._unsaved, self._leaving = set(), {}
        return batch_of(beds, errand.stamp) if beds else None

    def _finish(self) -> None:
        assert self._trip is not None
        errand, outcome = self._trip[0], self._trip[1].result()
        self._trip = None
        self._more_to_drop = outcome.more_to_drop
        self._failed_batch = None if outcome.saved else errand.batch
        if outcome.saved is None:
            self._salvage = list(errand.salvage)
        if outcome.poses_stored:
            self._stage.count("poses_stored", len(errand.pose_rows))
        else:
            self.pose_rows = deque([*errand.pose_rows, *self.pose_rows], _MOST_POSES_WAITING)
        news = Live()
        if outcome.saved:
            news.alerts += outcome.saved.events
            self._refused |= outcome.saved.refused
            for bed in outcome.saved.refused:
                self._salvage += self._told.get(bed, ())
        for bed, stored in outcome.loaded.items():
            news.alerts += self._take(bed, stored, errand)
        if outcome.saved and errand.batch:
            written = {write.stay.bed for write in errand.batch.writes} - self._refused
            for bed in written - self._unsaved:
                self._told.pop(bed, None)
            news.beds = self._states((written & self.beds.keys()) - self._unsaved)
        announce(self._stage.bus, news)
        if outcome.error:
            self._fail(outcome.error)
        elif self._error:
            log.info("The database is back")
            self._error, self._urgent = None, True
        self._stage.status.details["database"] = self._error or "ok"

    def _take(self, bed: str, stored: StoredBed, errand: Errand) -> list[AlertEvent]:
        """Take up a bed as stored. It gives the withdrawal of alerts that will never be stored."""
        now, old = self._clock.now(), self.beds.get(bed)
        afresh = bed in self.unloaded or bed in self._refused
        if step_s := errand.stamp.step_to(self._clock.stamp()):
            stored.shift(step_s)  # The system clock was stepped during the trip.
        self._refused.discard(bed)
        if old and not afresh:
            old.follow(stored, now)
        elif old or bed in self.unloaded:
            self.beds[bed] = WatchedBed(stored, self._limits, now)
            self.unloaded.discard(bed)
        else:
            return []
        self.beds[bed].monitor.tick(now)
        self.note(self.beds[bed])
        if not (afresh and old and self._told.pop(bed, None)):
            return []
        kept = {alert.id for alert in stored.orders.open_alerts}
        kept.update(event.alert.id for event in self._salvage)
        return [
            resolved(alert, now) for alert in old.monitor.book.open.values() if alert.id not in kept
        ]

    def _fail(self, error: str) -> None:
        if self._error is None:
            log.error("Alerts go on, and will be stored when the database is back: %s", error)
        self._stage.status.details["database"] = self._error = error
        now = self._clock.now()
        for bed in self.unloaded - self.beds.keys():
            self.beds[bed] = WatchedBed(unwritten_bed(bed, now), self._limits, now)

    def _tell_early(self) -> None:
        """Broadcast what has changed, though it is not stored."""
        batch = self._trip[0].batch if self._trip else self._failed_batch
        waiting = {w.stay.bed: w.changes.alert_events for w in batch.writes} if batch else {}
        news = Live()
        for bed in self._untold:
            told = self._told.setdefault(bed, [])
            known = set(told)
            events = (*waiting.get(bed, ()), *self.beds[bed].monitor.book.events)
            fresh = [event for event in events if event not in known]
            told += fresh
            news.alerts += fresh
        # The stay of a bed that was never loaded is a stand-in, and must not replace the real one.
        news.beds = self._states(self._untold - self.unloaded)
        self._untold.clear()
        announce(self._stage.bus, news)

    def _states(self, beds: set[str]) -> list[BedState]:
        self._untold -= beds
        settings, now = self._stage.settings.beds_by_id, self._clock.now()
        return [bed_state(self.beds[bed].monitor, settings[bed].ward, now) for bed in beds]
