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

OPENING = (Change.RAISED, Change.REOPENED)

_ROUNDING_S = 1e-3
_SAYING = ("priority", "detail", "surface", "sites", "sounding_since")
_SILENCE = ("state", "silenced_until", "sounding_since")
_FIELDS = {
    Change.UPDATED: _SAYING,
    Change.PRIORITY_CHANGED: _SAYING,
    Change.ESCALATED: ("escalated_at",),
    Change.PAUSED: _SILENCE,
    Change.SILENCE_OVER: _SILENCE,
    Change.RESOLVED: (*_SILENCE, "resolved_at", "resolved_by"),
}
"""The fields that each of a worker's changes sets."""


def is_paused(kind: AlertKind, pause: Pause | None, now: float) -> bool:
    """Whether the pause silences this kind. A chair loads the back, so its turn still comes due."""
    if pause is None or kind.technical or not pause.silences(now):
        return False
    return not (pause.reason is PauseReason.IN_CHAIR and kind.follows_clock)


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


def reopened(alert: Alert, bed: str, now: float, by: str | None = None) -> AlertEvent:
    """Open it again, in this bed."""
    after = replace(alert, bed=bed, state=AlertState.ACTIVE, sounding_since=now)
    return AlertEvent(Change.REOPENED, now, replace(after, resolved_at=None, resolved_by=None), by)


def sounding(alert: Alert, now: float, by: str | None = None) -> AlertEvent:
    """End its silence."""
    after = replace(alert, state=AlertState.ACTIVE, silenced_until=None, sounding_since=now)
    return AlertEvent(Change.SILENCE_OVER, now, after, by)


def following_pause(
    alert: Alert, pause: Pause | None, now: float, silence_s: float
) -> AlertEvent | None:
    """Silence it for the pause that is in force, or end a silence that nothing accounts for."""
    acknowledged_until = (alert.acknowledged_at or 0) + silence_s
    if pause and is_paused(alert.kind, pause, now):
        until = max(pause.until, acknowledged_until if alert.silenced_until else 0)
        if alert.silenced_until != until:
            after = replace(alert, state=AlertState.ACKNOWLEDGED, silenced_until=until)
            return AlertEvent(Change.PAUSED, now, after, pause.by)
    elif (alert.silenced_until or 0) > max(now, acknowledged_until + _ROUNDING_S):
        return sounding(alert, now, pause.ended_by if pause else None)
    return None


def applied(event: AlertEvent, stored: Alert | None) -> AlertEvent | None:
    """A worker's change, made on the alert as staff have left it. None if it is void."""
    ours = event.alert
    if event.change in OPENING:
        reopens = stored and event.change is Change.REOPENED and stored.resolved_at is not None
        return event if stored is None or reopens else None
    if stored is None or stored.resolved_at is not None:
        return None
    if (stored.bed, stored.stay_id) != (ours.bed, ours.stay_id):
        return None  # It has moved, and another bed's rules look after it.
    fields = _FIELDS[event.change]
    if fields is _SILENCE and stored.acknowledged_at != ours.acknowledged_at:
        return None
    after = replace(stored, **{name: getattr(ours, name) for name in fields})
    is_same = replace(after, sounding_since=stored.sounding_since) == stored
    return None if is_same else replace(event, alert=after)
