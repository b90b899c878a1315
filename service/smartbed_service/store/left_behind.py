"""Patients who were transferred without the mat, and so may still lie in their old beds."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from msgspec.structs import asdict
from sqlalchemy import Connection, func, select, update

from smartbed_core.pose import Posture
from smartbed_service.care.folding.fold import fold
from smartbed_service.care.limits import Limits
from smartbed_service.care.monitor import BedRecord
from smartbed_service.care.records import NEVER, MoveKind, Occupancy
from smartbed_service.care.transit import LastTransfer, unanswered_exit_at
from smartbed_service.store import alerts, facts, registry, tables
from smartbed_service.store.rows import STAY_COLUMNS, as_stay, stands
from smartbed_service.store.tables import episodes, moves, occupancies, stays
from smartbed_service.store.watches import not_known_gone, watch_on

_NEXT, _LEFT = occupancies.alias(), occupancies.alias()
_PRESENT, _LAST = _NEXT.c, _LEFT.c
_FREED_AT = func.coalesce(_PRESENT.lent_from, _PRESENT.start)
_IS_NEXT = (_LAST.bed == _PRESENT.bed) & (_LAST.end == _FREED_AT)
_LEFT_AT = func.coalesce(_PRESENT.lent_until, _PRESENT.start)
_FOLLOWS_A_TRANSFER = (
    _PRESENT.end.is_(None),
    _PRESENT.leftover | _PRESENT.lent_from.is_not(None),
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
    select(_PRESENT.stay_id, _PRESENT.anonymous, _LAST.stay_id, _LEFT_AT, _PRESENT.lingers_until)
    .select_from(_NEXT.outerjoin(_LEFT, _IS_NEXT & ~_LAST.anonymous))
    .where(~_PRESENT.anonymous | _LAST.stay_id.is_not(None))
)


def last_transfers(db: Connection, beds: Collection[str]) -> dict[str, LastTransfer]:
    """By bed, the transfer that its present occupancy began with, or whose body it had."""
    # By its stay, or the database would begin with all who have ever left these beds.
    present = select(tables.beds.c.stay_id).where(tables.beds.c.id.in_(beds))
    query = (
        select(*STAY_COLUMNS, _LAST.bed.label("left"), _IS_UNSEEN.label("is_unseen"))
        .where(*_FOLLOWS_A_TRANSFER, _PRESENT.stay_id.in_(present), stays.c.id == _LAST.stay_id)
        .order_by(_LAST.start.desc())  # Of several at one instant, the last row had lain there.
    )
    rows = db.execute(query) if beds else ()
    return {row.left: LastTransfer(as_stay(row), row.is_unseen) for row in rows}


def add_last_transfers(
    db: Connection, records: Mapping[str, BedRecord], limits: Limits, now: float
) -> None:
    """Give each bed its last transfer, with the facts of a patient whom no mat has felt since."""
    latest = (each for record in records.values() for each in record.facts.occupancies[-1:])
    found = last_transfers(db, [each.bed for each in latest if each.leftover or each.lent_from])
    unseen = {bed: last.stay for bed, last in found.items() if last.is_unseen and not last.stay.end}
    if unseen:
        theirs = facts.stay_facts(db, {stay.id for stay in unseen.values()}, limits)
        wards = registry.wards_of(db, {*unseen, *(stay.bed for stay in unseen.values())})
        ward_of = {bed: its[-1].ward for bed, its in wards.items() if its}
        for bed, stay in unseen.items():
            is_far = ward_of.get(bed) != ward_of.get(stay.bed)
            is_told = not is_far and fold(theirs[stay.id], now).state.is_restricted
            found[bed] = LastTransfer(stay, True, theirs[stay.id], is_far, is_told)
        for alert in alerts.last_exits(db, theirs):
            if alert.bed in unseen:
                records[alert.bed].alerts.append(alert)
    for bed, last in _kept_in(db, records, limits, now).items():
        # A patient who may not have left comes first, unless the mat knows the discharged one.
        if not (bed in found and found[bed].facts) or watch_on(db, bed, records[bed].mat, limits):
            found[bed] = last
    for bed, last in found.items():
        records[bed].last_transfer = last


def _kept_in(
    db: Connection, records: Mapping[str, BedRecord], limits: Limits, now: float
) -> dict[str, LastTransfer]:
    """The discharged patients who may be in beds that others have on record."""
    beds_as_of = defaultdict(list)
    for bed, record in records.items():
        placed = record.facts.occupancies[-1:]
        if record.mat and placed and not (placed[0].anonymous or placed[0].same_body):
            beds_as_of[unanswered_exit_at(record.alerts) or now].append(bed)
    return {
        bed: last
        for as_of, beds in beds_as_of.items()
        for bed, last in not_known_gone(db, beds, limits, as_of).items()
        if last.stay.id != (own := records[bed].facts.stay).id and not last.stay.has_patient_of(own)
    }


def beds_left_by(db: Connection, stay_ids: Collection[str], *, unseen: bool = False) -> list[str]:
    """The beds whose last transfer was of one of these stays, or of one that is still `unseen`."""
    query = _BEDS_LEFT.where(_LAST.stay_id.in_(stay_ids), *[_IS_UNSEEN] * unseen)
    return list(db.scalars(query)) if stay_ids else []


def leavers(db: Connection, since: Mapping[str, float], reach_s: float) -> dict[str, float]:
    """Of these stays and those whose beds they took, the ones that moved about then or later."""
    found: dict[str, float] = {}
    earliest = min(since.values(), default=NEVER) - reach_s
    is_recent = (earliest <= _LEFT_AT) | (earliest <= _PRESENT.lingers_until)
    query = _NEIGHBOURS.where(_PRESENT.stay_id.in_(since), is_recent)
    for id_, is_anonymous, last_id, left_at, came_at in db.execute(query) if since else ():
        if max(left_at, came_at or 0) >= since[id_] - reach_s:
            for each in filter(None, (None if is_anonymous else id_, last_id)):
                found[each] = min(since[id_], found.get(each, NEVER))
    return found


def change_occupancy(db: Connection, old: Occupancy, new: Occupancy) -> None:
    """Store only what differs, since two patients' lingerings can bear on one row."""
    placed = occupancies.c
    row = placed.stay_id == old.stay_id, placed.bed == old.bed, placed.start == old.start
    values = {name: value for name, value in asdict(new).items() if value != getattr(old, name)}
    db.execute(update(occupancies).where(*row, placed.end == old.end).values(values))
