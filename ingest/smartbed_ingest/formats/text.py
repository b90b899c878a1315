"""Frames as lines of numbers: a frame a line, or a row a line."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from smartbed_core.errors import FrameError
from smartbed_ingest.formats.delimited import DelimitedCutter, LineCutter
from smartbed_ingest.formats.interface import MAX_MESSAGE_BYTES, PADDING, Cutter, Format
from smartbed_ingest.formats.numbers import (
    FEWEST_IN_A_ROW,
    fields_of,
    is_number,
    read_numbers,
    separator_of,
    shown,
    write_numbers,
)

_FIELDS_LOOKED_AT = 8
_LONGEST_ROW_BYTES = 4096
_MOST_LINES = 1024  # Looking for rows among more would hold up every other bed.


class TextFormat(Format):
    """Values parted by commas, semicolons, tabs or spaces."""

    def cutter(self) -> Cutter:
        if self.settings.line == "frame":
            return LineCutter()
        return _RowCutter(self.cells.runs[0], self._is_row)

    def _read(self, message: bytes) -> tuple[NDArray[np.float64], float | None]:
        lines = message.removeprefix(b"\xef\xbb\xbf").strip(PADDING).splitlines() or [b""]
        if 1 < len(lines) <= _MOST_LINES:
            lines = list(filter(self._is_row, lines)) or lines
        count, length = self.cells.runs
        if len(lines) == 1:
            numbers = self._read_line(lines[0])
            if len(numbers) == length and self.settings.line == "frame":
                raise FrameError(
                    f'got a line of {length} values; for a row a line, set line = "row"'
                )
            if len(numbers) < FEWEST_IN_A_ROW < count * length:
                raise FrameError(f"got {shown(lines[0])}, which is no frame")
            return numbers, None
        if len(lines) != count:
            raise FrameError(f"got {len(lines)} lines, but a frame has {count}")
        runs = [self._read_line(line) for line in lines]
        for number, run in enumerate(runs, 1):
            if len(run) != length:
                raise FrameError(f"line {number} of a frame has {len(run)} values, not {length}")
        return np.concatenate(runs), None

    def _is_row(self, line: bytes) -> bool:
        """Tell a row, even a spoilt one, from a title or a board's boot text."""
        prefix = self.settings.prefix.encode()
        fields = fields_of(rest := line[len(prefix) : _LONGEST_ROW_BYTES], separator_of(rest))
        cells = fields[self.settings.skip_before :][:_FIELDS_LOOKED_AT]
        enough = min(_FIELDS_LOOKED_AT, self.cells.runs[1]) / 2
        return line.startswith(prefix) and sum(map(is_number, cells)) > enough

    def _read_line(self, line: bytes) -> NDArray[np.float64]:
        settings = self.settings
        if not line.startswith(prefix := settings.prefix.encode()):
            raise FrameError(f"{shown(line)} does not start with {settings.prefix!r}")
        line = line[len(prefix) :].strip()
        separator = separator_of(line)
        if settings.skip_before or settings.skip_after:
            fields = fields_of(line, separator)
            line = separator.join(fields[settings.skip_before : -settings.skip_after or None])
        return read_numbers(line, separator)

    def _write(self, numbers: NDArray[np.float32], time: float | None) -> bytes:
        settings = self.settings
        by_row = settings.line == "row"
        start, end = settings.prefix + "0," * settings.skip_before, ",0" * settings.skip_after
        runs = numbers.reshape(self.cells.runs if by_row else (1, -1))
        lines = "".join(f"{start}{write_numbers(run)}{end}\n" for run in runs)
        return (lines + "\n" * by_row).encode()


class _RowCutter:
    """A frame's rows end at a line that is no row, or at a pause once they are all there."""

    def __init__(self, count: int, is_row: Callable[[bytes], bool]) -> None:
        self._count, self._is_row = count, is_row
        self._lines = DelimitedCutter(b"\n", skip=None)
        self._rows: list[bytes] = []
        self._size = 0
        self._follows_an_end = False
        self._since_pause = 0

    def feed(self, chunk: bytes) -> list[bytes | FrameError]:
        found: list[bytes | FrameError] = []
        for line in self._lines.feed(chunk):
            if isinstance(line, FrameError):
                found.append(line)
            elif not self._is_row(line := line.strip(PADDING)):
                if rows := self._take(is_end=True):
                    found.append(b"\n".join(rows))
            elif self._size + len(line) > MAX_MESSAGE_BYTES or len(self._rows) > 4 * self._count:
                count = len(self._take(is_end=False))
                found.append(FrameError(f"no blank line, title or pause came in {count} rows"))
            else:
                self._rows.append(line)
                self._size += len(line)
                self._since_pause += 1
        return found

    def pause(self) -> list[bytes | FrameError]:
        burst, self._since_pause = self._since_pause, 0
        if burst == self._count or (self._follows_an_end and len(self._rows) == self._count):
            return [b"\n".join(self._take(is_end=False)[-self._count :])]
        return []

    def _take(self, is_end: bool) -> list[bytes]:
        rows, self._rows = self._rows, []
        self._size, self._since_pause, self._follows_an_end = 0, 0, is_end
        return rows
