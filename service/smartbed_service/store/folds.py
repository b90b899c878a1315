"""The caches of the fold: checkpoints, periods, and what it says of stays and pauses."""

from collections.abc import Collection, Container, Mapping, Sequence
from typing import TypeVar

from sqlalchemy import ColumnElement, Connection, Table, bindparam, delete, func, select, update

from smartbed_service.care.folding.fold import Folded, checkpoint_format
from smartbed_service.care.records import NEVER, Episode, ShearPeriod, TurnOutcome
from smartbed_service.store.rows import as_rows, by_key, put, since_each, update_each
from smartbed_service.store.tables import episodes, folds, openings, pauses, shear, stays, turns

_Period = TypeVar("_Period", Episode, TurnOutcome, ShearPeriod)


def unfolded_stays(db: Connection, most: int) -> list[str]:
    """Some stays whose caches are missing."""
    is_folded = select(folds.c.stay_id).where(folds.c.stay_id == stays.c.id).exists()
    return list(db.scalars(select(stays.c.id).where(~is_folded).limit(most)))


def drop_checkpoints(db: Connection, stay_ids: Collection[str], after: float) -> None:
    """Drop the settled ones that hold a time later than that, and the recent ones."""
    theirs = folds.c.stay_id.in_(stay_ids), folds.c.at > after
    db.execute(update(folds).where(*theirs).values(checkpoint=None))
    db.execute(update(folds).where(folds.c.stay_id.in_(stay_ids)).values(recent=None))


def settled_between(db: Connection, since: float, until: Mapping[str, float]) -> set[str]:
    """Those of these stays whose settled checkpoint, or else whose start, is that late or later.

    A checkpoint must also be no later than the stay's time in `until`.
    """
    query = select(folds.c.stay_id, folds.c.at, stays.c.start).where(
        folds.c.stay_id.in_(until),
        stays.c.id == folds.c.stay_id,
        folds.c.format == checkpoint_format(),
    )
    rows = db.execute(query)
    return {id_ for id_, at, start in rows if since <= max(at, start) and at <= until[id_]}


def drop_taken_over(db: Connection, stay_ids: Collection[str], after: float) -> None:
    """Drop the openings and imported episodes that a fact of that time has made untrue."""
    db.execute(delete(openings).where(openings.c.stay_id.in_(stay_ids), openings.c.at > after))
    theirs = episodes.c.stay_id.in_(stay_ids), episodes.c.imported, episodes.c.end > after
    db.execute(delete(episodes).where(*theirs))
    last = select(func.max(episodes.c.end)).where(
        episodes.c.stay_id == stays.c.id, episodes.c.imported
    )
    later = stays.c.id.in_(stay_ids), stays.c.imported_until > after
    db.execute(update(stays).where(*later).values(imported_until=last.scalar_subquery()))


def write_folds(
    db: Connection, results: Mapping[str, Folded], as_recent: Container[str]
) -> list[TurnOutcome]:
    """Store what each stay's facts have come to. It gives the turns that have changed.

    Each checkpoint becomes its stay's settled one, unless the stay is in `as_recent`.
    """
    if not results:
        return []
    each = results.items()
    latest = {id_: (f.episodes_from, f.episodes) for id_, f in each}
    _write_periods(db, episodes, Episode, latest, ~episodes.c.imported)
    changed_turns = _write_periods(
        db, turns, TurnOutcome, {id_: (f.turns_from, f.turns) for id_, f in each}
    )
    _write_periods(db, shear, ShearPeriod, {id_: (f.facts_from, f.shear) for id_, f in each})
    _write_checkpoints(db, results, as_recent)
    for seen in (True, False):
        ids = [id_ for id_, f in results.items() if (f.state.first_body_at is not None) is seen]
        differs = stays.c.id.in_(ids), stays.c.body_seen != seen
        db.execute(update(stays).where(*differs).values(body_seen=seen))
    _write_lapses(db, results)
    return changed_turns


def _write_checkpoints(
    db: Connection, results: Mapping[str, Folded], as_recent: Container[str]
) -> None:
    same: dict[str, object] = {"format": checkpoint_format(), "recent": None}
    settled, recent = [], []
    for id_, folded in results.items():
        at, checkpoint = max(folded.checkpoint_at, 0), folded.checkpoint
        if id_ in as_recent:
            recent.append({"key": id_, "recent_at": at, "recent": checkpoint})
        else:
            settled.append(same | {"stay_id": id_, "at": at, "checkpoint": checkpoint})
    put(db, folds.c.stay_id, settled)
    if recent:
        db.execute(update(folds).where(folds.c.stay_id == bindparam("key")), recent)


def _write_periods(
    db: Connection,
    table: Table,
    kind: type[_Period],
    wanted: Mapping[str, tuple[float, Sequence[_Period]]],
    *is_cached: ColumnElement[bool],
) -> list[_Period]:
    """Each stay's periods that end after its time. Only what differs is written, and given.

    So a period keeps its place in a list.
    """
    since = {id_: max(at, 0) for id_, (at, _) in wanted.items()}
    cached = select(table).where(*is_cached)
    ended = since_each(db, cached, table.c.stay_id, table.c.end, since, kind)
    lasting = cached.where(table.c.stay_id.in_(wanted), table.c.end.is_(None))
    still_open = by_key(db, lasting, "stay_id", kind)
    changed: list[_Period] = []
    gone: list[str] = []
    for id_, (_, periods) in wanted.items():
        stored = ended[id_] + still_open[id_]
        old = {p.id: p for p in stored if (p.end or NEVER) > since[id_]}
        changed += [period for period in periods if old.pop(period.id, None) != period]
        gone += old
    if gone:
        db.execute(delete(table).where(table.c.id == bindparam("key")), [{"key": i} for i in gone])
    put(db, table.c.id, as_rows(changed, table))
    return changed


def _write_lapses(db: Connection, results: Mapping[str, Folded]) -> None:
    query = select(*pauses.c["id", "stay_id", "lapsed_at"]).where(pauses.c.stay_id.in_(results))
    changed = {}
    for id_, stay_id, stored in db.execute(query):
        folded = results[stay_id]
        kept = stored if stored and stored < folded.facts_from else None
        if (lapsed_at := folded.lapsed.get(id_, kept)) != stored:
            changed[id_] = {"lapsed_at": lapsed_at}
    update_each(db, pauses, changed)
