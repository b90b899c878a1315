"""The `[care]` table."""

from datetime import timedelta

from smartbed_core.settings.base import Duration, Section


class CareSettings(Section):
    """The ward's defaults. A patient's plan may override the turn interval."""

    turn_every: Duration = timedelta(hours=2)
    confirm_after: Duration = timedelta(seconds=60)
    relief_after: Duration = timedelta(minutes=15)
    stale_after: Duration = timedelta(seconds=10)
