"""Reading beds, ready for the rules to carry on."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from sqlalchemy import Connection, exists, insert, select

from smartbed_core.pose import Posture
from smartbed_service.care.folding.stay_facts import StayFacts
from smartbed_service.care.limits import Limits
from smartbed_service.care.monitor import BedRecord
from smartbed_service.care.records import Discharge, MatState, Occupancy, Placement, Stay, id_of
from smartbed_service.store import alerts, facts, mats
from smartbed_service.store.left_behind import add_last_transfers
from smartbed_service.store.rows import STAY_COLUMNS, as_stay, update_each
from smartbed_service.store.tables import beds, episodes, heartbeats, occupancies, stays

UNDONE_WITHIN_S = 86400
"""A bed's page offers to undo its last discharge for this long."""

_BEDS = select(beds, heartbeats.c.time).outerjoin(
    heartbeats, heartbeats.c.watcher == beds.c.watcher
)


class StoredBed(NamedTuple):
    """A bed's record, its mat's state, and when a care worker last looked after it."""

    record: BedRecord
    mat: MatState | None
    watched_at: float | None


def unwritten_bed(bed: str, limits: Limits, now: float) -> BedRecord:
    """A bed that is not in the store yet. All agree on its first stay's id before any writes it."""
    stay = Stay(id_of(bed), bed, now)
    occupancies = [Occupancy(stay.id, bed, now, anonymous=True)]
    return BedRecord(
        StayFacts(stay, [limits.ward_rules(0)], occupancies, [Placement(bed, bed, 0)]), bed
    )


def load_beds(
    db: Connection, ids: Collection[str], limits: Limits, now: float
) -> dict[str, StoredBed]:
    """These beds, in a handful of queries however many they are."""
    if not ids:
        return {}
    rows = db.execute(_BEDS.where(beds.c.id.in_(ids))).all()
    stored_mats = mats.mat_states(db, {row.mat for row in rows if row.mat})
    states = {row.id: stored_mats[row.mat].record.state for row in rows if row.mat}
    # If its worker has died, the time since a mat's last frame is about to become a gap.
    seen_at = {
        row.stay_id: mat.seen_at or 0 for row in rows if (mat := states.get(row.id)) and mat.live
    }
    theirs = facts.stay_facts(db, [row.stay_id for row in rows], limits, seen_at)
    open_alerts, discharges = alerts.open_in_beds(db, ids), last_discharges(db, ids, now)
    found = {}
    for row in rows:
        record = BedRecord(theirs[row.stay_id], row.mat, row.staff_revision, open_alerts[row.id])
        if record.facts.stay.patient is None:
            record.last_discharge = discharges.get(row.id)
        found[row.id] = StoredBed(record, states.get(row.id), row.time)
    add_last_transfers(db, {bed: each.record for bed, each in found.items()}, limits, now)
    return {
        bed: found.get(bed) or StoredBed(unwritten_bed(bed, limits, now), MatState(bed), None)
        for bed in ids
    }


def stays_and_mats(db: Connection, ids: Collection[str]) -> dict[str, tuple[str, str | None]]:
    """The stay and the mat of each of these beds that is in the store."""
    query = select(*beds.c["id", "stay_id", "mat"]).where(beds.c.id.in_(ids))
    return {row.id: (row.stay_id, row.mat) for row in db.execute(query)} if ids else {}


def set_watchers(db: Connection, watchers: Mapping[str, str]) -> None:
    """Note which worker looks after each bed."""
    update_each(db, beds, {bed: {"watcher": watcher} for bed, watcher in watchers.items()})


def add_beds(db: Connection, ids: Collection[str]) -> None:
    """Add beds that have no stay and no mat yet."""
    blank = {"stay_id": "", "staff_revision": 0, "watcher": ""}
    db.execute(insert(beds), [blank | {"id": bed} for bed in ids])


def vacant_stays(db: Connection, before: float) -> dict[str, str]:
    """By bed, the anonymous stays whose body left before that time."""
    lent = occupancies.c.stay_id == stays.c.id, occupancies.c.lent_until.is_not(None)
    was_lent = exists().where(*lent)
    query = select(stays.c.bed, stays.c.id).join(episodes, episodes.c.stay_id == stays.c.id)
    query = query.where(
        stays.c.end.is_(None),
        stays.c.patient_name.is_(None),
        stays.c.body_seen | was_lent,
        episodes.c.end.is_(None),
        episodes.c.posture == Posture.EMPTY,
        episodes.c.start < before,
    )
    return {row.bed: row.id for row in db.execute(query)}


def last_discharges(db: Connection, ids: Collection[str], now: float) -> dict[str, Discharge]:
    """Of each bed, the discharge that can still be undone."""
    lately = stays.c.end > now - UNDONE_WITHIN_S, stays.c.bed.in_(ids)
    ended = map(as_stay, db.execute(select(*STAY_COLUMNS).where(*lately).order_by(stays.c.end)))
    return {s.bed: Discharge(s.id, s.patient, s.end) for s in ended if s.patient and s.end}
