"""Choosing which poses to keep."""

from typing import NamedTuple

import numpy as np

from smartbed_core.pose import Movement, Pose, Posture
from smartbed_service.care.limits import Limits
from smartbed_service.care.poses.pictures import Snapshot
from smartbed_service.care.poses.pose_format import FORMAT, pack_picture, pack_pose
from smartbed_service.care.records import NEVER

BYTES_PER_DAY = 2_300_000
"""A bed's allowance. With the databases' slack in their pages, a bed-day stays under 5 MB."""

_BURST_BYTES = 200_000
_ROW_BYTES = 200
_SHORTEST_GAP_S = 0.9
_STILL_EVERY_S = 5.0
_MOVED_CELLS = 3.0


class KeptPose(NamedTuple):
    """A snapshot as it is stored."""

    stay_id: str
    bed: str
    mat: str
    time: float
    restlessness: float
    pose: bytes
    picture: bytes
    format: int = FORMAT


class PoseSampler:
    """Keeps one mat's pose when it changes, and on a heartbeat, within its allowance."""

    def __init__(self, limits: Limits, phase: float) -> None:
        # A ward that confirms postures faster than the heartbeat wants its history as fine.
        self._heartbeat_s = min(limits.pose_heartbeat_s, limits.confirm_after_s)
        self._phase = phase
        self._kept: Pose | None = None
        self._kept_at = self._beat_at = self._compared_at = -NEVER
        self._episode: object = None
        self._allowance = float(_BURST_BYTES)
        self._restlessness = 0.0

    def wants(self, pose: Pose, episode: object, at: float) -> bool:
        """Whether to keep this one."""
        if pose.restlessness > self._restlessness:
            self._restlessness = pose.restlessness
        kept = self._kept
        if kept is None or episode != self._episode:
            self._episode = episode
            return True
        beat = at >= self._beat_at
        if not (beat or pose.posture is not kept.posture or self._has_moved(pose, kept, at)):
            return False
        # Changes leave half of the burst, so that a restless hour cannot starve the heartbeat.
        return self._allowance_at(at) >= (0 if beat else _BURST_BYTES / 2)

    def keep(self, snapshot: Snapshot, mat: str, time: float, at: float) -> KeptPose:
        """Pack a wanted snapshot, with the highest restlessness since the last one."""
        assert snapshot.picture is not None
        pose, picture = pack_pose(snapshot.pose), pack_picture(snapshot.picture)
        restlessness = round(self._restlessness, 3)
        self._allowance = self._allowance_at(at) - len(pose) - len(picture) - _ROW_BYTES
        # Beds that start together would otherwise all write in the same second.
        self._beat_at = at + self._heartbeat_s * (1 - self._phase / 2 if self._kept is None else 1)
        self._kept, self._restlessness = snapshot.pose, 0.0
        self._kept_at = self._compared_at = at
        return KeptPose(snapshot.stay_id, snapshot.bed, mat, time, restlessness, pose, picture)

    def _has_moved(self, pose: Pose, kept: Pose, at: float) -> bool:
        every_s = _STILL_EVERY_S if pose.movement is Movement.STILL else _SHORTEST_GAP_S
        if at - self._compared_at < every_s or pose.posture in (Posture.EMPTY, Posture.UNKNOWN):
            return False
        self._compared_at = at
        return bool(np.abs(pose.keypoints - kept.keypoints).max() > _MOVED_CELLS)

    def _allowance_at(self, at: float) -> float:
        return min(self._allowance + (at - self._kept_at) * BYTES_PER_DAY / 86400, _BURST_BYTES)
