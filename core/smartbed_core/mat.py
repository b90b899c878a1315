"""A mat's geometry, and how its frames are turned to the one orientation that all stages use."""

from typing import Literal, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

SeenFrom = Literal["above", "below"]
Head = Literal["first-row", "last-row"]

_Cell = TypeVar("_Cell", bound=np.generic)


class Grid(msgspec.Struct, array_like=True, frozen=True):
    """A mat's cells. Rows run along the bed."""

    columns: int
    rows: int
    column_pitch_mm: float
    row_pitch_mm: float

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of one frame."""
        return self.rows, self.columns

    @property
    def cells(self) -> int:
        """The number of values in one frame."""
        return self.rows * self.columns

    @property
    def size(self) -> str:
        """The size as the settings write it, columns first."""
        return f"{self.columns}x{self.rows}"

    @property
    def width_mm(self) -> float:
        """The sensing area across the bed."""
        return self.columns * self.column_pitch_mm

    @property
    def length_mm(self) -> float:
        """The sensing area along the bed."""
        return self.rows * self.row_pitch_mm


GRID_32X64 = Grid(32, 64, 25.4, 25.4)
GRID_27X64 = Grid(27, 64, 28.6, 28.6)
STANDARD_GRIDS = {grid.size: grid for grid in (GRID_32X64, GRID_27X64)}


def orient(frames: NDArray[_Cell], seen_from: SeenFrom, head: Head) -> NDArray[_Cell]:
    """View frames (..., rows, columns) from above, head end at row 0. It is its own inverse."""
    if head == "last-row":
        frames = frames[..., ::-1, ::-1]
    return frames[..., ::-1] if seen_from == "below" else frames
