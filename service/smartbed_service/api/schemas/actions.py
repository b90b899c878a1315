"""What staff send."""

from msgspec import convert
from pydantic import Field

from smartbed_core.pose import Posture
from smartbed_core.sites import Site
from smartbed_service.api.schemas.base import Input, Line, Note, TimeIn
from smartbed_service.care.records import ChartKind, Patient, PauseReason, Plan

_WEEK_S = 7 * 86400


class PatientIn(Input):
    """Who is in the bed."""

    name: Line = Field(min_length=1)
    record_number: Line = ""

    def record(self) -> Patient:
        """As care keeps it."""
        return Patient(self.name, self.record_number)


class PlanIn(Input):
    """A whole care plan."""

    turn_every_s: float | None = Field(default=None, gt=0, le=_WEEK_S, strict=True)
    forbidden: list[Posture] = Field(default=[], max_length=len(Posture))
    wounds: list[Site] = Field(default=[], max_length=len(Site))
    fall_risk: bool = False
    risk_scale: Line = ""
    risk_score: int | None = Field(default=None, ge=0, le=1000)
    notes: Note = ""

    def record(self) -> Plan:
        """As care keeps it."""
        return convert(self.model_dump(), Plan)


class Admission(Input):
    """A patient and a plan."""

    patient: PatientIn
    plan: PlanIn = Field(default_factory=PlanIn)


class Transfer(Input):
    """Where the patient goes."""

    to_bed: Line


class _Entry(Input):
    posture: Posture | None = None
    note: Note = ""
    time: TimeIn | None = Field(default=None, description="When it happened, if not just now.")


class Charting(_Entry):
    """Something that staff did or found."""

    kind: ChartKind


class Correction(_Entry):
    """What an entry should have said."""

    kind: ChartKind | None = Field(description="Null strikes the entry out.")


class PauseIn(Input):
    """A pause of the patient's alerts."""

    reason: PauseReason
    duration_s: float | None = Field(default=None, gt=0, strict=True)
    note: Note = ""
