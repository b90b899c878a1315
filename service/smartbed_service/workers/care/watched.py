"""The beds and mats whose rules run in memory, and what the store has yet to hear of them."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from smartbed_service.care.limits import Limits
from smartbed_service.care.monitor import BedMonitor, BedRecord
from smartbed_service.care.observing import WatchedMat
from smartbed_service.care.poses.sampling import KeptPose
from smartbed_service.care.records import NEVER, AlertEvent, new_id
from smartbed_service.workers.care.loading import Loaded, Share
from smartbed_service.workers.care.saving import Batch, MatWrite

_LOOK_AHEAD_S = 1.0


class Watched:
    """It reads no clock and does no I/O. Nothing is let go of until it has been saved."""

    def __init__(self, limits: Limits, watcher: str) -> None:
        self.mats: dict[str, WatchedMat] = {}
        self.beds: dict[str, BedMonitor] = {}
        self.ticked: set[str] = set()
        """The beds whose rules have run since whoever wants to know last emptied it."""
        self.left_mats: dict[str, MatWrite] = {}
        self.left_beds: dict[str, list[AlertEvent]] = {}
        """What is still to be saved of those that are no longer watched."""
        self._limits = limits
        self._watcher = watcher
        self._saved: dict[str, MatWrite] = {}
        self._unsaved_beds: set[str] = set()
        self._looked_at = -NEVER
        self._due_soon: set[str] = set()
        """The only beds that can come due within _LOOK_AHEAD_S of that time."""

    @property
    def unsaved_mats(self) -> list[str]:
        """Those that have changed since they were last saved."""
        saved = self._saved
        return [id_ for id_, mat in self.mats.items() if mat.sensor.changes != saved[id_].count]

    @property
    def has_unsaved(self) -> bool:
        """Whether a batch would have anything in it."""
        return bool(self._unsaved_beds or self.left_mats or self.left_beds or self.unsaved_mats)

    def tick(self, monitor: BedMonitor, now: float) -> None:
        """Run one bed's rules."""
        monitor.tick(now)
        self.note_change(monitor)

    def note_change(self, monitor: BedMonitor) -> None:
        """A bed's rules have run."""
        self.ticked.add(monitor.stay.bed)
        self._unsaved_beds.add(monitor.stay.bed)
        self._due_soon.add(monitor.stay.bed)

    def tick_due(self, now: float) -> None:
        """Run the rules of each bed that has come due. After a frame's news, call `tick`."""
        if not self._looked_at <= now <= self._looked_at + _LOOK_AHEAD_S:
            self._looked_at, ahead = now, now + _LOOK_AHEAD_S
            self._due_soon = {bed for bed, each in self.beds.items() if each.next_tick <= ahead}
            for mat in self.mats.values():
                if mat.monitor is None:
                    mat.sensor.tick(now)
        for bed in sorted(self._due_soon):
            if (monitor := self.beds.get(bed)) and monitor.next_tick <= now:
                self.tick(monitor, now)

    def take(self, loaded: Loaded, now: float) -> None:
        """Carry on from what the store has. What it has yet to get is laid on top."""
        for id_, stored in loaded.mats.items():
            # A database that is full or locked can be read, but lacks what was last sensed.
            ours = self.mat_write(id_) if id_ in self.mats else self.left_mats.get(id_)
            if not (ours and ours.record.unsaved_from and ours.builds_on(stored.version)):
                self.add_mat(MatWrite(stored.record, stored.version, new_id(), 0, ""), now)
            elif id_ not in self.mats:
                self.add_mat(self.left_mats.pop(id_), now)
        for bed, record in loaded.beds.items():
            old = self.beds.get(bed)
            if record is None:
                self._drop_bed(bed)
            else:
                unsaved = old.book.events if old else self.left_beds.pop(bed, [])
                self.add_bed(replace(record, unsaved=unsaved), now)

    def add_mat(self, start: MatWrite, now: float) -> None:
        """Watch a mat from this record on."""
        id_ = start.record.state.id
        mat = self.mats[id_] = WatchedMat(start.record, self._limits)
        mat.sensor.changes, self._saved[id_] = start.count + 1, start
        mat.sensor.listen(now)

    def add_bed(self, record: BedRecord, now: float) -> None:
        """Watch a bed, in place of what was known of it. Its mat must be watched already."""
        bed = record.facts.stay.bed
        self._detach(bed)
        mat = self.mats[record.mat] if record.mat else None
        monitor = self.beds[bed] = BedMonitor(
            record, mat.sensor if mat else None, self._limits, now
        )
        if mat:
            mat.monitor = monitor
        self.tick(monitor, now)

    def keep_only(self, share: Share) -> None:
        """Let go of all that is not in the share."""
        for bed, monitor in tuple(self.beds.items()):
            if not share.has_bed(bed, monitor.record.mat):
                self._drop_bed(bed)
        declared = share.declared_mats
        for id_, mat in tuple(self.mats.items()):
            if id_ not in declared and mat.monitor is None:
                if id_ not in share.settings.mats_by_id and mat.sensor.state.live:
                    mat.sensor.tick(mat.sensor.stale_at)  # No frame will come to say so.
                self.left_mats[id_] = replace(self.mat_write(id_), watcher="")
                del self.mats[id_], self._saved[id_]

    def mat_write(self, id_: str) -> MatWrite:
        """A mat as it is now."""
        sensor = self.mats[id_].sensor
        changed = {"record": sensor.copied(), "count": sensor.changes, "watcher": self._watcher}
        return replace(self._saved[id_], **changed)

    def batch(self, now: float, poses: Sequence[KeptPose], mats: Iterable[str]) -> Batch:
        """All that is unsaved, with these mats. Tell `saved` or `failed` what comes of it."""
        beds, self._unsaved_beds = self._unsaved_beds & self.beds.keys(), set()
        events = [event for theirs in self.left_beds.values() for event in theirs]
        events += [event for bed in beds for event in self.beds[bed].book.events]
        watchers = dict.fromkeys(self.left_beds, "") | dict.fromkeys(beds, self._watcher)
        return Batch(
            now, [*self.left_mats.values(), *map(self.mat_write, mats)], watchers, events, poses
        )

    def saved(self, batch: Batch) -> None:
        """The store has dealt with a batch."""
        for write in batch.mats:
            id_ = write.record.state.id
            if self.left_mats.get(id_) is write:
                del self.left_mats[id_]
            elif (mat := self.mats.get(id_)) and self._saved[id_].token == write.token:
                self._saved[id_] = replace(self._saved[id_], count=write.count)
                if mat.sensor.changes == write.count:
                    mat.sensor.record.unsaved_from = None
                    mat.sensor.forget_before(
                        (mat.sensor.state.seen_at or 0) - 2 * self._limits.settled_s
                    )
        keys = {event.key for event in batch.events}
        for bed, watcher in batch.watchers.items():
            if monitor := self.beds.get(bed):
                monitor.book.events = [e for e in monitor.book.events if e.key not in keys]
            if bed in self.left_beds:
                self.left_beds[bed] = [e for e in self.left_beds[bed] if e.key not in keys]
                if not (watcher or self.left_beds[bed]):
                    del self.left_beds[bed]

    def failed(self, batch: Batch) -> None:
        """A batch could not be saved."""
        self._unsaved_beds.update(batch.watchers)

    def _detach(self, bed: str) -> BedMonitor | None:
        old = self.beds.pop(bed, None)
        mat = self.mats.get(old.record.mat or "") if old else None
        if mat and mat.monitor is old:
            mat.monitor = None
        return old

    def _drop_bed(self, bed: str) -> None:
        if old := self._detach(bed):
            self.left_beds[bed] = old.book.events
            self.ticked.discard(bed)
