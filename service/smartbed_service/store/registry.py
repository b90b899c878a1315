"""The wards, beds and mats that admins have added, and each ward's rules."""

from collections.abc import Collection, Mapping
from typing import Any

from sqlalchemy import Connection, delete, func, select, update

from smartbed_core.settings.registry import Registry
from smartbed_service.care.records import BedWard, WardVersion
from smartbed_service.store import tables
from smartbed_service.store.messages.tables import added_receivers
from smartbed_service.store.people.tables import audit, credentials, users
from smartbed_service.store.rows import add, by_key, upsert
from smartbed_service.store.tables import (
    bed_wards,
    beds,
    folds,
    mats,
    revision,
    ward_versions,
    wards,
)

_VERSIONS = select(ward_versions).order_by("seq")


def version(db: Connection) -> int:
    """It changes whenever the registry does."""
    return int(db.execute(select(revision.c.registry)).scalar_one())


def read(db: Connection) -> Registry:
    """All that has been added, and not retired."""
    added = select(beds.c.id, beds.c.ward).where(beds.c.ward.is_not(None))
    blocks = select(mats.c.block).where(mats.c.block.is_not(None)).order_by(mats.c.id)
    # In the order of a person's list, in which bed 2 comes before bed 10.
    ordered = added.order_by(beds.c.ward, func.length(beds.c.id), beds.c.id)
    return Registry(
        version(db),
        tuple(db.scalars(select(wards.c.name).order_by("name"))),
        {row.id: row.ward for row in db.execute(ordered)},
        tuple(db.scalars(blocks)),
    )


def note_change(db: Connection) -> None:
    """Call it under the record's lock."""
    db.execute(update(revision).values(registry=revision.c.number))


def add_ward(db: Connection, name: str) -> None:
    """Add a ward, unless it is there."""
    db.execute(upsert(db, wards).values(name=name).on_conflict_do_nothing())


def remove_ward(db: Connection, name: str) -> None:
    """Take a ward off the list. Its rules are kept, since past stays depend on them."""
    db.execute(delete(wards).where(wards.c.name == name))


def set_bed(db: Connection, bed: str, ward: str | None) -> None:
    """Make a bed an added one of this ward, or with None retire it."""
    db.execute(update(beds).where(beds.c.id == bed).values(ward=ward))


def set_mat(db: Connection, mat: str, block: Mapping[str, Any] | None) -> None:
    """Give an added mat its settings, or with None retire it."""
    db.execute(update(mats).where(mats.c.id == mat).values(block=block))


def rename_ward(db: Connection, old: str, new: str) -> None:
    """Its beds, rules, staff, displays, phones and receivers all follow."""
    remove_ward(db, old)
    add_ward(db, new)
    for table in tables.metadata.sorted_tables:
        if "ward" in table.c:
            db.execute(update(table).where(table.c.ward == old).values(ward=new))

    def renamed(names: Collection[str]) -> list[str]:
        return [new if name == old else name for name in names]

    for table in (users, credentials):
        for id_, names in db.execute(select(table.c.id, table.c.wards)).all():
            if old in (names or ()):
                db.execute(update(table).where(table.c.id == id_).values(wards=renamed(names)))
    for id_, opened in db.execute(select(credentials.c.id, credentials.c.opened_wards)).all():
        if old in opened:
            until = dict(zip(renamed(opened), opened.values(), strict=True))
            db.execute(
                update(credentials).where(credentials.c.id == id_).values(opened_wards=until)
            )
    for name, given in db.execute(select(added_receivers.c.name, added_receivers.c.settings)).all():
        if old in (given.get("wards") or ()):
            theirs = update(added_receivers).where(added_receivers.c.name == name)
            db.execute(theirs.values(settings=given | {"wards": renamed(given["wards"])}))


def rename_bed(db: Connection, old: str, new: str) -> None:
    """Its whole history follows. The audit log and what staff were told keep the old name."""
    poses, occupancies = tables.poses, tables.occupancies.c
    theirs = select(occupancies.stay_id).where(occupancies.bed == old)
    # A checkpoint holds the bed's name, and would write it back.
    db.execute(
        update(folds).where(folds.c.stay_id.in_(theirs)).values(checkpoint=None, recent=None)
    )
    its_poses = poses.c.stay_id.in_(theirs), poses.c.bed == old
    mat = func.coalesce(poses.c.mat, poses.c.bed)
    db.execute(update(poses).where(*its_poses).values(bed=new, mat=mat))
    db.execute(update(beds).where(beds.c.id == old).values(id=new))
    for table in set(tables.metadata.sorted_tables) - {audit, poses}:
        for column in (table.c[name] for name in ("bed", "of_bed", "first_bed") if name in table.c):
            db.execute(update(table).where(column == old).values({column: new}))


def note_wards(db: Connection, ward_of: Mapping[str, str], now: float) -> list[str]:
    """Note the ward of each of these beds. It gives those that have changed wards."""
    known = wards_of(db, ward_of)
    changed = [
        bed for bed, ward in ward_of.items() if not known[bed] or known[bed][-1].ward != ward
    ]
    add(db, bed_wards, [BedWard(bed, ward_of[bed], now) for bed in changed])
    return [bed for bed in changed if known[bed]]


def wards_of(db: Connection, ids: Collection[str]) -> dict[str, list[BedWard]]:
    """The wards that each bed has been in, oldest first."""
    return by_key(
        db, select(bed_wards).where(bed_wards.c.bed.in_(ids)).order_by("seq"), "bed", BedWard
    )


def rule_versions(db: Connection) -> dict[str, list[WardVersion]]:
    """Each ward's own rules, oldest first."""
    return by_key(db, _VERSIONS, "ward", WardVersion)
