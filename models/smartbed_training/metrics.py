"""How far estimates are from their labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from smartbed_core.pose import JOINT_INDEX, JOINTS, Posture
from smartbed_models.contract import POSTURE_INDEX

Floats = NDArray[np.floating]

ARM_JOINTS = tuple(name for name in JOINTS if name.endswith(("elbow", "wrist")))


@dataclass(frozen=True)
class JointErrors:
    """Distances between estimated and true joints. NaN marks a joint without a label."""

    errors_mm: Floats
    """(N, 14)"""
    scores: Floats
    """(N, 14)"""
    torsos_mm: Floats
    """(N,): from the left shoulder to the right hip, the paper's measure of a person's size."""

    @classmethod
    def between(cls, estimated_mm: Floats, scores: Floats, true_mm: Floats) -> "JointErrors":
        """From points (N, 14, 2) or (N, 14, 3)."""
        torsos = true_mm[:, JOINT_INDEX["left_shoulder"]] - true_mm[:, JOINT_INDEX["right_hip"]]
        errors = np.linalg.norm(estimated_mm - true_mm, axis=2)
        return cls(errors, scores, np.linalg.norm(torsos, axis=1))

    @property
    def labelled_joints(self) -> list[str]:
        """The joints that have a label in any frame."""
        return [JOINTS[joint] for joint in np.flatnonzero(np.isfinite(self.errors_mm).any(0))]

    def mpjpe_mm(self, joints: Sequence[str] = JOINTS) -> float:
        """The mean per-joint position error."""
        errors = self.errors_mm[:, [JOINT_INDEX[name] for name in joints]]
        return _mean(errors[np.isfinite(errors)])

    def pck(self, joints: Sequence[str] = JOINTS) -> float:
        """The share of keypoints that are within 20% of the torso's length."""
        return _mean(self._hits(joints, 0.2)[0])

    def average_precision(self, joints: Sequence[str] = JOINTS) -> float:
        """The area under the precision-recall curve, by score, for hits within 5% of the torso."""
        hits, scores = self._hits(joints, 0.05)
        hits = hits[np.argsort(-scores, kind="stable")]
        return _mean(hits * hits.cumsum() / np.arange(1, len(hits) + 1))

    def _hits(self, joints: Sequence[str], share: float) -> tuple[NDArray[np.bool_], Floats]:
        columns = [JOINT_INDEX[name] for name in joints]
        spare_mm = share * self.torsos_mm[:, None] - self.errors_mm[:, columns]
        known = np.isfinite(spare_mm)
        return spare_mm[known] > 0, self.scores[:, columns][known]


def confusion(true: Sequence[Posture], read: Sequence[Posture]) -> NDArray[np.int64]:
    """Counts by true posture (rows) and read posture (columns), in POSTURES order."""
    counts = np.zeros((len(Posture), len(Posture)), np.int64)
    for one, other in zip(true, read, strict=True):
        counts[POSTURE_INDEX[one], POSTURE_INDEX[other]] += 1
    return counts


def calibration_error(confidences: Floats, right: NDArray[np.bool_]) -> float:
    """The mean gap between confidence and accuracy, over ten bands of confidence."""
    bands = np.minimum(confidences * 10, 9).astype(int)
    return float(np.abs(np.bincount(bands, confidences - right)).sum() / len(right))


def _mean(values: NDArray[np.floating] | NDArray[np.bool_]) -> float:
    return float(values.mean()) if values.size else float("nan")
