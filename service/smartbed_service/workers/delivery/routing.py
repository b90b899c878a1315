"""Which changes of an alert a receiver hears of, and when. A pure function of the history."""

from enum import Enum, auto
from typing import NamedTuple

from smartbed_core.settings.integrations import Route
from smartbed_service.care.records import AlertEvent, AlertState, Change, Priority

_STARTS_RINGING = (Change.RAISED, Change.REOPENED, Change.SILENCE_OVER)
_CALLS_AGAIN = (Change.PRIORITY_CHANGED, Change.ESCALATED, Change.MOVED)


class Past(NamedTuple):
    """What the outbox has of one alert for one receiver."""

    told: bool = False
    held: bool = False


class Step(Enum):
    """What to do with a change. All but HOLD also drop a delivery that was being held."""

    SKIP = auto()
    SEND = auto()
    HOLD = auto()


def calls_for_staff(event: AlertEvent) -> bool:
    """Whether the change is one that should make a pager sound."""
    is_active = event.alert.state is AlertState.ACTIVE
    return is_active and event.change in (*_STARTS_RINGING, *_CALLS_AGAIN)


def step_for(route: Route, ward: str | None, event: AlertEvent, past: Past) -> Step:
    """Decide on one change. `ward` is None for a bed that has left the settings."""
    alert = event.alert
    wanted = (
        (route.wards is None or ward in route.wards)
        and alert.priority.rank >= Priority(route.min_priority).rank
        and (not route.escalation or alert.escalated_at is not None)
    )
    calls = calls_for_staff(event) or (route.escalation and event.change is Change.ESCALATED)
    if route.unacknowledged_for and wanted and alert.state is AlertState.ACTIVE:
        if past.held or event.change in _STARTS_RINGING or (calls and not past.told):
            return Step.HOLD
    elif route.unacknowledged_for:
        wanted = False
    if route.follow_up:
        return Step.SEND if wanted or past.told else Step.SKIP
    return Step.SEND if wanted and calls else Step.SKIP
