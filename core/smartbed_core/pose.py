"""Postures, joints and the pose: their names, their order and their mirror images."""

from enum import StrEnum
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from smartbed_core.sides import other_side
from smartbed_core.sites import SiteRows, SiteState, mask_of


class Posture(StrEnum):
    """How the patient lies. `left` and `right` name the side that is down."""

    SUPINE = "supine"
    LEFT = "left"
    RIGHT = "right"
    PRONE = "prone"
    SITTING = "sitting"
    EDGE = "edge"
    EMPTY = "empty"
    UNKNOWN = "unknown"

    @property
    def mirrored(self) -> "Posture":
        """The posture that a mirror image of this one shows."""
        return Posture(other_side(self.value))


LYING = frozenset({Posture.SUPINE, Posture.LEFT, Posture.RIGHT, Posture.PRONE})


class Movement(StrEnum):
    """What the patient has been doing over the last few skeletons."""

    STILL = "still"
    LIMB = "limb_movement"
    TURNING = "turning"
    SITTING_UP = "sitting_up"
    LEAVING = "leaving"


POSTURES, MOVEMENTS = tuple(Posture), tuple(Movement)
"""Arrays hold each as its place in these."""

JOINTS = (
    "head",
    "neck",
    "left_shoulder",
    "right_shoulder",
    "left_elbow",
    "right_elbow",
    "left_wrist",
    "right_wrist",
    "left_hip",
    "right_hip",
    "left_knee",
    "right_knee",
    "left_ankle",
    "right_ankle",
)
JOINT_INDEX = {name: index for index, name in enumerate(JOINTS)}
MIRRORED_JOINTS = tuple(JOINT_INDEX[other_side(name)] for name in JOINTS)

# Fourteen limbs, each with an x and a y affinity field.
LIMBS = tuple(
    (JOINT_INDEX[start], JOINT_INDEX[end])
    for start, end in (
        ("neck", "head"),
        ("neck", "left_shoulder"),
        ("neck", "right_shoulder"),
        ("left_shoulder", "left_elbow"),
        ("right_shoulder", "right_elbow"),
        ("left_elbow", "left_wrist"),
        ("right_elbow", "right_wrist"),
        ("neck", "left_hip"),
        ("neck", "right_hip"),
        ("left_hip", "right_hip"),
        ("left_hip", "left_knee"),
        ("right_hip", "right_knee"),
        ("left_knee", "left_ankle"),
        ("right_knee", "right_ankle"),
    )
)


class Pose(msgspec.Struct, array_like=True, eq=False):
    """What the model reads in one frame."""

    posture: Posture
    confidence: float
    keypoints: NDArray[np.float32]
    """(14, 3) in JOINTS order: x and y in the mat's own cells, and a score. No body scores 0."""
    heights_mm: NDArray[np.float32] | None = None
    """(14,): each joint's height above the mat."""
    roll_deg: float | None = None
    """The trunk's roll: 0 supine, 90 on the left side, -90 on the right, 180 prone."""
    bed_head_deg: float | None = None
    movement: Movement | None = None
    restlessness: float = 0.0
    """0 for a still patient, up to 1."""
    upside_down: float = 0.0
    """The probability that the head is at the foot end, so that the mat is set up wrongly."""
    sites: SiteRows | None = None
    """None when the posture is `empty` or `unknown`."""
    loaded_sites: int = 0
    """The loaded ones of `sites`, as a mask of SITE_BIT."""
    unseen_sites: int = 0
    """The unseen ones, likewise. The rest are free."""
    mean_contact: float | None = None
    """What a site's load of 1 stands for, in the mat's own unit above its unloaded reading."""
    body_map: NDArray[np.uint8] | None = None
    """(2, 64, 32) on the canvas, as `smartbed_core.regions` describes it. Only a frame that the
    model looked at has one, so that a still bed's repeated poses stay small."""

    def set_sites(self, sites: SiteRows) -> None:
        """Give the pose its sites, and the masks that follow from them."""
        self.sites = sites
        self.loaded_sites = mask_of(sites, SiteState.LOADED)
        self.unseen_sites = mask_of(sites, SiteState.UNSEEN)

    def keypoints_json(self) -> dict[str, dict[str, float]]:
        """The public form of the keypoints and their heights."""
        places = self.keypoints.astype(np.float64).round(2).tolist()
        keypoints = {
            name: {"x": x, "y": y, "score": score}
            for name, (x, y, score) in zip(JOINTS, places, strict=True)
        }
        if self.heights_mm is not None:
            for point, height_mm in zip(keypoints.values(), self.heights_mm.tolist(), strict=True):
                point["height_mm"] = round(height_mm)
        return keypoints

    def to_json(self, keypoints: msgspec.Raw | None = None) -> dict[str, Any]:
        """The public form of a pose, the same wherever one appears.

        `keypoints` is `keypoints_json()` encoded, for a caller that has it already.
        """
        return {
            "posture": self.posture.value,
            "confidence": round(self.confidence, 3),
            "keypoints": keypoints or self.keypoints_json(),
            "roll_deg": None if self.roll_deg is None else round(self.roll_deg),
            "bed_head_deg": None if self.bed_head_deg is None else round(self.bed_head_deg),
            "movement": None if self.movement is None else self.movement.value,
        }
