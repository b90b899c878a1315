"""Running the rules on a batch of observations from any number of mats."""

import zlib
from collections.abc import Sequence

from smartbed_core.messages import Observation, Reading
from smartbed_core.pose import Posture
from smartbed_service.care.limits import Limits
from smartbed_service.care.monitor import BedMonitor
from smartbed_service.care.poses.pictures import Picture, Scale, Snapshot, pictures_of
from smartbed_service.care.poses.sampling import KeptPose, PoseSampler
from smartbed_service.care.records import Gap
from smartbed_service.care.sensing.sensor import MatRecord, MatSensor


class WatchedMat:
    """A mat's sensor, the bed that it lies on, and what its frames need between batches."""

    def __init__(self, record: MatRecord, limits: Limits) -> None:
        self.sensor = MatSensor(record, limits)
        self.monitor: BedMonitor | None = None
        self.sampler = PoseSampler(limits, zlib.crc32(record.state.id.encode()) / 2**32)
        self.scale = Scale()
        self.pictured: Observation | None = None
        self.picture: Picture | None = None
        self._lately_s = limits.stale_after_s / 2
        self._latest: tuple[int, float, float] | None = None

    def is_new(self, reading: Reading, at: float) -> bool:
        """False for a reading that has come before, or that a later one has overtaken."""
        if self._latest and reading.seq <= self._latest[0]:
            seq, time, latest_at = self._latest
            # `seq` starts again with ingest, and the times go back with a stepped clock. A
            # reading that is behind on both is late, unless all have been so for a while.
            lately = at - latest_at < self._lately_s
            if (reading.seq, reading.time) == (seq, time) or (reading.time <= time and lately):
                return False
        self._latest = reading.seq, reading.time, at
        return True

    def needs_picture(self, seen: Observation) -> bool:
        """A still bed's frames share their values, and so their picture."""
        last, self.pictured = self.pictured, seen
        if last is None or last.reading.values is not seen.reading.values:
            return True
        is_as_broken = last.reading.untrusted is seen.reading.untrusted
        return last.pose.posture is not seen.pose.posture or not is_as_broken


Sighting = tuple[WatchedMat, Observation, float]
"""An observation with its mat, and the time at which its frame was complete."""


def observe(
    sightings: Sequence[Sighting], offset_s: float = 0.0, *, replaying: bool = False
) -> tuple[list[Snapshot], list[KeptPose]]:
    """Run the rules. It gives the snapshot of each live frame on a bed, and those worth keeping.

    `offset_s` is how far the readings' clock is ahead. When `replaying`, the rules' time also
    passes between the frames.
    """
    fresh = [index for index, (mat, seen, _) in enumerate(sightings) if mat.needs_picture(seen)]
    drawn = pictures_of([(sightings[index][1], sightings[index][0].scale) for index in fresh])
    pictures = dict(zip(fresh, drawn, strict=True))
    snapshots, kept = [], []
    for index, (mat, seen, at) in enumerate(sightings):
        reading, pose, monitor = seen.reading, seen.pose, mat.monitor
        picture = mat.picture = pictures.get(index, mat.picture)
        if replaying and monitor:
            monitor.replay(reading, pose, at)
        else:
            mat.sensor.see(reading, pose, at)
        if monitor is None or reading.frozen:
            continue
        stay, state = monitor.stay, monitor.folded.state
        is_theirs = state.is_lent or not (state.gap is Gap.AWAITED or state.lingers)
        stay_id = stay.id if is_theirs or pose.posture is Posture.EMPTY else ""
        snapshot = Snapshot(stay.bed, stay_id, reading.time, pose, picture, mat=reading.bed)
        snapshots.append(snapshot)
        guest = monitor.transit and monitor.transit.guest
        episode = guest.state.episode if guest else state.episode
        if (is_theirs or guest) and mat.sampler.wants(pose, episode and episode.id, at):
            # The time decides whose pose it is, so a mat's own clock may not move it far.
            time = min(max(reading.time - offset_s, at - 2 * reading.interval_s - 1), at)
            packed = mat.sampler.keep(snapshot, reading.bed, time, at)
            kept.append(packed._replace(stay_id=episode.stay_id) if episode else packed)
    return snapshots, kept
