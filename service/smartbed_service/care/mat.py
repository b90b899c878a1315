"""Whether a bed's mat is sending, and what is wrong with it."""

from msgspec import Struct

from smartbed_core.messages import Reading
from smartbed_core.pose import Pose, Posture
from smartbed_service.care.clocks import shift_times
from smartbed_service.care.limits import FEWEST_FRAMES, Limits

UPSIDE_DOWN = "The head is at the foot end; the mat may be the wrong way round."
SLOWEST_FOR_EXIT_S = 1.2

_LYING = frozenset({Posture.SUPINE, Posture.LEFT, Posture.RIGHT, Posture.PRONE})
_INTERVAL_TOLERANCE = 0.15


class MatWatch(Struct):
    """One bed's mat. It stays with the bed when patients come and go."""

    live: bool = False
    seen_at: float | None = None
    vouched_for: bool = False
    """This worker has itself had a frame, so while `live` its heartbeat stands for `seen_at`."""
    interval_s: float | None = None
    reported: tuple[str, ...] = ()
    """The faults that ingest found. They linger, so that one that comes and goes is one."""
    differs_since: float | None = None
    upside_down: bool = False
    turning_since: float | None = None
    turning_frames: int = 0

    @property
    def faults(self) -> tuple[str, ...]:
        """One sentence for each."""
        return (*self.reported, UPSIDE_DOWN) if self.upside_down else self.reported

    def see(self, reading: Reading, pose: Pose, at: float, limits: Limits) -> bool:
        """Take one frame. True if the mat's state changed."""
        changed = not (self.live and self.vouched_for)
        self.live, self.vouched_for, self.seen_at = True, True, at
        usual_s = self.interval_s
        if usual_s is None or abs(reading.interval_s - usual_s) > _INTERVAL_TOLERANCE * usual_s:
            self.interval_s, changed = reading.interval_s, True
        if reading.faults or self.reported:
            changed |= self._see_faults(reading.faults, at, limits)
        if (pose.upside_down > 0.5) is self.upside_down:
            self.turning_since = None
        elif pose.posture in _LYING:
            changed |= self._see_other_way_round(at, limits)
        return changed

    def shift(self, step_s: float) -> None:
        """Follow a stepped system clock."""
        shift_times(self, step_s, "seen_at", "differs_since", "turning_since")

    def _see_faults(self, faults: tuple[str, ...], at: float, limits: Limits) -> bool:
        if faults == self.reported:
            self.differs_since = None
            return False
        self.differs_since = self.differs_since or at
        if self.reported and at - self.differs_since < limits.confirm_after_s:
            return False
        self.reported, self.differs_since = faults, None
        return True

    def _see_other_way_round(self, at: float, limits: Limits) -> bool:
        if self.turning_since is None:
            self.turning_since, self.turning_frames = at, 0
        self.turning_frames += 1
        if self.turning_frames < FEWEST_FRAMES or at - self.turning_since < limits.confirm_after_s:
            return False
        self.upside_down, self.turning_since = not self.upside_down, None
        return True
