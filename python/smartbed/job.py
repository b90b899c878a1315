"""Takes a recording through the filter, the model and the rules that live beds go through."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple, Self

from smartbed.outcome import BED, Outcome, Rules
from smartbed.pictures import Stills
from smartbed.reading_ahead import in_batches
from smartbed_core.errors import RecordingError
from smartbed_core.messages import Frame
from smartbed_core.pose import Pose
from smartbed_core.settings import find_settings
from smartbed_core.settings.care import CareSettings
from smartbed_core.settings.model import ModelSettings
from smartbed_ingest.frames import GAP_INTERVALS, frames_of_recording
from smartbed_ingest.recordings import ReadOptions, Recording
from smartbed_models.reader import PoseReader


class TimedPose(NamedTuple):
    """The pose in one frame of a recording."""

    frame: int
    time: float
    pose: Pose


TakePoses = Callable[[str, list[TimedPose]], None]
"""Is given a recording's name and its next poses."""


@dataclass(frozen=True)
class Job:
    """What to do with each recording."""

    options: ReadOptions
    care: CareSettings
    model: ModelSettings
    most_stills: int = 0

    @classmethod
    def of(
        cls,
        options: ReadOptions,
        config: Path | None,
        turn_every: timedelta | None,
        most_stills: int = 0,
    ) -> Self:
        """A job under the settings that every command would find."""
        settings = find_settings(config)
        care = settings.care
        care = care.model_copy(update={"turn_every": turn_every or care.turn_every})
        options = dataclasses.replace(options, time_zone=options.time_zone or care.time_zone)
        return cls(options, care, settings.model, most_stills)

    def care_at(self, rate_hz: float | None) -> CareSettings:
        """Frames at a rate that was stated are never a lost signal, however slow it is."""
        usual = timedelta(seconds=GAP_INTERVALS / float(rate_hz) if rate_hz else 0)
        return self.care.model_copy(update={"stale_after": max(self.care.stale_after, usual)})


class Analyser:
    """Analyses recordings one after another, with one copy of the model."""

    def __init__(self, job: Job, may_fork: bool = False) -> None:
        self._job, self._may_fork = job, may_fork
        self._reader = PoseReader(job.model, job.care)

    def analyse(
        self,
        name: str,
        opening: AbstractContextManager[Recording],
        take: TakePoses | None,
        advance: Callable[[float], None] = lambda _: None,
    ) -> Outcome:
        """Stream one recording's poses to `take`, and tell `advance` the share that is done."""
        name = _encodable(name)
        outcome = Outcome(name, self._job.options.time_zone, Stills(self._job.most_stills))
        try:
            with opening as recording:
                outcome.warnings = recording.warnings
                care = self._job.care_at(None if recording.has_times else recording.rate_hz)
                rules = Rules(care, outcome)
                batches = in_batches(self._frames(recording, care), recording, self._may_fork)
                with closing(batches):
                    for frames, share_done in batches:
                        poses = self.read(frames, rules, outcome)
                        if take:
                            take(name, poses)
                        advance(share_done)
                rules.sum_up()
        except RecordingError as error:
            outcome.error = _encodable(str(error))
        return outcome

    def read(self, frames: Sequence[Frame], rules: Rules, outcome: Outcome) -> list[TimedPose]:
        """The poses of the next frames, which the rules have then seen too."""
        poses = self._reader.read(frames)
        timed = [
            TimedPose(frame.reading.seq, frame.reading.time, pose)
            for frame, pose in zip(frames, poses, strict=True)
        ]
        outcome.stills.add(frames, poses, outcome.name)
        rules.observe([frame.reading for frame in frames], poses)
        return timed

    def _frames(self, recording: Recording, care: CareSettings) -> Iterator[list[Frame]]:
        self._reader.forget(BED)
        stale_after_s = care.stale_after.total_seconds()
        skips = self._job.model.skip_unchanged
        return frames_of_recording(recording.chunks(), recording.mat, BED, stale_after_s, skips)


def _encodable(text: str) -> str:
    """A file's name need not be UTF-8, but a table must be."""
    return text.encode(errors="backslashreplace").decode()
