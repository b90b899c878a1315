"""Bringing what the settings file declares into the record: beds, mats and the ward's rules."""

from collections.abc import Sequence

from msgspec.structs import replace
from sqlalchemy import Connection, bindparam, insert, select, update

from smartbed_core.settings.beds import BedSettings
from smartbed_service.care.limits import Limits
from smartbed_service.care.records import (
    MatMove,
    MatState,
    Move,
    MoveKind,
    Occupancy,
    Placement,
    id_of,
    new_id,
)
from smartbed_service.store import facts, moves, tables
from smartbed_service.store.rows import add, as_rows

AUTHOR = "the settings file"


def declare_beds(db: Connection, blocks: Sequence[BedSettings], now: float) -> None:
    """Add the beds that are new, each with a mat of its id and an anonymous stay."""
    ids = [block.id for block in blocks]
    known = set(db.scalars(select(tables.beds.c.id).where(tables.beds.c.id.in_(ids))))
    if not (new := {block.id: block for block in blocks if block.id not in known}):
        return
    blank = {"stay_id": "", "staff_revision": 0, "watcher": ""}
    db.execute(insert(tables.beds), [blank | {"id": bed, "mat": bed} for bed in new])
    states = as_rows(map(MatState, new), tables.mats)
    unwatched = {"watcher": "", "version": ""}
    db.execute(
        insert(tables.mats),
        [row | unwatched | {"declared": _digest(new[row["id"]])} for row in states],
    )
    add(db, tables.moves, [clearing(bed, now, now, AUTHOR, id_of(bed)) for bed in new])
    add(db, tables.mat_moves, [MatMove(bed, bed, 0, now, AUTHOR) for bed in new])
    add(db, tables.placements, [Placement(bed, bed, 0) for bed in new])
    add(db, tables.occupancies, [Occupancy(id_of(bed), bed, now, anonymous=True) for bed in new])
    moves.follow_occupancies(db, [id_of(bed) for bed in new])


def edited_blocks(db: Connection, blocks: Sequence[BedSettings]) -> list[str]:
    """Note each block as it is now. It gives the mats of those that have been edited."""
    mats = tables.mats
    stored = {row.id: row.declared for row in db.execute(select(mats.c.id, mats.c.declared))}
    digests = {block.id: _digest(block) for block in blocks}
    if rows := [
        {"key": id_, "declared": new} for id_, new in digests.items() if stored[id_] != new
    ]:
        db.execute(update(mats).where(mats.c.id == bindparam("key")), rows)
    return [row["key"] for row in rows if stored[row["key"]]]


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
    return id_of(block.model_dump_json(exclude_defaults=True))
