"""Stored poses, with the pictures that a replay needs."""

from collections.abc import Collection, Iterable, Sequence

from msgspec.structs import replace
from sqlalchemy import (
    BigInteger,
    Connection,
    bindparam,
    cast,
    delete,
    exists,
    func,
    null,
    select,
    update,
)

from smartbed_service.care.folding.stay_facts import Segment
from smartbed_service.care.poses.pictures import Snapshot
from smartbed_service.care.poses.pose_format import unpack_picture, unpack_pose
from smartbed_service.care.poses.sampling import KeptPose
from smartbed_service.care.records import NEVER
from smartbed_service.care.sensing.mirroring import mirrored_snapshot
from smartbed_service.store import facts, tables
from smartbed_service.store.clock import clock_of
from smartbed_service.store.holds import HELD_STAYS
from smartbed_service.store.paging import Page, during, page
from smartbed_service.store.rows import AnyRow, AnySelect, upsert

NOBODY = "~"
"""Before a mat's id, it stands for the stay of a pose that is nobody's."""

_POSE = tables.poses.c
_MAT = func.coalesce(_POSE.mat, _POSE.bed)
_AS_NOBODYS = {"mat": _MAT, "stay_id": NOBODY + _MAT}
_TWIN = tables.poses.alias().c
# A worker that has lost the database's reply stores the same poses again.
_IS_TAKEN = exists().where(_TWIN.stay_id == NOBODY + _MAT, _TWIN.time == _POSE.time)
_SINCE_MS = cast((_POSE.time - bindparam("start")) * 1000, BigInteger)
_RESTLESSNESS = (
    select(func.avg(_POSE.time), func.max(_POSE.restlessness))
    .where(_POSE.stay_id == bindparam("stay_id"))
    .where(_POSE.time.between(bindparam("start"), bindparam("end")))
    .group_by(_SINCE_MS // bindparam("step_ms", type_=BigInteger))
)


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
    clock = clock_of(db)
    then = during(_POSE.time, _POSE.time, clock.recorded(start), clock.recorded(end))
    reader = _Reader(db, pictures)
    query = reader.query(stay_id).where(*then)
    return page(db, query, [_POSE.time, _POSE.seq], reader.shown, cursor, limit)


def pose_at(db: Connection, stay_id: str, time: float | None = None) -> Snapshot | None:
    """The last pose stored at or before that time, or the last of all, with its picture."""
    clock, reader = clock_of(db), _Reader(db, pictures=True)
    query = reader.query(stay_id).order_by(_POSE.time.desc()).limit(1)
    if time is not None:
        query = query.where(_POSE.time <= clock.recorded(time))
    return next(iter(reader.shown(db.execute(query).all())), None)


def restlessness(
    db: Connection, stay_id: str, start: float, end: float, steps: int
) -> Sequence[tuple[float, float]]:
    """A time and the highest restlessness for each equal step, on the record's time."""
    step_ms = max(round((end - start) * 1000 / steps), 1)
    values = {"stay_id": stay_id, "start": start, "end": end, "step_ms": step_ms}
    return [(at, value) for at, value in db.execute(_RESTLESSNESS, values)]


def add_poses(db: Connection, rows: Sequence[KeptPose]) -> None:
    """Store poses. One that another worker has stored already is not stored twice."""
    if rows:
        statement = upsert(db, tables.poses).on_conflict_do_nothing()
        db.execute(statement, [row._asdict() for row in rows])


def take_from_stays(
    db: Connection, stay_ids: Collection[str], since: float, until: float = NEVER
) -> None:
    """Make these stays' poses of those times nobody's."""
    theirs = _POSE.stay_id.in_(stay_ids), _POSE.time >= since, _POSE.time < until
    db.execute(update(tables.poses).where(*theirs, ~_IS_TAKEN).values(_AS_NOBODYS))
    db.execute(delete(tables.poses).where(*theirs))


def give_to_stays(db: Connection, segments: Iterable[Segment]) -> None:
    """Give the poses that are nobody's to whoever lay on their mat at the time."""
    for occupancy, mat, start, end in segments:
        then = _POSE.stay_id == f"{NOBODY}{mat}", _POSE.time >= start, _POSE.time < end
        db.execute(
            update(tables.poses).where(*then).values(stay_id=occupancy.stay_id, bed=occupancy.bed)
        )


def drop_poses(db: Connection, before: float, most: int, since: float = 0.0) -> int:
    """Delete some of the poses between these times, but for those on hold. It says how many."""
    old = select(_POSE.seq).where(_POSE.time >= since, _POSE.time < before)
    old = old.where(_POSE.stay_id.not_in(HELD_STAYS)).order_by(_POSE.time).limit(most)
    return db.execute(delete(tables.poses).where(_POSE.seq.in_(old))).rowcount


def first_time(db: Connection, stay_id: str) -> float | None:
    """That of the oldest pose that a stay still has."""
    at: float | None = db.scalar(select(func.min(_POSE.time)).where(_POSE.stay_id == stay_id))
    return at and at + clock_of(db).offset_at(at)


class _Reader:
    """Gives poses on the system clock, and with the sides of a face-down mat put right."""

    def __init__(self, db: Connection, pictures: bool) -> None:
        self._clock, self._swaps, self._pictures = clock_of(db), facts.side_swaps(db), pictures

    def query(self, stay_id: str) -> AnySelect:
        # Only its picture tells how wide a pose's mat is.
        picture = _POSE.picture if self._pictures or self._swaps else null()
        query = select(*_POSE["bed", "stay_id", "time", "pose", "format", "mat"], picture)
        return query.where(_POSE.stay_id == stay_id)

    def shown(self, rows: Sequence[AnyRow]) -> list[Snapshot]:
        return [self._snapshot(row) for row in rows]

    def _snapshot(self, row: AnyRow) -> Snapshot:
        bed, stay_id, time, pose, format_, mat, packed, *_ = row
        swaps = self._swaps.get(mat or bed, ())
        is_mirrored = swaps and sum(s.swapped and s.since <= time <= s.time for s in swaps) % 2
        picture = unpack_picture(packed) if self._pictures or is_mirrored else None
        time += self._clock.offset_at(time)
        snapshot = Snapshot(bed, stay_id, time, unpack_pose(pose, format_), picture)
        if not is_mirrored:
            return snapshot
        snapshot = mirrored_snapshot(snapshot)
        return snapshot if self._pictures else replace(snapshot, picture=None)
