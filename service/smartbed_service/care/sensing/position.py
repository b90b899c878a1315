"""The bed head's angle, how far the body has slid down the bed, and how often it moves."""

from statistics import median
from typing import NamedTuple

from smartbed_core.pose import JOINT_INDEX, Movement, Pose, Posture
from smartbed_service.care.records import NEVER

_TRUNK = [JOINT_INDEX[f"{s}_{part}"] for s in ("left", "right") for part in ("shoulder", "hip")]
"""Raising the bed's head parts the shoulders and the hips on the mat, and leaves their middle."""
_SHOWS_HEAD = (Posture.SUPINE, Posture.SITTING)
"""On a side the model misreads the bed's head by 20 degrees, either way."""
_SAMPLES = 5
_HEAD_STEP_DEG = 4
_TRUNK_STEP_MM = 20
_TELL_MOVEMENTS_WINDOWS = 12


class Position(NamedTuple):
    """The fields of these names in a `SiteStretch`."""

    bed_head_deg: float | None = None
    trunk_mm: float | None = None
    slid_mm: float = 0.0
    movements: int = 0


class PositionWatch:
    """It reads a few frames in each `lasting_s`, and goes by their median."""

    def __init__(self, last: Position, lasting_s: float) -> None:
        self._told = last
        self._lasting_s = lasting_s
        self._movements = last.movements
        self._told_at = self._moved_at = -NEVER
        self.begin_posture()

    def begin_posture(self) -> None:
        """The model places the trunk differently in each posture, so a jump now is no slide."""
        self._samples: list[tuple[float, float]] = []
        self._sample_at = -NEVER
        self._is_new_posture = True
        self._is_moving = False

    def see(self, pose: Pose, is_confirmed: bool, row_mm: float, at: float) -> Position | None:
        """Take a frame. It may give the position that has held for the last `lasting_s`."""
        if not is_confirmed or pose.movement not in (Movement.STILL, None):
            self._is_moving, self._moved_at = not self._is_new_posture, at
        if at < self._sample_at or not is_confirmed or pose.bed_head_deg is None:
            return None
        if self._is_moving and at - self._moved_at >= self._lasting_s / 2:
            self._is_moving, self._movements = False, self._movements + 1
        self._sample_at = at + self._lasting_s / _SAMPLES
        self._samples.append((pose.bed_head_deg, float(pose.keypoints[_TRUNK, 1].mean()) * row_mm))
        if len(self._samples) < _SAMPLES:
            return None
        head_deg, trunk_mm = (round(median(each)) for each in zip(*self._samples, strict=True))
        self._samples = []
        new = self._position(head_deg if pose.posture in _SHOWS_HEAD else None, trunk_mm)
        if new == self._told and at - self._told_at < _TELL_MOVEMENTS_WINDOWS * self._lasting_s:
            return None
        if (new := new._replace(movements=self._movements)) == self._told:
            return None
        self._told, self._told_at = new, at
        return new

    def _position(self, head_deg: float | None, trunk_mm: float) -> Position:
        old, is_new_posture, self._is_new_posture = self._told, self._is_new_posture, False
        if old.trunk_mm is None:
            return Position(head_deg, trunk_mm, 0, old.movements)
        new, was_deg = old, old.bed_head_deg
        if head_deg is None or was_deg is None or abs(head_deg - was_deg) >= _HEAD_STEP_DEG:
            new = old._replace(bed_head_deg=head_deg)
        if abs(down_mm := trunk_mm - old.trunk_mm) < _TRUNK_STEP_MM:
            return new
        if is_new_posture:
            down_mm = min(down_mm, 0)
        return new._replace(trunk_mm=trunk_mm, slid_mm=max(old.slid_mm + down_mm, 0))
