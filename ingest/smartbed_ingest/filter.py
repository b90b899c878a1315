"""The 3x3x3 median over time, rows and columns, with the nearest value repeated at each edge."""

import threading
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from smartbed_ingest.median_network import INPUTS, Operand, median_steps

Frames = NDArray[np.float32]

# Enough cells to spread numpy's cost per call, and few enough to stay in the processor's cache.
_CELLS_AT_ONCE = 33_000
_CACHE_LINE_CELLS = 16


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
        bench = _workbench(filtered[part].shape, threading.get_ident())
        filtered[part] = bench.median(before[part], middle[part], after[part])
    return filtered


def median_of_recording(frames: Frames) -> Frames:
    """Filter frames (N, rows, columns) that follow each other without a gap."""
    if not len(frames):
        return np.empty(frames.shape, np.float32)
    padded = np.concatenate([frames[:1], frames, frames[-1:]])
    return median_of_windows(padded[:-2], padded[1:-1], padded[2:])


def median_in_time(before: Frames, middle: Frames, after: Frames) -> Frames:
    """Each cell's median over three moments, which takes nothing from its neighbours."""
    return np.maximum(np.minimum(before, after), np.minimum(np.maximum(before, after), middle))


class _Workbench:
    """The network's steps bound to arrays that are kept, since new ones cost more than the work."""

    def __init__(self, count: int, rows: int, columns: int) -> None:
        steps = median_steps()
        # With a border on each frame and all of them in one run, a neighbour is a fixed step away.
        shape = count, rows + 2, columns + 2
        length = shape[0] * shape[1] * shape[2]
        arrays = _aligned_zeros(max(step.result for step in steps) + 1, length + 2 * shape[2] + 2)

        def view(operand: Operand) -> Frames:
            return arrays[operand.array, operand.down * shape[2] + operand.right :][:length]

        self._steps = [
            (step.function, view(step.first), view(step.second), view(Operand(step.result)))
            for step in steps
        ]
        self._padded = arrays[:INPUTS, :length].reshape(INPUTS, *shape)
        self._median = self._steps[-1][-1].reshape(shape)[:, :rows, :columns]

    def median(self, *moments: Sequence[Frames] | Frames) -> Frames:
        """The result, which lasts until the next call."""
        padded = self._padded
        for insides, frames in zip(padded[:, :, 1:-1, 1:-1], moments, strict=True):
            insides[...] = frames
        padded[:, :, 0], padded[:, :, -1] = padded[:, :, 1], padded[:, :, -2]
        padded[..., 0], padded[..., -1] = padded[..., 1], padded[..., -2]
        for function, first, second, result in self._steps:
            function(first, second, out=result)
        return self._median


@lru_cache(maxsize=32)
def _workbench(shape: tuple[int, ...], _thread: int) -> _Workbench:
    return _Workbench(*shape)


def _aligned_zeros(count: int, length: int) -> Frames:
    """Arrays that each start on a cache line, so that no vector store straddles two."""
    length += -length % _CACHE_LINE_CELLS
    memory = np.zeros(count * length + _CACHE_LINE_CELLS, np.float32)
    start = -(memory.ctypes.data // memory.itemsize) % _CACHE_LINE_CELLS
    return memory[start : start + count * length].reshape(count, length)
