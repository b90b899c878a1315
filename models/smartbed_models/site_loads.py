"""Each site's load, and the odds that it bears weight, for serving and training alike.

`xp` is numpy or torch, whichever the arrays belong to.
"""

from types import ModuleType
from typing import Any, TypeVar

import numpy as np

from smartbed_core.canvas import CANVAS_COLUMNS, CANVAS_ROWS
from smartbed_core.regions import Region
from smartbed_core.sites import SITES, Site

# A numpy array when serving, a torch tensor when training.
_Array = TypeVar("_Array", bound=Any)

_REACH_CELLS = 2
"""About a site's error: its load is the highest this near to its place."""
_CONTACT_SHARE = 0.3
"""A cell is under the body from this share of the weight-bearing pressure. A wedge's are less."""
_HEAVIEST = 4.0
"""A load above this is no more evidence."""

_OF_THE_HEAD = {Site.OCCIPUT: Region.HEAD, Site.LEFT_EAR: Region.FACE, Site.RIGHT_EAR: Region.FACE}
SITE_REGIONS = np.array([[_OF_THE_HEAD.get(site) or Region[site.name]] for site in SITES], np.uint8)
"""(sites, 1): the region that each lies in."""

_STEPS = np.arange(-_REACH_CELLS, _REACH_CELLS + 1)
NEARBY = (_STEPS[:, None] * CANVAS_COLUMNS + _STEPS).ravel()
"""From a cell of the flattened canvas to those within reach of it."""


def mean_contact(xp: ModuleType, values: _Array) -> _Array:
    """(N, 1): the mean pressure under the body, of frames (N, cells) above their unloaded level."""
    dot, ones = xp.linalg.vecdot, xp.ones_like(values[0])
    bearing = dot(values, values) / (values @ ones + 1e-30)
    contact = xp.asarray(values > _CONTACT_SHARE * bearing[:, None], dtype=values.dtype)
    mean: _Array = (dot(values, contact) / (contact @ ones + 1e-6) + 1e-20)[:, None]
    return mean


def cells_near(xp: ModuleType, sites: Any, nearby: Any) -> Any:
    """(N, sites, near): the cells near each site, of N flattened canvases."""
    x = sites[..., 0].round().clip(_REACH_CELLS, CANVAS_COLUMNS - 1 - _REACH_CELLS)
    y = sites[..., 1].round().clip(_REACH_CELLS, CANVAS_ROWS - 1 - _REACH_CELLS)
    frames = xp.arange(len(sites), device=sites.device)[:, None]
    centres = xp.asarray(y * CANVAS_COLUMNS + x, dtype=xp.int64)
    return (centres + frames * (CANVAS_ROWS * CANVAS_COLUMNS))[..., None] + nearby


def peaks(xp: ModuleType, values: _Array, regions: Any, cells: Any, own: Any) -> _Array:
    """(N, sites): the highest of each site's cells that the map gives to its `own` region."""
    highest: _Array = xp.amax(values.take(cells) * (regions.take(cells) == own), 2)
    return highest


def loaded_log_odds(sites: _Array, loads: _Array) -> _Array:
    """What the model made of the filtered picture, with the peaks that the filter erases."""
    log_odds: _Array = sites[..., 2] + sites[..., 3] * loads.clip(max=_HEAVIEST) ** 0.5
    return log_odds
