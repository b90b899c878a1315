"""Stays and their lists, for people: times in and out are the system clock's.

A list's times run from `start` up to `end`.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence

from msgspec.structs import replace
from sqlalchemy import Connection, case, func, or_, select

from smartbed_core.settings import Settings
from smartbed_service.care.errors import NotFoundError
from smartbed_service.care.occupancy import in_order
from smartbed_service.care.records import (
    ChartedEvent,
    ChartKind,
    Episode,
    Gap,
    Move,
    Occupancy,
    Pause,
    PauseReason,
    PlanVersion,
    Stay,
)
from smartbed_service.care.reporting.reports import with_sensed
from smartbed_service.store import facts, moves, tables
from smartbed_service.store.clock import clock_of
from smartbed_service.store.paging import Page, during, page
from smartbed_service.store.people.present_beds import within
from smartbed_service.store.rows import (
    STAY_COLUMNS,
    AnyRow,
    AnySelect,
    as_records,
    as_stay,
    by_key,
    correction_id,
    fetch,
    fetch_one,
    grouped,
    overlapping,
)

_CHARTED = select(tables.charted, correction_id(tables.charted))
_PAUSE = tables.pauses.c
_HAS_LAPSED = _PAUSE.lapsed_at < func.coalesce(_PAUSE.ended_at, _PAUSE.lapsed_at + 1)
_PAUSE_ENDED = case((_HAS_LAPSED, _PAUSE.lapsed_at), else_=_PAUSE.ended_at)
_PAUSES = select(
    *(column for column in _PAUSE if column.name not in ("ended_at", "ended_by")),
    _PAUSE_ENDED.label("ended_at"),
    case((_HAS_LAPSED, None), else_=_PAUSE.ended_by).label("ended_by"),
    correction_id(tables.pauses),
)


def stay(db: Connection, stay_id: str) -> Stay:
    """One stay, or NotFoundError."""
    return stays_by_id(db, [stay_id])[stay_id]


def stays_by_id(db: Connection, stay_ids: Collection[str]) -> dict[str, Stay]:
    """All of these stays, or NotFoundError."""
    found = recorded_stays(db, stay_ids)
    if found.keys() != set(stay_ids):
        raise NotFoundError("there is no such stay")
    return clock_of(db).shown(found)


def recorded_stays(db: Connection, stay_ids: Collection[str]) -> dict[str, Stay]:
    """Those of these stays that exist, on the record's time."""
    rows = db.execute(select(*STAY_COLUMNS).where(tables.stays.c.id.in_(stay_ids)))
    return {row.id: as_stay(row) for row in rows}


def occupancies(db: Connection, stay_id: str) -> list[Occupancy]:
    """The beds that a stay has been in, oldest first."""
    return clock_of(db).shown(facts.occupancies(db, [stay_id])[stay_id])


def plans(db: Connection, stay_id: str) -> list[PlanVersion]:
    """Every version of a stay's plan, in the order of entering."""
    return clock_of(db).shown(facts.plans(db, [stay_id])[stay_id])


def stay_moves(db: Connection, stay_id: str) -> list[Move]:
    """A stay's admission, transfers and discharge in the order of entering, corrections too."""
    return clock_of(db).shown(with_origins(moves.of_stays(db, [stay_id])[stay_id]))


def with_origins(theirs: Sequence[Move]) -> list[Move]:
    """One stay's moves, each with the bed that the patient was in before it."""
    replaced_at = {move.corrects: move.recorded_at for move in theirs}
    by_id, standing = {move.id: move for move in theirs}, in_order(theirs)

    def as_it_stood(move: Move) -> list[Move]:
        """One that has been taken back goes on saying what it said."""
        if move.struck:
            return as_it_stood(by_id[move.corrects or ""])
        at = replaced_at.get(move.id)
        if at is None:
            return standing
        then = (m for m in theirs if m.recorded_at <= at <= replaced_at.get(m.id, at))
        return [m for m in then if not m.struck and (m.recorded_at < at or not m.corrects)]

    def origin(move: Move) -> str | None:
        place = move.time, move.rank
        earlier = [m for m in as_it_stood(move) if m.rank != move.rank and (m.time, m.rank) < place]
        return max(earlier, key=lambda m: (m.time, m.rank)).bed if earlier else None

    return [replace(move, from_bed=origin(move)) for move in theirs]


def stays(
    db: Connection,
    *,
    bed: str | None = None,
    record_number: str | None = None,
    admitted: bool | None = None,
    current: bool | None = None,
    in_beds: Collection[str] | None = None,
    cursor: str | None = None,
    limit: int = 100,
) -> Page[Stay]:
    """Stays, newest first, but for those with no patient and no body. `bed` is any of a stay's."""
    column, placed = tables.stays.c, tables.occupancies.c
    named = column.patient_name.is_not(None)
    query = select(*STAY_COLUMNS).where(named | column.body_seen, within(tables.stays, in_beds))
    if bed is not None:
        query = query.where(column.id.in_(select(placed.stay_id).where(placed.bed == bed)))
    if record_number is not None:
        query = query.where(column.record_number == record_number)
    if admitted is not None:
        query = query.where(named if admitted else ~named)
    if current is not None:
        query = query.where(column.end.is_(None) if current else column.end.is_not(None))

    def convert(rows: Sequence[AnyRow]) -> list[Stay]:
        return clock_of(db).shown([as_stay(row) for row in rows])

    return page(db, query, [column.seq], convert, cursor, limit, descending=True)


def discharged(
    db: Connection, beds: Collection[str], start: float | None, end: float | None
) -> list[Stay]:
    """The ended stays of patients who were there in this time, and left from one of these beds."""
    column, clock = tables.stays.c, clock_of(db)
    query = select(*STAY_COLUMNS).where(
        column.patient_name.is_not(None),
        column.bed.in_(beds),
        column.end > clock.recorded(start or 0),
        column.end > column.start,
        *during(column.start, column.end, None, clock.recorded(end)),
    )
    return clock.shown([as_stay(row) for row in db.execute(query.order_by(column.end))])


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
    column, clock = tables.episodes.c, clock_of(db)
    then = during(column.start, column.end, clock.recorded(start), clock.recorded(end))
    query = select(tables.episodes).where(*then)
    if stay_id is not None:
        query = query.where(column.stay_id == stay_id)

    def convert(rows: Sequence[AnyRow]) -> list[Episode]:
        return clock.shown(as_records(rows, Episode))

    return page(db, query, [column.start, column.seq], convert, cursor, limit)


def episodes_by_stay(
    db: Connection, stay_ids: Collection[str], start: float, end: float
) -> defaultdict[str, list[Episode]]:
    """These stays' episodes that overlap these times, oldest first, on the record's time."""
    return grouped(overlapping(db, tables.episodes, stay_ids, start, end, Episode), "stay_id")


def last_episode(
    db: Connection, stay_id: str, before: float, gaps: Collection[Gap | None]
) -> Episode | None:
    """The last with one of these gaps that had ended by then, if any, on the record's time."""
    column = tables.episodes.c
    of_kind = or_(*(column.gap == gap for gap in gaps))
    query = select(tables.episodes).where(column.stay_id == stay_id, column.end <= before, of_kind)
    return next(iter(fetch(db, query.order_by(column.end.desc()).limit(1), Episode)), None)


def charted_event(db: Connection, settings: Settings, event_id: str) -> ChartedEvent:
    """One charted event on the record's time, or NotFoundError."""
    event = fetch_one(
        db, _CHARTED.where(tables.charted.c.id == event_id), ChartedEvent, "charted event"
    )
    return _with_sensed(db, settings, [event])[0]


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
    column, clock = tables.charted.c, clock_of(db)
    then = during(column.time, column.time, clock.recorded(start), clock.recorded(end))
    query = _CHARTED.where(*then)
    if stay_id is not None:
        query = query.where(column.stay_id == stay_id)
    if kind is not None:
        query = query.where(column.kind == kind)

    def convert(rows: Sequence[AnyRow]) -> list[ChartedEvent]:
        return clock.shown(_with_sensed(db, settings, as_records(rows, ChartedEvent)))

    return page(db, query, [column.seq], convert, cursor, limit)


def charted_by_stay(
    db: Connection, stay_ids: Collection[str], start: float, end: float
) -> defaultdict[str, list[ChartedEvent]]:
    """What was charted for these stays between these times, on the record's time."""
    column = tables.charted.c
    query = _CHARTED.where(column.stay_id.in_(stay_ids), column.time.between(start, end))
    return by_key(db, query, "stay_id", ChartedEvent)


def charted_outside_stays(
    db: Connection, stay_ids: Collection[str]
) -> defaultdict[str, list[ChartedEvent]]:
    """The entries that a corrected admission or discharge has left outside these stays' times."""
    column, stay = tables.charted.c, tables.stays.c
    is_outside = (column.time < stay.start) | (column.time > stay.end)
    query = _CHARTED.where(stay.id.in_(stay_ids), stay.id == column.stay_id, is_outside)
    return by_key(db, query, "stay_id", ChartedEvent) if stay_ids else defaultdict(list)


def with_wounds_charted(db: Connection, since: float) -> set[str]:
    """The stays that have an entry of a wound from that time of the record on."""
    column = tables.charted.c
    return set(db.scalars(select(column.stay_id).where(tables.IS_WOUND, column.time >= since)))


def _with_sensed(
    db: Connection, settings: Settings, events: list[ChartedEvent]
) -> list[ChartedEvent]:
    """The same entries, with what the mat made of each turn."""
    turns = [event for event in events if event.kind is ChartKind.TURNED]
    if not turns:
        return events
    within_s, now = settings.care.charted_turn_within.total_seconds(), clock_of(db).now()
    times = [turn.time for turn in turns]
    stay_ids = {turn.stay_id for turn in turns}
    around = episodes_by_stay(db, stay_ids, min(times) - within_s, max(times) + within_s)
    return with_sensed(events, around, within_s, now)


def pauses(
    db: Connection,
    stay_id: str,
    *,
    start: float | None = None,
    end: float | None = None,
    cursor: str | None = None,
    limit: int = 100,
) -> Page[Pause]:
    """A stay's pauses that overlap these times, corrected ones too, in the order of entering."""
    clock = clock_of(db)
    query = _pauses_query(clock.recorded(start), clock.recorded(end)).where(
        _PAUSE.stay_id == stay_id
    )
    return page(
        db, query, [_PAUSE.seq], lambda rows: clock.shown(as_records(rows, Pause)), cursor, limit
    )


def entered_pause(db: Connection, pause_id: str) -> Pause:
    """A pause as staff left it, whatever a mat has seen since, on the record's time."""
    query = select(tables.pauses, correction_id(tables.pauses)).where(_PAUSE.id == pause_id)
    return fetch_one(db, query, Pause, "pause")


def pauses_by_stay(
    db: Connection, stay_ids: Collection[str], start: float, end: float
) -> defaultdict[str, list[Pause]]:
    """These stays' pauses that overlap these times, corrected ones too, on the record's time."""
    query = _pauses_query(start, end).where(_PAUSE.stay_id.in_(stay_ids))
    return by_key(db, query, "stay_id", Pause)


def _pauses_query(start: float | None, end: float | None) -> AnySelect:
    """Pauses that overlap these times. "In chair" lasts until it is ended."""
    ran_until = case((_PAUSE.reason == PauseReason.IN_CHAIR, None), else_=_PAUSE.until)
    return _PAUSES.where(*during(_PAUSE.start, func.coalesce(_PAUSE_ENDED, ran_until), start, end))
