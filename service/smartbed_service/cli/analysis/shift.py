"""The care rules over a recording, told to a person."""

import time
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from rich.console import Console
from rich.table import Table

from smartbed_core.messages import Observation
from smartbed_core.pose import Posture
from smartbed_core.settings.care import CareSettings
from smartbed_service.care.offline import Course
from smartbed_service.care.records import Handover
from smartbed_web.handover import standalone_handover

_DAY_S = 86400
# A file's times count from its own start unless they are this large: the year 2001.
_DATES_FROM_S = 1e9


class Shift:
    """One recording, taken as one patient's time in a bed."""

    def __init__(self, care: CareSettings, name: str, first_time: float) -> None:
        self._care = care
        self._name = name
        self._is_dated = first_time > _DATES_FROM_S
        # Started at a midnight in UTC, an undated report's clock shows the time elapsed.
        self._start = first_time if self._is_dated else time.time() // _DAY_S * _DAY_S
        self._offset_s = self._start - first_time
        self._course = Course(care, start=self._start, bed="recording")
        self._postures: Counter[Posture] = Counter()
        self._faults: dict[str, None] = {}

    def observe(self, observations: Sequence[Observation]) -> None:
        """Take the next frames."""
        for seen in observations:
            seen.reading.time += self._offset_s
            self._postures[seen.pose.posture] += 1
        self._faults.update(dict.fromkeys(observations[-1].reading.faults))
        self._course.observe(observations)

    def report(self) -> str:
        """The handover report, as one HTML file."""
        return standalone_handover(
            self._course.handover(),
            title=self._name,
            zone=self._care.time_zone if self._is_dated else UTC,
            note=None if self._is_dated else "The recording has no dates: times count from 00:00.",
        )

    def summarise(self, console: Console) -> None:
        """Print what was seen."""
        handover, frames = self._course.handover(), self._postures.total()
        length = _span(handover.end - handover.start)
        console.print(f"{self._name}: {frames} frame{'s' * (frames != 1)}, {length}", style="bold")
        shares = (f"{name} {count / frames:.0%}" for name, count in self._postures.most_common())
        console.print(f"Postures by frame: {', '.join(shares)}")
        if any(episode.gap is None for episode in handover.timeline):
            console.print(self._episodes(handover))
            console.print(f"Turns: {handover.totals.sensed_turns}")
        else:
            confirm_s = self._care.confirm_after.total_seconds()
            console.print(f"No posture was held for the {confirm_s:g} s that confirm one.")
        for alert in handover.alerts:
            console.print(f"Alert at {self._when(alert.raised_at)}: {alert.kind}. {alert.detail}")
        for fault in self._faults:
            console.print(f"Mat fault: {fault}")

    def _episodes(self, handover: Handover) -> Table:
        table = Table("From", "For", "Confirmed posture", box=None, pad_edge=False)
        for episode in handover.timeline:
            posture = f"not observed ({episode.gap})" if episode.gap else episode.posture
            length_s = (episode.end or handover.end) - episode.start
            table.add_row(self._when(episode.start), _span(length_s), posture)
        return table

    def _when(self, moment: float) -> str:
        if not self._is_dated:
            return _span(moment - self._start)
        return f"{datetime.fromtimestamp(moment, UTC).astimezone(self._care.time_zone):%F %T}"


def _span(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
