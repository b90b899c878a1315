"""What staff find of a patient's skin and risk."""

from enum import StrEnum

from msgspec import Struct

from smartbed_core.sites import Site
from smartbed_service.care.records.base import Time


class Finding(StrEnum):
    """What a skin check found at one site."""

    NORMAL = "normal"
    BLANCHING = "blanching"
    NON_BLANCHING = "non_blanching"
    DISCOLOURED = "discoloured"
    BLISTER = "blister"
    BROKEN = "broken"


class Stage(StrEnum):
    """A pressure injury's stage."""

    STAGE_1 = "stage_1"
    STAGE_2 = "stage_2"
    STAGE_3 = "stage_3"
    STAGE_4 = "stage_4"
    UNSTAGEABLE = "unstageable"
    DEEP_TISSUE = "deep_tissue"
    HEALED = "healed"


class WoundEntry(Struct, frozen=True, forbid_unknown_fields=True):
    """A wound as it was charted once. An entry for a site that has a wound stages that again."""

    site: Site
    stage: Stage
    present_on_admission: bool | None = None
    """None leaves it as it was."""


class RiskEntry(Struct, frozen=True, forbid_unknown_fields=True):
    """A risk scale's name and total."""

    scale: str
    score: int


class SkinFinding(Struct, frozen=True):
    """What is not normal at a site. It stands until a later check gives that site a finding."""

    site: Site
    finding: Finding
    time: Time


class Staging(Struct, frozen=True):
    """One entry of a wound."""

    id: str
    stage: Stage
    time: Time
    present_on_admission: bool | None = None


class Wound(Struct, frozen=True):
    """One wound, as all that was entered of it gives it."""

    site: Site
    found_at: Time
    stage: Stage | None = None
    """The last before it healed. None for one that only a plan names."""
    present_on_admission: bool | None = None
    """As was first said, or None if nobody has. Only False makes it a new injury."""
    healed_at: Time | None = None
    stagings: tuple[Staging, ...] = ()
    """Oldest first."""

    @property
    def contrary_entries(self) -> int:
        """How many of its entries give it another origin."""
        agreed = None, self.present_on_admission
        return sum(each.present_on_admission not in agreed for each in self.stagings)


class RiskScore(Struct, frozen=True):
    """A score, whether it was charted or given in a plan."""

    scale: str
    score: int
    time: Time
    by: str
    in_plan: bool = False
    has_risen: bool = False
    """The risk is greater than by the score before, on the same known scale."""
