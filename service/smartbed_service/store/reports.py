"""Gathering the records for the handover and ward reports."""

import time
from collections import defaultdict
from collections.abc import Collection, Sequence

from msgspec.structs import replace
from sqlalchemy import BigInteger, Connection, bindparam, cast, func, select

from smartbed_core.settings import Settings
from smartbed_service.care import reports
from smartbed_service.care.errors import InvalidError
from smartbed_service.care.limits import limits_of
from smartbed_service.care.records import (
    Alert,
    AlertKind,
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

_POSE = tables.poses.c
_SINCE_MS = cast((_POSE.time - bindparam("start")) * 1000, BigInteger)
_RESTLESSNESS = (
    select(func.avg(_POSE.time), func.max(_POSE.restlessness))
    .where(_POSE.stay_id == bindparam("stay_id"))
    .where(_POSE.time.between(bindparam("start"), bindparam("end")))
    .group_by(_SINCE_MS // bindparam("step_ms", type_=BigInteger))
)


def handover(
    db: Connection,
    settings: Settings,
    stay_id: str,
    *,
    start: float | None = None,
    end: float | None = None,
) -> Handover:
    """One stay's report, with its restlessness. That reads every pose, too slow for a ward."""
    (report,) = handovers(db, settings, [stay_id], start=start, end=end)
    return replace(report, restlessness=_restlessness(db, stay_id, report.start, report.end))


def handovers(
    db: Connection,
    settings: Settings,
    stay_ids: Sequence[str],
    *,
    start: float | None = None,
    end: float | None = None,
) -> list[Handover]:
    """Each stay's report, by default of its last shift. The times are cut to the stay's own."""
    if start is not None and end is not None:
        _check_span(start, end)
    if not stay_ids:
        return []
    stays = _Stays(db, settings, stay_ids)
    spans = {stay_id: stays.span(stay_id, start, end) for stay_id in stay_ids}
    first, last = min(span[0] for span in spans.values()), max(span[1] for span in spans.values())
    episodes = stays.episodes(first, last)
    # Alerts, charting and pauses keep the times that the clock showed, however it has moved.
    slack_s = max(map(stays.stepped_s, stay_ids))
    first, last = first - slack_s, last + slack_s
    alerts, charted = stays.alerts(first, last), stays.charted(first, last)
    query = history.pauses_query(first, last).where(tables.pauses.c.stay_id.in_(stay_ids))
    pauses = fetch(db, query, Pause)

    def report(stay: Stay) -> Handover:
        since, until = spans[stay.id]
        early, late = since - stays.stepped_s(stay.id), until + stays.stepped_s(stay.id)
        theirs = [alert for alert in alerts[stay.id] if _was_open(alert, early, late)]
        return reports.handover(
            stay,
            since,
            until,
            limits_of(settings.care).interval_s(stay.plan),
            episodes=episodes[stay.id],
            alerts=theirs,
            raised=[alert for alert in theirs if alert.raised_at >= early],
            charted=[event for event in charted[stay.id] if early <= event.time <= late],
            pauses=[pause for pause in pauses if pause.stay_id == stay.id],
            state=stays.states.get(stay.id),
        )

    return [report(stays.by_id[stay_id]) for stay_id in stay_ids]


def ward_report(
    db: Connection, settings: Settings, start: float, end: float, beds: Sequence[str] | None = None
) -> WardReport:
    """Totals for these beds, or for all, over whoever was in each."""
    _check_span(start, end)
    end = max(min(end, time.time()), start)
    chosen = settings.beds if beds is None else [board.bed_settings(settings, b) for b in beds]
    parts: dict[str, list[Totals]] = {bed.id: [] for bed in chosen}
    placed = tables.placements.c
    there = during(placed.start + placed.stepped_s, placed.end, start, end)
    stay_ids = set(db.scalars(select(placed.stay_id).where(placed.bed.in_(parts), *there)))
    stays = _Stays(db, settings, stay_ids)
    episodes, charted = stays.episodes(start, end), stays.charted(start, end)
    for stay in stays.by_id.values():
        for placement in reports.on_one_clock(stays.placements[stay.id]):
            since, until = max(placement.start, start), min(placement.end or end, end)
            if placement.bed in parts and since < until:
                pieces = reports.timeline(stay, episodes[stay.id], since, until)
                events = [event for event in charted[stay.id] if since <= event.time < until]
                parts[placement.bed].append(reports.totals(stay, pieces, (), events))
    alert = tables.alerts.c
    raised = select(alert.bed, alert.kind, func.count()).group_by(alert.bed, alert.kind)
    for bed, kind, count in db.execute(raised.where(alert.raised_at.between(start, end))):
        if bed in parts:
            parts[bed].append(Totals(alerts={AlertKind(kind): count}))
    by_bed = {bed: reports.summed(totals) for bed, totals in parts.items()}
    return WardReport(start=start, end=end, totals=reports.summed(by_bed.values()), beds=by_bed)


class _Stays:
    """Some stays, and their records in a few queries however many the stays are."""

    def __init__(self, db: Connection, settings: Settings, ids: Collection[str]) -> None:
        self._db = db
        self._settings = settings
        self.by_id = history.stays_by_id(db, ids)
        beds = [stay.bed for stay in self.by_id.values() if stay.end is None]
        states = board.bed_states(db, settings, [b for b in beds if b in settings.beds_by_id])
        self.states = {state.stay.id: state for state in states}
        self.placements: defaultdict[str, list[Placement]] = defaultdict(list)
        query = select(tables.placements).where(tables.placements.c.stay_id.in_(ids))
        for placement in fetch(db, query.order_by("seq"), Placement):
            self.placements[placement.stay_id].append(placement)

    def stepped_s(self, stay_id: str) -> float:
        return sum(abs(placement.stepped_s) for placement in self.placements[stay_id])

    def span(self, stay_id: str, start: float | None, end: float | None) -> tuple[float, float]:
        stay = self.by_id[stay_id]
        began = stay.start + sum(placement.stepped_s for placement in self.placements[stay_id])
        until = min(stay.end or time.time(), float("inf") if end is None else end)
        if start is None:
            start = until - self._settings.care.shift.total_seconds()
        return min(max(start, began), until), until

    def episodes(self, start: float, end: float) -> defaultdict[str, list[Episode]]:
        found = history.episodes_by_stay(self._db, self.by_id, start, end)
        for stay_id in filter(self.stepped_s, self.by_id):
            query = select(tables.episodes).where(tables.episodes.c.stay_id == stay_id)
            found[stay_id] = reports.on_one_clock(fetch(self._db, query.order_by("seq"), Episode))
        # With no care worker, an episode is still open in the store but nobody is observing.
        for stay_id, state in self.states.items():
            last = found[stay_id][-1] if found[stay_id] else None
            if last and state.unobserved_since and last.end is None and last.gap is None:
                found[stay_id][-1] = replace(last, end=state.unobserved_since)
        return found

    def alerts(self, start: float, end: float) -> defaultdict[str, list[Alert]]:
        placements = [each for theirs in self.placements.values() for each in theirs]
        alert = tables.alerts.c
        theirs = alert.stay_id.in_(self.by_id) | alert.bed.in_({p.bed for p in placements})
        then = during(alert.raised_at, alert.resolved_at, start, end)
        found: defaultdict[str, list[Alert]] = defaultdict(list)
        for item in fetch(self._db, select(tables.alerts).where(theirs, *then), Alert):
            there = (p for p in placements if p.bed == item.bed)
            exposed = {p.stay_id for p in there if _was_open(item, p.earliest, p.end or end)}
            for stay_id in {item.stay_id} if item.stay_id else exposed:
                found[stay_id].append(item)
        return found

    def charted(self, start: float, end: float) -> defaultdict[str, list[ChartedEvent]]:
        column = tables.charted.c
        query = history.charted_query().where(column.stay_id.in_(self.by_id))
        rows = self._db.execute(query.where(column.time.between(start, end))).all()
        found: defaultdict[str, list[ChartedEvent]] = defaultdict(list)
        for event in history.as_charted(self._db, self._settings, rows):
            found[event.stay_id].append(event)
        return found


def _check_span(start: float, end: float) -> None:
    if not 0 <= end - start <= _LONGEST_DAYS * 86400:
        raise InvalidError(f"a report must end after it starts, and within {_LONGEST_DAYS} days")


def _was_open(alert: Alert, start: float, end: float) -> bool:
    return alert.raised_at <= end and (alert.resolved_at is None or alert.resolved_at > start)


def _restlessness(
    db: Connection, stay_id: str, start: float, end: float
) -> tuple[tuple[float, float], ...]:
    step_ms = max(round((end - start) * 1000 / reports.RESTLESSNESS_STEPS), 1)
    values = {"stay_id": stay_id, "start": start, "end": end, "step_ms": step_ms}
    samples = ((at, value) for at, value in db.execute(_RESTLESSNESS, values))
    return reports.restlessness_trace(samples, start, end)
