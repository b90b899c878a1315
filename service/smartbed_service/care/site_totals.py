"""How long each site bore weight in a period, from the stretches of its states."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, datetime, time, timedelta, tzinfo

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from smartbed_core.sites import Site, SiteState
from smartbed_service.care.site_history import SitePeriod

_SLICES = 360
_ROUNDING_S = 0.001
"""A period's ends come back from a URL rounded, which must not leave a sliver of load."""
_Span = tuple[float, float]


class SiteTotals(Struct, frozen=True):
    """One site in a period. Time that was not seen is kept apart from time under load."""

    site: Site
    loaded_s: float
    unseen_s: float
    longest: _Span | None
    """The longest unbroken load's start and end."""
    loaded_s_by_day: dict[date, float]
    unseen_s_by_day: dict[date, float]
    loaded_shares: list[tuple[float, float]]
    """The start of each of many equal slices, and the share of it that was under load."""
    loaded_or_unseen_shares: list[tuple[float, float]]


def site_totals(
    periods: Iterable[SitePeriod], start: float, end: float, zone: tzinfo
) -> list[SiteTotals]:
    """The totals of each site that has any period, longest under load first."""
    spans: defaultdict[Site, defaultdict[SiteState, list[_Span]]]
    spans = defaultdict(lambda: defaultdict(list))
    for period in sorted(periods, key=lambda period: period.start):
        begins, ends = max(period.start, start), min(period.end or end, end)
        same = spans[period.site][period.state]
        if same and same[-1][1] >= begins:
            begins = same.pop()[0]
        if ends - begins > _ROUNDING_S:
            same.append((begins, ends))

    days = _days(start, end, zone)
    midnights = [*(datetime.combine(day, time(), zone).timestamp() for day in days), end]
    slices, slice_s = np.linspace(start, end, _SLICES + 1, retstep=True)

    def by_day(of_state: Sequence[_Span]) -> dict[date, float]:
        return dict(zip(days, _seconds_between(midnights, of_state).tolist(), strict=True))

    def shares(*of_states: Sequence[_Span]) -> list[tuple[float, float]]:
        seconds = np.sum([_seconds_between(slices, each) for each in of_states], axis=0)
        return list(zip(slices.tolist(), (seconds / (slice_s or 1)).tolist(), strict=False))

    totals = []
    for site, by_state in spans.items():
        loaded, unseen = by_state[SiteState.LOADED], by_state[SiteState.UNSEEN]
        totals.append(
            SiteTotals(
                site,
                loaded_s=sum(map(_length_s, loaded)),
                unseen_s=sum(map(_length_s, unseen)),
                longest=max(loaded, key=_length_s, default=None),
                loaded_s_by_day=by_day(loaded),
                unseen_s_by_day=by_day(unseen),
                loaded_shares=shares(loaded),
                loaded_or_unseen_shares=shares(loaded, unseen),
            )
        )
    return sorted(totals, key=lambda each: -each.loaded_s)


def _days(start: float, end: float, zone: tzinfo) -> list[date]:
    first, last = (datetime.fromtimestamp(at, zone).date() for at in (start, end))
    return [first + timedelta(days=count) for count in range((last - first).days + 1)]


def _length_s(span: _Span) -> float:
    return span[1] - span[0]


def _seconds_between(
    edges: Sequence[float] | NDArray[np.float64], spans: Sequence[_Span]
) -> NDArray[np.float64]:
    """How much of the time between each two edges the spans cover. They are in order."""
    if not spans:
        return np.zeros(len(edges) - 1)
    so_far = np.cumsum([(0, _length_s(span)) for span in spans])
    covered: NDArray[np.float64] = np.interp(edges, np.ravel(spans), so_far)
    return np.diff(covered)
