"""What each change does to one alert. Care workers and staff actions both use these."""

from msgspec.structs import replace

from smartbed_service.care.records import (
    Alert,
    AlertEvent,
    AlertKind,
    AlertState,
    Change,
    Pause,
    PauseReason,
)


def is_paused(kind: AlertKind, pause: Pause | None, now: float) -> bool:
    """Whether the pause silences this kind. A chair loads the back, so its turn still comes due."""
    if pause is None or kind.technical or not pause.silences(now):
        return False
    return not (pause.reason is PauseReason.IN_CHAIR and kind is AlertKind.PROLONGED_POSTURE)


def acknowledged(alert: Alert, now: float, by: str, silence_s: float) -> AlertEvent:
    """Silence it for a time. No clock is touched."""
    after = replace(
        alert,
        state=AlertState.ACKNOWLEDGED,
        acknowledged_at=now,
        acknowledged_by=by,
        silenced_until=max(now + silence_s, alert.silenced_until or now),
    )
    return AlertEvent(Change.ACKNOWLEDGED, now, after, by)


def resolved(alert: Alert, now: float, by: str | None = None) -> AlertEvent:
    """Close it."""
    after = replace(
        alert, state=AlertState.RESOLVED, resolved_at=now, resolved_by=by, silenced_until=None
    )
    return AlertEvent(Change.RESOLVED, now, after, by)


def sounding(alert: Alert, now: float, by: str | None = None) -> AlertEvent:
    """End its silence."""
    after = replace(alert, state=AlertState.ACTIVE, silenced_until=None)
    return AlertEvent(Change.SILENCE_OVER, now, after, by)


def following_pause(alert: Alert, pause: Pause, now: float) -> AlertEvent | None:
    """Silence it for a pause that is in force, or end the silence of one that was cut short."""
    if is_paused(alert.kind, pause, now) and (alert.silenced_until or now) < pause.until:
        after = replace(alert, state=AlertState.ACKNOWLEDGED, silenced_until=pause.until)
        return AlertEvent(Change.PAUSED, now, after, pause.by)
    if pause.ended_at is not None and alert.silenced_until == pause.until:
        return sounding(alert, now, pause.ended_by)
    return None


def rebased(event: AlertEvent, stored: Alert | None) -> AlertEvent | None:
    """A worker's change, made again on the alert as staff have left it. None if it is void."""
    if stored is None:
        return event
    ours = event.alert
    if stored.state is AlertState.RESOLVED:
        return event if event.change is Change.REOPENED else None
    if event.change in (Change.RAISED, Change.REOPENED):
        return None
    if event.change is Change.RESOLVED:
        return resolved(stored, event.time)
    if stored.acknowledged_at != ours.acknowledged_at:
        if event.change in (Change.SILENCE_OVER, Change.PAUSED):
            return None
        ours = replace(
            ours, acknowledged_at=stored.acknowledged_at, acknowledged_by=stored.acknowledged_by
        )
    elif event.change is Change.SILENCE_OVER:
        return None if stored.state is AlertState.ACTIVE else event
    elif event.change is Change.PAUSED:
        return None if stored.silenced_until == ours.silenced_until else event
    elif event.change is Change.UPDATED and stored.state is ours.state:
        return event
    return replace(
        event, alert=replace(ours, state=stored.state, silenced_until=stored.silenced_until)
    )
