"""One frame as the health checks see it: free of its unit, and with the sums that they share."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from smartbed_core.canvas import placement
from smartbed_core.mat import Grid
from smartbed_ingest.colour import range_of
from smartbed_ingest.filter import Frames

Cells = NDArray[np.bool]

# These are shares of the span from an unloaded cell to the top of the load.
LOADED = 0.2
SILENT = 0.06

_LEAST_BODY_SHARE = 0.025
_BODY_OVER_NOISE = 5
_LEAST_CORRELATION = 0.5
_MOST_GAIN = 1e30  # One over the smallest 32-bit floats does not fit in one.


class Look:
    """`sharp` is filtered in time alone. Most frames need only a weight, so the rest is lazy."""

    def __init__(self, grid: Grid, sharp: Frames, filtered: Frames, unloaded: float) -> None:
        self.grid = grid
        self.sharp = sharp
        self.filtered = filtered
        self.unloaded = unloaded
        self.weight = float(filtered.sum()) - unloaded * grid.cells
        """The whole load, in the mat's unit."""

    def without(self, broken: Cells | None) -> "Look":
        """The same frame with these cells unloaded."""
        if broken is None or broken.all():
            return self
        # The median moves the load of alternate lines into the dead ones.
        filtered = self.sharp if broken.mean() > 1 / 3 else self.filtered
        unloaded = range_of(filtered[~broken][None, None]).unloaded.item()
        sharp, filtered = (np.where(broken, unloaded, each) for each in (self.sharp, filtered))
        return Look(self.grid, sharp, filtered, unloaded)

    @cached_property
    def sharp_sum(self) -> float:
        """The median hides alternate dead lines, and this does not."""
        return float(self.sharp.sum())

    @cached_property
    def span(self) -> float:
        """From an unloaded cell to the top of the load."""
        return range_of(self.filtered[None]).top.item() - self.unloaded

    @cached_property
    def peak(self) -> float:
        """The highest filtered value."""
        return float(self.filtered.max())

    @cached_property
    def load(self) -> Frames:
        """From 0 for an unloaded cell to 1 at the top of the load."""
        load = self.sharp - np.float32(self.unloaded)
        load *= min(1 / (self.span or self.peak - self.unloaded or 1), _MOST_GAIN)
        np.minimum(np.maximum(load, 0, out=load), 1, out=load)
        return load

    @cached_property
    def shows_load(self) -> bool:
        """Whether there is a broad, smooth load. Stretched noise is rough at any scale."""
        values = self.filtered
        loaded = np.count_nonzero(values > self.unloaded + LOADED * self.span)
        if self.span <= 0 or loaded < _LEAST_BODY_SHARE * values.size:
            return False
        # Steps of two see through the median and through alternate dead lines. On a coarse mat
        # they are too long for a body to be smooth.
        is_coarse = placement(self.grid).is_coarse
        steps = (1, 2) if is_coarse else (2,)
        roughness = [
            min(float(np.abs(lines[step:] - lines[:-step]).sum()) for step in steps)
            for lines in (values, values.T)
        ]
        speckle = float(np.minimum(np.abs(self.sharp - values), self.span).sum())
        is_smooth = max(*roughness, speckle) < self.span * values.size / _BODY_OVER_NOISE
        # With so few cells, the pattern of an empty mat can pass that by chance.
        return is_smooth and (not is_coarse or self._correlation() > _LEAST_CORRELATION)

    def _correlation(self) -> float:
        """Between the loads of cells and those of their neighbours."""
        spread = self.load - self.load.mean()
        along, across = (
            max(float((lines[step:] * lines[:-step]).mean()) for step in (1, 2))
            for lines in (spread, spread.T)
        )
        return (along + across) / 2 / float(spread.var() or 1)

    @cached_property
    def graded(self) -> Frames:
        """The load less its faintest. A mat's dead band makes even a body's edge abrupt."""
        faintest = self.load.min(where=self.load > 0, initial=1)
        return np.maximum(self.load - faintest, 0) if faintest > SILENT / 2 else self.load

    @cached_property
    def line_peaks(self) -> tuple[Frames, Frames]:
        """The highest load in each row, and in each column."""
        return self.load.max(axis=1), self.load.max(axis=0)

    @cached_property
    def length_mm(self) -> float:
        """From the first loaded row to the last."""
        rows = np.flatnonzero(self.line_peaks[0] > LOADED / 2)
        return float(rows[-1] - rows[0] + 1) * self.grid.row_pitch_mm if len(rows) else 0.0

    def likeness(self, other: "Look") -> float:
        """1 where the two loads have the same shape, and 0 where they share no cell."""
        both = float(np.sqrt(self.load * other.load).sum())
        return both / (float(self.load.sum() * other.load.sum()) ** 0.5 or 1)
