"""`smartbed.analyze`."""

import warnings
from contextlib import closing, nullcontext
from datetime import timedelta, tzinfo
from os import PathLike
from typing import Any

from numpy.typing import ArrayLike

from smartbed.arguments import (
    TIMES,
    PathName,
    as_array,
    as_path,
    for_python,
    job_of,
    worded_for_python,
)
from smartbed.folders import analyse_files
from smartbed.job import Analyser, Job, TakePoses, TimedPose
from smartbed.outcome import Outcome
from smartbed.pictures import MOST_STILLS, Stills
from smartbed.results import Analysis
from smartbed_core.errors import RecordingError, SettingsError
from smartbed_core.mat import Head, SeenFrom
from smartbed_ingest.recordings import ReadOptions, find_recordings, recording_of
from smartbed_ingest.recordings.stored import Decimal, Order, TimeUnit, zone_named

_ARRAY = "frames"


def analyze(
    frames_or_path: ArrayLike | PathName,
    seen_from: SeenFrom | None = None,
    *,
    head: Head | None = None,
    times: ArrayLike | None = None,
    rate_hz: float | None = None,
    size: str | None = None,
    pitch_mm: float | tuple[float, float] | None = None,
    order: Order | None = None,
    decimal: Decimal | None = None,
    sensor: str | None = None,
    array: str | None = None,
    ignore_times: bool = False,
    time_unit: TimeUnit | None = None,
    time_zone: str | tzinfo | None = None,
    turn_every: str | timedelta | None = None,
    config: PathName | None = None,
    jobs: int | None = None,
) -> Analysis:
    """Find the poses in some frames, and run the care rules over them on their own time.

    Args:
        frames_or_path: An array (frames, rows, columns), a recording, or a folder or zip of them.
        seen_from: "above" if, with the head at the first row, a supine person's left is at the
            higher column. Only a file that `smartbed record` made can do without it.
        head: "last-row" if the head is there.
        times: For an array, each frame's time, as seconds or datetimes.
        rate_hz: Frames a second, where there are no times. 1, unless given.
        size: Columns by rows, like "28x56", if the frames do not show it.
        pitch_mm: The distance between cells, or (across, along), unless the mat is 32x64 or 27x64.
        order: "columns" if the cells go column by column, or the bed lies sideways.
        turn_every: The turn interval, like "2h".
        config: A settings file. Without it, the settings are found as the command finds them.
        jobs: How many cores to use. All, unless given.

    The other arguments are the command's options of the same names; see docs/commands.md.

    Raises:
        RecordingError: The frames cannot be read, or could be read in more than one way. In a
            folder, such a file gives a warning and an `error` in `recordings` instead.
        SettingsError: An argument or a setting is wrong.
    """
    options = ReadOptions(
        size=size,
        pitch_mm=pitch_mm,
        seen_from=seen_from,
        head=head,
        rate_hz=rate_hz,
        order=order,
        decimal=decimal,
        ignore_times=ignore_times,
        time_unit=time_unit,
        time_zone=zone_named(time_zone) if isinstance(time_zone, str) else time_zone,
        sensor=sensor,
        array=array,
    )
    if jobs is not None and jobs < 1:
        raise SettingsError(f"jobs is {jobs}, but must be at least 1")
    job = job_of(options, config, turn_every, MOST_STILLS[".png"])
    parts: list[tuple[str, list[TimedPose]]] = []
    stills, outcomes, is_many = Stills(job.most_stills), [], False

    def take(name: str, poses: list[TimedPose]) -> None:
        parts.append((name, poses))

    with worded_for_python():
        if not isinstance(frames_or_path, str | PathLike):
            outcomes = [_analyse_array(frames_or_path, times, job, take, jobs)]
            stills = outcomes[0].stills
        elif times is not None:
            raise SettingsError("times go with an array; a file has its own, or takes rate_hz")
        else:
            paths = find_recordings(path := as_path(frames_or_path))
            is_many = paths != [path]
            with closing(analyse_files(paths, job, take, jobs)) as analysed:
                for outcome in analysed:
                    stills.take_over(outcome.stills)
                    outcomes.append(outcome)
        if all(outcome.error for outcome in outcomes):
            raise RecordingError(outcomes[0].error)
    for outcome in outcomes:
        told = [f"{outcome.name}: {warning}" for warning in outcome.warnings]
        for warning in filter(None, [*told, outcome.error]):
            warnings.warn(for_python(warning), stacklevel=2)
    return Analysis(job, parts, outcomes, stills, is_many)


def _analyse_array(frames: Any, times: Any, job: Job, take: TakePoses, jobs: int | None) -> Outcome:
    name = TIMES
    if times is None and hasattr(frames, "iloc"):  # A pandas table keeps its times in its index.
        name, times = str(frames.index.name or "its index"), frames.index
    given = {name: times, _ARRAY: frames}
    arrays = {name: as_array(each, name) for name, each in given.items() if each is not None}
    if _ARRAY not in arrays or not arrays[_ARRAY].size:
        raise RecordingError("there are no frames")
    recording = recording_of(arrays, job.options, _ARRAY)
    return Analyser(job, may_fork=jobs != 1).analyse(_ARRAY, nullcontext(recording), take)
