"""Bringing what the settings file declares into the record: beds, mats and the default rules."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace
from sqlalchemy import Connection

from smartbed_core.settings.beds import BedSettings
from smartbed_service.care.limits import Limits
from smartbed_service.care.records import (
    MatMove,
    Move,
    MoveKind,
    Occupancy,
    Placement,
    id_of,
    new_id,
)
from smartbed_service.store import beds, facts, mats, moves, tables
from smartbed_service.store.rows import add

AUTHOR = "the settings file"
_UNPLACED = "unplaced"


def declare_blocks(db: Connection, blocks: Sequence[BedSettings], now: float) -> None:
    """Add the beds and mats that are new. A new bed has had its new mat all along."""
    ids = {block.id for block in blocks}
    new_beds = ids - beds.stays_and_mats(db, ids).keys()
    new_mats = ids - mats.versions(db, ids).keys()
    new = [block for block in blocks if block.id in new_mats]
    add_beds(
        db, {block.id: id_of(block.id) for block in blocks if block.id in new_beds}, now, AUTHOR
    )
    mats.add_mats(db, {b.id: _digest(b) if b.id in new_beds else _UNPLACED for b in new})
    if paired := [block.id for block in new if block.id in new_beds]:
        add(db, tables.mat_moves, [MatMove(bed, bed, 0, now, AUTHOR) for bed in paired])
        moves.replace_placements(db, paired, [Placement(bed, bed, 0) for bed in paired])


def add_beds(db: Connection, first_stays: Mapping[str, str], now: float, by: str) -> None:
    """Add beds with no mat, each with an anonymous stay of this id."""
    if not first_stays:
        return
    beds.add_beds(db, first_stays)
    new = first_stays.items()
    add(db, tables.moves, [clearing(bed, now, now, by, stay_id) for bed, stay_id in new])
    add(db, tables.occupancies, [Occupancy(id_, bed, now, anonymous=True) for bed, id_ in new])
    moves.follow_occupancies(db, list(first_stays.values()))


def edited_blocks(db: Connection, blocks: Sequence[BedSettings]) -> dict[str, bool]:
    """Note each block as it is now.

    It gives each edited one, and whether the same source is now seen from its other face.
    """
    new = {block.id: _digest(block) for block in blocks}
    replaced = mats.replace_digests(db, new)
    return {id_: _is_turned_over(old, new[id_]) for id_, old in replaced.items() if old}


def declare_rules(db: Connection, limits: Limits, now: float) -> bool:
    """Add a version of the ward's rules if the settings have changed them. True if so."""
    rules, known = limits.ward_rules(now), facts.ward_rules(db)
    is_new = not known or replace(known[-1], start=now) != rules
    if is_new:
        add(db, tables.ward_rules, [rules])
    return is_new


def clearing(bed: str, at: float, now: float, by: str, opens: str, of_stay: str = "") -> Move:
    """The move with which a bed that has nobody admitted starts afresh."""
    kind = MoveKind.CLEARED
    return Move(
        id=new_id(),
        stay_id=of_stay,
        kind=kind,
        bed=bed,
        time=at,
        recorded_at=now,
        by=by,
        opens=opens,
    )


def _digest(block: BedSettings) -> str:
    whole = id_of(block.model_dump_json(exclude_defaults=True))
    return f"{id_of(block.origin)} {block.mat.seen_from} {whole}"


def _is_turned_over(old_digest: str, new_digest: str) -> bool:
    old, new = old_digest.split(), new_digest.split()
    return old[0] == new[0] and old[1] != new[1]
