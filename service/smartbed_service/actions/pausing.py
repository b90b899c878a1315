"""Pausing a stay's alerts, and resuming them."""

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from smartbed_service.actions.transaction import Act
from smartbed_service.care.alerts import changes
from smartbed_service.care.errors import ConflictError, InvalidError
from smartbed_service.care.limits import in_words
from smartbed_service.care.records import (
    Pause,
    PauseReason,
    Stay,
    new_id,
)
from smartbed_service.store import alerts, entries, history, tables
from smartbed_service.store.rows import add


def pause(
    act: Act,
    stay_id: str,
    reason: PauseReason,
    *,
    duration_s: float | None = None,
    note: str = "",
    time: float | None = None,
) -> Pause:
    """Silence the stay's patient alerts for a time. It replaces a pause that is running."""
    care = act.settings.care
    if duration_s is None:
        duration_s = min(care.pause_for, care.longest_pause).total_seconds()
    stay = act.cared_for(act.current_stay(stay_id).id)
    at = act.time_within(stay, time)
    new = Pause(new_id(), stay.id, reason, act.by, at, _until(act, at, duration_s), act.now, note)
    return _append_pause(act, stay, new, at)


def correct_pause(
    act: Act,
    pause_id: str,
    *,
    reason: PauseReason | None = None,
    duration_s: float | None = None,
    note: str | None = None,
    time: float | None = None,
    ended_at: float | UnsetType | None = UNSET,
    struck: bool = False,
) -> Pause:
    """Add a pause that replaces an earlier one. What is not given stays as it was.

    `ended_at` is when staff resumed, and None says that they did not.
    """
    old = history.entered_pause(act.db, pause_id)
    if old.corrected_by:
        raise ConflictError("that pause has been corrected already; correct the correction")
    stay = act.recorded_stay(old.stay_id)
    at = old.start if time is None else act.time_within(stay, time)
    if ended_at is UNSET:
        ended_at, ended_by = old.ended_at, old.ended_by
    elif ended_at is None:
        ended_by = None
    else:
        ended_at, ended_by = act.time_within(stay, ended_at), act.by
    if ended_at is not None and ended_at < at:
        raise InvalidError("a pause cannot be resumed before it began; correct both times")
    until = old.until + at - old.start if duration_s is None else _until(act, at, duration_s)
    new = replace(
        Pause(new_id(), stay.id, reason or old.reason, act.by, at, until, act.now),
        note=old.note if note is None else note,
        ended_at=ended_at,
        ended_by=ended_by,
        corrects=old.id,
        struck=struck,
    )
    return _append_pause(act, stay, new, min(at, old.start))


def resume(act: Act, stay_id: str, time: float | None = None) -> Pause:
    """End the stay's pause, now or at an earlier time."""
    stay = act.current_stay(stay_id)
    running = act.monitor(stay.bed).pause
    stay = act.recorded_stay(running.stay_id) if running else stay
    at = act.time_within(stay, time)
    if running is None or not running.lasts(at):
        raise ConflictError("that stay is not paused")
    ended = replace(running, ended_at=(at := max(at, running.start)), ended_by=act.by)
    entries.end_pause(act.db, running.id, at, act.by)
    _follow(act, stay, at)
    return act.clock.shown(ended)


def _until(act: Act, start: float, duration_s: float) -> float:
    longest_s = act.settings.care.longest_pause.total_seconds()
    if not 0 < duration_s <= longest_s:
        raise InvalidError(f"a pause must last more than zero, and at most {in_words(longest_s)}")
    return start + duration_s


def _append_pause(act: Act, stay: Stay, new: Pause, since: float) -> Pause:
    place = act.occupancy_at(stay.id, new.start)
    add(act.db, tables.pauses, [new], of_bed=place.bed if place.anonymous else None)
    _follow(act, stay, since)
    return act.clock.shown(new)


def _follow(act: Act, stay: Stay, since: float) -> None:
    """Silences begin and end at once, even while no care worker runs."""
    act.changed([stay.id], since)
    if stay.end is not None:
        return
    running, silence_s = act.monitor(stay.bed).folded.state.pause, act.limits.silence_for_s
    theirs = alerts.open_of_stays(act.db, [stay.id])
    events = (changes.following_pause(alert, running, act.now, silence_s) for alert in theirs)
    act.record([event for event in events if event])
