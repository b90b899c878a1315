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
from smartbed_service.cli.mat_options import TargetOptions, mat_table
from smartbed_service.cli.option_groups import with_option_groups
from smartbed_service.cli.recording_options import FileOptions, RecordingPath, positive


@with_option_groups
def replay(
    file: RecordingPath,
    mat: TargetOptions,
    reading: FileOptions,
    speed: Annotated[
        float, typer.Option(help="Times as fast as it was recorded.", callback=positive)
    ] = 1.0,
    loop: Annotated[bool, typer.Option("--loop", help="Start again at the end.")] = False,
) -> None:
    """Send a recording as a mat would, over MQTT or a serial port.

    Frames go as the file holds them. For a --bed of the settings, a recording whose orientation is
    known is turned to match that bed's mat.
    """
    options = reading.for_reading(mat.settings.care.time_zone)
    paths = find_recordings(file)
    with open_recording(paths[0], options) as first:
        pitch_mm = first.grid.column_pitch_mm, first.grid.row_pitch_mm
        target = mat.chosen_bed(mat_table(first.grid.size, pitch_mm, "above", None))
    is_configured = not mat.names_source
    sent = 0
    with (
        opened_sender(target.source, target.id, mat.broker) as send,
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
                yield values, 1 / recording.rate_hz if last is None else moment - last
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
