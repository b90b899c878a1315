"""Frames as lines of numbers: a frame a line, or a row a line with a blank line after the last."""

import numpy as np
from numpy.typing import NDArray

from smartbed_core.errors import FrameError
from smartbed_ingest.formats.delimited import DelimitedCutter
from smartbed_ingest.formats.interface import MAX_MESSAGE_BYTES, Cutter, Format
from smartbed_ingest.formats.numbers import (
    fields_of,
    read_numbers,
    separator_of,
    shown,
    write_numbers,
)

_CR_TO_LF = bytes.maketrans(b"\r", b"\n")


class TextFormat(Format):
    """Values parted by commas, semicolons, tabs or spaces."""

    def cutter(self) -> Cutter:
        return _RowCutter(self.settings.prefix) if self.settings.line == "row" else _LineCutter()

    def _read(self, message: bytes) -> tuple[NDArray[np.float64], float | None]:
        lines = message.removeprefix(b"\xef\xbb\xbf").strip().splitlines() or [b""]
        count, length = self.cells.runs
        if len(lines) == 1:
            numbers = self._read_line(lines[0])
            if len(numbers) == length and self.settings.line == "frame":
                raise FrameError(
                    f'got a line of {length} values; for a row a line, set line = "row"'
                )
            return numbers, None
        if len(lines) != count:
            raise FrameError(f"got {len(lines)} lines, but a frame has {count}")
        runs = [self._read_line(line) for line in lines]
        for number, run in enumerate(runs, 1):
            if len(run) != length:
                raise FrameError(f"line {number} of a frame has {len(run)} values, not {length}")
        return np.concatenate(runs), None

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


class _LineCutter(DelimitedCutter):
    def __init__(self) -> None:
        super().__init__(b"\n", skip=b" \t")

    def feed(self, chunk: bytes) -> list[bytes | FrameError]:
        return super().feed(chunk.translate(_CR_TO_LF))


class _RowCutter:
    def __init__(self, prefix: str) -> None:
        self._lines = DelimitedCutter(b"\n", skip=None)
        self._row_starts = (
            (prefix.encode(),) if prefix else tuple(bytes([b]) for b in b"0123456789+-.")
        )
        self._block = bytearray()

    def feed(self, chunk: bytes) -> list[bytes | FrameError]:
        found: list[bytes | FrameError] = []
        for line in self._lines.feed(chunk):
            if isinstance(line, FrameError):
                found.append(line)
            elif not (line := line.strip()):
                found += [bytes(self._block)] if self._block else []
                self._block.clear()
            elif len(self._block) + len(line) > MAX_MESSAGE_BYTES:
                found.append(FrameError(f"no blank line came within {MAX_MESSAGE_BYTES} bytes"))
                self._block.clear()
            elif self._block or line.startswith(self._row_starts):
                self._block += line + b"\n"
            else:  # A board's boot text, which must not cost the frame that follows it.
                found.append(FrameError(f"skipped a line that is no row: {shown(line)}"))
        return found

    def pause(self) -> list[bytes | FrameError]:
        return []
