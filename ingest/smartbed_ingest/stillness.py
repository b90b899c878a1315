"""Tells cheaply that a bed's picture is as it was, so that it need not be filtered again."""

import zlib
from collections import deque
from functools import cache

import numpy as np

from smartbed_core.canvas import resampling
from smartbed_ingest.filter import Frames, median_in_time

REFRESH_EVERY_S = 30.0
"""A still bed's picture is made afresh at least this often."""

_BLOCK_MM = 100
# A block has changed when it is off by these shares of the heaviest block's load and of its own.
_OF_HEAVIEST, _OF_ITSELF = 0.03, 0.1
# On an empty mat the heaviest block is noise, so a body's span gives the scale.
_OF_A_BODY = 0.01


def block_means(frames: Frames, pitch_mm: tuple[float, float]) -> Frames:
    """Frames (..., rows, columns) as the means of blocks about a hand wide, in both signs.

    With the negatives beside them, one comparison finds a block that is too high or too low.
    """
    along, across = _averaging(frames.shape[-2:], pitch_mm)
    return along @ frames @ across


@cache
def _averaging(shape: tuple[int, int], pitch_mm: tuple[float, float]) -> tuple[Frames, Frames]:
    along, across = (
        resampling(cells, min(cells, round(cells * mm / _BLOCK_MM)))
        for cells, mm in zip(shape, pitch_mm, strict=True)
    )
    return along, np.concatenate([across, -across]).T.copy()


class Stillness:
    """Compares one bed's frames with the last filtered one, so that a slow drift adds up."""

    def __init__(self, bed: str) -> None:
        self._blocks: deque[Frames] = deque(maxlen=3)
        self._differs: deque[bool] = deque(maxlen=3)
        self._limits: Frames | None = None
        self._is_settling = True
        self._refresh_at_s = 0.0
        # Beds that start together must not all be refreshed in the same second ever after.
        self._wait_s = REFRESH_EVERY_S * (1 - zlib.crc32(bed.encode()) / 2**34)

    def restart(self) -> None:
        """Forget the frames from before a gap."""
        self._blocks.clear()
        self._limits, self._is_settling = None, True

    def add(self, blocks: Frames) -> None:
        """Take the block means of the newest frame."""
        self._blocks.append(blocks)
        self._differs.append(self._is_off(blocks))

    def is_still(self, clock_s: float, body_span: float) -> bool:
        """Whether the last three frames' median is as the last that was filtered.

        If not, it must be filtered. `body_span` is what a body reads on this mat, or 0.
        """
        is_due = self._is_settling or clock_s >= self._refresh_at_s
        if not is_due and sum(self._differs) < 2:
            return True
        if len(self._blocks) == 3:
            median = median_in_time(*self._blocks)
            # Two frames may each be off by a spike of their own.
            if not is_due and not self._is_off(median):
                return True
            self._limits = _limits_around(median, body_span)
            self._differs.extend(map(self._is_off, self._blocks))
        # The filter's median is of 27 cells, so one frame from before a move still shows in it.
        self._is_settling = self._differs[0]
        self._refresh_at_s = clock_s + self._wait_s
        return False

    def _is_off(self, blocks: Frames) -> bool:
        return self._limits is None or b"\1" in (blocks > self._limits).tobytes()


def _limits_around(blocks: Frames, body_span: float) -> Frames:
    means = blocks[:, : blocks.shape[1] // 2]
    loads = means - means.min()
    room = _OF_ITSELF * loads + max(_OF_HEAVIEST * float(loads.max()), _OF_A_BODY * body_span)
    return np.asarray(blocks + np.concatenate([room, room], axis=1))
