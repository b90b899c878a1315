"""Numbers and times written as text, read and written for mats and files alike."""

import re
import threading
from contextlib import suppress
from datetime import datetime

import numpy as np
import simdjson
from numpy.typing import NDArray

from smartbed_core.errors import FrameError

FEWEST_IN_A_ROW = 8
"""A line with fewer values is no row of a mat."""
MAX_VALUES = 2**16

_AFTER_VALUES = b" \t\r\n,;"
_NUMBER = re.compile(
    rb"[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|nan|inf|infinity)", re.IGNORECASE
)
_TO_JSON = {
    b",": bytes.maketrans(b"[]", b"??"),
    **{
        separator: bytes.maketrans(separator + b",[]", b",.??") for separator in (b";", b"\t", b" ")
    },
}
_LATEST_S = 1e11  # This is past the year 5000, so a larger time is in a smaller unit.
_SHOWN_BYTES = 24


class _OfThread(threading.local):
    def __init__(self) -> None:
        self.parser = simdjson.Parser()  # A new one for each frame would take a third of the time.


of_thread = _OfThread()


def separator_of(line: bytes) -> bytes:
    """What parts this line's values. Beside any other separator, a comma is a decimal one."""
    for separator in b";", b"\t", b" ":
        if separator not in line or len(line.split(separator, FEWEST_IN_A_ROW)) < FEWEST_IN_A_ROW:
            continue
        if b"," not in line or not (b"," + separator in line or separator + b"," in line):
            return separator
    return next((separator for separator in (b",", b";", b"\t") if separator in line), b" ")


def fields_of(line: bytes, separator: bytes) -> list[bytes]:
    """A line's fields, without the empty ones at its end."""
    fields = line.rstrip(_AFTER_VALUES).split(None if separator == b" " else separator, MAX_VALUES)
    if len(fields) > MAX_VALUES:
        raise FrameError(f"a line has more than the limit of {MAX_VALUES} values")
    return fields


def is_number(field: bytes) -> bool:
    """Whether this is one number, with a decimal point or comma."""
    return _NUMBER.fullmatch(field.strip().replace(b",", b".")) is not None


def read_numbers(line: bytes, separator: bytes) -> NDArray[np.float64]:
    """The numbers of a line. Separators after the last one are ignored; an empty field is not."""
    line = line.rstrip(_AFTER_VALUES).lstrip(b" ")
    with suppress(ValueError, TypeError, RuntimeError):
        # Nearly every line is a JSON array but for its separators, and that reads ten times faster.
        array = of_thread.parser.parse(b"[%b]" % line.translate(_TO_JSON[separator]))
        assert isinstance(array, simdjson.Array)
        return np.frombuffer(array.as_buffer(of_type="d"))
    if b"_" not in line:  # Python would take it for a mark between digits.
        with suppress(ValueError):
            pointed = line if separator == b"," else line.replace(b",", b".")
            return np.array(list(map(float, fields_of(pointed, separator))))
    fields = enumerate(fields_of(line, separator), 1)
    place, field = next(((at, field) for at, field in fields if not is_number(field)), (1, line))
    raise FrameError(f"value {place} is {shown(field)}, not a number")


def write_numbers(numbers: NDArray[np.float32], separator: str = ",") -> str:
    """Numbers as text that reads back as the same 32-bit floats."""
    whole = numbers.astype(np.int64)
    if np.array_equal(whole, numbers):
        return separator.join(map(str, whole.tolist()))
    return separator.join(numbers.astype(str))


def read_time(value: object) -> float | None:
    """Epoch seconds from ISO 8601, or from a count of s, ms, µs or ns. None if it is neither.

    A time without a zone is taken as this machine's local time.
    """
    try:
        if isinstance(value, str):
            if ":" in value or not is_number(value.encode()):
                return datetime.fromisoformat(value.strip()).timestamp()
            value = float(value.replace(",", "."))
    except (ValueError, OverflowError, OSError):
        return None
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return next(
        (value / per_s for per_s in (1, 1e3, 1e6, 1e9) if abs(value) < _LATEST_S * per_s), None
    )


def shown(text: bytes) -> str:
    """The start of what was sent, safe to put in a log line."""
    if not (text := text.strip()):
        return "empty"
    return repr(text[:_SHOWN_BYTES])[1:] + ("..." if len(text) > _SHOWN_BYTES else "")
