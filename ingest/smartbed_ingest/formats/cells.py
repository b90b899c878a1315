"""From the numbers that a mat sends to a grid of pressures."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from smartbed_core.errors import FrameError
from smartbed_core.mat import STANDARD_GRIDS
from smartbed_core.settings.sources import CellSettings
from smartbed_ingest.filter import Frames

LARGEST_VALUE = 1e12
"""No unit of pressure comes near this, and sums of such values still fit in 32 bits."""


def check_count(count: int, shape: tuple[int, int]) -> None:
    """Refuse a frame with another number of values than the mat has cells."""
    rows, columns = shape
    if count == rows * columns:
        return
    hints = {grid.cells: f"; is it {size}?" for size, grid in STANDARD_GRIDS.items()}
    hints[0] = "; has the mat failed?"
    raise FrameError(
        f"got {count} values, but a {columns}x{rows} mat has {rows * columns}{hints.get(count, '')}"
    )


def pressures(numbers: NDArray[Any]) -> Frames:
    """Numbers as 32-bit floats. NaN, infinity and absurd sizes are refused."""
    # The sum of squares is a quicker way to see that nearly any frame is sound.
    if not (
        np.vdot(numbers, numbers) <= LARGEST_VALUE**2 or np.abs(numbers).max() <= LARGEST_VALUE
    ):
        flat = numbers.ravel()
        first = int(np.argmin(np.abs(flat) <= LARGEST_VALUE))
        raise FrameError(f"value {first + 1} is {flat[first]:g}, which is not a pressure")
    return numbers.astype(np.float32)


class Cells:
    """The step that all formats share: the order of the cells, then scale and offset."""

    def __init__(self, settings: CellSettings, shape: tuple[int, int]) -> None:
        self._shape = shape
        self._scale, self._offset = settings.scale, settings.offset
        self._is_scaled = (self._scale, self._offset) != (1, 0)
        self.runs = shape[::-1] if settings.order == "columns" else shape
        """How many rows or columns are sent one after another, and the length of each."""
        plain = np.arange(shape[0] * shape[1])
        places = plain.reshape(self.runs).copy()
        if settings.serpentine:
            places[1::2] = places[1::2, ::-1]
        if settings.order == "columns":
            places = places.T
        if settings.row_order:
            places = places[list(settings.row_order)]
        if settings.column_order:
            places = places[:, list(settings.column_order)]
        self._places = None if np.array_equal(places.ravel(), plain) else places.ravel()

    def arrange(self, numbers: NDArray[np.float64]) -> Frames:
        """One frame from its numbers in the order sent."""
        check_count(len(numbers), self._shape)
        values = pressures(numbers)
        if self._is_scaled:
            values = pressures(numbers * self._scale + self._offset)
        return (values if self._places is None else values[self._places]).reshape(self._shape)

    def flatten(self, values: Frames) -> NDArray[np.float32]:
        """The inverse of `arrange`."""
        numbers = np.asarray((values.ravel() - self._offset) / self._scale, np.float32)
        return numbers if self._places is None else numbers[np.argsort(self._places)]
