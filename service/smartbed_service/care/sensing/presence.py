"""Whether a body is on the mat, since when, and whether the last one was seen to get up."""

from smartbed_core.pose import Movement, Pose, Posture
from smartbed_service.care.limits import FEWEST_FRAMES

_RISING = (Movement.SITTING_UP, Movement.LEAVING)
_UPRIGHT = (Posture.SITTING, Posture.EDGE)


class Presence:
    """It needs only a few frames, since two patients can change beds within a minute."""

    def __init__(self, body_since: float | None = None) -> None:
        self.body_since = body_since
        self._empty = body_since is None
        self._frames = self._rising = self._resting = 0
        self._run_began = 0.0

    @property
    def got_up(self) -> bool:
        """The body sat up or came to the edge, and did not settle again."""
        return self._rising >= FEWEST_FRAMES - 1

    def forget_body(self) -> None:
        """The next body that is seen is a new one."""
        self.body_since, self._empty, self._frames = None, True, 0

    def see(self, pose: Pose, confirmed: Posture | None, began: float) -> None:
        """Take one frame, which stands for the time from `began`."""
        empty = pose.posture is Posture.EMPTY
        if empty is not self._empty:
            self._empty, self._frames, self._run_began = empty, 0, began
        self._frames += 1
        if self._frames == FEWEST_FRAMES:
            self.body_since = None if empty else self.body_since or self._run_began
        if empty:
            return
        if _is_rising(pose, confirmed):
            self._rising, self._resting = self._rising + 1, 0
        elif self._rising and pose.posture is not Posture.UNKNOWN:
            self._resting += 1
            if self._resting >= FEWEST_FRAMES:
                self._rising = 0


def _is_rising(pose: Pose, confirmed: Posture | None) -> bool:
    if pose.posture is Posture.EDGE or pose.movement in _RISING:
        return True
    if pose.posture is Posture.SITTING:
        return confirmed is not Posture.SITTING or pose.movement is not Movement.STILL
    # A body that slides from sitting to the edge is often hard to read.
    return pose.posture is Posture.UNKNOWN and confirmed in _UPRIGHT and pose.confidence > 0
