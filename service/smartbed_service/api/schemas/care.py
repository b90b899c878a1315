"""Stays, episodes, alerts and charting, as the API gives them."""

from typing import ClassVar

from pydantic import Field, computed_field

from smartbed_core.pose import Posture
from smartbed_core.sites import Site, SiteState
from smartbed_service.api.schemas.base import Output, Time, Versioned
from smartbed_service.api.schemas.plans import Plan
from smartbed_service.care import records
from smartbed_service.care.records import Surface


class Patient(Output):
    """Who is in the bed."""

    name: str
    record_number: str
    authority: str
    visit_number: str


class Stay(Versioned):
    """One occupant's time on the ward. A bed with nobody admitted has one with no patient."""

    editable: ClassVar = {"patient", "plan"}

    id: str
    bed: str
    start: Time
    end: Time | None
    patient: Patient | None
    plan: Plan


class Occupancy(Output):
    """A stay's time in one bed."""

    bed: str
    start: Time
    end: Time | None


class StayInFull(Stay):
    """A stay, with the beds that it has been in."""

    placements: list[Occupancy]


class Move(Output):
    """An admission, a transfer or a discharge. A correction is a later move."""

    id: str
    stay_id: str
    kind: records.MoveKind
    bed: str | None
    from_bed: str | None
    time: Time
    recorded_at: Time
    by: str
    late: bool
    with_mat: bool
    swap: bool
    same_body: bool | None
    corrects: str | None
    corrected_by: str | None
    struck: bool = Field(description="It only takes back the move that it corrects.")


class SideSwap(Output):
    """At `time`, a mat was found to have lain the other way up since `since`."""

    mat: str
    since: Time
    time: Time
    by: str
    swapped: bool = Field(description="The sides that it sensed in between were put right.")


class Episode(Output):
    """A stretch of one confirmed posture. Unobserved time is `unknown`, with `gap` set."""

    id: str
    stay_id: str
    bed: str
    posture: Posture
    start: Time
    end: Time | None
    gap: records.Gap | None
    turn: bool = Field(description="It began with a sensed turn that counts.")
    restricted: bool = Field(description="Forbidden by the plan; in a gap, as staff charted it.")
    roll_deg: float | None
    overdue_from: Time | None
    overdue_until: Time | None
    stepped_s: float = Field(description="How far the system clock was stepped while it lasted.")
    whereabouts: records.Whereabouts | None = Field(description="Set while out of bed.")
    movements: int = Field(description="How often the patient moved without changing posture.")


class SitePeriod(Output):
    """A time for which a body site kept one state. While nothing is observed it is `unseen`."""

    site: Site
    state: SiteState
    start: Time
    end: Time | None


class AnonymousAlert(Output):
    """An alert with nobody's name in it."""

    id: str
    bed: str
    stay_id: str | None
    kind: records.AlertKind
    priority: records.Priority
    state: records.AlertState
    raised_at: Time
    detail: str
    surface: Surface | None
    sites: list[Site]
    escalated_at: Time | None
    acknowledged_at: Time | None
    silenced_until: Time | None
    resolved_at: Time | None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def technical(self) -> bool:
        """It is about the equipment."""
        return self.kind.technical

    @computed_field  # type: ignore[prop-decorator]
    @property
    def waits_for_person(self) -> bool:
        """Only a person resolves it."""
        return self.kind.waits_for_person


class Alert(AnonymousAlert):
    """Something that needs staff."""

    acknowledged_by: str | None
    resolved_by: str | None


class AlertEvent(Output):
    """A change to an alert, and the alert as it left it."""

    change: records.Change
    time: Time
    by: str | None
    alert: Alert


class WoundEntry(Output):
    """A wound as it was charted once."""

    site: Site
    stage: records.Stage
    present_on_admission: bool | None


class RiskEntry(Output):
    """A risk scale's name and total."""

    scale: str
    score: int


class ChartedEvent(Output):
    """Something that staff recorded. A correction is a later entry."""

    id: str
    stay_id: str
    bed: str
    kind: records.ChartKind | None
    time: Time
    recorded_at: Time
    by: str
    posture: Posture | None
    note: str
    corrects: str | None
    corrected_by: str | None
    sensed: records.Sensed | None = Field(description="What the mat made of a charted turn.")
    late: bool
    findings: dict[Site, records.Finding] | None
    wound: WoundEntry | None
    risk: RiskEntry | None


class Pause(Output):
    """A time in which patient alerts are silent, while the clocks go on."""

    id: str
    stay_id: str
    reason: records.PauseReason
    by: str
    start: Time
    until: Time
    note: str
    ended_at: Time | None
    ended_by: str | None
    recorded_at: Time
    late: bool
    corrects: str | None
    corrected_by: str | None
    struck: bool = Field(description="It only takes back the pause that it corrects.")
