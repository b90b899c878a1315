"""A bed, as staff see it and as the wall display does."""

from typing import Any, Self

from msgspec import structs
from pydantic import Field

from smartbed_core.mat import GRID_32X64
from smartbed_core.pose import Posture
from smartbed_core.settings import Settings
from smartbed_core.sites import Site, SiteState
from smartbed_service.api.schemas.base import Output, Time
from smartbed_service.api.schemas.care import Alert, AnonymousAlert, Patient, Pause, Stay
from smartbed_service.api.schemas.outcomes import RiskScore, SkinFinding, TurnOutcome, Wound
from smartbed_service.api.schemas.plans import Plan
from smartbed_service.api.schemas.poses import Pose
from smartbed_service.care import records
from smartbed_service.care.records import Surface


class Load(Output):
    """A clock at the bed's `as_of`. `loaded_s` goes on rising while `loaded`."""

    loaded: bool
    loaded_s: float
    relieved_at: Time | None
    state: SiteState = Field(description="A clock runs on while it is `unseen`.")
    may_have_rested: bool = Field(description="It was long unseen, so `loaded_s` is the most.")


class Mat(Output):
    """A mat's cells."""

    columns: int
    rows: int
    column_pitch_mm: float
    row_pitch_mm: float
    mmhg_per_count: float | None


class BedMat(Output):
    """A bed, and the mat that is on it."""

    bed: str
    mat: str | None


class _Clocks(Output):
    """The part of a bed's state that names nobody and holds nothing that staff typed."""

    id: str
    ward: str
    as_of: Time
    revision: int = Field(description="It changes whenever staff record something here.")
    status: records.BedStatus
    monitored: bool = Field(description="False if no care worker looks after the bed.")
    mat_id: str | None
    occupied: bool
    leftover: bool = Field(description="The mat still feels somebody who was recorded as leaving.")
    clocks_kept: bool = Field(description="The discharge left that body its clocks and plan.")
    may_be_in_bed: bool = Field(description="The mat feels them, or broke while it did.")
    body_since: Time | None = Field(description="When the body that the mat sees got there.")
    posture: Posture = Field(description="The confirmed one; the last, unless `observed`.")
    posture_since: Time | None
    observed: bool
    gap: records.Gap | None = Field(description="Why the patient is not observed.")
    unobserved_since: Time | None
    roll_deg: float | None
    shallow_tilt: bool
    surface: Surface | None
    turn_every_s: float
    turn_due_at: Time | None
    turn_state: records.TurnState
    must_turn_now: bool = Field(description="The plan forbids the posture.")
    turn_to: Posture | None
    turn_to_wounds: list[Site] = Field(description="Those that `turn_to` would load.")
    last_turn_at: Time | None
    least_turn_deg: float
    cues: list[records.Cue] = Field(description="Silent things to put right, most pressing first.")
    bed_head_deg: float | None
    slid_mm: float | None
    head_in_doubt: bool = Field(description="The mat cannot tell if the head is as planned.")
    surfaces: dict[Surface, Load]
    sites: dict[Site, Load]
    site_limit_s: float
    still_in: str | None = Field(description="The old bed, while its mat still feels the patient.")
    in_doubt_since: Time | None = Field(description="The body may be `not_moved`, who came back.")
    in_chair: bool
    faults: list[str]
    rate_hz: float | None
    too_slow_for_exit: bool


class Discharge(Output):
    """A discharge that can still be undone."""

    stay_id: str
    patient: Patient
    time: Time


class BedState(_Clocks):
    """A bed's patient, clocks and open alerts."""

    stay: Stay
    last_discharge: Discharge | None
    not_moved: Stay | None = Field(description="Has left on paper, and may not have gone.")
    plan_in_force: Plan | None = Field(description="A nameless body's, if not that of `stay`.")
    newcomer: Stay | None = Field(description="`stay`, less what its plan has of the last patient.")
    last_turn: TurnOutcome | None = Field(description="The last one that a mat sensed.")
    wounds: list[Wound] = Field(description="Those that have not healed.")
    skin_checked_at: Time | None
    skin_findings: list[SkinFinding]
    risk: RiskScore | None
    risk_due_at: Time | None
    pause: Pause | None
    alerts: list[Alert]


class _OnBoard(Output):
    urgency: int = Field(description="0 to 3. Sort by it, highest first, then by `turn_due_at`.")
    mat: Mat

    @classmethod
    def of(cls, state: records.BedState, settings: Settings, **more: Any) -> Self:
        """The bed in this state. Fields that the schema does not list are left out."""
        block = settings.mats_by_id.get(state.mat_id or "")
        grid, mmhg = (block.mat.grid, block.mat.mmhg_per_count) if block else (GRID_32X64, None)
        cells = {**structs.asdict(grid), "mmhg_per_count": mmhg}
        fields = {**structs.asdict(state), "urgency": -state.urgency[0], "mat": cells}
        return cls.model_validate(fields | more)


class LiveBed(_OnBoard, BedState):
    """A bed in a WebSocket message."""


class Bed(LiveBed):
    """A bed, with its latest pose. That is an old one unless `status` is `live`."""

    pose: Pose | None
    mine: bool


class _WallPlan(Output):
    fall_risk: bool


class _WallStay(Output):
    id: str
    admitted: bool
    plan: _WallPlan


class _WallTransfer(Output):
    bed: str


class _WallPause(Output):
    reason: records.PauseReason
    until: Time


class WallBed(_OnBoard, _Clocks):
    """All that a wall display may know of a bed."""

    stay: _WallStay
    not_moved: _WallTransfer | None
    pause: _WallPause | None
    alerts: list[AnonymousAlert]

    @classmethod
    def of(cls, state: records.BedState, settings: Settings, **more: Any) -> Self:
        stay, plan = state.stay, state.plan_in_force or state.stay.plan
        nameless = {"id": stay.id, "admitted": stay.patient is not None, "plan": plan}
        return super().of(state, settings, stay=nameless, **more)
