"""The options that name a mat: a bed of the settings, or a topic, port or address."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import typer
from pydantic import BaseModel, ValidationError

from smartbed_core.errors import SettingsError
from smartbed_core.settings import load_settings
from smartbed_core.settings.beds import BedSettings
from smartbed_core.settings.ingest import MqttSettings

_Settings = TypeVar("_Settings", bound=BaseModel)
_PANEL = "The mat"

OptionalConfig = Annotated[
    Path | None,
    typer.Option(
        "--config", "-c", help="Settings that hold the broker and --bed.", rich_help_panel=_PANEL
    ),
]
Bed = Annotated[str | None, typer.Option(help="The bed's id.", rich_help_panel=_PANEL)]
Mqtt = Annotated[
    str | None, typer.Option(help="The broker, like mqtt://host:1883.", rich_help_panel=_PANEL)
]
Topic = Annotated[str | None, typer.Option(help="The mat's MQTT topic.", rich_help_panel=_PANEL)]
Serial = Annotated[
    str | None, typer.Option("--serial", "--port", help="A serial port.", rich_help_panel=_PANEL)
]
BodiTrak = Annotated[
    str | None, typer.Option("--boditrak", help="A DataPort's address.", rich_help_panel=_PANEL)
]
Baud = Annotated[int | None, typer.Option(help="921600 unless set.", rich_help_panel=_PANEL)]
Format = Annotated[
    Literal["json", "text", "binary"] | None,
    typer.Option("--format", help="How frames are written.", rich_help_panel=_PANEL),
]
Extra = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Any other key of a bed's source, like cell=u8.",
        rich_help_panel=_PANEL,
    ),
]


def source_table(extra: list[str] | None, **given: object) -> dict[str, Any]:
    """A bed's `source` table from the options `topic`, `port`, `url` and any others."""
    table = {key: value for key, value in given.items() if value is not None}
    types = {"topic": "mqtt", "port": "serial", "url": "boditrak"}
    if len(named := [types[key] for key in types if key in table]) > 1:
        raise SettingsError(f"a mat has one source, but {' and '.join(named)} were both given")
    for pair in extra or ():
        key, equals, text = pair.partition("=")
        if not equals:
            raise SettingsError(f"--set {pair}: write it as KEY=VALUE")
        table[key.strip()] = _value(key.strip(), text)
    return {"type": named[0], **table} if named else table


def _value(key: str, text: str) -> object:
    if key in ("header", "trailer"):  # Hexadecimal may look like a number.
        return text.strip("\"'")
    for written in text, f'"{text}"':
        try:
            return tomllib.loads(f"value = {written}")["value"]
        except (tomllib.TOMLDecodeError, RecursionError):
            continue
    return text


def broker_of(config: Path | None, url: str | None) -> MqttSettings:
    """The broker of --mqtt, else that of the settings. Their password is for their broker only."""
    if config and not url:
        return load_settings(config).mqtt
    return checked(MqttSettings, {"url": url} if url else {})


def _bed_of(config: Path, bed: str | None) -> BedSettings:
    """A bed of a settings file. Its id is only needed if there are several."""
    beds = load_settings(config).beds_by_id
    if bed is None and len(beds) == 1:
        return next(iter(beds.values()))
    if bed is None or bed not in beds:
        known = ", ".join(list(beds)[:10]) or "none"
        raise SettingsError(f"pass --bed with one of the beds in {config}: {known}")
    return beds[bed]


def chosen_bed(
    config: Path | None, bed: str | None, source: dict[str, Any], mat: dict[str, Any]
) -> BedSettings:
    """The bed that the options describe, or else that of the settings with `source` laid over."""
    if "type" in source:
        if "+" in source.get("topic", "") and bed is None:
            raise SettingsError("the + in --topic stands for a bed's id; pass it with --bed")
        return checked(BedSettings, {"id": bed or "bed-1", "mat": mat, "source": source})
    if config is None:
        raise SettingsError("name the mat: pass --topic or --serial, or --config with --bed")
    table = _bed_of(config, bed).model_dump(exclude_unset=True)
    return checked(BedSettings, {**table, "source": table["source"] | source})


def checked(kind: type[_Settings], table: dict[str, Any]) -> _Settings:
    """Settings from options, or an error that names the key."""
    try:
        return kind.model_validate(table)
    except ValidationError as error:
        problem = error.errors()[0]
        is_unknown = problem["type"] == "extra_forbidden"
        reason = "unknown key" if is_unknown else problem["msg"].removeprefix("Value error, ")
        raise SettingsError(": ".join([*map(str, problem["loc"][-1:]), reason])) from None


def mat_table(
    size: str, pitch_mm: object, seen_from: str | None, head: str | None
) -> dict[str, Any]:
    """A bed's `mat` table, without the keys that were not given."""
    table = {"size": size, "pitch_mm": pitch_mm, "seen_from": seen_from, "head": head}
    return {key: value for key, value in table.items() if value is not None}
