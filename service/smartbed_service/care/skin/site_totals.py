"""How long each site bore weight in a period."""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from smartbed_core.sites import SITE_BIT, Site
from smartbed_service.care.records import Time
from smartbed_service.care.reporting.coverage import covered_s

_ROUNDING_S = 0.001
"""A period's ends come back from a URL rounded, which must not leave a sliver of load."""


class SiteTotals(Struct, frozen=True):
    """One site in a period. Time that was not seen is kept apart from time under load."""

    site: Site
    loaded_s: float
    unseen_s: float
    longest_s: float
    longest_from: Time | None
    """The longest unbroken load's start. Time that was not seen breaks a load."""
    loaded_s_by_day: list[float]
    unseen_s_by_day: list[float]
    loaded: NDArray[np.float64]
    unseen: NDArray[np.float64]
    """The start and end of each time in that state."""


def site_totals(
    changes: Iterable[tuple[float, int, int]], edges: Sequence[float]
) -> dict[Site, SiteTotals]:
    """Every site's totals, from `site_changes`. `edges` are the times around the period's dates."""
    rows = np.fromiter(chain.from_iterable(changes), float).reshape(-1, 3)
    starts, (loaded, unseen) = rows[:, 0], rows[:, 1:].T.astype(np.int64)
    times = np.append(starts, edges[-1])
    lasts = np.diff(times) > 0
    times, loaded, unseen = times[np.append(lasts, True)], (loaded & ~unseen)[lasts], unseen[lasts]

    def spans(masks: NDArray[np.int64], bit: int) -> NDArray[np.float64]:
        flips = np.flatnonzero(np.diff(masks & bit > 0, prepend=False, append=False))
        found: NDArray[np.float64] = times[flips].reshape(-1, 2)
        return found[np.diff(found)[:, 0] > _ROUNDING_S]

    def totals(site: Site, bit: int) -> SiteTotals:
        under_load, not_seen = spans(loaded, bit), spans(unseen, bit)
        lengths_s = np.diff(under_load)[:, 0]
        return SiteTotals(
            site,
            loaded_s=float(lengths_s.sum()),
            unseen_s=float(np.diff(not_seen).sum()),
            longest_s=float(lengths_s.max(initial=0)),
            longest_from=float(under_load[lengths_s.argmax(), 0]) if len(under_load) else None,
            loaded_s_by_day=covered_s(edges, under_load).tolist(),
            unseen_s_by_day=covered_s(edges, not_seen).tolist(),
            loaded=under_load,
            unseen=not_seen,
        )

    return {site: totals(site, bit) for site, bit in SITE_BIT.items()}
