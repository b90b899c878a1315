"""Working out from the start of a text file how its frames are laid out."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from smartbed_core.errors import FrameError
from smartbed_core.mat import MAX_PITCH_MM, MIN_LENGTH_MM
from smartbed_ingest.formats.numbers import FEWEST_IN_A_ROW, fields_of, is_number, shown
from smartbed_ingest.recordings.columns import (
    MOST_EXTRA_COLUMNS,
    ROWS_LOOKED_AT,
    Columns,
    find_columns,
)
from smartbed_ingest.recordings.lines import Line, unquoted
from smartbed_ingest.recordings.stored import Notes, ReadOptions, no_standard_size, possible_shapes

_NO_VALUE = re.compile(rb"\s*(?:B|#[A-Z/0]+[!?]?|(?i:n/?a|null|none)|[-?])\s*")
"""What Tekscan, spreadsheets and people write in place of a number."""
_FIELDS_LOOKED_AT = 16
_LONGEST_ROW = 256
_LONGEST_LABEL = 256
_FEWEST_ROWS = MIN_LENGTH_MM / MAX_PITCH_MM  # Fewer cannot hold a body.


class Row(NamedTuple):
    """A line, without quotes, and what it is."""

    line: Line
    kind: Literal["blank", "label", "headings", "data"]
    text: bytes
    separator: bytes

    @property
    def fields(self) -> list[bytes]:
        """Its fields, without empty ones at the end."""
        return fields_of(self.text, self.separator)

    @property
    def label(self) -> str:
        """Its start, as a person would read it."""
        text = self.line.text[:_LONGEST_LABEL].decode(errors="replace")
        return text.replace('"', "").replace("\xa0", " ").strip()


class Layout(NamedTuple):
    """How a file's lines make frames."""

    columns: Columns
    lines_a_frame: int
    is_in_blocks: bool
    """Something other than data follows each frame."""
    headings: list[bytes] | None
    first_rows: list[Row]


def classify(line: Line) -> Row:
    """Tell data from the rest. A line that is mostly values is data, so its faults are named."""
    if len(line.text) < _LONGEST_ROW and line.text.lstrip(b' "').startswith(b"# "):
        return Row(line, "label", line.text, b" ")
    text, separator = unquoted(line.text)
    if not text.strip():
        return Row(line, "blank", text, separator)
    row = Row(line, "data", text, separator)
    fields = text.split(None if separator == b" " else separator, _FIELDS_LOOKED_AT)
    if len(fields) < FEWEST_IN_A_ROW:
        return row._replace(kind="label")
    if not _are_values(fields[:-1]) and not _are_values(row.fields):
        return row._replace(kind="headings" if len(fields) > _FIELDS_LOOKED_AT else "label")
    if _counts_up(fields[MOST_EXTRA_COLUMNS:-1]) and _is_numbering(row.fields):
        return row._replace(kind="headings")
    return row


def _are_values(fields: Sequence[bytes]) -> bool:
    if sum(map(bytes.isdigit, fields)) > len(fields) / 2:
        return True
    values = (field.isdigit() or is_number(field) or _NO_VALUE.fullmatch(field) for field in fields)
    return sum(map(bool, values)) > len(fields) / 2


def _counts_up(fields: Sequence[bytes]) -> bool:
    if len(set(fields)) < len(fields):
        return False
    pairs = itertools.pairwise(field.strip() for field in fields)
    return all(a.isdigit() and len(a) < 9 and b == b"%d" % (int(a) + 1) for a, b in pairs)


def _is_numbering(fields: list[bytes]) -> bool:
    """Whether the cells are headed 0, 1, 2 or 1, 2, 3, as pandas and spreadsheets do."""
    numbered = [field for field in fields if field.strip().isdigit()]
    return bool(numbered) and numbered[0].strip() in (b"0", b"1") and _counts_up(numbered)


def find_layout(
    start: list[Row], is_whole_file: bool, options: ReadOptions, notes: Notes
) -> Layout:
    """The one layout that fits the first lines. It settles `notes.shape`."""
    data = [row for row in start if row.kind == "data"]
    if not data:
        if not (written := [row.line for row in start if row.kind != "blank"]):
            raise FrameError("it is empty" if is_whole_file else "it starts with only blank lines")
        raise FrameError(
            f"it holds no frame up to line {written[-1].number}, which is {shown(written[-1].text)}"
        )
    width = Counter(len(row.fields) for row in data[:ROWS_LOOKED_AT]).most_common(1)[0][0]
    usual = (row for row in data if len(row.fields) == width)
    rows = list(itertools.islice(usual, ROWS_LOOKED_AT))
    table = [row.fields for row in rows]
    headed = (
        _headings(row, width) for row in start[: start.index(data[0])] if row.kind == "headings"
    )
    # Columns that are empty at the end of each line still have their headings.
    most = width + (0 if rows[0].line.stamp else MOST_EXTRA_COLUMNS)
    headings = next((fields[:width] for fields in headed if width <= len(fields) <= most), None)
    blocks = list(_block_lengths(start, is_whole_file))

    shapes = possible_shapes(options, notes)
    for height, cells in shapes:
        if columns := find_columns(table, headings, height * cells):
            notes.shape = height, cells
            _check_order(headings, columns, cells)
            return Layout(columns, 1, False, headings, rows)
    for _, cells in shapes:
        if columns := find_columns(table, headings, cells):
            _check_order(headings, columns, cells)
            heights = [height for height, length in shapes if length == cells]
            notes.shape = notes.shape or (_height(blocks, heights), cells)
            return Layout(columns, notes.shape[0], notes.shape[0] in blocks, headings, rows)
    if not notes.shape and width <= _LONGEST_ROW and blocks:
        height = Counter(blocks).most_common(1)[0][0]
        notes.shape = height, width
        return Layout(Columns(0, width, 0), height, True, headings, rows)
    raise FrameError(f"line {rows[0].line.number}: {_misfit(width, shapes, notes)}")


def _headings(row: Row, width: int) -> list[bytes]:
    """Without the "# " that numpy.savetxt puts first, where it would count as one more."""
    fields = row.fields
    is_marked = row.separator == b" " and fields[0] == b"#" and len(fields) > width
    return fields[1:] if is_marked else fields


def _check_order(headings: list[bytes] | None, columns: Columns, row_length: int) -> None:
    """Refuse cells whose headings, such as c7 or r2c5, show one missing or out of order."""
    named = (headings or [])[columns.before :][: columns.cells]
    odd = [heading for heading in named if not re.search(rb"\d", heading)]
    if 0 < len(odd) <= MOST_EXTRA_COLUMNS:
        raise FrameError(f"a cell's column is missing or empty; {shown(odd[0])} is not a cell")
    places = [tuple(map(int, re.findall(rb"\d{1,9}", heading))) for heading in named]
    if len(set(places)) < columns.cells or set(map(len, places)) not in ({1}, {2}):
        return
    if len(places[0]) == 2 and places[0][0] != places[1][0]:
        places = [place[::-1] for place in places]
    if places != sorted(places):
        raise FrameError("the cells' headings are out of order; sort the columns by their numbers")
    if len(places[0]) == 2 and sum(place[0] == places[0][0] for place in places) != row_length:
        raise FrameError(f"the headings do not show rows of {row_length}; check --size and --order")


def _block_lengths(start: list[Row], is_whole_file: bool) -> Iterator[int]:
    """How many lines of data each finished run has."""
    length = 0
    for row in start:
        if row.kind == "data":
            length += 1
        elif length:
            yield length
            length = 0
    if length and is_whole_file:
        yield length


def _height(blocks: list[int], standards: list[int]) -> int:
    """The standard number of lines in a frame, unless the file's blocks plainly have another."""
    if len(standards) > 1:
        standards = [height for height in standards if blocks and not blocks[0] % height]
    if len(standards) != 1:
        raise FrameError("nothing shows how many lines a frame has; pass --size")
    (standard,) = standards
    is_plain = len(blocks) > 1 and len(set(blocks)) == 1 and blocks[0] >= _FEWEST_ROWS
    return blocks[0] if is_plain and blocks[0] % standard else standard


def _misfit(width: int, shapes: list[tuple[int, int]], notes: Notes) -> str:
    for rows, columns in shapes:
        for cells in rows * columns, columns:
            if 0 < width - cells <= MOST_EXTRA_COLUMNS:
                return (
                    f"it has {width} values, and nothing shows which {cells} are the cells; "
                    "add a line of headings, such as time,c1,c2,..."
                )
    if notes.shape is None:
        return no_standard_size(width)
    rows, columns = notes.shape
    return f"it has {width} values, but a frame has {rows * columns} and a row has {columns}"
