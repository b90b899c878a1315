"""What travels between the stages, and its compact binary form."""

import os
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from smartbed_core.mat import Grid
from smartbed_core.pose import Pose

_Message = TypeVar("_Message")


class Reading(msgspec.Struct, array_like=True, eq=False):
    """One oriented, filtered frame of one bed."""

    bed: str
    seq: int
    """Counts the bed's readings up by one. It starts again when ingest does."""
    time: float
    """When the median window's middle frame was taken, in seconds since the Unix epoch."""
    grid: Grid
    values: NDArray[np.float32]
    """(rows, columns), in the mat's own unit. A coarse mat's are filtered in time alone."""
    interval_s: float = 1.0
    """The usual time between this bed's readings."""
    after_gap: bool = False
    """The first reading of a bed, or the first after its signal was lost."""
    faults: tuple[str, ...] = ()
    """What is wrong with the mat, one short sentence for each fault."""
    age_s: float = 0.0
    """Time spent waiting since the window was complete. Each stage adds its share, so that
    nobody has to compare two machines' clocks to tell stale from live."""
    unloaded: float = 0.0
    """What a cell reads where nothing presses on it."""
    untrusted: NDArray[np.bool] | None = None
    """(rows, columns): True for each cell that is dead or stuck. None on a sound mat."""
    unreadable: bool = False
    """The mat is too damaged to show a posture, or that it is empty. Its pose is `unknown`."""
    frozen: bool = False
    """The picture is one frame or a short loop over and over, so it is not live. An empty mat
    that reads a constant zero is not frozen."""
    scale_id: int = 0
    """It changes with the mat's unit, after which what was learnt in the old one does not hold."""
    passing_load: float = 0.0
    """The total that this frame bore and the median over time took out, as under hands and knees
    that are somewhere else in each frame."""


class Frame(msgspec.Struct, array_like=True, eq=False):
    """From ingest to inference."""

    reading: Reading
    image: NDArray[np.uint8]
    """(64, 32, 3): the reading on the canvas, in viridis. This is the networks' input."""
    sharp: NDArray[np.float32]
    """Like the reading's values, but filtered in time alone, so that a heel keeps its peak."""


class Observation(msgspec.Struct, array_like=True, eq=False):
    """From inference to care."""

    reading: Reading
    pose: Pose


class WorkerStatus(msgspec.Struct):
    """What a running worker says of itself about once a second."""

    stage: str
    name: str
    pid: int = msgspec.field(default_factory=os.getpid)
    counters: dict[str, float] = {}
    """Totals since the worker started, by metric name."""
    bed_counters: dict[str, dict[str, float]] = {}
    """Totals by metric name, then by bed."""
    bed_problems: dict[str, str] = {}
    """Why a bed gives no usable frames just now."""
    details: dict[str, str] = {}
    """Facts for people, such as the ONNX Runtime provider in use."""
    ready: bool = True
    overloaded: bool = False
    claims: frozenset[int] = frozenset()
    """The partitions that this worker holds, or is waiting for another to let go."""
    lacking: dict[str, set[str]] = {}
    """By stream: the beds whose next message it needs whole, as after a takeover."""
    sounding_wards: frozenset[str] = frozenset()
    """The wards for which a screen on this API process can sound an alarm."""


def pack_array(array: NDArray[Any]) -> tuple[str, tuple[int, ...], bytes]:
    """An array as MessagePack can hold it."""
    return array.dtype.str, array.shape, array.tobytes()


def unpack_array(_: type, packed: tuple[str, list[int], bytes]) -> NDArray[Any]:
    """The inverse of `pack_array`."""
    dtype, shape, data = packed
    return np.ndarray(shape, dtype, data)


_encoder = msgspec.msgpack.Encoder(enc_hook=pack_array)


def encode(message: object) -> bytes:
    """Any msgspec message as MessagePack, with its arrays as raw bytes."""
    return _encoder.encode(message)


def decode(data: bytes, kind: type[_Message]) -> _Message:
    """The inverse of `encode`. The arrays are read-only."""
    return msgspec.msgpack.decode(data, type=kind, dec_hook=unpack_array)
