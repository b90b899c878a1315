"""Whether an adapted model is better on the user's mat, and no worse on anything else."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from smartbed_core.errors import RecordingError
from smartbed_core.pose import Posture
from smartbed_core.settings.model import ModelSettings
from smartbed_models.reader import PoseReader
from smartbed_training.adapting.positions import LABELS, Position
from smartbed_training.scoring import Results, Scored, score, score_simulated

LEAST_DOUBT_REMOVED = 0.1
"""Where as many frames are right as before, this share of the missing confidence must be gained."""
MOST_RECALL_LOST = 0.05
MOST_JOINT_ERROR_GAINED = 0.05
SIMULATED_FRAMES = 4000


@dataclass(frozen=True)
class Marks:
    """How one model does. On the held-out frames, postures count alike, and so do positions."""

    accuracy: float
    confidence: float
    """The mean confidence in the right posture, with 0 for a wrong one."""
    simulated_recall: dict[Posture, float]
    simulated_joint_error_mm: float


def marks_of(model: Path, held_out: Sequence[Position]) -> Marks:
    """Read the held-out frames, and simulated bodies in every posture, as the service would."""
    reader = _reader(model)
    own = [score(reader, position) for position in held_out]
    simulated = score_simulated(reader, SIMULATED_FRAMES, worn=True)
    return Marks(
        _balanced(own, lambda frame: frame.is_right),
        _balanced(own, lambda frame: frame.is_right * frame.pose.confidence),
        {
            posture: Results([f for f in simulated.frames if f.clip.posture is posture]).accuracy
            for posture in LABELS
        },
        simulated.joint_errors().mpjpe_mm(),
    )


def objection(before: Marks, after: Marks) -> str | None:
    """Why the adapted model must not be kept, if it must not."""
    if after.accuracy < before.accuracy:
        return "it reads fewer of the held-out frames right"
    surer = after.confidence - before.confidence > LEAST_DOUBT_REMOVED * (1 - before.confidence)
    if after.accuracy == before.accuracy and not surer:
        return "it does no better on the held-out frames"
    for posture, recall in before.simulated_recall.items():
        if after.simulated_recall[posture] < recall - MOST_RECALL_LOST:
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


def _balanced(positions: Sequence[Results], mark: Callable[[Scored], float]) -> float:
    by_posture: dict[Posture | None, list[float]] = {}
    for position in positions:
        mean = float(np.mean([mark(frame) for frame in position.frames]))
        by_posture.setdefault(position.frames[0].clip.posture, []).append(mean)
    return float(np.mean([np.mean(means) for means in by_posture.values()]))
