"""The WebSocket's messages."""

import struct
from typing import Any

import msgspec
from numpy.typing import NDArray

from smartbed_core.pose import Pose
from smartbed_core.settings import Settings
from smartbed_core.sites import SiteState, sites_json
from smartbed_service.api.schemas import beds, care
from smartbed_service.api.schemas.base import Output
from smartbed_service.api.schemas.poses import pose_json
from smartbed_service.api.schemas.status import Status
from smartbed_service.care.poses.pictures import Snapshot
from smartbed_service.care.records import Alert, BedState

_PICTURE_HEADER = struct.Struct("<BBf")
_encode = msgspec.json.Encoder().encode


class PoseMessages:
    """Encodes poses. A still bed repeats its keypoints and sites, so each bed's last are kept."""

    def __init__(self) -> None:
        self._keypoints: dict[str, tuple[object, msgspec.Raw]] = {}
        self._sites: dict[str, tuple[object, msgspec.Raw]] = {}

    def plain(self, snapshot: Snapshot) -> str:
        """One frame's pose."""
        return _encode(self._fields(snapshot)).decode()

    def with_sites(self, snapshot: Snapshot, settings: Settings) -> str:
        """One frame's pose, for a client that also takes its picture."""
        pose, block = snapshot.pose, settings.mats_by_id.get(snapshot.mat)
        mmhg_per_count = block.mat.mmhg_per_count if block else None
        source = _bytes_of(pose.sites), pose.mean_contact, mmhg_per_count
        kept = self._sites.get(snapshot.bed)
        if kept is None or kept[0] != source:
            sites = msgspec.Raw(_encode(_sites(pose, mmhg_per_count)))
            kept = self._sites[snapshot.bed] = source, sites
        broken = snapshot.picture.broken if snapshot.picture else b""
        return _encode({**self._fields(snapshot), "sites": kept[1], "broken": broken}).decode()

    def _fields(self, snapshot: Snapshot) -> dict[str, Any]:
        bed, pose = snapshot.bed, snapshot.pose
        source = pose.keypoints.tobytes(), _bytes_of(pose.heights_mm)
        kept = self._keypoints.get(bed)
        if kept is None or kept[0] != source:
            kept = self._keypoints[bed] = source, msgspec.Raw(_encode(pose.keypoints_json()))
        fields = pose_json(snapshot, kept[1])
        return {"type": "pose", "bed": bed, "stay_id": snapshot.stay_id, **fields}


def picture_record(snapshot: Snapshot) -> bytes:
    """One frame's picture, as a part of a binary message."""
    if (picture := snapshot.picture) is None:
        return b""
    bed = snapshot.bed.encode()
    header = _PICTURE_HEADER.pack(picture.columns, picture.rows, picture.peak)
    return b"".join((bytes([len(bed)]), bed, header, picture.levels))


def alert_message(alert: Alert, change: str, for_wall: bool) -> str:
    """An alert, and what has just happened to it."""
    schema = care.AnonymousAlert if for_wall else care.Alert
    return _message("alert", schema.model_validate(alert), change=change)


def bed_message(state: BedState, settings: Settings, for_wall: bool) -> str:
    """A bed's whole state."""
    return _message("bed", (beds.WallBed if for_wall else beds.LiveBed).of(state, settings))


def bed_removed_message(bed: str) -> str:
    """A bed has left the settings."""
    return _encode({"type": "bed_removed", "id": bed}).decode()


def status_message(status: Status) -> str:
    """The heartbeat."""
    return _message("status", status)


def _bytes_of(array: NDArray[Any] | None) -> bytes:
    return b"" if array is None else array.tobytes()


def _sites(pose: Pose, mmhg_per_count: float | None) -> dict[str, dict[str, Any]]:
    sites = sites_json(pose.sites)
    if pose.mean_contact and mmhg_per_count:
        for site in sites.values():
            if site["state"] != SiteState.UNSEEN:
                site["mmhg"] = round(site["load"] * pose.mean_contact * mmhg_per_count)
    return sites


def _message(kind: str, body: Output, **more: str) -> str:
    return _encode({"type": kind, **more, **body.model_dump(mode="json")}).decode()
