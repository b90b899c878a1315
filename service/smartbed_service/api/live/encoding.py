"""The WebSocket's messages."""

import struct
from typing import Any

import msgspec

from smartbed_core.settings import Settings
from smartbed_core.sites import SiteState, sites_json
from smartbed_service.api.schemas import beds, care
from smartbed_service.api.schemas.base import Output
from smartbed_service.api.schemas.poses import pose_json
from smartbed_service.api.schemas.status import Status
from smartbed_service.care.pictures import Snapshot
from smartbed_service.care.records import Alert, BedState

_PICTURE_HEADER = struct.Struct("<BBf")
_encode = msgspec.json.Encoder().encode


def pose_message(snapshot: Snapshot) -> str:
    """One frame's pose."""
    return _encode(_pose(snapshot)).decode()


def pose_message_with_sites(snapshot: Snapshot, settings: Settings) -> str:
    """One frame's pose, for a client that also takes its picture."""
    sites, mean = sites_json(snapshot.pose.sites), snapshot.pose.mean_contact
    block = settings.mats_by_id.get(snapshot.mat)
    if mean and block and (mmhg_per_count := block.mat.mmhg_per_count):
        for site in sites.values():
            if site["state"] != SiteState.UNSEEN:
                site["mmhg"] = round(site["load"] * mean * mmhg_per_count)
    return _encode({**_pose(snapshot), "sites": sites}).decode()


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


def _pose(snapshot: Snapshot) -> dict[str, Any]:
    return {"type": "pose", "bed": snapshot.bed, "stay_id": snapshot.stay_id, **pose_json(snapshot)}


def _message(kind: str, body: Output, **more: str) -> str:
    return _encode({"type": kind, **more, **body.model_dump(mode="json")}).decode()
