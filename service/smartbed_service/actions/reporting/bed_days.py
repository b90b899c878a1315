"""Each bed's counts of each date: from the cache where it has them, and else from the records.

Times are the record's.
"""

from bisect import bisect_right
from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from smartbed_core.settings import Settings
from smartbed_service.actions.reporting.bed_records import bed_records, new_injuries
from smartbed_service.actions.reporting.dates import dates_of, ward_zone
from smartbed_service.care.folding.fold import checkpoint_format
from smartbed_service.care.limits import limits_of
from smartbed_service.care.records import (
    NEVER,
    BedWard,
    WardVersion,
    id_of,
)
from smartbed_service.care.reporting.bed_days import SHAPE, count_days
from smartbed_service.care.reporting.counts import COLUMNS, column
from smartbed_service.care.reporting.ward_calendar import NightHours, night_hours, nights
from smartbed_service.store import (
    Store,
    bed_days,
    registry,
)
from smartbed_service.store.clock import clock_of
from smartbed_service.store.revision import lock_record

_COUNTING_VERSION = 1
"""Count it up when the same records come to give other counts, so that the cache is redone."""

BedDayCounts = NDArray[np.float32]
"""By bed, date and `SHAPE`. A date's seconds are good to a few milliseconds."""

_STORED = np.dtype("<f4")
_DAY_S = 86400
_FILLED_AT_ONCE = 100
"""Bed-days. The record is locked meanwhile, for about a tenth of a second."""


class BedDays:
    """The beds' counts as one transaction sees them."""

    def __init__(self, db: Connection, settings: Settings, now: float) -> None:
        self._db, self._settings, self._now = db, settings, now
        self._zone, care = ward_zone(settings), settings.care
        # What happens this long after midnight can still change the date before it.
        self._settling_s = limits_of(care).settled_s + care.charted_turn_within.total_seconds()
        self._layout = [_COUNTING_VERSION, checkpoint_format(), str(self._zone), self._settling_s]
        self.first_at: dict[str, float] = {}
        """When the record of each bed that there has been begins."""
        self._cached_until: dict[str, float] = {}
        for bed, first_at, basis, end in bed_days.reached(db):
            self.first_at[bed] = NEVER if first_at is None else first_at
            if basis == self._bases[bed in settings.beds_by_id]:
                self._cached_until[bed] = end

    def uncached_days(self, beds: Collection[str], start: float, end: float) -> float:
        """How many bed-days of a period must be worked out from the records."""
        return sum(max(end - max(self._uncached_from(bed), start), 0) for bed in beds) / _DAY_S

    def counts(self, beds: Sequence[str], edges: Sequence[float]) -> BedDayCounts:
        """Those of each of these beds, for each time between two edges."""
        counts = np.zeros((len(beds), len(edges) - 1, *SHAPE), _STORED)
        first_at = np.array([self.first_at.get(bed, NEVER) for bed in beds])
        is_missing = first_at[:, None] < np.array(edges[1:])
        row_of = {bed: row for row, bed in enumerate(beds) if bed in self._cached_until}
        day_of = {span: day for day, span in enumerate(pairwise(edges))}
        rows, days, stored = [], [], []
        for bed, start, end, packed in bed_days.read(
            self._db, row_of.keys(), edges[0], edges[-1] + self._settling_s
        ):
            if (day := day_of.get((start, end))) is not None:
                rows.append(row_of[bed])
                days.append(day)
                stored.append(packed)
        counts[rows, days] = np.frombuffer(b"".join(stored), _STORED).reshape(-1, *SHAPE)
        is_missing[rows, days] = False
        # Each run of dates that the same beds lack is read at once.
        changes = np.flatnonzero(np.diff(is_missing, prepend=False, append=False).any(axis=0))
        for first, last in pairwise(changes.tolist()):
            if lacking := np.flatnonzero(is_missing[:, first]).tolist():
                theirs = [beds[row] for row in lacking]
                counts[lacking, first:last] = self._work_out(theirs, edges[first : last + 1])
        self._add_injuries(counts, beds, edges)
        return counts

    def hours_of_ward(self, ward: str) -> list[NightHours]:
        """Those that its nights have had, oldest first."""
        return night_hours([BedWard("", ward, 0)], self._versions, self._zone)

    @cached_property
    def wards(self) -> dict[str, list[BedWard]]:
        """The wards that each bed has been in, oldest first."""
        blocks = self._settings.beds_by_id
        noted = registry.wards_of(self._db, self.first_at.keys())
        return {
            bed: noted.get(bed) or [BedWard(bed, blocks[bed].ward if bed in blocks else "", 0)]
            for bed in {*blocks, *self.first_at}
        }

    def next_to_cache(self) -> tuple[list[str], list[float]]:
        """Some beds that are furthest behind, and the midnights around the dates that they lack."""
        clock, until = clock_of(self._db), self._now - self._settling_s - bed_days.RECENT_S
        behind = {bed: at for bed in self.first_at if (at := self._uncached_from(bed)) < until}
        if not behind:
            return [], []
        earliest = min(behind.values())
        midnights = dates_of(clock, self._zone, earliest - 2 * _DAY_S, until)[1][:-1]
        edges = sorted(set(midnights[bisect_right(midnights, earliest) - 1 :]))
        if len(edges) < 2:
            return [], []
        beds = [bed for bed, at in behind.items() if at < edges[1]][:_FILLED_AT_ONCE]
        return beds, edges[: 1 + _FILLED_AT_ONCE // len(beds)]

    def cache(self, beds: Sequence[str], midnights: Sequence[float]) -> None:
        """Store what `next_to_cache` gave. Call it under the record's lock."""
        rows = [
            {
                "bed": bed,
                "start": start,
                "end": end,
                "facts_until": end + self._settling_s,
                "basis": self._bases[bed in self._settings.beds_by_id],
                "counts": counts.tobytes(),
            }
            for bed, theirs in zip(beds, self._work_out(beds, midnights), strict=True)
            for (start, end), counts in zip(pairwise(midnights), theirs, strict=True)
        ]
        bed_days.add(self._db, rows, afresh=set(beds) - self._cached_until.keys())

    @cached_property
    def _bases(self) -> dict[bool, str]:
        """What the counts of a bed that is in use, or is not, depend on besides the facts."""
        return {used: id_of(str([*self._layout, *COLUMNS, used])) for used in (True, False)}

    @cached_property
    def _versions(self) -> dict[str, list[WardVersion]]:
        return registry.rule_versions(self._db)

    def _uncached_from(self, bed: str) -> float:
        return self._cached_until.get(bed, self.first_at.get(bed, NEVER))

    def _work_out(self, beds: Sequence[str], edges: Sequence[float]) -> BedDayCounts:
        """They are rounded as the cache rounds them, so that losing it changes no figure."""
        start, end = edges[0], edges[-1]
        found = bed_records(self._db, self._settings, beds, start, end, self._now)
        counts = [count_days(found[bed], edges, self._nights(bed, start, end)) for bed in beds]
        return np.array(counts, _STORED)

    def _add_injuries(
        self, counts: BedDayCounts, beds: Sequence[str], edges: Sequence[float]
    ) -> None:
        """They are not cached, since an entry of any later date can make a wound a new one."""
        for bed, at, has_mat in new_injuries(self._db, edges[0], edges[-1]):
            if bed in beds:
                is_night = any(dusk <= at for dusk, _ in self._nights(bed, at, at + 1))
                row = counts[beds.index(bed), bisect_right(edges, at) - 1, int(is_night)]
                row[column("new_injuries")] += 1
                row[column("no_mat_injuries")] += not has_mat

    def _nights(self, bed: str, start: float, end: float) -> list[tuple[float, float]]:
        clock = clock_of(self._db)
        shown = start + clock.offset_at(end) - _DAY_S, end + clock.offset_at(end) + _DAY_S
        hours = night_hours(self.wards[bed], self._versions, self._zone)
        recorded = ((clock.recorded(a), clock.recorded(b)) for a, b in nights(hours, *shown))
        spans = ((max(dusk, start), min(dawn, end)) for dusk, dawn in recorded)
        return [(dusk, dawn) for dusk, dawn in spans if dusk < dawn]


def fill(store: Store, settings: Settings, now: float | None = None) -> bool:
    """Cache some of the dates that have settled. It says whether there were any."""
    with store.reading() as db:
        now = now or clock_of(db).now()
        if not BedDays(db, settings, now).next_to_cache()[0]:
            return False
    with store.writing() as db:
        lock_record(db)
        days = BedDays(db, settings, now)
        beds, midnights = days.next_to_cache()
        if beds:
            days.cache(beds, midnights)
    return True
