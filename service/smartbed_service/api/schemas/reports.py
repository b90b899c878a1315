"""The handover and the ward report."""

from pydantic import Field

from smartbed_core.pose import Posture
from smartbed_service.api.schemas.base import Output, Time
from smartbed_service.api.schemas.beds import BedState
from smartbed_service.api.schemas.care import (
    Alert,
    AlertEvent,
    ChartedEvent,
    Episode,
    Move,
    Pause,
    Stay,
)
from smartbed_service.api.schemas.outcomes import ShearPeriod, TurnOutcome
from smartbed_service.api.schemas.plans import PlanVersion
from smartbed_service.care.records import AlertKind


class Totals(Output):
    """How a stretch of care went. Unobserved time never counts as within the plan."""

    patient_s: float
    within_plan_s: float
    overdue_s: float
    restricted_s: float
    unobserved_s: float
    within_plan_share: float | None
    sensed_turns: int
    charted_turns: int
    charted_turns_not_seen: int
    alerts_per_patient_day: float | None
    posture_s: dict[Posture, float]
    alerts: dict[AlertKind, int]
    no_mat_s: float = Field(description="The part of `unobserved_s` that the share leaves out.")
    no_mat_overdue_s: float = Field(description="The part of that with a charted turn overdue.")


class Piece(Episode):
    """An episode, cut to a report's times."""

    began: Time | None = Field(description="Its own start.")


class Handover(Output):
    """One stay's shift, for the next nurse."""

    stay: Stay
    start: Time
    end: Time
    turn_every_s: float
    timeline: list[Piece]
    totals: Totals
    alerts: list[Alert]
    charted: list[ChartedEvent]
    pauses: list[Pause]
    corrected_pauses: list[Pause]
    moves: list[Move]
    plans: list[PlanVersion]
    answers: list[AlertEvent]
    turns: list[TurnOutcome]
    shear: list[ShearPeriod]
    restlessness: list[tuple[Time, float]]
    state: BedState | None


class WardReport(Output):
    """Time within the plan and alerts per patient-day. It names no patient."""

    start: Time
    end: Time
    totals: Totals
    beds: dict[str, Totals]
