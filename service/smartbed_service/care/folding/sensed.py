"""What a mat's view does to a stay's state. It is one half of the fold."""

from msgspec.structs import replace

from smartbed_core.pose import Posture
from smartbed_core.sites import ALL_SITES
from smartbed_service.care.folding import evidence
from smartbed_service.care.folding.stay_facts import View
from smartbed_service.care.folding.stay_state import StayState
from smartbed_service.care.records import (
    IN_BED,
    NEVER,
    SILENT,
    SURFACE_OF,
    Gap,
    Pause,
    PauseReason,
    SiteStretch,
    Stretch,
    Surface,
)
from smartbed_service.care.skin.site_clocks import sites_without_mat

_DATING_SLACK_S = 3.0
"""Two mats date one move a little differently."""


class SensedFold:
    """Follows one stay from mat to mat."""

    def __init__(self, state: StayState, is_admitted: bool) -> None:
        self.state = state
        self.lapsed: dict[str, float] = {}
        self.turned = False
        """It is set by a turn that counts."""
        self._is_admitted = is_admitted

    @property
    def _relief_s(self) -> float:
        return self.state.rules.relief_after_s

    def see(self, view: View, at: float) -> None:
        """From now, this is what can be seen of the patient."""
        state, stretch = self.state, view.stretch
        if view.is_first:
            self._enter(view, at)
        body_since = stretch.body_since if stretch else None
        # After a short silence, the mat knows a body again only once it has confirmed it.
        may_be_same = state.gap in SILENT and stretch and stretch.gap is Gap.UNCONFIRMED
        if body_since and body_since >= (state.leftover_until or NEVER) and not may_be_same:
            self._end_leftover()
            state.may_be_leftover = state.blind_since is not None
        state.mat_is_empty = bool(stretch and stretch.is_empty)
        gap = evidence.gap_in(view, state, self._is_admitted, at)
        if stretch and state.posture in SURFACE_OF and stretch.maybe_from < at:
            state.weight.doubt(max(stretch.maybe_from, state.since or at, state.entered_at))
        if view.is_first and stretch and body_since and not gap and state.first_body_at:
            # A move is no turn: the patient may have lain like this since the mat first saw it.
            state.weight.doubt(max(stretch.start, body_since, state.since or at))
        if gap:
            self._lose_sight(gap, at)
            if stretch and gap is Gap.AWAITED and not stretch.gap:
                self._watch_for_exit(stretch, view, at)
            may_be_other = gap is Gap.AWAITED or (state.is_awaited and gap is Gap.UNCONFIRMED)
            if body_since and gap not in SILENT and not may_be_other:
                self._note_body(body_since, at)
                state.weight.expect_body(at)
        elif stretch and body_since:
            self._confirm(stretch, body_since, at)
        else:
            if stretch and stretch.got_up and state.is_on_mat:
                state.is_up = not (state.pause and state.pause.lasts(at))
            self.confirm_empty(at)

    def see_sites(self, sites: SiteStretch) -> None:
        """From now, this is what the mat finds of the body."""
        state = self.state
        state.mat_sites = sites.loaded, sites.unseen
        state.bed_head_deg, state.slid_mm = sites.bed_head_deg, sites.slid_mm
        if sites.roll_deg is not None and sites.start >= (state.since or 0):
            state.roll_deg = sites.roll_deg
        before, state.mat_movements = state.mat_movements, sites.movements
        episode, moved = state.episode, 0 if before is None else sites.movements - before
        if moved > 0 and episode and episode.posture in IN_BED:
            state.episode = replace(episode, movements=episode.movements + moved)

    def confirm_empty(self, at: float) -> None:
        """The patient is out of the bed."""
        state = self.state
        self._note_absence(at)
        is_seated = state.in_chair or self._is_chair_new(at)
        state.seated_at = (state.seated_at or at) if is_seated else None
        self._end_leftover()
        state.body_since = state.stranger_since = state.roll_deg = None
        state.is_awaited = False
        self._settle(Posture.EMPTY, Surface.BACK if state.in_chair else None, at)

    def doubt_empty(self, at: float) -> None:
        """Staff have turned the patient. If the mat has long felt nobody, it may be dead."""
        state, pause = self.state, self.state.pause
        if state.gap or state.posture is not Posture.EMPTY or not self._is_admitted:
            return
        is_away = state.in_chair or (pause and pause.silences(at))
        # A turn is often charted a little late, when the patient has got up since.
        just_left = (
            state.first_body_at and at - (state.since or 0) < state.rules.charted_turn_within_s
        )
        if not (is_away or just_left):
            self._lose_sight(Gap.VANISHED, at)
            state.left_at = None

    def doubt_sides(self, at: float) -> None:
        """What was sensed as the left until now may have been the right, so each has both loads."""
        state, relief_s = self.state, self._relief_s
        blind = set(Surface) if state.gap else set()
        state.weight.clocks.level([(Surface.LEFT, Surface.RIGHT)], blind, at, relief_s)
        state.skin.level_sides(at, relief_s)
        state.is_side_in_doubt = True

    def feel(self, at: float) -> None:
        """Bring the sites' clocks up to the state."""
        state = self.state
        sites = sites_without_mat(state.posture, state.gap, state.whereabouts) or state.mat_sites
        state.skin.feel(*sites, at, self._relief_s)

    def lapse(self, at: float) -> None:
        """End the pause, though staff did not resume."""
        if (pause := self.state.pause) and pause.lasts(at):
            self.state.pause, self.lapsed[pause.id] = replace(pause, ended_at=at), at

    def depart(self, at: float) -> None:
        """The patient leaves the ward."""
        self.lapse(at)
        self._lose_sight(Gap.NO_MAT, at)
        self.state.bed, self.state.lingers = None, False

    def _enter(self, view: View, at: float) -> None:
        state, occupancy, mat = self.state, view.segment.occupancy, view.segment.mat
        is_new_mat = state.entered_at == -NEVER or state.bed is None or mat != state.mat
        had_begun, had_lingered = state.entered_at > -NEVER, state.lingers
        if not (had_lingered or (state.is_awaited and state.bed == occupancy.bed)):
            state.came_from = state.bed if state.bed != occupancy.bed else None
        if state.bed != occupancy.bed or (is_new_mat and not had_lingered):
            state.placed_at = at
        state.bed, state.mat = occupancy.bed, mat
        state.lingers = view.segment.lingers
        state.is_lent = view.segment.is_lent and occupancy.anonymous
        if not is_new_mat:
            return
        if had_begun:
            self._end_leftover()
            state.is_awaited = state.weight.surface is not None and state.seated_at is None
            state.vanished_at = state.vanished_at if had_lingered and mat else None
            state.mat_sites = 0, ALL_SITES
            state.bed_head_deg, state.slid_mm, state.mat_movements = None, 0, None
            state.left_at = None if state.is_awaited else state.left_at
        state.entered_at, state.first_here_at, state.awaited_body_since = at, None, None
        is_start = at == occupancy.start or (not had_begun and at <= (occupancy.lent_until or 0))
        state.leftover_until = at if occupancy.leftover and is_start else None
        if had_lingered and occupancy.leftover:
            state.leftover_until = occupancy.start
        state.stranger_since = at if evidence.is_stranger(view, state, at) else None

    def _end_leftover(self) -> None:
        """The next body may be anybody's, so it gets no longer than the ward allows."""
        state, was_there = self.state, self.state.leftover_until is not None
        state.leftover_until, state.may_be_leftover, state.is_lent = None, False, False
        if was_there and not self._is_admitted:
            state.plan_of_last = state.plan
            if state.day_interval_s > state.rules.turn_every_s:
                state.plan = replace(state.plan, turn_every_s=None)

    def _watch_for_exit(self, stretch: Stretch, view: View, at: float) -> None:
        """A body that is not followed here may still be that of a patient who can fall."""
        state = self.state
        if state.is_lent and stretch.posture in IN_BED:
            state.posture, state.left_at = stretch.posture, None
        elif state.is_lent and state.posture in IN_BED:
            state.left_at = state.left_at or at
        elif stretch.got_up and not (view.is_first or state.stranger_since):
            state.left_at = at  # Whoever sat on the bed and went may be the awaited patient.

    def _lose_sight(self, gap: Gap, at: float) -> None:
        state, weight = self.state, self.state.weight
        if self._is_admitted:
            weight.expect_body(at)
        elif state.first_body_at is not None:
            weight.doubt(at)
        if state.blind_since is None:
            state.blind_since = at
            weight.clocks.lose_sight(weight.unsure_since or at, self._relief_s)
        if gap is not Gap.AWAITED:
            self._note_absence(at)
        if gap is Gap.VANISHED and state.vanished_at is None:
            state.vanished_at, state.left_at = at, state.left_at or at
        elif gap is Gap.UNREADABLE:
            state.vanished_at = None
        state.gap = gap

    def _note_absence(self, at: float) -> None:
        """From now the patient may turn up on another mat."""
        state = self.state
        if state.could_arrive is None or state.could_arrive[1] < NEVER:
            state.could_arrive = at - min(_DATING_SLACK_S, state.rules.confirm_after_s / 2), NEVER

    def _note_body(self, body_since: float, at: float) -> None:
        state = self.state
        state.first_body_at = state.first_body_at or at
        state.first_here_at = state.first_here_at or body_since
        if state.is_awaited:
            state.awaited_body_since = body_since
        state.body_since, state.is_awaited = body_since, False

    def _confirm(self, stretch: Stretch, body_since: float, at: float) -> None:
        state, posture, before = self.state, stretch.posture, self.state.posture
        # A chair is often recorded just before the patient gets up, and no mat may have seen.
        window_s = evidence.long_s(state.rules)
        has_sat = state.seated_at is not None and at - state.seated_at > window_s
        came_back = before is Posture.EMPTY or has_sat
        if state.blind_since is not None and state.left_at is None:
            state.first_here_at = body_since  # Being there after a gap is no sign of a swap.
        # A body that has only just come may be the other half of a swap.
        is_another = body_since > (state.first_here_at or NEVER)
        state.could_arrive = (body_since - window_s, body_since + window_s) if is_another else None
        self._note_body(body_since, at)
        state.seated_at = state.stranger_since = None
        state.is_up = False
        if posture in IN_BED:
            state.left_at = None
        if state.is_side_in_doubt and before is posture.mirrored:
            state.posture = before = posture
        state.is_side_in_doubt = False
        surfaces = {SURFACE_OF.get(before), SURFACE_OF[posture]}
        if len(surfaces) == 2 and None not in surfaces and posture not in state.plan.forbidden:
            self.turned, state.last_turn_at = True, at
        if posture is not before or state.gap or state.roll_deg is None:
            state.roll_deg = stretch.roll_deg
        self._settle(posture, SURFACE_OF[posture], at)
        if came_back and state.pause and self._is_ended_by_return(state.pause, at):
            self.lapse(at)

    def _is_chair_new(self, at: float) -> bool:
        """A chair that was only just recorded holds, though a body in the bed ended its pause."""
        pause = self.state.pause
        if pause is None or pause.reason is not PauseReason.IN_CHAIR or pause.ended_by:
            return False
        return at < pause.start + evidence.long_s(self.state.rules)

    def _is_ended_by_return(self, pause: Pause, at: float) -> bool:
        """A pause for time out of bed must not outlast it, nor any pass to a nameless body."""
        if pause.reason is PauseReason.PROCEDURE and self._is_admitted:
            return False
        # A mat at zeros can come back just after a chair was recorded, and before they get up.
        is_chair = pause.reason is PauseReason.IN_CHAIR
        return at > pause.start + self.state.rules.confirm_after_s * is_chair

    def _settle(self, posture: Posture, surface: Surface | None, at: float) -> None:
        state = self.state
        unknown_s = state.weight.unknown_s(at) if self._is_admitted and not surface else 0
        state.weight.confirm(surface, at, state.blind_since is not None, self._relief_s)
        if unknown_s:
            state.weight.hold_over(unknown_s, at)
        if state.posture in IN_BED and posture not in IN_BED:
            state.left_at = state.left_at or at
        if posture is not state.posture:
            state.posture, state.since = posture, at
        state.gap = state.blind_since = state.vanished_at = None
