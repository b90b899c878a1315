"""Finding a mat's orientation from a patient who is known to lie on one side."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from smartbed_core.mat import Grid, orient
from smartbed_core.pose import POSTURES, Posture
from smartbed_ingest.colour import FLOOR_QUANTILE, TOP_QUANTILE
from smartbed_ingest.filter import Frames
from smartbed_ingest.preparing import prepare
from smartbed_ingest.probing.finding import ORIENTATIONS, Finding, by_columns, come_by_columns

_SURE = 0.8
_HELD_FRAMES = 3


class Estimates(Protocol):
    """What is needed here of the model's outputs. Each has a row for each image."""

    @property
    def postures(self) -> NDArray[np.float32]:
        """Probabilities, in the order of `Posture`."""

    @property
    def upside_down(self) -> NDArray[np.float32]:
        """The probability that the head is at the foot end."""


Estimate = Callable[[NDArray[np.uint8]], Estimates]


class Sighting(NamedTuple):
    """What the model makes of a mat that is taken to lie in one way."""

    finding: Finding
    posture: Posture
    """Unknown unless the model is sure of it, and of a head at the head end."""


def sightings(frames: Frames, grid: Grid, estimate: Estimate) -> list[Sighting]:
    """One for each orientation, from three frames as the mat sent them."""
    if is_by_columns := come_by_columns(frames):
        frames = by_columns(frames)
    # Most of a mat is unloaded, so its middle value is near the unloaded end.
    low, middle, high = np.quantile(frames, [1 - TOP_QUANTILE, 0.5, TOP_QUANTILE])
    if is_inverted := bool(middle - low > high - middle):
        frames = -frames
    before, now, after = np.stack([orient(frames, *way) for way in ORIENTATIONS], axis=1)
    seen = estimate(prepare(before, now, after, grid).images)
    is_sure = (seen.postures.max(axis=1) > _SURE) & (seen.upside_down < 1 - _SURE)
    return [
        Sighting(
            Finding(*way, is_inverted, is_by_columns), POSTURES[best] if sure else Posture.UNKNOWN
        )
        for way, best, sure in zip(ORIENTATIONS, seen.postures.argmax(axis=1), is_sure, strict=True)
    ]


class LyingFinder:
    """Waits until just one orientation shows the patient on the side that staff have named."""

    def __init__(self, side: Posture, grid: Grid, estimate: Estimate) -> None:
        self.advice = "Looking at the patient."
        self.resting_level = 0.0
        self._side = side
        self._grid = grid
        self._estimate = estimate
        self._frames: deque[Frames] = deque(maxlen=3)
        self._findings: deque[Finding | None] = deque(maxlen=_HELD_FRAMES)

    def see(self, frame: Frames) -> Finding | None:
        """Take a frame as the mat sent it. The result is None until the answer is clear."""
        self._frames.append(frame)
        self.resting_level = float(np.quantile(frame, 1 - FLOOR_QUANTILE))
        self._findings.append(self._find() if len(self._frames) == 3 else None)
        is_held = len(self._findings) == _HELD_FRAMES and len(set(self._findings)) == 1
        return self._findings[0] if is_held else None

    def _find(self) -> Finding | None:
        seen = sightings(np.array(self._frames), self._grid, self._estimate)
        postures = [each.posture for each in seen]
        # The mirror image must show the other side, and no other orientation either side.
        if postures.count(self._side) == postures.count(self._side.mirrored) == 1:
            same, mirrored = (seen[postures.index(p)] for p in (self._side, self._side.mirrored))
            if same.finding.head == mirrored.finding.head:
                return same.finding
        if Posture.EMPTY in postures:
            self.advice = "The mat shows nobody. If the bed is empty, press on it instead."
        else:
            self.advice = (
                "The mat does not show a patient who is clearly on one side, so left cannot be "
                "told from right. Try again after a turn onto a full side."
            )
        return None
