"""Stored poses, with the pictures that a replay needs."""

from collections.abc import Sequence

from sqlalchemy import Connection, delete, null, select

from smartbed_service.care.sampling import PoseRow, unpacked
from smartbed_service.care.steady import stamp_now
from smartbed_service.live import Snapshot
from smartbed_service.store import tables
from smartbed_service.store.database import upsert
from smartbed_service.store.paging import Page, during, page
from smartbed_service.store.rows import AnyRow, AnySelect

_AHEAD_S = 30.0
"""A mat's own clock may run this far ahead of ours."""


def poses(
    db: Connection,
    stay_id: str,
    *,
    start: float | None = None,
    end: float | None = None,
    pictures: bool = False,
    cursor: str | None = None,
    limit: int = 100,
) -> Page[Snapshot]:
    """A stay's poses from `start` up to `end`, oldest first."""
    column = tables.poses.c
    query = _query(stay_id, pictures).where(*during(column.time, column.time, start, end))
    return page(db, query, [column.time, column.seq], _as_snapshots, cursor, limit)


def pose_at(db: Connection, stay_id: str, time: float | None = None) -> Snapshot | None:
    """The last pose stored at or before that time, or the last of all, with its picture."""
    column = tables.poses.c
    # After the system clock is stepped back, older poses bear later times than the newest.
    until = stamp_now().time + _AHEAD_S if time is None else time
    query = _query(stay_id, pictures=True).where(column.time <= until)
    query = query.order_by(column.time.desc()).limit(1)
    return next(iter(_as_snapshots(db.execute(query).all())), None)


def add_poses(db: Connection, rows: Sequence[PoseRow]) -> None:
    """Store poses. One that another worker has stored already is not stored twice."""
    if rows:
        statement = upsert(db, tables.poses).on_conflict_do_nothing()
        db.execute(statement, [row._asdict() for row in rows])


def drop_poses(db: Connection, before: float, most: int) -> int:
    """Delete some of the poses from before that time. It says how many."""
    column = tables.poses.c
    old = select(column.seq).where(column.time < before).order_by(column.time).limit(most)
    return db.execute(delete(tables.poses).where(column.seq.in_(old))).rowcount


def _query(stay_id: str, pictures: bool) -> AnySelect:
    column = tables.poses.c
    picture = column.picture if pictures else null()
    query = select(column.stay_id, column.bed, column.time, column.pose, picture)
    return query.where(column.stay_id == stay_id)


def _as_snapshots(rows: Sequence[AnyRow]) -> list[Snapshot]:
    return [unpacked(row[0], row[1], row[2], row[3], row[4]) for row in rows]
