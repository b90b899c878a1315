"""Reading stays, episodes, charting and pauses. A list's times run from `start` up to `end`."""

import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import partial

from msgspec.structs import replace
from sqlalchemy import Connection, case, func, select

from smartbed_core.settings import Settings
from smartbed_service.care.errors import NotFoundError
from smartbed_service.care.records import (
    ChartedEvent,
    ChartKind,
    Episode,
    Pause,
    PauseReason,
    Placement,
    Stay,
)
from smartbed_service.care.reports import sensed
from smartbed_service.store import tables
from smartbed_service.store.paging import Page, during, page
from smartbed_service.store.rows import (
    STAY_COLUMNS,
    AnyRow,
    AnySelect,
    as_records,
    as_stay,
    fetch,
    fetch_by_id,
)


def stay(db: Connection, stay_id: str) -> Stay:
    """One stay, or NotFoundError."""
    return stays_by_id(db, [stay_id])[stay_id]


def stays_by_id(db: Connection, stay_ids: Collection[str]) -> dict[str, Stay]:
    """All of these stays, or NotFoundError."""
    rows = db.execute(select(*STAY_COLUMNS).where(tables.stays.c.id.in_(stay_ids)))
    found = {row.id: as_stay(row) for row in rows}
    if found.keys() != set(stay_ids):
        raise NotFoundError("there is no such stay")
    return found


def placements(db: Connection, stay_id: str) -> list[Placement]:
    """The beds that a stay has been in, oldest first."""
    table = tables.placements
    return fetch(db, select(table).where(table.c.stay_id == stay_id).order_by("seq"), Placement)


def stays(
    db: Connection,
    *,
    bed: str | None = None,
    record_number: str | None = None,
    admitted: bool | None = None,
    current: bool | None = None,
    cursor: str | None = None,
    limit: int = 100,
) -> Page[Stay]:
    """Stays, newest first, but for those with no patient and no body. `bed` is any of a stay's."""
    column, placed = tables.stays.c, tables.placements.c
    named = column.patient_name.is_not(None)
    query = select(*STAY_COLUMNS).where(named | column.body_seen)
    if bed is not None:
        query = query.where(column.id.in_(select(placed.stay_id).where(placed.bed == bed)))
    if record_number is not None:
        query = query.where(column.record_number == record_number)
    if admitted is not None:
        query = query.where(named if admitted else ~named)
    if current is not None:
        query = query.where(column.end.is_(None) if current else column.end.is_not(None))

    def convert(rows: Sequence[AnyRow]) -> list[Stay]:
        return [as_stay(row) for row in rows]

    return page(db, query, [column.seq], convert, cursor, limit, descending=True)


def episode(db: Connection, episode_id: str) -> Episode:
    """One episode, or NotFoundError."""
    return fetch_by_id(db, tables.episodes, episode_id, Episode, "episode")


def episodes(
    db: Connection,
    stay_id: str | None,
    *,
    start: float | None = None,
    end: float | None = None,
    cursor: str | None = None,
    limit: int = 100,
) -> Page[Episode]:
    """The episodes of one stay or of all that overlap these times, oldest first."""
    column = tables.episodes.c
    query = select(tables.episodes).where(*during(column.start, column.end, start, end))
    if stay_id is not None:
        query = query.where(column.stay_id == stay_id)
    return page(db, query, [column.seq], partial(as_records, kind=Episode), cursor, limit)


def episodes_by_stay(
    db: Connection, stay_ids: Collection[str], start: float, end: float
) -> defaultdict[str, list[Episode]]:
    """Every episode of these stays that overlaps these times."""
    column = tables.episodes.c
    theirs = select(tables.episodes).where(column.stay_id.in_(stay_ids), column.start < end)
    found: defaultdict[str, list[Episode]] = defaultdict(list)
    # As two queries, each is one range of the index.
    for lasting in (column.end > start, column.end.is_(None)):
        for item in fetch(db, theirs.where(lasting), Episode):
            found[item.stay_id].append(item)
    return found


def charted_event(db: Connection, settings: Settings, event_id: str) -> ChartedEvent:
    """One charted event, or NotFoundError."""
    rows = db.execute(charted_query().where(tables.charted.c.id == event_id)).all()
    if not rows:
        raise NotFoundError("there is no such charted event")
    return as_charted(db, settings, rows)[0]


def charted(
    db: Connection,
    settings: Settings,
    stay_id: str | None,
    *,
    kind: ChartKind | None = None,
    start: float | None = None,
    end: float | None = None,
    cursor: str | None = None,
    limit: int = 100,
) -> Page[ChartedEvent]:
    """What was charted for one stay or for all, in the order of recording, corrections too."""
    column = tables.charted.c
    query = charted_query().where(*during(column.time, column.time, start, end))
    if stay_id is not None:
        query = query.where(column.stay_id == stay_id)
    if kind is not None:
        query = query.where(column.kind == kind)
    return page(db, query, [column.seq], partial(as_charted, db, settings), cursor, limit)


def charted_query() -> AnySelect:
    """Charted events, each with the id of its correction."""
    table, later = tables.charted, tables.charted.alias()
    # Given a join, PostgreSQL would rather read the whole table.
    correction = select(later.c.id).where(later.c.corrects == table.c.id).scalar_subquery()
    return select(table, correction.label("corrected_by"))


def as_charted(db: Connection, settings: Settings, rows: Sequence[AnyRow]) -> list[ChartedEvent]:
    """Rows of `charted_query`, with what the mat made of each turn."""
    events = as_records(rows, ChartedEvent)
    turns = [event for event in events if event.kind is ChartKind.TURNED]
    if not turns:
        return events
    within_s, now = settings.care.charted_turn_within.total_seconds(), time.time()
    times = [turn.time for turn in turns]
    stay_ids = {turn.stay_id for turn in turns}
    around = episodes_by_stay(db, stay_ids, min(times) - within_s, max(times) + within_s)
    found = {turn.id: sensed(turn, around[turn.stay_id], within_s, now) for turn in turns}
    return [replace(event, sensed=found.get(event.id)) for event in events]


def pauses(
    db: Connection,
    stay_id: str,
    *,
    start: float | None = None,
    end: float | None = None,
    cursor: str | None = None,
    limit: int = 100,
) -> Page[Pause]:
    """A stay's pauses that overlap these times, oldest first."""
    table = tables.pauses
    query = pauses_query(start, end).where(table.c.stay_id == stay_id)
    return page(db, query, [table.c.seq], partial(as_records, kind=Pause), cursor, limit)


def pauses_query(start: float | None, end: float | None) -> AnySelect:
    """Pauses that overlap these times. "In chair" lasts until it is ended."""
    column = tables.pauses.c
    ran_until = case((column.reason == PauseReason.IN_CHAIR, None), else_=column.until)
    last = func.coalesce(column.ended_at, ran_until)
    return select(tables.pauses).where(*during(column.start, last, start, end))
