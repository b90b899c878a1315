"""Discharged patients who were to be watched on, and whose bodies a mat still feels."""

from typing import NamedTuple

from sqlalchemy import Connection, select

from smartbed_service.care.folding.fold import fold
from smartbed_service.care.folding.stay_state import StayState
from smartbed_service.care.limits import Limits
from smartbed_service.care.records import NEVER, SILENT, MoveKind, Stay
from smartbed_service.store import facts
from smartbed_service.store.rows import stands
from smartbed_service.store.tables import moves, occupancies, stretches

_PLACED = occupancies.c
_DISCHARGES = (
    select(moves.c.stay_id, moves.c.time, moves.c.same_body)
    .join(occupancies, (_PLACED.stay_id == moves.c.stay_id) & (_PLACED.end == moves.c.time))
    .where(moves.c.kind == MoveKind.DISCHARGED, stands(moves))
    .order_by(moves.c.time.desc(), moves.c.seq.desc())
)
_LATEST = (
    select(stretches.c.body_since, stretches.c.gap).order_by(stretches.c.start.desc()).limit(1)
)


class Watch(NamedTuple):
    """Such a patient, the time of their discharge, and where their clocks stood then."""

    stay: Stay
    at: float
    state: StayState
    is_felt: bool
    """False while the mat is silent, after which it may know the body again."""


def watch_on(
    db: Connection, bed: str, mat: str | None, limits: Limits, then: float = NEVER
) -> Watch | None:
    """That of the body on a bed's mat, unless staff have had the bed start afresh."""
    felt = db.execute(_LATEST.where(stretches.c.mat == mat, stretches.c.start <= then)).first()
    if felt is None or felt.body_since is None:
        return None
    lay_here = (_PLACED.bed == bed) | (_PLACED.lingers_on == mat)
    for id_, at, is_kept in db.execute(_DISCHARGES.where(lay_here, felt.body_since <= _PLACED.end)):
        theirs = facts.stay_facts(db, [id_], limits, {id_: at})[id_]
        state = fold(theirs, at).state
        if state.is_on_mat and (state.mat, state.body_since) == (mat, felt.body_since):
            cleared = moves.c.kind == MoveKind.CLEARED, moves.c.bed == bed, moves.c.time >= at
            is_over = db.scalar(select(moves.c.id).where(*cleared))
            watch = Watch(theirs.stay, at, state, felt.gap not in SILENT)
            return watch if is_kept and not is_over else None
    return None
