"""Answering an alert."""

from smartbed_service.actions.transaction import Act
from smartbed_service.care.alerts import changes
from smartbed_service.care.errors import ConflictError
from smartbed_service.care.records import (
    Alert,
)
from smartbed_service.store import alerts


def acknowledge(act: Act, alert_id: str) -> Alert:
    """Silence an open alert for a time."""
    alert = alerts.recorded_alert(act.db, alert_id)
    if alert.resolved_at is not None:
        raise ConflictError("that alert is resolved already")
    act.record([changes.acknowledged(alert, act.now, act.by, act.limits.silence_for_s)])
    return alerts.alert(act.db, alert_id)


def resolve(act: Act, alert_id: str) -> Alert:
    """Close an alert that waits for a person."""
    alert = alerts.recorded_alert(act.db, alert_id)
    if not alert.kind.waits_for_person:
        raise ConflictError(f"a {alert.kind} alert resolves itself when its cause is gone")
    if alert.resolved_at is None:
        act.record([changes.resolved(alert, act.now, act.by)])
    return alerts.alert(act.db, alert_id)
