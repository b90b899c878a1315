"""How a pose and its picture are stored. Each format has a number, which its rows carry."""

import zlib

import msgspec
import numpy as np
from msgspec import Struct

from smartbed_core.errors import StoreError
from smartbed_core.pose import Movement, Pose, Posture
from smartbed_core.sites import SITES
from smartbed_service.care.poses.pictures import Picture

FORMAT = 2

_LEVEL_STEP = 4
"""Steps of 4 in 255 cannot be seen in a colour map, and they hide most of the noise from zlib."""
_FIRST_THRESHOLDS = [0.3 if "heel" in site else 1.05 for site in SITES[:16]]

_Array = tuple[str, list[int], bytes]
"""A dtype, a shape and the data."""


class _StoredPose(Struct, array_like=True):
    """Both formats begin alike. The first ended at `upside_down`, and kept its sites beside."""

    posture: Posture
    confidence: float
    keypoints: _Array
    heights_mm: _Array | None
    roll_deg: float | None
    bed_head_deg: float | None
    movement: Movement | None
    restlessness: float
    upside_down: float
    sites: _Array | None = None
    loaded_sites: int = 0
    unseen_sites: int = 0
    mean_contact: float | None = None


_decode_first = msgspec.msgpack.Decoder(tuple[_StoredPose, bytes]).decode
_decode_second = msgspec.msgpack.Decoder(_StoredPose).decode
_decode_picture = msgspec.msgpack.Decoder(tuple[int, int, float, bytes]).decode


def pack_pose(pose: Pose) -> bytes:
    """A pose in the present format."""
    values = (getattr(pose, name) for name in _StoredPose.__struct_fields__)
    return msgspec.msgpack.encode([*values], enc_hook=lambda a: (a.dtype.str, a.shape, a.tobytes()))


def unpack_pose(data: bytes, format_: int) -> Pose:
    """A stored pose of any format that has been released."""
    if format_ == FORMAT:
        return _as_pose(_decode_second(data))
    if format_ != 1:
        raise StoreError(f"a pose is stored in format {format_}, which a newer smartbed wrote")
    stored, beside = _decode_first(data)
    pose, rows = _as_pose(stored), np.frombuffer(beside, "<f2").reshape(-1, 3)
    if beside:
        pose.set_sites(np.column_stack([rows, rows[:, 2] >= _FIRST_THRESHOLDS]))
    return pose


def pack_picture(picture: Picture) -> bytes:
    """A picture with 64 levels. Each row is much like the last, so their differences pack small."""
    coarse = np.frombuffer(picture.levels, np.uint8) // _LEVEL_STEP
    coarse[picture.columns :] -= coarse[: -picture.columns]
    packer = zlib.compressobj(1, strategy=zlib.Z_RLE)
    levels = packer.compress(coarse.tobytes() + picture.broken) + packer.flush()
    return msgspec.msgpack.encode((picture.columns, picture.rows, picture.peak, levels))


def unpack_picture(data: bytes) -> Picture:
    """A stored picture. Both formats have the same, and the broken cells follow the levels."""
    columns, rows, peak, packed = _decode_picture(data)
    unpacked, cells = zlib.decompress(packed), rows * columns
    changes = np.frombuffer(unpacked, np.uint8, cells).reshape(rows, -1)
    coarse = changes.cumsum(axis=0, dtype=np.uint8)
    levels = coarse * _LEVEL_STEP + (coarse >> 4)  # So that 0 stays 0, and 255 stays 255.
    return Picture(columns, rows, peak, levels.tobytes(), unpacked[cells:])


def _as_pose(stored: _StoredPose) -> Pose:
    fields = msgspec.structs.asdict(stored)
    for name in ("keypoints", "heights_mm", "sites"):
        if packed := fields[name]:
            fields[name] = np.ndarray(packed[1], packed[0], packed[2])
    return Pose(**fields)
