"""The caches of the fold: checkpoints, episodes, and what it says of stays and pauses."""

from collections.abc import Collection, Mapping

from sqlalchemy import Connection, bindparam, delete, func, select, update

from smartbed_service.care.fold import Folded, checkpoint_format
from smartbed_service.care.records import NEVER, Episode
from smartbed_service.store.database import upsert
from smartbed_service.store.rows import as_rows, by_key, since_each
from smartbed_service.store.tables import episodes, folds, openings, pauses, stays

_CACHED = select(episodes).where(~episodes.c.imported)


def unfolded_stays(db: Connection, most: int) -> list[str]:
    """Some stays whose caches are missing."""
    is_folded = select(folds.c.stay_id).where(folds.c.stay_id == stays.c.id).exists()
    return list(db.scalars(select(stays.c.id).where(~is_folded).limit(most)))


def drop_checkpoints(db: Connection, stay_ids: Collection[str], after: float) -> None:
    """Drop those that hold a time later than that."""
    theirs = folds.c.stay_id.in_(stay_ids), folds.c.at > after
    db.execute(update(folds).where(*theirs).values(checkpoint=None))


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


def write_folds(db: Connection, results: Mapping[str, Folded]) -> None:
    """Store what each stay's facts have come to."""
    if not results:
        return
    _write_episodes(db, results)
    new = upsert(db, folds)
    changed = {name: new.excluded[name] for name in ("format", "at", "checkpoint")}
    db.execute(
        new.on_conflict_do_update(index_elements=["stay_id"], set_=changed),
        [
            {
                "stay_id": id_,
                "format": checkpoint_format(),
                "at": max(folded.checkpoint_at, 0),
                "checkpoint": folded.checkpoint,
            }
            for id_, folded in results.items()
        ],
    )
    for seen in (True, False):
        ids = [id_ for id_, f in results.items() if (f.state.first_body_at is not None) is seen]
        differs = stays.c.id.in_(ids), stays.c.body_seen != seen
        db.execute(update(stays).where(*differs).values(body_seen=seen))
    _write_lapses(db, results)


def _write_episodes(db: Connection, results: Mapping[str, Folded]) -> None:
    """Only what differs is written, so that an episode keeps its place in a list."""
    since = {id_: max(folded.episodes_from, 0) for id_, folded in results.items()}
    ended = since_each(db, _CACHED, episodes.c.stay_id, episodes.c.end, since, Episode)
    lasting = _CACHED.where(episodes.c.stay_id.in_(results), episodes.c.end.is_(None))
    still_open = by_key(db, lasting, "stay_id", Episode)
    changed: list[Episode] = []
    gone: list[str] = []
    for id_, folded in results.items():
        stored = (*ended[id_], *still_open[id_])
        old = {e.id: e for e in stored if (e.end or NEVER) > since[id_]}
        for episode in folded.episodes:
            if old.pop(episode.id, None) != episode:
                changed.append(episode)
        gone += old
    if gone:
        db.execute(
            delete(episodes).where(episodes.c.id == bindparam("key")), [{"key": i} for i in gone]
        )
    if rows := as_rows(changed, episodes):
        new = upsert(db, episodes)
        values = {name: new.excluded[name] for name in rows[0] if name != "id"}
        db.execute(new.on_conflict_do_update(index_elements=["id"], set_=values), rows)


def _write_lapses(db: Connection, results: Mapping[str, Folded]) -> None:
    query = select(*pauses.c["id", "stay_id", "lapsed_at"]).where(pauses.c.stay_id.in_(results))
    rows = []
    for id_, stay_id, stored in db.execute(query):
        folded = results[stay_id]
        kept = stored if stored and stored < folded.facts_from else None
        if (lapsed_at := folded.lapsed.get(id_, kept)) != stored:
            rows.append({"key": id_, "lapsed_at": lapsed_at})
    if rows:
        db.execute(update(pauses).where(pauses.c.id == bindparam("key")), rows)
