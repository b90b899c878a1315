"""What the exports read beside episodes and poses. Times are the record's."""

from collections.abc import Collection

from msgspec.structs import replace
from sqlalchemy import Connection, select

from smartbed_service.care.records import Occupancy, Placement, SiteStretch
from smartbed_service.care.timeline import segments_of
from smartbed_service.store import tables
from smartbed_service.store.paging import during
from smartbed_service.store.rows import fetch


def occupied(db: Connection, beds: Collection[str], start: float, end: float) -> list[Occupancy]:
    """Each time that a patient or a body was in one of these beds, oldest first."""
    placed, stay = tables.occupancies.c, tables.stays.c
    query = (
        select(tables.occupancies)
        .join(tables.stays, stay.id == placed.stay_id)
        .where(placed.bed.in_(beds), *during(placed.start, placed.end, start, end))
        .where(stay.patient_name.is_not(None) | stay.body_seen)
    )
    return fetch(db, query.order_by(placed.start, placed.seq), Occupancy)


def sensed_sites(db: Connection, occupancies: list[Occupancy]) -> list[SiteStretch]:
    """What the mats under a stay found, cut to its times on each of them. Oldest first."""
    placed, sensed = tables.placements.c, tables.site_stretches.c
    in_beds = select(tables.placements).where(placed.bed.in_({each.bed for each in occupancies}))
    placements = fetch(db, in_beds.order_by(placed.start, placed.seq), Placement)
    found = []
    for _, mat, start, end in segments_of(occupancies, placements):
        then = select(tables.site_stretches).where(sensed.end > start, sensed.start < end)
        for each in fetch(db, then.where(sensed.mat == mat).order_by(sensed.end), SiteStretch):
            found.append(replace(each, start=max(each.start, start), end=min(each.end, end)))
    return found
