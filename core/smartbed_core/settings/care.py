"""The `[care]` table."""

from datetime import timedelta
from typing import Annotated, Self
from zoneinfo import ZoneInfo

from pydantic import Field, model_validator

from smartbed_core.settings.base import Duration, LongDuration, Section, duration_within


class CareSettings(Section):
    """The ward's defaults. A patient's plan may override the turn interval."""

    turn_every: Duration = timedelta(hours=2)
    """The turn interval, where neither the plan nor the ward has its own."""
    turn_presets: tuple[Duration, ...] = tuple(timedelta(hours=hours) for hours in (2, 4, 6))
    """The intervals that are offered on admission."""
    confirm_after: Annotated[timedelta, duration_within("200ms", "30m")] = timedelta(seconds=60)
    """The window in which a new posture is confirmed."""
    confirm_share: float = Field(default=0.8, gt=0.5, le=1)
    """How much of that window the posture must fill."""
    relief_after: Duration = timedelta(minutes=15)
    """The rest that clears a clock."""
    stale_after: Annotated[timedelta, duration_within("1s", "10m")] = timedelta(seconds=10)
    """A mat has no signal after this. Keep it above twice the time between its frames."""

    due_soon: Duration = timedelta(minutes=15)
    """How long before a turn is due the board shows a cue."""
    silence_for: Duration = timedelta(minutes=15)
    """How long an acknowledgement silences an alert."""
    medium_after: Duration = timedelta(minutes=15)
    """When an overdue turn's alert rises to medium priority."""
    escalate_after: Duration = timedelta(minutes=30)
    """When an overdue turn, or an unanswered medium or high alert, escalates."""
    reopen_within: Duration = timedelta(minutes=15)
    """A cause that is back this soon reopens its alert."""
    exit_after: Annotated[timedelta, duration_within("100ms", "5m")] = timedelta(seconds=1)
    """The least time at the edge or out of bed that raises `bed_exit`."""
    away_after: Duration = timedelta(minutes=30)
    """The time out of bed before staff are asked where the patient is."""

    pause_for: Duration = timedelta(hours=1)
    """A pause's usual length."""
    longest_pause: LongDuration = timedelta(hours=8)
    """A pause's greatest length."""
    chair_limit: Duration = timedelta(hours=1)
    """The longest time in a chair."""
    charted_turn_within: Duration = timedelta(minutes=15)
    """How near a sensed turn must be to a charted one to match it."""
    least_turn_deg: float = Field(default=0, ge=0, le=90)
    """The least roll at which a turn to a side has worked. Guidelines favour 30."""
    rescore_every: LongDuration = timedelta(hours=24)
    """When a risk score is due again."""
    vacant_after: LongDuration = timedelta(hours=4)
    """When an unnamed stay in an empty bed ends."""
    shift: Duration = timedelta(hours=12)
    """The length of a handover."""

    site_threshold: float | None = Field(default=None, gt=0)
    """The load from which a site counts as loaded, in place of the model's judgement. The site is
    free from 5% below that.
    """
    heel_threshold: float | None = Field(default=None, gt=0)
    """The same for the heels."""
    site_intervals: float = Field(default=2, gt=0)
    """How many turn intervals under load raise `site_not_relieved`."""

    pose_heartbeat: Duration = timedelta(seconds=60)
    """A pose is stored this often, or every `confirm_after` if that is shorter."""
    keep_poses: LongDuration = timedelta(days=30)
    """How long poses and their pictures are kept."""

    time_zone: ZoneInfo | None = None
    """The zone of reports, such as `"Europe/London"`. Unless set, it is this machine's."""

    @model_validator(mode="after")
    def _check_pauses(self) -> Self:
        if "pause_for" in self.model_fields_set and self.pause_for > self.longest_pause:
            raise ValueError("pause_for is longer than longest_pause")
        return self
