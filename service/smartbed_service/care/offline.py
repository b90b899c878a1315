"""The rules on a recording's own time, with no store and no bus."""

from collections.abc import Sequence

from smartbed_core.messages import Observation
from smartbed_core.settings.care import CareSettings
from smartbed_service.care import reports, view, ward
from smartbed_service.care.limits import limits_of
from smartbed_service.care.monitor import BedMonitor
from smartbed_service.care.records import (
    Alert,
    AlertEvent,
    BedState,
    Episode,
    Handover,
    Patient,
    Plan,
    Stay,
    new_id,
)
from smartbed_service.care.state import BedMemory, Orders, StayMemory

_DEFAULT_PLAN = Plan()


class Course:
    """One bed's stay. Give it observations in order, and read its records at any time."""

    def __init__(
        self,
        care: CareSettings,
        start: float,
        bed: str = "bed",
        patient: Patient | None = None,
        plan: Plan = _DEFAULT_PLAN,
    ) -> None:
        self.now = start
        self.stay = Stay(new_id(), bed, start, None, patient, plan)
        self._limits = limits_of(care)
        orders, memory = Orders(self.stay), StayMemory.starting(start)
        self._monitor = BedMonitor(self._limits, orders, memory, BedMemory(), start)
        self._monitor.obey(start)
        self._monitor.tick(start)
        self._bed = ward.Bed(self._monitor)
        self._restlessness: list[tuple[float, float]] = []

    def observe(self, observations: Sequence[Observation]) -> None:
        """Take frames, each at its `reading.time`."""
        if observations:
            sightings = [(self._bed, seen, seen.reading.time) for seen in observations]
            _, rows = ward.observe(sightings, self._limits, replaying=True)
            self._restlessness += [(row.time, row.restlessness) for row in rows]
            self.now = max(self.now, observations[-1].reading.time)

    def advance(self, to: float) -> None:
        """Let time pass with no frames."""
        self.now = max(self.now, to)
        ward.advance(self._monitor, self.now)
        self._monitor.tick(self.now)

    @property
    def episodes(self) -> list[Episode]:
        """All so far, oldest first."""
        return list(self._monitor.timeline.changed.values())

    @property
    def alert_events(self) -> list[AlertEvent]:
        """The history of all alerts, oldest first."""
        return list(self._monitor.book.events)

    @property
    def alerts(self) -> list[Alert]:
        """Each alert as it stands, in the order of raising."""
        return list({event.alert.id: event.alert for event in self.alert_events}.values())

    def state(self) -> BedState:
        """The bed as a board would show it now."""
        return view.bed_state(self._monitor, "", self.now)

    def handover(self) -> Handover:
        """The report of the whole course."""
        return reports.handover(
            self.stay,
            self.stay.start,
            self.now,
            self._limits.interval_s(self.stay.plan),
            episodes=self.episodes,
            alerts=self.alerts,
            raised=self.alerts,
            restlessness=self._restlessness,
            state=self.state(),
        )
