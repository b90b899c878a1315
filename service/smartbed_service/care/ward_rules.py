"""The rules that hold for a stay: the settings file's, under its ward's own, by day and night."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import TypeVar
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from smartbed_service.care.records import NEVER, BedWard, Night, Occupancy, WardRules, WardVersion

_Dated = TypeVar("_Dated", BedWard, WardRules, WardVersion, Occupancy)
_DAY_S = 86400


def rules_of(
    occupancies: Sequence[Occupancy],
    defaults: Sequence[WardRules],
    wards: Mapping[str, Sequence[BedWard]],
    versions: Mapping[str, Sequence[WardVersion]],
) -> list[WardRules]:
    """What held from each time at which anything changed. Every list is oldest first."""
    memberships = [each for occupancy in occupancies for each in wards[occupancy.bed]]
    theirs = [version for ward in {m.ward for m in memberships} for version in versions[ward]]
    if not theirs:
        return list(defaults)
    found: list[WardRules] = []
    for at in sorted(
        {each.start for dated in (occupancies, defaults, memberships, theirs) for each in dated}
    ):
        rules = replace(_at(defaults, at), start=at)
        if placed := wards[_at(occupancies, at).bed]:
            begun = [version for version in versions[_at(placed, at).ward] if version.start <= at]
            own = begun[-1].rules.as_given() if begun else {}
            rules = replace(rules, **own)
        if not found or replace(found[-1], start=at) != rules:
            found.append(rules)
    return found


def by_day_and_night(
    versions: Sequence[WardRules], since: float, until: float
) -> Iterator[WardRules]:
    """The same rules, with a version of their own for each day and night between these times."""
    for rules, end in zip(versions, [*(v.start for v in versions[1:]), NEVER], strict=True):
        if (night := rules.night) is None:
            yield rules
            continue
        start = rules.start if rules is not versions[0] else min(rules.start, since)
        changes = _changes(night, max(start, since), min(end, until))
        for (at, is_night), (next_at, _) in pairwise(changes):
            if next_at > start and at < end:
                yield replace(rules, start=max(at, start), is_night=is_night, changes_at=next_at)


def _changes(night: Night, since: float, until: float) -> list[tuple[float, bool]]:
    """When each night begins and ends on the ward's own clock, with a day or two to spare."""
    zone = ZoneInfo(night.time_zone)
    first = datetime.fromtimestamp(since, zone).date() - timedelta(days=1)
    days = (
        first + timedelta(days=count) for count in range(max(int((until - since) / _DAY_S), 0) + 4)
    )
    return sorted(
        (datetime.combine(day, time, zone).timestamp(), is_night)
        for day in days
        for time, is_night in ((night.begins, True), (night.ends, False))
    )


def _at(dated: Sequence[_Dated], at: float) -> _Dated:
    """The last that had begun. The first also holds for all time before it."""
    return dated[max(bisect_right(dated, at, key=lambda each: each.start) - 1, 0)]
