"""The 3x3x3 median over time, rows and columns, with the nearest value repeated at each edge.

It is a network of whole-array minima and maxima. Each cell's three values in time are sorted once,
each run of three columns is merged once, and the nine or three windows that hold them share that.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Frames = NDArray[np.float32]
_Ranks = list[Frames]
"""Arrays of one length, in rising order at every index."""

# Enough cells to spread numpy's cost per call, and few enough to stay in the processor's cache.
_CELLS_AT_ONCE = 17_000


def median_of_windows(
    before: Sequence[Frames] | Frames,
    middle: Sequence[Frames] | Frames,
    after: Sequence[Frames] | Frames,
) -> Frames:
    """Filter N windows of three frames each, giving (N, rows, columns). N is at least 1."""
    rows, columns = middle[0].shape
    filtered = np.empty((len(middle), rows, columns), np.float32)
    step = max(1, _CELLS_AT_ONCE // (rows * columns))
    for first in range(0, len(middle), step):
        part = slice(first, first + step)
        filtered[part] = _median(before[part], middle[part], after[part])
    return filtered


def median_of_recording(frames: Frames) -> Frames:
    """Filter frames (N, rows, columns) that follow each other without a gap."""
    if not len(frames):
        return np.empty(frames.shape, np.float32)
    padded = np.concatenate([frames[:1], frames, frames[-1:]])
    return median_of_windows(padded[:-2], padded[1:-1], padded[2:])


def _median(*moments: Sequence[Frames] | Frames) -> Frames:
    count = len(moments[0])
    rows, columns = moments[0][0].shape
    width = columns + 2
    padded = np.empty((3, count, rows + 2, width), np.float32)
    for inside, frames in zip(padded[:, :, 1:-1, 1:-1], moments, strict=True):
        inside[...] = frames
    padded[:, :, 0], padded[:, :, -1] = padded[:, :, 1], padded[:, :, -2]
    padded[..., 0], padded[..., -1] = padded[..., 1], padded[..., -2]

    # In the flat array a neighbour is a fixed step away, so every operand is one contiguous run.
    first, second, third = padded.reshape(3, -1)
    threes = _merge(_merge([first], [second]), [third])
    left, centre, right = _neighbours(threes, 1)
    upper, level, lower = _neighbours(_merge(_merge(left, centre), right), width)
    eighteen = _merge(upper, level)

    # The 14th of 27 is the least, over each way of taking 14 from the two lists, of the largest.
    median = eighteen[13]
    for taken, value in enumerate(lower):
        np.minimum(median, np.maximum(value, eighteen[12 - taken]), out=median)
    first[: len(median)] = median
    return padded[0, :, :rows, :columns]


def _neighbours(ranks: _Ranks, step: int) -> list[_Ranks]:
    length = len(ranks[0]) - 2 * step
    return [[rank[start : start + length] for rank in ranks] for start in (0, step, 2 * step)]


def _merge(left: _Ranks, right: _Ranks) -> _Ranks:
    """Batcher's odd-even merge."""
    if not left or not right:
        return left or right
    if len(left) == len(right) == 1:
        return [np.minimum(left[0], right[0]), np.maximum(left[0], right[0])]
    even, odd = _merge(left[::2], right[::2]), _merge(left[1::2], right[1::2])
    merged = [even.pop(0)]
    while even and odd:
        one, other = even.pop(0), odd.pop(0)
        merged += np.minimum(one, other), np.maximum(one, other)
    return merged + even + odd
