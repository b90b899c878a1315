"""`smartbed analyze`."""

import sys
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import Progress

from smartbed_core.errors import RecordingError
from smartbed_core.settings import find_settings
from smartbed_core.settings.base import parse_duration
from smartbed_ingest.recordings import find_recordings
from smartbed_models.reader import PoseReader
from smartbed_service.cli.analysis.job import Job
from smartbed_service.cli.analysis.lines import PoseTable
from smartbed_service.cli.analysis.pictures import SUFFIXES, Pictures
from smartbed_service.cli.option_groups import with_option_groups
from smartbed_service.cli.options import OptionalConfig
from smartbed_service.cli.recording_options import FileOptions, RecordingPath


def _duration(text: str) -> timedelta:
    try:
        return parse_duration(text)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None


def _output(path: Path | None) -> Path | None:
    """Say at once, and not after the analysis, that a file cannot be written."""
    if path and not path.absolute().parent.is_dir():
        raise typer.BadParameter(f"there is no folder {path.parent}")
    return path


def _output_option(name: str, description: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        name, help=description, dir_okay=False, writable=True, callback=_output
    )
    return option


@with_option_groups
def analyze(
    file: RecordingPath,
    reading: FileOptions,
    prints_json: Annotated[
        bool, typer.Option("--json", help="Print a JSON line for each frame, not a summary.")
    ] = False,
    csv: Annotated[Path | None, _output_option("--csv", "Write a row for each frame.")] = None,
    picture: Annotated[
        Path | None, _output_option("--picture", "Draw skeletons: a .png sheet or a .gif film.")
    ] = None,
    report: Annotated[
        Path | None, _output_option("--report", "Write the handover report as HTML.")
    ] = None,
    turn_every: Annotated[
        timedelta | None,
        typer.Option(parser=_duration, metavar="DURATION", help="The turn interval, such as 2h."),
    ] = None,
    config: OptionalConfig = None,
) -> None:
    """Find the poses in a recording, and run the care rules over it on its own time."""
    paths = find_recordings(file)
    _check_outputs(file, paths, csv, picture, report)
    settings = find_settings(config)
    care = settings.care
    options = reading.for_reading(care.time_zone)
    with ExitStack() as stack:
        table = csv and stack.enter_context(csv.open("w", encoding="utf-8", newline=""))
        job = Job(
            options,
            care.model_copy(update={"turn_every": turn_every or care.turn_every}),
            PoseReader(settings.model, care),
            is_many=paths != [file],
            prints_json=prints_json,
            runs_rules=bool(report) or not prints_json,
            table=PoseTable(table, paths != [file]) if table else None,
            pictures=Pictures(picture) if picture else None,
        )
        unread = _analyse_each(job, paths, report)
    if job.pictures:
        job.pictures.save()
    if unread:
        raise RecordingError(f"{unread} of {len(paths)} recordings could not be read")


def _check_outputs(
    file: Path, paths: list[Path], csv: Path | None, picture: Path | None, report: Path | None
) -> None:
    if picture and picture.suffix.lower() not in SUFFIXES:
        raise typer.BadParameter(f"end it with {' or '.join(SUFFIXES)}", param_hint="--picture")
    if report and len(paths) > 1:
        raise typer.BadParameter(
            f"a report is of one recording, and {file} holds {len(paths)}", param_hint="--report"
        )
    inputs = {place for path in paths for place in (path.resolve(), *path.resolve().parents)}
    for output in (csv, picture, report):
        if output and output.resolve() in inputs:
            raise typer.BadParameter(f"{output} is being read; writing it would destroy it")


def _analyse_each(job: Job, paths: list[Path], report: Path | None) -> int:
    """One bad file of a folder does not stop the rest. It gives the number of bad ones."""
    out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    messages = Console(stderr=True)
    # Lines of JSON on the same terminal show the progress well enough.
    is_hidden = not messages.is_terminal or (job.prints_json and sys.stdout.isatty())
    unread = 0
    for number, path in enumerate(paths):
        progress = Progress(
            console=messages, transient=True, disable=is_hidden, redirect_stdout=False
        )
        task = progress.add_task("Analysing", total=len(paths), completed=number)
        try:
            with progress:
                shift, warnings = job.analyse(
                    path,
                    lambda share: progress.update(task, completed=number + share),  # noqa: B023
                )
        except RecordingError as error:
            if len(paths) == 1:
                raise
            unread += 1
            typer.echo(f"Error: {error}", err=True)
            continue
        for warning in warnings:
            typer.echo(f"Warning: {path}: {warning}", err=True)
        if shift and not job.prints_json:
            shift.summarise(out)
        if shift and report:
            report.write_text(shift.report(), encoding="utf-8")
    return unread
