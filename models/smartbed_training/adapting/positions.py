"""From a folder of recordings to the distinct positions that a person held in them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from smartbed_core.errors import RecordingError
from smartbed_core.pose import Posture
from smartbed_ingest.colour import FLOOR_QUANTILE, TOP_QUANTILE
from smartbed_ingest.preparing import Prepared, prepare_recording, prepare_stills
from smartbed_ingest.recordings import ReadOptions, find_recordings
from smartbed_training.adapting.people import LABELS, Position, person_named_in, postures_in
from smartbed_training.datasets import Clip
from smartbed_training.recordings import read_oriented

NEAR_COPY = 0.95
"""The correlation between two pictures above which they show the same position."""

_SAME_PICTURE = 0.99
_MOST_FRAMES = 3000
_FRAMES_OF_A_POSITION = 6
_LEAST_SHARE_OF_A_BODY = 0.2


def posture_named_in(name: Path) -> Posture:
    """The one posture among the words of a path, such as `left/2.csv` or `supine-3.jsonl`."""
    named = postures_in(str(name))
    if len(named) != 1:
        raise RecordingError(
            f"{name} names {' and '.join(named) or 'no posture'}; its name or its folder's must "
            f"hold just one of {', '.join(LABELS)}"
        )
    return named[0]


def read_positions(
    folder: Path, options: ReadOptions, warn: Callable[[str], None]
) -> list[Position]:
    """Every position that was held still in a folder or zip of recordings."""
    paths = find_recordings(folder)
    if paths == [folder]:
        fault = "is one recording" if folder.exists() else "does not exist"
        raise RecordingError(f"{folder} {fault}; give a folder or zip of them, named by posture")
    postures = [posture_named_in(path.relative_to(folder)) for path in paths]
    frames: list[Clip] = []
    for path, posture in zip(paths, postures, strict=True):
        values, grid = read_oriented(path, options)
        if frames and grid != frames[0].grid:
            raise RecordingError(
                f"{path} is of a {grid.size} mat and {frames[0].name} of another size or pitch; "
                "adapt to one mat at a time"
            )
        whole = Clip(str(path), person_named_in(path.relative_to(folder)), grid, values, posture)
        if not (still := _still_frames(whole, max(1, _MOST_FRAMES // len(paths)))):
            warn(f"{path} is left out: its picture never holds still")
        frames += still
    frames = frames and _with_a_body(frames, warn)
    return positions_of(frames) if frames else []


def positions_of(frames: Sequence[Clip]) -> list[Position]:
    """Group one person's near copies of a posture, whatever files they came from."""
    pictures = _pictures(
        prepare_stills(np.concatenate([each.frames for each in frames]), frames[0].grid)
    )
    likeness = pictures @ pictures.T
    postures, people = np.array([(str(each.posture), each.person) for each in frames]).T
    same_posture = postures[:, None] == postures
    # On a coarse mat, a person's back and front can be near copies, so a clash takes more.
    if len(clashes := np.argwhere((likeness > _SAME_PICTURE) & ~same_posture)):
        first, second = (frames[index].name for index in clashes[0])
        raise RecordingError(
            f"{first} and {second} show nearly the same picture under different "
            "postures; mend the name, or record each only once the person has settled"
        )
    linked = (likeness > NEAR_COPY) & same_posture & (people[:, None] == people)
    _, groups = connected_components(linked, directed=False)
    members = (list(compress(frames, groups == group)) for group in np.unique(groups))
    return [[each[i] for i in _evenly(len(each), _FRAMES_OF_A_POSITION)] for each in members]


def _still_frames(whole: Clip, most: int) -> list[Clip]:
    """Frames that are near copies of those either side: not a move, and not a mat's start-up."""
    count = len(whole.frames)
    still = np.arange(count)
    # An empty mat's picture is its noise, which never holds still.
    if count > 1 and whole.posture is not Posture.EMPTY:
        pictures = _pictures(prepare_recording(whole.frames, whole.grid))
        like_next = (pictures[:-1] * pictures[1:]).sum(1) > NEAR_COPY
        still = still[np.append(True, like_next) & np.append(like_next, True)]
    windows = (still[_evenly(len(still), most), None] + [-1, 0, 1]).clip(0, count - 1)
    steady = np.median(whole.frames[windows], axis=1)
    return [replace(whole, frames=frame[None]) for frame in steady]


def _with_a_body(frames: Sequence[Clip], warn: Callable[[str], None]) -> list[Clip]:
    """A recording may start before the person lies down. An empty bed must not learn a posture."""
    values = np.array([frame.frames.ravel() for frame in frames])
    floors, tops = np.quantile(values, [FLOOR_QUANTILE, 0.98], axis=1)
    loads = tops - floors
    occupied = np.array([frame.posture is not Posture.EMPTY for frame in frames])
    body = np.quantile(loads[occupied], 0.75) if occupied.any() else 0
    unloaded = occupied & (loads <= _LEAST_SHARE_OF_A_BODY * body)
    for name in dict.fromkeys(frame.name for frame in compress(frames, unloaded)):
        warn(f"{name}: frames with almost no load on the mat are left out")
    return list(compress(frames, ~unloaded))


def _pictures(prepared: Prepared) -> NDArray[np.float32]:
    """One row for each frame, such that the product of two rows is their correlation."""
    loads = prepared.values.reshape(len(prepared.values), -1)
    loads = np.minimum(loads, np.quantile(loads, TOP_QUANTILE, axis=1, keepdims=True))
    loads -= loads.mean(1, keepdims=True)
    return np.asarray(loads / np.linalg.norm(loads, axis=1, keepdims=True).clip(min=1e-6))


def _evenly(count: int, most: int) -> NDArray[np.int64]:
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)
