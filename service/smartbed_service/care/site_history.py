"""Each body site's stretches of being loaded, free or unseen."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence

from msgspec import Struct

from smartbed_core.pose import Posture
from smartbed_core.sites import SITE_BIT, SITE_INDEX, Site, SiteState
from smartbed_service.care.records import NEVER, Episode, Pause, PauseReason, SiteStretch, Time
from smartbed_service.care.sensing.site_changes import ALL_SITES


class SitePeriod(Struct, frozen=True):
    """A time for which one site kept one state."""

    site: Site
    state: SiteState
    start: Time
    end: Time | None


def site_periods(
    timeline: Sequence[Episode], sensed: Sequence[SiteStretch], pauses: Sequence[Pause]
) -> list[SitePeriod]:
    """They cover the timeline for every site, in the order of their starts and then of the sites.

    `sensed` is what the mats under the patient found, oldest first.
    """
    periods = []
    lasting: dict[Site, tuple[SiteState, float]] = {}
    for at, loaded, unseen in _changes(timeline, sensed, pauses):
        for site, bit in SITE_BIT.items():
            state = SiteState.LOADED if loaded & bit else SiteState.FREE
            state = SiteState.UNSEEN if unseen & bit else state
            before, since = lasting.setdefault(site, (state, at))
            if state is not before:
                periods.append(SitePeriod(site, before, since, at))
                lasting[site] = state, at
    periods += [SitePeriod(site, *held, timeline[-1].end) for site, held in lasting.items()]
    return sorted(periods, key=lambda period: (period.start, SITE_INDEX[period.site]))


def _changes(
    timeline: Sequence[Episode], sensed: Sequence[SiteStretch], pauses: Sequence[Pause]
) -> Iterator[tuple[float, int, int]]:
    """Times, each with the masks of the loaded and the unseen sites from then on."""
    for episode in timeline:
        assert episode.end is not None
        at = episode.start
        if episode.posture is Posture.EMPTY:
            yield from _out_of_bed(at, episode.end, pauses)
            continue
        index = bisect_right(sensed, at, key=lambda stretch: stretch.end)
        while not episode.gap and index < len(sensed) and sensed[index].start < episode.end:
            stretch, index = sensed[index], index + 1
            if stretch.start > at:
                yield at, 0, ALL_SITES
            yield max(stretch.start, at), stretch.loaded, stretch.unseen
            at = stretch.end
        if at < episode.end:
            yield at, 0, ALL_SITES


def _out_of_bed(at: float, end: float, pauses: Sequence[Pause]) -> Iterator[tuple[float, int, int]]:
    """A chair loads the sacrum, and nobody sees what a patient lies on off the ward."""
    for pause in sorted(pauses, key=lambda pause: pause.start):
        in_chair = pause.reason is PauseReason.IN_CHAIR
        first = max(pause.start, at)
        last = min(pause.ended_at or NEVER, NEVER if in_chair else pause.until, end)
        if first < last:
            if first > at:
                yield at, 0, 0
            yield (first, SITE_BIT[Site.SACRUM], 0) if in_chair else (first, 0, ALL_SITES)
            at = last
    if at < end:
        yield at, 0, 0
