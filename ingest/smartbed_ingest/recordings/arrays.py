"""NumPy's .npy and .npz files, read a frame at a time. Nothing is ever unpickled."""

import io
import math
import tokenize
import zipfile
from collections.abc import Generator, Iterator
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from smartbed_core.errors import FrameError
from smartbed_ingest.formats.numbers import FEWEST_IN_A_ROW, MAX_VALUES, read_time
from smartbed_ingest.recordings.stored import Notes, ReadOptions, Stored, stored_frame

MAX_WHOLE_BYTES = 256 * 2**20
"""An array in Fortran order cannot be streamed, so it is read whole, up to this size."""
_LONGEST_SIDE = 256
_FRAME_NAMES = ("frames", "pressure")
_TIME_NAMES = ("times", "time", "timestamps")


class _Header(NamedTuple):
    shape: tuple[int, ...]
    is_fortran: bool
    dtype: np.dtype[Any]


def read_npy(
    file: IO[bytes], options: ReadOptions, notes: Notes, times: Iterator[float | None] | None = None
) -> Generator[Stored, None, None]:
    """One frame or many, each flat or as rows."""
    header = _read_header(file)
    count, frame_shape = _frames_in(header.shape)
    if len(frame_shape) == 2:
        notes.state_shape(*frame_shape)
    for number, values in enumerate(_items(file, header, count, notes)):
        time = next(times, None) if times else None
        yield stored_frame(values, time, f"frame {number}", options, notes)


def read_npz(
    file: IO[bytes], options: ReadOptions, notes: Notes, name: str | None = None
) -> Generator[Stored, None, None]:
    """The array of that name, else `frames` or `pressure`, else the only one of frames."""
    with zipfile.ZipFile(file) as archive:
        headers = {}
        for member in archive.infolist():
            if member.flag_bits & 1:
                raise FrameError("it is locked with a password")
            if member.filename.endswith(".npy"):
                with archive.open(member) as array:
                    headers[member.filename.removesuffix(".npy")] = _read_header(array)
        name = name or _choose(headers)
        if name not in headers:
            raise FrameError(f"it has no array {name}, only {', '.join(headers)}")
        count, _ = _frames_in(headers[name].shape)
        timed = next((key for key in _TIME_NAMES if key in headers), None)
        if timed and headers[timed].shape != (count,) and not options.ignore_times:
            raise FrameError(f"{timed} is not one time for each frame; pass --ignore-times")
        times = _times(archive, timed) if timed and not options.ignore_times else None
        with archive.open(f"{name}.npy") as array:
            yield from read_npy(array, options, notes, times)


def _choose(headers: dict[str, _Header]) -> str:
    named = [name for name in _FRAME_NAMES if name in headers]
    large = [
        name
        for name, header in headers.items()
        if len(header.shape) > 1 and header.shape[-1] >= FEWEST_IN_A_ROW
    ]
    if len(candidates := named or large or list(headers)) != 1:
        raise FrameError(
            f"it has {len(candidates)} arrays that could be frames ({', '.join(candidates)}); "
            "name one after the file, as in recording.npz/NAME"
        )
    return candidates[0]


def _times(archive: zipfile.ZipFile, name: str) -> Iterator[float | None]:
    with archive.open(f"{name}.npy") as file:
        header = _read_header(file)
        if header.dtype.kind not in "iufMU" or not 0 < header.dtype.itemsize <= 1024:
            return
        while len(data := file.read(header.dtype.itemsize)) == header.dtype.itemsize:
            if header.dtype.kind == "U":
                yield read_time(data.decode("utf-32-le", "replace").rstrip("\0"))
            elif header.dtype.kind == "M":
                moment = np.frombuffer(data, header.dtype).astype("datetime64[us]")
                yield None if np.isnat(moment)[0] else int(moment.view(np.int64)[0]) / 1e6
            else:
                yield read_time(float(np.frombuffer(data, header.dtype)[0]))


def _read_header(file: IO[bytes]) -> _Header:
    try:
        major, _ = npy.read_magic(file)
        read = npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0
        return _Header(*read(file))
    except (ValueError, TypeError, SyntaxError, IndexError, tokenize.TokenError) as error:
        raise FrameError(f"it is not a NumPy array: {str(error)[:100]}") from None


def _frames_in(shape: tuple[int, ...]) -> tuple[int, tuple[int, ...]]:
    """The number of frames, and the shape of one."""
    sides = tuple(side for side in shape if side != 1)
    is_one_frame = len(sides) == 1 or (len(sides) == 2 and sides[1] <= _LONGEST_SIDE)
    count, frame = (1, sides) if is_one_frame or not sides else (sides[0], sides[1:])
    if len(frame) not in (1, 2) or min(shape) < 0 or not 0 < math.prod(frame) <= MAX_VALUES:
        raise FrameError(f"an array of shape {shape} is not frames by rows by columns")
    return count, frame


def _items(
    file: IO[bytes], header: _Header, count: int, notes: Notes
) -> Iterator[NDArray[np.float64]]:
    if header.dtype.kind not in "iuf":
        raise FrameError(f"the array holds {header.dtype}, not numbers")
    total_bytes = math.prod(header.shape) * header.dtype.itemsize
    if header.is_fortran:
        if total_bytes > MAX_WHOLE_BYTES or len(data := file.read(total_bytes)) < total_bytes:
            raise FrameError(
                f"an array in Fortran order must be whole and at most {MAX_WHOLE_BYTES} bytes; "
                "save numpy.ascontiguousarray of it"
            )
        file = io.BytesIO(np.ndarray(header.shape, header.dtype, data, order="F").tobytes())
    for number in range(count):
        if len(data := file.read(total_bytes // count)) < total_bytes // count:
            notes.warn(f"it is cut off in frame {number} of {count}")
            return
        with np.errstate(invalid="ignore", over="ignore"):  # These are refused by name later.
            values = np.frombuffer(data, header.dtype).astype(np.float64)
        yield values
