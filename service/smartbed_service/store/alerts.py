"""Reading alerts and their history."""

from collections.abc import Collection
from functools import partial

from sqlalchemy import ColumnElement, Connection, and_, func, or_, select

from smartbed_service.care.records import Alert, AlertEvent, AlertKind, AlertState
from smartbed_service.store import history, tables
from smartbed_service.store.paging import Page, during, page
from smartbed_service.store.rows import as_records, fetch, fetch_by_id


def alert(db: Connection, alert_id: str) -> Alert:
    """One alert, or NotFoundError."""
    return fetch_by_id(db, tables.alerts, alert_id, Alert, "alert")


def alerts(
    db: Connection,
    *,
    bed: str | None = None,
    stay_id: str | None = None,
    states: Collection[AlertState] = (),
    kind: AlertKind | None = None,
    start: float | None = None,
    end: float | None = None,
    cursor: str | None = None,
    limit: int = 100,
) -> Page[Alert]:
    """Alerts that were open between these times, newest first.

    A bed's are those of its current stay. A stay's include the technical ones of its beds.
    """
    column = tables.alerts.c
    query = select(tables.alerts).where(*during(column.raised_at, column.resolved_at, start, end))
    if bed is not None:
        current = db.scalar(select(tables.beds.c.stay_id).where(tables.beds.c.id == bed))
        query = query.where(_of_stay(db, current or ""))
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
    convert = partial(as_records, kind=Alert)
    return page(db, query, [column.seq], convert, cursor, limit, descending=True)


def open_alerts(db: Connection) -> list[Alert]:
    """Every alert that is not resolved, oldest first."""
    query = select(tables.alerts).where(tables.alerts.c.resolved_at.is_(None))
    return sorted(fetch(db, query, Alert), key=lambda alert: alert.raised_at)


def alert_history(db: Connection, alert_id: str) -> list[AlertEvent]:
    """All that has happened to an alert, oldest first."""
    table = tables.alert_events
    return fetch(db, select(table).where(table.c.alert_id == alert_id).order_by("seq"), AlertEvent)


def alert_events(db: Connection, after: int, limit: int = 500) -> list[AlertEvent]:
    """The history of all alerts past this `seq`. A reader that keeps its last one misses none."""
    table = tables.alert_events
    query = select(table).where(table.c.seq > after).order_by("seq").limit(limit)
    return fetch(db, query, AlertEvent)


def last_alert_event(db: Connection) -> int:
    """The latest `seq`, or 0."""
    return db.scalar(select(func.max(tables.alert_events.c.seq))) or 0


def _of_stay(db: Connection, stay_id: str) -> ColumnElement[bool]:
    column = tables.alerts.c
    technical = (
        and_(
            column.bed == placed.bed,
            column.kind.in_([kind for kind in AlertKind if kind.technical]),
            *during(column.raised_at, column.resolved_at, placed.earliest, placed.end),
        )
        for placed in history.placements(db, stay_id)
    )
    return or_(column.stay_id == stay_id, *technical)
