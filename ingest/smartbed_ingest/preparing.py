"""From oriented frames to what the networks read. Serving and training both go through here."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from smartbed_core.canvas import placement
from smartbed_core.mat import Grid
from smartbed_ingest.colour import range_of, to_images
from smartbed_ingest.filter import Frames, median_in_time, median_of_windows


class Prepared(NamedTuple):
    """What the fields of the same names hold in a `Frame` and its reading, for N frames."""

    values: Frames
    sharp: Frames
    unloaded: NDArray[np.float32]
    images: NDArray[np.uint8]


def prepare(before: Frames, middle: Frames, after: Frames, grid: Grid) -> Prepared:
    """Filter and colour N windows of three frames. Each argument is (N, rows, columns)."""
    place = placement(grid)
    sharp = median_in_time(before, middle, after)
    filtered = median_of_windows(*map(place.to_filter_grid, (before, middle, after)))
    levels = range_of(filtered)
    images = to_images(filtered, place.filter_grid, levels)
    return Prepared(sharp if place.is_coarse else filtered, sharp, levels.unloaded, images)


def prepare_recording(frames: Frames, grid: Grid) -> Prepared:
    """Filter and colour frames that follow each other without a gap."""
    padded = np.concatenate([frames[:1], frames, frames[-1:]])
    return prepare(padded[:-2], padded[1:-1], padded[2:], grid)


def prepare_stills(frames: Frames, grid: Grid) -> Prepared:
    """Filter and colour frames that have nothing to do with each other."""
    return prepare(frames, frames, frames, grid)
