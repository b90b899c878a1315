"""From a filtered frame in any unit to the viridis image that the networks read."""

from functools import cache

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


def to_levels(filtered: NDArray[np.float32], grid: Grid) -> NDArray[np.uint8]:
    """Frames (N, rows, columns) as 0..255 on the canvas, whatever their unit and baseline.

    The square root keeps a light limb visible beside the hips.
    """
    ordered = np.sort(filtered.reshape(len(filtered), grid.cells), axis=1)
    floor = ordered[:, int(FLOOR_QUANTILE * grid.cells), None, None]
    top = ordered[:, int(TOP_QUANTILE * grid.cells), None, None]
    peak = ordered[:, -1, None, None]
    span = np.maximum(top - floor, (peak - floor) * np.float32(LEAST_SPAN_OF_PEAK))
    span[span <= 0] = 1
    load = np.subtract(filtered, floor, dtype=np.float32)
    load /= span
    canvas = placement(grid).to_canvas(load.clip(0, 1, out=load))
    np.sqrt(canvas, out=canvas)
    canvas *= 255
    return np.asarray(np.rint(canvas, out=canvas), np.uint8)


@cache
def colour_table(name: str = "viridis") -> NDArray[np.uint8]:
    """A colour map's (256, 3) RGB values, as matplotlib gives them in bytes."""
    return np.asarray(Colormap(name).lut(256)[:, :3] * 255, np.uint8, order="C")


def to_images(filtered: NDArray[np.float32], grid: Grid) -> NDArray[np.uint8]:
    """Frames (N, rows, columns) as viridis images (N, 64, 32, 3)."""
    return colour_table().take(to_levels(filtered, grid), axis=0)
