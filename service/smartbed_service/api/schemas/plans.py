"""A care plan, as staff send it and as the API gives it."""

from typing import Annotated

from msgspec import convert
from pydantic import BaseModel, ConfigDict, Field

from smartbed_core.pose import Posture
from smartbed_core.sites import Site
from smartbed_service.api.schemas.base import Input, Line, Note, Output, Time
from smartbed_service.care import records

_WEEK_S = 7 * 86400
_HeadAngle = Annotated[
    float | None, Field(ge=0, le=90, strict=True, description="A limit on the bed head's angle.")
]


class _Fields(BaseModel):
    turn_every_s: float | None = Field(
        default=None, gt=0, le=_WEEK_S, strict=True, description="Null means the ward's interval."
    )
    forbidden: list[Posture] = Field(default=[], max_length=len(Posture))
    wounds: list[Site] = Field(default=[], max_length=len(Site))
    fall_risk: bool = False
    risk_scale: Line = ""
    risk_score: int | None = Field(default=None, ge=0, le=1000)
    notes: Note = ""
    walks_alone: bool = Field(default=False, description="Nobody is asked where they have gone.")
    head_least_deg: _HeadAngle = None
    head_most_deg: _HeadAngle = None


class PlanIn(Input, _Fields):
    """A whole care plan."""

    def record(self) -> records.Plan:
        """As care keeps it."""
        return convert(self.model_dump(include=set(_Fields.model_fields)), records.Plan)


class Plan(Output, _Fields):
    """A patient's care plan."""

    model_config = ConfigDict(json_schema_serialization_defaults_required=True)


class PlanVersion(Output):
    """From its time, this plan held. Of two that cover a time, the one entered later holds."""

    model_config = ConfigDict(validate_by_name=True)

    start: Time = Field(alias="from")
    recorded_at: Time
    by: str
    late: bool
    plan: Plan
