"""Gathering the records for the handover and ward reports.

A report is on one clock, that of its end, so a stepped clock leaves no hole and no overlap in it.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence

from msgspec.structs import replace
from sqlalchemy import Connection

from smartbed_core.settings import Settings
from smartbed_service.actions import board
from smartbed_service.care import reports, view
from smartbed_service.care.errors import InvalidError, NotFoundError
from smartbed_service.care.limits import limits_of
from smartbed_service.care.records import (
    NEVER,
    Alert,
    Change,
    Episode,
    Handover,
    Stay,
    Totals,
    WardReport,
)
from smartbed_service.store import alerts, facts, history, moves, outcomes, poses
from smartbed_service.store.clock import clock_of

_LONGEST_DAYS = 366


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
    offset_s = _Period(db, start, end).offset_s
    first, last = report.start - offset_s, report.end - offset_s
    samples = poses.restlessness(db, stay_id, first, last, reports.RESTLESSNESS_STEPS)
    shown = ((at + offset_s, value) for at, value in samples)
    return replace(report, restlessness=reports.restlessness_trace(shown, report.start, report.end))


def handovers(
    db: Connection,
    settings: Settings,
    stay_ids: Sequence[str],
    *,
    start: float | None = None,
    end: float | None = None,
) -> list[Handover]:
    """Each stay's report, by default of its last shift. The times are cut to the stay's own."""
    period = _Period(db, start, end)
    if not stay_ids:
        return []
    stays, shift_s = _Stays(db, settings, stay_ids, period.now), settings.care.shift.total_seconds()
    spans = {id_: period.of_stay(stay, shift_s) for id_, stay in stays.by_id.items()}
    first, last = min(span[0] for span in spans.values()), max(span[1] for span in spans.values())
    episodes, open_then = stays.episodes(first, last), stays.alerts(first, last)
    charted = history.charted_by_stay(db, settings, stay_ids, first, last)
    pauses = history.pauses_by_stay(db, stay_ids, first, last)
    corrected_pauses = history.pauses_by_stay(db, stay_ids, first, last, standing=False)
    plans, moved = facts.plans(db, stay_ids), moves.of_stays(db, stay_ids)
    turns = outcomes.turns_by_stay(db, stay_ids, first, last, stays.folded)
    shear = outcomes.shear_by_stay(db, stay_ids, first, last, stays.folded)
    answered = {
        a.id for theirs in open_then.values() for a in theirs if a.acknowledged_by or a.resolved_by
    }
    answers = alerts.events_of(db, answered, Change.ACKNOWLEDGED, Change.RESOLVED)

    def report(stay: Stay) -> Handover:
        since, until = spans[stay.id]
        theirs = {a.id: a for a in open_then[stay.id] if _was_open(a, since, until)}
        records = reports.Records(
            episodes[stay.id],
            list(theirs.values()),
            [event for event in charted[stay.id] if since <= event.time <= until],
            pauses[stay.id],
            history.with_origins(moved[stay.id]) if stay.patient else (),
            plans[stay.id],
            [event for event in answers if event.by and event.alert.id in theirs],
            corrected_pauses[stay.id],
            turns=turns[stay.id],
            shear=shear[stay.id],
        )
        state = stays.states.get(stay.id)
        usual_s = state.turn_every_s if state else settings.care.turn_every.total_seconds()
        turn_every_s = stay.plan.turn_every_s or usual_s
        return reports.handover(stay, since, until, turn_every_s, records, state)

    return period.clock.shown([report(stays.by_id[id_]) for id_ in stay_ids], as_of=period.end)


def ward_report(
    db: Connection, settings: Settings, start: float, end: float, beds: Sequence[str] | None = None
) -> WardReport:
    """Totals for these beds, or for all, over whoever was in each."""
    period = _Period(db, start, end)
    start = start - period.offset_s
    end = max(period.end, start)
    chosen = settings.beds if beds is None else [board.bed_settings(settings, b) for b in beds]
    parts: dict[str, list[Totals]] = {bed.id: [] for bed in chosen}
    occupied = moves.occupancies_in(db, parts, start).values()
    occupancies = [each for theirs in occupied for each in theirs if each.start < end]
    stays = _Stays(db, settings, {occupancy.stay_id for occupancy in occupancies}, period.now)
    episodes = stays.episodes(start, end)
    charted = history.charted_by_stay(db, settings, stays.by_id, start, end)
    for occupancy in occupancies:
        stay = stays.by_id[occupancy.stay_id]
        since, until = max(occupancy.start, start), min(occupancy.end or end, end)
        if since < until:
            pieces = reports.timeline(stay, episodes[stay.id], since, until)
            events = [event for event in charted[stay.id] if since <= event.time < until]
            parts[occupancy.bed].append(reports.totals(stay, pieces, (), events))
    for bed, counts in alerts.counts_by_bed(db, start, end).items():
        if bed in parts:
            parts[bed].append(Totals(alerts=counts))
    by_bed = {bed: reports.summed(totals) for bed, totals in parts.items()}
    report = WardReport(start=start, end=end, totals=reports.summed(by_bed.values()), beds=by_bed)
    return period.clock.shown(report, as_of=end)


def timeline(
    db: Connection, settings: Settings, stay_id: str, start: float, end: float
) -> list[Episode]:
    """A stay's episodes as its handover has them, over any length of the record's time."""
    stays = _Stays(db, settings, [stay_id], clock_of(db).now())
    return reports.timeline(stays.by_id[stay_id], stays.episodes(start, end)[stay_id], start, end)


class _Period:
    """The times that were asked for, on the record's time."""

    def __init__(self, db: Connection, start: float | None, end: float | None) -> None:
        if start is not None and end is not None and not 0 <= end - start <= _LONGEST_DAYS * 86400:
            raise InvalidError(
                f"a report must end after it starts, and within {_LONGEST_DAYS} days"
            )
        self.clock = clock_of(db)
        self.now = self.clock.now()
        self.end = self.now if end is None else min(self.clock.recorded(end), self.now)
        self.offset_s = self.clock.offset_at(self.end)
        self._start = None if start is None else start - self.offset_s

    def of_stay(self, stay: Stay, usual_s: float) -> tuple[float, float]:
        until = min(stay.end or NEVER, self.end)
        since = until - usual_s if self._start is None else self._start
        return min(max(since, stay.start), until), until


class _Stays:
    """Some stays, and their records in a few queries however many the stays are."""

    def __init__(
        self, db: Connection, settings: Settings, ids: Collection[str], now: float
    ) -> None:
        self._db = db
        self.by_id = history.recorded_stays(db, ids)
        if self.by_id.keys() != set(ids):
            raise NotFoundError("there is no such stay")
        blocks = settings.beds_by_id
        beds = [stay.bed for stay in self.by_id.values() if stay.end is None and stay.bed in blocks]
        found = board.monitors(db, limits_of(settings.care), beds, now).items()
        self.folded = {monitor.stay.id: monitor.folded for _, (monitor, _) in found}
        self.states = {
            m.stay.id: view.bed_state(m, blocks[bed].ward, now, on) for bed, (m, on) in found
        }

    def episodes(self, start: float, end: float) -> defaultdict[str, list[Episode]]:
        """The cache holds all but the latest, which time and a silent worker also change."""
        found = history.episodes_by_stay(self._db, self.by_id, start, end)
        for stay_id, folded in self.folded.items():
            since = folded.episodes[0].start if folded.episodes else NEVER
            found[stay_id] = [e for e in found[stay_id] if e.start < since] + folded.episodes
        return found

    def alerts(self, start: float, end: float) -> defaultdict[str, list[Alert]]:
        """Each stay's own, and the technical ones of its beds while it was in them."""
        places = [o for theirs in facts.occupancies(self._db, self.by_id).values() for o in theirs]
        found: defaultdict[str, list[Alert]] = defaultdict(list)
        for alert in alerts.open_between(self._db, self.by_id, {o.bed for o in places}, start, end):
            there = (o for o in places if o.bed == alert.bed)
            exposed = {o.stay_id for o in there if _was_open(alert, o.start, o.end or end)}
            for stay_id in {alert.stay_id} if alert.stay_id else exposed:
                found[stay_id].append(alert)
        return found


def _was_open(alert: Alert, start: float, end: float) -> bool:
    return alert.raised_at <= end and (alert.resolved_at or NEVER) > start
