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

# Coarser than this, a leg falls between cells. A smaller mat cannot hold a lying body.
MAX_PITCH_MM = 80
MIN_LENGTH_MM = 1400
MIN_WIDTH_MM = 600
MAX_LINES = 255
"""The most rows, and the most columns. A live picture gives each count in one byte."""


def grid_for(columns: int, rows: int, pitch_mm: float | tuple[float, float] | None = None) -> Grid:
    """The grid of a mat that can show a body, or a ValueError that says why this one cannot.

    `pitch_mm` is one number, or the pitch across and along the bed. The standard sizes need none.
    """
    size = f"{columns}x{rows}"
    if max(columns, rows) > MAX_LINES:
        raise ValueError(
            f"a {size} mat is too large: the limit is {MAX_LINES} columns and {MAX_LINES} rows. "
            "Have the mat average neighbouring cells before it sends them"
        )
    if pitch_mm is None:
        if size in STANDARD_GRIDS:
            return STANDARD_GRIDS[size]
        if (turned := f"{rows}x{columns}") in STANDARD_GRIDS:
            raise ValueError(f"a size is columns by rows, so {size} is too short; is it {turned}?")
        raise ValueError(f"a {size} mat needs pitch_mm, the distance between its cells' centres")
    grid = Grid(columns, rows, *(pitch_mm if isinstance(pitch_mm, tuple) else (pitch_mm, pitch_mm)))
    if (coarsest_mm := max(grid.column_pitch_mm, grid.row_pitch_mm)) > MAX_PITCH_MM:
        raise ValueError(
            f"cells {coarsest_mm:g} mm apart are too coarse to show a body; "
            f"the limit is {MAX_PITCH_MM} mm"
        )
    if grid.length_mm < MIN_LENGTH_MM or grid.width_mm < MIN_WIDTH_MM:
        raise ValueError(
            f"a mat {grid.width_mm:.0f} mm wide and {grid.length_mm:.0f} mm long is too "
            f"{'short' if grid.length_mm < MIN_LENGTH_MM else 'narrow'} for a body; "
            f"it needs {MIN_WIDTH_MM} by {MIN_LENGTH_MM} mm"
        )
    return grid


def orient(frames: NDArray[_Cell], seen_from: SeenFrom, head: Head) -> NDArray[_Cell]:
    """View frames (..., rows, columns) from above, head end at row 0. It is its own inverse."""
    if head == "last-row":
        frames = frames[..., ::-1, ::-1]
    return frames[..., ::-1] if seen_from == "below" else frames
