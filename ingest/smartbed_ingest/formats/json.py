"""Frames as JSON, with the values and the time each found by a path."""

import itertools
import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import msgspec
import numpy as np
import simdjson
from numpy.typing import NDArray

from smartbed_core.errors import FrameError
from smartbed_ingest.formats.delimited import LineCutter
from smartbed_ingest.formats.interface import PADDING, Cutter, Format
from smartbed_ingest.formats.numbers import of_thread, read_time, shown, write_numbers

_VALUES = "\0values"
_DEEPEST_PATH = 3
_MOST_KEYS = 32


def parse_json(text: bytes, parser: simdjson.Parser | None = None) -> Any:
    """A lazy view of a JSON document, or a FrameError. A parser can have one view at a time."""
    try:
        return (parser or simdjson.Parser()).parse(text)
    except (ValueError, RuntimeError) as error:
        if "DEPTH_ERROR" in str(error):
            raise FrameError("the JSON is nested more than 1024 deep") from None
        for word in "NaN", "Infinity", "nan", "inf":
            if any(f"{before}{word}".encode() in text for before in "[, -"):
                raise FrameError(f"got {word}, which is not a pressure") from None
        raise FrameError(f"got invalid JSON: {_fault_in(text)}") from None


def _fault_in(text: bytes) -> str:
    """Where the text stops being JSON, which simdjson does not say."""
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError) as error:
        if not (place := re.search(r"\(byte (\d+)\)", str(error))):
            return f"it is cut off after {len(text)} bytes, and ends {shown(text[-20:])}"
        at = min(int(place[1]), len(text) - 1)
        return f"a fault near byte {at + 1} of {len(text)}, in {shown(text[max(at - 8, 0) :])}"
    return f"{shown(text)} is not UTF-8, or holds a number that is too large"


def leaves(node: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    """The arrays and plain values near the top of a document, by their dotted paths."""
    if not isinstance(node, simdjson.Object):
        yield ".".join(path), node
    elif len(path) < _DEEPEST_PATH:
        for key in itertools.islice(node, _MOST_KEYS):
            yield from leaves(node[key], (*path, key))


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
        return LineCutter()

    def _read(self, message: bytes) -> tuple[NDArray[np.float64], float | None]:
        try:
            return self._frame_in(parse_json(message.strip(PADDING), of_thread.parser))
        except FrameError:
            of_thread.parser = simdjson.Parser()  # An error that is kept holds the old one's view.
            raise

    def _frame_in(self, document: Any) -> tuple[NDArray[np.float64], float | None]:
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
