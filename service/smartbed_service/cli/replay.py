"""`smartbed replay`."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from smartbed_core.errors import RecordingError
from smartbed_core.mat import orient
from smartbed_core.settings.beds import BedSettings, MatSettings
from smartbed_ingest.filter import Frames
from smartbed_ingest.formats import format_for
from smartbed_ingest.recordings import ReadOptions, find_recordings, open_recording
from smartbed_ingest.sending import opened_sender
from smartbed_service.cli import mat_options as mat
from smartbed_service.cli import recording_options as reading


def replay(
    file: reading.RecordingPath,
    config: mat.OptionalConfig = None,
    bed: mat.Bed = None,
    mqtt: mat.Mqtt = None,
    topic: mat.Topic = None,
    serial: mat.Serial = None,
    baud: mat.Baud = None,
    wire_format: mat.Format = None,
    extra: mat.Extra = None,
    speed: Annotated[
        float, typer.Option(help="Times as fast as it was recorded.", callback=reading.positive)
    ] = 1.0,
    loop: Annotated[bool, typer.Option("--loop", help="Start again at the end.")] = False,
    seen_from: reading.SeenFrom = None,
    head: reading.Head = None,
    size: reading.Size = None,
    pitch: reading.Pitch = None,
    rate: reading.Rate = 1.0,
    order: reading.Order = "rows",
    decimal: reading.Decimal = None,
    ignore_times: reading.IgnoreTimes = False,
) -> None:
    """Send a recording as a mat would, over MQTT or a serial port.

    Frames go as the file holds them. For a --bed of --config, a recording whose orientation is
    known is turned to match that bed's mat.
    """
    options = reading.read_options(seen_from, head, size, pitch, rate, order, decimal, ignore_times)
    paths = find_recordings(file)
    source = mat.source_table(extra, topic=topic, port=serial, baud=baud, format=wire_format)
    with open_recording(paths[0], options) as first:
        pitch_mm = first.grid.column_pitch_mm, first.grid.row_pitch_mm
        target = mat.chosen_bed(
            config, bed, source, mat.mat_table(first.grid.size, pitch_mm, "above", None)
        )
    is_configured = "type" not in source
    sent = 0
    with (
        opened_sender(target.source, target.id, mat.broker_of(config, mqtt)) as send,
        suppress(KeyboardInterrupt),
    ):
        typer.echo(f"Sending {file} to {target.origin}", err=True)
        player = _Player(target, send, speed)
        while loop or not sent:
            for path in paths:
                for values, wait_s in _frames(path, options, target.mat, is_configured):
                    player.play(values, wait_s)
                    sent += 1
    typer.echo(f"Sent {sent} frames", err=True)


def _frames(
    path: Path, options: ReadOptions, target: MatSettings, is_configured: bool
) -> Iterator[tuple[Frames, float]]:
    """Each frame as the target's mat would send it, and the wait before it."""
    with open_recording(path, options) as recording:
        if recording.grid.shape != target.grid.shape:
            raise RecordingError(f"{path} is {recording.grid.size}, but the mat is {target.size}")
        last = None
        for frames, times in recording.chunks():
            if is_configured and (recording.seen_from or options.head):
                upright = orient(frames, recording.mat.seen_from, recording.head)
                frames = orient(upright, target.seen_from, target.head)
            for values, moment in zip(frames, times.tolist(), strict=True):
                yield values, 1 / options.rate_hz if last is None else moment - last
                last = moment
        for warning in recording.warnings:
            typer.echo(f"Warning: {path}: {warning}", err=True)


class _Player:
    def __init__(self, bed: BedSettings, send: Callable[[bytes], object], speed: float) -> None:
        self._format = format_for(bed.source, bed.mat.grid.shape)
        self._send = send
        self._speed = speed
        self._due_s: float | None = None

    def play(self, values: Frames, wait_s: float) -> None:
        now = time.monotonic()
        # A line too slow for the rate delays the frames; they do not come in a rush afterwards.
        self._due_s = now if self._due_s is None else max(self._due_s + wait_s / self._speed, now)
        time.sleep(self._due_s - now)
        self._send(self._format.encode(values, time.time()))
