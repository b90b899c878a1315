"""What one bed's earlier frames add to the model's estimate for its latest."""

import numpy as np
from numpy.typing import NDArray

from smartbed_core.pose import LYING, POSTURES, Posture
from smartbed_models.change import MOVE
from smartbed_models.contract import POSTURE_INDEX

_UPRIGHT = Posture.SITTING, Posture.EDGE
_LEAST_UPRIGHT = 0.03

TURN_ROLL_DEG = 15.0
HYSTERESIS_DEG = 4.0
_BEYOND_DOUBT = 0.95

_LEAST_FOLLOWING = 0.2
_CELLS_OF_A_MOVE = 3.0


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
    # A wrong lying posture would count as a turn, so it needs more than to be likelier than not.
    if not support >= (unknown_below if posture in LYING else 0.5):
        return Posture.UNKNOWN, 1 - support
    return posture, min(confidence, 1.0)


def may_be_upright(probabilities: list[float]) -> bool:
    """Whether the model leaves room for someone who sits. Only they look like a bag."""
    return _upright(probabilities) >= _LEAST_UPRIGHT


def _upright(probabilities: list[float]) -> float:
    return sum(probabilities[POSTURE_INDEX[posture]] for posture in _UPRIGHT)


def given_somebody(probabilities: list[float]) -> list[float]:
    """The probabilities once the load has ruled out an empty bed, for one who `may_be_upright`.

    This never makes a lying posture of an empty one.
    """
    gain = 1 + probabilities[POSTURE_INDEX[Posture.EMPTY]] / _upright(probabilities)
    return [
        0 if posture is Posture.EMPTY else probability * (gain if posture in _UPRIGHT else 1)
        for posture, probability in zip(POSTURES, probabilities, strict=True)
    ]


def steadied(
    before: NDArray[np.float32], latest: NDArray[np.float32], change: float
) -> NDArray[np.float32]:
    """Keypoints that average out noise, but follow at once when the picture or a joint moves."""
    if change >= MOVE:
        return latest
    step = latest - before
    least = max(change / MOVE, _LEAST_FOLLOWING)
    following = np.minimum(np.hypot(step[:, 0], step[:, 1]) / _CELLS_OF_A_MOVE + least, 1)
    step *= following[:, None]
    step += before
    return step
