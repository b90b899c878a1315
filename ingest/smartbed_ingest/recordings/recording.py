"""An open recording, whatever its layout."""

import dataclasses
import io
import itertools
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from smartbed_core.errors import FrameError, RecordingError
from smartbed_core.mat import Grid, grid_for
from smartbed_core.settings.beds import MatSettings
from smartbed_ingest.filter import Frames
from smartbed_ingest.recordings.arrays import read_arrays
from smartbed_ingest.recordings.documents import read_json
from smartbed_ingest.recordings.finding import opened_file, split_at
from smartbed_ingest.recordings.kinds import HEAD_BYTES, encoding_of, kind_of
from smartbed_ingest.recordings.matlab import read_mat
from smartbed_ingest.recordings.numpy_files import read_npy, read_npz
from smartbed_ingest.recordings.sensors import SensorChoice
from smartbed_ingest.recordings.stored import Notes, ReadOptions, Stored
from smartbed_ingest.recordings.striping import OrderCheck
from smartbed_ingest.recordings.text import read_text
from smartbed_ingest.recordings.times import Times

_CHUNK_FRAMES = 64
# Enough to see how the times step, at 30 frames a second or in whole minutes at one.
_FRAMES_LOOKED_AT = 64
_BINARY_READERS = {"npy": read_npy, "npz": read_npz, "mat": read_mat}
_Fact = TypeVar("_Fact")
_Item = TypeVar("_Item")


class Chunk(NamedTuple):
    """Some frames that follow each other."""

    frames: Frames
    """(N, rows, columns), not yet oriented."""
    times: NDArray[np.float64]
    """Seconds. They count from the Unix epoch only if the file's own times do."""


class Recording:
    """A recording whose first frames have been read. `chunks` reads it to its end, once."""

    def __init__(
        self,
        name: str,
        frames: Iterator[Stored],
        options: ReadOptions,
        notes: Notes,
        share_done: Callable[[], float] = lambda: 0.0,
    ) -> None:
        self.name = name
        self.share_done = share_done
        """How much of the file has been read, from 0 to 1."""
        self.warnings = notes.warnings
        """Complete once the last chunk has been read."""
        self._options, self._notes = options, notes
        self._fault: RecordingError | None = None
        rest = self._until_fault(SensorChoice(options.sensor).frames(frames))
        if not (start := list(itertools.islice(rest, _FRAMES_LOOKED_AT))):
            raise self._fault or FrameError("; ".join(["it holds no whole frame", *notes.warnings]))
        self._frames = itertools.chain(start, rest)
        self._times = Times(start, options, notes)
        self.has_times = self._times.are_the_files
        self.rate_hz = self._times.rate_hz
        """Of frames that have no times."""
        self.grid = _grid(start[0].values.shape, options, notes)
        self.seen_from = _agreed("--seen-from", options.seen_from, notes.seen_from)
        self.head = _agreed("--head", options.head, notes.head) or "first-row"

    @property
    def mat(self) -> MatSettings:
        """The mat and how it lay. It is an error if nobody has said which side it was seen from."""
        if self.seen_from is None:
            raise RecordingError(
                f"{self.name}: pass --seen-from above or --seen-from below. A mirrored recording "
                "would swap left and right, so there is no default. Seen from above with the head "
                "at the first row, a supine person's left is at the higher column"
            )
        pitch_mm = self.grid.column_pitch_mm, self.grid.row_pitch_mm
        return MatSettings(
            size=self.grid.size, seen_from=self.seen_from, head=self.head, pitch_mm=pitch_mm
        )

    def chunks(self) -> Iterator[Chunk]:
        """The frames in order. Those before a fault are given before its RecordingError."""
        timed = self._until_fault((frame.values, self._times.of(frame)) for frame in self._frames)
        order, check = self._options.order, OrderCheck(self._notes)
        with explained(self.name):
            while part := list(itertools.islice(timed, _CHUNK_FRAMES)):
                frames, times = map(np.array, zip(*part, strict=True))
                if order is None:
                    check.see(frames)
                elif order == "columns":
                    frames = frames.transpose(0, 2, 1).copy()
                yield Chunk(frames, times)
            check.finish()
        if self._fault:
            raise self._fault

    def _until_fault(self, items: Iterator[_Item]) -> Iterator[_Item]:
        try:
            with explained(self.name):
                yield from items
        except RecordingError as fault:
            self._fault = fault


@contextmanager
def open_recording(path: Path, options: ReadOptions | None = None) -> Iterator[Recording]:
    """Open a file, a zip's member (`all.zip/S9/1.txt`) or an npz's array (`all.npz/frames`)."""
    options, name = options or ReadOptions(), str(path)
    for suffix in ".npz", ".mat":
        outer, array = split_at(path, suffix)
        if outer and array:
            path, options = outer, dataclasses.replace(options, array=array)
    with ExitStack() as stack:
        with explained(name):
            notes = Notes(options.stored_shape())
            file, total_bytes = stack.enter_context(opened_file(path))
            frames = _read(file, path.suffix.lower(), options, notes)
            stack.callback(frames.close)

            def share_done() -> float:
                return file.tell() / total_bytes if total_bytes and file.seekable() else 0.0

            recording = Recording(name, frames, options, notes, share_done)
        yield recording


def recording_of(arrays: Mapping[str, NDArray[Any]], options: ReadOptions, name: str) -> Recording:
    """Arrays in memory, read as those of an .npz file are."""
    with explained(name):
        notes = Notes(options.stored_shape())
        return Recording(name, read_arrays(arrays, options, notes), options, notes)


def _read(
    file: io.BufferedReader, suffix: str, options: ReadOptions, notes: Notes
) -> Generator[Stored, None, None]:
    head = file.peek(HEAD_BYTES)[:HEAD_BYTES]
    if (kind := kind_of(head, suffix)) in _BINARY_READERS:
        yield from _BINARY_READERS[kind](file, options, notes)
        return
    # Other characters, as in a title, are kept as U+FFFD.
    text = io.TextIOWrapper(file, encoding_of(head), "replace")
    try:
        yield from (read_json if kind == "json" else read_text)(text, options, notes)
    finally:
        text.detach()  # The file is the caller's to close.


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Make each fault of reading a RecordingError that names the recording."""
    try:
        yield
    except FrameError as error:
        raise RecordingError(f"{name}: {error}") from None
    except OSError as error:
        raise RecordingError(f"{name}: {error.strerror or error}") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError) as error:
        raise RecordingError(f"{name} is damaged or cut off: {error}") from error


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
