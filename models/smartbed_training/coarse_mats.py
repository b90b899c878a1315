"""Mats whose cells are up to 80 mm apart, as matrices that a batch can draw from."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from smartbed_core.canvas import CANVAS_COLUMNS, CANVAS_ROWS, COARSE_FROM_MM, placement, resampling
from smartbed_core.mat import MAX_PITCH_MM, MIN_WIDTH_MM, Grid

_MATS = 400


class CoarseMat(NamedTuple):
    """A mat for each frame. Its cells are kept in the top left corner of a canvas-sized frame."""

    sense_rows: Tensor
    sense_columns: Tensor
    spread_rows: Tensor
    spread_columns: Tensor
    size: Tensor
    """(N, 2): its columns and rows."""
    edges: Tensor
    """(N, 4): the first and last column and row of the canvas that it covers."""

    def sense(self, canvas: Tensor) -> Tensor:
        """The pressure on each of its cells."""
        return self.sense_rows @ canvas @ self.sense_columns.mT

    def to_canvas(self, cells: Tensor) -> Tensor:
        """Its cells as ingest resamples them, before the filter."""
        return self.spread_rows @ cells @ self.spread_columns.mT


class CoarseMats(nn.Module):
    """Many mats of all sizes. A module only so that they move to the device with it."""

    def __init__(self) -> None:
        super().__init__()
        rng = np.random.default_rng(0)
        mats = [matrices_of(_random_grid(rng), rng.random() ** 2) for _ in range(_MATS)]
        for name, parts in zip(CoarseMat._fields, zip(*mats, strict=True), strict=True):
            self.register_buffer(name, torch.stack(parts))

    def draw(self, count: int) -> CoarseMat:
        """Random ones."""
        tables = [self.get_buffer(name) for name in CoarseMat._fields]
        chosen = torch.randint(_MATS, (count,), device=tables[0].device)
        return CoarseMat(*(table[chosen] for table in tables))


def matrices_of(grid: Grid, pointed: float = 0) -> CoarseMat:
    """A mat that fits the canvas. A cell feels all of its area, or if `pointed` its middle."""
    place = placement(grid)
    rows, columns = np.nonzero(place.to_canvas(np.ones((1, *grid.shape), np.float32))[0])
    down = _axis(grid.rows, place.filter_grid.rows, rows.min(), CANVAS_ROWS, pointed)
    across = _axis(grid.columns, place.filter_grid.columns, columns.min(), CANVAS_COLUMNS, pointed)
    edges = np.array([columns.min(), columns.max(), rows.min(), rows.max()])
    parts = down[0], across[0], down[1], across[1], np.array([grid.columns, grid.rows]), edges
    return CoarseMat(*map(torch.from_numpy, parts))


def _random_grid(rng: np.random.Generator) -> Grid:
    while True:
        along_mm = rng.triangular(COARSE_FROM_MM, 62, MAX_PITCH_MM + 10)
        across_mm = along_mm * rng.choice([1, rng.uniform(0.7, 1.3)])
        columns = round(rng.uniform(MIN_WIDTH_MM, 900) / across_mm)
        grid = Grid(
            columns, round(rng.triangular(1450, 1800, 1900) / along_mm), across_mm, along_mm
        )
        fine = placement(grid).filter_grid
        fits = fine.columns <= CANVAS_COLUMNS and fine.rows <= CANVAS_ROWS
        if fits and max(across_mm, along_mm) <= MAX_PITCH_MM and grid.columns < fine.columns:
            return grid


def _axis(
    cells: int, covered: int, first: int, canvas_cells: int, pointed: float
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    sense, spread = np.zeros((2, canvas_cells, canvas_cells), np.float32)
    centres = (np.arange(cells)[:, None] + 0.5) * covered / cells - 0.5
    middle = (1 - np.abs(centres - np.arange(covered))).clip(0)
    span = slice(first, first + covered)
    sense[:cells, span] = pointed * middle + (1 - pointed) * resampling(covered, cells)
    spread[span, :cells] = resampling(cells, covered)
    return sense, spread
