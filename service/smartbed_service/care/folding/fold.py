"""The one fold: from a stay's facts to its clocks and episodes.

The board, the handover, the report, the alerts and `analyze` all come from it.
"""

import hashlib
from functools import cache
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from smartbed_service.care.folding.episodes import EpisodeWriter
from smartbed_service.care.folding.outcomes import OutcomeWriter
from smartbed_service.care.folding.sensed import SensedFold
from smartbed_service.care.folding.staff import StaffFold
from smartbed_service.care.folding.stay_facts import Departure, Fact, StayFacts, View, events_of
from smartbed_service.care.folding.stay_state import StayState
from smartbed_service.care.records import (
    NEVER,
    Episode,
    Gap,
    ShearPeriod,
    SideSwap,
    SiteStretch,
    TurnOutcome,
)

_RULES_VERSION = 18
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
    turns: list[TurnOutcome]
    """All that end after `turns_from`, oldest first."""
    turns_from: float
    shear: list[ShearPeriod]
    """All that end after `facts_from`, in the order of their starts."""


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
    turns_from = state.turns.recent[0].outcome.start if state.turns.recent else saved_at
    for at, fact in (*events_of(facts, saved_at, now), (NEVER, None)):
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
        state,
        episodes,
        episodes_from,
        facts_from,
        run.sensed.lapsed,
        checkpoint,
        saved_at,
        next_at,
        run.outcomes.turns(now),
        turns_from,
        run.outcomes.shear(now),
    )


class _Fold:
    def __init__(self, facts: StayFacts, state: StayState) -> None:
        self.state = state
        self.episodes = EpisodeWriter(facts.stay.id, state)
        self._is_admitted = facts.stay.patient is not None
        self.sensed = SensedFold(state, self._is_admitted)
        self.outcomes = OutcomeWriter(facts.stay.id, state)
        self._staff = StaffFold(self.sensed, facts.stay.start)

    def take(self, fact: Fact, at: float) -> None:
        state = self.state
        self.episodes.pass_time(at)
        self.sensed.turned, is_recorded = False, state.episode is not None
        blind_since = state.blind_since
        match fact:
            case View():
                self.sensed.see(fact, at)
                # With nobody admitted, there is nothing to write down until a mat has ever sent.
                is_recorded = self._is_admitted or bool(fact.stretch) or state.gap is Gap.NO_MAT
            case SiteStretch():
                self.sensed.see_sites(fact)
            case SideSwap():
                self.sensed.doubt_sides(at)
            case Departure():
                self.sensed.depart(at)
                self.episodes.end(at)
                self.outcomes.follow(at, False, blind_since)
            case _:
                self._staff.follow(fact, at)
        if state.bed is None:
            return
        self.sensed.feel(at)
        self.outcomes.follow(at, self.sensed.turned, blind_since)
        if is_recorded and not state.is_lent:
            self.episodes.follow(at, self.sensed.turned)
        else:
            self.episodes.end(at)
