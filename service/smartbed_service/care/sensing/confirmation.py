"""Telling a new posture from a fidget."""

from collections import deque
from dataclasses import dataclass

from smartbed_core.pose import Posture
from smartbed_service.care.limits import FEWEST_FRAMES, LONG_WINDOWS, Limits

_ROUNDING_S = 1e-3


@dataclass(slots=True)
class _Run:
    posture: Posture
    start: float
    end: float
    frames: int = 0


class Confirmation:
    """The last `confirm_after` of one bed's postures, as runs of equal frames."""

    def __init__(self, limits: Limits, confirmed: Posture | None, presumed: Posture) -> None:
        self.confirmed = confirmed
        """None while waiting for a posture to be confirmed, perhaps the same one again."""
        self.away_since: float | None = None
        """Since when the last confirmed posture has not been seen, but for a stray frame or two."""
        self._window_s = limits.confirm_after_s
        self._share = limits.confirm_share
        self._settled = presumed
        self._settled_at = float("-inf")
        self._after_gap = confirmed is None
        self._runs: deque[_Run] = deque()
        self._doubt: _Run | None = None

    def see(self, posture: Posture, at: float, interval_s: float) -> tuple[Posture, float] | None:
        """Take one frame. If it confirms a posture, give that and when it began."""
        runs = self._runs
        previous_at = runs[-1].end if runs else at - interval_s
        if not runs or (run := runs[-1]).posture is not posture:
            run = self._begin_run(posture, at, interval_s)
        run.end = at
        run.frames += 1
        if posture is self.confirmed:
            if run.frames >= FEWEST_FRAMES:
                self._doubt = self.away_since = None
            return None
        if self.away_since is None:
            self.away_since = previous_at
        while runs[0].end < at - 2 * self._window_s:  # The older window is for `stirring_since`.
            runs.popleft()
        news = self._filled(posture, at) or self._restless(at)
        if news:
            self.confirmed, self._after_gap, self._doubt = news[0], False, None
            if self.confirmed is not Posture.UNKNOWN:
                self._settled, self._settled_at = news
        return news

    def stirring_since(self, at: float) -> float:
        """When a turn that is still to be confirmed may have begun. With none, `at`."""
        since = max(at - self._window_s, self._settled_at)
        others = (run for run in self._runs if run.posture is not self._settled)
        first = next((run.start for run in others if run.end > since), at)
        return min(first, self.away_since or at, at)

    def _begin_run(self, posture: Posture, at: float, interval_s: float) -> _Run:
        run = _Run(posture, at - interval_s, at)
        if self._runs:
            # The time of any lost frames goes to the posture before them.
            last = self._runs[-1]
            last.end = run.start = max(run.start, last.end)
        self._runs.append(run)
        return run

    def _fill(self, posture: Posture | None, at: float) -> tuple[float, list[_Run]]:
        since = at - self._window_s
        runs = [run for run in self._runs if run.posture is posture and run.end > since]
        return sum(run.end - max(run.start, since) for run in runs), runs

    def _filled(self, posture: Posture, at: float) -> tuple[Posture, float] | None:
        filled_s, runs = self._fill(posture, at)
        window_s = self._window_s
        if self._after_gap and posture is self._settled and posture is not Posture.UNKNOWN:
            # Finding the patient as before a gap changes no clock, so it need not wait.
            window_s = min(window_s, at - self._runs[0].start)
        enough = filled_s >= self._share * window_s - _ROUNDING_S
        if enough and sum(run.frames for run in runs) >= FEWEST_FRAMES:
            return posture, runs[0].start
        return None

    def _restless(self, at: float) -> tuple[Posture, float] | None:
        """`unknown`, once the confirmed posture has long been gone and no other has come."""
        held_s, _ = self._fill(self.confirmed, at)
        if self.confirmed is Posture.UNKNOWN or held_s > (1 - self._share) * self._window_s:
            self._doubt = None
            return None
        doubt = self._doubt = self._doubt or _Run(Posture.UNKNOWN, self.stirring_since(at), at)
        doubt.frames += 1
        long_s, many = LONG_WINDOWS * self._window_s, LONG_WINDOWS * FEWEST_FRAMES
        if at - doubt.start >= long_s and doubt.frames >= many:
            return Posture.UNKNOWN, doubt.start
        return None
