"""Adding the beds' daily counts up into a ward report."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from datetime import date
from itertools import pairwise

import numpy as np

from smartbed_service.care.records import BedWard, DayTotals, WardPart, WardReport
from smartbed_service.care.reporting.bed_days import DAY, NIGHT, SHAPE
from smartbed_service.care.reporting.counts import Counts, as_totals
from smartbed_service.care.reporting.ward_calendar import NightHours


class ReportSums:
    """`edges` are the times around the dates. Only `wards` count, unless that is None."""

    def __init__(
        self, dates: Sequence[date], edges: Sequence[float], wards: Collection[str] | None
    ) -> None:
        self._dates, self._edges, self._wards = dates, edges, wards
        self._by_date = np.zeros((len(dates), *SHAPE))
        self._by_ward: defaultdict[str, dict[str, Counts]] = defaultdict(dict)

    def add(self, bed: str, counts: Counts, wards: Sequence[BedWard], is_in_use: bool) -> None:
        """A bed's date counts for the ward that the bed was in at its end."""
        changes = np.searchsorted(self._edges[1:], [each.start for each in wards[1:]], "right")
        for placed, (first, last) in zip(wards, pairwise([0, *changes, None]), strict=True):
            theirs = counts[first:last]
            is_listed = (is_in_use and last is None and len(theirs)) or theirs.any()
            if is_listed and (self._wards is None or placed.ward in self._wards):
                self._by_date[first:last] += theirs
                beds = self._by_ward[placed.ward]
                beds[bed] = beds.get(bed, 0) + theirs.sum(axis=0)

    def report(self, hours_of_ward: Callable[[str], Sequence[NightHours]]) -> WardReport:
        """All that has been added."""
        end, wards = self._edges[-1], {}
        by_bed: defaultdict[str, Counts] = defaultdict(lambda: np.zeros(SHAPE))
        for ward, beds in self._by_ward.items():
            counts = np.sum(list(beds.values()), axis=0)
            hours = [each for each in hours_of_ward(ward) if each.start <= end][-1]
            wards[ward] = WardPart(
                totals=as_totals(counts.sum(axis=0)),
                day=as_totals(counts[DAY]),
                night=as_totals(counts[NIGHT]),
                night_begins=hours.begins,
                night_ends=hours.ends,
                beds={bed: as_totals(theirs.sum(axis=0)) for bed, theirs in beds.items()},
            )
            for bed, theirs in beds.items():
                by_bed[bed] += theirs
        counts = self._by_date.sum(axis=0)
        spans = zip(self._dates, pairwise(self._edges), self._by_date.sum(axis=1), strict=True)
        return WardReport(
            start=self._edges[0],
            end=end,
            totals=as_totals(counts.sum(axis=0)),
            day=as_totals(counts[DAY]),
            night=as_totals(counts[NIGHT]),
            beds={bed: as_totals(theirs.sum(axis=0)) for bed, theirs in by_bed.items()},
            wards=wards,
            dates=[DayTotals(day, *span, as_totals(theirs)) for day, span, theirs in spans],
        )
