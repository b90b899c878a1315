"""Wards and their rules."""

import datetime
from typing import Any

from msgspec import Struct, structs

from smartbed_service.care.records.base import Time


class Night(Struct, frozen=True, forbid_unknown_fields=True):
    """The hours in which a ward turns its patients at another interval."""

    turn_every_s: float
    begins: datetime.time
    ends: datetime.time
    time_zone: str


class WardRules(Struct, frozen=True):
    """The rules that clocks depend on, kept so that a change of them rewrites no history."""

    start: Time
    turn_every_s: float
    relief_after_s: float
    chair_limit_s: float
    confirm_after_s: float
    night: Night | None = None
    is_night: bool = False
    changes_at: float | None = None
    """When day and night next change."""
    charted_turn_within_s: float = 900.0
    least_turn_deg: float = 0.0
    rescore_every_s: float = 86400.0

    def interval_s(self, at_night: bool) -> float:
        """The time between turns."""
        return self.night.turn_every_s if self.night and at_night else self.turn_every_s


class OwnRules(Struct, frozen=True, forbid_unknown_fields=True):
    """What a ward has in place of the settings file's rules."""

    turn_every_s: float | None = None
    relief_after_s: float | None = None
    chair_limit_s: float | None = None
    night: Night | None = None
    least_turn_deg: float | None = None
    rescore_every_s: float | None = None

    def as_given(self) -> dict[str, Any]:
        """Those that are set."""
        return {name: value for name, value in structs.asdict(self).items() if value is not None}


class WardVersion(Struct, frozen=True):
    """From `start`, a ward had these rules."""

    ward: str
    start: Time
    by: str
    rules: OwnRules


class BedWard(Struct, frozen=True):
    """From `start`, a bed was in this ward."""

    bed: str
    ward: str
    start: Time
