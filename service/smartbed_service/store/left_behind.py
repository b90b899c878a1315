"""Patients who were transferred without the mat, and so may still lie in their old beds."""

from collections.abc import Collection, Mapping
from math import nextafter

from sqlalchemy import Connection, select

from smartbed_core.pose import Posture
from smartbed_service.care.folding.fold import fold
from smartbed_service.care.folding.not_moved import as_if_not_moved
from smartbed_service.care.limits import Limits
from smartbed_service.care.monitor import BedRecord
from smartbed_service.care.records import NEVER, LastTransfer, MoveKind
from smartbed_service.store import facts
from smartbed_service.store.rows import STAY_COLUMNS, as_stay, stands
from smartbed_service.store.tables import episodes, moves, occupancies, stays

_PRESENT, _LAST = occupancies.alias().c, occupancies.alias().c
_FOLLOWS_A_TRANSFER = (
    _PRESENT.end.is_(None),
    _PRESENT.leftover,
    _LAST.bed == _PRESENT.bed,
    _LAST.end == _PRESENT.start,
    moves.c.stay_id == _LAST.stay_id,
    moves.c.time == _LAST.end,
    moves.c.kind == MoveKind.TRANSFERRED,
    moves.c.bed != _LAST.bed,
    stands(moves),
)
_IS_UNSEEN = ~(
    select(episodes.c.id)
    .where(episodes.c.stay_id == moves.c.stay_id, episodes.c.start >= moves.c.time)
    .where(episodes.c.gap.is_(None), episodes.c.posture != Posture.EMPTY)
    .exists()
)
_BEDS_LEFT = select(_LAST.bed).where(*_FOLLOWS_A_TRANSFER)


def last_transfers(db: Connection, beds: Collection[str]) -> dict[str, LastTransfer]:
    """By bed, the transfer that its present occupancy began with."""
    query = (
        select(*STAY_COLUMNS, _LAST.bed.label("left"), _IS_UNSEEN.label("is_unseen"))
        .where(*_FOLLOWS_A_TRANSFER, _PRESENT.bed.in_(beds), stays.c.id == _LAST.stay_id)
        .order_by(_LAST.start.desc())  # Of several at one instant, the last row had lain there.
    )
    rows = db.execute(query) if beds else ()
    return {row.left: LastTransfer(as_stay(row), row.is_unseen) for row in rows}


def add_last_transfers(
    db: Connection, records: Mapping[str, BedRecord], limits: Limits, now: float
) -> None:
    """Give each bed its last transfer, and the clocks of a patient whom no mat has felt since."""
    beds = [b for b, r in records.items() if any(o.leftover for o in r.facts.occupancies[-1:])]
    for bed, last in last_transfers(db, beds).items():
        record, own = records[bed], records[bed].facts
        record.last_transfer = last
        if not last.is_unseen:
            continue
        here, id_ = own.occupancies[-1], last.stay.id
        since = {id_: nextafter(here.start, 0)} if here.anonymous else None
        theirs = facts.stay_facts(db, [id_], limits, since)[id_]
        state = fold(theirs, now).state
        if last.stay.end is None:
            record.last_transfer = LastTransfer(last.stay, True, state.due_at, state.is_restricted)
        if here.anonymous:
            whole = facts.stay_facts(db, [own.stay.id], limits, {own.stay.id: -NEVER})
            record.facts = as_if_not_moved(whole[own.stay.id], theirs, state)


def beds_left_by(db: Connection, stay_ids: Collection[str], *, unseen: bool = False) -> list[str]:
    """The beds whose last transfer was of one of these stays, or of one that is still `unseen`."""
    query = _BEDS_LEFT.where(_LAST.stay_id.in_(stay_ids), *[_IS_UNSEEN] * unseen)
    return list(db.scalars(query)) if stay_ids else []
