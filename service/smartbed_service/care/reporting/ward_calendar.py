"""A ward's dates, and its days and nights, on its own clock."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, time, timedelta, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo

from smartbed_service.care.records import (
    NEVER,
    BedWard,
    Occupancy,
    WardRules,
    WardVersion,
)
from smartbed_service.care.ward_rules import rules_of

USUAL_NIGHT = time(20), time(8)
"""The night of a ward that has not set its own."""


class NightHours(NamedTuple):
    """From `start`, a bed's nights had these hours."""

    start: float
    begins: time
    ends: time
    zone: tzinfo


def dates_between(start: float, end: float, zone: tzinfo) -> list[date]:
    """Each date that has any of the time from `start` up to `end`, and at least one."""
    first, last = (datetime.fromtimestamp(at, zone).date() for at in (start, end))
    count = (last - first).days + (midnight(last, zone) < end)
    return [first + timedelta(days=days) for days in range(max(count, 1))]


def midnight(day: date, zone: tzinfo) -> float:
    """When a date begins."""
    return datetime.combine(day, time(), zone).timestamp()


def night_hours(
    wards: Sequence[BedWard],
    versions: Mapping[str, Sequence[WardVersion]],
    zone: tzinfo,
) -> list[NightHours]:
    """Those of each ward that a bed has been in, oldest first."""
    held = rules_of([Occupancy("", "", 0)], [WardRules(0, 0, 0, 0, 0)], {"": wards}, versions)
    return [
        NightHours(rules.start, night.begins, night.ends, ZoneInfo(night.time_zone))
        if (night := rules.night)
        else NightHours(rules.start, *USUAL_NIGHT, zone)
        for rules in held
    ]


def nights(hours: Sequence[NightHours], start: float, end: float) -> Iterator[tuple[float, float]]:
    """The start and end of each night, cut to these times."""
    for held, until in zip(hours, [*(each.start for each in hours[1:]), NEVER], strict=True):
        first, last = max(held.start, start), min(until, end)
        for day in dates_between(first - 86400, last, held.zone) if first < last else ():
            morning = day + timedelta(days=held.ends <= held.begins)
            begins = max(datetime.combine(day, held.begins, held.zone).timestamp(), first)
            ends = min(datetime.combine(morning, held.ends, held.zone).timestamp(), last)
            if begins < ends:
                yield begins, ends
