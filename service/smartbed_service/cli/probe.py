"""`smartbed probe`."""

import json
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Annotated, Any

import typer
from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from smartbed_core.errors import FrameError
from smartbed_core.mat import STANDARD_GRIDS
from smartbed_core.settings.beds import BedSettings
from smartbed_core.settings.ingest import MqttSettings
from smartbed_ingest.colour import to_images
from smartbed_ingest.filter import Frames
from smartbed_ingest.probing.finding import Finding, found_block
from smartbed_ingest.probing.press import PressFinder
from smartbed_ingest.probing.recognising import recognised_frames
from smartbed_ingest.probing.senders import heard_topics, serial_ports
from smartbed_service.cli.mat_options import MatOptions, mat_table
from smartbed_service.cli.option_groups import with_option_groups
from smartbed_service.cli.recording_options import GridOptions, positive

_LISTEN_FOR_TOPICS_S = 6.0  # Long enough for a mat that sends every five seconds.
_MOST_TOPICS = 50
_DRAW_EVERY_S = 0.1


@with_option_groups
def probe(
    mat: MatOptions,
    grid: GridOptions,
    watch: Annotated[bool, typer.Option("--watch", help="Only show the picture.")] = False,
    timeout: Annotated[
        float, typer.Option(help="Seconds to wait for the press.", callback=positive)
    ] = 120.0,
) -> None:
    """Show what a mat sends, find its orientation, and print its block for the settings.

    With no mat named, it lists the serial ports, or with --mqtt the topics in use.
    """
    broker = mat.broker
    if not mat.names_source and not mat.bed:
        _list_topics(broker) if mat.mqtt or mat.config else _list_ports()
        return
    sizes = [grid.size] if grid.size else list(STANDARD_GRIDS)
    guesses = [mat.chosen_bed(mat_table(size, grid.pitch_mm, "above", None)) for size in sizes]
    with closing(recognised_frames(guesses, broker)) as frames:
        if found := _show(frames, watch, timeout):
            typer.echo(_block(found_block(*found)))
            if mat.mqtt:
                typer.echo(f"Set the url under [mqtt] to the broker at {broker.address}.", err=True)


def _list_ports() -> None:
    ports = serial_ports()
    for port, about in ports.items():
        typer.echo(f"{port}  {about}".rstrip())
    if not ports:
        typer.echo("No serial port was found.")
    typer.echo("Next: smartbed probe --serial PORT, or --mqtt URL, or --boditrak URL", err=True)


def _list_topics(broker: MqttSettings) -> None:
    typer.echo(f"Listening to {broker.address} for {_LISTEN_FOR_TOPICS_S:g} s", err=True)
    heard = heard_topics(broker, _LISTEN_FOR_TOPICS_S)
    for topic, count in heard.most_common(_MOST_TOPICS):
        typer.echo(f"{json.dumps(topic)}  {count} messages")
    typer.echo("Next: add --topic TOPIC" if heard else "Nothing was published.", err=True)


def _show(
    frames: Iterator[tuple[BedSettings, Frames] | str], watch: bool, timeout_s: float
) -> tuple[BedSettings, Finding, float] | None:
    console = Console(stderr=True, markup=False, highlight=False)
    finder = PressFinder()
    deadline = time.monotonic() + timeout_s
    said, picture, drawn_s, has_frames = "", Text(), 0.0, False
    with Live(console=console, auto_refresh=False) as live, suppress(KeyboardInterrupt):
        for item in frames:
            now = time.monotonic()
            if isinstance(item, str):
                status = said if has_frames else item
            else:
                (bed, values), has_frames = item, True
                if not watch and (finding := finder.see(values)):
                    return bed, finding, finder.resting_level
                status = "Ctrl+C ends it." if watch else finder.advice
                if now - drawn_s >= _DRAW_EVERY_S:
                    picture, drawn_s = _picture(bed, values), now
            if status != said and not console.is_terminal:
                console.print(status, soft_wrap=True)
            said = status
            if console.is_terminal and (drawn_s == now or not has_frames):
                live.update(Group(Text(status, "bold"), picture), refresh=True)
            if now > deadline and not watch:
                missing = "press was seen" if has_frames else "usable frame came"
                raise FrameError(f"no {missing} in {timeout_s:g} s. {status}")
    return None


def _picture(bed: BedSettings, values: Frames) -> Text:
    """The frame as it was sent, in half blocks: two rows to a line of the terminal."""
    image = to_images(values[None], bed.mat.grid)[0].tolist()
    text = Text(f"{bed.origin}: {bed.mat.size}, values from {values.min():g} to {values.max():g}\n")
    for upper, lower in zip(image[::2], image[1::2], strict=True):
        for above, below in zip(upper, lower, strict=True):
            text.append("▀", f"#{bytes(above).hex()} on #{bytes(below).hex()}")
        text.append("\n")
    return text


def _block(table: dict[str, Any]) -> str:
    return "\n".join(["\n[[beds]]", *(f"{key} = {_toml(item)}" for key, item in table.items())])


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        pairs = (f"{key} = {_toml(item)}" for key, item in value.items())
        return f"{{ {', '.join(pairs)} }}"
    return json.dumps(value, ensure_ascii=False)
