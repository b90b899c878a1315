"""NumPy's .npy and .npz files, read a frame at a time. Nothing is ever unpickled."""

import io
import math
import tokenize
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from smartbed_core.errors import FrameError
from smartbed_ingest.recordings import arrays
from smartbed_ingest.recordings.stored import Field, Notes, ReadOptions, Stored
from smartbed_ingest.recordings.zips import opened_member

MAX_WHOLE_BYTES = 256 * 2**20
"""An array whose frames do not follow each other is read whole, up to this size."""
_MAX_HEADER_BYTES = 10_000
_MAX_ARRAYS = 1000
_LONGEST_FIELD_BYTES = 1024
_FIELDS_AT_ONCE = 1024


class _Header(NamedTuple):
    shape: tuple[int, ...]
    is_fortran: bool
    dtype: np.dtype[Any]


def read_npy(file: io.BufferedReader, options: ReadOptions, notes: Notes) -> Iterator[Stored]:
    """One frame or many, each flat or as rows. A logger may have saved array after array."""

    def frames() -> Iterator[NDArray[Any]]:
        while file.peek(1):
            yield from _frames(file, options, notes)[1]

    yield from arrays.stored_frames(frames(), {}, options, notes)


def read_npz(file: IO[bytes], options: ReadOptions, notes: Notes) -> Iterator[Stored]:
    """The array of frames, with those that hold a value for each frame."""
    with zipfile.ZipFile(file) as archive, ExitStack() as stack:
        members = {m.filename[:-4]: m for m in archive.infolist() if m.filename.endswith(".npy")}
        if len(members) > _MAX_ARRAYS:
            raise FrameError(f"it has {len(members)} arrays; the limit is {_MAX_ARRAYS}")
        shapes = {}
        for name, member in members.items():
            with opened_member(archive, member) as array:
                shapes[name] = _read_header(array).shape

        def opened(name: str) -> IO[bytes]:
            return stack.enter_context(opened_member(archive, members[name]))

        del shapes[name := arrays.choose_array(shapes, options.array)]
        count, frames = _frames(opened(name), options, notes)
        names = arrays.names_beside(shapes, count, options)
        beside = {name: _fields(opened(name)) for name in names}
        yield from arrays.stored_frames(frames, beside, options, notes)


def _read_header(file: IO[bytes]) -> _Header:
    try:
        major, _ = npy.read_magic(file)
        # NumPy would read a header of any stated length before it refused it.
        stated = file.read(2 if major == 1 else 4)
        if (length := int.from_bytes(stated, "little")) > _MAX_HEADER_BYTES:
            raise ValueError(f"its header has {length} bytes; the limit is {_MAX_HEADER_BYTES}")
        read = npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0
        return _Header(*read(io.BytesIO(stated + file.read(length))))
    except (
        ValueError,
        TypeError,
        SyntaxError,
        IndexError,
        RecursionError,
        MemoryError,
        tokenize.TokenError,
    ) as error:
        raise FrameError(f"it is not a NumPy array: {str(error)[:100]}") from None


def _frames(
    file: IO[bytes], options: ReadOptions, notes: Notes
) -> tuple[int, Iterator[NDArray[Any]]]:
    """How many frames the array has, and each in turn."""
    header = _read_header(file)
    arrays.check_numbers(header.dtype)
    is_last = arrays.counts_frames_last(header.shape, options, notes, usually=False)
    if not header.is_fortran and not is_last:
        count, shape = arrays.frames_in(header.shape)
        return count, _streamed(file, header.dtype, count, shape, notes)
    size = math.prod(header.shape) * header.dtype.itemsize
    is_sane = min(header.shape, default=0) > 0 and size <= MAX_WHOLE_BYTES
    if not is_sane or len(data := file.read(size)) < size:
        raise FrameError(
            "an array in Fortran order, or with its frames along the last axis, must be whole and "
            f"at most {MAX_WHOLE_BYTES} bytes; save numpy.ascontiguousarray of it, frames first"
        )
    whole = np.ndarray(header.shape, header.dtype, data, order="F" if header.is_fortran else "C")
    frames = arrays.frames_first(whole, is_last)
    return len(frames), iter(frames)


def _streamed(
    file: IO[bytes], dtype: np.dtype[Any], count: int, shape: arrays.Shape, notes: Notes
) -> Iterator[NDArray[Any]]:
    size = math.prod(shape) * dtype.itemsize
    for number in range(count):
        if len(data := file.read(size)) < size:
            notes.warn(f"it is cut off in frame {number} of {count}")
            return
        yield np.frombuffer(data, dtype).reshape(shape)


def _fields(file: IO[bytes]) -> Iterator[Field]:
    dtype = _read_header(file).dtype
    if dtype.kind not in "iufmMSU" or not 0 < dtype.itemsize <= _LONGEST_FIELD_BYTES:
        yield f"values of type {dtype}"
        return
    while count := len(data := file.read(_FIELDS_AT_ONCE * dtype.itemsize)) // dtype.itemsize:
        if dtype.kind == "U":
            encoding = "utf-32-be" if dtype.byteorder == ">" else "utf-32-le"
            texts = np.frombuffer(data, f"V{dtype.itemsize}", count).tolist()
            yield from (text.decode(encoding, "replace").rstrip("\0") for text in texts)
        else:
            yield from arrays.fields_in(np.frombuffer(data, dtype, count))
