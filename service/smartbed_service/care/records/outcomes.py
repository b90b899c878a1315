"""What the fold makes of each turn, and of the bed's head and the patient's place in the bed."""

from enum import StrEnum

from msgspec import Struct

from smartbed_core.pose import Posture
from smartbed_core.sites import SiteState
from smartbed_service.care.records.base import Time


class Verdict(StrEnum):
    """Whether a turn worked, or else what stood in the way for longest."""

    WORKED = "worked"
    PENDING = "pending"
    SACRUM_LOADED = "sacrum_loaded"
    TOO_SHALLOW = "too_shallow"
    TOO_SHORT = "too_short"
    UNSEEN = "unseen"
    """The mat could not see the patient or the sacrum. That is doubt, and no success."""


class TurnedBy(StrEnum):
    """Who made a turn. One that nobody charted is taken to be the patient's own."""

    STAFF = "staff"
    PATIENT = "patient"


class TurnOutcome(Struct, frozen=True):
    """A sensed turn. It holds until the patient is next seen off that surface."""

    id: str
    stay_id: str
    bed: str
    posture: Posture
    start: Time
    end: Time | None = None
    roll_deg: float | None = None
    """The roll when it had worked, or else the last one."""
    by: TurnedBy = TurnedBy.PATIENT
    sacrum: SiteState | None = None
    """`free` if the turn worked, or else its state for longest. None for a turn onto the back."""
    verdict: Verdict = Verdict.PENDING
    """It can change for as long as the turn holds, until it is `worked`."""


class ShearKind(StrEnum):
    """What held for a period. Each kind's periods never overlap."""

    BED_HEAD = "bed_head"
    HEAD_TOO_HIGH = "head_too_high"
    HEAD_TOO_LOW = "head_too_low"
    SLID = "slid"


class ShearPeriod(Struct, frozen=True):
    """An observed time in bed with the head at one angle, outside the plan, or slid down."""

    id: str
    stay_id: str
    bed: str
    kind: ShearKind
    start: Time
    end: Time | None = None
    bed_head_deg: float | None = None
    """Outside the plan, the angle that was furthest out."""
    slid_mm: float | None = None
    """For `slid`, the furthest."""


class Cue(StrEnum):
    """Something to put right, which is shown and never sounds. The most pressing is first."""

    SACRUM_LOADED = "sacrum_loaded"
    TOO_SHALLOW = "too_shallow"
    TURN_NOT_SEEN = "turn_not_seen"
    HEEL_LOADED = "heel_loaded"
    HEAD_TOO_LOW = "head_too_low"
    HEAD_TOO_HIGH = "head_too_high"
    SLID = "slid"
    SACRUM_UNSEEN = "sacrum_unseen"
    RISK_DUE = "risk_due"
