"""A bed's `source` table: where its frames come from, and in what format."""

from collections.abc import Callable
from datetime import timedelta
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, PlainSerializer, field_validator, model_validator

from smartbed_core.settings.base import Section, duration_within


def _from_hex(text: object) -> object:
    try:
        return bytes.fromhex(text) if isinstance(text, str) else text
    except ValueError:
        raise ValueError(f'{text!r} is not bytes in hexadecimal, like "AA 55"') from None


def _from_characters(text: object) -> object:
    try:
        return text.encode("latin-1") if isinstance(text, str) else text
    except UnicodeEncodeError:
        raise ValueError("each character is sent as one byte, so none may pass \\u00FF") from None


def _written_as(write: Callable[[Any], str]) -> PlainSerializer:
    """As JSON, a value is the text from which it is read again."""
    return PlainSerializer(write, return_type=str, when_used="json")


HexBytes = Annotated[
    bytes,
    BeforeValidator(_from_hex),
    Field(max_length=32),
    _written_as(lambda data: data.hex(" ").upper()),
]
Command = Annotated[
    bytes,
    BeforeValidator(_from_characters),
    Field(max_length=256),
    _written_as(lambda data: data.decode("latin-1")),
]
Count = Annotated[int, Field(ge=0, le=4096)]
PollInterval = Annotated[
    timedelta, duration_within("10ms", "5m"), _written_as(lambda span: f"{span.total_seconds():g}s")
]
FormatName = Literal["json", "text", "binary"]
Checksum = Literal["sum8", "xor8", "sum16", "crc16-ccitt", "crc16-xmodem", "crc32"]

_KEYS_OF_FORMAT = {
    "json": {"values_at", "time_at"},
    "text": {"line", "prefix", "skip_before", "skip_after"},
    "binary": {"cell", "byte_order", "header", "trailer", "checksum", "checksum_from", "packets"}
    | {"skip_before", "skip_after"},
}
_FORMAT_KEYS = set().union(*_KEYS_OF_FORMAT.values())


class CellSettings(Section):
    """The order in which a mat sends its cells, and how a number becomes a pressure."""

    order: Literal["rows", "columns"] = "rows"
    """Whether cells come row by row or column by column."""
    serpentine: bool = False
    """Every second row or column runs backwards."""
    row_order: tuple[int, ...] | None = None
    """For each row of the mat, which row of the message it is, from 0."""
    column_order: tuple[int, ...] | None = None
    """The same for columns."""
    scale: float = Field(default=1, ge=-1e9, le=1e9)
    """The pressure is `value * scale + offset`."""
    offset: float = Field(default=0, ge=-1e9, le=1e9)
    """Added after `scale`."""

    @field_validator("scale")
    @classmethod
    def _check_scale(cls, scale: float) -> float:
        if not scale:
            raise ValueError("a scale of 0 would make every bed look empty")
        return scale


class FormatSettings(CellSettings):
    """How a frame is written, whatever carries it."""

    format: FormatName = "json"
    """How a frame is written."""
    values_at: str = "pressure"
    """In JSON, the path to a flat or nested array, such as `data.grids.0`. `""` is a bare array."""
    time_at: str = "time"
    """In JSON, the path to the frame's time, if it has one: ISO 8601 text, or a count of s, ms, µs
    or ns since 1970.
    """
    line: Literal["frame", "row"] = "frame"
    """In text, what one line holds. Between frames of rows comes a blank line, a title or a pause.
    """
    prefix: str = ""
    """In text, what each line starts with."""
    skip_before: Count = 0
    """The fields of a line, or the bytes after the header, that come before the cells."""
    skip_after: Count = 0
    """The fields or bytes that come after the cells."""
    cell: Literal["u8", "u16", "i16", "u32", "f32"] = "u16"
    """In binary, the type of one cell."""
    byte_order: Literal["little", "big"] = "little"
    """In binary, the order of a number's bytes."""
    header: HexBytes = b""
    """The bytes that start a binary frame, such as `"AA 55"`. A serial port needs this, `trailer`
    or `packets`.
    """
    trailer: HexBytes = b""
    """The bytes that end a binary frame."""
    checksum: Checksum | None = None
    """In binary, the checksum that stands just before the trailer."""
    checksum_from: Count = 0
    """The first byte that the checksum covers, counted from the header's first."""
    packets: Literal["cobs", "slip"] | None = None
    """How binary frames are packed."""

    @model_validator(mode="after")
    def _check_keys_fit_format(self) -> Self:
        for key in sorted(self.model_fields_set & _FORMAT_KEYS - _KEYS_OF_FORMAT[self.format]):
            if getattr(self, key) != FormatSettings.model_fields[key].default:
                raise ValueError(f'{key} is not a setting of format = "{self.format}"')
        return self


class MqttSource(FormatSettings):
    """A mat that publishes to the broker."""

    type: Literal["mqtt"]
    topic: str = Field(min_length=1, max_length=1024)
    """The mat's topic. A `+` in it stands for the bed's id."""

    @field_validator("topic")
    @classmethod
    def _check_topic(cls, topic: str) -> str:
        wildcards = [level for level in topic.split("/") if "+" in level or "#" in level]
        if wildcards not in ([], ["+"]):
            raise ValueError(
                "the only wildcard is one +, which stands for the bed's id, as in smartbed/+/frames"
            )
        if not topic.isprintable() or topic.startswith("$share/"):
            raise ValueError("a topic is printable text, and is not a shared subscription")
        return topic

    def topic_of(self, bed: str) -> str:
        """The topic that this bed's mat publishes to."""
        return self.topic.replace("+", bed)


class SerialSource(FormatSettings):
    """A mat on a serial port."""

    type: Literal["serial"]
    port: str = Field(min_length=1)
    """Use a name under `/dev/serial/by-id/`. `ttyUSB0` and `ttyUSB1` can swap when mats are plugged
    in again, and would swap the patients.
    """
    baud: int = Field(default=921600, gt=0, le=100_000_000)
    """At 115200, a 32x64 mat of u16 cells cannot pass 2.8 frames a second."""
    format: FormatName = "text"
    """With JSON, send one document a line."""
    dtr: bool = True
    """The DTR pin's level once the port is open."""
    rts: bool = True
    """The RTS pin's level."""
    start_command: Command = b""
    """Sent on opening, and again while the mat is silent. Each character is one byte."""
    poll_command: Command = b""
    """Sent to a mat that gives a frame only when asked."""
    poll_every: PollInterval = timedelta(seconds=1)
    """How often that is sent."""

    @model_validator(mode="after")
    def _check_framing(self) -> Self:
        if self.format == "binary" and not (self.header or self.trailer or self.packets):
            raise ValueError(
                "binary on a serial port needs header, trailer or packets, to find where a "
                "frame starts"
            )
        return self


class BodiTrakSource(CellSettings):
    """A BodiTrak DataPort, which is polled over HTTP."""

    type: Literal["boditrak"]
    url: str
    """Its address, such as `http://dataport-3`."""
    sensor: int = Field(default=0, ge=0)
    """Which of its mats to read."""
    poll_every: PollInterval = timedelta(seconds=1)
    """How often it is asked for new frames."""

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("it must be the DataPort's address, like http://dataport-3")
        if parts.username:
            raise ValueError("a DataPort's address holds no user name or password")
        return url.rstrip("/").removesuffix("/api")


class SimulatedSource(FormatSettings):
    """A mat of `smartbed demo`, whose messages are handed over inside the process."""

    type: Literal["simulated"]


Source = Annotated[
    MqttSource | SerialSource | BodiTrakSource | SimulatedSource, Field(discriminator="type")
]
