"""What care keeps and shows. Times are seconds since the Unix epoch."""

import secrets
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from smartbed_core.pose import Posture
from smartbed_core.sites import Site


def new_id() -> str:
    """An id that needs no database, so that an alert has one while the database is down."""
    return secrets.token_hex(10)


class Surface(StrEnum):
    """The side of the body that bears the weight. `unknown` is a body not yet read."""

    BACK = "back"
    LEFT = "left"
    RIGHT = "right"
    FRONT = "front"
    UNKNOWN = "unknown"


SURFACE_OF = {
    Posture.SUPINE: Surface.BACK,
    Posture.SITTING: Surface.BACK,
    Posture.EDGE: Surface.BACK,
    Posture.LEFT: Surface.LEFT,
    Posture.RIGHT: Surface.RIGHT,
    Posture.PRONE: Surface.FRONT,
}


class Patient(Struct, frozen=True):
    """Who is in the bed."""

    name: str
    record_number: str = ""


class Plan(Struct, frozen=True):
    """A patient's care plan. With no interval of its own, the ward's applies."""

    turn_every_s: float | None = None
    forbidden: tuple[Posture, ...] = ()
    wounds: tuple[Site, ...] = ()
    fall_risk: bool = False
    risk_scale: str = ""
    risk_score: int | None = None
    notes: str = ""


class Stay(Struct, frozen=True):
    """One occupant's time on the ward. Every bed has one: with no patient it is anonymous."""

    id: str
    bed: str
    """Where the patient is, or was last."""
    start: float
    end: float | None = None
    patient: Patient | None = None
    plan: Plan = Plan()


class Placement(Struct, frozen=True):
    """A stay's time in one bed."""

    id: str
    stay_id: str
    bed: str
    start: float
    end: float | None = None
    stepped_s: float = 0.0
    """How far the system clock was stepped in this time."""

    @property
    def earliest(self) -> float:
        """The earliest time that a record of it can bear."""
        return self.start + min(self.stepped_s, 0)

    def shifted(self, step_s: float) -> "Placement":
        """Its true length, ending on a clock that reads this much later."""
        end = self.end and self.end + step_s
        return replace(self, start=self.start + self.stepped_s + step_s, end=end)


class Gap(StrEnum):
    """Why a stretch of time was not observed."""

    NO_SIGNAL = "no_signal"
    UNREADABLE = "unreadable"


class Episode(Struct, frozen=True):
    """A stretch of one confirmed posture. A gap is an episode whose posture is `unknown`."""

    id: str
    stay_id: str
    bed: str
    posture: Posture
    start: float
    end: float | None = None
    gap: Gap | None = None
    turn: bool = False
    """It began with a sensed turn that counts: onto another surface that the plan allows."""
    restricted: bool = False
    roll_deg: float | None = None
    overdue_from: float | None = None
    overdue_until: float | None = None
    """Set only if the turn stopped being overdue before the episode's end."""
    stepped_s: float = 0.0
    """How far the system clock was stepped while it lasted. Its own times moved with the clock,
    and those of earlier episodes did not."""

    def shifted(self, step_s: float) -> "Episode":
        """The same stretch of time on a clock that reads this much later."""
        names = "start", "end", "overdue_from", "overdue_until"
        return replace(self, **{n: at + step_s for n in names if (at := getattr(self, n))})


class AlertKind(StrEnum):
    """What an alert is about."""

    PROLONGED_POSTURE = "prolonged_posture"
    SITE_NOT_RELIEVED = "site_not_relieved"
    RESTRICTED_POSTURE = "restricted_posture"
    BED_EXIT = "bed_exit"
    NO_SIGNAL = "no_signal"
    MAT_FAULT = "mat_fault"

    @property
    def technical(self) -> bool:
        """It is about the bed's equipment, so it stays with the bed and no pause silences it."""
        return self in (AlertKind.NO_SIGNAL, AlertKind.MAT_FAULT)

    @property
    def waits_for_person(self) -> bool:
        """Only a person resolves it. Every other kind resolves itself."""
        return self is AlertKind.BED_EXIT


class Priority(StrEnum):
    """How urgent an alert is."""

    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"

    @property
    def rank(self) -> int:
        """0 for low, up to 2."""
        return tuple(Priority).index(self)


class AlertState(StrEnum):
    """`acknowledged` lasts as long as the silence; then an open alert is `active` again."""

    ACTIVE = "active"
    ACKNOWLEDGED = "acknowledged"
    RESOLVED = "resolved"


class Alert(Struct, frozen=True):
    """Something that needs staff. A bed has at most one open alert of each kind."""

    id: str
    bed: str
    stay_id: str | None
    """None for a technical alert."""
    kind: AlertKind
    priority: Priority
    state: AlertState
    raised_at: float
    detail: str = ""
    """One sentence for staff. It never names the patient."""
    surface: Surface | None = None
    sites: tuple[Site, ...] = ()
    escalated_at: float | None = None
    acknowledged_at: float | None = None
    acknowledged_by: str | None = None
    silenced_until: float | None = None
    resolved_at: float | None = None
    resolved_by: str | None = None


class Change(StrEnum):
    """What happened to an alert."""

    RAISED = "raised"
    PRIORITY_CHANGED = "priority_changed"
    ESCALATED = "escalated"
    ACKNOWLEDGED = "acknowledged"
    PAUSED = "paused"
    SILENCE_OVER = "silence_over"
    REOPENED = "reopened"
    RESOLVED = "resolved"
    UPDATED = "updated"
    MOVED = "moved"


class AlertEvent(Struct, frozen=True):
    """One line of the alert history, with the alert as the change left it."""

    change: Change
    time: float
    alert: Alert
    by: str | None = None
    seq: int = 0
    """Given by the store, in the order of committing."""


class ChartKind(StrEnum):
    """What staff can chart."""

    TURNED = "turned"
    SKIN_CHECKED = "skin_checked"
    REFUSED = "refused"
    TOO_UNSTABLE = "too_unstable"


class Sensed(StrEnum):
    """What the mat made of a charted turn."""

    SEEN = "seen"
    NOT_SEEN = "not_seen"
    PENDING = "pending"
    UNOBSERVED = "unobserved"


class ChartedEvent(Struct, frozen=True):
    """Something that staff recorded. It never changes: a correction is a later entry."""

    id: str
    stay_id: str
    bed: str
    kind: ChartKind | None
    """None in a correction that only strikes an entry out."""
    time: float
    recorded_at: float
    by: str
    posture: Posture | None = None
    note: str = ""
    corrects: str | None = None
    corrected_by: str | None = None
    sensed: Sensed | None = None


class PauseReason(StrEnum):
    """Why patient alerts are paused."""

    OFF_WARD = "off_ward"
    PROCEDURE = "procedure"
    IN_CHAIR = "in_chair"


class Pause(Struct, frozen=True):
    """A time in which patient alerts are silent, while the clocks go on."""

    id: str
    stay_id: str
    reason: PauseReason
    by: str
    start: float
    until: float
    note: str = ""
    ended_at: float | None = None
    """When staff resumed, or the mat saw the patient come back. "In chair" lasts until then."""
    ended_by: str | None = None

    def silences(self, now: float) -> bool:
        """Whether it is in force."""
        return self.ended_at is None and now < self.until


class Load(Struct, frozen=True):
    """A clock as staff see it, at the bed state's `as_of`."""

    loaded: bool
    loaded_s: float
    """Time under load since the last relief. It goes on rising while `loaded`."""
    relieved_at: float | None = None
    """When the clock will be cleared, if the patient is seen to stay off it."""


class BedStatus(StrEnum):
    """Whether usable frames are coming in."""

    LIVE = "live"
    NO_SIGNAL = "no_signal"


class TurnState(StrEnum):
    """Where the running clock stands."""

    NO_CLOCK = "no_clock"
    OK = "ok"
    DUE_SOON = "due_soon"
    OVERDUE = "overdue"


class BedState(Struct, frozen=True, kw_only=True):
    """All that the board shows of a bed but its picture."""

    id: str
    ward: str
    as_of: float
    status: BedStatus
    monitored: bool
    """False if no care worker has looked after the bed lately. It is then never live."""
    stay: Stay
    occupied: bool
    """A body is in the bed, or was when the mat last saw."""
    posture: Posture
    """The confirmed posture. With no signal it is the last one, and `observed` is false."""
    posture_since: float | None
    observed: bool
    unobserved_since: float | None
    roll_deg: float | None
    shallow_tilt: bool
    """The patient leans to one side, but too little for a turn."""
    surface: Surface | None
    turn_every_s: float
    turn_due_at: float | None
    turn_state: TurnState
    turn_to: Posture | None
    last_turn_at: float | None
    surfaces: dict[Surface, Load]
    sites: dict[Site, Load]
    """Only those with time under load."""
    pause: Pause | None
    in_chair: bool
    alerts: tuple[Alert, ...]
    """The open ones, most urgent first."""
    faults: tuple[str, ...]
    rate_hz: float | None
    too_slow_for_exit: bool
    """The mat sends under one frame a second, so `bed_exit` comes late."""

    @property
    def urgency(self) -> tuple[int, float]:
        """A sort key that puts first the bed that needs staff first."""
        ranks = [
            alert.priority.rank + 1
            for alert in self.alerts
            if alert.priority is not Priority.LOW or not alert.kind.technical
        ]
        return -max(ranks, default=0), self.turn_due_at or float("inf")


class Totals(Struct, frozen=True):
    """How a stretch of care went. The first four times add up to `patient_s`."""

    within_plan_s: float = 0.0
    """Observed, not overdue and not in a forbidden posture."""
    overdue_s: float = 0.0
    restricted_s: float = 0.0
    unobserved_s: float = 0.0
    posture_s: dict[Posture, float] = {}
    sensed_turns: int = 0
    charted_turns: int = 0
    charted_turns_not_seen: int = 0
    alerts: dict[AlertKind, int] = {}

    @property
    def patient_s(self) -> float:
        """The time for which there was a patient to look after."""
        return self.within_plan_s + self.overdue_s + self.restricted_s + self.unobserved_s

    @property
    def within_plan_share(self) -> float | None:
        """From 0 to 1. Unobserved time counts against it."""
        return self.within_plan_s / self.patient_s if self.patient_s else None

    @property
    def alerts_per_patient_day(self) -> float | None:
        """Alerts of every kind."""
        return sum(self.alerts.values()) * 86400 / self.patient_s if self.patient_s else None


class Handover(Struct, frozen=True, kw_only=True):
    """One stay's shift, for the next nurse."""

    stay: Stay
    start: float
    end: float
    turn_every_s: float
    timeline: tuple[Episode, ...]
    """Cut to the report's times, each with an end. Time with no record is filled with a gap."""
    totals: Totals
    alerts: tuple[Alert, ...]
    """Those open at any time in the shift, oldest first."""
    charted: tuple[ChartedEvent, ...]
    pauses: tuple[Pause, ...]
    restlessness: tuple[tuple[float, float], ...]
    """(time, 0 to 1), evenly spaced but for gaps."""
    state: BedState | None
    """The bed now, while the stay lasts."""


class WardReport(Struct, frozen=True, kw_only=True):
    """Time within the plan and alerts per patient-day. It names no patient."""

    start: float
    end: float
    totals: Totals
    beds: dict[str, Totals]
