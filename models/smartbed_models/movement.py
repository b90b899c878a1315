"""What each patient is doing, read from their last five skeletons."""

import math
from collections import deque
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from smartbed_core.messages import Reading
from smartbed_core.pose import Movement, Pose
from smartbed_models.contract import SHIPPED_FLOAT
from smartbed_models.movement_features import PRESENT, WINDOW, Floats, features, skeleton_of, stride
from smartbed_models.runners import CPU, open_session

SHIPPED_MOVEMENT = SHIPPED_FLOAT.with_name("movement.onnx")
MOVEMENTS = tuple(Movement)
INPUT = "features"
OUTPUT = "movements"

RESTLESS_OVER_S = 60.0
"""Restlessness is the share of about this much recent time that was spent moving."""


class SkeletonWindow:
    """One bed's recent skeletons. Start a new one after a gap."""

    def __init__(self) -> None:
        self._skeletons: deque[Floats] = deque()
        self._pose: Pose | None = None
        self._unchanged = 0
        self._restlessness = 0.0

    def add(self, pose: Pose, reading: Reading) -> list[Floats] | None:
        """Slide on by one frame, and give the window, or None if nothing in it differs."""
        step = stride(reading.interval_s)
        span = (WINDOW - 1) * step
        if pose is self._pose:
            self._unchanged += 1
            self._skeletons.append(self._skeletons[-1])
        else:
            self._unchanged = 0 if self._skeletons else span
            self._pose = pose
            self._skeletons.append(skeleton_of(pose, reading.grid))
        while len(self._skeletons) > span + 1:
            self._skeletons.popleft()
        if self._unchanged >= span:
            return None
        newest = len(self._skeletons) - 1
        return [self._skeletons[max(newest - back, 0)] for back in range(span, -1, -step)]

    def restlessness(self, moving: bool, interval_s: float) -> float:
        """Count this frame in, and give the restlessness."""
        kept = math.exp(-interval_s / RESTLESS_OVER_S)
        self._restlessness = kept * self._restlessness + (1 - kept) * moving
        return self._restlessness


class MovementReader:
    """Classifies the windows of many beds, or many of one bed, in one batch."""

    def __init__(self, path: Path = SHIPPED_MOVEMENT) -> None:
        self._session = open_session(path, CPU, threads=1)

    def classify(self, skeletons: Floats, spacing_s: Floats) -> list[Movement]:
        """The movement at the end of each window (N, WINDOW, SKELETON_SIZE)."""
        (scores,) = self._session.run([OUTPUT], {INPUT: features(skeletons, spacing_s)})
        return [MOVEMENTS[index] for index in scores.argmax(1).tolist()]

    def read(
        self, windows: Sequence[SkeletonWindow], readings: Sequence[Reading], poses: Sequence[Pose]
    ) -> list[Pose]:
        """Copies of the poses with their movement and restlessness. An empty bed has no movement.

        A frame that repeats its bed's last pose, as the same object, costs next to nothing.
        """
        movements: list[Movement | None] = []
        rows, skeletons, spacings_s = [], [], []
        for window, reading, pose in zip(windows, readings, poses, strict=True):
            latest = window.add(pose, reading)
            # A body that has only just gone may still be leaving.
            if latest and (latest[-1][PRESENT] or latest[-2][PRESENT]):
                rows.append(len(movements))
                skeletons += latest
                spacings_s.append(reading.interval_s * stride(reading.interval_s))
            movements.append(None if pose.heights_mm is None else Movement.STILL)
        if rows:
            stacked = np.concatenate(skeletons).reshape(len(rows), WINDOW, -1)
            found = self.classify(stacked, np.array(spacings_s, np.float32))
            for row, movement in zip(rows, found, strict=True):
                if movements[row] or movement is Movement.LEAVING:
                    movements[row] = movement
        return [
            msgspec.structs.replace(
                pose,
                movement=movement,
                restlessness=window.restlessness(
                    movement not in (None, Movement.STILL), reading.interval_s
                ),
            )
            for window, reading, pose, movement in zip(
                windows, readings, poses, movements, strict=True
            )
        ]
