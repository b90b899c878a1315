"""Placing body sites from the keypoints, and reading each one's load."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from smartbed_core.mat import Grid
from smartbed_core.messages import Reading
from smartbed_core.pose import JOINT_INDEX, JOINTS, Pose, Posture
from smartbed_core.settings.care import CareSettings
from smartbed_core.sites import SITE_BIT, STATE_CODE, Site, SiteState


class _Place(NamedTuple):
    joints: dict[str, float]
    """The site starts at this blend of keypoints."""
    faces_deg: float
    """The roll at which it is underneath."""
    span_deg: float
    """It can touch the mat within this much roll of that."""
    depth_mm: float = 0
    """Rolling moves it sideways from the blend, by this times the sine of its tilt."""
    footward_mm: float = 0
    upper_body: bool = False


def _one_side(side: str, sign: int) -> dict[str, _Place]:
    shoulder, knee, ankle = f"{side}_shoulder", f"{side}_knee", f"{side}_ankle"
    return {
        f"{side}_shoulder_blade": _Place({"neck": 0.5, shoulder: 0.5}, 20 * sign, 55, 50, 70, True),
        shoulder: _Place({shoulder: 1}, 90 * sign, 70, 30, 0, True),
        f"{side}_elbow": _Place({f"{side}_elbow": 1}, 60 * sign, 135, 0, 0, True),
        f"{side}_hip": _Place({f"{side}_hip": 1}, 90 * sign, 50),
        knee: _Place({knee: 1}, 180, 135),
        ankle: _Place({ankle: 1}, 180, 135),
        # In a tilt the upper foot rolls onto its inner side sooner than the lower leaves its heel.
        f"{side}_heel": _Place({ankle: 1.1, knee: -0.1}, 5 * sign, 35),
        f"{side}_ear": _Place({"head": 1}, 90 * sign, 45, upper_body=True),
        f"{side}_iliac_crest": _Place({f"{side}_hip": 1}, 160 * sign, 50, 0, -70),
        f"{side}_toes": _Place({ankle: 1.3, knee: -0.3}, 180, 45),
    }


_BY_NAME = {
    "occiput": _Place({"head": 1}, 0, 60, upper_body=True),
    "sacrum": _Place({"left_hip": 0.5, "right_hip": 0.5}, 0, 60, 220, -30),
    "face": _Place({"head": 1}, 180, 60, upper_body=True),
    "chest": _Place({"neck": 1}, 180, 60, 125, 130, True),
    **_one_side("left", 1),
    **_one_side("right", -1),
}
_PLACES = [_BY_NAME[site] for site in Site]
_BLEND = np.array([[place.joints.get(j, 0) for j in JOINTS] for place in _PLACES], np.float32)
_FACES = np.radians([place.faces_deg for place in _PLACES], dtype=np.float32)
_SPAN = np.radians([place.span_deg for place in _PLACES], dtype=np.float32)
_DEPTH = np.array([place.depth_mm for place in _PLACES], np.float32)
_FOOTWARD = np.array([place.footward_mm for place in _PLACES], np.float32)
_UPPER_BODY = np.array([place.upper_body for place in _PLACES])
_TRUNK = (
    _BLEND[list(Site).index(Site.SACRUM)]
    - np.eye(len(JOINTS), dtype=np.float32)[JOINT_INDEX["neck"]]
)
_IS_HEEL = np.array([site.endswith("heel") for site in Site])
_IS_SACRUM = np.array([site is Site.SACRUM for site in Site])
_BITS = np.array(list(SITE_BIT.values()))

_USUAL_ROLL_DEG = {Posture.LEFT: 90.0, Posture.RIGHT: -90.0, Posture.PRONE: 180.0}
_UPRIGHT = (Posture.SITTING, Posture.EDGE)
_HALF_DEPTH_MM = 125
_REACH_MM = 55
"""About a keypoint's error: a small site's load is the highest this near to its place."""
_CONTACT_SHARE = 0.3
"""A cell is under the body from this share of the weight-bearing pressure. A wedge's are less."""
_HYSTERESIS = 0.95


class SiteReader:
    """Gives poses their sites."""

    def __init__(self, care: CareSettings) -> None:
        self._thresholds = np.where(_IS_HEEL, care.heel_threshold, care.site_threshold)

    def add_sites(self, pose: Pose, reading: Reading, before: Pose | None = None) -> Pose:
        """Fill in the sites of a pose that has just been read, after the bed's pose `before`."""
        if pose.posture in (Posture.EMPTY, Posture.UNKNOWN):
            return pose
        grid, values = reading.grid, reading.values.reshape(1, -1)
        values = np.maximum(values - reading.unloaded, 0, dtype=np.float32)
        (measured,) = measure_sites(values, [pose], grid)
        was_loaded = (_BITS & (before.loaded_sites if before else 0)) > 0
        loaded = measured[:, 2] >= self._thresholds * np.where(was_loaded, _HYSTERESIS, 1)
        places = measured[:, :2] + 0.5
        off_mat = ((places < 0) | (places > (grid.columns, grid.rows))).any(axis=1)
        codes = np.select(
            [loaded, off_mat], [STATE_CODE[SiteState.LOADED], STATE_CODE[SiteState.UNSEEN]]
        )
        pose.set_sites(np.column_stack([measured, codes]).astype(np.float16))
        return pose


def measure_sites(
    values: NDArray[np.float32], poses: Sequence[Pose], grid: Grid
) -> NDArray[np.float32]:
    """(N, sites, 3): x and y in cells, and load as a multiple of the mean contact pressure.

    `values` is (N, cells), above the unloaded reading.
    """
    roll = np.radians(np.array([_roll_deg(pose) for pose in poses], np.float32))[:, None]
    pitch_mm = np.array([grid.column_pitch_mm, grid.row_pitch_mm], np.float32)
    joints_mm = np.array([pose.keypoints for pose in poses])[..., :2] * pitch_mm
    trunk = _TRUNK @ joints_mm
    trunk[:, 1] += 1  # Seen from above, a sitting trunk may have no length.
    footward = (trunk / np.hypot(trunk[:, :1], trunk[:, 1:]).clip(1e-3))[:, None]
    leftward = footward[..., ::-1] * np.array([1, -1], np.float32)
    tilt = _FACES - roll
    sideways_mm = (np.sin(tilt) * _DEPTH).clip(-_HALF_DEPTH_MM, _HALF_DEPTH_MM)[..., None]
    places = (
        _BLEND @ joints_mm + footward * _FOOTWARD[:, None] + leftward * sideways_mm
    ) / pitch_mm
    places = np.nan_to_num(places).clip(-999, 999)

    upright = np.array([pose.posture in _UPRIGHT for pose in poses])[:, None]
    facing = np.cos(tilt)
    can_touch = (facing >= np.cos(_SPAN)) & ~(upright & _UPPER_BODY)
    # The sacrum is flat, so it takes less of the pressure beneath it as it tilts away.
    share = can_touch * np.where(_IS_SACRUM, facing**2, 1)
    loads = _pressure_at(values, places, grid) * share / _mean_contact(values)[:, None]
    return np.concatenate([places, loads.clip(0, 999)[..., None]], axis=2, dtype=np.float32)


def _roll_deg(pose: Pose) -> float:
    if pose.roll_deg is None or pose.posture in _UPRIGHT:
        return _USUAL_ROLL_DEG.get(pose.posture, 0.0)
    return pose.roll_deg


def _mean_contact(values: NDArray[np.float32]) -> NDArray[np.float32]:
    bearing = np.vecdot(values, values) / values.sum(axis=1).clip(1e-30)
    contact = (values > _CONTACT_SHARE * bearing[:, None]).astype(np.float32)
    mean: NDArray[np.float32] = np.vecdot(values, contact) / contact.sum(axis=1).clip(1)
    return mean.clip(1e-20)


@cache
def _neighbours(grid: Grid) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    across, along = np.mgrid[-8:9, -8:9].reshape(2, -1)
    near = np.hypot(across * grid.column_pitch_mm, along * grid.row_pitch_mm) <= _REACH_MM * 1.1
    return across[near], along[near]


def _pressure_at(
    values: NDArray[np.float32], places: NDArray[np.float32], grid: Grid
) -> NDArray[np.float32]:
    across, along = _neighbours(grid)
    cells = np.rint(places).astype(np.intp)
    columns, rows = cells[..., :1] + across, cells[..., 1:] + along
    on_mat = (columns >= 0) & (columns < grid.columns) & (rows >= 0) & (rows < grid.rows)
    firsts = np.arange(0, values.size, grid.cells)[:, None, None]
    patches = values.take(firsts + rows * grid.columns + columns, mode="clip") * on_mat
    # The sacrum is broad, and its neighbourhood's peak in a tilt is the buttock's.
    pressure: NDArray[np.float32] = np.where(_IS_SACRUM, patches.mean(axis=2), patches.max(axis=2))
    return pressure
