"""Gathering the records for the handover and ward reports."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace
from sqlalchemy import Connection, func, select

from smartbed_core.settings import Settings
from smartbed_service.care import reports
from smartbed_service.care.errors import InvalidError
from smartbed_service.care.limits import limits_of
from smartbed_service.care.records import (
    Alert,
    AlertKind,
    BedState,
    ChartedEvent,
    Episode,
    Handover,
    Pause,
    Placement,
    Stay,
    Totals,
    WardReport,
)
from smartbed_service.store import board, history, tables
from smartbed_service.store.paging import during
from smartbed_service.store.rows import fetch

_LONGEST_DAYS = 366


def handover(
    db: Connection,
    settings: Settings,
    stay_id: str,
    *,
    start: float | None = None,
    end: float | None = None,
) -> Handover:
    """One stay's report."""
    return handovers(db, settings, [stay_id], start=start, end=end)[0]


def handovers(
    db: Connection,
    settings: Settings,
    stay_ids: Sequence[str],
    *,
    start: float | None = None,
    end: float | None = None,
) -> list[Handover]:
    """Each stay's report, by default of its last shift. The times are cut to the stay's own."""
    if not stay_ids:
        return []
    stays = history.stays_by_id(db, stay_ids)
    now, shift_s = time.time(), settings.care.shift.total_seconds()
    spans = {stay.id: _span(stay, start, end, now, shift_s) for stay in stays.values()}
    first, last = min(span[0] for span in spans.values()), max(span[1] for span in spans.values())
    _check_span(first, last)
    states = _states(db, settings, stays.values())
    episodes = _episodes(db, stays.values(), states, first, last)
    alerts = _alerts_by_stay(db, stay_ids, first, last)
    charted = _charted(db, settings, stay_ids, first, last)
    query = history.pauses_query(first, last).where(tables.pauses.c.stay_id.in_(stay_ids))
    pauses = fetch(db, query, Pause)
    limits = limits_of(settings.care)

    def report(stay: Stay) -> Handover:
        since, until = spans[stay.id]
        return reports.handover(
            stay,
            since,
            until,
            limits.interval_s(stay.plan),
            episodes=episodes[stay.id],
            alerts=[alert for alert in alerts[stay.id] if _was_open(alert, since, until)],
            charted=[event for event in charted[stay.id] if since <= event.time <= until],
            pauses=[pause for pause in pauses if pause.stay_id == stay.id],
            restlessness=_restlessness(db, stay.id, since, until),
            state=states.get(stay.id),
        )

    return [report(stays[stay_id]) for stay_id in stay_ids]


def ward_report(
    db: Connection, settings: Settings, start: float, end: float, beds: Sequence[str] | None = None
) -> WardReport:
    """Totals for these beds, or for all, over whoever was in each."""
    _check_span(start, end)
    end = max(min(end, time.time()), start)
    ids = (
        [*settings.beds_by_id]
        if beds is None
        else [board.bed_settings(settings, b).id for b in beds]
    )
    placed = tables.placements.c
    query = select(tables.placements).where(*during(placed.start, placed.end, start, end))
    placements = fetch(db, query.where(placed.bed.in_(ids)), Placement)
    stays = history.stays_by_id(db, {placement.stay_id for placement in placements})
    episodes = _episodes(db, stays.values(), _states(db, settings, stays.values()), start, end)
    charted = _charted(db, settings, list(stays), start, end)
    parts: dict[str, list[Totals]] = {bed: [] for bed in ids}
    for placement in placements:
        stay = stays[placement.stay_id]
        since, until = max(placement.start, start), min(placement.end or end, end)
        pieces = reports.timeline(stay, episodes[stay.id], since, until)
        events = [event for event in charted[stay.id] if since <= event.time < until]
        parts[placement.bed].append(reports.totals(stay, pieces, (), events))
    alert = tables.alerts.c
    raised = select(alert.bed, alert.kind, func.count()).group_by(alert.bed, alert.kind)
    raised = raised.where(alert.bed.in_(ids), *during(alert.raised_at, alert.raised_at, start, end))
    for bed, kind, count in db.execute(raised):
        parts[bed].append(Totals(alerts={AlertKind(kind): count}))
    by_bed = {bed: reports.summed(totals) for bed, totals in parts.items()}
    return WardReport(start=start, end=end, totals=reports.summed(by_bed.values()), beds=by_bed)


def _check_span(start: float, end: float) -> None:
    if not 0 <= end - start <= _LONGEST_DAYS * 86400:
        raise InvalidError(f"a report must end after it starts, and within {_LONGEST_DAYS} days")


def _span(
    stay: Stay, start: float | None, end: float | None, now: float, shift_s: float
) -> tuple[float, float]:
    if start is not None and end is not None and end < start:
        _check_span(start, end)
    until = min(now if stay.end is None else stay.end, float("inf") if end is None else end)
    since = max(until - shift_s if start is None else start, stay.start)
    return min(since, until), until


def _was_open(alert: Alert, start: float, end: float) -> bool:
    return alert.raised_at <= end and (alert.resolved_at is None or alert.resolved_at > start)


def _states(db: Connection, settings: Settings, stays: Iterable[Stay]) -> dict[str, BedState]:
    beds = [stay.bed for stay in stays if stay.end is None and stay.bed in settings.beds_by_id]
    return {state.stay.id: state for state in board.bed_states(db, settings, beds)}


def _episodes(
    db: Connection, stays: Iterable[Stay], states: dict[str, BedState], start: float, end: float
) -> defaultdict[str, list[Episode]]:
    """With no care worker, an episode is still open in the store but nobody is observing."""
    found = history.episodes_by_stay(db, [stay.id for stay in stays], start, end)
    for stay_id, episodes in found.items():
        state, last = states.get(stay_id), episodes[-1]
        if state and state.unobserved_since and last.end is None and last.gap is None:
            episodes[-1] = replace(last, end=state.unobserved_since)
    return found


def _alerts_by_stay(
    db: Connection, stay_ids: Sequence[str], start: float, end: float
) -> defaultdict[str, list[Alert]]:
    alert, placed = tables.alerts.c, tables.placements.c
    query = select(tables.placements).where(placed.stay_id.in_(stay_ids))
    placements = fetch(db, query.where(*during(placed.start, placed.end, start, end)), Placement)
    theirs = alert.stay_id.in_(stay_ids) | alert.bed.in_({p.bed for p in placements})
    query = select(tables.alerts).where(*during(alert.raised_at, alert.resolved_at, start, end))
    found: defaultdict[str, list[Alert]] = defaultdict(list)
    for item in fetch(db, query.where(theirs), Alert):
        owners = (
            {item.stay_id}
            if item.stay_id
            else {
                p.stay_id
                for p in placements
                if p.bed == item.bed and _was_open(item, p.start, p.end or end)
            }
        )
        for stay_id in owners:
            found[stay_id].append(item)
    return found


def _charted(
    db: Connection, settings: Settings, stay_ids: Sequence[str], start: float, end: float
) -> defaultdict[str, list[ChartedEvent]]:
    column = tables.charted.c
    query = history.charted_query().where(column.stay_id.in_(stay_ids))
    rows = db.execute(query.where(column.time.between(start, end))).all()
    found: defaultdict[str, list[ChartedEvent]] = defaultdict(list)
    for event in history.as_charted(db, settings, rows):
        found[event.stay_id].append(event)
    return found


def _restlessness(
    db: Connection, stay_id: str, start: float, end: float
) -> list[tuple[float, float]]:
    column = tables.poses.c
    step = func.floor((column.time - start) * (reports.RESTLESSNESS_STEPS / (end - start or 1)))
    query = select(func.min(column.time), func.max(column.restlessness)).group_by(step)
    rows = db.execute(
        query.where(column.stay_id == stay_id, *during(column.time, column.time, start, end))
    )
    return [(at, value) for at, value in rows]
