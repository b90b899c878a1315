"""An open recording, whatever its layout."""

import itertools
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import IO, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from smartbed_core.errors import FrameError, RecordingError
from smartbed_core.mat import Grid, grid_for
from smartbed_core.settings.beds import MatSettings
from smartbed_ingest.filter import Frames
from smartbed_ingest.recordings.arrays import read_npy, read_npz
from smartbed_ingest.recordings.documents import read_json, read_json_lines
from smartbed_ingest.recordings.finding import opened_file, split_at
from smartbed_ingest.recordings.stored import Notes, ReadOptions, Stored
from smartbed_ingest.recordings.text import read_text

_CHUNK_FRAMES = 64
_READERS: dict[str, Callable[[IO[bytes], ReadOptions, Notes], Generator[Stored, None, None]]] = {
    ".npy": read_npy,
    ".npz": read_npz,
    ".json": read_json,
    ".jsonl": read_json_lines,
    ".ndjson": read_json_lines,
}
_Fact = TypeVar("_Fact")


class Chunk(NamedTuple):
    """Some frames that follow each other."""

    frames: Frames
    """(N, rows, columns), not yet oriented."""
    times: NDArray[np.float64]
    """Seconds. They count from the Unix epoch only if the file's own times do."""


class Recording:
    """A recording whose first frame has been read. `chunks` reads it to its end, once."""

    def __init__(
        self,
        path: Path,
        file: IO[bytes],
        total_bytes: int,
        frames: Iterator[Stored],
        options: ReadOptions,
        notes: Notes,
    ) -> None:
        self.path = path
        self.total_bytes = total_bytes
        self.warnings = notes.warnings
        """Complete once the last chunk has been read."""
        self._file = file
        self._options = options
        if (first := next(frames, None)) is None:
            raise FrameError("; ".join(["it holds no whole frame", *notes.warnings]))
        self._frames = itertools.chain([first], frames)
        self.has_times = first.time is not None and not options.ignore_times
        self.grid = _grid(first.values.shape, options, notes)
        self.seen_from = _agreed("--seen-from", options.seen_from, notes.seen_from)
        self.head = _agreed("--head", options.head, notes.head) or "first-row"

    @property
    def done_bytes(self) -> int:
        """How much of `total_bytes` has been read."""
        return self._file.tell() if self._file.seekable() else 0

    @property
    def mat(self) -> MatSettings:
        """The mat and how it lay. It is an error if nobody has said which side it was seen from."""
        if self.seen_from is None:
            raise RecordingError(
                f"{self.path}: pass --seen-from above or --seen-from below. A mirrored recording "
                "would swap left and right, so there is no default. Seen from above with the head "
                "at the first row, a supine person's left is at the higher column"
            )
        pitch_mm = self.grid.column_pitch_mm, self.grid.row_pitch_mm
        return MatSettings(
            size=self.grid.size, seen_from=self.seen_from, head=self.head, pitch_mm=pitch_mm
        )

    def chunks(self) -> Iterator[Chunk]:
        """The frames in order. Those before a fault are given before its RecordingError."""
        frames: list[Frames] = []
        times: list[float] = []
        fault = None
        try:
            with _explained(self.path):
                for values, time in self._timed_frames():
                    frames.append(values.T if self._options.order == "columns" else values)
                    times.append(time)
                    if len(frames) == _CHUNK_FRAMES:
                        yield Chunk(np.array(frames), np.array(times))
                        frames, times = [], []
        except RecordingError as error:
            fault = error
        if frames:
            yield Chunk(np.array(frames), np.array(times))
        if fault:
            raise fault

    def _timed_frames(self) -> Iterator[tuple[Frames, float]]:
        last = -np.inf
        for number, (values, time, place) in enumerate(self._frames):
            if not self.has_times:
                time = number / self._options.rate_hz
            elif time is None or time < last:
                fault = "is missing or unreadable" if time is None else "runs backwards"
                raise FrameError(f"{place}: the time {fault}; mend it, or pass --ignore-times")
            last = time
            yield values, time


@contextmanager
def open_recording(path: Path, options: ReadOptions | None = None) -> Iterator[Recording]:
    """Open a file, a zip's member (`all.zip/S9/1.txt`) or an npz's array (`all.npz/frames`)."""
    options = options or ReadOptions()
    with ExitStack() as stack:
        with _explained(path):
            notes = Notes(options.stored_shape())
            npz, array = split_at(path, ".npz")
            file, total_bytes = stack.enter_context(opened_file(npz or path))
            if array:
                frames = read_npz(file, options, notes, array)
            else:
                frames = _READERS.get(path.suffix.lower(), read_text)(file, options, notes)
            stack.enter_context(closing(frames))
            recording = Recording(path, file, total_bytes, frames, options, notes)
        yield recording


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except FrameError as error:
        raise RecordingError(f"{path}: {error}") from None
    except OSError as error:
        raise RecordingError(f"{path}: {error.strerror or error}") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError) as error:
        raise RecordingError(f"{path} is damaged or cut off: {error}") from error


def _grid(shape: tuple[int, ...], options: ReadOptions, notes: Notes) -> Grid:
    is_swapped = options.order == "columns"
    rows, columns = shape[::-1] if is_swapped else shape
    stated_mm = notes.pitch_mm[::-1] if is_swapped and notes.pitch_mm else notes.pitch_mm
    pitch_mm = options.pitch_mm or stated_mm
    if columns > rows and (not isinstance(pitch_mm, tuple) or pitch_mm[0] == pitch_mm[1]):
        raise FrameError(
            f"its frames have {rows} rows of {columns} values, so the bed lies sideways in them; "
            f"pass --order {'rows' if is_swapped else 'columns'} to swap rows and columns"
        )
    try:
        return grid_for(columns, rows, pitch_mm)
    except ValueError as error:
        raise FrameError(str(error).replace("pitch_mm", "--pitch")) from None


def _agreed(option: str, given: _Fact | None, stated: _Fact | None) -> _Fact | None:
    if given and stated and given != stated:
        raise FrameError(f"it was recorded with {option} {stated}, not {given}")
    return given or stated
