"""The `[care]` table."""

from datetime import timedelta
from typing import Annotated, Self
from zoneinfo import ZoneInfo

from pydantic import Field, model_validator

from smartbed_core.settings.base import Duration, LongDuration, Section, duration_within


class CareSettings(Section):
    """The ward's defaults. A patient's plan may override the turn interval."""

    turn_every: Duration = timedelta(hours=2)
    turn_presets: tuple[Duration, ...] = tuple(timedelta(hours=hours) for hours in (2, 4, 6))
    confirm_after: Annotated[timedelta, duration_within("200ms", "30m")] = timedelta(seconds=60)
    confirm_share: float = Field(default=0.8, gt=0.5, le=1)
    relief_after: Duration = timedelta(minutes=15)
    stale_after: Annotated[timedelta, duration_within("1s", "10m")] = timedelta(seconds=10)

    due_soon: Duration = timedelta(minutes=15)
    silence_for: Duration = timedelta(minutes=15)
    medium_after: Duration = timedelta(minutes=15)
    escalate_after: Duration = timedelta(minutes=30)
    reopen_within: Duration = timedelta(minutes=15)
    exit_after: Annotated[timedelta, duration_within("100ms", "5m")] = timedelta(seconds=1)
    away_after: Duration = timedelta(minutes=30)

    pause_for: Duration = timedelta(hours=1)
    longest_pause: LongDuration = timedelta(hours=8)
    chair_limit: Duration = timedelta(hours=1)
    charted_turn_within: Duration = timedelta(minutes=15)
    least_turn_deg: float = Field(default=0, ge=0, le=90)
    rescore_every: LongDuration = timedelta(hours=24)
    vacant_after: LongDuration = timedelta(hours=4)
    shift: Duration = timedelta(hours=12)

    site_threshold: float | None = Field(default=None, gt=0)
    heel_threshold: float | None = Field(default=None, gt=0)
    """Where one is set, it decides which sites are loaded, in place of the model."""
    site_intervals: float = Field(default=2, gt=0)

    pose_heartbeat: Duration = timedelta(seconds=60)
    keep_poses: LongDuration = timedelta(days=30)

    time_zone: ZoneInfo | None = None
    """For printed reports. With none, this machine's own."""

    @model_validator(mode="after")
    def _check_pauses(self) -> Self:
        if "pause_for" in self.model_fields_set and self.pause_for > self.longest_pause:
            raise ValueError("pause_for is longer than longest_pause")
        return self
