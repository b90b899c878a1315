"""Patients, their plans, and who and what was in which bed."""

from enum import StrEnum

from msgspec import Struct
from msgspec.structs import asdict, replace

from smartbed_core.pose import Posture
from smartbed_core.sites import Site
from smartbed_service.care.records.base import Time, is_late


class Patient(Struct, frozen=True):
    """Who is in the bed."""

    name: str
    record_number: str = ""
    authority: str = ""
    """Who gave the record number."""
    visit_number: str = ""


class Plan(Struct, frozen=True, forbid_unknown_fields=True):
    """A patient's care plan. With no interval of its own, the ward's applies."""

    turn_every_s: float | None = None
    forbidden: tuple[Posture, ...] = ()
    wounds: tuple[Site, ...] = ()
    fall_risk: bool = False
    risk_scale: str = ""
    risk_score: int | None = None
    notes: str = ""
    walks_alone: bool = False
    head_least_deg: float | None = None
    head_most_deg: float | None = None

    def nameless(self, wounds: tuple[Site, ...] = ()) -> "Plan":
        """What a body that is watched with no name keeps of its patient's plan."""
        return replace(self, wounds=wounds, risk_scale="", risk_score=None, notes="")

    def with_changes(self, before: "Plan", after: "Plan") -> "Plan":
        """This plan, with the changes that made one other plan into another."""
        fields = asdict(after).items()
        return replace(self, **{name: new for name, new in fields if new != getattr(before, name)})


class PlanVersion(Struct, frozen=True):
    """From `start`, this plan held. Of two that cover a time, the one entered later holds."""

    stay_id: str
    start: Time
    recorded_at: Time
    by: str
    plan: Plan

    @property
    def late(self) -> bool:
        """It was entered well after it took effect."""
        return is_late(self.start, self.recorded_at)


class Stay(Struct, frozen=True):
    """One occupant's time on the ward. Every bed has one: with no patient it is anonymous."""

    id: str
    bed: str
    """Where the patient is, or was last."""
    start: Time
    end: Time | None = None
    patient: Patient | None = None
    plan: Plan = Plan()

    def has_patient_of(self, other: "Stay") -> bool:
        """Whether both have the same record number."""
        ours, theirs = self.patient, other.patient
        return bool(ours and theirs and "" != ours.record_number == theirs.record_number)


class MoveKind(StrEnum):
    """What a move does."""

    ADMITTED = "admitted"
    TRANSFERRED = "transferred"
    DISCHARGED = "discharged"
    CLEARED = "cleared"
    """A bed with nobody admitted starts afresh."""
    IDENTIFIED = "identified"
    """Staff say that a body is the bed's patient, and not a discharged one who came back."""


class Move(Struct, frozen=True, kw_only=True):
    """An admission, a transfer or a discharge. It never changes: a correction is a later one."""

    id: str
    stay_id: str
    kind: MoveKind
    bed: str | None
    """None for a discharge."""
    time: Time
    recorded_at: Time
    by: str
    opens: str
    """The id of the anonymous stay that it leaves behind."""
    rank: int = 0
    """Orders moves of the same time. A correction keeps that of the move that it replaces."""
    with_mat: bool = False
    swapped_with: str | None = None
    """The stay that moved the other way."""
    same_body: bool | None = None
    """Whether staff said that the body in the bed is this patient, at a discharge too."""
    corrects: str | None = None
    struck: bool = False
    """It is a correction that only takes the earlier move back."""
    corrected_by: str | None = None
    from_bed: str | None = None

    @property
    def stands(self) -> bool:
        """It is part of the record as it is now believed."""
        return not self.struck and self.corrected_by is None

    @property
    def swap(self) -> bool:
        """It is half of a swap."""
        return self.swapped_with is not None

    @property
    def late(self) -> bool:
        """It was entered well after it happened."""
        return is_late(self.time, self.recorded_at)


class Occupancy(Struct, frozen=True):
    """A stay's time in one bed, as the moves that stand give it."""

    stay_id: str
    bed: str
    start: Time
    end: Time | None = None
    anonymous: bool = False
    """It only fills the time between admitted stays."""
    same_body: bool | None = None
    leftover: bool = False
    """A body that is there at its start is the last occupant's, who is expected to leave."""
    lingers_on: str | None = None
    lingers_until: Time | None = None
    """Until then its transferred patient still lay on that mat, in their old bed."""
    lent_from: Time | None = None
    lent_until: Time | None = None
    """The body in this bed was such a patient's, from their transfer until then."""

    @property
    def on_paper(self) -> "Occupancy":
        """As the moves alone give it."""
        return replace(self, lingers_on=None, lingers_until=None, lent_from=None, lent_until=None)


class MatMove(Struct, frozen=True):
    """From `time`, a mat lay on a bed, or on none."""

    mat: str
    bed: str | None
    time: Time
    recorded_at: Time
    by: str
    move_id: str | None = None
    """The transfer that took it along. It stands as long as that does."""
    same_body: bool = False
    """Staff say that the body which was on the mat already is the bed's occupant."""


class SideSwap(Struct, frozen=True):
    """At `time`, a mat was found to lie the other way up than its settings said.

    It has lain so since `since`, and the sides that it sensed in between were swapped. Nobody
    knows which way up it lay before that.
    """

    mat: str
    since: Time
    time: Time
    by: str
    swapped: bool
    """False if the mat has sensed nothing since then."""


class Placement(Struct, frozen=True):
    """A mat's time on one bed, as its moves give it."""

    mat: str
    bed: str
    start: Time
    end: Time | None = None
    same_body: bool = False
