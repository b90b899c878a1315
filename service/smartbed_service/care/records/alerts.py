"""Alerts, and the history of what staff were told."""

from enum import StrEnum

from msgspec import Struct

from smartbed_core.sites import Site
from smartbed_service.care.records.alert_kinds import AlertKind
from smartbed_service.care.records.base import Time
from smartbed_service.care.records.sensed import Surface


class Priority(StrEnum):
    """How urgent an alert is."""

    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"

    @property
    def rank(self) -> int:
        """0 for low, up to 2."""
        return tuple(Priority).index(self)


class AlertState(StrEnum):
    """`acknowledged` lasts as long as the silence; then an open alert is `active` again."""

    ACTIVE = "active"
    ACKNOWLEDGED = "acknowledged"
    RESOLVED = "resolved"


class Alert(Struct, frozen=True):
    """Something that needs staff. A bed has at most one open alert of each kind."""

    id: str
    bed: str
    stay_id: str | None
    """None for a technical alert."""
    kind: AlertKind
    priority: Priority
    state: AlertState
    raised_at: Time
    detail: str = ""
    """One sentence for staff. It never names the patient."""
    surface: Surface | None = None
    sites: tuple[Site, ...] = ()
    escalated_at: Time | None = None
    acknowledged_at: Time | None = None
    acknowledged_by: str | None = None
    silenced_until: Time | None = None
    resolved_at: Time | None = None
    resolved_by: str | None = None
    sounding_since: Time | None = None
    """When it last began to sound at this priority, if that was after it was raised."""


class Change(StrEnum):
    """What happened to an alert."""

    RAISED = "raised"
    PRIORITY_CHANGED = "priority_changed"
    ESCALATED = "escalated"
    ACKNOWLEDGED = "acknowledged"
    PAUSED = "paused"
    SILENCE_OVER = "silence_over"
    REOPENED = "reopened"
    RESOLVED = "resolved"
    UPDATED = "updated"
    MOVED = "moved"


class AlertEvent(Struct, frozen=True):
    """One line of the alert history, with the alert as the change left it."""

    change: Change
    time: Time
    alert: Alert
    by: str | None = None
    seq: int = 0
    """Given by the store, in the order of committing."""
    by_move: bool = False
    """In a log: it came of a move that its author entered, and was no answer of theirs."""

    @property
    def key(self) -> tuple[str, Change, float]:
        """What it is known by, before it is stored and after."""
        return self.alert.id, self.change, self.time
