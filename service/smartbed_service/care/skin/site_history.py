"""Each body site's stretches of being loaded, free or unseen."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from operator import itemgetter

from msgspec import Struct

from smartbed_core.sites import ALL_SITES, SITE_BIT, SITE_INDEX, Site, SiteState
from smartbed_service.care.records import Episode, Time
from smartbed_service.care.skin.site_clocks import sites_without_mat

SensedSites = tuple[float, float, int, int]
"""A site stretch's start, end, loaded and unseen. A long stay has too many to make records of."""


class SitePeriod(Struct, frozen=True):
    """A time for which one site kept one state."""

    site: Site
    state: SiteState
    start: Time
    end: Time | None


def site_periods(timeline: Sequence[Episode], sensed: Sequence[SensedSites]) -> list[SitePeriod]:
    """They cover the timeline for every site, in the order of their starts and then of the sites.

    `sensed` is what the mats under the patient found, oldest first.
    """
    periods = []
    lasting: dict[Site, tuple[SiteState, float]] = {}
    for at, loaded, unseen in site_changes(timeline, sensed):
        for site, bit in SITE_BIT.items():
            state = SiteState.LOADED if loaded & bit else SiteState.FREE
            state = SiteState.UNSEEN if unseen & bit else state
            before, since = lasting.setdefault(site, (state, at))
            if state is not before:
                periods.append(SitePeriod(site, before, since, at))
                lasting[site] = state, at
    periods += [SitePeriod(site, *held, timeline[-1].end) for site, held in lasting.items()]
    return sorted(periods, key=lambda period: (period.start, SITE_INDEX[period.site]))


def site_changes(
    timeline: Sequence[Episode], sensed: Sequence[SensedSites]
) -> Iterator[tuple[float, int, int]]:
    """Times, each with the masks of the loaded and the unseen sites from then on."""
    for episode in timeline:
        assert episode.end is not None
        at = episode.start
        if known := sites_without_mat(episode.posture, episode.gap, episode.whereabouts):
            yield at, *known
            continue
        index = bisect_right(sensed, at, key=itemgetter(1))
        while index < len(sensed) and sensed[index][0] < episode.end:
            (start, end, loaded, unseen), index = sensed[index], index + 1
            if start > at:
                yield at, 0, ALL_SITES
            yield start if start > at else at, loaded, unseen
            at = end
        if at < episode.end:
            yield at, 0, ALL_SITES
