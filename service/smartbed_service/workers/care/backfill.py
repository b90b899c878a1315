"""Running the rules over past times into a store, as a care worker would have."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from smartbed_core.errors import StoreError
from smartbed_core.messages import Observation
from smartbed_core.settings import Settings
from smartbed_service.actions.transaction import Act, acting
from smartbed_service.care import ward
from smartbed_service.care.limits import limits_of
from smartbed_service.care.sampling import PoseRow
from smartbed_service.care.steady import Stamp
from smartbed_service.store import poses, saving
from smartbed_service.store.database import Store
from smartbed_service.store.memories import load_beds
from smartbed_service.workers.care.watched import WatchedBed, batch_of

_MOST_POSES_WAITING = 5000


class Backfill:
    """Makes the history of every bed in the settings. No care worker may be running."""

    def __init__(self, store: Store, settings: Settings, start: float) -> None:
        self._store = store
        self._settings = settings
        self._limits = limits_of(settings.care)
        self._pose_rows: list[PoseRow] = []
        self._now = start
        with store.reading() as db:
            stored = load_beds(db, settings.beds_by_id, Stamp(start))
        self._beds = {bed: WatchedBed(found, self._limits, start) for bed, found in stored.items()}
        for bed in self._beds.values():
            bed.monitor.tick(start)

    def observe(self, observations: Sequence[Observation]) -> None:
        """Take frames, each at its `reading.time`. Each bed's must be in order."""
        if not observations:
            return
        sightings = [(self._beds[o.reading.bed], o, o.reading.time) for o in observations]
        self._pose_rows += ward.observe(sightings, self._limits, replaying=True)[1]
        self._now = max(self._now, *(at for _, _, at in sightings))
        if len(self._pose_rows) >= _MOST_POSES_WAITING:
            self._write()

    @contextmanager
    def acting(self, at: float, by: str) -> Iterator[Act]:
        """Staff act at that time. Give every bed's frames up to then first."""
        self.finish(at)
        with acting(self._store, self._settings, None, by, now=self._now) as act:
            yield act
        with self._store.reading() as db:
            changed = load_beds(db, act.beds & self._beds.keys(), Stamp(self._now))
        for bed, stored in changed.items():
            self._beds[bed].follow(stored, self._now)
            self._beds[bed].monitor.tick(self._now)

    def finish(self, at: float) -> None:
        """Let time pass until then, and store everything."""
        self._now = max(self._now, at)
        for bed in self._beds.values():
            ward.advance(bed.monitor, self._now)
            bed.monitor.tick(self._now)
        self._write()

    def _write(self) -> None:
        batch = batch_of(((bed, "") for bed in self._beds.values()), Stamp(self._now))
        with self._store.writing() as db:
            if saving.save(db, batch).refused:
                raise StoreError("a care worker is writing these beds; stop it first")
            poses.add_poses(db, self._pose_rows)
        self._pose_rows = []
