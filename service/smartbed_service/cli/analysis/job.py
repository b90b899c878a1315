"""Takes recordings through the filter, the model and the rules that live beds go through."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from smartbed_core.messages import Observation
from smartbed_core.settings.care import CareSettings
from smartbed_ingest.frames import GAP_INTERVALS, frames_of_recording
from smartbed_ingest.recordings import ReadOptions, open_recording
from smartbed_models.reader import PoseReader
from smartbed_service.cli.analysis.lines import PoseTable, frame_records, json_lines
from smartbed_service.cli.analysis.pictures import Pictures
from smartbed_service.cli.analysis.shift import Shift

_BED = "recording"


@dataclass
class Job:
    """What to do with each recording."""

    options: ReadOptions
    care: CareSettings
    reader: PoseReader
    is_many: bool
    prints_json: bool
    runs_rules: bool
    table: PoseTable | None
    pictures: Pictures | None

    def analyse(
        self, path: Path, advance: Callable[[float], None]
    ) -> tuple[Shift | None, list[str]]:
        """Stream one recording to the outputs, telling `advance` the share that is done.

        It gives the recording's shift, if the rules ran, and the reader's warnings.
        """
        shift = None
        self.reader.forget(_BED)
        with open_recording(path, self.options) as recording:
            care = self.care if recording.has_times else self._allowing_for(recording.rate_hz)
            stale_after_s = care.stale_after.total_seconds()
            for frames in frames_of_recording(
                recording.chunks(), recording.mat, _BED, stale_after_s
            ):
                poses = self.reader.read(frames)
                observations = [
                    Observation(frame.reading, pose)
                    for frame, pose in zip(frames, poses, strict=True)
                ]
                self._write_lines(observations, path)
                if self.pictures:
                    self.pictures.add(frames, poses, path.name)
                if self.runs_rules:
                    name = str(path) if self.is_many else path.name
                    shift = shift or Shift(care, name, frames[0].reading.time)
                    shift.observe(observations)
                advance(recording.share_done())
        return shift, recording.warnings

    def _allowing_for(self, rate_hz: float) -> CareSettings:
        """Frames at the rate that the user gave are never a lost signal, however slow it is."""
        usual = timedelta(seconds=GAP_INTERVALS / rate_hz)
        return self.care.model_copy(update={"stale_after": max(self.care.stale_after, usual)})

    def _write_lines(self, observations: list[Observation], path: Path) -> None:
        if self.prints_json or self.table:
            records = frame_records(observations, str(path) if self.is_many else None)
            if self.prints_json:
                sys.stdout.buffer.write(json_lines(records))
            if self.table:
                self.table.add(records)
