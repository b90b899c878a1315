"""Whether an adapted model is better on the user's mat, and no worse on anything else."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from smartbed_core.errors import RecordingError
from smartbed_core.pose import Posture
from smartbed_core.settings.model import ModelSettings
from smartbed_models.reader import PoseReader
from smartbed_training.adapting.people import LABELS, Position
from smartbed_training.scoring import score, score_simulated

LEAST_DOUBT_REMOVED = 0.1
"""Where as many frames are right as before, this share of the missing confidence must be gained."""
MOST_RECALL_LOST = 0.05
MOST_JOINT_ERROR_GAINED = 0.05
SIMULATED_FRAMES = 4000

_Z_95 = 1.96
_ALIKE_IN_ONE_PERSON = 0.05
"""The correlation that is assumed between the results of one person's positions."""


@dataclass(frozen=True)
class Marks:
    """How one model does. On the held-out frames, postures count alike, and so do positions."""

    accuracy: float
    interval: tuple[float, float]
    """Where the accuracy probably lies; see `interval_of`."""
    confidence: float
    """The mean confidence in the right posture, with 0 for a wrong one."""
    simulated_recall: dict[Posture, float]
    simulated_joint_error_mm: float


def marks_of(model: Path, held_out: Sequence[Position]) -> Marks:
    """Read the held-out frames, and simulated bodies in every posture, as the service would."""
    reader = _reader(model)
    own = [score(reader, position) for position in held_out]
    simulated = score_simulated(reader, SIMULATED_FRAMES, worn=True)
    weights = _weights(held_out)
    accuracy = float(weights @ [each.accuracy for each in own])
    sure = [np.mean([f.is_right * f.pose.confidence for f in each.frames]) for each in own]
    return Marks(
        accuracy,
        interval_of(accuracy, held_out),
        float(weights @ sure),
        {posture: simulated.of(posture).accuracy for posture in LABELS},
        simulated.joint_errors().mpjpe_mm(),
    )


def interval_of(accuracy: float, held_out: Sequence[Position]) -> tuple[float, float]:
    """Wilson's 95% interval, on the number of independent trials that these positions are worth.

    A position's frames are one trial, and one person's positions are partly alike.
    """
    weights = _weights(held_out)
    people = np.array([position[0].person for position in held_out])
    alike = np.where(people[:, None] == people, _ALIKE_IN_ONE_PERSON, 0)
    np.fill_diagonal(alike, 1)
    doubt = _Z_95**2 * float(weights @ alike @ weights)
    middle = (accuracy + doubt / 2) / (1 + doubt)
    half = math.sqrt(max(doubt * accuracy * (1 - accuracy), 0) + doubt**2 / 4) / (1 + doubt)
    return max(middle - half, 0), min(middle + half, 1)


def objection(before: Marks, after: Marks) -> str | None:
    """Why the adapted model must not be kept, if it must not."""
    if after.accuracy < before.accuracy:
        return "it reads fewer of the held-out frames right"
    surer = after.confidence - before.confidence > LEAST_DOUBT_REMOVED * (1 - before.confidence)
    if after.accuracy == before.accuracy and not surer:
        return "it does no better on the held-out frames"
    for posture, recall in before.simulated_recall.items():
        most_lost = MOST_RECALL_LOST
        if posture is Posture.EMPTY:
            # A model that learns propped patients takes more bags for them. Weight tells which.
            gained = (
                after.simulated_recall[Posture.SITTING] - before.simulated_recall[Posture.SITTING]
            )
            most_lost += max(gained, 0)
        if after.simulated_recall[posture] < recall - most_lost:
            return f"it has become worse at {posture} on simulated bodies"
    most_mm = before.simulated_joint_error_mm * (1 + MOST_JOINT_ERROR_GAINED)
    if after.simulated_joint_error_mm > most_mm:
        return "it has become worse at placing the joints of simulated bodies"
    return None


def check_orientation(model: Path, positions: Sequence[Position]) -> None:
    """Refuse recordings that look mirrored or head down: tuning would learn the mistake."""
    frames = score(_reader(model), [position[0] for position in positions]).frames
    bodies = [frame for frame in frames if frame.clip.posture is not Posture.EMPTY]
    if sum((frame.pose.upside_down or 0) > 0.5 for frame in bodies) > len(bodies) / 2:
        raise RecordingError("most of the recordings show the head at the foot end; check --head")
    on_a_side = [frame for frame in frames if frame.clip.posture in (Posture.LEFT, Posture.RIGHT)]
    swapped = sum(frame.pose.posture.mirrored is frame.clip.posture for frame in on_a_side)
    if swapped > sum(frame.is_right for frame in on_a_side):
        raise RecordingError(
            f"{swapped} of {len(on_a_side)} positions on a side read as the other side; check "
            "--seen-from, and that left and right name the person's side that is down"
        )


def _reader(model: Path) -> PoseReader:
    return PoseReader(ModelSettings(path=model, provider="cpu"))


def _weights(positions: Sequence[Position]) -> NDArray[np.float64]:
    """Each position's share of a mean in which all postures count alike."""
    counts = Counter(position[0].posture for position in positions)
    return np.array([1 / counts[position[0].posture] / len(counts) for position in positions])
