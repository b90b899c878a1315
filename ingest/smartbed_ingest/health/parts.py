"""The parts of a mat that share wires, and so fail together: lines, quarters and corners."""

from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from smartbed_core.mat import Grid
from smartbed_ingest.health.look import Cells

Axis = Literal[0, 1]
"""0 for rows, and 1 for columns."""
AXES: tuple[Axis, ...] = 0, 1
NARROW = 1 / 8
"""A band with less than this share of the lines does little harm, so it needs a plainer sign."""
_Range = tuple[int, int, int]


class Part(msgspec.Struct, frozen=True):
    """Some rows crossed with some columns, each as the arguments of a `range`."""

    rows: _Range
    columns: _Range

    @classmethod
    def of_lines(
        cls, shape: tuple[int, ...], axis: Axis, start: int, stop: int, step: int = 1
    ) -> "Part":
        """Whole rows, or whole columns."""
        some, every = (start, stop, step), (0, shape[1 - axis], 1)
        return cls(every, some) if axis else cls(some, every)

    @property
    def where(self) -> tuple[slice, slice]:
        """The index of its cells in a frame."""
        return slice(*self.rows), slice(*self.columns)


def cells_of(parts: Iterable[Part], grid: Grid) -> Cells:
    """True for each cell in any of the parts."""
    cells = np.zeros(grid.shape, bool)
    for part in parts:
        cells[part.where] = True
    return cells


def runs(lines: Cells) -> list[tuple[int, int]]:
    """The start and the stop of each run of True."""
    text, found, stop = lines.tobytes() + b"\0", [], 0
    while (start := text.find(1, stop)) >= 0:
        stop = text.find(0, start)
        found.append((start, stop))
    return found


def whole_lines(cells: Cells, axis: Axis) -> list[tuple[int, int]]:
    """The runs of lines that lie wholly within these cells."""
    return runs(np.asarray(cells.all(axis=1 - axis)))


def quarters(shape: tuple[int, ...]) -> Iterator[Part]:
    """The four quarters. A middle line belongs to them, and then, as others, does not."""

    def halves(count: int) -> list[_Range]:
        sizes = sorted({count // 2, (count + 1) // 2}, reverse=True)
        return [half for size in sizes for half in ((0, size, 1), (count - size, count, 1))]

    return (Part(rows, columns) for rows, columns in product(*map(halves, shape)))


def parts_within(cells: Cells) -> list[Part]:
    """The bands of lines that lie wholly within these cells, or else such quarters."""
    return [
        Part.of_lines(cells.shape, axis, start, stop)
        for axis in AXES
        for start, stop in whole_lines(cells, axis)
    ] or [quarter for quarter in quarters(cells.shape) if cells[quarter.where].all()]


def corners_within(cells: Cells, least_share: float) -> Iterator[Part]:
    """The largest rectangles in the mat's corners that lie within these cells.

    Each covers at least this share of the rows and of the columns, and all of neither.
    """
    rows, columns = cells.shape
    for down, across in product((1, -1), repeat=2):
        turned = cells[::down, ::across]
        widths = np.minimum.accumulate(np.where(turned.all(1), columns, turned.argmin(1)))
        for height in (np.flatnonzero(np.diff(widths)) + 1).tolist():
            width = int(widths[height - 1])
            if height >= least_share * rows and least_share * columns <= width < columns:
                yield Part(
                    (0, height, 1) if down > 0 else (rows - height, rows, 1),
                    (0, width, 1) if across > 0 else (columns - width, columns, 1),
                )


class Edge(NamedTuple):
    """One side of a silent part: the index of its last line, and of the three live ones beyond."""

    axis: Axis
    silent: tuple[int | slice, int | slice]
    live: tuple[slice, slice]
    outward: int

    def lines(self, load: NDArray[Any]) -> NDArray[Any]:
        """The live lines, nearest first."""
        return (load[self.live].T if self.axis else load[self.live])[:: self.outward]

    def cell_mm(self, grid: Grid) -> float:
        """The distance between cells along the side."""
        return grid.row_pitch_mm if self.axis else grid.column_pitch_mm


def edges_of(part: Part, shape: tuple[int, ...]) -> Iterator[Edge]:
    """The sides of a part that are not the mat's own."""
    for axis, (start, stop, _), along in (
        (AXES[0], part.rows, slice(*part.columns)),
        (AXES[1], part.columns, slice(*part.rows)),
    ):
        sides = (start, slice(max(start - 3, 0), start), -1), (stop - 1, slice(stop, stop + 3), 1)
        for last, live, outward in sides:
            if 0 <= last + outward < shape[axis]:
                if axis:
                    yield Edge(axis, (along, last), (along, live), outward)
                else:
                    yield Edge(axis, (last, along), (live, along), outward)
