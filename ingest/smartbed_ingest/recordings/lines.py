"""The lines of a text file, and the numbers in them as spreadsheets write them."""

import csv
import io
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from smartbed_core.errors import FrameError
from smartbed_ingest.formats import MAX_MESSAGE_BYTES
from smartbed_ingest.formats.numbers import read_numbers, separator_of, shown

# As a serial monitor puts it before each line: "10:00:00.123 -> " or "[2026-03-02 10:00:00] ".
_TIME = r"(?:\d[\d./-]{5,9}[ T])?\d\d?:\d\d:\d\d(?:[.:]\d+)?"
_STAMP_BEFORE = re.compile(
    rf"\[({_TIME}| *\d+\.\d+)\]:? *|({_TIME})(?: *-?> *|:?\s+(?=[\d.]+, ?[\d.]+,))".encode()
)
# Spreadsheets in French and many other languages part thousands with a no-break space.
_SPACE_IN_NUMBER = re.compile(rb"(?<=\d)(?:\xc2\xa0|\xe2\x80\xaf)(?=\d{3}(?!\d))")
_QUOTED = re.compile(rb'"[^"]*"')
_MARKS = {"point": b".", "comma": b","}
_OTHER_MARK = {b".": b",", b",": b"."}
_GROUPED = {mark: rb"-?[1-9]\d{0,2}(?:\%b\d{3})+" % mark for mark in _OTHER_MARK}


class Line(NamedTuple):
    """A line without its end. One that holds only separators is empty."""

    number: int
    text: bytes
    is_ended: bool
    stamp: str | None
    """The time that a serial monitor put before it."""


def read_lines(file: io.TextIOWrapper) -> Iterator[Line]:
    """The lines of a text, whether they end in LF, CRLF or CR."""
    for number, text in enumerate(_with_their_ends(file), 1):
        if len(text) > MAX_MESSAGE_BYTES:
            raise FrameError(f"line {number} passes the limit of {MAX_MESSAGE_BYTES} bytes")
        line, stamp = text.rstrip(b" \t\r\n,;\x1a\0"), None
        if not line.isascii():
            line = _SPACE_IN_NUMBER.sub(b"", line)
        if match := _STAMP_BEFORE.match(line):
            line, stamp = line[match.end() :], (match[1] or match[2]).decode()
        yield Line(number, line, text.endswith((b"\n", b"\r")), stamp)


def _with_their_ends(file: io.TextIOWrapper) -> Iterator[bytes]:
    # Python's universal newlines would take a sixth of the time that a file takes to read.
    file.reconfigure(newline="\n")
    held = b""
    while more := file.readline(MAX_MESSAGE_BYTES):
        text, held = held + more.encode(), b""
        if text.find(b"\r", 0, -2) >= 0 or not text.endswith(b"\n"):
            *ended, text = text.splitlines(keepends=True)
            yield from ended
        if text.endswith(b"\n") or len(text) > MAX_MESSAGE_BYTES:
            yield text
        else:
            held = text
    if held:
        yield held


def unquoted(text: bytes) -> tuple[bytes, bytes]:
    """A line without its quotes, and its separator. A comma that was inside quotes is kept."""
    if b'"' not in text:
        return text, separator_of(text)
    separator = separator_of(_QUOTED.sub(b"0", text))
    try:
        fields = next(
            csv.reader([text.decode()], delimiter=separator.decode(), skipinitialspace=True)
        )
    except csv.Error as error:
        raise FrameError(str(error)) from None
    return ";".join(field.replace(";", " ") for field in fields).encode().rstrip(b";"), b";"


class Spelling:
    """Reads a file's numbers, once it is clear whether 1,234 is a thousand or a little over one."""

    def __init__(self, decimal: str | None) -> None:
        self._decimal = _MARKS[decimal] if decimal else None

    def learn(self, text: bytes, separator: bytes) -> None:
        """Take the decimal mark from this line's cells, if they show it."""
        if self._decimal or separator == b",":
            return
        fields = text.replace(separator, b" ").split()
        for mark in _OTHER_MARK:
            marked = [field for field in fields if mark in field] if mark in text else []
            if marked and (
                len(marked) == len(fields)
                or not all(re.match(_GROUPED[mark] + rb"(?:[.,]\d+)?$", field) for field in marked)
            ):
                last = max(marked[0].rfind(b"."), marked[0].rfind(b","))
                self._decimal = marked[0][last : last + 1]
                return

    def read(self, text: bytes, separator: bytes) -> NDArray[np.float64]:
        """The numbers of a line's cells."""
        if separator == b"," or not (b"," in text or b"." in text):
            return read_numbers(text, separator)
        self.learn(text, separator)
        if self._decimal is None:
            value = re.search(rb"[\d-]*[.,][\d.,]*", text)
            assert value is not None
            raise FrameError(
                f"{shown(value[0])} could have a decimal mark or a mark between thousands; "
                "pass --decimal point or --decimal comma"
            )
        if (grouping := _OTHER_MARK[self._decimal]) in text:
            for field in text.replace(separator, b" ").split():
                whole = field.partition(self._decimal)[0]
                if grouping in field and not re.fullmatch(_GROUPED[grouping], whole):
                    raise FrameError(
                        f"{shown(field)} does not fit the decimal mark {self._decimal.decode()!r}"
                    )
            text = text.replace(grouping, b"")
        return read_numbers(text, separator)
