"""What staff's entries do to a stay's state. It is the other half of the fold."""

from msgspec.structs import replace

from smartbed_core.pose import LYING, Posture
from smartbed_core.sites import SITES
from smartbed_service.care.folding.openings import take_over
from smartbed_service.care.folding.sensed import SensedFold
from smartbed_service.care.folding.stay_facts import PauseEnd
from smartbed_service.care.folding.stay_state import Opening
from smartbed_service.care.records import (
    SURFACE_OF,
    ChartedEvent,
    ChartKind,
    Pause,
    PauseReason,
    PlanVersion,
    Surface,
    WardRules,
)


class StaffFold:
    """Follows one stay's plans, pauses and charting."""

    def __init__(self, sensed: SensedFold, began: float) -> None:
        self.state = sensed.state
        self._sensed = sensed
        self._began = began

    @property
    def _relief_s(self) -> float:
        return self.state.rules.relief_after_s

    def follow(
        self, fact: WardRules | PlanVersion | Opening | Pause | PauseEnd | ChartedEvent, at: float
    ) -> None:
        """Take one fact."""
        state = self.state
        match fact:
            case WardRules():
                state.follow(fact, at)
            case PlanVersion():
                state.assessments.follow_plan(state.plan, fact, fact.start == self._began)
                old_s, state.plan = state.interval_s, fact.plan
                state.weight.clocks.change_limit(old_s, state.interval_s, at, self._relief_s)
            case Opening():
                take_over(state, fact)
            case Pause():
                self._pause(fact, at)
            case PauseEnd():
                self._end_pause(fact, at)
            case ChartedEvent():
                self._chart(fact, at)

    def _pause(self, pause: Pause, at: float) -> None:
        state = self.state
        self._sensed.lapse(at)
        state.pause, state.is_up = replace(pause, ended_at=None, ended_by=None), False
        if pause.reason is PauseReason.OFF_WARD:
            self._leave_bed(at)
        elif pause.reason is PauseReason.IN_CHAIR and state.mat_is_empty:
            self._sensed.confirm_empty(at)
        elif pause.reason is PauseReason.IN_CHAIR and state.gap and state.seated_at is None:
            state.seated_at = at
            state.weight.clocks.settle(at, self._relief_s)
            # Time in bed unseen may have been on the back, unless staff charted another side.
            is_known = state.weight.charted and state.weight.surface is not Surface.UNKNOWN
            state.weight.move(Surface.BACK, at, at if is_known else state.weight.unsure_since or at)
            state.weight.clocks.lose_sight(at, self._relief_s)

    def _end_pause(self, end: PauseEnd, at: float) -> None:
        """Resuming alerts does not get anybody out of a chair."""
        state, pause = self.state, self.state.pause
        if pause is None or pause.id != end.pause.id or pause.ended_at is not None:
            return
        if end.resumed:
            state.pause = replace(end.pause, ended_at=at)
        elif pause.reason is PauseReason.IN_CHAIR and state.seated_at is None:
            self._sensed.lapse(at)  # They never got out of bed.

    def _leave_bed(self, at: float) -> None:
        """Staff say that the patient is neither in bed nor in a chair. A mat must agree."""
        state = self.state
        state.seated_at = None
        if state.in_chair:
            self._sensed.lapse(at)
        if state.mat_is_empty:
            self._sensed.confirm_empty(at)

    def _chart(self, entry: ChartedEvent, at: float) -> None:
        state = self.state
        state.assessments.chart(entry)
        if not entry.bears_on_clocks or entry.time < at:
            return  # Of an entry from before the fold's start, only what was found still holds.
        state.charted_at = at
        if entry.kind is ChartKind.SKIN_CHECKED:
            state.skin.check(entry.findings or SITES, at)
        elif entry.kind is ChartKind.HEELS_FLOATED:
            state.skin.float_heels()
            state.heels_floated_at = at
        elif entry.kind is ChartKind.OUT_OF_BED:
            state.said_out_at = at
            self._leave_bed(at)
            if state.gap:  # They may come back unseen.
                state.weight.stand_in(Surface.UNKNOWN, at, self._relief_s)
        elif entry.kind is ChartKind.TURNED:
            state.turns.chart(entry, state.rules.charted_turn_within_s)
            self._sensed.doubt_empty(at)
            self._stand_in(entry.posture, at)

    def _stand_in(self, posture: Posture | None, at: float) -> None:
        """A charted turn counts only where no mat can see."""
        state, weight = self.state, self.state.weight
        if state.seated_at is not None and posture not in LYING:
            weight.clocks.of.pop(Surface.BACK)
            weight.clocks.load(Surface.BACK, at)
            state.seated_at = at
        elif state.gap:
            surface = SURFACE_OF.get(posture or Posture.UNKNOWN, Surface.UNKNOWN)
            weight.stand_in(surface, at, self._relief_s)
            state.seated_at = None
            if state.in_chair:
                self._sensed.lapse(at)
        else:
            return
        state.last_turn_at = at
