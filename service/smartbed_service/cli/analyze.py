"""`smartbed analyze`."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import astuple, dataclass
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any

import typer

from smartbed import rows
from smartbed.folders import analyse_files
from smartbed.job import Job, TimedPose
from smartbed.outcome import Outcome
from smartbed.pictures import MOST_STILLS, Stills
from smartbed.summary import summary_lines
from smartbed.tables import TableFile, check_ending, open_table
from smartbed_core.errors import RecordingError
from smartbed_ingest.recordings import find_recordings
from smartbed_service.cli.option_groups import with_option_groups
from smartbed_service.cli.options import OptionalConfig
from smartbed_service.cli.recording_options import FileOptions, RecordingPath, duration_option


def _output(description: str, *names: str) -> Any:
    panel = "Files to write. A table is CSV or Parquet, by its ending"
    return typer.Option(
        *names, help=description, dir_okay=False, writable=True, rich_help_panel=panel
    )


@dataclass(frozen=True)
class Outputs:
    """The files to write."""

    poses: Annotated[Path | None, _output("A row for each frame.", "--poses", "--csv")] = None
    episodes: Annotated[Path | None, _output("A row for each confirmed posture or gap.")] = None
    turns: Annotated[Path | None, _output("A row for each turn.")] = None
    alerts: Annotated[Path | None, _output("A row for each alert.")] = None
    summary: Annotated[Path | None, _output("A row for each recording.")] = None
    picture: Annotated[Path | None, _output("Skeletons: a .png sheet or a .gif film.")] = None
    report: Annotated[Path | None, _output("The handover report, as HTML.")] = None

    @property
    def tables(self) -> dict[rows.OutcomeTable, Path | None]:
        """Those that are written when a recording has ended."""
        return {
            "episodes": self.episodes,
            "turns": self.turns,
            "alerts": self.alerts,
            "recordings": self.summary,
        }

    def check(self, file: Path, paths: list[Path]) -> None:
        """Say at once, and not after the analysis, that a file cannot be written."""
        for table in filter(None, [self.poses, *self.tables.values()]):
            check_ending(table)
        if self.picture and self.picture.suffix.lower() not in MOST_STILLS:
            raise typer.BadParameter("end it with .png or .gif", param_hint="--picture")
        if self.report and len(paths) > 1:
            raise typer.BadParameter(
                f"it is of one recording, and {file} holds {len(paths)}", param_hint="--report"
            )
        inputs = {place for path in paths for place in (path.resolve(), *path.resolve().parents)}
        outputs = [path.resolve() for path in astuple(self) if path]
        for output in outputs:
            if output in inputs:
                raise typer.BadParameter(f"{output} is being read; writing it would destroy it")
            if outputs.count(output) > 1:
                raise typer.BadParameter(f"{output} is named twice")
            if not output.parent.is_dir():
                raise typer.BadParameter(f"there is no folder {output.parent}")
            if not (output.exists() or os.access(output.parent, os.W_OK)):
                raise typer.BadParameter(f"cannot write in {output.parent}")


@with_option_groups
def analyze(
    file: RecordingPath,
    outputs: Outputs,
    reading: FileOptions,
    prints_json: Annotated[
        bool, typer.Option("--json", help="Print a JSON line for each frame, not a summary.")
    ] = False,
    turn_every: Annotated[
        timedelta | None, duration_option("The turn interval, such as 2h.")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="How many cores to use. All, unless set.")
    ] = None,
    config: OptionalConfig = None,
) -> None:
    """Find the poses in a recording, and run the care rules over it on its own time."""
    paths = find_recordings(file)
    outputs.check(file, paths)
    most_stills = MOST_STILLS[outputs.picture.suffix.lower()] if outputs.picture else 0
    job = Job.of(reading.for_reading(), config, turn_every, most_stills)
    errors = 0
    with ExitStack() as stack:
        writer = _Writer(job, outputs, prints_json, paths != [file], stack)
        take = writer.add_poses if prints_json or outputs.poses else None
        advance = stack.enter_context(_progress(len(paths), prints_json))
        for outcome in stack.enter_context(closing(analyse_files(paths, job, take, jobs, advance))):
            writer.add_outcome(outcome)
            if outcome.error and len(paths) == 1:
                raise RecordingError(outcome.error)
            if outcome.error:  # One bad file of a folder does not stop the rest.
                errors += 1
                print(f"Error: {outcome.error}", file=sys.stderr)
    if outputs.picture and writer.stills:
        writer.stills.save(outputs.picture)
    if errors:
        raise RecordingError(f"{errors} of {len(paths)} recordings could not be read")


class _Writer:
    def __init__(
        self, job: Job, outputs: Outputs, prints_json: bool, is_many: bool, stack: ExitStack
    ) -> None:
        def opened(path: Path, columns: rows.Columns, shared: rows.Columns) -> TableFile:
            table = open_table(path, rows.named(columns, is_many), shared)
            return stack.enter_context(closing(table))

        self.stills = Stills(job.most_stills)
        self._job, self._prints_json, self._is_many = job, prints_json, is_many
        self._report = outputs.report
        self._poses = outputs.poses and opened(outputs.poses, rows.FRAME_COLUMNS, rows.BODY_COLUMNS)
        self._tables = {
            name: opened(path, rows.COLUMNS[name], {})
            for name, path in outputs.tables.items()
            if path
        }

    def add_poses(self, name: str, poses: list[TimedPose]) -> None:
        if self._prints_json:
            sys.stdout.buffer.write(rows.json_lines(poses, name if self._is_many else None))
        if self._poses:
            self._poses.add(rows.pose_rows(poses, name, self._job.options.time_zone))

    def add_outcome(self, outcome: Outcome) -> None:
        self.stills.take_over(outcome.stills)
        for name, table in self._tables.items():
            table.add((row, {}) for row in rows.outcome_rows(name, outcome))
        for warning in outcome.warnings:
            print(f"Warning: {outcome.name}: {warning}", file=sys.stderr)
        if outcome.error:
            return
        title = outcome.name if self._is_many else Path(outcome.name).name
        if not self._prints_json:
            confirm_s = self._job.care.confirm_after.total_seconds()
            print("\n".join(summary_lines(outcome, title, confirm_s)))
        if self._report:
            self._report.write_text(outcome.report(title), encoding="utf-8")


@contextmanager
def _progress(total: int, prints_json: bool) -> Iterator[Callable[[float], None]]:
    # Lines of JSON on the same terminal show the progress well enough.
    if not sys.stderr.isatty() or (prints_json and sys.stdout.isatty()):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True, soft_wrap=True)
    # Refreshing by itself takes a thread, which would keep a long recording to one core.
    with Progress(
        console=console, transient=True, auto_refresh=False, redirect_stdout=sys.stdout.isatty()
    ) as progress:
        task = progress.add_task("Analysing", total=total)

        def advance(done: float) -> None:
            if done - progress.tasks[0].completed >= total / 100:
                progress.update(task, completed=done, refresh=True)

        yield advance
