"""`smartbed.Stream`: the analysis, a frame at a time."""

import math
import warnings
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from smartbed.arguments import TIMES, PathName, as_array, for_python, job_of, worded_for_python
from smartbed.job import Analyser
from smartbed.outcome import BED, Outcome, Rules
from smartbed.pictures import Stills
from smartbed.results import Records, records, site_records
from smartbed.rows import OutcomeTable
from smartbed_core.errors import RecordingError
from smartbed_core.mat import Head, SeenFrom
from smartbed_ingest.filter import Frames
from smartbed_ingest.frames import BedWindow, Window, make_frames
from smartbed_ingest.recordings import ReadOptions, recording_of
from smartbed_ingest.recordings.arrays import fields_in
from smartbed_ingest.recordings.recording import explained
from smartbed_ingest.recordings.stored import Notes, Order
from smartbed_ingest.recordings.striping import OrderCheck
from smartbed_ingest.recordings.times import ReadTime, reader_like

_Time = float | datetime | timedelta | np.datetime64 | np.timedelta64


class FramePose(NamedTuple):
    """One frame's row of the arrays that `Analysis` has."""

    frame: int
    time: float
    posture: str
    confidence: float
    keypoints: NDArray[np.float32]
    sites: np.void
    faults: tuple[str, ...]
    """What is wrong with the mat, a sentence for each fault."""


class Stream:
    """Analyses frames as your own code gets them, with the same answers as `analyze`.

    The arguments are those of `analyze`. No frames or poses are kept.
    """

    def __init__(
        self,
        seen_from: SeenFrom,
        *,
        head: Head | None = None,
        rate_hz: float | None = None,
        size: str | None = None,
        pitch_mm: float | tuple[float, float] | None = None,
        order: Order | None = None,
        turn_every: str | timedelta | None = None,
        config: PathName | None = None,
    ) -> None:
        options = ReadOptions(size, pitch_mm, seen_from, head, rate_hz, order)
        self._job = job_of(options, config, turn_every)
        self._care = self._job.care_at(rate_hz)
        self._analyser = Analyser(self._job)
        self._outcome = Outcome("stream", self._job.options.time_zone, Stills(0))
        self._rules = Rules(self._care, self._outcome)
        self._notes = Notes()
        self._warnings_given = 0
        self._order_check = OrderCheck(self._notes)
        self._read_time: ReadTime | None = None
        self._window: BedWindow | None = None
        self._shape: tuple[int, ...] | None = None
        self._count = 0
        self._time = -math.inf
        self._last_given = 0, 0.0
        """The number and time of the last frame that came with one."""
        self._is_finished = False

    def add(self, frame: ArrayLike, time: _Time | None = None) -> FramePose | None:
        """Take the next frame, and give the pose of the one before it; None for the first.

        The filter looks one frame ahead. `time` is a datetime, or seconds such as `time.time()`;
        without it, frames are `rate_hz` apart. A frame that raises RecordingError is left out, and
        the stream can go on.
        """
        if self._is_finished:
            raise RecordingError("the stream is finished; start another")
        values, window, time_beside = self._checked_frame(frame)
        seconds = self._checked_time(time_beside if time is None else time)
        for warning in self._notes.warnings[self._warnings_given :]:
            self._warnings_given += 1
            warnings.warn(for_python(f"stream: {warning}"), stacklevel=2)
        self._count, self._time = self._count + 1, seconds
        before_gap = window.last() if window.is_gap(seconds) else None
        ready = window.add(values, seconds, seconds) or before_gap
        return self._pose(ready) if ready else None

    def finish(self) -> FramePose | None:
        """End the stream, and give the pose of its last frame."""
        was_finished, self._is_finished = self._is_finished, True
        if was_finished or not (self._window and self._count):
            return None
        return self._pose(self._window.last())

    @property
    def episodes(self) -> Records:
        """Those so far, as in `Analysis`."""
        return self._records("episodes")

    @property
    def turns(self) -> Records:
        """Those so far, as in `Analysis`."""
        return self._records("turns")

    @property
    def alerts(self) -> Records:
        """Those so far, as in `Analysis`. One that is still open has NaN for `resolved_at`."""
        return self._records("alerts")

    def _records(self, table: OutcomeTable) -> Records:
        self._rules.sum_up()
        return records(table, [self._outcome], is_many=False)

    def _checked_time(self, time: _Time | None) -> float:
        if time is None:
            number, given_s = self._last_given
            return given_s + (self._count - number) / float(self._job.options.rate_hz or 1)
        fields = list(fields_in(as_array(time, f"the times of frame {self._count}")))
        extras = {TIMES: fields[0]} if len(fields) == 1 else {}
        read = self._read_time or reader_like(extras, self._job.options, self._notes)
        if read is None or (seconds := read(extras)) is None:
            kind = "like those before it" if self._read_time else "in seconds, or a datetime"
            raise RecordingError(f"frame {self._count}: {time} is not a time {kind}")
        if seconds < self._time:
            raise RecordingError(f"frame {self._count}: the time runs backwards, from {self._time}")
        self._read_time, self._last_given = read, (self._count, seconds)
        return seconds

    def _checked_frame(self, frame: ArrayLike) -> tuple[Frames, BedWindow, float | None]:
        """Its cells, the window that takes them, and any time that stands beside them."""
        name = f"frame {self._count}"
        values = as_array(frame, f"the rows of {name}")
        with worded_for_python():
            recording = recording_of({"frames": values}, self._job.options, name)
            frames, times = next(recording.chunks())
            if frames.shape != (1, *(self._shape or frames.shape[1:])):
                wanted = self._shape or "that of one frame"
                raise RecordingError(f"{name} has the shape {values.shape}, not {wanted}")
            if self._job.options.order is None:
                self._notes.has_rows = values.squeeze().ndim > 1
                with explained(name):
                    self._order_check.see(frames)
            if self._window is None:
                stale_after_s = self._care.stale_after.total_seconds()
                skips = self._job.model.skip_unchanged
                self._window = BedWindow(BED, recording.mat, stale_after_s, skips)
                self._shape = frames.shape[1:]
        return frames[0], self._window, times[0] if recording.has_times else None

    def _pose(self, window: Window) -> FramePose:
        frames = make_frames([window])
        ((number, time, pose),) = self._analyser.read(frames, self._rules, self._outcome)
        return FramePose(
            number,
            time,
            pose.posture.value,
            pose.confidence,
            pose.keypoints.copy(),
            site_records([pose])[0],
            frames[0].reading.faults,
        )
