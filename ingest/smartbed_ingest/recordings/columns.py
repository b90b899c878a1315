"""Which columns of a table are cells, and what the others are called."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from smartbed_ingest.formats.numbers import is_number
from smartbed_ingest.recordings.counts import DATES_FROM_S

MOST_EXTRA_COLUMNS = 4
ROWS_LOOKED_AT = 20

Table = Sequence[Sequence[bytes]]


class Columns(NamedTuple):
    """A line's fields: `before` extra ones, the cells, then `after` extra ones."""

    before: int
    cells: int
    after: int

    @property
    def extra_places(self) -> list[int]:
        """Where the extra fields stand."""
        return [*range(self.before), *range(self.before + self.cells, sum(self))]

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

    def names(self, headings: Sequence[bytes] | None) -> list[str]:
        """What the extra fields are called."""
        places = self.extra_places
        written = [headings[at].strip().decode() if headings else "" for at in places]
        return [
            name[:40] if name and written.count(name) == 1 else f"{name} column {at + 1}".strip()
            for name, at in zip(written, places, strict=True)
        ]


def find_columns(rows: Table, headings: Sequence[bytes] | None, cells: int) -> Columns | None:
    """Where `cells` cells lie in these rows, if every other column is plainly not a cell."""
    extra = len(rows[0]) - cells
    if not 0 <= extra <= MOST_EXTRA_COLUMNS:
        return None
    proofs = {}
    for before in range(extra + 1):
        places = Columns(before, cells, extra - before).extra_places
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
    if min(numbers) >= DATES_FROM_S or (steps == {1} and numbers[0] in (0, 1)):
        return 2
    return int(bool(steps) and min(steps) > 0)


def _number(field: bytes) -> float:
    return float(field.replace(b",", b"."))
