"""What the care rules make of one recording, taken as one patient's time in a bed."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, tzinfo

from smartbed.pictures import Stills
from smartbed_core.errors import RecordingError
from smartbed_core.messages import Observation, Reading
from smartbed_core.pose import Pose, Posture
from smartbed_core.settings.care import CareSettings
from smartbed_ingest.recordings.counts import DATES_FROM_S
from smartbed_ingest.recordings.stamps import DAY_S
from smartbed_service.care.offline import Course, Turn
from smartbed_service.care.records import Handover

BED = "recording"


@dataclass
class Outcome:
    """All that is known of a recording besides its poses."""

    name: str
    zone: tzinfo | None
    stills: Stills
    postures: Counter[Posture] = field(default_factory=Counter)
    """How many frames showed each."""
    handover: Handover | None = None
    """None unless the recording was read to its end."""
    turns: list[Turn] = field(default_factory=list)
    offset_s: float = 0.0
    """How far the times of the handover and the turns are ahead of the recording's own."""
    faults: dict[str, None] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    error: str | None = None

    def own_time(self, moment: float) -> float:
        """A time of the handover, on the recording's own clock."""
        return round(moment - self.offset_s, 3)

    def report(self, title: str) -> str:
        """The handover report, as one HTML file."""
        from smartbed_web.handover import standalone_handover

        if self.handover is None:
            raise RecordingError(self.error or "there is no report before the first frame")
        if not self.offset_s:
            return standalone_handover(self.handover, title=title, zone=self.zone)
        note = "The recording has no dates: times count from 00:00."
        return standalone_handover(self.handover, title=title, zone=UTC, note=note)


class Rules:
    """Runs the care rules on a recording's own time, and fills in its outcome."""

    def __init__(self, care: CareSettings, outcome: Outcome) -> None:
        self._care, self._outcome = care, outcome
        self._course: Course | None = None

    def observe(self, readings: Sequence[Reading], poses: Sequence[Pose]) -> None:
        """Take the next frames. Their readings are moved to the handover's time."""
        outcome = self._outcome
        if self._course is None:
            # Started at a midnight in UTC, an undated report's clock shows the time elapsed.
            if (first := readings[0].time) < DATES_FROM_S:
                outcome.offset_s = time.time() // DAY_S * DAY_S - first
            self._course = Course(self._care, start=first + outcome.offset_s, bed=BED)
        for reading in readings:
            reading.time += outcome.offset_s
            if reading.faults:
                outcome.faults.update(dict.fromkeys(reading.faults))
        outcome.postures.update(pose.posture for pose in poses)
        self._course.observe(list(map(Observation, readings, poses)))

    def sum_up(self) -> None:
        """Bring the outcome's handover and turns up to the last frame."""
        if self._course is None:
            return
        self._outcome.handover, self._outcome.turns = self._course.handover(), self._course.turns
