"""Following whether a mat is sending, and what is wrong with it."""

import numpy as np

from smartbed_core.dead_lines import offered
from smartbed_core.messages import Reading
from smartbed_core.pose import LYING, Pose
from smartbed_core.settings.beds import DEAD_LINES
from smartbed_service.care.limits import FEWEST_FRAMES, Limits
from smartbed_service.care.records import NEVER, MatState

UPSIDE_DOWN = "The head is at the foot end; the mat may be the wrong way round."

_INTERVAL_TOLERANCE = 0.15
_INTERVAL_LASTING_S, _PLAIN_CHANGE = 15.0, 2.0
"""Lost frames change the interval for some seconds, and each change runs the rules and is saved."""


def faults_of(mat: MatState) -> tuple[str, ...]:
    """One sentence for each."""
    return (*mat.reported, UPSIDE_DOWN) if mat.upside_down else mat.reported


def _is_accepted(mat: MatState, reading: Reading) -> bool:
    """Every reported fault is of lines that are still dead, and yet no fault any more."""
    if reading.faults or (cells := reading.untrusted) is None:
        return False
    dead = {key: np.flatnonzero(cells.all(1 - axis)) for axis, key in enumerate(DEAD_LINES)}
    offers = [offered([fault]) for fault in mat.reported]
    lines = (np.isin(its, dead[key]).all() for offer in offers for key, its in offer.items())
    return all(offers) and all(lines)


class HealthWatch:
    """Keeps a mat's state up with its frames."""

    def __init__(self, mat: MatState, limits: Limits) -> None:
        self._mat = mat
        self._lasting_s = limits.confirm_after_s
        self._differs_since: float | None = None
        self._faulty_at = -NEVER
        self._interval_due_at: float | None = None
        self._turning_since: float | None = None
        self._turning_frames = 0

    def see(self, reading: Reading, pose: Pose, at: float) -> bool:
        """Take one live frame. True if the state changed, but for `seen_at`."""
        mat = self._mat
        changed = not mat.live or mat.awaited_since is not None
        if changed:
            mat.live, mat.frozen, mat.awaited_since = True, False, None
        mat.seen_at = at
        changed |= self._see_interval(reading.interval_s, at)
        if reading.faults or mat.reported:
            changed |= self._see_faults(reading, at)
        if (pose.upside_down > 0.5) is mat.upside_down:
            self._turning_since = None
        elif pose.posture in LYING:
            changed |= self._see_other_way_round(at)
        return changed

    def _see_interval(self, interval_s: float, at: float) -> bool:
        mat = self._mat
        share = interval_s / mat.interval_s if mat.interval_s else NEVER
        if abs(share - 1) <= _INTERVAL_TOLERANCE:
            self._interval_due_at = None
            return False
        self._interval_due_at = self._interval_due_at or at + _INTERVAL_LASTING_S
        if 1 / _PLAIN_CHANGE < share < _PLAIN_CHANGE and at < self._interval_due_at:
            return False
        mat.interval_s, self._interval_due_at = interval_s, None
        return True

    def _see_faults(self, reading: Reading, at: float) -> bool:
        mat = self._mat
        if reading.faults:
            self._faulty_at = at
        if (reading.faults, reading.unreadable) == (mat.reported, mat.unreadable):
            self._differs_since = None
            return False
        self._differs_since = self._differs_since or at
        worse = not mat.reported or reading.unreadable > mat.unreadable
        # Time with another fault is no time without one.
        since = self._differs_since if reading.faults else max(self._differs_since, self._faulty_at)
        if not (worse or _is_accepted(mat, reading)) and at - since < self._lasting_s:
            return False
        mat.reported, mat.unreadable, self._differs_since = reading.faults, reading.unreadable, None
        return True

    def _see_other_way_round(self, at: float) -> bool:
        if self._turning_since is None:
            self._turning_since, self._turning_frames = at, 0
        self._turning_frames += 1
        if self._turning_frames < FEWEST_FRAMES or at - self._turning_since < self._lasting_s:
            return False
        self._mat.upside_down, self._turning_since = not self._mat.upside_down, None
        return True
