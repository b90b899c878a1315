"""Episodes and sites over any period, of one stay or of whoever was in some beds.

Occupancies here are on the record's time. All other times are the system clock's.
"""

from collections.abc import Collection

from msgspec.structs import replace
from sqlalchemy import Connection

from smartbed_core.settings import Settings
from smartbed_core.sites import SITE_INDEX
from smartbed_service.actions.reporting import reports
from smartbed_service.actions.reporting.dates import recorded_span
from smartbed_service.care.records import NEVER, Episode, Occupancy
from smartbed_service.care.skin.site_history import SitePeriod, site_periods
from smartbed_service.store import exports, facts, registry
from smartbed_service.store.clock import clock_of
from smartbed_service.store.paging import Page, read_cursor


def occupied(
    db: Connection, beds: Collection[str], start: float | None, end: float | None
) -> list[Occupancy]:
    """Who was in these beds, cut to the period, which ends no later than now."""
    first, last = _recorded(db, start, end)
    found = exports.occupied(db, beds, first, last)
    spans = ((o, max(o.start, first), min(o.end or NEVER, last)) for o in found)
    return [replace(each, start=since, end=until) for each, since, until in spans if since < until]


def retired_beds(db: Connection, settings: Settings) -> dict[str, str | None]:
    """The last ward, if it is known, of each bed that is on record and no longer in use."""
    retired = exports.recorded_beds(db) - settings.beds_by_id.keys()
    wards = registry.wards_of(db, retired)
    return {bed: wards[bed][-1].ward if wards[bed] else None for bed in retired}


def episodes(db: Connection, settings: Settings, occupancy: Occupancy) -> list[Episode]:
    """One of `occupied`'s episodes, cut to it, with a gap wherever there is no record."""
    span = occupancy.start, occupancy.end or NEVER
    timeline = reports.timeline(db, settings, occupancy.stay_id, *span)
    return clock_of(db).shown([replace(episode, bed=occupancy.bed) for episode in timeline])


def sites(db: Connection, settings: Settings, occupancy: Occupancy) -> list[SitePeriod]:
    """One of `occupied`'s stretches of each site."""
    return clock_of(db).shown(_sites(db, settings, [occupancy], 0, NEVER))


def sites_of_stay(
    db: Connection,
    settings: Settings,
    stay_id: str,
    *,
    start: float | None = None,
    end: float | None = None,
    cursor: str | None = None,
    limit: int | None = None,
) -> Page[SitePeriod]:
    """A stay's stretches of each site, cut to the period. One that still lasts has no end."""
    clock = clock_of(db)
    first, last = _recorded(db, start, end)
    resume = tuple(read_cursor(cursor, (float, int))) if cursor else (first, 0)
    theirs = facts.occupancies(db, [stay_id])[stay_id]
    # From a moment sooner, so that what began on an earlier page is not taken to begin now.
    periods = _sites(db, settings, theirs, max(first, resume[0] - 1), last)
    periods = [each for each in periods if (each.start, SITE_INDEX[each.site]) >= resume]
    if periods and theirs[-1].end is None and (end is None or clock.recorded(end) > last):
        periods = [replace(each, end=None) if each.end == last else each for each in periods]
    if limit is None or len(periods) <= limit:
        return Page(clock.shown(periods), None)
    following = periods[limit]
    return Page(clock.shown(periods[:limit]), f"{following.start!r}_{SITE_INDEX[following.site]}")


def _recorded(db: Connection, start: float | None, end: float | None) -> tuple[float, float]:
    clock = clock_of(db)
    first, last = recorded_span(clock, start, end)
    return first, min(last, clock.now())


def _sites(
    db: Connection, settings: Settings, theirs: list[Occupancy], first: float, last: float
) -> list[SitePeriod]:
    """On one timeline, so that the time between a discharge and a return is unseen."""
    if not theirs:
        return []
    span = max(theirs[0].start, first), min(theirs[-1].end or NEVER, last)
    timeline = reports.timeline(db, settings, theirs[0].stay_id, *span)
    return site_periods(timeline, exports.sensed_sites(db, theirs, *span))
