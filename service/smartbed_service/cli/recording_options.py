"""The options of every command that reads a recording."""

import math
from dataclasses import dataclass
from datetime import timedelta, tzinfo
from pathlib import Path
from typing import Annotated, Any

import typer

from smartbed_core.mat import Head, SeenFrom
from smartbed_core.settings.base import parse_duration
from smartbed_ingest.recordings.stored import Decimal, Order, ReadOptions, TimeUnit, zone_named


def positive(value: float | None) -> float | None:
    """Refuse an option's zero, negative, infinite or NaN value."""
    if value is not None and not 0 < value < math.inf:
        raise typer.BadParameter("it must be more than 0")
    return value


def _duration(text: str) -> timedelta:
    try:
        return parse_duration(text)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None


def duration_option(description: str) -> Any:
    """An option that takes a length of time."""
    return typer.Option(parser=_duration, metavar="DURATION", help=description)


def _option(description: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=description, rich_help_panel="The frames", **more)


RecordingPath = Annotated[
    Path,
    typer.Argument(
        metavar="FILE", help="A recording, a folder or zip of them, or a path into a zip."
    ),
]


@dataclass(frozen=True)
class GridOptions:
    """The mat's cells."""

    size: Annotated[str | None, _option("Columns by rows, if not 32x64 or 27x64.")] = None
    pitch: Annotated[
        str | None, _option("Millimetres between cells, or ACROSSxALONG, if not 32x64 or 27x64.")
    ] = None

    @property
    def pitch_mm(self) -> float | tuple[float, float] | None:
        """Millimetres from `25.4` or `25.4x30`."""
        if self.pitch is None:
            return None
        try:
            across, *along = map(float, self.pitch.split("x", 1))
        except ValueError:
            across, along = math.nan, []
        if not all(0 < length < math.inf for length in (across, *along)):
            raise typer.BadParameter("write millimetres like 25.4 or 25.4x30", param_hint="--pitch")
        return (across, along[0]) if along else across


@dataclass(frozen=True)
class LayoutOptions(GridOptions):
    """The mat's cells, and how it lay."""

    seen_from: Annotated[SeenFrom | None, _option("The side that the frames show it from.")] = None
    head: Annotated[Head | None, _option("The head end. The first row, unless set.")] = None


@dataclass(frozen=True)
class FileOptions(LayoutOptions):
    """All that a person can say about a recording."""

    order: Annotated[Order | None, _option("`columns` if the file goes column by column.")] = None
    decimal: Annotated[
        Decimal | None, _option("The decimal mark, if 1,234 leaves it in doubt.")
    ] = None
    sensor: Annotated[str | None, _option("Which sensor, if the file holds several.")] = None
    array: Annotated[str | None, _option("Which array, variable or JSON key has the frames.")] = (
        None
    )
    rate: Annotated[
        float | None,
        _option("Frames a second, for a file without times. 1, unless set.", callback=positive),
    ] = None
    ignore_times: Annotated[
        bool, _option("Use --rate even if the file has times.", "--ignore-times")
    ] = False
    time_unit: Annotated[TimeUnit | None, _option("What the file's times count.")] = None
    time_zone: Annotated[
        str | None, _option("The zone of the file's times, like Europe/Oslo.", metavar="ZONE")
    ] = None

    def for_reading(self, usual_zone: tzinfo | None = None) -> ReadOptions:
        """The options as the readers take them."""
        return ReadOptions(
            size=self.size,
            pitch_mm=self.pitch_mm,
            seen_from=self.seen_from,
            head=self.head,
            rate_hz=self.rate,
            order=self.order,
            decimal=self.decimal,
            ignore_times=self.ignore_times,
            time_unit=self.time_unit,
            time_zone=zone_named(self.time_zone) if self.time_zone else usual_zone,
            sensor=self.sensor,
            array=self.array,
        )
