"""Mats: their state, their stretches, and the heartbeats that vouch for them."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, Table, bindparam, delete, func, select, update

from smartbed_core.pose import Posture
from smartbed_service.care.records import (
    MatState,
    SiteStretch,
    Stretch,
    ending_from,
    new_id,
)
from smartbed_service.care.sensing.sensor import MatRecord
from smartbed_service.store import facts
from smartbed_service.store.rows import add, as_records, as_rows, fetch, put, update_each, upsert
from smartbed_service.store.tables import beds, heartbeats, mats, site_stretches, stretches

_CORRECTED = "corrected-"
_MATS = select(mats, heartbeats.c.time).outerjoin(
    heartbeats, heartbeats.c.watcher == mats.c.watcher
)


class StoredMat(NamedTuple):
    """A mat's record, and the version that a write must name to build on it."""

    record: MatRecord
    version: str


def mat_states(db: Connection, ids: Collection[str]) -> dict[str, StoredMat]:
    """These mats, with no stretches. One that is not in the store has never sent."""
    rows = db.execute(_MATS.where(mats.c.id.in_(ids))).all() if ids else []
    found = {}
    for row, state in zip(rows, as_records(rows, MatState), strict=True):
        state.vouch(row.time)
        found[state.id] = StoredMat(MatRecord(state), row.version)
    return {id_: found.get(id_) or StoredMat(MatRecord(MatState(id_)), "") for id_ in ids}


def mat_records(db: Connection, ids: Collection[str], back_s: float) -> dict[str, StoredMat]:
    """These mats, each with the stretches of so long before its last frame."""
    found = mat_states(db, ids)
    since = {id_: (mat.record.state.seen_at or 0) - back_s for id_, mat in found.items()}
    sensed, sites = facts.sensed_since(db, since)
    for id_, (record, _) in found.items():
        record.stretches, record.sites = sensed[id_], sites[id_]
    return found


def versions(db: Connection, ids: Collection[str]) -> dict[str, str]:
    """The version of each of these that is in the store."""
    query = select(mats.c.id, mats.c.version).where(mats.c.id.in_(ids))
    return {row.id: row.version for row in db.execute(query)}


def add_mats(db: Connection, digests: Mapping[str, str]) -> None:
    """Add those of these mats that have never been in the record, each with its block's digest."""
    if states := as_rows(map(MatState, digests), mats):
        rows = [
            row | {"watcher": "", "version": "", "declared": digests[row["id"]]} for row in states
        ]
        db.execute(upsert(db, mats).on_conflict_do_nothing(), rows)


def replace_digests(db: Connection, digests: Mapping[str, str]) -> dict[str, str]:
    """Note the digest of each mat's block. It gives the old ones that differ."""
    stored = {row.id: row.declared for row in db.execute(select(mats.c.id, mats.c.declared))}
    old = {id_: stored[id_] for id_, new in digests.items() if stored[id_] != new}
    update_each(db, mats, {id_: {"declared": digests[id_]} for id_ in old})
    return old


def write_mats(db: Connection, written: Sequence[tuple[StoredMat, str]]) -> None:
    """Store each mat's state, version and watcher, and put its latest stretches in place."""
    if not written:
        return
    records = [mat.record for mat, _ in written]
    rows = as_rows((record.state for record in records), mats)
    by_id = {
        row.pop("id"): row | {"version": mat.version, "watcher": watcher}
        for row, (mat, watcher) in zip(rows, written, strict=True)
    }
    update_each(db, mats, by_id)
    changed = [(record, at) for record in records if (at := record.unsaved_from) is not None]
    _replace_ends(db, stretches, [ending_from(record.stretches, at) for record, at in changed])
    _replace_ends(db, site_stretches, [ending_from(record.sites, at) for record, at in changed])


def posture_began(db: Connection, mat: str) -> float | None:
    """When the mat first sensed the posture that it sensed last, with no other in between."""
    column, own = stretches.c, stretches.c.mat == mat
    last = select(column.posture).where(own).order_by(column.start.desc()).limit(1)
    other = select(column.end).where(own, column.posture != last.scalar_subquery().correlate(None))
    began = db.scalar(other.order_by(column.start.desc()).limit(1))
    first: float | None = db.scalar(select(func.min(column.start)).where(own))
    return first if began is None else began


def last_empty(db: Connection, mat: str) -> float | None:
    """Until when the mat last sensed that nobody was on it."""
    empty = stretches.c.mat == mat, stretches.c.posture == Posture.EMPTY
    end: float | None = db.scalar(select(func.max(stretches.c.end)).where(*empty))
    return end


def stretches_between(db: Connection, mat: str, start: float, end: float) -> list[Stretch]:
    """Those of a mat that overlap these times, oldest first."""
    its, ends = stretches.c.mat == mat, stretches.c.end
    # With both bounds on `end`, an old period is one short range of the index.
    last_end = select(func.min(ends)).where(its, ends >= end).correlate(None).scalar_subquery()
    query = select(stretches).where(its, ends > start, ends <= last_end).order_by(ends)
    return fetch(db, query, Stretch)


def write_correction(db: Connection, record: MatRecord) -> None:
    """Replace a mat's latest stretches. Its worker must read it again before it may write."""
    new = {"version": f"{_CORRECTED}{new_id()}:0"}
    db.execute(update(mats).where(mats.c.id == record.state.id).values(new))
    _replace_ends(db, stretches, [record.stretches])
    _replace_ends(db, site_stretches, [record.sites])


def corrected(db: Connection) -> set[str]:
    """The mats that no worker has written since they were corrected."""
    return set(db.scalars(select(mats.c.id).where(mats.c.version.startswith(_CORRECTED))))


def beat(db: Connection, watcher: str, now: float) -> None:
    """Say that this worker's beds and mats still stand as they were last written."""
    put(db, heartbeats.c.watcher, [{"watcher": watcher, "time": now}])


def drop_old_heartbeats(db: Connection) -> None:
    """Delete those of workers that have nothing left, but for the latest, which dates a reboot."""
    in_use = select(beds.c.watcher).union(select(mats.c.watcher))
    latest = select(func.max(heartbeats.alias().c.time)).scalar_subquery()
    db.execute(
        delete(heartbeats).where(heartbeats.c.watcher.not_in(in_use), heartbeats.c.time < latest)
    )


def _replace_ends(
    db: Connection, table: Table, ends: Sequence[Sequence[Stretch | SiteStretch]]
) -> None:
    if firsts := [{"key": end[0].mat, "after": end[0].start} for end in ends if end]:
        later = table.c.mat == bindparam("key"), table.c.end > bindparam("after")
        db.execute(delete(table).where(*later), firsts)
        add(db, table, [stretch for end in ends for stretch in end])
