"""The rules on a recording's own time, with no store and no bus."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from smartbed_core.messages import Observation
from smartbed_core.pose import Posture
from smartbed_core.settings.care import CareSettings
from smartbed_service.care import board_view
from smartbed_service.care.folding.fold import Folded, fold
from smartbed_service.care.folding.stay_facts import StayFacts
from smartbed_service.care.limits import limits_of
from smartbed_service.care.monitor import BedMonitor, BedRecord
from smartbed_service.care.records import (
    Alert,
    BedState,
    Episode,
    Handover,
    MatState,
    Occupancy,
    Placement,
    Plan,
    PlanVersion,
    Stay,
    new_id,
)
from smartbed_service.care.reporting import reports
from smartbed_service.care.sensing.sensor import MatRecord, MatSensor
from smartbed_service.care.skin.site_history import SitePeriod, site_periods

_DEFAULT_PLAN = Plan()
_RESTLESSNESS_STEP_S = 10


class Turn(NamedTuple):
    """A sensed turn."""

    time: float
    from_posture: Posture
    to_posture: Posture


class Course:
    """One bed's stay. Give it observations in order, and read its records at any time."""

    def __init__(
        self, care: CareSettings, start: float, bed: str = "bed", plan: Plan = _DEFAULT_PLAN
    ) -> None:
        self.now = start
        self.stay = Stay(new_id(), bed, start, plan=plan)
        limits = limits_of(care)
        self._mat = MatRecord(MatState(bed, awaited_since=start))
        self._facts = StayFacts(
            self.stay,
            [limits.ward_rules(start)],
            [Occupancy(self.stay.id, bed, start)],
            [Placement(bed, bed, start)],
            plans=[PlanVersion(self.stay.id, start, start, "", plan)],
        )
        sensor = MatSensor(self._mat, limits)
        self._monitor = BedMonitor(BedRecord(self._facts, bed), sensor, limits, start)
        self._restlessness: dict[float, float] = {}

    def observe(self, observations: Sequence[Observation]) -> None:
        """Take frames, each at its `reading.time`."""
        for seen in observations:
            at = seen.reading.time
            self._monitor.replay(seen.reading, seen.pose, at)
            step = max(at - at % _RESTLESSNESS_STEP_S, self.stay.start)
            if seen.pose.restlessness >= self._restlessness.get(step, 0):
                self._restlessness[step] = seen.pose.restlessness
            self.now = max(self.now, at)

    def folded(self) -> Folded:
        """What all so far comes to."""
        mat = self._mat
        sensed = {"stretches": {mat.state.id: mat.stretches}, "sites": {mat.state.id: mat.sites}}
        return fold(replace(self._facts, **sensed), self.now)

    @property
    def episodes(self) -> list[Episode]:
        """All so far, oldest first."""
        return self.folded().episodes

    def site_periods(self) -> list[SitePeriod]:
        """Each site's stretches of one state so far."""
        timeline = reports.timeline(self.stay, self.episodes, self.stay.start, self.now)
        sensed = [(each.start, each.end, each.loaded, each.unseen) for each in self._mat.sites]
        return site_periods(timeline, sensed)

    @property
    def turns(self) -> list[Turn]:
        """The sensed turns, oldest first."""
        seen = [episode for episode in self.episodes if not episode.gap]
        return [Turn(b.start, a.posture, b.posture) for a, b in pairwise(seen) if b.turn]

    @property
    def alerts(self) -> list[Alert]:
        """Each alert as it stands, in the order of raising."""
        return list({event.alert.id: event.alert for event in self._monitor.book.events}.values())

    def state(self) -> BedState:
        """The bed as a board would show it now."""
        self._monitor.refold(self.now)
        return board_view.bed_state(self._monitor, "", self.now)

    def handover(self) -> Handover:
        """The report of the whole course."""
        state, folded = self.state(), self.folded()
        records = reports.Records(
            folded.episodes,
            self.alerts,
            restlessness=[*self._restlessness.items()],
            turns=folded.turns,
            shear=folded.shear,
        )
        return reports.handover(
            self.stay, self.stay.start, self.now, state.turn_every_s, records, state
        )
