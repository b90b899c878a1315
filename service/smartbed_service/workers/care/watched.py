"""Beds whose rules run in memory, and what the store has yet to hear of them."""

from collections.abc import Iterable

from smartbed_core.messages import Reading
from smartbed_service.care.limits import Limits
from smartbed_service.care.steady import Stamp
from smartbed_service.care.ward import Bed
from smartbed_service.store.memories import StoredBed, checkpoint
from smartbed_service.store.saving import Batch, BedWrite


class WatchedBed(Bed):
    """A bed, with the stored state that its rules carry on from."""

    def __init__(self, stored: StoredBed, limits: Limits, now: float) -> None:
        super().__init__(stored.monitor(limits, now))
        self.id = stored.orders.stay.bed
        self.placement_id = stored.placement_id
        self.version = stored.version
        self._latest: tuple[int, float, float] | None = None

    def is_new(self, reading: Reading, at: float) -> bool:
        """False for a reading that has come before, or that a later one has overtaken."""
        if self._latest and reading.seq <= self._latest[0]:
            seq, time, latest_at = self._latest
            # `seq` starts again with ingest, and the times go back with a stepped clock. A
            # reading that is behind on both is late, unless all have been so for a while.
            lately = at - latest_at < self.monitor.limits.stale_after_s / 2
            if (reading.seq, reading.time) == (seq, time) or (reading.time <= time and lately):
                return False
        self._latest = reading.seq, reading.time, at
        return True

    def follow(self, stored: StoredBed, now: float) -> None:
        """Take up a staff action. All that the rules had changed before it must be stored."""
        if stored.placement_id == self.placement_id:
            self.monitor.follow(stored.orders, now)
            return
        old = self.monitor
        stored.bed = old.bed
        super().__init__(stored.monitor(old.limits, now))
        self.placement_id = stored.placement_id
        self.monitor.book.events += (e for e in old.book.events if e.alert.kind.technical)
        self.monitor.book.adopt(stored.orders.open_alerts)
        if not old.bed.mat.live:
            self.monitor.lose_signal()

    def shift(self, step_s: float, now: float) -> None:
        """Follow a stepped system clock."""
        self.monitor.shift(step_s, now)
        self.sampler.shift(step_s)
        if self._latest:
            seq, time, at = self._latest
            self._latest = seq, time + step_s, at + step_s

    def write(self, watcher: str, now: Stamp) -> BedWrite:
        """All that has changed since the last write."""
        monitor = self.monitor
        return BedWrite(
            monitor.orders.stay,
            self.placement_id,
            self.version,
            watcher,
            checkpoint(monitor.bed, now),
            checkpoint(monitor.memory, now),
            monitor.memory.turns.body_seen,
            monitor.take_changes(),
        )


def batch_of(beds: Iterable[tuple[WatchedBed, str]], now: Stamp) -> Batch:
    """One batch of these beds' changes, each with its watcher. It is their next version."""
    pairs = list(beds)
    batch = Batch([bed.write(watcher, now) for bed, watcher in pairs])
    for bed, _ in pairs:
        bed.version = batch.version
    return batch
