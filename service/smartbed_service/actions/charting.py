"""Staff actions at the bedside: charting, pauses, and answering alerts."""

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from smartbed_core.pose import Posture
from smartbed_core.sites import Site
from smartbed_service.actions.transaction import Act
from smartbed_service.care.alerts import changes
from smartbed_service.care.assessments import check_risk
from smartbed_service.care.errors import ConflictError, InvalidError
from smartbed_service.care.limits import in_words
from smartbed_service.care.records import (
    SURFACE_OF,
    Alert,
    ChartedEvent,
    ChartKind,
    Finding,
    Occupancy,
    Pause,
    PauseReason,
    RiskEntry,
    Stage,
    Stay,
    Wound,
    WoundEntry,
    new_id,
)
from smartbed_service.store import alerts, entries, facts, history, outcomes, tables
from smartbed_service.store.rows import add

_KIND_OF_DETAIL = {
    "findings": ChartKind.SKIN_CHECKED,
    "wound": ChartKind.WOUND,
    "risk": ChartKind.RISK_SCORED,
}


def chart(
    act: Act,
    stay_id: str,
    kind: ChartKind,
    *,
    posture: Posture | None = None,
    note: str = "",
    time: float | None = None,
    findings: dict[Site, Finding] | None = None,
    wound: WoundEntry | None = None,
    risk: RiskEntry | None = None,
) -> ChartedEvent:
    """Record something that was done, now or at an earlier time of the stay."""
    at = act.time_within(act.recorded_stay(stay_id), time)
    new = ChartedEvent(new_id(), stay_id, "", kind, at, act.now, act.by, posture, note)
    return _append(act, replace(new, findings=findings, wound=wound, risk=risk))


def correct(
    act: Act,
    event_id: str,
    kind: ChartKind | None,
    *,
    time: float | None = None,
    **given: object,
) -> ChartedEvent:
    """Add an entry that replaces an earlier one. With no `kind` it only strikes that one out.

    `given` has any of the details that `chart` takes. What is not given stays as it was.
    """
    old = history.charted_event(act.db, act.settings, event_id)
    if old.corrected_by:
        raise ConflictError("that entry has been corrected already; correct the correction")
    at = old.time if time is None else act.time_within(act.recorded_stay(old.stay_id), time)
    kept = ("note", "posture", *_KIND_OF_DETAIL) if kind is old.kind else ("note",) if kind else ()
    details = {name: getattr(old, name) for name in kept} | given
    new = ChartedEvent(new_id(), old.stay_id, "", kind, at, act.now, act.by, corrects=old.id)
    new = replace(new, **details)
    later = _later_stagings(act, old, new.wound) if new.wound else []
    made = _append(act, new, old)
    for entry in later:
        again = replace(entry, id=new_id(), recorded_at=act.now, by=act.by, corrects=entry.id)
        _append(act, again, entry)
    return made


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
    stay = act.current_stay(stay_id)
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
    running = act.monitor(stay.bed).folded.state.pause
    at = act.time_within(stay, time)
    if running is None or not running.lasts(at):
        raise ConflictError("that stay is not paused")
    ended = replace(running, ended_at=(at := max(at, running.start)), ended_by=act.by)
    entries.end_pause(act.db, running.id, at, act.by)
    _follow(act, stay, at)
    return act.clock.shown(ended)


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


def _place(act: Act, stay_id: str, at: float) -> Occupancy:
    theirs = facts.occupancies(act.db, [stay_id])[stay_id]
    if not theirs:
        raise ConflictError("that stay has ended")
    return next((place for place in reversed(theirs) if place.start <= at), theirs[0])


def _later_stagings(act: Act, old: ChartedEvent, right: WoundEntry) -> list[ChartedEvent]:
    """The entries that must follow when a wound's first one gets another site or origin."""
    if old.wound is None or replace(old.wound, stage=right.stage) == right:
        return []
    rest = {w.stagings[0].id: w.stagings[1:] for w in _wounds(act, old.stay_id) if w.stagings}
    return [
        replace(
            history.charted_event(act.db, act.settings, each.id),
            wound=replace(right, stage=each.stage),
        )
        for each in rest.get(old.id, ())
    ]


def _wounds(act: Act, stay_id: str) -> list[Wound]:
    return outcomes.assessments_by_stay(act.db, [act.recorded_stay(stay_id)])[stay_id][0]


def _check(event: ChartedEvent) -> None:
    if event.posture is not None and event.posture not in SURFACE_OF:
        raise InvalidError(f"a patient cannot be put in the posture {event.posture}")
    for name, kind in _KIND_OF_DETAIL.items():
        is_given = getattr(event, name) is not None
        if is_given and event.kind is not kind:
            raise InvalidError(f"`{name}` belongs only to an entry of the kind {kind}")
        if not is_given and event.kind is kind and kind is not ChartKind.SKIN_CHECKED:
            raise InvalidError(f"an entry of the kind {kind} needs `{name}`")
    if event.findings == {}:
        raise InvalidError("give a finding for at least one site")
    if event.risk:
        check_risk(event.risk)


def _for_clocks(event: ChartedEvent | None) -> object:
    """All of an entry that a clock can depend on."""
    if event is None or not event.bears_on_clocks:
        return None
    return event.kind, event.time, event.posture, set(event.findings or ())


def _append(act: Act, event: ChartedEvent, old: ChartedEvent | None = None) -> ChartedEvent:
    _check(event)
    place = _place(act, event.stay_id, event.time)
    of_bed = place.bed if place.anonymous else None
    add(act.db, tables.charted, [replace(event, bed=place.bed)], of_bed=of_bed)
    if event.wound and event.wound.stage is Stage.HEALED:
        wounds = _wounds(act, event.stay_id)
        if (event.wound.site, event.time) not in ((w.site, w.healed_at) for w in wounds):
            raise InvalidError("no wound is recorded at that site by that time, so none can heal")
    since = min(event.time, (old or event).time)
    act.changed([event.stay_id], since, keep_opening=_for_clocks(event) == _for_clocks(old))
    return act.clock.shown(history.charted_event(act.db, act.settings, event.id))


def _until(act: Act, start: float, duration_s: float) -> float:
    longest_s = act.settings.care.longest_pause.total_seconds()
    if not 0 < duration_s <= longest_s:
        raise InvalidError(f"a pause must last more than zero, and at most {in_words(longest_s)}")
    return start + duration_s


def _append_pause(act: Act, stay: Stay, new: Pause, since: float) -> Pause:
    place = _place(act, stay.id, new.start)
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
