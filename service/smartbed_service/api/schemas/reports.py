"""The handover and the ward report."""

import datetime

from pydantic import Field

from smartbed_core.pose import Posture
from smartbed_service.api.schemas.base import Output, Time, TimeOfDay
from smartbed_service.api.schemas.beds import BedState
from smartbed_service.api.schemas.care import (
    Alert,
    AlertEvent,
    ChartedEvent,
    Episode,
    Move,
    Pause,
    SideSwap,
    Stay,
)
from smartbed_service.api.schemas.outcomes import RiskScore, ShearPeriod, TurnOutcome, Wound
from smartbed_service.api.schemas.plans import PlanVersion
from smartbed_service.care.records import AlertKind, Verdict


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
    unobserved_overdue_s: float = Field(description="Unobserved on a mat, with a turn overdue.")
    charted_restricted_s: float = Field(description="Unobserved, in a charted forbidden posture.")
    turns: dict[Verdict, int] = Field(description="The sensed turns, by whether they worked.")
    turns_worked: int
    turns_judged: int = Field(description="All but those that are `pending` or `unseen`.")
    turns_worked_share: float | None
    staff_turns_worked_share: float | None = Field(description="Of the turns that were charted.")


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
    side_swaps: list[SideSwap]
    answers: list[AlertEvent]
    turns: list[TurnOutcome]
    shear: list[ShearPeriod]
    restlessness: list[tuple[Time, float]]
    state: BedState | None
    wounds: list[Wound]
    risk: RiskScore | None


class WardTotals(Totals):
    """How care went in some beds."""

    patient_days: float
    vacant_alerts: int = Field(description="Those of `alerts` in a bed with no patient.")
    no_mat_alerts: int = Field(description="Those for a patient in a bed with no mat.")
    answered_alerts: int = Field(description="Patients' alerts: acknowledged, paused or ended.")
    mean_answer_s: float | None = Field(description="From raising one to the first of those.")
    unrelieved_s: float = Field(description="With an open `site_not_relieved` alert.")
    new_injuries: int = Field(description="Wounds that were not present on admission.")
    no_mat_injuries: int = Field(description="Those found in a bed with no mat.")
    injuries_per_1000_patient_days: float | None


class DayTotals(Output):
    """One date on the ward's calendar, cut to the report's times."""

    date: datetime.date
    start: Time
    end: Time
    totals: WardTotals


class WardPart(Output):
    """One ward's part of a report. Its hours of night are those at the report's end."""

    totals: WardTotals
    day: WardTotals
    night: WardTotals
    night_begins: TimeOfDay
    night_ends: TimeOfDay


class WardReport(Output):
    """The same totals by bed, by ward, by date, and by day and night. It names no patient."""

    start: Time
    end: Time
    totals: WardTotals
    day: WardTotals
    night: WardTotals
    beds: dict[str, WardTotals]
    wards: dict[str, WardPart]
    dates: list[DayTotals]
