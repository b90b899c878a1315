"""Frames as pictures, a batch at a time."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from smartbed_core.mat import Grid
from smartbed_core.messages import Observation
from smartbed_core.pose import Pose, Posture


class Picture(Struct, array_like=True, frozen=True):
    """A filtered frame, seen from above with the head end first."""

    columns: int
    rows: int
    peak: float
    """What level 255 stands for, in the mat's own unit above its unloaded reading."""
    levels: bytes
    """One byte a cell, in row order, in proportion to pressure. An empty bed is all 0."""
    broken: bytes = b""
    """One bit a cell, set where it is dead or stuck. A sound mat has none."""


class Snapshot(Struct, array_like=True, eq=False):
    """A pose with its picture, live or from the store."""

    bed: str
    stay_id: str
    """Empty for a body that may be somebody else's than the bed's patient."""
    time: float
    pose: Pose
    picture: Picture | None
    """None only where a query left pictures out."""
    mat: str = ""
    """The mat that sensed it. Only a live one says."""


class Scale:
    """The top of one mat's pictures. Noise with no body on it must not be stretched."""

    def __init__(self) -> None:
        self._body_peak = 0.0

    def peak(self, posture: Posture, highest: float) -> float:
        """The peak for a frame whose highest value is that."""
        if posture is Posture.EMPTY:
            return 0.0
        if posture is Posture.UNKNOWN:
            return max(highest, self._body_peak)
        self._body_peak = highest
        return highest


def pictures_of(frames: Sequence[tuple[Observation, Scale]]) -> list[Picture]:
    """A picture for each frame, less what its mat reads where nothing presses."""
    by_grid: defaultdict[Grid, list[int]] = defaultdict(list)
    for index, (seen, _) in enumerate(frames):
        by_grid[seen.reading.grid].append(index)
    pictures: dict[int, Picture] = {}
    for grid, indices in by_grid.items():
        group = [frames[index] for index in indices]
        values = np.concatenate([seen.reading.values for seen, _ in group], dtype=np.float32)
        values = values.reshape(len(group), -1)
        values -= np.array([seen.reading.unloaded for seen, _ in group], np.float32)[:, None]
        np.maximum(values, 0, out=values)
        tops = zip(group, values.max(axis=1).tolist(), strict=True)
        peaks = [scale.peak(seen.pose.posture, top) for (seen, scale), top in tops]
        gains = np.array([255.5 / peak if peak > 1e-30 else 0 for peak in peaks], np.float32)
        levels = (values * gains[:, None]).astype(np.uint8)
        for index, (seen, _), peak, row in zip(indices, group, peaks, levels, strict=True):
            untrusted = seen.reading.untrusted
            broken = b"" if untrusted is None else np.packbits(untrusted).tobytes()
            pictures[index] = Picture(grid.columns, grid.rows, peak, row.tobytes(), broken)
    return [pictures[index] for index in range(len(frames))]
