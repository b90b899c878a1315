"""Running the rules on a batch of observations from any number of beds."""

import zlib
from collections import defaultdict
from collections.abc import Sequence

from smartbed_core.mat import Grid
from smartbed_core.messages import Observation
from smartbed_core.pose import Movement, Pose, Posture
from smartbed_service.care.limits import Limits
from smartbed_service.care.monitor import BedMonitor
from smartbed_service.care.pressure import above_floor, to_levels
from smartbed_service.care.sampling import PoseRow, PoseSampler
from smartbed_service.live import Picture, Snapshot

_STILL_EVERY_S = 5.0
_MOVING_EVERY_S = 0.9


class Bed:
    """A bed's rules, and what its frames need between one batch and the next."""

    def __init__(self, monitor: BedMonitor) -> None:
        limits = monitor.limits
        self.monitor = monitor
        self.sampler = PoseSampler(limits, zlib.crc32(monitor.orders.stay.id.encode()) / 2**32)
        self.body_peak = 0.0
        self._every_s = min(_STILL_EVERY_S, limits.confirm_after_s / 4)
        self._measured_at = 0.0
        self._measured_posture: Posture | None = None

    def needs_measuring(self, pose: Pose, at: float) -> bool:
        """Whether to read the sites in this frame. A still body's hardly change."""
        if (
            # On one beat for all beds, so that they are measured in few, full batches.
            at // self._every_s != self._measured_at // self._every_s
            or pose.posture is not self._measured_posture
            or (
                pose.movement is not Movement.STILL
                and pose.movement is not None
                and at - self._measured_at >= _MOVING_EVERY_S
            )
        ):
            self._measured_at, self._measured_posture = at, pose.posture
            return True
        return False

    def peak(self, pose: Pose, highest: float) -> float:
        """The top of the picture's scale. Noise with no body on it must not be stretched."""
        if pose.posture is Posture.EMPTY:
            return 0.0
        if pose.posture is Posture.UNKNOWN:
            return max(highest, self.body_peak)
        self.body_peak = highest
        return highest


Sighting = tuple[Bed, Observation, float]
"""An observation with its bed, and the time at which its frame was complete."""


def observe(
    sightings: Sequence[Sighting], limits: Limits, *, replaying: bool = False
) -> tuple[list[Snapshot], list[PoseRow]]:
    """Run the rules. It gives every snapshot, and the rows of those worth keeping.

    When `replaying`, the rules' time also passes between the frames.
    """
    pictures = _pictures(sightings)
    snapshots, rows = [], []
    for index, (bed, observation, at) in enumerate(sightings):
        reading, pose, monitor = observation.reading, observation.pose, bed.monitor
        if replaying:
            advance(monitor, at)
        monitor.observe(reading, pose, at)
        if measured := bed.needs_measuring(pose, at):
            monitor.feel(pose, at)
        if replaying:
            monitor.tick(at)
        stay_id, episode = monitor.orders.stay.id, monitor.memory.episode
        snapshot = Snapshot(reading.bed, stay_id, reading.time, pose, pictures[index])
        snapshots.append(snapshot)
        if bed.sampler.wants(pose, episode and episode.id, measured, at):
            rows.append(bed.sampler.keep(snapshot, at))
    return snapshots, rows


def advance(monitor: BedMonitor, to: float) -> None:
    """Let time pass with no frames, so that each alert comes exactly when it is due."""
    while (at := monitor.next_tick) < to:
        monitor.tick(at if at > float("-inf") else to)


def _pictures(sightings: Sequence[Sighting]) -> dict[int, Picture]:
    by_grid: defaultdict[Grid, list[int]] = defaultdict(list)
    for index, (_, observation, _) in enumerate(sightings):
        by_grid[observation.reading.grid].append(index)
    pictures: dict[int, Picture] = {}
    for grid, indices in by_grid.items():
        group = [sightings[index] for index in indices]
        readings = [observation.reading for _, observation, _ in group]
        values = above_floor([r.values for r in readings], [r.unloaded for r in readings])
        highest = values.max(axis=1).tolist()
        peaks = [
            bed.peak(seen.pose, top) for (bed, seen, _), top in zip(group, highest, strict=True)
        ]
        levels, cells = to_levels(values, peaks).tobytes(), grid.cells
        for row, index in enumerate(indices):
            picture = levels[row * cells : (row + 1) * cells]
            pictures[index] = Picture(grid.columns, grid.rows, peaks[row], picture)
    return pictures
