"""`smartbed record`."""

import math
import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from datetime import timedelta
from pathlib import Path
from typing import Annotated

import typer

from smartbed_core.errors import RecordingError, SettingsError
from smartbed_core.settings.beds import BedSettings
from smartbed_core.settings.care import CareSettings
from smartbed_ingest.live import LiveBed
from smartbed_ingest.recordings.writing import frame_line, header_lines
from smartbed_ingest.sources.inbox import Arrival
from smartbed_ingest.sources.listening import listen
from smartbed_service.cli.mat_options import MatOptions, mat_table
from smartbed_service.cli.option_groups import with_option_groups
from smartbed_service.cli.recording_options import LayoutOptions, duration_option


@with_option_groups
def record(
    file: Annotated[Path, typer.Argument(help="The CSV file to make. It must not exist.")],
    mat: MatOptions,
    layout: LayoutOptions,
    duration: Annotated[timedelta | None, duration_option("Stop after this long, like 8h.")] = None,
    frames: Annotated[int | None, typer.Option(help="Stop after this many frames.", min=1)] = None,
) -> None:
    """Save a live mat's frames in a file that `analyze` and `replay` read. Ctrl+C ends it."""
    if not mat.names_source and layout != LayoutOptions():
        raise SettingsError("a bed of the settings brings its own size, pitch and orientation")
    target = mat.chosen_bed(
        mat_table(layout.size or "32x64", layout.pitch_mm, layout.seen_from, layout.head)
    )
    duration_s = math.inf if duration is None else duration.total_seconds()
    unused: Counter[str] = Counter()
    with closing(listen(target, mat.broker)) as arrivals:
        saved = _save(file, target, _lines(target, arrivals, duration_s, unused), frames)
    left_out = "".join(f", {count} {why}" for why, count in unused.items())
    typer.echo(f"Saved {saved} frames in {file}{left_out}", err=True)


def _lines(
    bed: BedSettings, arrivals: Iterable[Arrival | None], duration_s: float, unused: Counter[str]
) -> Iterator[str]:
    def count(metric: str, amount: float = 1, bed: str | None = None) -> None:
        unused[metric.removeprefix("frames_")] += int(amount)

    live = LiveBed(bed, math.inf, CareSettings().stale_after.total_seconds(), count)
    started_s, started = time.monotonic(), time.time()
    for number, arrival in enumerate(arrivals):
        if not number:
            typer.echo(f"Recording {bed.origin}", err=True)
        if arrival and (taken := live.accept(arrival)):
            # Times run on from the start, so a step of either clock cannot turn them back.
            yield frame_line(taken.values, started + arrival.clock_s - started_s)
        if time.monotonic() - started_s >= duration_s:
            return


def _save(path: Path, bed: BedSettings, lines: Iterable[str], most: int | None) -> int:
    saved = 0
    try:
        # The frames are a patient's, so the file is for its owner alone.
        with open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            try:
                file.write(header_lines(bed.mat))
                with suppress(KeyboardInterrupt):
                    for line in lines:
                        file.write(line)
                        file.flush()
                        if (saved := saved + 1) == most:
                            break
            finally:
                if not saved:
                    path.unlink()
    except OSError as error:
        raise RecordingError(f"{path}: {error.strerror}") from error
    if not saved:
        raise RecordingError(f"no usable frame came from {bed.origin}, so no file was made")
    return saved
