"""Single cells that are stuck or spiking."""

import numpy as np

from smartbed_ingest.filter import Frames
from smartbed_ingest.health.look import LOADED, Cells

LOOKS_TO_CONFIRM = 3
_SPIKING_SHARE = 0.03


class StrayCells:
    """Watches one mat, by looks that are some seconds apart."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self._stuck, self._spiking = _Evidence(shape), _Evidence(())

    @property
    def stuck(self) -> Cells:
        """The cells that hold a high value among unloaded ones."""
        return self._stuck.found

    @property
    def are_spiking(self) -> bool:
        """Whether many cells jump by more than a body's whole range."""
        return bool(self._spiking.found)

    @property
    def has_suspects(self) -> bool:
        """Whether a sign is waiting to be confirmed."""
        return self._stuck.is_growing or self._spiking.is_growing

    def see(
        self, raw: Frames, filtered: Frames, is_held: Cells, unloaded: float, span: float
    ) -> None:
        """Take a frame, its cells that are as at the last look, and the span of a body's load."""
        spiking = int(np.count_nonzero((raw - filtered > span) > is_held)) / raw.size
        self._spiking.add(spiking > _SPIKING_SHARE, spiking < _SPIKING_SHARE / 2)
        is_stuck = is_held & (raw > unloaded + 2 * LOADED * span)
        if is_held.all():
            return
        # A sound cell can rest at its limit under a hip. A stuck one stands among unloaded cells.
        if is_stuck.any():
            others = _highest_nearby(np.where(is_stuck, -np.inf, raw - unloaded))
            is_stuck &= (others > -np.inf) & (others < (raw - unloaded) * LOADED / 2)
        self._stuck.add(is_stuck, ~is_held)


class _Evidence:
    """For each cell, or for the whole mat, how many looks in a row have shown a fault."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._looks = np.zeros(shape, np.uint8)
        self.found = np.zeros(shape, bool)
        self.is_growing = False

    def add(self, is_shown: Cells | bool, works: Cells | bool) -> None:
        self._looks = np.minimum(self._looks + 1, LOOKS_TO_CONFIRM) * is_shown
        self.found = (self.found > works) | (self._looks == LOOKS_TO_CONFIRM)
        self.is_growing = bool((is_shown > self.found).any())


def _highest_nearby(values: Frames) -> Frames:
    for _ in range(2):
        highest = values.copy()
        np.maximum(highest[1:], values[:-1], out=highest[1:])
        np.maximum(highest[:-1], values[1:], out=highest[:-1])
        values = highest.T
    return values
