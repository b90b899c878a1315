"""Reading a worker's share of the beds and mats."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection

from smartbed_core.settings import Settings
from smartbed_core.stage import partition_of
from smartbed_service.care.limits import Limits
from smartbed_service.care.monitor import BedRecord
from smartbed_service.store import alerts, mats
from smartbed_service.store.beds import load_beds, stays_and_mats
from smartbed_service.store.mats import StoredMat


class Share(NamedTuple):
    """A mat belongs to the worker that gets its frames, and a bed goes with its mat."""

    settings: Settings
    partitions: frozenset[int]

    def has_mat(self, mat: str) -> bool:
        """Whether its frames come to this worker."""
        return partition_of(mat) in self.partitions

    def has_bed(self, bed: str, mat: str | None) -> bool:
        """Whether this worker looks after the bed while that mat is on it."""
        return bed in self.settings.beds_by_id and self.has_mat(mat or bed)

    @property
    def declared_mats(self) -> set[str]:
        """Its mats that the settings name."""
        return set(filter(self.has_mat, self.settings.mats_by_id))


class Loaded(NamedTuple):
    """What was read. A bed that is None is another worker's."""

    beds: dict[str, BedRecord | None]
    mats: dict[str, StoredMat]


def load(
    db: Connection,
    share: Share,
    beds: Collection[str],
    known_mats: Collection[str],
    limits: Limits,
    now: float,
) -> Loaded:
    """Those of these beds that are in the share, and any of its mats that are not known yet."""
    if not beds:
        return Loaded({}, {})
    there = stays_and_mats(db, beds)
    ours = [bed for bed in beds if share.has_bed(bed, there[bed][1] if bed in there else bed)]
    records = {bed: stored.record for bed, stored in load_beds(db, ours, limits, now).items()}
    bed_of = {record.facts.stay.id: bed for bed, record in records.items()}
    for alert in alerts.latest_of_each_kind(db, ours, bed_of) if ours else ():
        if alert.resolved_at is not None:
            records[bed_of.get(alert.stay_id or "", alert.bed)].alerts.append(alert)
    wanted = {*share.declared_mats, *(record.mat for record in records.values() if record.mat)}
    sensed = mats.mat_records(db, wanted.difference(known_mats), 2 * limits.settled_s)
    return Loaded(dict.fromkeys(beds) | records, sensed)
