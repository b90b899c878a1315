"""Alerts and their history. What is read for people has the system clock's times."""

from collections.abc import Collection, Sequence

import msgspec
from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, and_, func, insert, or_, select, true

from smartbed_service.care.alerts.changes import OPENING
from smartbed_service.care.records import Alert, AlertEvent, AlertKind, AlertState, Change, MoveKind
from smartbed_service.store import bed_days, facts, tables
from smartbed_service.store.clock import clock_of
from smartbed_service.store.paging import Page, during, page
from smartbed_service.store.people.present_beds import within
from smartbed_service.store.rows import (
    AnyRow,
    AnySelect,
    as_records,
    as_rows,
    by_key,
    correction_id,
    fetch,
    fetch_one,
    put,
)

_HISTORY = select(tables.alert_events).order_by("seq")
_OPEN = select(tables.alerts).where(tables.alerts.c.resolved_at.is_(None))
_ANSWERS = (Change.ACKNOWLEDGED, Change.PAUSED, Change.RESOLVED)


def alert(db: Connection, alert_id: str) -> Alert:
    """One alert, or NotFoundError."""
    return clock_of(db).shown(recorded_alert(db, alert_id))


def recorded_alert(db: Connection, alert_id: str) -> Alert:
    """The same on the record's time, for changing it."""
    return fetch_one(
        db, select(tables.alerts).where(tables.alerts.c.id == alert_id), Alert, "alert"
    )


def alerts(
    db: Connection,
    *,
    bed: str | None = None,
    stay_id: str | None = None,
    states: Collection[AlertState] = (),
    kind: AlertKind | None = None,
    in_beds: Collection[str] | None = None,
    start: float | None = None,
    end: float | None = None,
    cursor: str | None = None,
    limit: int = 100,
) -> Page[Alert]:
    """Alerts that were open between these times, newest first.

    A bed's are its current stay's and any open exit. A stay's include its beds' technical ones.
    """
    column, clock = tables.alerts.c, clock_of(db)
    then = during(column.raised_at, column.resolved_at, clock.recorded(start), clock.recorded(end))
    query = select(tables.alerts).where(*then, within(tables.alerts, in_beds))
    if bed is not None:
        current = db.scalar(select(tables.beds.c.stay_id).where(tables.beds.c.id == bed))
        # An exit stays in the bed that its patient got up from.
        is_exit = (column.bed == bed) & (column.kind == AlertKind.BED_EXIT)
        query = query.where(_of_stay(db, current or "") | (is_exit & column.resolved_at.is_(None)))
    if stay_id is not None:
        query = query.where(_of_stay(db, stay_id))
    if states:
        query = query.where(column.state.in_(states))
        if AlertState.RESOLVED not in states:
            # Through the small index of open alerts, whatever order is asked for.
            is_open = tables.alerts.alias().c
            query = query.where(
                column.seq.in_(select(is_open.seq).where(is_open.resolved_at.is_(None)))
            )
    if kind is not None:
        query = query.where(column.kind == kind)

    def convert(rows: Sequence[AnyRow]) -> list[Alert]:
        return clock.shown(as_records(rows, Alert))

    return page(db, query, [column.seq], convert, cursor, limit, descending=True)


def open_alerts(db: Connection) -> list[Alert]:
    """Every alert that is not resolved, oldest first."""
    return clock_of(db).shown(sorted(fetch(db, _OPEN, Alert), key=lambda alert: alert.raised_at))


def alert_history(db: Connection, alert_id: str) -> list[AlertEvent]:
    """All that has happened to an alert, oldest first."""
    table = tables.alert_events
    query = select(table).where(table.c.alert_id == alert_id).order_by("seq")
    return clock_of(db).shown(fetch(db, query, AlertEvent))


def alert_events(db: Connection, after: int, limit: int = 500) -> list[AlertEvent]:
    """The history of all alerts past this `seq`. A reader that keeps its last one misses none."""
    table = tables.alert_events
    query = select(table).where(table.c.seq > after).order_by("seq").limit(limit)
    events = fetch(db, query, AlertEvent)
    return events and clock_of(db).shown(events)


def last_alert_event(db: Connection) -> int:
    """The latest `seq`, or 0."""
    return db.scalar(select(func.max(tables.alert_events.c.seq))) or 0


def of_mat(db: Connection, mat: str, beds: Collection[str] | None, limit: int) -> list[Alert]:
    """The technical alerts that were open where this mat lay, in these beds or any."""
    column, placed = tables.alerts.c, tables.placements.c
    there = select(placed.mat).where(
        placed.mat == mat,
        placed.bed == column.bed,
        placed.end.is_(None) | (placed.end > column.raised_at),
        column.resolved_at.is_(None) | (column.resolved_at > placed.start),
    )
    query = select(tables.alerts).where(there.exists())
    query = query.where(column.stay_id.is_(None), true() if beds is None else column.bed.in_(beds))
    return clock_of(db).shown(fetch(db, query.order_by(column.seq.desc()).limit(limit), Alert))


def open_in_beds(db: Connection, beds: Collection[str]) -> dict[str, list[Alert]]:
    """Each bed's open alerts, on the record's time."""
    return by_key(db, _OPEN.where(tables.alerts.c.bed.in_(beds)), "bed", Alert)


def open_of_stays(db: Connection, stay_ids: Collection[str]) -> list[Alert]:
    """These stays' open patient alerts, on the record's time."""
    return fetch(db, _OPEN.where(tables.alerts.c.stay_id.in_(stay_ids)), Alert)


def latest_of_each_kind(
    db: Connection, beds: Collection[str], stay_ids: Collection[str]
) -> list[Alert]:
    """The last alert of each kind and surface of these stays, and of these beds' equipment."""
    column = tables.alerts.alias().c
    last = select(func.max(column.seq))
    of_stays = last.where(column.stay_id.in_(stay_ids)).group_by(
        column.stay_id, column.kind, column.surface
    )
    of_beds = last.where(column.bed.in_(beds), column.stay_id.is_(None)).group_by(
        column.bed, column.kind
    )
    return fetch(
        db, select(tables.alerts).where(tables.alerts.c.seq.in_(of_stays.union(of_beds))), Alert
    )


def last_exits(db: Connection, stay_ids: Collection[str]) -> list[Alert]:
    """These stays' last resolved exit in each bed."""
    column = tables.alerts.alias().c
    last = (
        select(func.max(column.seq))
        .where(column.stay_id.in_(stay_ids), column.kind == AlertKind.BED_EXIT)
        .where(column.resolved_at.is_not(None))
        .group_by(column.stay_id, column.bed)
    )
    return fetch(db, select(tables.alerts).where(tables.alerts.c.seq.in_(last)), Alert)


def open_between(
    db: Connection,
    stay_ids: Collection[str],
    beds: Collection[str],
    start: float,
    end: float,
    kind: AlertKind | None = None,
) -> list[Alert]:
    """Those of these stays or these beds' equipment that were open then, on the record's time."""
    column = tables.alerts.c
    # Each of the four is one range of an index.
    ranges = (
        and_(whose, lasting)
        for whose in (column.stay_id.in_(stay_ids), column.stay_id.is_(None) & column.bed.in_(beds))
        for lasting in (column.resolved_at > start, column.resolved_at.is_(None))
    )
    wanted = column.raised_at <= end, column.kind == kind if kind else true()
    left = _left_open(stay_ids).where(*during(column.raised_at, column.resolved_at, start, None))
    own = select(tables.alerts).where(or_(*ranges))
    return [found for query in (own, left) for found in fetch(db, query.where(*wanted), Alert)]


def raised_between(
    db: Connection, stay_ids: Collection[str], beds: Collection[str], start: float, end: float
) -> Sequence[AnyRow]:
    """The bed, stay, time and kind of each such alert, oldest first, and when it was answered."""
    column, event = tables.alerts.c, tables.alert_events.c
    answered = select(func.min(event.time)).where(
        event.alert_id == column.id, event.change.in_(_ANSWERS)
    )
    query = select(*column["first_bed", "stay_id", "raised_at", "kind"], answered.scalar_subquery())
    theirs = column.stay_id.in_(stay_ids) | column.first_bed.in_(beds)
    then = during(column.raised_at, column.raised_at, start, end)
    return db.execute(query.where(theirs, *then).order_by(column.raised_at)).all()


def beds_with_open(db: Connection) -> set[str]:
    """The beds that have an open alert."""
    return set(db.scalars(_OPEN.with_only_columns(tables.alerts.c.bed)))


def by_ids(db: Connection, ids: Collection[str]) -> list[Alert]:
    """These alerts, on the record's time."""
    return fetch(db, select(tables.alerts).where(tables.alerts.c.id.in_(ids)), Alert)


def events_of(db: Connection, ids: Collection[str]) -> list[AlertEvent]:
    """The history of these alerts, on the record's time."""
    return fetch(db, _HISTORY.where(tables.alert_events.c.alert_id.in_(ids)), AlertEvent)


def answers_to(db: Connection, ids: Collection[str]) -> list[AlertEvent]:
    """How staff acknowledged and ended these alerts, on the record's time."""
    event = tables.alert_events.c
    is_answer = event.change.in_((Change.ACKNOWLEDGED, Change.RESOLVED)) & (event.by != "")
    found = fetch(db, _HISTORY.where(event.alert_id.in_(ids), is_answer), AlertEvent)
    ends, entered_at = {e.time for e in found if e.alert.resolved_at}, tables.moves.c.recorded_at
    moved = set(db.scalars(select(entered_at).where(entered_at.in_(ends)))) if ends else ()
    return [replace(event, by_move=event.time in moved) for event in found]


def write_events(db: Connection, events: Sequence[AlertEvent]) -> list[AlertEvent]:
    """Change the alerts and add to their history. It gives the events with their `seq`."""
    if not events:
        return []
    latest = as_rows({event.alert.id: event.alert for event in events}.values(), tables.alerts)
    put(db, tables.alerts.c.id, [row | {"first_bed": row["bed"]} for row in latest], "first_bed")
    counted = (e.alert for e in events if e.change in (*OPENING, *_ANSWERS))
    bed_days.forget(db, {(each.stay_id or "", each.bed, each.raised_at) for each in counted})
    history = tables.alert_events
    rows = [
        {
            "alert_id": event.alert.id,
            "change": event.change.value,
            "time": event.time,
            "by": event.by,
            "alert": _without_blanks(event.alert),
        }
        for event in events
    ]
    added = insert(history).returning(history.c.seq, sort_by_parameter_order=True)
    return [replace(e, seq=seq) for e, seq in zip(events, db.scalars(added, rows), strict=True)]


def _without_blanks(alert: Alert) -> dict[str, object]:
    fields = msgspec.to_builtins(alert).items()
    return {name: value for name, value in fields if value or name == "stay_id"}


def _of_stay(db: Connection, stay_id: str) -> ColumnElement[bool]:
    column = tables.alerts.c
    technical = (
        and_(
            column.bed == placed.bed,
            column.kind.in_([kind for kind in AlertKind if kind.technical]),
            *during(column.raised_at, column.resolved_at, placed.start, placed.end),
        )
        for placed in facts.occupancies(db, [stay_id])[stay_id]
    )
    left = _left_open([stay_id]).with_only_columns(column.seq).correlate(None)
    return or_(column.stay_id == stay_id, column.seq.in_(left), *technical)


def _left_open(stay_ids: Collection[str]) -> AnySelect:
    """These stays' alerts that a discharge left open, for a body that was still in the bed."""
    column, move = tables.alerts.c, tables.moves.c
    return (
        select(*(each for each in column if each is not column.stay_id), move.stay_id)
        .join_from(tables.moves, tables.alerts, column.stay_id == move.opens)
        .where(move.stay_id.in_(stay_ids), move.kind == MoveKind.DISCHARGED, ~move.struck)
        .where(correction_id(tables.moves).is_(None), column.raised_at < move.time)
    )
