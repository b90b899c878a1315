"""Which columns of a table are cells, and which one holds the time."""

import itertools
import re
import statistics
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from smartbed_ingest.formats.numbers import is_number, read_time
from smartbed_ingest.recordings.labels import Stamps
from smartbed_ingest.recordings.stored import Notes

MOST_EXTRA_COLUMNS = 4
_EPOCH_FROM = 1e9
_PLAUSIBLE_STEPS_S = (0.005, 10)
_TIME_HEADING = re.compile(r"time|date|^t\b|^t_|^ts$|^sec|^ms$|^millis|elapsed")
_MS_HEADING = re.compile(r"(?:\b|_)(?:ms|msec|millis\w*)\b")
_S_HEADING = re.compile(r"(?:\b|_)(?:s|secs?|seconds?)\b")

Table = Sequence[Sequence[bytes]]


class Columns(NamedTuple):
    """A line's fields: `before` extra ones, the cells, then `after` extra ones."""

    before: int
    cells: int
    after: int

    def split(self, text: bytes, separator: bytes) -> tuple[bytes, list[bytes]]:
        """The text of the cells, and the extra fields."""
        extras: list[bytes] = []
        between = None if separator == b" " else separator
        if self.before:
            *extras, text = text.split(between, self.before)
        if self.after:
            text, *after = text.rsplit(between, self.after)
            extras += after
        return text, extras

    def extras_of(self, fields: Sequence[bytes]) -> list[bytes]:
        """The fields that are not cells."""
        return [*fields[: self.before], *fields[self.before + self.cells :]]


def find_columns(rows: Table, headings: Sequence[bytes] | None, cells: int) -> Columns | None:
    """Where `cells` cells lie in these rows, if every other column is plainly not a cell."""
    extra = len(rows[0]) - cells
    if not 0 <= extra <= MOST_EXTRA_COLUMNS:
        return None
    proofs = {}
    for before in range(extra + 1):
        places = [*range(before), *range(before + cells, len(rows[0]))]
        proofs[before] = min((_proof(rows, headings, place) for place in places), default=2)
    best = [before for before, proof in proofs.items() if proof == max(proofs.values())]
    if len(best) > 1 or not proofs[best[0]]:
        return None
    return Columns(best[0], cells, extra - best[0])


def _proof(rows: Table, headings: Sequence[bytes] | None, place: int) -> int:
    """How sure it is that a column is no cell: 2 for sure, 1 for likely, 0 for not at all."""
    if headings:
        kinds = [re.sub(rb"\d+", b"0", heading.strip()) for heading in headings]
        usual, count = Counter(kinds).most_common(1)[0]
        if count > len(kinds) / 2:
            return 2 if kinds[place] != usual else 0
    column = [row[place] for row in rows]
    if not any(map(is_number, column)):
        return 2
    if not all(map(is_number, column)):
        return 0
    numbers = [_number(field) for field in column]
    steps = {later - earlier for earlier, later in itertools.pairwise(numbers)}
    if min(numbers) >= _EPOCH_FROM or (steps == {1} and numbers[0] in (0, 1)):
        return 2
    return int(bool(steps) and min(steps) > 0)


class TimeColumn:
    """Reads each frame's time from the extra fields, if they plainly hold one."""

    def __init__(self, extras: Table, headings: Sequence[bytes] | None, notes: Notes) -> None:
        self._stamps = Stamps()
        self._places: slice | None = None
        self._unit_s: float | None = None
        count = len(extras[0])
        # A date and a time may have a column each.
        for width, first in itertools.product((2, 1), range(count)):
            places = slice(first, first + width)
            if Stamps().read(_joined(extras[0][places])) is not None:
                self._places = places
                return
        for place in range(count):
            heading = _joined(headings[place : place + 1]).lower() if headings else ""
            self._unit_s = _unit_s([row[place] for row in extras], heading)
            if self._unit_s:
                self._places = slice(place, place + 1)
                return
        if any(field.strip() for field in extras[0]):
            notes.warn(
                "the columns beside the cells were left out, as none is plainly a time; "
                "head one `time_s` or `time_ms` to have it used"
            )

    def read(self, extras: Sequence[bytes]) -> float | None:
        """The time in seconds."""
        if self._places is None:
            return None
        text = _joined(extras[self._places])
        if self._unit_s is None:
            return self._stamps.read(text)
        time = read_time(text) if is_number(text.encode()) else None
        return time if time is None or time >= _EPOCH_FROM else time * self._unit_s


def _unit_s(column: list[bytes], heading: str) -> float | None:
    numbers = [_number(field) for field in itertools.takewhile(is_number, column)]
    if numbers and _EPOCH_FROM <= numbers[0] < 1e13:
        return 1
    if not numbers or not _TIME_HEADING.search(heading):
        return None
    if _MS_HEADING.search(heading):
        return 0.001
    steps = [later - earlier for earlier, later in itertools.pairwise(numbers)]
    least, most = _PLAUSIBLE_STEPS_S
    is_plausible = not steps or least <= abs(statistics.median(steps)) <= most
    return 1 if _S_HEADING.search(heading) or is_plausible else None


def _joined(fields: Sequence[bytes]) -> str:
    return b" ".join(field.strip() for field in fields).decode(errors="replace")


def _number(field: bytes) -> float:
    return float(field.replace(b",", b"."))
