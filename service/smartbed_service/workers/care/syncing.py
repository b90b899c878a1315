"""Keeping a worker's beds and the database in step, and telling staff what has changed."""

import logging
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait

from msgspec.structs import replace

from smartbed_core.errors import StoreError
from smartbed_core.stage import Stage
from smartbed_service.care.alerts.changes import resolved
from smartbed_service.care.board_view import bed_state
from smartbed_service.care.limits import limits_of
from smartbed_service.care.poses.sampling import KeptPose
from smartbed_service.care.records import NEVER, AlertEvent, MatState, new_id
from smartbed_service.care.sensing.sensor import MatRecord
from smartbed_service.live import Live, announce
from smartbed_service.store.beds import unwritten_bed
from smartbed_service.store.clock import Clock, steady_s
from smartbed_service.workers.care.database_trips import DatabaseTrips, Outcome, Trip
from smartbed_service.workers.care.loading import Share
from smartbed_service.workers.care.saving import MatWrite
from smartbed_service.workers.care.spooling import CareSpool
from smartbed_service.workers.care.watched import Watched

log = logging.getLogger(__name__)

_URGENT_EVERY_S = 0.03
_WRITE_EVERY_S = 0.25
# A write costs much the same for one bed as for ten, and among many beds one has always changed.
# So what is no alert waits longer there, up to a beat.
_WRITE_WAIT_A_BED_S = 0.002
# A write takes the interpreter from the frames for as long as it lasts, so none may grow long.
_BEDS_THAT_FILL_A_WRITE = 32
_BEAT_EVERY_S = 1.0
_RETRY_EVERY_S = 0.5
_TIDY_EVERY_S = 60.0
_SLOW_S = 1.0
"""Past this, staff are told of alerts without waiting for the database."""
_SILENT_S = 3.0
_RETELL_EVERY_S = 2.0
_CLOSING_S = 7.0
"""For all the last trips together. A stage is ended by force after ten."""
_MOST_POSES_WAITING = 20_000


class StoreSync:
    """Nothing here waits for the database."""

    def __init__(self, stage: Stage) -> None:
        watcher = new_id()
        self._stage = stage
        self._limits = limits_of(stage.settings.care)
        self.watched = Watched(self._limits, watcher)
        self.poses: deque[KeptPose] = deque(maxlen=_MOST_POSES_WAITING)
        self._spool = CareSpool(stage.settings, watcher)
        self._spooled = self._spool.read()
        self.clock = Clock(self._spooled.anchors, self._spooled.latest)
        self._trips = DatabaseTrips(stage.bus, watcher)
        self._thread = ThreadPoolExecutor(1, "care-store")
        self._trip: tuple[Trip, Future[Outcome]] | None = None
        self._share = Share(stage.settings, frozenset())
        self._followed: Share | None = None
        self._spooled_share: Share | None = None
        self._trip_began = self._tidied = self._spooled_at = self._retold = -NEVER
        self._checked_bus = -NEVER
        self._error: str | None = None
        self._unknown: set[str] = set()
        """Beds that run on the ward's defaults, since neither the store nor the spool has them."""
        self._untold: set[str] = set()
        self._unspooled: set[str] = set()
        self._spooled_mats: dict[str, tuple[int, bool]] = {}
        self._told: set[object] = set()
        """The keys of the alert events that were broadcast before they were stored."""
        self._urgent = self._more_to_tidy = False

    @property
    def is_waiting(self) -> bool:
        """Whether news is held up by a trip that should end at any moment."""
        trip = self._trip and self._trip[0]
        is_due = self._urgent or bool(trip and (trip.batch.watchers or trip.is_new_share))
        return is_due and not self._error

    def follow(self, share: Share) -> None:
        """Look after this share and no other. What a dead worker left unsaved of it is saved."""
        watched = self.watched
        self._write_spool()
        watched.keep_only(share)
        self._share, self._spooled, self._urgent = share, self._spool.read(), True
        for id_, write in self._spooled.mats.items():
            if share.has_mat(id_) and id_ not in watched.mats and write.record.unsaved_from:
                watched.left_mats.setdefault(id_, replace(write, watcher=""))
        for id_, bed in self._spooled.beds.items():
            if share.has_mat(bed.mat or id_) and id_ not in watched.beds and bed.unsaved:
                watched.left_beds.setdefault(id_, bed.unsaved)

    def hurry(self) -> None:
        """Staff have done something."""
        self._urgent = True

    def step(self) -> None:
        """Take in a trip that has ended, and start the next when it is due."""
        if self._trip and self._trip[1].done():
            self._finish()
        self._note_ticks()
        since_s = steady_s() - self._trip_began
        if self._trip and since_s > _SILENT_S:
            self._fail("the database does not answer")
        if self._error or (self._trip and since_s > _SLOW_S):
            self._tell_early()
        if steady_s() - self._spooled_at >= _BEAT_EVERY_S:
            self._write_spool()
        if self._trip is None and since_s >= self._pause_s():
            self._start()

    def close(self) -> None:
        """Store what is left, and let every bed go. What cannot be stored stays in the spool."""
        until_s = steady_s() + _CLOSING_S
        self._note_ticks()
        self._write_spool()
        self._wait_for_trip(until_s)
        # A start with no database must know of what staff have only just entered.
        self._make_trip_unless_stuck(until_s)
        self._note_ticks()
        self._write_spool()
        self.watched.keep_only(share := self._share._replace(partitions=frozenset()))
        self._share = self._followed = share
        self._make_trip_unless_stuck(until_s)
        self._thread.submit(self._trips.close)
        self._thread.shutdown(wait=self._trip is None)
        is_spooled = self._spool.close()
        if self.watched.has_unsaved and not is_spooled:
            raise StoreError(f"care stopped with changes that could not be kept: {self._error}")
        if self.watched.has_unsaved:
            log.warning("Changes wait on this machine for the database: %s", self._error)

    def _make_trip_unless_stuck(self, until_s: float) -> None:
        if self._trip is None:
            self._start()
            self._wait_for_trip(until_s)

    def _wait_for_trip(self, until_s: float) -> None:
        if self._trip and wait([self._trip[1]], max(until_s - steady_s(), 0)).done:
            self._finish()

    def _note_ticks(self) -> None:
        ticked, self.watched.ticked = self.watched.ticked, set()
        self._untold |= ticked
        self._unspooled |= ticked
        self._urgent = self._urgent or any(self.watched.beds[bed].book.events for bed in ticked)

    def _pause_s(self) -> float:
        if self._error:
            return _RETRY_EVERY_S
        if self._urgent or len(self._untold) >= _BEDS_THAT_FILL_A_WRITE:
            return _URGENT_EVERY_S
        if self._more_to_tidy:
            return _WRITE_EVERY_S
        if self._untold or self.poses:
            wait_s = max(_WRITE_EVERY_S, _WRITE_WAIT_A_BED_S * len(self.watched.beds))
            return min(wait_s, _BEAT_EVERY_S)
        return _BEAT_EVERY_S

    def _start(self) -> None:
        watched, share, now, steady = self.watched, self._share, self.clock.now(), steady_s()
        batch = watched.batch(now, list(self.poses), watched.unsaved_mats)
        self.poses.clear()
        trip = Trip(share, batch, frozenset(watched.mats), self._followed is not share)
        if steady - self._checked_bus >= _BEAT_EVERY_S and self._stage.bus_is_up:
            trip.checks_bus, self._checked_bus = True, steady
        if steady - self._tidied >= _TIDY_EVERY_S and not trip.is_new_share and share.partitions:
            trip.tidy, self._tidied = frozenset(watched.beds), steady
        if trip.tidy is not None or self._more_to_tidy:
            trip.drop_poses_before = now - share.settings.care.keep_poses.total_seconds()
        self._trip_began, self._urgent = steady, False
        self._trip = trip, self._thread.submit(self._trips.make, trip)

    def _finish(self) -> None:
        assert self._trip is not None
        (trip, future), self._trip = self._trip, None
        outcome, watched, batch = future.result(), self.watched, trip.batch
        self.clock, self._more_to_tidy = outcome.clock or self.clock, outcome.more_to_tidy
        self._note_ticks()
        now, events = self.clock.now(), []
        if saved := outcome.saved:
            watched.saved(batch)
            self._stage.count("poses_stored", len(batch.poses))
            self._unspooled.update(event.alert.bed for event in batch.events)
            withdrawn = [resolved(e.alert, now) for e in saved.void if e.key in self._told]
            events = [*saved.events, *withdrawn]
            self._told.difference_update(event.key for event in batch.events)
        else:
            watched.failed(batch)
            self.poses = deque([*batch.poses, *self.poses], _MOST_POSES_WAITING)
        self._take(trip, outcome, now)
        if outcome.error:
            self._fail(outcome.error)
        elif self._error:
            log.info("The database is back")
            self._error, self._urgent, self._tidied = None, True, -NEVER
        self._stage.status.details["database"] = self._error or "ok"
        if saved:
            settled = (bed for bed in batch.watchers if bed in watched.beds)
            self._tell(events, {bed for bed in settled if not watched.beds[bed].book.events})

    def _take(self, trip: Trip, outcome: Outcome, now: float) -> None:
        if outcome.loaded is None or trip.share is not self._share:
            self._followed = None  # Whatever this trip was to read, the next must.
            return
        self.watched.take(outcome.loaded, now)
        self._unknown -= outcome.loaded.beds.keys()
        if trip.is_new_share and outcome.saved:
            self._followed, self._tidied, self._urgent = trip.share, -NEVER, True
            self._spool.forget_beds(
                self._spooled.beds.keys() - trip.share.settings.beds_by_id.keys()
            )

    def _fail(self, error: str) -> None:
        if self._error is None:
            log.error("Alerts go on, and will be stored when the database is back: %s", error)
        self._stage.status.details["database"] = self._error = error
        if self._followed is not self._share and self._spooled_share is not self._share:
            self._spooled_share = self._share
            self._carry_on_without_store()

    def _carry_on_without_store(self) -> None:
        """Watch what is not watched yet from the spool, or else on the ward's defaults."""
        watched, share, spooled, now = self.watched, self._share, self._spooled, self.clock.now()
        records = []
        for bed in share.settings.beds_by_id.keys() - watched.beds.keys():
            known = spooled.beds.get(bed)
            if share.has_bed(bed, known.mat if known else bed):
                record = known and known.record
                self._unknown.update(() if record else [bed])
                records.append(record or unwritten_bed(bed, self._limits, now))
        for mat in {*share.declared_mats, *(r.mat for r in records if r.mat)} - watched.mats.keys():
            blank = MatWrite(MatRecord(MatState(mat)), "", new_id(), 0, "")
            watched.add_mat(watched.left_mats.pop(mat, spooled.mats.get(mat, blank)), now)
        for record in records:
            watched.add_bed(
                replace(record, unsaved=watched.left_beds.pop(record.facts.stay.bed, [])), now
            )

    def _write_spool(self) -> None:
        watched, mats = self.watched, {}
        for id_, mat in watched.mats.items():
            mats[id_] = mat.sensor.changes, mat.sensor.record.unsaved_from is None
        changed = [id_ for id_, state in mats.items() if self._spooled_mats.get(id_) != state]
        beds = (self._unspooled & watched.beds.keys()) - self._unknown
        self._spool.write(watched, beds, changed, self.clock.now(), self.clock.anchors)
        self._unspooled, self._spooled_mats, self._spooled_at = set(), mats, steady_s()

    def _tell_early(self) -> None:
        """Broadcast what has changed, though it is not stored. It goes to the spool first."""
        beds = self.watched.beds
        if self._error and steady_s() - self._retold >= _RETELL_EVERY_S:
            # A page that connects now has nowhere else to learn of the beds.
            self._untold, self._retold = set(beds), steady_s()
        untold = self._untold & beds.keys()
        events = [e for bed in untold for e in beds[bed].book.events if e.key not in self._told]
        if events:
            self._write_spool()
        self._told.update(event.key for event in events)
        self._tell(events, untold)

    def _tell(self, events: list[AlertEvent], beds: Iterable[str]) -> None:
        told, blocks, now = set(beds), self._share.settings.beds_by_id, self.clock.now()
        self._untold = (self._untold - told) & self.watched.beds.keys()
        # The stay of an unknown bed is a stand-in, and must not replace the real one.
        told |= {event.alert.bed for event in events} & self.watched.beds.keys()
        states = [
            bed_state(self.watched.beds[bed], blocks[bed].ward, now) for bed in told - self._unknown
        ]
        announce(
            self._stage.bus,
            Live(alerts=self.clock.shown(events), beds=self.clock.shown(states, now)),
        )
