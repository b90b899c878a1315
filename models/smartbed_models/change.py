"""How much a bed has changed since the model last looked at it."""

import zlib

import numpy as np
from numpy.typing import NDArray

from smartbed_core.messages import Frame

# Viridis's green rises steadily from 1 to 231, so it stands in for the load.
_GREEN = 1
# Under a twentieth of the load, one count of noise is a large step in colour.
_NOISE_GREEN = 74
_CLEAR_STEP = 24
_FEW_CELLS = 8
_MEAN_STEP = 1.2
_PEAK_CHANGE = 0.25
# The median filter mixes a move into the frames on either side of it.
_FRAMES_TO_SETTLE = 2

MOVE = 4.0
"""A change of this size or more is a move, and no noise."""
LOOK_EVERY_S = 10.0
"""After this long, the model looks at any new picture."""


class ChangeWatch:
    """Compares each frame with the last inferred one, so that a slow drift adds up."""

    def __init__(self, bed: str) -> None:
        self._seen: NDArray[np.int16] | None = None
        self._image: NDArray[np.uint8] | None = None
        """The last frame's. Ingest gives the very same array while a bed is still."""
        self._seen_peak = 0.0
        # Beds that start together must not all be looked at in the same second ever after.
        self._waited_s = zlib.crc32(bed.encode()) / 2**32 * LOOK_EVERY_S
        self._settling = 0

    def look(self, frame: Frame, may_skip: bool) -> float | None:
        """How much changed, where 1 is the least that counts; None if the frame is skipped."""
        self._waited_s += frame.reading.interval_s
        if frame.image is self._image and may_skip:
            self._settling = 0
            return None
        self._image = frame.image
        green = np.maximum(frame.image[..., _GREEN].astype(np.int16), _NOISE_GREEN)
        peak = float(frame.reading.values.max())
        change = np.inf
        # The picture is free of the unit, so it does not show all of the load going at once.
        if self._seen is not None and abs(peak - self._seen_peak) <= _PEAK_CHANGE * abs(peak):
            steps = np.abs(green - self._seen)
            change = max(
                np.count_nonzero(steps > _CLEAR_STEP) / _FEW_CELLS,
                int(steps.sum()) / (steps.size * _MEAN_STEP),
            )
        if change >= MOVE and self._seen is not None:
            self._settling = _FRAMES_TO_SETTLE
        elif self._settling:
            self._settling -= 1
            change = MOVE
        if may_skip and change < 1 and self._waited_s < LOOK_EVERY_S:
            return None
        if self._seen is not None:
            self._waited_s = 0.0
        self._seen, self._seen_peak = green, peak
        return change
