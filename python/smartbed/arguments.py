"""A caller's arguments, checked as the command's options are."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smartbed.job import Job
from smartbed_core.errors import RecordingError, SettingsError
from smartbed_core.settings.base import parse_duration
from smartbed_ingest.recordings import ReadOptions

PathName = str | os.PathLike[str]
TIMES = "times (s)"
"""What the readers call a caller's times. It gives them their unit."""

_OPTION = re.compile(
    r"--(seen-from|head|size|pitch|rate|order|decimal|sensor|array|ignore-times|time-unit"
    r"|time-zone)\b(?: (above|below|first-row|last-row|rows|columns|point|comma)\b)?"
)
_KEYWORDS = {"pitch": "pitch_mm", "rate": "rate_hz", "ignore-times": "ignore_times=True"}


def job_of(
    options: ReadOptions,
    config: PathName | None,
    turn_every: str | timedelta | None,
    most_stills: int = 0,
) -> Job:
    """The job that these arguments ask for."""
    try:
        interval = None if turn_every is None else parse_duration(turn_every)
    except ValueError as error:
        raise SettingsError(f"turn_every: {error}") from None
    return Job.of(options, as_path(config) if config else None, interval, most_stills)


def as_path(name: PathName) -> Path:
    """As a shell would give it to the command, which leaves the ~ of an unknown user alone."""
    return Path(os.path.expanduser(name))  # noqa: PTH111


def as_array(given: object, name: str) -> NDArray[Any]:
    """`name` is a plural, for the error."""
    if np.ma.is_masked(given):
        raise RecordingError(f"{name} have masked values; give them one, as with filled(0)")
    try:
        return np.asarray(given)
    except ValueError as error:
        raise RecordingError(f"{name} are not all of one shape: {error}") from None


def for_python(message: str) -> str:
    """The message, with keyword arguments where it names the command's options."""

    def keyword(option: re.Match[str]) -> str:
        name = _KEYWORDS.get(option[1], option[1].replace("-", "_"))
        return f'{name}="{option[2]}"' if option[2] else name

    return _OPTION.sub(keyword, message)


@contextmanager
def worded_for_python() -> Iterator[None]:
    """Reword a RecordingError as `for_python` does."""
    try:
        yield
    except RecordingError as error:
        raise RecordingError(for_python(str(error))) from None
