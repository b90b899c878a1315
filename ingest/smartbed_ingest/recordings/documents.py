"""JSON files: PoPu's, a mat's messages one a line or in a list, and plain arrays."""

import itertools
from collections.abc import Generator, Iterator
from typing import IO, Any

import simdjson

from smartbed_core.errors import FrameError
from smartbed_ingest.formats.json import find, numbers_of, parse_json
from smartbed_ingest.formats.numbers import read_time
from smartbed_ingest.recordings.lines import Line, read_lines
from smartbed_ingest.recordings.stored import Notes, ReadOptions, Stored, stored_frame

MAX_DOCUMENT_BYTES = 64 * 2**20
_LONGEST_ROW = 256


def read_json(file: IO[bytes], options: ReadOptions, notes: Notes) -> Generator[Stored, None, None]:
    """One document, which has to be read whole."""
    if len(text := file.read(MAX_DOCUMENT_BYTES + 1)) > MAX_DOCUMENT_BYTES:
        raise FrameError(
            f"a JSON file may have {MAX_DOCUMENT_BYTES} bytes; put a frame a line in a .jsonl file"
        )
    try:
        document = parse_json(text)
    except FrameError as error:
        hint = ". Is it cut off, or not UTF-8? With a frame a line, name it .jsonl"
        raise FrameError(f"{error}{hint if 'invalid' in str(error) else ''}") from None
    if isinstance(find(document, "snapshots"), simdjson.Object):
        frames = _popu_frames(document, notes)
    else:
        listed = find(document, "frames") if isinstance(document, simdjson.Object) else document
        frames = iter(listed if _is_list_of_frames(listed) else [listed or document])
    for number, frame in enumerate(frames):
        yield _frame(frame, f"frame {number}", options, notes)


def read_json_lines(
    file: IO[bytes], options: ReadOptions, notes: Notes
) -> Generator[Stored, None, None]:
    """One message a line, as `mosquitto_sub` prints them."""
    lines: Iterator[Line] = (line for line in read_lines(file) if line.text)
    for line, following in itertools.pairwise(itertools.chain(lines, [None])):
        assert line is not None
        try:
            frame = parse_json(line.text)
        except FrameError as error:
            if following is not None or line.text.endswith(b"}"):
                raise FrameError(f"line {line.number}: {error}") from None
            notes.warn(f"the last frame, at line {line.number}, is cut off and was left out")
            return
        yield _frame(frame, f"line {line.number}", options, notes)


def _popu_frames(document: simdjson.Object, notes: Notes) -> Iterator[Any]:
    sheet = "tactilus" if "tactilus_rows" in document else "sensomatt"
    rows, columns = find(document, f"{sheet}_rows"), find(document, f"{sheet}_columns")
    if not all(
        isinstance(side, int | float) and side in range(1, 1000) for side in (rows, columns)
    ):
        raise FrameError("it has snapshots, but not the rows and columns of a PoPu file")
    notes.state_shape(int(rows), int(columns))
    snapshots = find(document, "snapshots")
    keys = list(snapshots)
    if len(set(keys)) < len(keys):
        raise FrameError("two snapshots have the same key")
    if all(key.isdecimal() for key in keys):  # A tool that sorts keys puts 10 before 2.
        keys.sort(key=lambda key: (len(key), key))
    return (find(snapshots[key], f"{sheet}_readings") for key in keys)


def _is_list_of_frames(listed: Any) -> bool:
    if not isinstance(listed, simdjson.Array):
        return False
    first = find(listed, "0")
    if isinstance(first, simdjson.Array):
        return len(first) > _LONGEST_ROW or isinstance(find(first, "0"), simdjson.Array)
    return isinstance(first, simdjson.Object)


def _frame(frame: Any, place: str, options: ReadOptions, notes: Notes) -> Stored:
    array = find(frame, "pressure") if isinstance(frame, simdjson.Object) else frame
    try:
        if not isinstance(array, simdjson.Array):
            raise FrameError('a frame is an array of numbers, or has one at "pressure"')
        if isinstance(row := find(array, "0"), simdjson.Array) and len(array) > 1 and len(row):
            notes.state_shape(len(array), len(row))
        numbers = numbers_of(array, notes.shape or (1, len(array)))
    except FrameError as error:
        raise FrameError(f"{place}: {error}") from None
    return stored_frame(numbers, read_time(find(frame, "time")), place, options, notes)
