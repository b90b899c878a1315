"""The inference stage: frames from the bus, poses to the bus."""

import logging
import time
from contextlib import closing

from smartbed_core.messages import Frame, Observation
from smartbed_core.stage import FRAMES, OBSERVATIONS, Stage
from smartbed_core.state_files import StateFiles
from smartbed_models.backlog import Backlog
from smartbed_models.occupancy import OccupancyState
from smartbed_models.reader import PoseReader

log = logging.getLogger(__name__)

_LARGEST_BATCH = 128
# A large model gets smaller batches, so that its worker still checks in on time.
_LONGEST_BATCH_S = 0.5
_IDLE_WAIT_S = 0.5
_OVERLOAD_SHOWN_S = 5.0


def run(stage: Stage) -> None:
    """Infer the frames of this worker's beds until it is told to stop."""
    with closing(StateFiles(OccupancyState, stage.settings.state_folder("infer"))) as states:
        worker = _Worker(stage, states)
        while stage.running():
            worker.step()


class _Worker:
    def __init__(self, stage: Stage, states: StateFiles[OccupancyState]) -> None:
        self._stage = stage
        self._reader = PoseReader(stage.settings.model, stage.settings.care, states)
        self._backlog = Backlog(stage.settings.care.stale_after.total_seconds())
        self._batch_size = 1
        self._last_seq: dict[str, int] = {}
        self._partitions = stage.partitions
        self._overloaded_until_s = 0.0
        stage.status.details["provider"] = self._reader.provider
        log.info("Inference runs on %s", self._reader.provider)

    def step(self) -> None:
        stage, backlog = self._stage, self._backlog
        self._forget_others_beds()
        frames = stage.receive(FRAMES, 0 if backlog else _IDLE_WAIT_S)
        now_s = time.monotonic()
        missing = self._count_missing(frames)
        backlog.add(frames, now_s)
        if batch := backlog.take(self._batch_size, now_s):
            self._infer(batch, now_s)
        if backlog.dropped:
            self._overloaded_until_s = now_s + _OVERLOAD_SHOWN_S
        stage.status.overloaded = now_s < self._overloaded_until_s
        stage.count("frames_dropped", missing + backlog.dropped)
        backlog.dropped = 0

    def _infer(self, frames: list[Frame], started_s: float) -> None:
        poses = self._reader.read(frames)
        took_s = time.monotonic() - started_s
        for frame in frames:
            frame.reading.age_s += took_s
        observations = [
            Observation(frame.reading, pose) for frame, pose in zip(frames, poses, strict=True)
        ]
        self._stage.send(OBSERVATIONS, observations)
        self._stage.status.counters.update(
            frames_inferred=self._reader.inferred, frames_unchanged=self._reader.skipped
        )
        self._stage.count("inference_seconds", took_s)
        affordable = int(_LONGEST_BATCH_S * len(frames) / max(took_s, 1e-6))
        self._batch_size = max(1, min(affordable, _LARGEST_BATCH))

    def _count_missing(self, frames: list[Frame]) -> int:
        """Frames that a full stream trimmed before they were read show as jumps in `seq`."""
        missing = 0
        for frame in frames:
            reading = frame.reading
            missing += max(reading.seq - self._last_seq.get(reading.bed, reading.seq) - 1, 0)
            self._last_seq[reading.bed] = reading.seq
        return missing

    def _forget_others_beds(self) -> None:
        """What is known of a bed goes out of date while another worker has it."""
        if self._stage.partitions != self._partitions:
            self._partitions = self._stage.partitions
            for bed in [bed for bed in self._last_seq if not self._stage.owns(bed)]:
                del self._last_seq[bed]
                self._backlog.forget(bed)
                self._reader.forget(bed)
