"""Patients who were transferred without the mat, and so may still lie in their old beds."""

from collections.abc import Collection

from sqlalchemy import Connection, or_, select

from smartbed_service.care.records import Gap, LastTransfer, MoveKind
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
_WAS_SEEN = select(episodes.c.id).where(
    episodes.c.stay_id == moves.c.stay_id,
    episodes.c.start.between(moves.c.time, moves.c.recorded_at),
    or_(episodes.c.gap.is_(None), episodes.c.gap == Gap.UNCONFIRMED),
)


def last_transfers(db: Connection, beds: Collection[str]) -> dict[str, LastTransfer]:
    """By bed, the transfer that its present occupancy began with."""
    query = (
        select(*STAY_COLUMNS, _LAST.bed.label("left"), _WAS_SEEN.exists().label("was_seen"))
        .where(*_FOLLOWS_A_TRANSFER, _PRESENT.bed.in_(beds), stays.c.id == _LAST.stay_id)
        .order_by(_LAST.start.desc())  # Of several at one instant, the last row had lain there.
    )
    rows = db.execute(query) if beds else ()
    return {row.left: LastTransfer(as_stay(row), is_early=not row.was_seen) for row in rows}


def beds_left_by(db: Connection, stay_ids: Collection[str]) -> list[str]:
    """The beds whose last transfer was of one of these stays."""
    query = select(_LAST.bed).where(*_FOLLOWS_A_TRANSFER, _LAST.stay_id.in_(stay_ids))
    return list(db.scalars(query)) if stay_ids else []
