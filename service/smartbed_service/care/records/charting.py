"""What staff record at the bedside."""

from enum import StrEnum

from msgspec import Struct

from smartbed_core.pose import Posture
from smartbed_core.sites import Site
from smartbed_service.care.records.assessments import Finding, RiskEntry, WoundEntry
from smartbed_service.care.records.base import Time, is_late


class ChartKind(StrEnum):
    """What staff can chart."""

    TURNED = "turned"
    SKIN_CHECKED = "skin_checked"
    REFUSED = "refused"
    TOO_UNSTABLE = "too_unstable"
    HEELS_FLOATED = "heels_floated"
    OUT_OF_BED = "out_of_bed"
    WOUND = "wound"
    RISK_SCORED = "risk_scored"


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
    time: Time
    recorded_at: Time
    by: str
    posture: Posture | None = None
    note: str = ""
    corrects: str | None = None
    corrected_by: str | None = None
    sensed: Sensed | None = None
    findings: dict[Site, Finding] | None = None
    """Of a skin check. With none, all of the skin was checked and nothing was noted."""
    wound: WoundEntry | None = None
    risk: RiskEntry | None = None

    @property
    def late(self) -> bool:
        """It was entered well after it happened."""
        return is_late(self.time, self.recorded_at)

    @property
    def bears_on_clocks(self) -> bool:
        """Wounds and scores are entered at a desk too, so they do not show that anybody looked."""
        return self.kind not in (None, ChartKind.WOUND, ChartKind.RISK_SCORED)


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
    start: Time
    until: Time
    recorded_at: Time
    note: str = ""
    ended_at: Time | None = None
    """When staff resumed, or the mat saw the patient come back. "In chair" lasts until then."""
    ended_by: str | None = None
    corrects: str | None = None
    corrected_by: str | None = None
    struck: bool = False
    """It only takes back the pause that it corrects."""

    @property
    def stands(self) -> bool:
        """It is part of the record as it is now believed."""
        return not self.struck and self.corrected_by is None

    @property
    def late(self) -> bool:
        """It was entered well after it began."""
        return is_late(self.start, self.recorded_at)

    def silences(self, now: float) -> bool:
        """Whether it is in force."""
        return self.ended_at is None and now < self.until

    def lasts(self, now: float) -> bool:
        """Whether there is still something to resume from."""
        return self.silences(now) or (self.ended_at is None and self.reason is PauseReason.IN_CHAIR)
