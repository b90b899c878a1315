"""The care worker's trips to the database. They have a thread, so that none delays an alert."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from smartbed_core.bus import Bus
from smartbed_core.errors import StoreError
from smartbed_core.settings import Settings
from smartbed_service.actions import housekeeping
from smartbed_service.care.records import AlertEvent, new_id
from smartbed_service.care.sampling import PoseRow
from smartbed_service.care.steady import Stamp
from smartbed_service.store import Store, open_store, poses, saving
from smartbed_service.store.memories import StoredBed, load_beds
from smartbed_service.store.saving import Batch, Saved

_DROPPED_AT_ONCE = 1000


@dataclass
class Errand:
    """What one trip is for."""

    settings: Settings
    stamp: Stamp
    batch: Batch | None = None
    salvage: Sequence[AlertEvent] = ()
    pose_rows: Sequence[PoseRow] = ()
    beat: bool = False
    wanted: Collection[str] = ()
    """Beds to load, beside those that staff have changed and those whose write is refused."""
    reread: bool = False
    """Take every bed as changed by staff."""
    owns: Callable[[str], bool] = lambda _: True
    tidy: bool = False
    drop_poses_before: float | None = None


@dataclass
class Outcome:
    """What came of it. The steps before an `error` have been done."""

    saved: Saved | None = None
    poses_stored: bool = False
    loaded: dict[str, StoredBed] = field(default_factory=dict)
    more_to_drop: bool = False
    error: str | None = None


class Courier:
    """Runs errands, one at a time. It opens the database when it can."""

    def __init__(self, bus: Bus) -> None:
        self.watcher = new_id()
        self._bus = bus
        self._store: Store | None = None
        self._revision: int | None = None

    def run(self, errand: Errand) -> Outcome:
        """Write, then read. A database that is full can still be read, so that is tried anyway."""
        outcome = Outcome()
        if errand.reread:
            self._revision = -1
        try:
            self._store = store = self._store or open_store(errand.settings)
            try:
                self._write(store, errand, outcome)
            except StoreError as error:
                outcome.error = str(error)
            self._read(store, errand, outcome)
        except StoreError as error:
            outcome.error = str(error)
        return outcome

    def close(self) -> None:
        """Let go of the database."""
        if self._store:
            self._store.close()

    def _write(self, store: Store, errand: Errand, outcome: Outcome) -> None:
        saved = Saved()
        if errand.batch or errand.salvage:
            with store.writing() as db:
                saved = saving.save(db, errand.batch) if errand.batch else saved
                salvaged = saving.salvage(db, errand.salvage) if errand.salvage else []
            saved = Saved(saved.refused, [*saved.events, *salvaged])
        outcome.saved = saved
        if errand.beat or errand.pose_rows:
            with store.writing() as db:
                saving.beat(db, self.watcher, errand.stamp)
                poses.add_poses(db, errand.pose_rows)
        outcome.poses_stored = True
        if errand.tidy:
            housekeeping.tidy(store, errand.settings, self._bus, errand.owns, errand.stamp.time)
        if errand.drop_poses_before is not None:
            with store.writing() as db:
                dropped = poses.drop_poses(db, errand.drop_poses_before, _DROPPED_AT_ONCE)
            outcome.more_to_drop = dropped == _DROPPED_AT_ONCE

    def _read(self, store: Store, errand: Errand, outcome: Outcome) -> None:
        with store.reading() as db:
            revision, changed = saving.staff_changes(db, self._revision)
            wanted = set(errand.wanted)
            # Staff actions are taken up only on top of all that the worker has written.
            if outcome.saved:
                wanted.update(filter(errand.owns, changed), outcome.saved.refused)
            outcome.loaded = load_beds(db, wanted, errand.stamp)
        if outcome.saved or self._revision is None:
            self._revision = revision
