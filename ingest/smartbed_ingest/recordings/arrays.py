"""Arrays of frames with the arrays that go with them, from NumPy, MATLAB or a caller."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smartbed_core.errors import FrameError
from smartbed_ingest.formats.numbers import FEWEST_IN_A_ROW, MAX_VALUES
from smartbed_ingest.recordings.columns import MOST_EXTRA_COLUMNS, ROWS_LOOKED_AT, find_columns
from smartbed_ingest.recordings.stored import (
    Field,
    Notes,
    ReadOptions,
    Stored,
    possible_shapes,
    stored_frame,
)
from smartbed_ingest.recordings.times import is_time_name

Shape = tuple[int, ...]

LONGEST_SIDE = 256
_FRAME_NAMES = ("frames", "pressure")
_MOST_BESIDE = 16


def choose_array(shapes: Mapping[str, Shape], wanted: str | None) -> str:
    """The array of that name, else `frames` or `pressure`, else the only one of frames."""
    if wanted is not None:
        if wanted not in shapes:
            raise FrameError(f"it has no array {wanted}, only {_listed(shapes)}")
        return wanted
    sides = {name: _sides(shape) for name, shape in shapes.items() if not is_time_name(name)}
    named = [name for name in _FRAME_NAMES if name in shapes]
    grids = [name for name, sizes in sides.items() if sum(n >= FEWEST_IN_A_ROW for n in sizes) > 1]
    grids = [name for name in grids if sides[name][-1] > 3] or grids  # Not joints.
    large = [name for name, sizes in sides.items() if math.prod(sizes) > LONGEST_SIDE]
    candidates = named or grids or large or list(shapes)
    if not candidates:
        raise FrameError("it holds no array of numbers")
    if len(candidates) > 1:
        raise FrameError(
            f"it has {len(candidates)} arrays that could be frames ({_listed(candidates)}); "
            f"choose one, as with --array {candidates[0][:60]}"
        )
    return candidates[0]


def _listed(names: Iterable[str]) -> str:
    return ", ".join(names)[:300]


def _sides(shape: Shape) -> Shape:
    return tuple(side for side in shape if side != 1)


def counts_frames_last(shape: Shape, options: ReadOptions, notes: Notes, usually: bool) -> bool:
    """Whether the last axis counts the frames, as is usual in MATLAB."""
    grids = possible_shapes(options, notes)
    frames = {*grids, *((math.prod(grid),) for grid in grids)}
    sides = _sides(shape)
    if len(sides) < 2 or {sides, sides[1:]} & frames:
        return False
    if not (usually or options.order) and sides[:-1] in frames and sides[:0:-1] in frames:
        raise FrameError(
            f"in an array of shape {shape}, either end could count the frames; pass --order rows "
            "if it is the last, or --order columns if it is the first"
        )
    if len(sides) != 3:
        return sides[:-1] in frames
    is_transposed = sides[1::-1] in frames and sides[:0:-1] not in frames and not options.pitch_mm
    return sides[:-1] in frames or sides[2] > LONGEST_SIDE or is_transposed or usually


def frames_in(shape: Shape) -> tuple[int, Shape]:
    """The number of frames along the first axis, and the shape of one."""
    sides = _sides(shape)
    is_one_frame = len(sides) == 1 or (len(sides) == 2 and sides[1] <= LONGEST_SIDE)
    count, frame = (1, sides) if is_one_frame or not sides else (sides[0], sides[1:])
    if len(frame) not in (1, 2) or min(shape) < 0 or not 0 < math.prod(frame) <= MAX_VALUES:
        raise FrameError(f"an array of shape {shape} is not frames by rows by columns")
    return count, frame


def check_numbers(dtype: np.dtype[Any]) -> None:
    """Refuse an array of anything but numbers."""
    if dtype.kind not in "iuf":
        raise FrameError(f"the array holds {dtype}, not numbers")


def frames_first(array: NDArray[Any], is_last: bool) -> NDArray[Any]:
    """A view of the array with a frame for each index of its first axis."""
    check_numbers(array.dtype)
    if is_last:
        array = np.moveaxis(array.squeeze(), -1, 0)
    count, frame = frames_in(array.shape)
    return array.reshape(count, *frame)


def names_beside(shapes: Mapping[str, Shape], count: int, options: ReadOptions) -> list[str]:
    """The arrays that have one value, or one for each frame. Those named as times come first."""
    names = sorted(shapes, key=lambda name: not is_time_name(name))
    fitting = [name for name in names if _sides(shapes[name]) in ((), (count,))]
    misfits = [name for name in names if is_time_name(name) and name not in fitting]
    is_timed = any(is_time_name(name) and _sides(shapes[name]) for name in fitting)
    if misfits and not is_timed and not options.ignore_times:
        raise FrameError(
            f"{misfits[0]} has the shape {shapes[misfits[0]]}, not one time for each of "
            f"{count} frames; mend it, or pass --ignore-times"
        )
    return fitting[:_MOST_BESIDE]


def fields_in(values: NDArray[Any]) -> Iterator[Field]:
    """An array's values as plain numbers, text and datetimes."""
    if values.dtype.kind in "mM":
        values = values.astype(f"{values.dtype.kind}8[us]")
    return map(as_field, values.ravel().tolist())


def as_field(value: object) -> Field:
    """A value that stands beside a frame."""
    if isinstance(value, int | float | datetime | timedelta):
        return value
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def stored_frames(
    frames: Iterable[NDArray[Any]],
    beside: Mapping[str, Iterator[Field]],
    options: ReadOptions,
    notes: Notes,
) -> Iterator[Stored]:
    """Each frame with the next value of every array beside it."""
    for number, (frame, extras) in enumerate(_without_extra_columns(frames, options, notes)):
        if frame.ndim == 2:
            notes.state_shape(*frame.shape)
        with np.errstate(invalid="ignore", over="ignore"):  # These are refused by name later.
            numbers = frame.astype(np.float64)
        extras |= {key: at for key, each in beside.items() if (at := next(each, None)) is not None}
        if not number:
            for name, field in extras.items():
                notes.state_number(name, field if isinstance(field, int | float) else 0)
        yield stored_frame(numbers, extras, f"frame {number}", options, notes)


def _without_extra_columns(
    frames: Iterable[NDArray[Any]], options: ReadOptions, notes: Notes
) -> Iterator[tuple[NDArray[Any], dict[str, Field]]]:
    """The cells and the other columns of a matrix such as MATLAB's `[t P]`, told as in text."""
    start = list(itertools.islice(rest := iter(frames), ROWS_LOOKED_AT))
    is_matrix = len({frame.shape for frame in start}) == 1 and start[0].ndim == 1
    columns = None
    for cells in map(math.prod, possible_shapes(options, notes)):
        if is_matrix and 0 < start[0].size - cells <= MOST_EXTRA_COLUMNS:
            columns = find_columns([frame.astype("S").tolist() for frame in start], None, cells)
    for frame in itertools.chain(start, rest):
        if columns and frame.shape == start[0].shape:
            extras = zip(columns.names(None), fields_in(frame[columns.extra_places]), strict=True)
            yield frame[columns.before :][: columns.cells], dict(extras)
        else:
            yield frame, {}


def read_arrays(
    arrays: Mapping[str, NDArray[Any]], options: ReadOptions, notes: Notes, is_matlab: bool = False
) -> Iterator[Stored]:
    """The frames among arrays that are in memory, or mapped into it."""
    shapes = {name: array.shape for name, array in arrays.items()}
    name = choose_array(shapes, options.array)
    shape = shapes.pop(name)
    timed: Sequence[Shape] = [_sides(shapes[other]) for other in shapes if is_time_name(other)]
    is_last = counts_frames_last(shape, options, notes, is_matlab and shape[:1] not in timed)
    frames = frames_first(arrays[name], is_last)
    beside = {
        other: fields_in(arrays[other]) for other in names_beside(shapes, len(frames), options)
    }
    return stored_frames(frames, beside, options, notes)
