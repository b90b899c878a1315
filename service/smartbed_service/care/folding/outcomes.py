"""Writing down a stay's turns and its periods of shear as the fold goes."""

from msgspec.structs import replace

from smartbed_core.sites import Site
from smartbed_service.care.folding.stay_state import StayState
from smartbed_service.care.records import (
    IN_BED,
    SURFACE_OF,
    ShearKind,
    ShearPeriod,
    TurnOutcome,
    id_of,
)
from smartbed_service.care.skin import shear


class OutcomeWriter:
    """Keeps what can still change in the state, and the rest in itself."""

    def __init__(self, stay_id: str, state: StayState) -> None:
        self._stay_id = stay_id
        self._state = state
        self._turns: list[TurnOutcome] = []
        self._shear: list[ShearPeriod] = []

    def follow(self, at: float, turned: bool, blind_since: float | None) -> None:
        """The state may have changed at that time. `blind_since` is as it was before that."""
        self._follow_turns(at, turned, blind_since)
        self._follow_shear(at)

    def turns(self, now: float) -> list[TurnOutcome]:
        """All since the fold began, and those that could still change then, oldest first."""
        state = self._state
        return [*self._turns, *(t.at(now, state.rules.relief_after_s) for t in state.turns.recent)]

    def shear(self, now: float) -> list[ShearPeriod]:
        """All that have lasted, and did not end before the fold began."""
        state = self._state
        lasting = (p for p in state.shear.values() if now >= shear.lasts_from(p, state.rules))
        return sorted([*self._shear, *lasting], key=lambda period: (period.start, period.kind))

    def _follow_turns(self, at: float, turned: bool, blind_since: float | None) -> None:
        state, turns, rules = self._state, self._state.turns, self._state.rules
        turn, surface = turns.holding, state.bed and SURFACE_OF.get(state.posture)
        if turn and surface is not SURFACE_OF[turn.outcome.posture]:
            was_seen = blind_since is None and state.bed is not None
            turn.end(blind_since or at, was_seen, rules.relief_after_s)
            if (blind_since or at) <= turn.outcome.start:
                turns.recent.pop()  # As with an episode, one with no length leaves no trace.
        if turned and state.bed:
            id_ = id_of(f"{self._stay_id} {at:.3f} turn")
            outcome = TurnOutcome(id_, self._stay_id, state.bed, state.posture, at)
            self._turns += turns.begin(outcome, rules.charted_turn_within_s)
        if turn := turns.holding:
            sacrum = None if state.gap else state.skin.state_of(Site.SACRUM)
            turn.feel(sacrum, state.roll_deg, at, rules)

    def _follow_shear(self, at: float) -> None:
        state, bed = self._state, self._state.bed or ""
        found = {}
        if bed and not state.gap and state.posture in IN_BED:
            found = shear.holding(state.bed_head_deg, state.slid_mm, state.plan, state.shear)
        for kind, period in list(state.shear.items()):
            is_over = kind not in found or period.bed != bed
            if is_over or (kind is ShearKind.BED_HEAD and found[kind][0] != period.bed_head_deg):
                del state.shear[kind]
                if at > shear.lasts_from(period, state.rules):
                    self._shear.append(replace(period, end=at))
        for kind, (head_deg, slid_mm) in found.items():
            period = state.shear.get(kind) or ShearPeriod(
                id_of(f"{self._stay_id} {at:.3f} {kind}"), self._stay_id, bed, kind, at
            )
            state.shear[kind] = replace(period, bed_head_deg=head_deg, slid_mm=slid_mm)
