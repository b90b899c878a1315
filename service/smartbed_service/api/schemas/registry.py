"""Wards, beds and mats, as admins set them up."""

import re
import zoneinfo
from datetime import date, datetime
from typing import Annotated, Any, ClassVar, Self

from msgspec import convert
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    field_validator,
    model_validator,
)

from smartbed_core.mat import Head, SeenFrom
from smartbed_core.settings.beds import Bed, BedSettings, MatSettings
from smartbed_core.settings.sources import SerialSource, Source
from smartbed_service.api.schemas.base import Input, Line, Output, Time, TimeOfDay, Versioned
from smartbed_service.care import records

_SERIAL_DEVICE = re.compile(
    r"/dev/(tty[A-Za-z][\w.-]*|cu\.[\w.-]+|rfcomm\d+|pts/\d+|serial/by-(id|path)/\w[\w.:-]*)|COM\d+"
)
_LONGEST_NIGHT_H = 14
_Seconds = Annotated[float, Field(ge=1, le=86400, strict=True)]


class Ward(Output):
    """A ward. Anyone may learn of its free beds, so as to transfer a patient there."""

    name: str
    yours: bool
    free_beds: list[str] = Field(description="Those with nobody admitted.")


class WardIn(Input):
    """A ward."""

    name: Line = Field(min_length=1, max_length=64)


class BedIn(Input, Bed):
    """A bed. A ward that is not there yet is added."""

    ward: Line = Field(min_length=1, max_length=64)


class BedChange(Input):
    """A new name or ward for a bed."""

    id: Line | None = None
    ward: Line | None = None


class AddedBed(Versioned):
    """A bed that an admin has added."""

    editable: ClassVar = {"ward"}

    id: str
    ward: str


def _check_source(source: Source) -> Source:
    if source.type == "simulated":
        raise ValueError("a simulated source is for `smartbed demo` alone")
    if isinstance(source, SerialSource) and not _SERIAL_DEVICE.fullmatch(source.port):
        raise ValueError("a serial source must be a serial device, such as /dev/serial/by-id/…")
    return source


AddedSource = Annotated[Source, AfterValidator(_check_source)]
"""A source that an admin may have the service open."""


class MatIn(Input, MatSettings):
    """A mat: the keys of a settings file's `mat`, with its id and its `source`."""

    id: str
    source: AddedSource

    @model_validator(mode="after")
    def _check_block(self) -> Self:
        mat = MatSettings.model_validate(self.model_dump(include=set(MatSettings.model_fields)))
        BedSettings(id=self.id, mat=mat, source=self.source)
        return self

    def block(self) -> dict[str, Any]:
        """The keys that were given, in the shape of a `[[beds]]` block."""
        mat = self.model_dump(mode="json", exclude_unset=True)
        return {"id": mat.pop("id"), "source": mat.pop("source"), "mat": mat}


class Orientation(Input):
    """Which way a mat lies."""

    seen_from: SeenFrom
    head: Head


class PlacedMat(Versioned):
    """A mat, the bed that it is on, and how it is doing."""

    editable: ClassVar[set[str]] = {"source", *MatSettings.model_fields}

    id: str
    bed: str | None
    from_file: bool = Field(description="The settings file declares it, so it is changed there.")
    size: str
    seen_from: SeenFrom
    head: Head
    pitch_mm: float | tuple[float, float] | None
    mmhg_per_count: float | None
    dead_rows: list[int]
    dead_columns: list[int]
    source: dict[str, JsonValue] | None = Field(description="For admins, of a mat that was added.")
    origin: str | None = Field(description="Where its frames come from, in words. For admins.")
    live: bool
    rate_hz: float | None
    last_frame_at: Time | None
    faults: list[str]
    problem: str | None = Field(description="Why it gives no usable frames, if that is known.")


class BrokerAccount(Output):
    """What a mat signs in to the broker with. The password is not shown again."""

    username: str
    password: str
    topic: str = Field(description="The only one that it may publish to.")


class _Night(BaseModel):
    turn_every_s: _Seconds
    begins: TimeOfDay
    ends: TimeOfDay
    time_zone: str = Field(examples=["Europe/London"])


class NightIn(Input, _Night):
    """The hours in which the ward turns its patients at another interval."""

    @field_validator("time_zone")
    @classmethod
    def _check_zone(cls, name: str) -> str:
        if name not in zoneinfo.available_timezones():
            raise ValueError("it must be the name of a time zone, such as Europe/London")
        return name

    @model_validator(mode="after")
    def _check_hours(self) -> Self:
        if self.begins.tzinfo or self.ends.tzinfo or self.begins == self.ends:
            raise ValueError("a night begins and ends at two times of day, such as 22:00 and 06:00")
        begins, ends = (datetime.combine(date.min, time) for time in (self.begins, self.ends))
        if (hours := (ends - begins).total_seconds() / 3600 % 24) > _LONGEST_NIGHT_H:
            raise ValueError(
                f"from {self.begins:%H:%M} to {self.ends:%H:%M} is {hours:.3g} hours, and a night "
                f"may have at most {_LONGEST_NIGHT_H}"
            )
        return self


class Night(Output, _Night):
    """The hours in which the ward turns its patients at another interval."""


class _Rules(BaseModel):
    turn_every_s: _Seconds | None = None
    relief_after_s: _Seconds | None = None
    chair_limit_s: _Seconds | None = None
    least_turn_deg: float | None = Field(default=None, ge=0, le=90, strict=True)
    rescore_every_s: float | None = Field(default=None, ge=1, le=366 * 86400, strict=True)


class RulesIn(Input, _Rules):
    """All of a ward's own rules. Where one is null, the settings file's holds."""

    night: NightIn | None = None

    def record(self) -> records.OwnRules:
        """As care keeps it."""
        return convert(self.model_dump(mode="json"), records.OwnRules)


class Rules(Output, _Rules):
    """A ward's own rules. Where one is null, the settings file's holds."""

    model_config = ConfigDict(json_schema_serialization_defaults_required=True)

    night: Night | None


class PresentRules(Versioned, Rules):
    """The rules that a ward has now."""

    editable: ClassVar[set[str]] = set(Rules.model_fields)

    @classmethod
    def of(cls, versions: list[records.WardVersion]) -> Self:
        """From all of its versions, oldest first."""
        return cls.model_validate(versions[-1].rules if versions else records.OwnRules())


class RulesVersion(Output):
    """From its time, the ward had these rules."""

    model_config = ConfigDict(validate_by_name=True)

    start: Time = Field(alias="from")
    by: str
    rules: Rules
