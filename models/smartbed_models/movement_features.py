"""A window of five skeletons as features that do not depend on the patient's place or size."""

import math
from functools import cache

import numpy as np

from smartbed_core.mat import Grid
from smartbed_core.pose import JOINT_INDEX, JOINTS, POSTURES, Pose
from smartbed_models.contract import POSTURE_INDEX
from smartbed_models.movement_loads import CHANGE_SIZE, Floats

WINDOW = 5
_LEAST_SPACING_S = 0.5
_MOST_SPACING_S = 2.0

# A skeleton is one row: x, y and height in metres from the middle of the mat, each joint's score,
# whether there is a body, the roll's sine and cosine, the confidence in each posture, and how
# the load has changed since the window's skeleton before.
COUNT = len(JOINTS)
X, Y, HEIGHT, SCORE = (slice(part * COUNT, (part + 1) * COUNT) for part in range(4))
PRESENT, ROLL_SINE, ROLL_COSINE, FIRST_POSTURE = range(4 * COUNT, 4 * COUNT + 4)
CONFIDENCE = slice(FIRST_POSTURE, FIRST_POSTURE + len(POSTURES))
CHANGE = slice(CONFIDENCE.stop, CONFIDENCE.stop + CHANGE_SIZE)
SKELETON_SIZE = CHANGE.stop

_KEYPOINTS = np.stack([np.r_[part] for part in (X, Y, SCORE)], 1)
_HIPS = [JOINT_INDEX["left_hip"], JOINT_INDEX["right_hip"]]
_KNEES = [JOINT_INDEX["left_knee"], JOINT_INDEX["right_knee"]]
_NECK = JOINT_INDEX["neck"]
# The reference skeleton: each joint's parent (None is the hip centre) and distance from it.
_REFERENCE_M: dict[str, tuple[str | None, float]] = {
    "neck": (None, 0.52),
    "head": ("neck", 0.2),
} | {
    f"{side}_{joint}": (parent and parent.format(side), length_m)
    for side in ("left", "right")
    for joint, parent, length_m in (
        ("shoulder", "neck", 0.17),
        ("elbow", "{}_shoulder", 0.3),
        ("wrist", "{}_elbow", 0.255),
        ("hip", None, 0.095),
        ("knee", "{}_hip", 0.42),
        ("ankle", "{}_knee", 0.415),
    )
}


def _bone_matrices() -> tuple[Floats, Floats]:
    """From centred joints to bones, and from unit bones to the reference skeleton's joints."""
    to_bones = np.eye(COUNT)
    for joint, (parent, _) in _REFERENCE_M.items():
        if parent:
            to_bones[JOINT_INDEX[parent], JOINT_INDEX[joint]] = -1
    lengths_m = np.array([_REFERENCE_M[joint][1] for joint in JOINTS])
    to_joints = lengths_m[:, None] * np.linalg.inv(to_bones)
    return to_bones.astype(np.float32), to_joints.astype(np.float32)


_TO_BONES, _TO_JOINTS = _bone_matrices()


def stride(interval_s: float) -> int:
    """How many frames apart a window's skeletons are, so that a fast mat's window is not brief."""
    return max(round(_LEAST_SPACING_S / max(interval_s, 0.01)), 1)


def skeleton_of(pose: Pose, grid: Grid) -> Floats:
    """A pose as one row of numbers."""
    row = np.zeros(SKELETON_SIZE, np.float32)
    row[FIRST_POSTURE + POSTURE_INDEX[pose.posture]] = pose.confidence
    if pose.heights_mm is not None:
        gain, shift = _to_metres(grid)
        row[_KEYPOINTS] = pose.keypoints * gain + shift
        row[HEIGHT] = pose.heights_mm / 1000
        roll = math.radians(pose.roll_deg or 0)
        row[PRESENT:FIRST_POSTURE] = 1, math.sin(roll), math.cos(roll)
    return row


@cache
def _to_metres(grid: Grid) -> tuple[Floats, Floats]:
    """A gain and a shift for keypoints (14, 3), which leave the scores as they are."""
    gain = np.array([grid.column_pitch_mm / 1000, grid.row_pitch_mm / 1000, 1], np.float32)
    middle = np.array([(grid.columns - 1) / 2, (grid.rows - 1) / 2, 0], np.float32)
    return np.tile(gain, (COUNT, 1)), np.tile(-middle * gain, (COUNT, 1))


def hip_transform(joints: Floats) -> tuple[Floats, Floats]:
    """Joints (..., 3, 14) measured from the point between the hips, and that point."""
    centre = (joints[..., _HIPS[0]] + joints[..., _HIPS[1]]) / 2
    return joints - centre[..., None], centre


def theta_transform(joints: Floats) -> tuple[Floats, Floats]:
    """Joints turned to lie along the bed, and the sine and cosine of the angle that they lay at.

    The angle is that from the neck to the knees: seen from above, the line between the hips
    shrinks to a point when the patient is on their side.
    """
    along = (joints[..., :2, _KNEES[0]] + joints[..., :2, _KNEES[1]]) / 2 - joints[..., :2, _NECK]
    along /= np.hypot(along[..., :1], along[..., 1:]) + np.float32(1e-6)
    sine, cosine, x, y = along[..., :1], along[..., 1:], joints[..., 0, :], joints[..., 1, :]
    return np.stack([x * cosine - y * sine, x * sine + y * cosine, joints[..., 2, :]], -2), along


def scale_limbs(joints: Floats) -> Floats:
    """Centred joints with every bone as long as the reference skeleton's, at the same angles."""
    bones = (joints.reshape(-1, COUNT) @ _TO_BONES).reshape(-1, 3, COUNT)
    bones /= _lengths(bones)[:, None] + np.float32(1e-6)
    return (bones.reshape(-1, COUNT) @ _TO_JOINTS).reshape(joints.shape)


def _lengths(vectors: Floats) -> Floats:
    x, y, z = vectors[..., 0, :], vectors[..., 1, :], vectors[..., 2, :]
    return np.asarray(np.sqrt(x * x + y * y + z * z))


def _compressed(steps: Floats) -> Floats:
    """A root, so that a step of a centimetre still shows beside one of half a metre."""
    return np.copysign(np.sqrt(np.abs(steps)), steps)


def features(windows: Floats, spacing_s: Floats) -> Floats:
    """The classifier's input for windows (N, WINDOW, SKELETON_SIZE), oldest skeleton first."""
    count = len(windows)
    joints = windows[..., : SCORE.start].reshape(count, WINDOW, 3, COUNT)
    centred, centre = hip_transform(joints)
    turned, theta = theta_transform(centred)
    shape = scale_limbs(turned)
    # The transforms take out what turning and leaving change most, so that comes back beside them.
    state = windows[..., PRESENT : CHANGE.start]
    trunk = np.concatenate(
        [centre, np.abs(centre[..., :1]), theta, np.abs(theta[..., :1]), joints[..., 2, :2]], -1
    )
    both = (windows[:, 1:, PRESENT] * windows[:, :-1, PRESENT])[..., None]
    scores = windows[..., SCORE]
    parts = (
        shape,
        trunk,
        state,
        scores[:, -1],
        np.sqrt(_lengths(joints[:, 1:] - joints[:, :-1])) * both,
        _compressed(trunk[:, 1:] - trunk[:, :-1]) * both,
        _compressed(state[:, 1:, 1:3] - state[:, :-1, 1:3]),
        _compressed(scores[:, -1] - scores[:, -2]),
        _compressed(shape[:, -1] - shape[:, -2]),
        windows[:, 1:, CHANGE],
        np.minimum(spacing_s, _MOST_SPACING_S),
    )
    return np.concatenate([part.reshape(count, -1) for part in parts], 1)
