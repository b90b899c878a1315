"""What staff send."""

from typing import Annotated, Any

from msgspec.structs import replace
from pydantic import Field

from smartbed_core.pose import Posture
from smartbed_core.sites import Site
from smartbed_service.api.schemas.base import Input, Line, Note, TimeIn
from smartbed_service.api.schemas.plans import PlanIn
from smartbed_service.care.records import (
    ChartKind,
    Finding,
    Patient,
    PauseReason,
    RiskEntry,
    Stage,
    WoundEntry,
)

_SameBody = Annotated[
    bool | None,
    Field(description="Whether the body in the bed is this patient. With none, the mats decide."),
]
_Duration = Annotated[float | None, Field(gt=0, strict=True)]
_AnotherPatient = Annotated[
    bool, Field(description="Answers the 409 whose `code` is `similar_record_number`.")
]


class Dated(Input):
    """Something that may be entered after it happened."""

    time: TimeIn | None = Field(default=None, description="When it happened, if not just now.")


class PatientIn(Input):
    """Who is in the bed."""

    name: Line = Field(min_length=1)
    record_number: Line = ""
    authority: Line | None = Field(default=None, description="Who gave the record number.")
    visit_number: Line | None = None

    def record(self, known: Patient | None = None) -> Patient:
        """As care keeps it. An authority or a visit number that is not given stays as known."""
        given = self.model_dump(include=set(PatientIn.model_fields), exclude_none=True)
        return replace(known or Patient(""), **given)


class Naming(PatientIn):
    """Whose stay it is."""

    another_patient: _AnotherPatient = False


class Search(Input):
    """Part of a name or of a record number."""

    text: Line = Field(min_length=1)


class PlanChange(PlanIn, Dated):
    """A whole care plan. An earlier `time` corrects what has held since then."""


class Admission(Dated):
    """A patient and a plan. With no `time`, a body in the bed is theirs since it got in."""

    patient: PatientIn
    plan: PlanIn | None = Field(default=None, description="With none, such a body keeps its own.")
    same_body: _SameBody = None
    another_patient: _AnotherPatient = False


class Transfer(Dated):
    """Where the patient goes. With no `time`, it is when the mats saw the move, or else now."""

    to_bed: Line
    with_mat: bool = Field(default=False, description="The mat went along, under the patient.")
    swap: bool = Field(default=False, description="That bed's patient went the opposite way.")
    swap_with: Line | None = Field(default=None, description="Refuse to swap with any other stay.")
    from_bed: Line | None = Field(default=None, description="Refuse if they are now elsewhere.")
    same_body: _SameBody = None


class Discharging(Dated):
    """A discharge. By default it says that the patient has gone, and the bed starts afresh."""

    keep_watching: bool = Field(
        default=False,
        description="A body that is still in the bed keeps its clocks, plan and alerts, unnamed.",
    )


class Reopening(Input):
    """Where a patient who was discharged by mistake is."""

    to_bed: Line | None = Field(default=None, description="With none, the bed that they left.")


class MoveCorrection(Dated):
    """What a move should have said. What is left out stays as it was."""

    to_bed: Line | None = None
    with_mat: bool | None = None
    same_body: _SameBody = None
    struck: bool = Field(default=False, description="The move never happened.")


class MatChoice(Dated):
    """The mat that is on a bed."""

    mat: Line | None


class WoundIn(Input):
    """A wound. An entry for a site that has one stages it again, or says that it has healed."""

    site: Site
    stage: Stage
    present_on_admission: bool | None = Field(default=None, description="Null, or as before.")


class RiskIn(Input):
    """A risk scale's name and total."""

    scale: Line = Field(min_length=1)
    score: int = Field(ge=0, le=1000, strict=True)


class _Entry(Dated):
    posture: Posture | None = None
    note: Note = ""
    findings: dict[Site, Finding] | None = Field(
        default=None, description="For `skin_checked`: each site that was looked at."
    )
    wound: WoundIn | None = Field(default=None, description="For `wound`.")
    risk: RiskIn | None = Field(default=None, description="For `risk_scored`.")

    def given(self) -> dict[str, Any]:
        """The fields that were sent, as care keeps them."""
        fields = self.model_dump(exclude_unset=True)
        for name, kind in (("wound", WoundEntry), ("risk", RiskEntry)):
            if fields.get(name):
                fields[name] = kind(**fields[name])
        return fields


class Charting(_Entry):
    """Something that staff did or found."""

    kind: ChartKind


class Correction(_Entry):
    """What an entry should have said. What is left out stays as it was."""

    kind: ChartKind | None = Field(description="Null strikes the entry out.")


class PauseIn(Dated):
    """A pause of the patient's alerts."""

    reason: PauseReason
    duration_s: _Duration = None
    note: Note = ""


class PauseCorrection(Dated):
    """What a pause should have said. What is left out stays as it was."""

    reason: PauseReason | None = None
    duration_s: _Duration = None
    note: Note | None = None
    ended_at: TimeIn | None = Field(default=None, description="When staff resumed. Null is never.")
    struck: bool = Field(default=False, description="There was no such pause.")
