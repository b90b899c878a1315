"""What a mat's view is evidence of. Only evidence ends a clock; all else is a gap."""

from smartbed_core.pose import Posture
from smartbed_service.care.folding.stay_facts import View
from smartbed_service.care.folding.stay_state import StayState
from smartbed_service.care.limits import LONG_WINDOWS
from smartbed_service.care.records import SILENT, SURFACE_OF, Gap, PauseReason, Stretch, WardRules

LATEST_SWAP_S = 3600
"""Two patients may also come back to their own beds together, so an older change is no swap."""


def gap_in(view: View, state: StayState, is_admitted: bool, at: float) -> Gap | None:
    """Why the view does not show how this patient lies, or None if it does."""
    stretch = view.stretch
    if stretch is None:
        return Gap.NO_SIGNAL if view.segment.mat else Gap.NO_MAT
    if stretch.gap in SILENT:
        return stretch.gap
    if (state.is_lent and stretch.body_since) or _shows_stranger(stretch, view, state):
        return Gap.AWAITED
    if state.is_awaited and not stretch.gap and stretch.posture is Posture.EDGE:
        return Gap.AWAITED  # Anybody may sit on a free bed.
    if stretch.gap or stretch.posture is not Posture.EMPTY:
        return stretch.gap
    if _is_said_to_be_out(state, at):
        return None
    if state.is_awaited:
        return Gap.AWAITED
    was_to_go = state.leftover_until and not is_admitted
    if stretch.got_up or was_to_go or not _is_thought_in_bed(state, is_admitted, at):
        return None
    return Gap.VANISHED


def is_stranger(view: View, state: StayState, at: float) -> bool:
    """Whether the body that is on a mat when the patient comes to it is somebody else."""
    stretch = view.stretch
    if stretch is None or stretch.body_since is None:
        return False
    if view.same_body is not None:
        return not view.same_body
    if stretch.gap in SILENT:
        return False
    # The window reaches that far beyond the arrival on their last mat, which would date a swap.
    window = state.could_arrive
    is_too_old = window is not None and window[1] - long_s(state.rules) < at - LATEST_SWAP_S
    could_be = state.could_be(stretch.body_since) and not is_too_old
    return state.is_awaited and stretch.confirmed_at <= at and not could_be


def long_s(rules: WardRules) -> float:
    """A time that is more than a moment."""
    return LONG_WINDOWS * rules.confirm_after_s


def _shows_stranger(stretch: Stretch, view: View, state: StayState) -> bool:
    since = state.stranger_since
    if since is None or stretch.body_since is None or stretch.body_since > since:
        return False
    # A change to the patient's posture just as staff enter the move bears the entry out.
    lies_alike = not stretch.gap and SURFACE_OF.get(stretch.posture) is state.weight.surface
    bears_out = lies_alike and abs(stretch.start - since) <= long_s(state.rules)
    occupancy = view.segment.occupancy
    was_felt_elsewhere = occupancy.lingers_until or occupancy.lent_until
    return occupancy.same_body is False or bool(was_felt_elsewhere) or not bears_out


def _is_said_to_be_out(state: StayState, at: float) -> bool:
    pause = state.pause
    if state.in_chair or (pause and pause.reason is PauseReason.OFF_WARD and pause.silences(at)):
        return True
    return state.said_out_at >= min(at - long_s(state.rules), state.blind_since or at)


def _is_thought_in_bed(state: StayState, is_admitted: bool, at: float) -> bool:
    if state.body_since is not None:
        # With nobody admitted, what never showed a posture may have been a bag.
        return is_admitted or state.posture in SURFACE_OF
    if state.weight.charted:
        return True
    never_seen = state.posture is Posture.UNKNOWN and state.gap is not Gap.AWAITED
    return is_admitted and never_seen and at - (state.blind_since or at) > long_s(state.rules)
