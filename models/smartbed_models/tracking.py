"""What one bed's earlier frames add to the model's estimate for its latest."""

import math

import numpy as np
from numpy.typing import NDArray

from smartbed_core.messages import Reading
from smartbed_core.pose import Posture
from smartbed_models.contract import POSTURE_INDEX, POSTURES

LYING = frozenset({Posture.SUPINE, Posture.LEFT, Posture.RIGHT, Posture.PRONE})

TURN_ROLL_DEG = 15.0
HYSTERESIS_DEG = 4.0
_BEYOND_DOUBT = 0.95

_LEAST_FOLLOWING = 0.2
_CHANGE_OF_A_MOVE = 8.0
_CELLS_OF_A_MOVE = 3.0

_IMPRINT_SHARE = 0.07
_LOAD_QUANTILES = (0.15, 0.95)
_LOAD_RISE_S = 60.0
_LOAD_FADE_S = 1800.0


def choose_posture(
    probabilities: list[float], roll_deg: float, before: Posture | None, unknown_below: float
) -> tuple[Posture, float]:
    """The posture and its probability, given the posture of the frame before."""
    confidence = max(probabilities)
    posture = POSTURES[probabilities.index(confidence)]
    side = Posture.LEFT if roll_deg > 0 else Posture.RIGHT
    either = (Posture.SUPINE, side)
    support = confidence
    if posture in either and abs(abs(roll_deg) - TURN_ROLL_DEG) <= HYSTERESIS_DEG:
        # Doubt over which side of the line a tilt lies on is no doubt about what is in the bed.
        support = sum(probabilities[POSTURE_INDEX[each]] for each in either)
        if before is not None and before in either and confidence < _BEYOND_DOUBT:
            posture, confidence = before, probabilities[POSTURE_INDEX[before]]
    if not support >= unknown_below:
        return Posture.UNKNOWN, 1 - support
    return posture, min(confidence, 1.0)


def steadied(
    before: NDArray[np.float32], latest: NDArray[np.float32], change: float
) -> NDArray[np.float32]:
    """Keypoints that average out noise, but follow at once when the picture or a joint moves."""
    if change >= _CHANGE_OF_A_MOVE:
        return latest
    step = latest - before
    following = np.hypot(step[:, :1], step[:, 1:2]) / _CELLS_OF_A_MOVE
    following += max(change / _CHANGE_OF_A_MOVE, _LEAST_FOLLOWING)
    step *= np.minimum(following, 1)
    step += before
    return step


class ImprintWatch:
    """Tells a body from the faint imprint that a mat keeps after the patient has left.

    The model cannot: its picture is scaled to the full range, however small the load.
    """

    def __init__(self) -> None:
        self._usual_load: float | None = None
        self._at = 0.0

    def is_imprint(self, reading: Reading) -> bool:
        """Whether this reading, which looks like a body, weighs next to nothing beside the last."""
        ordered = np.sort(reading.values[::2], axis=None)
        floor, top = (float(ordered[int(share * len(ordered))]) for share in _LOAD_QUANTILES)
        load, usual = top - floor, self._usual_load
        elapsed_s, self._at = min(max(reading.time - self._at, 0), _LOAD_RISE_S), reading.time
        if not usual:
            self._usual_load = load
            return False
        if load < _IMPRINT_SHARE * usual:
            # The memory fades, so that a mat whose gain has dropped is not called empty for good.
            self._usual_load = usual * math.exp(-elapsed_s / _LOAD_FADE_S)
            return True
        # It rises slowly, so that a burst of garbage cannot make the patient look faint.
        rise = math.exp(elapsed_s / _LOAD_RISE_S)
        self._usual_load = min(max(load, usual / rise), usual * rise)
        return False
