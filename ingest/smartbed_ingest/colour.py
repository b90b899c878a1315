"""From a filtered frame in any unit to the viridis image that the networks read."""

from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
from cmap import Colormap
from numpy.typing import NDArray

from smartbed_core.canvas import placement
from smartbed_core.mat import Grid

# Even a very large body leaves this share of a mat unloaded, and dead cells are fewer.
FLOOR_QUANTILE = 0.15
TOP_QUANTILE = 0.99
# A load on a handful of cells has no top quantile to speak of: its peak sets the scale.
LEAST_SPAN_OF_PEAK = 0.1

# A numpy array when serving, a torch tensor when training.
_Array = TypeVar("_Array", bound=Any)


def to_share(frames: _Array, floor: _Array, top: _Array, peak: _Array) -> _Array:
    """Values as 0..1 of their frame's load, given its floor and top quantiles and its peak."""
    span = (top - floor).clip(min=(peak - floor) * LEAST_SPAN_OF_PEAK).clip(min=1e-30)
    share: _Array = ((frames - floor) / span).clip(0, 1)
    return share


def to_level(share: _Array) -> _Array:
    """Shares as whole numbers to 255. The root keeps a light limb visible beside the hips."""
    level: _Array = (share**0.5 * 255).round()
    return level


class Range(NamedTuple):
    """What frames read where nothing presses, at the top of the load, and at most. Each is (N,)."""

    unloaded: NDArray[np.float32]
    top: NDArray[np.float32]
    peak: NDArray[np.float32]


def range_of(filtered: NDArray[np.float32]) -> Range:
    """The range of each of the frames (N, rows, columns). No other code finds an unloaded level."""
    cells = filtered.shape[1] * filtered.shape[2]
    ordered = np.sort(filtered.reshape(len(filtered), cells), axis=1)
    return Range(*ordered.T[[int(FLOOR_QUANTILE * cells), int(TOP_QUANTILE * cells), -1]])


def to_levels(
    filtered: NDArray[np.float32], grid: Grid, known: Range | None = None
) -> NDArray[np.uint8]:
    """Frames (N, rows, columns) as 0..255 on the canvas, whatever their unit and baseline."""
    share = to_share(filtered, *(level[:, None, None] for level in known or range_of(filtered)))
    return to_level(placement(grid).to_canvas(share)).astype(np.uint8)


@cache
def colour_table(name: str = "viridis") -> NDArray[np.uint8]:
    """A colour map's (256, 3) RGB values, as matplotlib gives them in bytes."""
    return np.asarray(Colormap(name).lut(256)[:, :3] * 255, np.uint8, order="C")


def to_images(
    filtered: NDArray[np.float32], grid: Grid, known: Range | None = None
) -> NDArray[np.uint8]:
    """Frames (N, rows, columns) as viridis images (N, 64, 32, 3)."""
    return colour_table().take(to_levels(filtered, grid, known), axis=0)
