"""Frames as JSON, with the values and the time each found by a path."""

import json
from datetime import UTC, datetime
from typing import Any

import numpy as np
import simdjson
from numpy.typing import NDArray

from smartbed_core.errors import FrameError
from smartbed_ingest.formats.delimited import DelimitedCutter
from smartbed_ingest.formats.interface import Cutter, Format
from smartbed_ingest.formats.numbers import read_time, shown, write_numbers

_VALUES = "\0values"


def parse_json(text: bytes) -> Any:
    """A lazy view of a JSON document, or a FrameError."""
    try:
        return simdjson.Parser().parse(text)
    except (ValueError, RuntimeError) as error:
        if "DEPTH_ERROR" in str(error):
            raise FrameError("the JSON is nested more than 1024 deep") from None
        for word in "NaN", "Infinity", "nan", "inf":
            if any(f"{before}{word}".encode() in text for before in "[, -"):
                raise FrameError(f"got {word}, which is not a pressure") from None
        raise FrameError(f"got invalid JSON ({shown(text)})") from None


def find(document: Any, path: str) -> Any:
    """What lies at a dotted path such as `frames.0.cells`, or None."""
    try:
        for step in path.split(".") if path else ():
            if isinstance(document, simdjson.Object):
                document = document[step]
            elif isinstance(document, simdjson.Array):
                document = document[int(step)]
            else:
                return None
    except (LookupError, ValueError, OverflowError):
        return None
    return document


def numbers_of(array: simdjson.Array, runs: tuple[int, int]) -> NDArray[np.float64]:
    """The numbers of a flat array, or of one that holds `runs[0]` lists of `runs[1]`."""
    try:
        numbers = np.frombuffer(array.as_buffer(of_type="d"))
    except TypeError:
        raise FrameError("the values hold null, text or something else that is no number") from None
    if len(numbers) != runs[0] * runs[1] or len(array) == len(numbers):
        return numbers
    if len(array) == 1 and isinstance(only := array[0], simdjson.Array) and len(only) > 1:
        return numbers_of(only, runs)
    lengths = [len(run) if isinstance(run, simdjson.Array) else 1 for run in array]
    if lengths == [runs[1]] * runs[0]:
        return numbers
    if lengths == [runs[0]] * runs[1]:
        raise FrameError(
            f"got {runs[1]} lists of {runs[0]} values, not {runs[0]} lists of {runs[1]}; "
            'a mat that sends column by column needs order = "columns"'
        )
    raise FrameError(f"the values are not {runs[0]} lists of {runs[1]} each")


class JsonFormat(Format):
    """By default `{"pressure": [...], "time": "..."}`. On a stream, one document a line."""

    def cutter(self) -> Cutter:
        return DelimitedCutter(b"\n", skip=b" \t\r")

    def _read(self, message: bytes) -> tuple[NDArray[np.float64], float | None]:
        document = parse_json(message)
        array = find(document, self.settings.values_at)
        if not isinstance(array, simdjson.Array):
            raise FrameError(
                f'the JSON has no array at "{self.settings.values_at}"; '
                "set values_at to the key that holds the cells"
            )
        return numbers_of(array, self.cells.runs), read_time(find(document, self.settings.time_at))

    def _write(self, numbers: NDArray[np.float32], time: float | None) -> bytes:
        values = f"[{write_numbers(numbers)}]"
        if not self.settings.values_at:
            return values.encode() + b"\n"
        document: dict[str, Any] = {}
        _put(document, self.settings.values_at, _VALUES)
        if time is not None:
            _put(document, self.settings.time_at, datetime.fromtimestamp(time, UTC).isoformat())
        return json.dumps(document).replace(json.dumps(_VALUES), values).encode() + b"\n"


def _put(document: dict[str, Any], path: str, value: str) -> None:
    *steps, key = path.split(".")
    for step in steps:
        document = document.setdefault(step, {})
    document[key] = value
