"""Putting right what a mat sensed while it was taken to lie the other way up."""

from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from smartbed_core.pose import MIRRORED_JOINTS
from smartbed_core.sites import MIRRORED_SITES, mirrored_mask
from smartbed_service.care.poses.pictures import Snapshot
from smartbed_service.care.records import AnyStretch
from smartbed_service.care.sensing.sensor import MatRecord


def mirrored_from(record: MatRecord, since: float) -> MatRecord:
    """The record's stretches that last beyond that time, with left and right swapped."""
    stretches = [
        replace(_rolled_back(each), posture=each.posture.mirrored)
        for each in record.stretches
        if each.end > since
    ]
    sites = [
        replace(
            _rolled_back(each), loaded=mirrored_mask(each.loaded), unseen=mirrored_mask(each.unseen)
        )
        for each in record.sites
        if each.end > since
    ]
    return MatRecord(record.state, stretches, sites)


def mirrored_snapshot(snapshot: Snapshot) -> Snapshot:
    """A stored pose and its picture, with left and right swapped."""
    pose, picture = snapshot.pose, snapshot.picture
    assert picture is not None
    joints, last_column = list(MIRRORED_JOINTS), picture.columns - 1
    pose = replace(
        pose,
        posture=pose.posture.mirrored,
        keypoints=_across(pose.keypoints[joints], last_column),
        heights_mm=None if pose.heights_mm is None else pose.heights_mm[joints],
        roll_deg=pose.roll_deg and -pose.roll_deg,
    )
    if pose.sites is not None:
        pose.set_sites(_across(pose.sites[list(MIRRORED_SITES[: len(pose.sites)])], last_column))
    levels = np.frombuffer(picture.levels, np.uint8).reshape(picture.rows, -1)[:, ::-1]
    bits = np.unpackbits(np.frombuffer(picture.broken, np.uint8))[: levels.size]
    broken = np.packbits(bits.reshape(-1, picture.columns)[:, ::-1])
    picture = replace(picture, levels=levels.tobytes(), broken=broken.tobytes())
    return replace(snapshot, pose=pose, picture=picture)


def _across(points: NDArray[Any], last_column: int) -> NDArray[Any]:
    points[:, 0] = last_column - points[:, 0]
    return points


def _rolled_back(stretch: AnyStretch) -> AnyStretch:
    return replace(stretch, roll_deg=stretch.roll_deg and -stretch.roll_deg)
