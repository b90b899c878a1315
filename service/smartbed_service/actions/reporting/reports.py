"""Gathering the records for the handover and ward reports.

A report is on one clock, that of its end, so a stepped clock leaves no hole and no overlap in it.
"""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection

from smartbed_core.settings import Settings
from smartbed_service.actions.reporting.bed_days import BedDays
from smartbed_service.actions.reporting.dates import Period, dates_of, ward_zone
from smartbed_service.actions.reporting.stay_records import StayRecords
from smartbed_service.care.records import Episode, Handover, WardReport
from smartbed_service.care.reporting import reports
from smartbed_service.care.reporting.report_sums import ReportSums
from smartbed_service.store.clock import clock_of

_BEDS_AT_ONCE = 100
_CACHED_EFFORT = 0.005


def handover(
    db: Connection,
    settings: Settings,
    stay_id: str,
    *,
    start: float | None = None,
    end: float | None = None,
) -> Handover:
    """One stay's report, with its restlessness. That reads every pose, too slow for a ward."""
    return handovers(db, settings, [stay_id], start=start, end=end, with_restlessness=True)[0]


def handovers(
    db: Connection,
    settings: Settings,
    stay_ids: Sequence[str],
    *,
    start: float | None = None,
    end: float | None = None,
    with_restlessness: bool = False,
) -> list[Handover]:
    """Each stay's report, by default of its last shift. The times are cut to the stay's own."""
    period = Period(db, start, end)
    if not stay_ids:
        return []
    stays = StayRecords(db, settings, stay_ids, period.now)
    shift_s = settings.care.shift.total_seconds()
    spans = {id_: period.of_stay(stay, shift_s) for id_, stay in stays.by_id.items()}
    records = stays.records(spans, with_restlessness=with_restlessness)
    return [period.shown(stays.handover(id_, spans[id_], records[id_])) for id_ in stay_ids]


def ward_report(
    db: Connection,
    settings: Settings,
    start: float,
    end: float,
    beds: Collection[str] | None = None,
    wards: Collection[str] | None = None,
) -> WardReport:
    """Totals over whoever was in these beds while they were in these wards. None is all."""
    period = Period(db, start, end)
    start = start - period.offset_s
    end = max(period.end, start)
    days = BedDays(db, settings, period.now)
    dates, edges = dates_of(period.clock, ward_zone(settings), start, end)
    sums = ReportSums(dates, edges, wards)
    chosen = _reported_beds(days, settings, beds, wards)
    for first in range(0, len(chosen), _BEDS_AT_ONCE):
        some = chosen[first : first + _BEDS_AT_ONCE]
        for bed, counts in zip(some, days.counts(some, edges), strict=True):
            sums.add(bed, counts.astype(float), days.wards[bed], bed in settings.beds_by_id)
    report = sums.report(days.hours_of_ward)
    return period.clock.shown(report, as_of=end)


def report_effort(
    db: Connection,
    settings: Settings,
    start: float,
    end: float,
    beds: Collection[str] | None = None,
    wards: Collection[str] | None = None,
) -> float:
    """What that report costs, in bed-days that are worked out from the records."""
    clock = clock_of(db)
    days = BedDays(db, settings, clock.now())
    chosen = _reported_beds(days, settings, beds, wards)
    uncached = days.uncached_days(chosen, clock.recorded(start), clock.recorded(end))
    return uncached + len(chosen) * (end - start) / 86400 * _CACHED_EFFORT


def _reported_beds(
    days: BedDays, settings: Settings, beds: Collection[str] | None, wards: Collection[str] | None
) -> list[str]:
    """In the order of the settings, and then those that have gone out of use."""
    return [
        bed
        for bed in {**settings.beds_by_id, **days.first_at}
        if (beds is None or bed in beds)
        and any(wards is None or each.ward in wards for each in days.wards[bed])
    ]


def timeline(
    db: Connection, settings: Settings, stay_id: str, start: float, end: float
) -> list[Episode]:
    """A stay's episodes as its handover has them, over any length of the record's time."""
    stays = StayRecords(db, settings, [stay_id], clock_of(db).now())
    return reports.timeline(stays.by_id[stay_id], stays.episodes(start, end)[stay_id], start, end)
