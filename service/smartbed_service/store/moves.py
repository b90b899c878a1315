"""Moves of patients and mats, and the occupancies and placements that are made of them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from sqlalchemy import ColumnElement, Connection, Table, delete, or_, select, update

from smartbed_service.care.folding.stay_facts import Segment, segments_of
from smartbed_service.care.records import (
    NEVER,
    MatMove,
    Move,
    MoveKind,
    Occupancy,
    Placement,
    Plan,
    SideSwap,
    Stay,
)
from smartbed_service.store import facts, poses
from smartbed_service.store.rows import (
    add,
    as_rows,
    by_key,
    correction_id,
    fetch,
    fetch_one,
    put,
    update_each,
)
from smartbed_service.store.tables import beds, mat_moves, moves, occupancies, placements, stays

_MOVES = select(moves, correction_id(moves)).order_by(moves.c.seq)


def move(db: Connection, move_id: str) -> Move:
    """One move, or NotFoundError."""
    query = _MOVES.where(moves.c.id == move_id, moves.c.kind != MoveKind.CLEARED)
    return fetch_one(db, query, Move, "move")


def of_stays(db: Connection, stay_ids: Collection[str]) -> dict[str, list[Move]]:
    """Each stay's moves in the order of entering, corrected ones too."""
    theirs = _MOVES.where(moves.c.stay_id.in_(stay_ids), moves.c.kind != MoveKind.CLEARED)
    return by_key(db, theirs, "stay_id", Move)


def through_beds(db: Connection, ids: Collection[str]) -> list[Move]:
    """Every move of every stay that was ever in one of these beds."""
    there = moves.alias().c
    theirs = select(there.stay_id).where(there.bed.in_(ids), there.stay_id != "")
    return fetch(db, _MOVES.where(or_(moves.c.stay_id.in_(theirs), moves.c.bed.in_(ids))), Move)


def standing_mat_moves(db: Connection) -> list[MatMove]:
    """All that no correction has taken back, in the order of entering."""
    corrected = select(moves.c.id).where(moves.c.corrects == mat_moves.c.move_id).exists()
    return fetch(db, select(mat_moves).where(~corrected).order_by("seq"), MatMove)


def occupancies_in(
    db: Connection, ids: Collection[str], since: float
) -> dict[str, list[Occupancy]]:
    """Those of each bed that end at that time or later, oldest first."""
    query = facts.OCCUPANCIES.where(occupancies.c.bed.in_(ids), _lasts(occupancies, since))
    return by_key(db, query, "bed", Occupancy)


def unoccupied_beds(db: Connection) -> list[str]:
    """Those whose occupancies are missing. Every bed always has one."""
    occupied = select(occupancies.c.bed).where(occupancies.c.bed == beds.c.id).exists()
    return list(db.scalars(select(beds.c.id).where(~occupied)))


def replace_occupancies(db: Connection, bed: str, since: float, new: Iterable[Occupancy]) -> None:
    """Put these in the place of those that `occupancies_in` gives."""
    db.execute(delete(occupancies).where(occupancies.c.bed == bed, _lasts(occupancies, since)))
    add(db, occupancies, new)


def follow_occupancies(db: Connection, stay_ids: Collection[str]) -> None:
    """Give these stays their beds and times, and each bed its present stay."""
    theirs = facts.occupancies(db, stay_ids)
    found = [
        Stay(id_, own[-1].bed, own[0].start, own[-1].end, None, Plan())
        for id_ in stay_ids
        if (own := theirs[id_])
    ]
    rows = [row | {"body_seen": False} for row in as_rows(found, stays)]
    put(db, stays.c.id, rows, "plan", "body_seen")
    gone = stays.c.id.in_(set(stay_ids) - {stay.id for stay in found})
    db.execute(update(stays).where(gone).values(end=stays.c.start))
    update_each(db, beds, {stay.bed: {"stay_id": stay.id} for stay in found if stay.end is None})


def all_placements(db: Connection, ids: Collection[str] | None = None) -> list[Placement]:
    """Every mat's time on these beds, or on all, oldest first."""
    query = facts.PLACEMENTS
    return fetch(db, query if ids is None else query.where(placements.c.bed.in_(ids)), Placement)


def replace_placements(db: Connection, ids: Collection[str], new: Iterable[Placement]) -> None:
    """Put these in the place of those beds' placements, and give each bed its present mat."""
    theirs = [placement for placement in new if placement.bed in ids]
    db.execute(delete(placements).where(placements.c.bed.in_(ids)))
    add(db, placements, theirs)
    present = {placement.bed: placement.mat for placement in theirs if placement.end is None}
    update_each(db, beds, {bed: {"mat": present.get(bed)} for bed in ids})


def segments_on(db: Connection, since: Mapping[str, float]) -> list[Segment]:
    """Who lay on each mat from its time on."""
    if not since:
        return []
    earliest = min(since.values())
    query = select(placements).where(placements.c.mat.in_(since), _lasts(placements, earliest))
    placed = by_key(db, query.order_by("start"), "bed", Placement)
    occupied = occupancies_in(db, list(placed), earliest)
    found = [s for bed, theirs in placed.items() for s in segments_of(occupied[bed], theirs)]
    if any((each.occupancy.lent_until or 0) > earliest for each in found):
        query = select(occupancies).where(occupancies.c.lingers_until > earliest)
        elsewhere = [each for each in fetch(db, query, Occupancy) if each.bed not in placed]
        found += (segment for segment in segments_of(elsewhere, []) if segment.lingers)
    return [each for each in found if each.end > since.get(each.mat or "", NEVER)]


def segments_of_stays(db: Connection, stay_ids: Collection[str], since: float) -> list[Segment]:
    """The mats that these stays lay on from that time on, in whichever bed."""
    theirs = [each for own in facts.occupancies(db, stay_ids).values() for each in own]
    placed = all_placements(db, {occupancy.bed for occupancy in theirs})
    return [each for each in segments_of(theirs, placed) if each.mat and each.end > since]


def follow_poses(db: Connection, since: Mapping[str, float]) -> None:
    """Give each of these stays, from its time on, the poses of the mats that it lay on."""
    for id_, at in since.items():
        poses.take_from_stays(db, [id_], at)
    lain_on = segments_of_stays(db, since, min(since.values(), default=NEVER))
    poses.give_to_stays(db, (each for each in lain_on if not each.is_lent))


def side_swaps_under(db: Connection, stay_ids: Collection[str]) -> defaultdict[str, list[SideSwap]]:
    """Those that bear on each of these stays."""
    swaps, found = facts.side_swaps(db), defaultdict[str, list[SideSwap]](list)
    for occupancy, mat, start, end in segments_of_stays(db, stay_ids, 0) if swaps else ():
        theirs = found[occupancy.stay_id]
        theirs += [
            s for s in swaps[mat or ""] if s.since < end and s.time > start and s not in theirs
        ]
    return found


def _lasts(table: Table, since: float) -> ColumnElement[bool]:
    return or_(table.c.end.is_(None), table.c.end >= since)
