"""The options of every command that reads a recording."""

import math
from pathlib import Path
from typing import Annotated, Literal

import typer

from smartbed_ingest.recordings import ReadOptions

_PANEL = "The frames"


def positive(value: float | None) -> float | None:
    """Refuse an option's zero, negative, infinite or NaN value."""
    if value is not None and not 0 < value < math.inf:
        raise typer.BadParameter("it must be more than 0")
    return value


RecordingPath = Annotated[
    Path,
    typer.Argument(
        metavar="FILE", help="A recording, a folder or zip of them, or a path into a zip."
    ),
]
SeenFrom = Annotated[
    Literal["above", "below"] | None,
    typer.Option(help="The side that the frames show the mat from.", rich_help_panel=_PANEL),
]
Head = Annotated[
    Literal["first-row", "last-row"] | None,
    typer.Option(help="The head end. The first row, unless set.", rich_help_panel=_PANEL),
]
Size = Annotated[
    str | None,
    typer.Option(help="Columns by rows, if the file does not show it.", rich_help_panel=_PANEL),
]
Pitch = Annotated[
    str | None,
    typer.Option(
        help="Millimetres between cells, or ACROSSxALONG, if not 32x64 or 27x64.",
        rich_help_panel=_PANEL,
    ),
]
Rate = Annotated[
    float,
    typer.Option(
        help="Frames a second, for a file without times.", callback=positive, rich_help_panel=_PANEL
    ),
]
Order = Annotated[
    Literal["rows", "columns"],
    typer.Option(help="`columns` if the file goes column by column.", rich_help_panel=_PANEL),
]
Decimal = Annotated[
    Literal["point", "comma"] | None,
    typer.Option(help="The decimal mark, if 1,234 leaves it in doubt.", rich_help_panel=_PANEL),
]
IgnoreTimes = Annotated[
    bool,
    typer.Option(
        "--ignore-times", help="Use --rate even if the file has times.", rich_help_panel=_PANEL
    ),
]


def parse_pitch(pitch: str | None) -> float | tuple[float, float] | None:
    """Millimetres from `25.4` or `25.4x30`."""
    if pitch is None:
        return None
    try:
        across, *along = map(float, pitch.split("x", 1))
    except ValueError:
        across, along = math.nan, []
    if not all(0 < length < math.inf for length in (across, *along)):
        raise typer.BadParameter("write millimetres like 25.4 or 25.4x30", param_hint="--pitch")
    return (across, along[0]) if along else across


def read_options(
    seen_from: SeenFrom,
    head: Head,
    size: Size,
    pitch: Pitch,
    rate: Rate,
    order: Order,
    decimal: Decimal,
    ignore_times: IgnoreTimes,
) -> ReadOptions:
    """The options as the readers take them."""
    pitch_mm = parse_pitch(pitch)
    return ReadOptions(size, pitch_mm, seen_from, head, rate, order, decimal, ignore_times)
