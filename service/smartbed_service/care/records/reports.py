"""The handover, and the totals of a stretch of care."""

from msgspec import Struct

from smartbed_core.pose import Posture
from smartbed_service.care.records.alert_kinds import AlertKind
from smartbed_service.care.records.alerts import Alert, AlertEvent
from smartbed_service.care.records.assessments import RiskScore, Wound
from smartbed_service.care.records.base import Time
from smartbed_service.care.records.board import BedState
from smartbed_service.care.records.charting import ChartedEvent, Pause
from smartbed_service.care.records.outcomes import ShearPeriod, TurnOutcome, Verdict
from smartbed_service.care.records.sensed import Episode
from smartbed_service.care.records.stays import Move, PlanVersion, SideSwap, Stay

_ROUNDING = 1e-6


def ratio(part: float, whole: float) -> float | None:
    """A share or a rate, which is not known if there was nothing to count it in."""
    return part / whole if whole else None


def _judged(turns: dict[Verdict, int]) -> int:
    return sum(turns.values()) - turns.get(Verdict.PENDING, 0) - turns.get(Verdict.UNSEEN, 0)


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
    no_mat_s: float = 0.0
    """The part of `unobserved_s` in a bed with no mat."""
    no_mat_overdue_s: float = 0.0
    """The part of that in which a turn was overdue, going by what was charted."""
    unobserved_overdue_s: float = 0.0
    """The part of `unobserved_s` on a mat in which the clock had a turn overdue."""
    charted_restricted_s: float = 0.0
    """The part of `unobserved_s` for which staff had charted a forbidden posture."""
    turns: dict[Verdict, int] = {}
    """The sensed turns, by whether they worked."""
    staff_turns: dict[Verdict, int] = {}
    """Those of them that staff charted."""

    @property
    def patient_s(self) -> float:
        """The time for which there was a patient to look after."""
        return self.within_plan_s + self.overdue_s + self.restricted_s + self.unobserved_s

    @property
    def patient_days(self) -> float:
        """The same in units of 24 hours."""
        return self.patient_s / 86400

    @property
    def on_mat_s(self) -> float:
        """The part of `patient_s` in a bed with a mat."""
        left_s = self.patient_s - self.no_mat_s
        return left_s if left_s > _ROUNDING * self.patient_s else 0.0

    @property
    def within_plan_share(self) -> float | None:
        """From 0 to 1. Unobserved time counts against it, unless the bed had no mat."""
        return ratio(self.within_plan_s, self.on_mat_s)

    @property
    def turns_worked(self) -> int:
        """How many did."""
        return self.turns.get(Verdict.WORKED, 0)

    @property
    def turns_judged(self) -> int:
        """Those of which the mat could tell."""
        return _judged(self.turns)

    @property
    def turns_not_judged(self) -> int:
        """Those of which it could not, or not yet."""
        return sum(self.turns.values()) - self.turns_judged

    @property
    def turns_worked_share(self) -> float | None:
        """From 0 to 1, of those that were judged."""
        return ratio(self.turns_worked, self.turns_judged)

    @property
    def staff_turns_worked_share(self) -> float | None:
        """The same for the turns that staff charted."""
        return ratio(self.staff_turns.get(Verdict.WORKED, 0), _judged(self.staff_turns))

    @property
    def alert_count(self) -> int:
        """Of every kind."""
        return sum(self.alerts.values())

    @property
    def alerts_per_patient_day(self) -> float | None:
        """Alerts of every kind."""
        return ratio(self.alert_count, self.patient_days)


class Handover(Struct, frozen=True, kw_only=True):
    """One stay's shift, for the next nurse."""

    stay: Stay
    start: Time
    end: Time
    turn_every_s: float
    timeline: tuple[Episode, ...]
    """Cut to the report's times, each with an end. Time with no record is filled with a gap."""
    totals: Totals
    alerts: tuple[Alert, ...]
    """Those open at any time in the shift, oldest first."""
    charted: tuple[ChartedEvent, ...]
    pauses: tuple[Pause, ...]
    corrected_pauses: tuple[Pause, ...]
    """Those that no longer stand, and those that only strike one out."""
    moves: tuple[Move, ...]
    plans: tuple[PlanVersion, ...]
    side_swaps: tuple[SideSwap, ...]
    answers: tuple[AlertEvent, ...]
    """Each time that staff acknowledged or resolved one of those alerts."""
    turns: tuple[TurnOutcome, ...]
    shear: tuple[ShearPeriod, ...]
    """Both have those that overlap the report's times, uncut."""
    restlessness: tuple[tuple[Time, float], ...]
    """(time, 0 to 1), evenly spaced but for gaps."""
    state: BedState | None
    """The bed now, while the stay lasts."""
    wounds: tuple[Wound, ...] = ()
    risk: RiskScore | None = None
    """The open wounds and the latest score, now or when the stay ended."""
