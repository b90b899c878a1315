"""The cache of each bed's daily counts. Times are the record's.

A bed's rows run without a break from its first date on, and all have one `basis`.
"""

from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import Connection, bindparam, delete, func, insert, select, union

from smartbed_service.care.records import NEVER
from smartbed_service.store.rows import AnyRow
from smartbed_service.store.tables import bed_days, beds, occupancies

RECENT_S = 900.0
"""No row depends on a fact as recent as this, so most facts need not look at the cache."""

_DAY = bed_days.c
_LAST = select(bed_days).where(_DAY.bed == beds.c.id).order_by(_DAY.facts_until.desc()).limit(1)
_REACHED = select(
    beds.c.id,
    select(func.min(occupancies.c.start)).where(occupancies.c.bed == beds.c.id).scalar_subquery(),
    _LAST.with_only_columns(_DAY.basis).scalar_subquery(),
    _LAST.with_only_columns(_DAY.end).scalar_subquery(),
)
_OF_STAY = select(occupancies.c.bed).where(occupancies.c.stay_id == bindparam("stay"))
_FORGET = delete(bed_days).where(
    _DAY.bed.in_(union(_OF_STAY, select(bindparam("in_bed", type_=_DAY.bed.type)))),
    _DAY.facts_until > bindparam("since"),
)


def reached(db: Connection) -> Sequence[AnyRow]:
    """Every bed that there has been, when its record begins, and its last row's basis and end."""
    return db.execute(_REACHED).all()


def read(db: Connection, ids: Collection[str], after: float, until: float) -> Sequence[AnyRow]:
    """The bed, start, end and counts of the rows whose `facts_until` lies between these times."""
    query = select(*_DAY["bed", "start", "end", "counts"]).where(_DAY.bed.in_(ids))
    return db.execute(query.where(_DAY.facts_until.between(after, until))).all()


def add(db: Connection, rows: Sequence[Mapping[str, object]], afresh: Collection[str]) -> None:
    """Append rows. The beds in `afresh` first lose those that they have."""
    forget(db, [("", bed, -NEVER) for bed in afresh])
    db.execute(insert(bed_days), rows)


def forget(db: Connection, changes: Collection[tuple[str, str, float]]) -> None:
    """Drop what new facts bear on. Each is a stay or "", a bed or "", and the fact's time."""
    if changes:
        db.execute(_FORGET, [{"stay": s, "in_bed": b, "since": at} for s, b, at in changes])


def forget_stays(db: Connection, changed_from: Mapping[str, float], now: float) -> None:
    """The same for stays that have changed from their times on."""
    forget(db, [(id_, "", at) for id_, at in changed_from.items() if at < now - RECENT_S])
