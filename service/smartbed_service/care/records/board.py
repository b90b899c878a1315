"""A bed as the board shows it."""

from enum import StrEnum

from msgspec import Struct

from smartbed_core.pose import Posture
from smartbed_core.sites import Site, SiteState
from smartbed_service.care.records.alerts import Alert, Priority
from smartbed_service.care.records.assessments import RiskScore, SkinFinding, Wound
from smartbed_service.care.records.base import NEVER, Time
from smartbed_service.care.records.charting import Pause
from smartbed_service.care.records.outcomes import Cue, TurnOutcome
from smartbed_service.care.records.sensed import Gap, Surface
from smartbed_service.care.records.stays import Patient, Plan, Stay


class Load(Struct, frozen=True):
    """A clock as staff see it, at the bed state's `as_of`."""

    loaded: bool
    loaded_s: float
    """Time under load since the last relief. It goes on rising while `loaded`."""
    relieved_at: Time | None = None
    """When the clock will be cleared, if the patient is seen to stay off it."""
    state: SiteState = SiteState.UNSEEN
    """What the mat says of it now. A clock runs on while it is `unseen`."""
    may_have_rested: bool = False
    """A site went unseen for as long as a rest takes, so `loaded_s` is the most that it bore."""


class BedStatus(StrEnum):
    """Whether usable frames are coming in."""

    LIVE = "live"
    NO_SIGNAL = "no_signal"
    NO_MAT = "no_mat"


class TurnState(StrEnum):
    """Where the running clock stands."""

    NO_CLOCK = "no_clock"
    OK = "ok"
    DUE_SOON = "due_soon"
    OVERDUE = "overdue"


class Discharge(Struct, frozen=True):
    """A discharge that can still be undone."""

    stay_id: str
    patient: Patient
    time: Time


class BedState(Struct, frozen=True, kw_only=True):
    """All that the board shows of a bed but its picture."""

    id: str
    ward: str
    as_of: Time
    revision: int
    """It changes whenever staff record something of this bed or its stay."""
    status: BedStatus
    monitored: bool
    """False if no care worker has looked after the bed lately. It is then never live."""
    mat_id: str | None
    stay: Stay
    last_discharge: Discharge | None
    not_moved: Stay | None
    """One who left on paper but may be here, or has just got up. A `leftover` is theirs."""
    in_doubt_since: Time | None
    """The body that counts as this patient's may be that of `not_moved`, who was discharged."""
    still_in: str | None
    """The bed whose mat still feels this patient, who is here only on paper."""
    plan_in_force: Plan | None
    """That of a nameless body, if it is not its stay's."""
    newcomer: Stay | None
    """The stay as an admission would take it over, if part of its plan is the last patient's."""
    occupied: bool
    """A body is in the bed, or was when the mat last saw."""
    leftover: bool
    """That body is of a patient who was recorded as leaving the bed."""
    clocks_kept: bool
    """Their discharge left it their clocks and plan."""
    may_be_in_bed: bool
    body_since: Time | None
    """When the body that the mat sees now got there, whoever it is."""
    posture: Posture
    """The confirmed posture. With no signal it is the last one, and `observed` is false."""
    posture_since: Time | None
    observed: bool
    gap: Gap | None
    unobserved_since: Time | None
    roll_deg: float | None
    shallow_tilt: bool
    """The patient leans to one side, but too little for a turn."""
    surface: Surface | None
    turn_every_s: float
    turn_due_at: Time | None
    turn_state: TurnState
    must_turn_now: bool
    """The patient is in a posture that the plan forbids."""
    turn_to: Posture | None
    turn_to_wounds: tuple[Site, ...]
    """The wounds that `turn_to` would load, when the plan leaves no posture that spares them."""
    last_turn_at: Time | None
    last_turn: TurnOutcome | None
    """The last one that a mat sensed."""
    least_turn_deg: float
    cues: tuple[Cue, ...]
    bed_head_deg: float | None
    slid_mm: float | None
    """Both are None unless the patient is seen in the bed, and the first unless on the back."""
    head_in_doubt: bool
    """The plan limits the bed's head, and its angle is not known."""
    wounds: tuple[Wound, ...]
    """Those that have not healed."""
    skin_checked_at: Time | None
    skin_findings: tuple[SkinFinding, ...]
    risk: RiskScore | None
    risk_due_at: Time | None
    surfaces: dict[Surface, Load]
    sites: dict[Site, Load]
    """Only those with time under load."""
    site_limit_s: float
    pause: Pause | None
    in_chair: bool
    alerts: tuple[Alert, ...]
    """The open ones, most urgent first."""
    faults: tuple[str, ...]
    rate_hz: float | None
    too_slow_for_exit: bool
    """The mat sends under one frame a second, so `bed_exit` comes late."""

    @property
    def is_in_use(self) -> bool:
        """Somebody is admitted to it, is felt in it, or has a clock running in it."""
        return bool(self.stay.patient or self.occupied or self.turn_due_at)

    @property
    def urgency(self) -> tuple[int, float]:
        """A sort key that puts first the bed that needs staff first."""
        ranks = [
            alert.priority.rank + 1
            for alert in self.alerts
            if alert.priority is not Priority.LOW or not alert.kind.technical
        ]
        return -max(ranks, default=0), self.turn_due_at or NEVER
