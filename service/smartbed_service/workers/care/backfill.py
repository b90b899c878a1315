"""Running the rules over past times into a store, as a care worker would have."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from operator import attrgetter

from smartbed_core.errors import StoreError
from smartbed_core.messages import Observation
from smartbed_core.settings import Settings
from smartbed_core.stage import PARTITIONS
from smartbed_service.actions.housekeeping import follow_settings
from smartbed_service.actions.transaction import Act, staff_transaction
from smartbed_service.care.limits import limits_of
from smartbed_service.care.observing import observe
from smartbed_service.care.poses.sampling import KeptPose
from smartbed_service.store import Store
from smartbed_service.store.revision import flagged_beds
from smartbed_service.workers.care.loading import Share, load
from smartbed_service.workers.care.saving import save
from smartbed_service.workers.care.watched import Watched

_MOST_POSES_WAITING = 5000
_TIME = attrgetter("reading.time")


class Backfill:
    """Makes the history of every bed in the settings. No care worker may be running."""

    def __init__(self, store: Store, settings: Settings, start: float) -> None:
        self._store = store
        self._share = Share(settings, frozenset(range(PARTITIONS)))
        self._limits = limits_of(settings.care)
        self.watched = Watched(self._limits, "")
        self._poses: list[KeptPose] = []
        self._now = start
        self._revision: int | None = None
        follow_settings(store, settings, None, start)
        self._read(settings.beds_by_id)

    def observe(self, observations: Sequence[Observation]) -> None:
        """Take frames, each at its `reading.time`. Each mat's must be in order.

        While a transferred patient is unseen, one mat's news bears on two beds. It goes through
        the store as it comes, so all mats' frames of a time must then be given together.
        """
        if not self._in_transit():
            self._take(observations)
            return
        for at, frames in groupby(sorted(observations, key=_TIME), _TIME):
            before = self._in_transit()
            self._take(list(frames))
            if self._in_transit() != before:
                self.finish(at)

    @contextmanager
    def staff_transaction(self, at: float, by: str) -> Iterator[Act]:
        """Staff act at that time. Give every mat's frames up to then first."""
        self.finish(at)
        with staff_transaction(self._store, self._share.settings, None, by, now=self._now) as act:
            yield act
        self._share = self._share._replace(settings=act.settings)
        self._read()

    def finish(self, at: float) -> None:
        """Let time pass until then, and store everything."""
        self._now = max(self._now, at)
        for monitor in self.watched.beds.values():
            monitor.advance(self._now)
        self.watched.tick_due(self._now)
        self._write()
        self._read()

    def _take(self, observations: Sequence[Observation]) -> None:
        mats = self.watched.mats
        sightings = [(mats[seen.reading.bed], seen, seen.reading.time) for seen in observations]
        if sightings:
            self._poses += observe(sightings, replaying=True)[1]
            self._now = max(self._now, *(at for _, _, at in sightings))
        if len(self._poses) >= _MOST_POSES_WAITING:
            self._write()

    def _in_transit(self) -> dict[str, int]:
        """The beds that an unseen patient is between, each with the count of its mat's changes."""
        beds = self.watched.beds
        left = {bed: t.last.stay.bed for bed, m in beds.items() if (t := m.transit) and t.leaver}
        both = map(beds.get, (*left, *left.values()))
        return {each.stay.bed: each.sensor.changes for each in both if each and each.sensor}

    def _write(self) -> None:
        watched = self.watched
        for monitor in watched.beds.values():
            watched.note_change(monitor)
        batch = watched.batch(self._now, self._poses, watched.mats)
        with self._store.writing() as db:
            if save(db, batch, self._limits).refused_mats:
                raise StoreError("a care worker is writing these beds; stop it first")
        watched.saved(batch)
        self._poses = []

    def _read(self, beds: Collection[str] = ()) -> None:
        with self._store.reading() as db:
            self._revision, flagged = flagged_beds(db, self._revision)
            known = self.watched.mats.keys()
            loaded = load(db, self._share, {*beds, *flagged}, known, self._limits, self._now)
        self.watched.take(loaded, self._now)
