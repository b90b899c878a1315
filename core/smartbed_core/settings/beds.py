"""A `[[beds]]` block."""

import os
import re
import zlib
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    field_validator,
    model_validator,
)

from smartbed_core.mat import STANDARD_GRIDS, Grid, Head, SeenFrom, grid_for
from smartbed_core.settings.base import Section
from smartbed_core.settings.sources import (
    CellSettings,
    MqttSource,
    SerialSource,
    SimulatedSource,
    Source,
)

DEAD_LINES = "dead_rows", "dead_columns"
ID = re.compile(r"\w[\w.-]{0,63}")
ID_IN_WORDS = "up to 64 letters, digits, '-', '_' and '.', with no spaces"


class MatSettings(Section):
    """A mat's size, and how it lies on the bed."""

    size: str = Field(pattern=r"^\d{1,3}x\d{1,3}$", examples=list(STANDARD_GRIDS))
    """Columns by rows, such as `"32x64"`. Rows run along the bed."""
    seen_from: SeenFrom
    """The side that the frames show the mat from. The wrong one swaps left and right."""
    head: Head = "first-row"
    """Which row is at the head end. The last row turns the frame by 180 degrees."""
    pitch_mm: PositiveFloat | tuple[PositiveFloat, PositiveFloat] | None = None
    """The distance between cells' centres, or `[across, along]`. Unless set, it is 25.4 for 32x64
    and 28.6 for 27x64. Other sizes need it.
    """
    mmhg_per_count: PositiveFloat | None = None
    """Set it only for a calibrated mat. Without it, no mmHg is shown."""
    dead_rows: tuple[NonNegativeInt, ...] = ()
    """Dead rows that you accept, so that they raise no fault. They count from 0 at the head end."""
    dead_columns: tuple[NonNegativeInt, ...] = ()
    """The same for columns, which count from 0 at a supine patient's right."""

    @model_validator(mode="before")
    @classmethod
    def _require_seen_from(cls, table: Any) -> Any:
        if isinstance(table, dict) and "seen_from" not in table:
            raise ValueError(
                'seen_from is missing; set it to "above" or "below". A mirrored mat would swap '
                "left and right, so there is no default. To find out, run `smartbed probe` and "
                "press the mat where the patient's left shoulder lies"
            )
        return table

    @model_validator(mode="after")
    def _check_grid(self) -> Self:
        for key, count in zip(DEAD_LINES, self.grid.shape, strict=True):
            if (last := max(getattr(self, key), default=0)) >= count:
                raise ValueError(f"{key} holds {last}, but they count from 0 to {count - 1}")
        return self

    @cached_property
    def grid(self) -> Grid:
        """The mat's cells."""
        columns, rows = map(int, self.size.split("x"))
        return grid_for(columns, rows, self.pitch_mm)


class Bed(Section):
    """A bed and its ward."""

    id: str
    """Up to 64 letters, digits, `-`, `_` and `.`. The wall display shows it."""
    ward: Annotated[str, Field(min_length=1, max_length=64)] = "Ward"
    """Groups beds on the board, and routes alerts."""

    @field_validator("id")
    @classmethod
    def _check_id(cls, bed: str) -> str:
        if not ID.fullmatch(bed):
            raise ValueError(f"a name has {ID_IN_WORDS}")
        return bed


class BedSettings(Bed):
    """A bed, a mat with the bed's id, and where that mat's frames come from."""

    mat: MatSettings
    source: Source

    @model_validator(mode="after")
    def _check_wiring(self) -> Self:
        for key, count in (
            ("row_order", self.mat.grid.rows),
            ("column_order", self.mat.grid.columns),
        ):
            order = getattr(self.source, key)
            if order is not None and sorted(order) != list(range(count)):
                raise ValueError(f"source.{key} must hold each of 0 to {count - 1} once")
        return self

    def has_mat_of(self, other: "BedSettings | None") -> bool:
        """Whether the other bed's frames come from the same place and are read the same way."""
        return other is self or (
            other is not None and (other.mat, other.source) == (self.mat, self.source)
        )

    @property
    def setup_id(self) -> int:
        """A checksum of all that decides which mat is read, and what its cells' values mean."""
        cells = self.source.model_dump(include=set(CellSettings.model_fields))
        mat = self.mat.size, self.mat.seen_from, self.mat.head
        return zlib.crc32(repr((self.origin, mat, sorted(cells.items()))).encode())

    @property
    def origin(self) -> str:
        """Where the frames come from, as messages name it."""
        source = self.source
        if isinstance(source, MqttSource):
            return mqtt_place(source.topic_of(self.id))
        if isinstance(source, SerialSource):
            return f"port {source.port}"
        if isinstance(source, SimulatedSource):
            return f"simulated mat {self.id}"
        return f"sensor {source.sensor} of {source.url}"

    @property
    def place(self) -> str:
        """Where the frames come from, in a form that is the same for two readers of one mat."""
        source = self.source
        return serial_place(source.port) if isinstance(source, SerialSource) else self.origin


def mqtt_place(topic: str) -> str:
    """The `place` of a mat on this topic."""
    return f"topic {topic}"


def serial_place(port: str) -> str:
    """The `place` of a mat on this port, which often has a second name under /dev/serial."""
    return os.path.realpath(port)


def _check_origins(beds: tuple[BedSettings, ...]) -> tuple[BedSettings, ...]:
    """Refuse two beds on one mat, which would show one patient's turns as the other's."""
    first_on: dict[str, str] = {}
    for bed in beds:
        if (first := first_on.setdefault(bed.place, bed.id)) != bed.id:
            raise ValueError(f"{first} and {bed.id} both read {bed.origin}; each needs its own")
    return beds


Beds = Annotated[tuple[BedSettings, ...], AfterValidator(_check_origins)]
"""All of the `[[beds]]` blocks."""
