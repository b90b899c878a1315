"""The one fold: from a stay's facts to its clocks and episodes.

The board, the handover, the report, the alerts and `analyze` all come from it.
"""

import hashlib
from functools import cache
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from smartbed_core.pose import Posture
from smartbed_core.sites import SITE_BIT, Site
from smartbed_service.care import evidence
from smartbed_service.care.episodes import EpisodeWriter
from smartbed_service.care.openings import take_over
from smartbed_service.care.records import (
    IN_BED,
    LYING,
    NEVER,
    SILENT,
    SURFACE_OF,
    ChartedEvent,
    ChartKind,
    Episode,
    Gap,
    Pause,
    PauseReason,
    Plan,
    SiteStretch,
    Stretch,
    Surface,
    WardRules,
)
from smartbed_service.care.sensing.site_changes import ALL_SITES
from smartbed_service.care.stay_state import Opening, StayState
from smartbed_service.care.timeline import Departure, Fact, PauseEnd, StayFacts, View, events_of

_DATING_SLACK_S = 3.0
"""Two mats date one move a little differently."""
_RULES_VERSION = 1
"""Count it up when the same facts come to give another state, so that checkpoints are redone."""

_decode = msgspec.msgpack.Decoder(StayState).decode


class Folded(NamedTuple):
    """What a stay's facts come to."""

    state: StayState
    episodes: list[Episode]
    """All that end after `episodes_from`, oldest first."""
    episodes_from: float
    facts_from: float
    """Where the fold began."""
    lapsed: dict[str, float]
    """The pauses that something other than staff or their own time ended, and when."""
    checkpoint: bytes | None
    checkpoint_at: float
    next_at: float
    """The time of the first fact that is still to come."""


@cache
def checkpoint_format() -> str:
    """It changes with any field of the state, so that no checkpoint is ever misread."""
    shape = msgspec.json.encode([_RULES_VERSION, msgspec.json.schema(StayState)])
    return hashlib.sha256(shape).hexdigest()[:12]


def fold(facts: StayFacts, now: float, checkpoint_at: float = -NEVER) -> Folded:
    """The stay at `now`, with a checkpoint of `checkpoint_at` if that is later than its own."""
    state = _decode(facts.checkpoint) if facts.checkpoint else StayState(-NEVER, facts.rules[0])
    run, checkpoint, saved_at = _Fold(facts, state), facts.checkpoint, state.at
    wanted = checkpoint_at > max(saved_at, facts.start)
    next_at, facts_from = NEVER, saved_at
    episodes_from = state.episode.start if state.episode else saved_at
    for at, fact in (*events_of(facts, saved_at), (NEVER, None)):
        if wanted and at >= checkpoint_at:
            state.at = saved_at = checkpoint_at
            checkpoint, wanted = msgspec.msgpack.encode(state), False
        if fact is None or at > now:
            next_at = at
            break
        run.take(fact, at)
    run.episodes.pass_time(now)
    floor = facts.imported_until
    episodes = [
        episode if episode.start >= floor else replace(episode, start=floor, turn=False)
        for episode in filter(None, [*run.episodes.ended, state.episode])
        if (episode.end or NEVER) > floor
    ]
    return Folded(
        state, episodes, episodes_from, facts_from, run.lapsed, checkpoint, saved_at, next_at
    )


class _Fold:
    def __init__(self, facts: StayFacts, state: StayState) -> None:
        self.state = state
        self.episodes = EpisodeWriter(facts.stay.id, state)
        self.lapsed: dict[str, float] = {}
        self._is_admitted = facts.stay.patient is not None
        self._turned = False

    @property
    def _relief_s(self) -> float:
        return self.state.rules.relief_after_s

    def take(self, fact: Fact, at: float) -> None:
        state = self.state
        self.episodes.pass_time(at)
        self._turned, is_recorded = False, state.episode is not None
        match fact:
            case View():
                self._see(fact, at)
                # Until a mat has ever sent, there is nothing to write down.
                is_recorded = bool(fact.stretch) or state.gap is Gap.NO_MAT
            case SiteStretch():
                state.mat_sites = fact.loaded, fact.unseen
                if fact.roll_deg is not None and fact.start >= (state.since or 0):
                    state.roll_deg = fact.roll_deg
            case Departure():
                self._depart(at)
                is_recorded = False
            case _:
                self._follow_staff(fact, at)
        if state.bed is None:
            return
        self._feel(at)
        if is_recorded:
            self.episodes.follow(at, self._turned)
        else:
            self.episodes.end(at)

    def _follow_staff(
        self, fact: WardRules | Plan | Opening | Pause | PauseEnd | ChartedEvent, at: float
    ) -> None:
        state = self.state
        match fact:
            case WardRules():
                state.weight.clocks.change_limit(state.interval_s, at)
                state.rules = fact
            case Plan():
                state.weight.clocks.change_limit(state.interval_s, at)
                state.plan = fact
            case Opening():
                take_over(state, fact)
            case Pause():
                self._pause(fact, at)
            case PauseEnd():
                self._end_pause(fact, at)
            case ChartedEvent():
                self._chart(fact, at)

    def _see(self, view: View, at: float) -> None:
        state, stretch = self.state, view.stretch
        if view.is_first:
            self._enter(view, at)
        body_since = stretch.body_since if stretch else None
        if state.leftover_until and body_since and body_since > state.leftover_until:
            state.leftover_until = None
        state.mat_is_empty = bool(stretch and not stretch.gap and stretch.posture is Posture.EMPTY)
        gap = evidence.gap_in(view, state, self._is_admitted, at)
        if stretch and state.posture in SURFACE_OF and stretch.maybe_from < at:
            state.weight.doubt(max(stretch.maybe_from, state.since or at, state.entered_at))
        if gap:
            self._lose_sight(gap, at)
            if body_since and gap not in SILENT and gap is not Gap.AWAITED:
                self._note_body(body_since, at)
                state.weight.expect_body(at)
        elif stretch and body_since:
            self._confirm(stretch, body_since, at)
        else:
            self._confirm_empty(at)

    def _enter(self, view: View, at: float) -> None:
        state, occupancy, mat = self.state, view.segment.occupancy, view.segment.mat
        is_new_mat = state.entered_at == -NEVER or state.bed is None or mat != state.mat
        had_begun = state.entered_at > -NEVER
        state.bed, state.mat = occupancy.bed, mat
        if not is_new_mat:
            return
        if had_begun:
            state.is_awaited = state.weight.surface is not None and state.seated_at is None
            state.mat_sites, state.vanished_at = (0, ALL_SITES), None
            state.left_at = None if state.is_awaited else state.left_at
        state.entered_at, state.first_here_at = at, None
        state.leftover_until = at if occupancy.leftover and at == occupancy.start else None
        state.stranger_since = at if evidence.is_stranger(view, state, at) else None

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
        if gap is Gap.VANISHED:
            state.vanished_at, state.left_at = state.vanished_at or at, state.left_at or at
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
        state.body_since, state.is_awaited = body_since, False

    def _confirm(self, stretch: Stretch, body_since: float, at: float) -> None:
        state, posture, before = self.state, stretch.posture, self.state.posture
        came_back = before is Posture.EMPTY or state.seated_at is not None
        # A body that has only just come may be the other half of a swap.
        is_another = body_since > (state.first_here_at or NEVER)
        window_s = evidence.long_s(state)
        state.could_arrive = (body_since - window_s, body_since + window_s) if is_another else None
        self._note_body(body_since, at)
        state.seated_at = state.stranger_since = None
        if posture in IN_BED:
            state.left_at = None
        surfaces = {SURFACE_OF.get(before), SURFACE_OF[posture]}
        if len(surfaces) == 2 and None not in surfaces and posture not in state.plan.forbidden:
            self._turned, state.last_turn_at = True, at
        if posture is not before or state.gap or state.roll_deg is None:
            state.roll_deg = stretch.roll_deg
        self._settle(posture, SURFACE_OF[posture], at)
        pause = state.pause
        if came_back and pause and pause.reason is not PauseReason.PROCEDURE and at > pause.start:
            self._lapse(at)  # A pause for time out of bed must not outlast it.

    def _confirm_empty(self, at: float) -> None:
        state = self.state
        self._note_absence(at)
        state.seated_at = (state.seated_at or at) if state.in_chair else None
        state.body_since = state.leftover_until = state.stranger_since = state.roll_deg = None
        state.is_awaited = False
        self._settle(Posture.EMPTY, Surface.BACK if state.in_chair else None, at)

    def _settle(self, posture: Posture, surface: Surface | None, at: float) -> None:
        state = self.state
        state.weight.confirm(surface, at, state.blind_since is not None, self._relief_s)
        if state.posture in IN_BED and posture not in IN_BED:
            state.left_at = state.left_at or at
        if posture is not state.posture:
            state.posture, state.since = posture, at
        state.gap = state.blind_since = state.vanished_at = None

    def _feel(self, at: float) -> None:
        state = self.state
        if state.gap or state.posture is Posture.EMPTY:
            loaded = 0 if state.seated_at is None else SITE_BIT[Site.SACRUM]
            state.skin.feel(loaded, ALL_SITES & ~loaded if state.gap else 0, at, self._relief_s)
        else:
            state.skin.feel(*state.mat_sites, at, self._relief_s)

    def _pause(self, pause: Pause, at: float) -> None:
        state = self.state
        self._lapse(at)
        state.pause = replace(pause, ended_at=None, ended_by=None)
        if pause.reason is PauseReason.OFF_WARD:
            self._leave_bed(at)
        elif pause.reason is PauseReason.IN_CHAIR and state.mat_is_empty:
            self._confirm_empty(at)
        elif pause.reason is PauseReason.IN_CHAIR and state.gap and state.seated_at is None:
            state.seated_at = at
            state.weight.clocks.settle(at, self._relief_s)
            state.weight.move(Surface.BACK, at, at)
            state.weight.clocks.lose_sight(at, self._relief_s)

    def _end_pause(self, end: PauseEnd, at: float) -> None:
        """Resuming alerts does not get anybody out of a chair."""
        state, pause = self.state, self.state.pause
        if pause is None or pause.id != end.pause.id or pause.ended_at is not None:
            return
        if end.resumed:
            state.pause = replace(end.pause, ended_at=at)
        elif pause.reason is PauseReason.IN_CHAIR and state.seated_at is None:
            self._lapse(at)  # They never got out of bed.

    def _lapse(self, at: float) -> None:
        if (pause := self.state.pause) and pause.lasts(at):
            self.state.pause, self.lapsed[pause.id] = replace(pause, ended_at=at), at

    def _leave_bed(self, at: float) -> None:
        """Staff say that the patient is neither in bed nor in a chair. A mat must agree."""
        state = self.state
        state.seated_at = None
        if state.in_chair:
            self._lapse(at)
        if state.mat_is_empty:
            self._confirm_empty(at)

    def _chart(self, entry: ChartedEvent, at: float) -> None:
        state = self.state
        state.charted_at = at
        if entry.kind is ChartKind.SKIN_CHECKED:
            state.skin.check(at)
        elif entry.kind is ChartKind.HEELS_FLOATED:
            state.skin.float_heels()
        elif entry.kind is ChartKind.OUT_OF_BED:
            state.said_out_at = at
            self._leave_bed(at)
            if state.gap:  # They may come back unseen.
                state.weight.stand_in(Surface.UNKNOWN, at, self._relief_s)
        elif entry.kind is ChartKind.TURNED:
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
                self._lapse(at)
        else:
            return
        state.last_turn_at = at

    def _depart(self, at: float) -> None:
        self._lapse(at)
        self._lose_sight(Gap.NO_MAT, at)
        self.episodes.end(at)
        self.state.bed = None
