"""What one bed's earlier frames add to the model's estimate for its latest."""

import math

import numpy as np
from numpy.typing import NDArray

from smartbed_core.messages import Reading
from smartbed_core.pose import Posture
from smartbed_models.change import MOVE
from smartbed_models.contract import POSTURE_INDEX, POSTURES

LYING = frozenset({Posture.SUPINE, Posture.LEFT, Posture.RIGHT, Posture.PRONE})

TURN_ROLL_DEG = 15.0
HYSTERESIS_DEG = 4.0
_BEYOND_DOUBT = 0.95

_LEAST_FOLLOWING = 0.2
_CELLS_OF_A_MOVE = 3.0

_IMPRINT_SHARE = 0.15
_LOAD_QUANTILES = (0.15, 0.95)
_LOAD_RISE_S = 60.0
_LOAD_FADE_S = 1800.0
_SURE = 0.9
_FRAMES_TO_LEARN = 5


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


def steadied(
    before: NDArray[np.float32], latest: NDArray[np.float32], change: float
) -> NDArray[np.float32]:
    """Keypoints that average out noise, but follow at once when the picture or a joint moves."""
    if change >= MOVE:
        return latest
    step = latest - before
    following = np.hypot(step[:, :1], step[:, 1:2]) / _CELLS_OF_A_MOVE
    following += max(change / MOVE, _LEAST_FOLLOWING)
    step *= np.minimum(following, 1)
    step += before
    return step


class LoadWatch:
    """Remembers what the patient weighed on this mat, which the model's picture does not show.

    The picture is scaled to the full range. In it, the faint imprint that a mat keeps after the
    patient has left looks like the patient, and a saturated mat looks like an empty one.
    """

    def __init__(self) -> None:
        self._usual_floor = 0.0
        self._usual_load = math.inf
        self._learnt_from = 0
        self._at = 0.0

    def checked(self, posture: Posture, confidence: float, reading: Reading) -> Posture:
        """The model's posture, unless the size of the reading speaks against it."""
        ordered = np.sort(reading.values[::2], axis=None)
        floor, top = (float(ordered[int(share * len(ordered))]) for share in _LOAD_QUANTILES)
        elapsed_s, self._at = min(max(reading.time - self._at, 0), _LOAD_RISE_S), reading.time
        if self._learnt_from >= _FRAMES_TO_LEARN:
            faint = float(ordered[-1]) - floor < _IMPRINT_SHARE * self._usual_load
            all_high = floor - self._usual_floor > self._usual_load / 2
            if all_high and (faint or posture is Posture.EMPTY):
                return Posture.UNKNOWN
            if faint:
                # The memory fades, so that a mat whose gain has dropped is not empty for good.
                self._usual_load *= math.exp(-elapsed_s / _LOAD_FADE_S)
                return Posture.EMPTY
        if posture in LYING and confidence > _SURE:
            # It falls at once but rises slowly, so that garbage cannot make a patient look faint.
            most = self._usual_load * math.exp(elapsed_s / _LOAD_RISE_S)
            if top > floor:
                self._usual_floor, self._usual_load = floor, min(top - floor, most)
                self._learnt_from += 1
        return posture
