"""Patients who were transferred without the mat, and so may still lie in their old beds."""

from collections.abc import Collection, Mapping

from sqlalchemy import Connection, func, select, update

from smartbed_core.pose import Posture
from smartbed_service.care.folding.fold import fold
from smartbed_service.care.limits import Limits
from smartbed_service.care.monitor import BedRecord, LastTransfer
from smartbed_service.care.records import NEVER, MoveKind, Occupancy
from smartbed_service.store import facts
from smartbed_service.store.rows import STAY_COLUMNS, as_stay, fetch, stands
from smartbed_service.store.tables import episodes, moves, occupancies, stays

_NEXT, _LEFT = occupancies.alias(), occupancies.alias()
_PRESENT, _LAST = _NEXT.c, _LEFT.c
_IS_NEXT = (_LAST.bed == _PRESENT.bed) & (_LAST.end == _PRESENT.start)
_LEFT_AT = func.coalesce(_PRESENT.lingers_until, _PRESENT.start)
_FOLLOWS_A_TRANSFER = (
    _PRESENT.end.is_(None),
    _PRESENT.leftover,
    _IS_NEXT,
    moves.c.stay_id == _LAST.stay_id,
    moves.c.time == _LAST.end,
    moves.c.kind == MoveKind.TRANSFERRED,
    moves.c.bed != _LAST.bed,
    stands(moves),
)
_IS_UNSEEN = ~(
    select(episodes.c.id)
    .where(episodes.c.stay_id == moves.c.stay_id, func.coalesce(episodes.c.end, NEVER) > _LEFT_AT)
    .where(episodes.c.gap.is_(None), episodes.c.posture != Posture.EMPTY)
    .exists()
)
_BEDS_LEFT = select(_LAST.bed).where(*_FOLLOWS_A_TRANSFER)
_NEIGHBOURS = (
    select(_PRESENT.stay_id, _PRESENT.anonymous, _LAST.stay_id, _LEFT_AT)
    .select_from(_NEXT.outerjoin(_LEFT, _IS_NEXT & ~_LAST.anonymous))
    .where(~_PRESENT.anonymous | _LAST.stay_id.is_not(None))
)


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
    """Give each bed its last transfer, with the facts of a patient whom no mat has felt since."""
    beds = [b for b, r in records.items() if any(o.leftover for o in r.facts.occupancies[-1:])]
    found = last_transfers(db, beds)
    unseen = {last.stay.id for last in found.values() if last.is_unseen and not last.stay.end}
    theirs = facts.stay_facts(db, unseen, limits)
    for bed, last in found.items():
        if last.is_unseen and (own := theirs.get(last.stay.id)):
            last = LastTransfer(last.stay, True, own, fold(own, now).state.is_restricted)
        records[bed].last_transfer = last


def beds_left_by(db: Connection, stay_ids: Collection[str], *, unseen: bool = False) -> list[str]:
    """The beds whose last transfer was of one of these stays, or of one that is still `unseen`."""
    query = _BEDS_LEFT.where(_LAST.stay_id.in_(stay_ids), *[_IS_UNSEEN] * unseen)
    return list(db.scalars(query)) if stay_ids else []


def leavers(db: Connection, since: Mapping[str, float], reach_s: float) -> dict[str, float]:
    """Of these stays and those whose beds they took, the ones that moved about then or later."""
    found: dict[str, float] = {}
    earliest = min(since.values(), default=NEVER) - reach_s
    query = _NEIGHBOURS.where(_PRESENT.stay_id.in_(since), earliest <= _LEFT_AT)
    for id_, is_anonymous, last_id, left_at in db.execute(query) if since else ():
        if left_at >= since[id_] - reach_s:
            for each in filter(None, (None if is_anonymous else id_, last_id)):
                found[each] = min(since[id_], found.get(each, NEVER))
    return found


def vacancy_after(db: Connection, left: Occupancy) -> Occupancy | None:
    """The free time of a bed that began as this occupancy ended."""
    placed = occupancies.c
    query = select(occupancies).where(placed.bed == left.bed, placed.start == left.end)
    return next(iter(fetch(db, query.where(placed.anonymous), Occupancy)), None)


def set_lingering(db: Connection, new: Occupancy) -> None:
    """Store on which mat, and until when, an occupancy's body lingered."""
    placed = occupancies.c
    row = placed.stay_id == new.stay_id, placed.bed == new.bed, placed.start == new.start
    values = {"lingers_on": new.lingers_on, "lingers_until": new.lingers_until}
    db.execute(update(occupancies).where(*row).values(values))
