"""What the exports read beside episodes and poses. Times are the record's."""

from collections.abc import Collection

from sqlalchemy import Connection, bindparam, func, select

from smartbed_service.care.folding.stay_facts import segments_of
from smartbed_service.care.records import NEVER, Occupancy
from smartbed_service.care.skin.site_history import SensedSites
from smartbed_service.store import tables
from smartbed_service.store.moves import all_placements
from smartbed_service.store.paging import during
from smartbed_service.store.rows import fetch

_SITES = tables.site_stretches.c
_OF_MAT = _SITES.mat == bindparam("mat")
_LAST_END = select(func.min(_SITES.end)).where(_OF_MAT, _SITES.end >= bindparam("last"))
# With both bounds on `end`, an old period is one short range of the index.
_SENSED = (
    select(*_SITES["start", "end", "loaded", "unseen"])
    .where(_OF_MAT, _SITES.end > bindparam("first"), _SITES.start < bindparam("last"))
    .where(_SITES.end <= func.coalesce(_LAST_END.correlate(None).scalar_subquery(), NEVER))
    .order_by(_SITES.end)
)


def recorded_beds(db: Connection) -> set[str]:
    """Every bed that there has ever been."""
    return set(db.scalars(select(tables.beds.c.id)))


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


def sensed_sites(
    db: Connection, occupancies: list[Occupancy], start: float, end: float
) -> list[SensedSites]:
    """What the mats under a stay found, cut to its times on each of them. Oldest first."""
    placements = all_placements(db, {each.bed for each in occupancies})
    found: list[SensedSites] = []
    for segment in segments_of(occupancies, placements):
        first, last = max(segment.start, start), min(segment.end, end)
        then = {"mat": segment.mat, "first": first, "last": last}
        if first < last and (rows := list(map(tuple, db.execute(_SENSED, then).all()))):
            rows[0] = max(rows[0][0], first), *rows[0][1:]
            rows[-1] = rows[-1][0], min(rows[-1][1], last), *rows[-1][2:]
            found += rows
    return found
