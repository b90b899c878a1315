"""JSON files: PoPu's, a mat's messages in a list or one after another, and plain arrays."""

import re
from collections.abc import Iterator
from typing import Any, TextIO

import simdjson

from smartbed_core.errors import FrameError
from smartbed_ingest.formats.json import find, leaves, numbers_of
from smartbed_ingest.formats.numbers import FEWEST_IN_A_ROW
from smartbed_ingest.recordings.arrays import LONGEST_SIDE, Shape, choose_array, names_beside
from smartbed_ingest.recordings.json_stream import Document, read_documents
from smartbed_ingest.recordings.stamps import STAMP
from smartbed_ingest.recordings.stored import (
    Extras,
    Field,
    Notes,
    ReadOptions,
    Stored,
    stored_frame,
)
from smartbed_ingest.recordings.times import is_time_name

_DEEPEST_ARRAY = 4
_NANOSECONDS = re.compile(r"(.*?)(?:n|nano)sec(s?)")


def read_json(file: TextIO, options: ReadOptions, notes: Notes) -> Iterator[Stored]:
    """The frames of each document in turn."""
    reader = _Reader(options, notes)
    for document in read_documents(file, notes):
        if isinstance(find(document.content, "snapshots"), simdjson.Object):
            for number, cells in enumerate(_popu_frames(document.content, notes)):
                yield reader.frame(cells, {}, f"frame {number}")
        else:
            yield from reader.frames(document)


class _Reader:
    def __init__(self, options: ReadOptions, notes: Notes) -> None:
        self._options, self._notes = options, notes
        self._key = options.array
        """Where the first frame had its cells."""

    def frames(self, document: Document) -> Iterator[Stored]:
        """A document is one frame, a list of frames, or an object that holds such a list."""
        found = dict(leaves(document.content))
        shared = _fields(found) | _printed_before(document.before)
        for name, field in shared.items():
            self._notes.state_number(name, field if isinstance(field, int | float) else 0)
        lists = {name: _shape(each) for name, each in found.items() if _is_list_of_frames(each)}
        key = self._key or "pressure"
        has_cells = key not in lists and _is_array(find(document.content, key))
        if not lists or has_cells or (not document.is_alone and found.keys() != {""}):
            yield self._message(document.content, found, shared, f"line {document.line}")
            return
        name = choose_array(lists, self._key if self._key in lists else None)
        listed = found.pop(name)
        shapes = {key: _shape(each) for key, each in found.items() if _is_array(each)}
        beside = {key: iter(found[key]) for key in names_beside(shapes, len(listed), self._options)}
        for number, item in enumerate(listed):
            extras = _fields({key: next(each, None) for key, each in beside.items()})
            # What the document says once, such as when it began, is not said of every frame.
            extras = extras if number else shared | extras
            inner = dict(leaves(item))
            yield self._message(item, inner, extras | _fields(inner), f"frame {number}")

    def _message(self, message: Any, found: dict[str, Any], extras: Extras, place: str) -> Stored:
        if not isinstance(message, simdjson.Object):
            return self.frame(message, extras, place)
        if self._key is None or not _is_array(cells := find(message, self._key)):
            shapes = {name: _shape(each) for name, each in found.items() if _is_array(each)}
            try:
                self._key = choose_array(shapes, self._key)
            except FrameError as error:
                raise FrameError(f"{place}: {error}") from None
            cells = found[self._key]
        if len(cells) > 1 and len(shape := _shape(cells)) == 2 and shape[1] > LONGEST_SIDE:
            raise FrameError(
                f"{place}: {self._key} holds the cells of {len(cells)} sensors; "
                f"choose one, as with --array {self._key}.0"
            )
        return self.frame(cells, extras, place)

    def frame(self, cells: Any, extras: Extras, place: str) -> Stored:
        """The frame of a flat or nested array."""
        notes = self._notes
        try:
            if not _is_array(cells):
                raise FrameError("a frame is an array of numbers, or an object that holds one")
            if len(shape := _shape(cells)) == 2 and shape[0] > 1 and shape[1]:
                notes.state_shape(*shape)
            numbers = numbers_of(cells, notes.shape or (1, len(cells)))
        except FrameError as error:
            raise FrameError(f"{place}: {error}") from None
        return stored_frame(numbers, extras, place, self._options, notes)


def _is_array(node: Any) -> bool:
    return isinstance(node, simdjson.Array)


def _shape(array: Any) -> Shape:
    """The lengths of an array, of its first item, and so on."""
    shape: list[int] = []
    while _is_array(array) and len(shape) < _DEEPEST_ARRAY:
        shape.append(len(array))
        array = find(array, "0")
    return tuple(shape)


def _is_list_of_frames(listed: Any) -> bool:
    if not _is_array(listed):
        return False
    if isinstance(first := find(listed, "0"), simdjson.Object):
        return any(_is_array(each) for _, each in leaves(first))
    shape = _shape(listed)
    return len(shape) > 2 or (len(shape) == 2 and shape[1] > LONGEST_SIDE)


def _fields(found: dict[str, Any]) -> dict[str, Field]:
    fields: dict[str, Field] = {}
    for name, each in found.items():
        if isinstance(each, str | int | float):
            fields.setdefault(name, each)
        elif _is_array(each) and len(each) < FEWEST_IN_A_ROW and is_time_name(name):
            fields[name] = each.mini.decode()
        # ROS keeps a time in two parts.
        if (part := _NANOSECONDS.fullmatch(name)) and isinstance(each, int):
            whole = part[1] + "sec" + part[2]
            if isinstance(seconds := found.get(whole), int):
                fields[whole] = seconds + each / 1e9
                del fields[name]
    return fields


def _printed_before(text: str) -> dict[str, Field]:
    """The time that a serial monitor prints before a message, or the topic that MQTT tools do."""
    if stamp := STAMP.search(text):
        return {"the time before each line": stamp[0]}
    words = text.split()
    return {"topic" if "/" in word else "the text before each line": word for word in words[:2]}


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
