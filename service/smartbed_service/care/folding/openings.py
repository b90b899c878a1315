"""Handing clocks from one stay's state to another's."""

from typing import TypeVar

from msgspec.structs import replace

from smartbed_core.sites import SITE_BIT
from smartbed_service.care.folding.stay_state import Opening, OpeningClock, StayState
from smartbed_service.care.turning.clocks import Clock, Clocks
from smartbed_service.care.turning.weight import Weight

_Part = TypeVar("_Part")


def opening_of(state: StayState, at: float) -> Opening:
    """The clocks as they stand."""
    return Opening(
        at=at,
        posture=state.posture,
        since=state.since,
        blind_since=state.blind_since,
        unsure_since=state.weight.unsure_since,
        body_seen=state.first_body_at is not None,
        body_since=state.body_since,
        seated_at=state.seated_at,
        last_turn_at=state.last_turn_at,
        surface=state.weight.surface,
        charted=state.weight.charted,
        unplaced_s=state.weight.unplaced_s,
        surfaces=_readings(state.weight.clocks),
        last_left=state.weight.last_left,
        sites=_readings(state.skin.clocks),
    )


def take_over(state: StayState, opening: Opening) -> None:
    """Start a state from these clocks."""
    state.posture, state.since = opening.posture, opening.since
    state.blind_since, state.body_since = opening.blind_since, opening.body_since
    state.seated_at, state.last_turn_at = opening.seated_at, opening.last_turn_at
    state.weight = Weight(
        opening.surface,
        _clocks(opening.surfaces),
        opening.unsure_since,
        opening.charted,
        opening.unplaced_s,
        dict(opening.last_left),
    )
    skin = state.skin
    skin.clocks = _clocks(opening.sites)
    if opening.blind_since is None:
        skin.loaded = sum(SITE_BIT[site] for site, c in opening.sites.items() if c.on_since)
        skin.unseen = 0
        state.mat_sites = skin.loaded, 0
    state.first_body_at = opening.body_since or opening.at if opening.body_seen else None
    state.episode = opening.episode and replace(opening.episode, whereabouts=state.whereabouts)
    state.plan_of_last = None if opening.episode else state.plan


def _readings(clocks: Clocks[_Part]) -> dict[_Part, OpeningClock]:
    return {
        part: OpeningClock(clock.began, clock.banked_s, clock.on_since, clock.off_since)
        for part, clock in clocks.of.items()
    }


def _clocks(readings: dict[_Part, OpeningClock]) -> Clocks[_Part]:
    return Clocks(
        {part: Clock(r.began, r.banked_s, r.on_since, r.off_since) for part, r in readings.items()}
    )
