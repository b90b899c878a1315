"""Where a mat of any size lies on the fixed grid that the networks see."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from smartbed_core.mat import GRID_27X64, GRID_32X64, STANDARD_GRIDS, Grid

CANVAS_ROWS = 64
CANVAS_COLUMNS = 32
COARSE_FROM_MM = 32
"""With cells this far apart, a median over three of them would erase a limb."""


class Placement:
    """A mat centred on the canvas: cell for cell if it is a standard one, else resampled."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        # The model has learnt bodies at pitches between those of the two standard mats.
        self.pitch_mm = float(
            np.clip(grid.length_mm / CANVAS_ROWS, GRID_32X64.row_pitch_mm, GRID_27X64.row_pitch_mm)
        )
        self.is_coarse = max(grid.column_pitch_mm, grid.row_pitch_mm) >= COARSE_FROM_MM
        self._standard = grid in STANDARD_GRIDS.values()
        cells = np.array([grid.columns, grid.rows])
        covered = np.array([grid.width_mm, grid.length_mm]) / self.pitch_mm
        self.filter_grid = grid
        """The cells that the median works on. A coarse mat's are as fine as the canvas's."""
        if self.is_coarse:
            covered = covered.round()
            columns, rows = map(int, covered)
            self.filter_grid = Grid(columns, rows, self.pitch_mm, self.pitch_mm)
            self._finer_rows = resampling(grid.rows, rows)
            self._finer_columns = resampling(grid.columns, columns)
        self._scale = cells / covered
        spare = np.array([CANVAS_COLUMNS, CANVAS_ROWS]) - covered
        # A mat too long for the canvas loses its foot end, never the head.
        self._margin = np.floor([spare[0] / 2 + 1e-6, max(spare[1] / 2, 0) + 1e-6])
        shift = (0.5 - self._margin) * self._scale - 0.5
        self._to_mat: tuple[NDArray[np.float32], ...] = (
            self._scale.astype(np.float32),
            shift.astype(np.float32),
        )
        self._across = _overlaps(CANVAS_COLUMNS, grid.columns, self._scale[0], self._margin[0])
        self._along = _overlaps(CANVAS_ROWS, grid.rows, self._scale[1], self._margin[1])

    def to_filter_grid(self, frames: NDArray[np.float32]) -> NDArray[np.float32]:
        """Frames (..., rows, columns) in the cells of `filter_grid`."""
        return self._finer_rows @ frames @ self._finer_columns.T if self.is_coarse else frames

    def to_canvas(self, frames: NDArray[np.float32]) -> NDArray[np.float32]:
        """Frames (N, rows, columns) as (N, 64, 32), with 0 where there is no mat."""
        if self.is_coarse:
            return placement(self.filter_grid).to_canvas(self.to_filter_grid(frames))
        if not self._standard:
            return self._along @ frames @ self._across.T
        if self.grid.columns == CANVAS_COLUMNS:
            return frames
        canvas = np.zeros((len(frames), CANVAS_ROWS, CANVAS_COLUMNS), np.float32)
        first = int(self._margin[0])
        canvas[..., first : first + self.grid.columns] = frames
        return canvas

    def to_mat(self, canvas: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Canvases (N, 64, 32) in the mat's cells: each takes the value under its centre."""
        picked = canvas[:, self._along.argmax(0)][..., self._across.argmax(0)]
        return np.asarray(picked * np.outer(self._along.any(0), self._across.any(0)), np.uint8)

    def points_to_mat(self, points: NDArray[np.float32]) -> NDArray[np.float32]:
        """Canvas points (..., 2) as x and y in the mat's own cells."""
        return points * self._to_mat[0] + self._to_mat[1]

    def points_to_canvas(self, points: NDArray[np.float32]) -> NDArray[np.float32]:
        """The inverse of `points_to_mat`."""
        return np.asarray((points + 0.5) / self._scale + self._margin - 0.5, np.float32)


@cache
def placement(grid: Grid) -> Placement:
    """The placement of this grid, worked out once."""
    return Placement(grid)


def resampling(cells: int, new_cells: int) -> NDArray[np.float32]:
    """The (new_cells, cells) matrix that gives one axis of a mat another number of cells.

    More cells are interpolated between the old ones' centres, and fewer are averages.
    """
    if new_cells < cells:
        return _overlaps(new_cells, cells, cells / new_cells, 0)
    centres = ((np.arange(new_cells) + 0.5) * cells / new_cells - 0.5).clip(0, cells - 1)
    return np.asarray((1 - np.abs(centres[:, None] - np.arange(cells))).clip(0), np.float32)


def _overlaps(
    canvas_cells: int, mat_cells: int, scale: float, margin: float
) -> NDArray[np.float32]:
    """How much of each canvas cell each mat cell covers, along one axis."""
    edges = (np.arange(canvas_cells + 1) - margin) * scale
    cells = np.arange(mat_cells)
    overlap = np.minimum(edges[1:, None], cells + 1) - np.maximum(edges[:-1, None], cells)
    return np.asarray(overlap.clip(0) / scale, np.float32)
