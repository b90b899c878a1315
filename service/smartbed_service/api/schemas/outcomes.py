"""Turns, shear, wounds and risk scores, as the API gives them."""

from datetime import date

from pydantic import Field

from smartbed_core.pose import Posture
from smartbed_core.sites import Site, SiteState
from smartbed_service.api.schemas.base import Output, Time
from smartbed_service.care import records


class TurnOutcome(Output):
    """A sensed turn. It holds until the patient is next seen off that surface."""

    id: str
    stay_id: str
    bed: str
    posture: Posture
    start: Time
    end: Time | None
    roll_deg: float | None
    by: records.TurnedBy = Field(description="`staff` if it was charted.")
    sacrum: SiteState | None = Field(description="Null for a turn onto the back.")
    verdict: records.Verdict = Field(description="It can change while the turn holds.")


class ShearPeriod(Output):
    """An observed time in bed with the head at one angle, outside the plan, or slid down."""

    id: str
    stay_id: str
    bed: str
    kind: records.ShearKind
    start: Time
    end: Time | None
    bed_head_deg: float | None
    slid_mm: float | None


class SkinFinding(Output):
    """What is not normal at a site. It stands until a later check gives that site a finding."""

    site: Site
    finding: records.Finding
    time: Time


class Staging(Output):
    """One charted entry of a wound."""

    id: str
    stage: records.Stage
    time: Time


class Wound(Output):
    """One wound, as all that was entered of it gives it."""

    site: Site
    found_at: Time
    stage: records.Stage | None = Field(description="Null for one that only a plan names.")
    present_on_admission: bool | None = Field(description="Null if nobody has said.")
    healed_at: Time | None
    stagings: list[Staging]


class RiskScore(Output):
    """A risk scale's name and total."""

    scale: str
    score: int
    time: Time
    by: str
    in_plan: bool = Field(description="It was given in a plan, and not charted.")
    has_risen: bool = Field(description="The risk is greater than by the score before.")


class UnaidedDay(Output):
    """How much the patient moved unaided on one day of the ward's clock."""

    day: date
    observed_s: float
    own_turns: int
    movements: int
    per_hour: float | None = Field(description="Both, for each observed hour in bed.")
