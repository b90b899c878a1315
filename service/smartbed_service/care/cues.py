"""The silent cues of a bed."""

from collections.abc import Iterator

from smartbed_core.sites import Site, SiteState
from smartbed_service.care.alerts.book import Moment
from smartbed_service.care.folding.stay_state import StayState
from smartbed_service.care.records import IN_BED, Cue, ShearKind, Verdict
from smartbed_service.care.skin import shear
from smartbed_service.care.skin.site_clocks import HEELS
from smartbed_service.care.turning.outcomes import SIDES

_SETTLING_WINDOWS = 1.25
"""The sacrum comes free late in a turn, so that is confirmed a little after the posture is."""

_OF_HINDRANCE = {
    Verdict.SACRUM_LOADED: Cue.SACRUM_LOADED,
    Verdict.TOO_SHALLOW: Cue.TOO_SHALLOW,
    Verdict.UNSEEN: Cue.SACRUM_UNSEEN,
}


def cues_of(state: StayState, moment: Moment) -> tuple[Cue, ...]:
    """Those that hold now, most pressing first. `moment` learns when one may next come or go."""
    found = {_after_turn(state, moment), *_after_charting(state, moment)}
    for kind, period in state.shear.items():
        if kind is not ShearKind.BED_HEAD and moment.reached(shear.lasts_from(period, state.rules)):
            found.add(Cue(kind))
    if state.risk_due_at is not None and moment.reached(state.risk_due_at):
        found.add(Cue.RISK_DUE)
    return tuple(cue for cue in Cue if cue in found)


def _after_turn(state: StayState, moment: Moment) -> Cue | None:
    turns, rules = state.turns, state.rules
    settling_s = _SETTLING_WINDOWS * rules.confirm_after_s
    if (turn := turns.holding) and turn.hindrance is None:
        moment.reached(turn.since + rules.relief_after_s)  # Its verdict changes then.
    elif turn:
        moment.reached(turn.outcome.start + rules.relief_after_s)
    if state.gap or state.is_restricted:
        return None
    if turn and turn.hindrance and state.posture in SIDES:
        # A turn that has worked has nothing left in doubt.
        is_moot = turn.hindrance is Verdict.UNSEEN and turn.outcome.verdict is Verdict.WORKED
        is_settled = moment.reached(turn.outcome.start + settling_s)
        return _OF_HINDRANCE[turn.hindrance] if is_settled and not is_moot else None
    return None


def _after_charting(state: StayState, moment: Moment) -> Iterator[Cue]:
    """What staff have just charted, where the mat does not bear it out."""
    rules, turns, state_of = state.rules, state.turns, state.skin.state_of

    def is_recent(at: float) -> bool:
        is_settled = moment.reached(at + _SETTLING_WINDOWS * rules.confirm_after_s)
        return is_settled and not moment.reached(at + rules.charted_turn_within_s)

    if state.gap or state.posture not in IN_BED:
        return
    is_unmoved = (
        turns.charted_to not in (None, state.posture) and (state.since or 0) < turns.charted_at
    )
    if is_unmoved and is_recent(turns.charted_at):
        is_tilted = state.has_shallow_tilt and turns.charted_to in SIDES
        is_loaded = state_of(Site.SACRUM) is SiteState.LOADED
        yield Cue.SACRUM_LOADED if is_tilted and is_loaded else Cue.TURN_NOT_SEEN
    if is_recent(state.heels_floated_at) and SiteState.LOADED in map(state_of, HEELS):
        yield Cue.HEEL_LOADED
