"""What every file reader is given, and what it gives back."""

import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from smartbed_core.errors import FrameError
from smartbed_core.mat import STANDARD_GRIDS, Head, SeenFrom
from smartbed_ingest.filter import Frames
from smartbed_ingest.formats.cells import check_count, pressures

_MOST_WARNINGS = 10


@dataclass(frozen=True)
class ReadOptions:
    """What a person can say about a recording that the file itself does not."""

    size: str | None = None
    pitch_mm: float | tuple[float, float] | None = None
    seen_from: SeenFrom | None = None
    head: Head | None = None
    rate_hz: float = 1.0
    order: Literal["rows", "columns"] = "rows"
    decimal: Literal["point", "comma"] | None = None
    ignore_times: bool = False

    def stored_shape(self) -> tuple[int, int] | None:
        """The shape of a frame as the file holds it, if a size was given."""
        if self.size is None:
            return None
        columns, rows = parse_size(self.size)
        return (columns, rows) if self.order == "columns" else (rows, columns)


@dataclass
class Notes:
    """What a reader learns on its way, besides the frames."""

    shape: tuple[int, int] | None = None
    """Of a frame as the file holds it."""
    pitch_mm: tuple[float, float] | None = None
    """Between the file's columns, and between its rows."""
    seen_from: SeenFrom | None = None
    head: Head | None = None
    warnings: list[str] = field(default_factory=list)

    def warn(self, warning: str) -> None:
        """Note something that a person should know, up to a screenful."""
        if len(self.warnings) < _MOST_WARNINGS:
            self.warnings.append(warning)

    def state_shape(self, rows: int, columns: int) -> None:
        """Take the shape that the file gives, which must be the one asked for, if any."""
        if self.shape not in (None, (rows, columns)):
            raise FrameError(
                f"its frames have {rows} rows of {columns} values, not {self.shape[0]} rows of "
                f"{self.shape[1]}; check --size and --order"
            )
        self.shape = rows, columns


class Stored(NamedTuple):
    """One frame as the file holds it."""

    values: Frames
    time: float | None
    place: str
    """Where it is, for messages: "line 12" or "frame 3"."""


def parse_size(size: str) -> tuple[int, int]:
    """The columns and rows of a size such as 32x64."""
    if not (match := re.fullmatch(r"([1-9]\d{0,2})x([1-9]\d{0,2})", size)):
        raise FrameError(f"{size!r} is not a size; write columns by rows, like 32x64")
    return int(match[1]), int(match[2])


def standard_shapes(options: ReadOptions) -> list[tuple[int, int]]:
    """The shapes in which a file may hold a standard mat's frames."""
    shapes = [grid.shape for grid in STANDARD_GRIDS.values()]
    return [shape[::-1] for shape in shapes] if options.order == "columns" else shapes


def stored_frame(
    numbers: NDArray[np.float64], time: float | None, place: str, options: ReadOptions, notes: Notes
) -> Stored:
    """Check a frame's values, and shape them. The first frame of a file settles the shape."""
    try:
        if notes.shape is None:
            shapes = {rows * columns: (rows, columns) for rows, columns in standard_shapes(options)}
            if (shape := shapes.get(numbers.size)) is None:
                raise FrameError(no_standard_size(numbers.size))
            notes.shape = shape
        check_count(numbers.size, notes.shape)
        return Stored(pressures(numbers).reshape(notes.shape), time, place)
    except FrameError as error:
        raise FrameError(f"{place}: {error}") from None


def no_standard_size(count: int) -> str:
    """Say that a number of values fits neither standard mat."""
    known = " and ".join(f"a {size} mat has {grid.cells}" for size, grid in STANDARD_GRIDS.items())
    return f"got {count} values, but {known}; for another mat, pass --size and --pitch"
