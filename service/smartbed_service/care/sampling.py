"""Choosing which poses to keep, and packing them small."""

import zlib
from typing import NamedTuple

import msgspec
import numpy as np

from smartbed_core.messages import decode, encode
from smartbed_core.pose import Pose, Posture
from smartbed_core.settings.care import CareSettings
from smartbed_core.sites import SITES, SiteRows
from smartbed_service.care.limits import Limits
from smartbed_service.live import Picture, Snapshot

BYTES_PER_DAY = 2_300_000
"""A bed's allowance. With the databases' slack in their pages, a bed-day stays under 5 MB."""

_BURST_BYTES = 200_000
_ROW_BYTES = 200
_SHORTEST_GAP_S = 0.9
_MOVED_CELLS = 3.0
_LEVEL_STEP = 4
"""Steps of 4 in 255 cannot be seen in a colour map, and they hide most of the noise from zlib."""


class PoseRow(NamedTuple):
    """A snapshot as it is stored."""

    stay_id: str
    bed: str
    time: float
    restlessness: float
    pose: bytes
    picture: bytes


class PoseSampler:
    """Keeps one bed's pose when it changes, and on a heartbeat, within the bed's allowance."""

    def __init__(self, limits: Limits, phase: float) -> None:
        # A ward that confirms postures faster than the heartbeat wants its history as fine.
        self._heartbeat_s = min(limits.pose_heartbeat_s, limits.confirm_after_s)
        self._phase = phase
        self._kept: Pose | None = None
        self._kept_at = float("-inf")
        self._beat_at = float("-inf")
        self._episode: object = None
        self._allowance = float(_BURST_BYTES)
        self._restlessness = 0.0

    def wants(self, pose: Pose, episode: object, measured: bool, at: float) -> bool:
        """Whether to keep this one. Keypoints are compared only on frames that were `measured`."""
        if pose.restlessness > self._restlessness:
            self._restlessness = pose.restlessness
        kept = self._kept
        if kept is None or episode != self._episode:
            self._episode = episode
            return True
        beat = at >= self._beat_at
        if not (beat or measured or pose.posture is not kept.posture):
            return False
        if at - self._kept_at < _SHORTEST_GAP_S and pose.posture is kept.posture:
            return False
        # Changes leave half of the burst, so that a restless hour cannot starve the heartbeat.
        if self._allowance_at(at) < (0 if beat else _BURST_BYTES / 2):
            return False
        if beat or pose.posture is not kept.posture:
            return True
        if pose.posture in (Posture.EMPTY, Posture.UNKNOWN) or pose.keypoints is kept.keypoints:
            return False
        return bool(np.abs(pose.keypoints - kept.keypoints).max() > _MOVED_CELLS)

    def keep(self, snapshot: Snapshot, at: float) -> PoseRow:
        """Pack a wanted snapshot, with the highest restlessness since the last one."""
        row = _packed(snapshot, self._restlessness)
        self._allowance = self._allowance_at(at) - len(row.pose) - len(row.picture) - _ROW_BYTES
        # Beds that start together would otherwise all write in the same second.
        self._beat_at = at + self._heartbeat_s * (1 - self._phase / 2 if self._kept is None else 1)
        self._kept, self._kept_at, self._restlessness = snapshot.pose, at, 0.0
        return row

    def shift(self, step_s: float) -> None:
        """Follow a stepped system clock."""
        self._kept_at += step_s
        self._beat_at += step_s

    def _allowance_at(self, at: float) -> float:
        return min(self._allowance + (at - self._kept_at) * BYTES_PER_DAY / 86400, _BURST_BYTES)


def _packed(snapshot: Snapshot, restlessness: float) -> PoseRow:
    picture = snapshot.picture
    assert picture is not None
    # Each row is much like the one before, so their differences pack smaller.
    coarse = np.frombuffer(picture.levels, np.uint8) // _LEVEL_STEP
    coarse[picture.columns :] -= coarse[: -picture.columns]
    packer = zlib.compressobj(1, strategy=zlib.Z_RLE)
    levels = packer.compress(coarse.data) + packer.flush()
    return PoseRow(
        snapshot.stay_id,
        snapshot.bed,
        snapshot.time,
        round(restlessness, 3),
        encode((snapshot.pose, b"")),
        encode(msgspec.structs.replace(picture, levels=levels)),
    )


def unpacked(stay_id: str, bed: str, time: float, pose: bytes, picture: bytes | None) -> Snapshot:
    """A stored snapshot."""
    body, sites = decode(pose, tuple[Pose, bytes])
    if sites:
        body.set_sites(_sites_stored_apart(sites))
    snapshot = Snapshot(bed, stay_id, time, body, None)
    if picture is not None:
        packed = decode(picture, Picture)
        changes = np.frombuffer(zlib.decompress(packed.levels), np.uint8).reshape(packed.rows, -1)
        coarse = changes.cumsum(axis=0, dtype=np.uint8)
        levels = coarse * _LEVEL_STEP + (coarse >> 4)  # So that 0 stays 0, and 255 stays 255.
        snapshot.picture = msgspec.structs.replace(packed, levels=levels.tobytes())
    return snapshot


def _sites_stored_apart(packed: bytes) -> SiteRows:
    """Version 0.1 stored x, y and load beside the pose. The default thresholds give the states."""
    rows, care = np.frombuffer(packed, "<f2").reshape(-1, 3), CareSettings()
    thresholds = [care.heel_threshold if "heel" in site else care.site_threshold for site in SITES]
    return np.column_stack([rows, rows[:, 2] >= thresholds[: len(rows)]])
