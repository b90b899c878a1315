"""What each patient is doing, read from their last five skeletons."""

import math
from collections import defaultdict, deque
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from smartbed_core.mat import Grid
from smartbed_core.messages import Frame
from smartbed_core.pose import LYING, MOVEMENTS, Movement, Pose, Posture
from smartbed_models.contract import POSTURE_INDEX, SHIPPED_FLOAT
from smartbed_models.movement_features import (
    CHANGE,
    CONFIDENCE,
    PRESENT,
    SKELETON_SIZE,
    WINDOW,
    X,
    Y,
    features,
    skeleton_of,
    stride,
)
from smartbed_models.movement_loads import Floats, load_changes
from smartbed_models.runners import CPU, open_session

SHIPPED_MOVEMENT = SHIPPED_FLOAT.with_name("movement.onnx")
INPUT = "features"
OUTPUT = "movements"

RESTLESS_OVER_S = 60.0
"""Restlessness is the share of about this much recent time that was spent moving."""
_ODDS_OF_LEAVING = 20.0
"""`leaving` raises an alert, so before the edge is reached it must be this much the likeliest."""
_IN_BED = [POSTURE_INDEX[posture] for posture in (*LYING, Posture.SITTING)]


class _Moment(NamedTuple):
    skeleton: Floats
    keypoints: Floats
    sharp: Floats

    def is_repeat_of(self, other: "_Moment") -> bool:
        """Ingest and the pose reader give the very same arrays while a bed is still."""
        return self.keypoints is other.keypoints and self.sharp is other.sharp


class SkeletonWindow:
    """One bed's recent skeletons. Start a new one after a gap."""

    def __init__(self) -> None:
        self._moments: deque[_Moment] = deque()
        self._bare = np.zeros(0, np.float32)
        """The latest skeleton, with no change of load filled in."""
        self._restlessness = 0.0

    def add(self, pose: Pose, frame: Frame) -> tuple[list[Floats], Floats] | None:
        """Slide on by one frame. Give None if nothing has just changed.

        Otherwise give the window, and the values of its last frame but one. The caller fills in
        the newest skeleton's change of load.
        """
        moments = self._moments
        if moments and self._is_filled_with(pose, frame):
            return None
        step = stride(frame.reading.interval_s)
        if not moments or pose.keypoints is not moments[-1].keypoints:
            self._bare = skeleton_of(pose, frame.reading.grid)
        latest = _Moment(self._bare, pose.keypoints, frame.sharp)
        before = moments[-min(step, len(moments))] if moments else latest
        # On a fast mat a slow move renews the picture only now and then, so look further back.
        is_repeat = not moments or latest.is_repeat_of(moments[-min(2 * step - 1, len(moments))])
        moments.append(latest if is_repeat else _Moment(self._bare.copy(), *latest[1:]))
        span = (WINDOW - 1) * step
        while len(moments) > span + 1:
            moments.popleft()
        # A body that has only just gone may still be leaving.
        if is_repeat or not (self._bare[PRESENT] or before.skeleton[PRESENT]):
            return None
        newest = len(moments) - 1
        backs = range(span, -1, -step)
        return [moments[max(newest - back, 0)].skeleton for back in backs], before.sharp

    def _is_filled_with(self, pose: Pose, frame: Frame) -> bool:
        """Whether the whole window is this frame already, so that sliding changes nothing."""
        skeleton, keypoints, sharp = self._moments[0]
        return skeleton is self._bare and keypoints is pose.keypoints and sharp is frame.sharp

    def restlessness(self, moving: bool, interval_s: float) -> float:
        """Count this frame in, and give the restlessness."""
        kept = math.exp(-interval_s / RESTLESS_OVER_S)
        self._restlessness = kept * self._restlessness + (1 - kept) * moving
        return self._restlessness


def gather(
    windows: Sequence[SkeletonWindow], frames: Sequence[Frame], poses: Sequence[Pose]
) -> tuple[list[int], Floats, Floats]:
    """Slide each window on. Give the rows that need classifying, their windows and spacings."""
    rows, skeletons, spacings_s = [], [], []
    by_grid: defaultdict[Grid, list[tuple[Floats, Floats, Frame]]] = defaultdict(list)
    for row, (window, frame, pose) in enumerate(zip(windows, frames, poses, strict=True)):
        if changed := window.add(pose, frame):
            latest, sharp_before = changed
            rows.append(row)
            skeletons += latest
            spacings_s.append(frame.reading.interval_s * stride(frame.reading.interval_s))
            by_grid[frame.reading.grid].append((latest[-1], sharp_before, frame))
    for grid, group in by_grid.items():
        changes = load_changes(
            np.array([(before, frame.sharp) for _, before, frame in group]),
            np.array([frame.reading.unloaded for *_, frame in group], np.float32),
            np.array([(skeleton[X], skeleton[Y]) for skeleton, *_ in group]),
            grid,
        )
        for (skeleton, *_), change in zip(group, changes, strict=True):
            skeleton[CHANGE] = change
    stacked = np.array(skeletons, np.float32).reshape(-1, WINDOW, SKELETON_SIZE)
    return rows, stacked, np.array(spacings_s, np.float32)


class MovementReader:
    """Classifies the windows of many beds, or many of one bed, in one batch."""

    def __init__(self, path: Path = SHIPPED_MOVEMENT) -> None:
        self._session = open_session(path, CPU, threads=1)

    def classify(self, skeletons: Floats, spacing_s: Floats) -> list[Movement]:
        """The movement at the end of each window (N, WINDOW, SKELETON_SIZE)."""
        (scores,) = self._session.run([OUTPUT], {INPUT: features(skeletons, spacing_s)})
        in_bed = skeletons[:, -1, CONFIDENCE][:, _IN_BED].any(1)
        scores[in_bed, MOVEMENTS.index(Movement.LEAVING)] -= math.log(_ODDS_OF_LEAVING)
        return [MOVEMENTS[index] for index in scores.argmax(1).tolist()]

    def read(
        self, windows: Sequence[SkeletonWindow], frames: Sequence[Frame], poses: Sequence[Pose]
    ) -> list[Pose]:
        """Copies of the poses with their movement and restlessness. An empty bed has no movement.

        A frame that repeats its bed's last arrays costs next to nothing.
        """
        movements = [None if pose.heights_mm is None else Movement.STILL for pose in poses]
        rows, skeletons, spacings_s = gather(windows, frames, poses)
        if rows:
            for row, movement in zip(rows, self.classify(skeletons, spacings_s), strict=True):
                if movements[row] or movement is Movement.LEAVING:
                    movements[row] = movement
        return [
            msgspec.structs.replace(
                pose,
                movement=movement,
                restlessness=window.restlessness(
                    movement not in (None, Movement.STILL), frame.reading.interval_s
                ),
            )
            for window, frame, pose, movement in zip(windows, frames, poses, movements, strict=True)
        ]
