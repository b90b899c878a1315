"""From a folder of recordings to the distinct positions that a person held in them."""

import re
from collections.abc import Callable, Sequence
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from smartbed_core.errors import RecordingError
from smartbed_core.pose import Posture
from smartbed_ingest.colour import FLOOR_QUANTILE, to_levels
from smartbed_ingest.filter import median_of_recording, median_of_windows
from smartbed_ingest.recordings import ReadOptions, find_recordings
from smartbed_training.datasets import Clip
from smartbed_training.recordings import read_oriented

Position = list[Clip]
"""Single frames that are near copies of each other, and so must never be split."""

LABELS = tuple(posture for posture in Posture if posture is not Posture.UNKNOWN)
NEAR_COPY = 0.95
"""The correlation between two pictures above which they show the same position."""

_MOST_FRAMES = 3000
_FRAMES_OF_A_POSITION = 6
_HELD_OUT_ONE_IN = 3
_LEAST_SHARE_OF_A_BODY = 0.2


def posture_named_in(name: Path) -> Posture:
    """The one posture among the words of a path, such as `left/2.csv` or `supine-3.jsonl`."""
    words = re.findall(r"[a-z]+", str(name).lower())
    named = [posture for posture in LABELS if posture in words]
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
        whole = Clip(str(path), "", grid, values, posture)
        if not (still := _still_frames(whole, max(1, _MOST_FRAMES // len(paths)))):
            warn(f"{path} is left out: its picture never holds still")
        frames += still
    return positions_of(_with_a_body(frames, warn)) if frames else []


def positions_of(frames: Sequence[Clip]) -> list[Position]:
    """Group single frames so that no two groups hold near copies, whatever files they came from."""
    values = np.concatenate([frame.frames for frame in frames])
    pictures = _pictures(median_of_windows(values, values, values), frames[0])
    _, groups = connected_components(pictures @ pictures.T > NEAR_COPY, directed=False)
    positions = []
    for group in np.unique(groups):
        members = list(compress(frames, groups == group))
        if other := next((each for each in members if each.posture != members[0].posture), None):
            raise RecordingError(
                f"{members[0].name} and {other.name} show nearly the same picture under different "
                "postures; mend the name, or record each only once the person has settled"
            )
        positions.append([members[i] for i in _evenly(len(members), _FRAMES_OF_A_POSITION)])
    return positions


def split(positions: Sequence[Position]) -> tuple[list[Position], list[Position]]:
    """Positions to tune on, and every third of each posture to hold out."""
    tuning: list[Position] = []
    held_out: list[Position] = []
    for posture in LABELS:
        alike = [position for position in positions if position[0].posture is posture]
        if len(alike) == 1 and posture is not Posture.EMPTY:
            raise RecordingError(
                f"{alike[0][0].name}: all of the {posture} frames show one position, so none can "
                "be held out; record it again, with the person elsewhere on the mat"
            )
        for index, position in enumerate(alike):
            (held_out if index % _HELD_OUT_ONE_IN == 1 else tuning).append(position)
    if all(position[0].posture is Posture.EMPTY for position in held_out):
        raise RecordingError("no recording shows a person who holds still; record some that do")
    return tuning, held_out


def _still_frames(whole: Clip, most: int) -> list[Clip]:
    """Frames that are near copies of those either side: not a move, and not a mat's start-up."""
    count = len(whole.frames)
    still = np.arange(count)
    # An empty mat's picture is its noise, which never holds still.
    if count > 1 and whole.posture is not Posture.EMPTY:
        pictures = _pictures(median_of_recording(whole.frames), whole)
        like_next = (pictures[:-1] * pictures[1:]).sum(1) > NEAR_COPY
        still = still[np.append(True, like_next) & np.append(like_next, True)]
    windows = (still[_evenly(len(still), most), None] + [-1, 0, 1]).clip(0, count - 1)
    steady = np.median(whole.frames[windows], axis=1)
    return [Clip(whole.name, "", whole.grid, frame[None], whole.posture) for frame in steady]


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


def _pictures(filtered: NDArray[np.float32], like: Clip) -> NDArray[np.float32]:
    """One row for each frame, such that the product of two rows is their correlation."""
    # Squared levels are in proportion to the load, so the noise beside the body counts for little.
    loads = to_levels(filtered, like.grid).reshape(len(filtered), -1).astype(np.float32) ** 2
    loads -= loads.mean(1, keepdims=True)
    return np.asarray(loads / np.linalg.norm(loads, axis=1, keepdims=True).clip(min=1e-6))


def _evenly(count: int, most: int) -> NDArray[np.int64]:
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)
