"""The options that name a mat: a bed of the settings, or a topic, port or address."""

import tomllib
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, TypeVar

import typer
from pydantic import BaseModel, ValidationError

from smartbed_core.errors import SettingsError, reason_of
from smartbed_core.settings import Settings, find_settings
from smartbed_core.settings.beds import BedSettings
from smartbed_core.settings.ingest import MqttSettings
from smartbed_core.settings.loading import with_added
from smartbed_core.settings.sources import FormatName
from smartbed_service.cli.options import OptionalConfig

_Settings = TypeVar("_Settings", bound=BaseModel)


def _option(description: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=description, rich_help_panel="The mat", **more)


@dataclass(frozen=True)
class TargetOptions:
    """A mat that frames can be sent as."""

    config: OptionalConfig = None
    bed: Annotated[str | None, _option("The id of a bed in the settings, or of an added mat.")] = (
        None
    )
    mqtt: Annotated[str | None, _option("The broker, like mqtt://host:1883.")] = None
    topic: Annotated[str | None, _option("The mat's MQTT topic.")] = None
    serial: Annotated[str | None, _option("A serial port.", "--serial", "--port")] = None
    baud: Annotated[int | None, _option("921600 unless set.")] = None
    wire_format: Annotated[FormatName | None, _option("How frames are written.", "--format")] = None
    extra: Annotated[
        list[str] | None,
        _option("Any other key of a bed's source, like cell=u8.", "--set", metavar="KEY=VALUE"),
    ] = None

    @cached_property
    def settings(self) -> Settings:
        """Those of the file that was named or found."""
        return find_settings(self.config)

    @property
    def broker(self) -> MqttSettings:
        """That of --mqtt, else that of the settings. Their password is for their broker only."""
        return checked(MqttSettings, {"url": self.mqtt}) if self.mqtt else self.settings.mqtt

    @property
    def names_source(self) -> bool:
        """Whether the options describe the mat. If not, it is that of a bed in the settings."""
        return "type" in self._source()

    def chosen_bed(self, mat: dict[str, Any]) -> BedSettings:
        """The bed that the options describe, or that of the settings with them laid over it."""
        source = self._source()
        if self.names_source:
            if "+" in source.get("topic", "") and self.bed is None:
                raise SettingsError("the + in --topic stands for a bed's id; pass it with --bed")
            return checked(BedSettings, {"id": self.bed or "bed-1", "mat": mat, "source": source})
        # A file that was only found never picks the bed: a replay must not reach one by accident.
        if self.config is None and self.bed is None:
            raise SettingsError("name the mat: pass --topic, --serial, or --bed of the settings")
        table = self._bed_of_settings().model_dump(exclude_unset=True)
        return checked(BedSettings, {**table, "source": table["source"] | source})

    def _bed_of_settings(self) -> BedSettings:
        if self.bed is None and len(self.settings.blocks) == 1:
            return self.settings.blocks[0]
        beds = with_added(self.settings).mats_by_id
        if self.bed is None or self.bed not in beds:
            known = ", ".join(list(beds)[:10]) or "there are none"
            raise SettingsError(
                f"pass --bed with one of the beds in the settings, or an added mat: {known}"
            )
        return beds[self.bed]

    def _places(self) -> dict[str, str | None]:
        return {"topic": self.topic, "port": self.serial}

    def _source(self) -> dict[str, Any]:
        given = {**self._places(), "baud": self.baud, "format": self.wire_format}
        table: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
        types = {"topic": "mqtt", "port": "serial", "url": "boditrak"}
        if len(named := [types[key] for key in types if key in table]) > 1:
            raise SettingsError(f"a mat has one source, but {' and '.join(named)} were both given")
        for pair in self.extra or ():
            key, equals, text = pair.partition("=")
            if not equals:
                raise SettingsError(f"--set {pair}: write it as KEY=VALUE")
            table[key.strip()] = _value(key.strip(), text)
        return {"type": named[0], **table} if named else table


@dataclass(frozen=True)
class MatOptions(TargetOptions):
    """A mat that can be listened to."""

    boditrak: Annotated[str | None, _option("A DataPort's address.")] = None

    def _places(self) -> dict[str, str | None]:
        return super()._places() | {"url": self.boditrak}


def _value(key: str, text: str) -> object:
    if key in ("header", "trailer"):  # Hexadecimal may look like a number.
        return text.strip("\"'")
    for written in text, f'"{text}"':
        try:
            return tomllib.loads(f"value = {written}")["value"]
        except (tomllib.TOMLDecodeError, RecursionError):
            continue
    return text


def checked(kind: type[_Settings], table: dict[str, Any]) -> _Settings:
    """Settings from options, or an error that names the key."""
    try:
        return kind.model_validate(table)
    except ValidationError as error:
        problem = error.errors()[0]
        is_unknown = problem["type"] == "extra_forbidden"
        reason = "unknown key" if is_unknown else reason_of(problem)
        raise SettingsError(": ".join([*map(str, problem["loc"][-1:]), reason])) from None


def mat_table(
    size: str, pitch_mm: object, seen_from: str | None, head: str | None
) -> dict[str, Any]:
    """A bed's `mat` table, without the keys that were not given."""
    table = {"size": size, "pitch_mm": pitch_mm, "seen_from": seen_from, "head": head}
    return {key: value for key, value in table.items() if value is not None}
