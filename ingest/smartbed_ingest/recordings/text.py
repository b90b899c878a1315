"""Text files with a frame a line or a row a line, makers' exports among them."""

import io
import itertools
import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from smartbed_core.errors import FrameError
from smartbed_ingest.formats.cells import pressures
from smartbed_ingest.formats.numbers import is_number, shown
from smartbed_ingest.recordings.labels import Labels
from smartbed_ingest.recordings.layout import Layout, Row, classify, find_layout
from smartbed_ingest.recordings.lines import Line, Spelling, read_lines
from smartbed_ingest.recordings.sensors import SensorChoice
from smartbed_ingest.recordings.stored import Extras, Notes, ReadOptions, Stored, stored_frame

_LINES_LOOKED_AT = 1000
_BYTES_LOOKED_AT = 400_000
_MOST_LINES_BETWEEN = 100_000


def read_text(file: io.TextIOWrapper, options: ReadOptions, notes: Notes) -> Iterator[Stored]:
    """The frames of a text file. Its first lines settle the layout; the rest must keep to it."""
    rows = SensorChoice(options.sensor).rows(_classified(read_lines(file)))
    start, is_whole_file = _start_of(rows)
    header = Labels(notes)
    for row in itertools.takewhile(lambda row: row.kind != "data", start):
        if row.kind == "label":
            header.read(row.label)
    layout = find_layout(start, is_whole_file, options, notes)
    notes.has_rows |= layout.lines_a_frame > 1
    reader = _Reader(layout, options, notes)
    for row in itertools.chain(start, rows):
        if frame := reader.take(row):
            yield frame
    if frame := reader.finish():
        yield frame


def _classified(lines: Iterator[Line]) -> Iterator[Row]:
    last_data = 0
    for line in lines:
        try:
            row = classify(line)
        except FrameError as error:
            raise FrameError(f"line {line.number}: {error}") from None
        if row.kind == "data":
            last_data = line.number
        elif line.number - last_data > _MOST_LINES_BETWEEN:
            raise FrameError(
                f"more than the limit of {_MOST_LINES_BETWEEN} lines after line {last_data} "
                "hold no frame"
            )
        yield row


def _start_of(rows: Iterator[Row]) -> tuple[list[Row], bool]:
    start, size = [], 0
    for row in rows:
        start.append(row)
        size += len(row.text)
        if len(start) == _LINES_LOOKED_AT or size > _BYTES_LOOKED_AT:
            return start, False
    return start, True


class _Reader:
    def __init__(self, layout: Layout, options: ReadOptions, notes: Notes) -> None:
        self._layout, self._options, self._notes = layout, options, notes
        self._labels = Labels(notes)
        self._spelling = Spelling(options.decimal)
        columns = layout.columns
        for row in layout.first_rows:
            self._spelling.learn(columns.split(row.text, row.separator)[0], row.separator)
        self._names = columns.names(layout.headings)
        self._rows: list[NDArray[np.float64]] = []
        self._first_line = 0
        self._extras: Extras = {}
        self._frames = 0
        self._titles: set[bytes] = set()
        self._is_first_line = layout.lines_a_frame == 1
        self._blank_in_frame: int | None = None
        self._in_doubt: Stored | None = None
        """A frame with a blank line in it. It is whole only if its block ends with it."""
        self._unless_last: tuple[str, str] | None = None
        """An error if more data follows, and the warning to give if none does."""

    def take(self, row: Row) -> Stored | None:
        """The frame that this line completes."""
        if row.kind != "data":
            self._take_other(row)
            in_doubt, self._in_doubt = self._in_doubt, None
            return in_doubt
        if self._in_doubt:
            raise FrameError(
                f"line {self._blank_in_frame}: the frame from line {self._first_line} ends there, "
                f"before all of its {self._layout.lines_a_frame} rows"
            )
        if self._unless_last:
            raise FrameError(self._unless_last[0])
        if not self._rows:
            self._first_line = row.line.number
        try:
            self._take_data(row)
        except FrameError as error:
            fault = f"line {row.line.number}: {error}"
            is_short = len(row.fields) < sum(self._layout.columns)
            if self._is_first_line and (is_short or not any(map(is_number, row.fields))):
                self._notes.warn(f"{fault}. This first line was left out, as cut off or of units")
                return None
            if not is_short and (row.line.is_ended or is_number(row.fields[-1])):
                raise FrameError(fault) from None
            self._unless_last = fault, self._cut_off()
            return None
        finally:
            self._is_first_line = False
        if len(self._rows) < self._layout.lines_a_frame:
            return None
        rows, self._rows = self._rows, []
        self._frames += 1
        numbers = rows[0] if len(rows) == 1 else np.concatenate(rows)
        place = f"line {self._first_line}"
        frame = stored_frame(numbers, self._extras, place, self._options, self._notes)
        if not self._layout.is_in_blocks or (self._blank_in_frame or 0) < self._first_line:
            return frame
        self._in_doubt = frame
        return None

    def finish(self) -> Stored | None:
        """Report what was left over at the end of the file, and give a frame that was held."""
        if self._rows and not self._frames:
            raise FrameError(
                f"it holds no whole frame, only {len(self._rows)} of {self._layout.lines_a_frame} "
                "rows; it is cut off, or needs --size"
            )
        if self._rows and self._blank_in_frame and not self._layout.is_in_blocks:
            raise FrameError(
                f"line {self._blank_in_frame} is blank in the middle of a frame, and "
                f"{len(self._rows)} rows are left over; is a row missing, or is --size needed?"
            )
        if self._unless_last or self._rows:
            self._notes.warn(self._unless_last[1] if self._unless_last else self._cut_off())
        return self._in_doubt

    def _take_data(self, row: Row) -> None:
        columns = self._layout.columns
        text, extras = columns.split(row.text, row.separator)
        if self._labels.is_tekscan:
            text = text.replace(b"B", b"0")  # Where the sensor has no cell.
        numbers = self._spelling.read(text, row.separator)
        if len(numbers) != columns.cells:
            raise FrameError(
                f"it has {len(row.fields)} values, but other lines have {sum(columns)}"
            )
        if self._layout.lines_a_frame > 1 and not np.isfinite(numbers).all():
            pressures(numbers)  # Now, while the line is known.
        if not self._rows:
            if extras:
                self._labels.extras.update(
                    zip(self._names, map(bytes.decode, extras), strict=False)
                )
            if row.line.stamp:
                self._labels.extras["the time before each line"] = row.line.stamp
            self._extras, self._labels.extras = self._labels.extras, {}
        self._rows.append(numbers)

    def _take_other(self, row: Row) -> None:
        number = row.line.number
        if row.kind == "label":
            try:
                self._labels.read(row.label)
            except FrameError as error:
                raise FrameError(f"line {number}: {error}") from None
        if self._unless_last:
            return
        if self._rows and row.kind == "blank":
            self._blank_in_frame = number
        elif self._rows:
            fault = (
                f"line {number}: the frame from line {self._first_line} ends after "
                f"{len(self._rows)} of its {self._layout.lines_a_frame} rows"
            )
            self._unless_last = fault, self._cut_off()
        elif row.kind != "blank":
            self._take_between_frames(row)

    def _take_between_frames(self, row: Row) -> None:
        number, fields = row.line.number, row.fields
        if row.kind == "headings" and all(field.strip().isdigit() for field in fields):
            self._notes.warn(f"line {number} counts up by one, so it was taken for headings")
        # A title that stood above the first frame may stand above the others, with other numbers.
        title = re.sub(rb"\d+", b"0", row.text)
        if not self._frames:
            self._titles.add(title)
        is_expected = row.text.startswith(b"#") or title in self._titles
        is_frame_wide = len(fields) == sum(self._layout.columns)
        if is_expected or (self._layout.lines_a_frame > 1 and not is_frame_wide):
            return
        fault = f"line {number} is not a frame: {shown(row.line.text)}"
        self._unless_last = fault, f"{fault}. It is cut off or a footer, and was left out"

    def _cut_off(self) -> str:
        warning = f"the last frame, from line {self._first_line}, is cut off and was left out"
        if self._layout.lines_a_frame == 1 or self._layout.is_in_blocks:
            return warning
        return f"{warning}; if a row is missing earlier instead, the frames after it are shifted"
