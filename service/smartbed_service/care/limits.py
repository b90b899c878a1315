"""The `[care]` settings in seconds, which is how the rules count."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from smartbed_core.settings.care import CareSettings
from smartbed_service.care.records import WardRules

FEWEST_FRAMES = 3
"""The median lets two bad frames in a row through, so two frames never prove anything."""

LONG_WINDOWS = 5
"""So many times `confirm_after` is more than a moment: of restlessness, or out of sight."""


class CheckpointTimes(NamedTuple):
    """A stay has two. Folding every piece of news from the settled one costs too much."""

    renew_before: float
    """A settled one that is older than this is moved on."""
    settled: float
    """No mat changes its mind about anything earlier."""
    recent: float
    """Nearly all of a mat's news is of a later time."""


@dataclass(frozen=True, slots=True)
class Limits:
    """Each is the setting of the same name."""

    turn_every_s: float
    confirm_after_s: float
    relief_after_s: float
    stale_after_s: float
    due_soon_s: float
    silence_for_s: float
    medium_after_s: float
    escalate_after_s: float
    reopen_within_s: float
    exit_after_s: float
    away_after_s: float
    chair_limit_s: float
    pose_heartbeat_s: float
    charted_turn_within_s: float
    rescore_every_s: float
    least_turn_deg: float
    confirm_share: float
    site_intervals: float

    @property
    def settled_s(self) -> float:
        """A mat never changes its mind about a time that is longer ago than this."""
        return max(600, 2 * LONG_WINDOWS * self.confirm_after_s)

    def checkpoint_times(self, now: float) -> CheckpointTimes:
        """Where a stay's checkpoints belong."""
        settled_s = self.settled_s
        return CheckpointTimes(
            now - 3 * settled_s, now - 2 * settled_s, now - 2 * self.confirm_after_s
        )

    def ward_rules(self, start: float) -> WardRules:
        """Those that the clocks depend on."""
        return WardRules(
            start,
            self.turn_every_s,
            self.relief_after_s,
            self.chair_limit_s,
            self.confirm_after_s,
            charted_turn_within_s=self.charted_turn_within_s,
            least_turn_deg=self.least_turn_deg,
            rescore_every_s=self.rescore_every_s,
        )


@cache
def limits_of(care: CareSettings) -> Limits:
    """The limits that these settings give."""
    return Limits(
        *(
            getattr(care, name[:-2]).total_seconds() if name.endswith("_s") else getattr(care, name)
            for name in Limits.__dataclass_fields__
        )
    )


def in_words(seconds: float) -> str:
    """A duration as staff would say it, such as "2 h" or "1 h 30 min"."""
    if seconds < 120:
        return f"{seconds:g} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return " ".join(f"{n} {unit}" for n, unit in ((hours, "h"), (minutes, "min")) if n)
