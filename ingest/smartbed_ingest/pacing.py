"""Which of a live mat's frames are taken: not too many, none twice, and none that is old."""

import math
from typing import Literal

from smartbed_ingest.formats import Sample

Verdict = Literal["fresh", "duplicate", "late"]

_LONGEST_DOUBT_S = 2.0
_JITTER_S = 1.0
_MOST_FRAMES_A_TIME = 64


class Allowance:
    """A token bucket: `rate_hz` on average, and up to `burst` at once."""

    def __init__(self, rate_hz: float, burst: float) -> None:
        self._rate_hz = rate_hz
        self._burst = self._left = burst
        self._clock_s = -math.inf

    def take(self, clock_s: float) -> bool:
        """Whether one more may pass now."""
        self._left = min(self._burst, self._left + (clock_s - self._clock_s) * self._rate_hz)
        self._clock_s = clock_s
        if self._left < 1:
            return False
        self._left -= 1
        return True


class MatClock:
    """Tells repeated and late frames by the mat's own times, though its clock may be wrong.

    A frame is late if it is older than one already taken, or if it spent `stale_after_s` longer on
    its way than the quickest did. A backlog is over in a moment, or catches up; frames that stay
    evenly late mean that the mat's clock was set back, and are taken again.
    """

    def __init__(self, stale_after_s: float) -> None:
        self._stale_after_s = stale_after_s
        self._doubt_s = min(_LONGEST_DOUBT_S, stale_after_s / 4)
        self._newest_time = -math.inf
        self._newest_frames: set[int] = set()
        self._newest: Sample | None = None
        self._agreed = self._runs = False
        self._least_lag_s = math.inf
        self._late_since: tuple[float, float] | None = None

    def judge(self, sample: Sample, clock_s: float, agrees: bool) -> Verdict:
        """`agrees` says whether the sample's time is within `stale_after_s` of ours."""
        time = sample.mat_time
        if time is None:
            return "fresh"
        lag_s = clock_s - time
        if time == self._newest_time:
            # Times in whole seconds repeat, and so does that of a clock that was never started.
            if self._is_repeat(sample) and self._runs:
                return "duplicate"
            return "fresh"
        if time < self._newest_time or lag_s > self._least_lag_s + self._stale_after_s:
            was_put_right = agrees and not self._agreed
            if not was_put_right and not self._stays_late(clock_s, lag_s):
                return "late"
            self._least_lag_s = lag_s
        self._least_lag_s = min(self._least_lag_s, lag_s)
        self._runs = agrees or self._newest is not None
        self._newest, self._newest_time, self._agreed = sample, time, agrees
        self._newest_frames.clear()
        self._late_since = None
        return "fresh"

    def _is_repeat(self, sample: Sample) -> bool:
        assert self._newest is not None
        seen = self._newest_frames
        if not 0 < len(seen) < _MOST_FRAMES_A_TIME:
            seen.clear()
            seen.add(hash(self._newest.values.tobytes()))
        count = len(seen)
        seen.add(hash(sample.values.tobytes()))
        return len(seen) == count

    def _stays_late(self, clock_s: float, lag_s: float) -> bool:
        since_s, first_lag_s = self._late_since or (clock_s, math.inf)
        waited_s = clock_s - since_s
        if first_lag_s - lag_s > waited_s / 2 + _JITTER_S:
            self._late_since = clock_s, lag_s
            return False
        return waited_s >= self._doubt_s
