"""Giving poses their body sites, each loaded, free or unseen."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from smartbed_core.canvas import placement
from smartbed_core.mat import Grid
from smartbed_core.messages import Frame
from smartbed_core.pose import Pose, Posture
from smartbed_core.settings.care import CareSettings
from smartbed_core.sites import SITE_BITS, SITE_INDEX, SITES, STATE_CODE, Site, SiteRows, SiteState
from smartbed_models import site_loads
from smartbed_models.contract import Estimates
from smartbed_models.site_loads import NEARBY, SITE_REGIONS

_LOADED_FROM = math.log(0.33 / 0.67)
_FREE_BELOW = np.log([0.15 / 0.85 if site is Site.SACRUM else 0.08 / 0.92 for site in SITES])
"""In log-odds. To miss a load is worse than to count one, and only `free` relieves a site.

Only a shallow tilt leaves the sacrum in doubt, so at its higher bar it is still missed less often
than a heel is: in under 1% of its loads.
"""
UNSEEN_LOG_ODDS = (_LOADED_FROM + float(_FREE_BELOW.max())) / 2
_FREE_BELOW_SHARE = 0.95
"""Of a threshold from the settings, so that a load near it does not flicker between the two."""
_MOST_LOAD = 999
_PLAINLY_PRESSED = 0.3
"""A load that shows a site to be loaded even at the mat's edge, or beside dead cells."""
_MOST_UNTRUSTED = 0.15
"""The share of the cells near a site. One dead line through it is more."""
_MOST_UNTRUSTED_IF_CLEAR = 0.45
_CLEAR_BELOW = math.log(0.02 / 0.98)
_IS_BROAD = np.array([site.endswith(("sacrum", "hip")) for site in SITES])
"""These press on more than two lines, so thin dead lines cannot hide that they are well clear."""
_CROSSED_CELLS = 4.0

_LEFT_HEEL, _RIGHT_HEEL = SITE_INDEX[Site.LEFT_HEEL], SITE_INDEX[Site.RIGHT_HEEL]
_HEELS = slice(_LEFT_HEEL, _RIGHT_HEEL + 1)
_LOADED, _UNSEEN = STATE_CODE[SiteState.LOADED], STATE_CODE[SiteState.UNSEEN]


class SiteReader:
    """Reads the sites of many frames at once."""

    def __init__(self, care: CareSettings) -> None:
        chosen = [care.heel_threshold if "heel" in site else care.site_threshold for site in SITES]
        self._thresholds = np.array(chosen, np.float32)
        self._has_threshold = np.isfinite(self._thresholds)

    def add_sites(
        self, poses: Sequence[Pose], frames: Sequence[Frame], estimates: Estimates
    ) -> None:
        """Fill in the sites of each pose that shows a body, from its frame and its estimates."""
        by_grid: defaultdict[Grid, list[int]] = defaultdict(list)
        for row, (pose, frame) in enumerate(zip(poses, frames, strict=True)):
            if pose.posture is not Posture.EMPTY and pose.posture is not Posture.UNKNOWN:
                by_grid[frame.reading.grid].append(row)
        for rows in by_grid.values():
            regions = estimates.body_map[rows, 1]
            found = self._read([frames[row] for row in rows], estimates.sites[rows], regions)
            for row, sites, loaded, unseen, mean in zip(rows, *found, strict=True):
                pose = poses[row]
                pose.sites, pose.mean_contact = sites, mean
                pose.loaded_sites, pose.unseen_sites = loaded, unseen

    def _read(
        self, frames: list[Frame], sites: NDArray[np.float32], regions: NDArray[np.uint8]
    ) -> tuple[SiteRows, list[int], list[int], list[float]]:
        """Each frame's sites, its two masks and its mean contact pressure. They share one grid."""
        place = placement(frames[0].reading.grid)
        values = np.array([frame.sharp for frame in frames])
        values -= np.array([frame.reading.unloaded for frame in frames], np.float32)[:, None, None]
        values = place.to_canvas(np.maximum(values, 0, out=values)).reshape(len(frames), -1)
        mean = site_loads.mean_contact(np, values)
        cells = site_loads.cells_near(np, sites, NEARBY)
        loads = site_loads.peaks(np, values, regions, cells, SITE_REGIONS) / mean
        log_odds = site_loads.loaded_log_odds(sites, loads)
        # A region also holds skin beside its site, such as a buttock beside a relieved sacrum.
        loads *= np.exp(np.minimum(log_odds, 0))

        loaded, not_free = log_odds >= _LOADED_FROM, log_odds >= _FREE_BELOW
        if self._has_threshold.any():
            shares = loads / self._thresholds
            loaded = np.where(self._has_threshold, shares >= 1, loaded)
            not_free = np.where(self._has_threshold, shares >= _FREE_BELOW_SHARE, not_free)
        places = place.points_to_mat(sites[..., :2])
        hidden = _hidden(frames, places, cells, log_odds)
        not_free[:, _HEELS] |= _are_crossed(sites, loaded)
        loaded &= ~hidden | (loads >= _PLAINLY_PRESSED)
        unseen = (not_free | hidden) & ~loaded

        rows = np.empty(sites.shape, np.float16)
        rows[..., :2], rows[..., 2] = places, np.minimum(loads, _MOST_LOAD)
        rows[..., 3] = loaded * _LOADED + unseen * _UNSEEN
        # The bus sends a read-only array only once for as long as a bed repeats it.
        rows.flags.writeable = False
        return (
            rows,
            (loaded @ SITE_BITS).tolist(),
            (unseen @ SITE_BITS).tolist(),
            mean[:, 0].tolist(),
        )


def _are_crossed(sites: NDArray[np.float32], loaded: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """(N, 1): one heel presses where both lie, so the mat cannot tell whose it is."""
    across, along = (sites[:, _LEFT_HEEL, :2] - sites[:, _RIGHT_HEEL, :2]).T
    crossed: NDArray[np.bool_] = (np.hypot(across, along) < _CROSSED_CELLS) & loaded[:, _HEELS].any(
        1
    )
    return crossed[:, None]


def _hidden(
    frames: list[Frame],
    places: NDArray[np.float32],
    cells: NDArray[np.int64],
    log_odds: NDArray[np.float32],
) -> NDArray[np.bool_]:
    """(N, sites): those that lie off the mat, or among cells that cannot be trusted."""
    grid = frames[0].reading.grid
    x, y = places[..., 0] + 0.5, places[..., 1] + 0.5
    hidden: NDArray[np.bool_] = (np.minimum(x, y) < 0) | (x > grid.columns) | (y > grid.rows)
    for row, frame in enumerate(frames):
        if (untrusted := frame.reading.untrusted) is not None:
            canvas = placement(grid).to_canvas(untrusted[None].astype(np.float32))
            is_clear = _IS_BROAD & (log_odds[row] < _CLEAR_BELOW)
            most = np.where(is_clear, _MOST_UNTRUSTED_IF_CLEAR, _MOST_UNTRUSTED)
            hidden[row] |= canvas.take(cells[row] % canvas.size).mean(1) > most
    return hidden
