"""Discharged patients who were to be watched on, and are not known to have gone."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, func, select

from smartbed_core.pose import Posture
from smartbed_service.care.folding.fold import fold
from smartbed_service.care.folding.stay_state import StayState
from smartbed_service.care.limits import Limits
from smartbed_service.care.records import IN_BED, NEVER, SILENT, MoveKind, Stay
from smartbed_service.care.transit import Kept, LastTransfer
from smartbed_service.store import facts
from smartbed_service.store.rows import stands
from smartbed_service.store.tables import beds, moves, occupancies, stretches

_PLACED, _FELT = occupancies.c, stretches.c
_DISCHARGES = (
    select(*moves.c["stay_id", "time", "same_body"], _PLACED.bed, _PLACED.lingers_on)
    .join(occupancies, (_PLACED.stay_id == moves.c.stay_id) & (_PLACED.end == moves.c.time))
    .where(moves.c.kind == MoveKind.DISCHARGED, stands(moves))
    .order_by(moves.c.time.desc(), moves.c.seq.desc())
)
_LATEST = select(_FELT.body_since, _FELT.gap).order_by(_FELT.start.desc()).limit(1)
_CLEARED_AT = select(func.max(moves.c.time)).where(moves.c.kind == MoveKind.CLEARED)

_PRESENT, _BODY = occupancies.alias(), stretches.alias().c
_CAME_AT = (
    select(_BODY.start)
    .where(_BODY.mat == beds.c.mat, _BODY.end > _PRESENT.c.start, _BODY.gap.is_(None))
    .where(_BODY.body_since >= _PRESENT.c.start, _BODY.posture.in_(sorted(IN_BED)))
    .order_by(_BODY.end)
    .limit(1)
    .correlate(beds, _PRESENT)
    .scalar_subquery()
)
_EMPTIED_AT = (
    select(_FELT.start)
    .where(_FELT.mat == beds.c.mat, _FELT.end <= func.coalesce(_CAME_AT, NEVER))
    .where(_FELT.gap.is_(None), _FELT.posture == Posture.EMPTY)
    .where(_FELT.end - _FELT.start >= bindparam("away_s"), _FELT.start <= bindparam("before"))
    .order_by(_FELT.end.desc())
    .limit(1)
)
_CLAIMED_AT = select(func.max(_PLACED.start)).where(_PLACED.bed == beds.c.id, _PLACED.same_body)
_IDENTIFIED_AT = (
    select(func.max(moves.c.time))
    .join(occupancies, (_PLACED.stay_id == moves.c.stay_id) & (_PLACED.bed == moves.c.bed))
    .where(moves.c.bed == beds.c.id, moves.c.kind == MoveKind.IDENTIFIED, stands(moves))
)
_SIGNS = _EMPTIED_AT, _CLAIMED_AT, _IDENTIFIED_AT, _CLEARED_AT.where(moves.c.bed == beds.c.id)
_SIGNS_OF_GOING = (
    select(*beds.c["id", "mat"], _CAME_AT, *(func.coalesce(s.scalar_subquery(), 0) for s in _SIGNS))
    .join(_PRESENT, (_PRESENT.c.bed == beds.c.id) & (_PRESENT.c.stay_id == beds.c.stay_id))
    .where(beds.c.id.in_(bindparam("beds")), _PRESENT.c.end.is_(None))
)


class Watch(NamedTuple):
    """A patient who was discharged while a mat felt them, when, and their clocks then."""

    stay: Stay
    at: float
    state: StayState
    is_kept: bool
    is_felt: bool = True
    """False while the mat is silent, after which it may know the body again."""


def watch_on(
    db: Connection, bed: str, mat: str | None, limits: Limits, then: float = NEVER
) -> Watch | None:
    """That of the very body on a bed's mat, unless staff have had the bed start afresh."""
    felt = db.execute(_LATEST.where(_FELT.mat == mat, _FELT.start <= then)).first()
    if mat is None or felt is None or felt.body_since is None:
        return None
    for watch in _discharged_from(db, bed, mat, limits, felt.body_since):
        if watch.state.body_since == felt.body_since:
            cleared_at = db.scalar(_CLEARED_AT.where(moves.c.bed == bed, moves.c.time <= then))
            is_over = (cleared_at or 0) >= watch.at
            return None if is_over else watch._replace(is_felt=felt.gap not in SILENT)
    return None


def not_known_gone(
    db: Connection, ids: Collection[str], limits: Limits, as_of: float
) -> dict[str, LastTransfer]:
    """By bed, the one who may be in it or come back to it, though another patient has it.

    They have gone once staff say so, or once the bed has stood empty as `Kept.after` asks.
    """
    given = {"beds": ids, "away_s": limits.away_after_s, "before": as_of - limits.away_after_s}
    rows = db.execute(_SIGNS_OF_GOING, given).all()
    since, mats = {row.id: max(row[3:]) for row in rows}, {row.id: row.mat for row in rows}
    kept = _DISCHARGES.where(moves.c.same_body, _lay_in(mats, min(since.values(), default=NEVER)))
    bed_of = {mat: bed for bed, mat in mats.items() if mat}
    left_at = {
        bed_of.get(row.lingers_on, row.bed): row.time for row in reversed(db.execute(kept).all())
    }
    found = {}
    for bed, mat, came_at, *_ in rows:
        if left_at.get(bed, -NEVER) > since[bed]:
            watch = next(_discharged_from(db, bed, mat, limits, since[bed]), None)
            if watch and watch.is_kept:
                theirs = Kept(watch.at, watch.state.due_at, came_at)
                found[bed] = LastTransfer(watch.stay, True, kept=theirs)
    return found


def _discharged_from(
    db: Connection, bed: str, mat: str, limits: Limits, since: float
) -> Iterator[Watch]:
    """Those whom the mat felt at a discharge from that time on, the latest first."""
    for id_, at, is_kept, *_ in db.execute(_DISCHARGES.where(_lay_in({bed: mat}, since))).all():
        theirs = facts.stay_facts(db, [id_], limits, {id_: at})[id_]
        state = fold(theirs, at).state
        if state.is_on_mat and state.mat == mat:
            yield Watch(theirs.stay, at, state, bool(is_kept))


def _lay_in(mats: Mapping[str, str | None], since: float) -> ColumnElement[bool]:
    lingered = _PLACED.lingers_on.in_(mats.values()) & (_PLACED.lingers_until >= since)
    return (_PLACED.bed.in_(mats) | lingered) & (_PLACED.end >= since)
