"""Seeing a patient get out of bed, without waiting for a posture to be confirmed."""

from smartbed_core.pose import Movement, Pose, Posture
from smartbed_service.care.limits import FEWEST_FRAMES
from smartbed_service.care.records import IN_BED

_STIRRING = (Movement.TURNING, Movement.SITTING_UP)
_BACK_IN_BED = 5
"""It takes this many times `exit_after` back in bed before another exit counts."""
_MOVEMENT_MEMORY_S = 5.0
"""A bad frame spoils the movement for as long as it stays in the classifier's window."""
_SURE_OF_EDGE, _LONGEST_PROP_S = 0.9, 10.0
"""Someone who props up to turn can read as `edge` for some seconds, though seldom surely."""
_SURE_OF_EDGE_IN_A_TURN = 0.98


class ExitWatch:
    """Counts one mat's frames in and out of bed."""

    def __init__(self, exit_after_s: float, in_bed: bool) -> None:
        self.saw_body_leave = False
        """Otherwise any exit rests on the record's word that the patient was in bed."""
        self._has_seen_body = False
        self._exit_after_s = exit_after_s
        self._armed = in_bed
        self._was_blind = self._has_vanished = False
        self._out = False
        self._frames = 0
        self._lasted_s = 0.0
        self._stirred = False
        self._spoilt_s = 0.0
        self._doubted_s = 0.0
        self._sure_from = _SURE_OF_EDGE

    @property
    def is_in_bed(self) -> bool:
        """A body has settled in the bed, and has not been seen to leave it."""
        return self._armed

    def see(self, pose: Pose, interval_s: float) -> bool:
        """Take one frame. True once for each exit."""
        posture = pose.posture
        if posture in IN_BED:
            out = pose.movement is Movement.LEAVING and self._spoilt_s <= 0
            self._spoilt_s -= interval_s
            self._doubted_s, self._sure_from = 0.0, _SURE_OF_EDGE
        else:
            self._spoilt_s = max(_MOVEMENT_MEMORY_S, 5 * interval_s)
            if posture is Posture.UNKNOWN:
                self._stirred = False
                return False
            if pose.movement is Movement.TURNING:
                self._sure_from = _SURE_OF_EDGE_IN_A_TURN
            is_sure = pose.confidence >= self._sure_from or pose.movement is Movement.LEAVING
            if posture is Posture.EDGE and not is_sure and self._doubted_s < _LONGEST_PROP_S:
                self._doubted_s += interval_s
                return False
            out = True
        if out is not self._out:
            self._out, self._frames, self._lasted_s = out, 0, 0.0
        self._frames += 1
        self._lasted_s += interval_s
        if not out:
            self._has_seen_body = True
            self._stirred = posture is Posture.SITTING or pose.movement in _STIRRING
            times = 0 if self._was_blind else _BACK_IN_BED
            self._armed = self._armed or self._held(FEWEST_FRAMES, times)
            return False
        # A load that goes with no stirring may be a mat that has begun to read zeros.
        is_gone = posture is Posture.EMPTY and not self._stirred
        self._was_blind = self._has_vanished = is_gone and (self._armed or self._has_vanished)
        # Bad frames come out of nowhere. Two are enough where the patient was already getting up.
        if self._armed and self._held(FEWEST_FRAMES - self._stirred, 1):
            self._armed, self.saw_body_leave = False, self._has_seen_body
            return True
        return False

    def note_blindness(self) -> None:
        """A body that the mat next finds in the bed may have long been there."""
        self._was_blind = True

    def note_in_bed(self) -> None:
        """A posture in bed has been confirmed, however soon."""
        self._armed = self._armed or not self._out

    def _held(self, frames: int, times: int) -> bool:
        return self._frames >= frames and self._lasted_s >= times * self._exit_after_s - 1e-6
