"""What every file reader is given, and what it gives back."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta, tzinfo
from numbers import Real
from typing import Literal, NamedTuple, get_args
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from smartbed_core.errors import FrameError, SettingsError
from smartbed_core.mat import STANDARD_GRIDS, Head, SeenFrom
from smartbed_ingest.filter import Frames
from smartbed_ingest.formats.cells import check_count, pressures

Order = Literal["rows", "columns"]
Decimal = Literal["point", "comma"]
TimeUnit = Literal["s", "ms", "us", "ns", "min", "h", "days"]
Field = str | float | datetime | timedelta
Extras = Mapping[str, Field]
"""What stands beside a frame's cells, by its heading or key. Its time is among them."""

_CHOICES = {
    "seen_from": SeenFrom,
    "head": Head,
    "order": Order,
    "decimal": Decimal,
    "time_unit": TimeUnit,
}
_MOST_WARNINGS = 10
_RATE_NAME = re.compile(r"fs|fps|hz|(?:frame|sampl\w*?)?[ _]?(?:rate|freq\w*?)(?:[ _(]*hz\)?)?")
_INTERVAL_NAME = re.compile(r"dt|(?:dt|interval|period)_(m?s)")


@dataclass(frozen=True)
class ReadOptions:
    """What a person can say about a recording that the file itself does not."""

    size: str | None = None
    pitch_mm: float | tuple[float, float] | None = None
    seen_from: SeenFrom | None = None
    head: Head | None = None
    rate_hz: float | None = None
    order: Order | None = None
    """Without it, rows, unless the picture shows that to be wrong."""
    decimal: Decimal | None = None
    ignore_times: bool = False
    time_unit: TimeUnit | None = None
    time_zone: tzinfo | None = None
    """Of times that name none. Without it, this machine's."""
    sensor: str | None = None
    array: str | None = None

    def __post_init__(self) -> None:
        for name, kind in _CHOICES.items():
            if (given := getattr(self, name)) not in (None, *get_args(kind)):
                raise SettingsError(f"{name} is {given!r}, not {' or '.join(get_args(kind))}")
        for name in "rate_hz", "pitch_mm":
            if (given := getattr(self, name)) is None:
                continue
            is_pair = name == "pitch_mm" and isinstance(given, tuple) and len(given) == 2
            numbers = given if is_pair else [given]
            if not all(isinstance(n, Real) and 0 < float(n) < math.inf for n in numbers):
                pair = " or a tuple of two" if name == "pitch_mm" else ""
                raise SettingsError(f"{name} is {given!r}, not a number above 0{pair}")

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
    has_rows: bool = False
    """The file itself cuts its frames into rows, so the order of their cells is not in doubt."""
    pitch_mm: tuple[float, float] | None = None
    """Between the file's columns, and between its rows."""
    seen_from: SeenFrom | None = None
    head: Head | None = None
    rate_hz: float | None = None
    warnings: list[str] = field(default_factory=list)

    def warn(self, warning: str) -> None:
        """Note something that a person should know, up to a screenful."""
        if len(self.warnings) < _MOST_WARNINGS and warning not in self.warnings:
            self.warnings.append(warning)

    def state_number(self, name: str, number: float) -> None:
        """Take the rate of the frames from a number such as `fps`. Others are passed over."""
        if 1e-4 < number < 1e6:
            name = name.rpartition(".")[2].strip().lower()
            if _RATE_NAME.fullmatch(name):
                self.rate_hz = number
            elif interval := _INTERVAL_NAME.fullmatch(name):
                self.rate_hz = (1000 if interval[1] == "ms" else 1) / number

    def state_shape(self, rows: int, columns: int) -> None:
        """Take the shape that the file gives, which must be the one asked for, if any."""
        if self.shape not in (None, (rows, columns)):
            raise FrameError(
                f"its frames have {rows} rows of {columns} values, not {self.shape[0]} rows of "
                f"{self.shape[1]}; check --size and --order"
            )
        self.shape, self.has_rows = (rows, columns), True


class Stored(NamedTuple):
    """One frame as the file holds it."""

    values: Frames
    extras: Extras
    place: str
    """Where it is, for messages: "line 12" or "frame 3"."""


def parse_size(size: str) -> tuple[int, int]:
    """The columns and rows of a size such as 32x64."""
    if not (match := re.fullmatch(r"([1-9]\d{0,2})x([1-9]\d{0,2})", str(size))):
        raise FrameError(f"{size!r} is not a size; write columns by rows, like 32x64")
    return int(match[1]), int(match[2])


def zone_named(name: str) -> ZoneInfo:
    """The time zone with a name such as Europe/Oslo."""
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise SettingsError(f"{name!r} is not a time zone; write it like Europe/Oslo") from None


def possible_shapes(options: ReadOptions, notes: Notes) -> list[tuple[int, int]]:
    """The shape of the file's frames if it is known, or else those of the standard mats."""
    if notes.shape:
        return [notes.shape]
    shapes = [grid.shape for grid in STANDARD_GRIDS.values()]
    return [shape[::-1] for shape in shapes] if options.order == "columns" else shapes


def stored_frame(
    numbers: NDArray[np.float64], extras: Extras, place: str, options: ReadOptions, notes: Notes
) -> Stored:
    """Check a frame's values, and shape them. The first frame of a file settles the shape."""
    try:
        if notes.shape is None:
            shapes = {math.prod(shape): shape for shape in possible_shapes(options, notes)}
            if (shape := shapes.get(numbers.size)) is None:
                raise FrameError(no_standard_size(numbers.size))
            notes.shape = shape
        check_count(numbers.size, notes.shape)
        return Stored(pressures(numbers).reshape(notes.shape), extras, place)
    except FrameError as error:
        raise FrameError(f"{place}: {error}") from None


def no_standard_size(count: int) -> str:
    """Say that a number of values fits neither standard mat."""
    known = " and ".join(f"a {size} mat has {grid.cells}" for size, grid in STANDARD_GRIDS.items())
    return f"got {count} values, but {known}; for another mat, pass --size and --pitch"
