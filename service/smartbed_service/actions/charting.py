"""Staff actions at the bedside: charting, pauses, and answering alerts."""

from msgspec.structs import replace
from sqlalchemy import insert, update

from smartbed_core.pose import Posture
from smartbed_service.actions import moves
from smartbed_service.actions.transaction import Act
from smartbed_service.care import alert_changes
from smartbed_service.care.errors import ConflictError, InvalidError
from smartbed_service.care.limits import in_words
from smartbed_service.care.records import (
    SURFACE_OF,
    Alert,
    ChartedEvent,
    ChartKind,
    Pause,
    PauseReason,
    Stay,
    new_id,
)
from smartbed_service.store import alerts, history, ledger, tables
from smartbed_service.store.rows import as_rows

_CLOCK_SKEW_S = 60.0
"""A time that a browser gives may be this far ahead of ours, and is then taken as now."""


def chart(
    act: Act,
    stay_id: str,
    kind: ChartKind,
    *,
    posture: Posture | None = None,
    note: str = "",
    time: float | None = None,
) -> ChartedEvent:
    """Record something that was done, now or at an earlier time of the stay."""
    stay = act.current_stay(stay_id)
    at = act.now if time is None else _checked_time(act, stay, time)
    event = ChartedEvent(new_id(), stay.id, stay.bed, kind, at, act.now, act.by, posture, note)
    return _append(act, event)


def correct(
    act: Act,
    event_id: str,
    kind: ChartKind | None,
    *,
    posture: Posture | None = None,
    note: str = "",
    time: float | None = None,
) -> ChartedEvent:
    """Add an entry that replaces an earlier one. With no `kind` it only strikes that one out."""
    old = history.charted_event(act.db, act.settings, event_id)
    if old.corrected_by:
        raise ConflictError("that entry has been corrected already; correct the correction")
    stay = act.stay(old.stay_id)
    at = old.time if time is None else _checked_time(act, stay, time)
    event = ChartedEvent(
        new_id(), stay.id, old.bed, kind, at, act.now, act.by, posture, note, old.id
    )
    return _append(act, event)


def pause(
    act: Act, stay_id: str, reason: PauseReason, *, duration_s: float | None = None, note: str = ""
) -> Pause:
    """Silence the stay's patient alerts for a time. It replaces a pause that is running."""
    care = act.settings.care
    longest_s = care.longest_pause.total_seconds()
    if duration_s is None:
        duration_s = min(care.pause_for.total_seconds(), longest_s)
    if not 0 < duration_s <= longest_s:
        raise InvalidError(f"a pause must last more than zero, and at most {in_words(longest_s)}")
    stay = act.current_stay(stay_id)
    new = Pause(new_id(), stay.id, reason, act.by, act.now, act.now + duration_s, note)
    act.db.execute(insert(tables.pauses), as_rows([new], tables.pauses))
    old = _running_pause(act, stay)
    act.db.execute(update(tables.stays).where(tables.stays.c.id == stay.id).values(pause_id=new.id))
    _follow(act, new)
    if old:
        _end(act, old)
        _follow(act, new)
    return new


def resume(act: Act, stay_id: str) -> Pause:
    """End the stay's pause now."""
    if (running := _running_pause(act, act.current_stay(stay_id))) is None:
        raise ConflictError("that stay is not paused")
    return _end(act, running)


def acknowledge(act: Act, alert_id: str) -> Alert:
    """Silence an open alert for a time."""
    alert = alerts.alert(act.db, alert_id)
    if alert.resolved_at is not None:
        raise ConflictError("that alert is resolved already")
    event = alert_changes.acknowledged(alert, act.now, act.by, act.limits.silence_for_s)
    act.record([event])
    return event.alert


def resolve(act: Act, alert_id: str) -> Alert:
    """Close an alert that waits for a person."""
    alert = alerts.alert(act.db, alert_id)
    if not alert.kind.waits_for_person:
        raise ConflictError(f"a {alert.kind} alert resolves itself when its cause is gone")
    if alert.resolved_at is not None:
        return alert
    event = alert_changes.resolved(alert, act.now, act.by)
    act.record([event])
    return event.alert


def _checked_time(act: Act, stay: Stay, time: float) -> float:
    latest = act.now if stay.end is None else stay.end
    earliest = min(placed.earliest for placed in history.placements(act.db, stay.id))
    if not earliest - _CLOCK_SKEW_S <= time <= latest + _CLOCK_SKEW_S:
        raise InvalidError("the time must lie within the stay, and not in the future")
    return max(min(time, latest), earliest)


def _append(act: Act, event: ChartedEvent) -> ChartedEvent:
    if event.posture is not None and event.posture not in SURFACE_OF:
        raise InvalidError(f"a patient cannot be put in the posture {event.posture}")
    act.db.execute(insert(tables.charted), as_rows([event], tables.charted))
    return history.charted_event(act.db, act.settings, event.id)


def _running_pause(act: Act, stay: Stay) -> Pause | None:
    latest = act.bed(stay.bed).orders.pause
    if latest is None or latest.ended_at is not None:
        return None
    return latest if latest.silences(act.now) or latest.reason is PauseReason.IN_CHAIR else None


def _end(act: Act, running: Pause) -> Pause:
    ended = replace(running, ended_at=act.now, ended_by=act.by)
    ledger.write_pause(act.db, ended)
    _follow(act, ended)
    return ended


def _follow(act: Act, changed: Pause) -> None:
    open_alerts = moves.open_alerts(act, changed.stay_id)
    events = (alert_changes.following_pause(alert, changed, act.now) for alert in open_alerts)
    act.record([event for event in events if event])
