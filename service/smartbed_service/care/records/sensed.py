"""What mats have sensed, and the episodes that a stay makes of it."""

from bisect import bisect_left
from enum import StrEnum
from typing import TypeVar

from msgspec import Struct

from smartbed_core.pose import LYING, Posture
from smartbed_service.care.records.base import NEVER, Time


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
IN_BED = LYING | {Posture.SITTING}


class Gap(StrEnum):
    """Why a stretch of time was not observed."""

    NO_SIGNAL = "no_signal"
    FROZEN = "frozen"
    UNREADABLE = "unreadable"
    UNCONFIRMED = "unconfirmed"
    """Frames come, but no posture has held for long enough yet."""
    VANISHED = "vanished"
    """The load went, though the patient was not seen to get up."""
    AWAITED = "awaited"
    """The record has the patient in this bed, but its mat has not seen them come."""
    NO_MAT = "no_mat"


SILENT = frozenset({Gap.NO_SIGNAL, Gap.FROZEN})
"""The gaps in which a mat says nothing, not even whether a body is on it."""


class Whereabouts(StrEnum):
    """What is known of a patient who is out of bed."""

    UP = "up"
    """The mat saw them get up, and staff have not said that they are anywhere else."""
    CHAIR = "chair"
    ELSEWHERE = "elsewhere"
    """They are off the ward or in a procedure, or were not seen to get up. They may be lying."""


class Stretch(Struct, frozen=True):
    """What one mat sensed from `start` to `end`. It names no patient."""

    mat: str
    start: Time
    posture: Posture
    """In a gap, the last one that the mat confirmed."""
    confirmed_at: Time
    maybe_from: Time
    """The body may have left the posture before this one as early as this."""
    gap: Gap | None = None
    end: Time = NEVER
    body_since: Time | None = None
    """When the body that is on the mat got there."""
    got_up: bool = False
    """For `empty`: the body was seen to get up."""
    roll_deg: float | None = None

    @property
    def is_empty(self) -> bool:
        """The mat felt nobody."""
        return not self.gap and self.posture is Posture.EMPTY


class SiteStretch(Struct, frozen=True):
    """The sites that one mat found loaded, and those that it could not see, as masks."""

    mat: str
    start: Time
    loaded: int
    unseen: int
    end: Time = NEVER
    roll_deg: float | None = None
    """Set if the body's roll changed at `start`, within one posture."""
    bed_head_deg: float | None = None
    """None unless the body is on its back."""
    trunk_mm: float | None = None
    """How far the middle of the trunk is from the mat's head end."""
    slid_mm: float = 0.0
    """How far the body has slid towards the foot end, less how far it has been moved back."""
    movements: int = 0
    """How often the body has moved and settled in the same posture, since it got onto the mat."""


AnyStretch = TypeVar("AnyStretch", Stretch, SiteStretch)


def ending_from(stretches: list[AnyStretch], time: float) -> list[AnyStretch]:
    """Those that end at that time or later."""
    return stretches[bisect_left(stretches, time, key=lambda stretch: stretch.end) :]


class MatState(Struct):
    """Whether a mat is sending, and what is wrong with it."""

    id: str
    live: bool = False
    frozen: bool = False
    seen_at: Time | None = None
    interval_s: float | None = None
    reported: tuple[str, ...] = ()
    """The faults that ingest found. They linger, so that one that comes and goes is one."""
    unreadable: bool = False
    upside_down: bool = False
    unsure_since: Time | None = None
    """Since when the confirmed posture has not been seen, once that has lasted."""
    awaited_since: Time | None = None
    """Since when workers have listened for a frame in vain. It is None once one has come."""
    body_left: bool = False
    """The body of its last stretch has gone. The next is another, even after a restart or a gap."""

    @property
    def rate_hz(self) -> float | None:
        """Its frames a second."""
        return round(1 / self.interval_s, 2) if self.interval_s else None

    def vouch(self, beat: float | None) -> None:
        """Its worker ran until then. One that has had a frame would have said if they stopped."""
        if beat and self.live and self.awaited_since is None:
            self.seen_at = max(self.seen_at or 0, beat)


class Episode(Struct, frozen=True):
    """A stay's stretch of one confirmed posture. A gap is an episode whose posture is `unknown`."""

    id: str
    stay_id: str
    bed: str
    posture: Posture
    start: Time
    end: Time | None = None
    gap: Gap | None = None
    turn: bool = False
    """It began with a sensed turn that counts: onto another surface that the plan allows."""
    restricted: bool = False
    """The plan forbids its posture or, in a gap, the one that staff have charted."""
    roll_deg: float | None = None
    overdue_from: Time | None = None
    overdue_until: Time | None = None
    """Set only if the turn stopped being overdue before the episode's end."""
    stepped_s: float = 0.0
    """How far the system clock was stepped while it lasted. Its times are on the later clock."""
    began: Time | None = None
    """Its true start, where a report has cut it."""
    whereabouts: Whereabouts | None = None
    """Set while the patient is out of bed."""
    movements: int = 0
    """How often the patient moved without changing posture, in the whole episode."""
