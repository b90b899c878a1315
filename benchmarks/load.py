"""The two ends of the pipeline benchmark: mats that send real frames, and clients that watch."""

import asyncio
import itertools
import os
import time
from array import array
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import paho.mqtt.client as paho
from websockets.asyncio.client import connect

from smartbed_training.datasets import load_dataset

_FRAMES_A_CLIP = 40
_MOVES_FOR_S = 5
_SHORTEST_SLEEP_S = 0.002
_SERIAL_BYTES_A_MS = 92  # At 921,600 baud.


class Wire(StrEnum):
    """How the mats send. Only JSON says when a frame was taken."""

    JSON = "json"
    BINARY = "binary"
    SERIAL = "serial"


class Plan(NamedTuple):
    """Bed n sends its frame k at `start` + (k + phases[n]) / `rate_hz`."""

    beds: int
    moving_share: float
    rate_hz: int
    wire: Wire
    start: float
    seconds: int

    @property
    def phases(self) -> list[float]:
        """Each mat's own moment between two frames, so that they are out of step."""
        return np.sort(np.random.default_rng(0).random(self.beds)).tolist()


def bed_id(number: int) -> str:
    """The id of the nth bed."""
    return f"bed-{number}"


def real_clips(data: Path) -> list[np.ndarray]:
    """Stretches of the test people's recordings, with their mat's own noise and spikes."""
    clips = load_dataset(data, "pmat-i", "test")
    return [clip.frames[clip.settled_from :][:_FRAMES_A_CLIP] for clip in clips]


def _publish_packet(topic: bytes, payload: bytes) -> bytes:
    """An MQTT PUBLISH of 128 to 16,383 bytes. Real mats do not spend our cores on making theirs."""
    high, low = divmod(2 + len(topic) + len(payload), 128)
    assert 0 < high < 128
    return bytes([0x30, low | 0x80, high, 0, len(topic)]) + topic + payload


def _publisher(plan: Plan, port: int) -> Callable[[int, bytes], None]:
    client = paho.Client(paho.CallbackAPIVersion.VERSION2)
    client.connect("127.0.0.1", port, keepalive=0)
    client.loop()
    client.socket().setblocking(True)
    topics = [f"smartbed/{bed_id(bed)}/frames".encode() for bed in range(plan.beds)]
    return lambda bed, payload: client.socket().sendall(_publish_packet(topics[bed], payload))


def _serial_writer(terminals: list[int]) -> Callable[[int, bytes], object]:
    """A real port gives its bytes a few at a time, which costs the reader far more."""

    def trickle(bed: int, line: bytes) -> None:
        started_s = time.monotonic()
        for ms, start in enumerate(range(0, len(line), _SERIAL_BYTES_A_MS)):
            time.sleep(max(started_s + ms / 1000 - time.monotonic(), 0))
            os.write(terminals[bed], line[start : start + _SERIAL_BYTES_A_MS])

    lines = [ThreadPoolExecutor(1) for _ in terminals]
    return lambda bed, line: lines[bed].submit(trickle, bed, line)


def _encoded(frame: np.ndarray, wire: Wire) -> bytes:
    if wire is Wire.BINARY:
        return frame.astype("<u2").tobytes()
    values = msgspec.json.encode(frame.astype(int).ravel().tolist())
    return values if wire is Wire.JSON else values[1:-1] + b"\n"


def send(plan: Plan, clips: list[np.ndarray], port: int, terminals: list[int]) -> float:
    """Send every frame, to the broker or to its bed's terminal. It gives the p99 lateness in s.

    A still bed plays one recording to and fro. A moving one cuts to another each second.
    """
    arrays = [[_encoded(frame, plan.wire) for frame in clip] for clip in clips]
    arrays = [frames + frames[-2:0:-1] for frames in arrays]
    write = _serial_writer(terminals) if terminals else _publisher(plan, port)
    showing = list(range(plan.beds))
    turn = np.random.default_rng(1).random(plan.beds).tolist()
    lateness_s = array("f")
    steps = range(plan.seconds * plan.rate_hz)
    for step, (bed, phase) in itertools.product(steps, enumerate(plan.phases)):
        due = plan.start + (step + phase) / plan.rate_hz
        if (wait_s := due - time.time()) > 0:
            time.sleep(max(wait_s, _SHORTEST_SLEEP_S))
        second, within = divmod(step, plan.rate_hz)
        if (turn[bed] + second / _MOVES_FOR_S * plan.moving_share) % 1 < plan.moving_share:
            showing[bed] += not within
        frames = arrays[showing[bed] % len(arrays)]
        payload = frames[(step + bed) % len(frames)]
        if plan.wire is Wire.JSON:
            stamp = msgspec.json.encode(datetime.fromtimestamp(due, UTC))
            payload = b'{"time":%b,"pressure":%b}' % (stamp, payload)
        lateness_s.append(time.time() - due)
        write(bed, payload)
    return float(np.quantile(lateness_s, 0.99))


class _Message(msgspec.Struct):
    type: str
    bed: str = ""
    time: datetime | None = None
    kind: str = ""
    state: str = ""
    overloaded: bool = False


class Watched(NamedTuple):
    """What the client that watches every bed saw."""

    beds: np.ndarray
    frame_times: np.ndarray
    arrivals: np.ndarray
    alerts: dict[tuple[str, str], float]
    """When each bed's first alert of each kind came."""
    overloaded_share: float


def watch(plan: Plan, url: str, headers: dict[str, str], boards: int, stalled: int) -> Watched:
    """Take every pose of every bed, beside `boards` ward boards and `stalled` dead ones."""
    return asyncio.run(_watch(plan, url, headers, boards, stalled))


async def _watch(
    plan: Plan, url: str, headers: dict[str, str], boards: int, stalled: int
) -> Watched:
    async def board(number: int) -> None:
        # A stalled client asks for everything; a board asks as the ward page does.
        is_stalled = number < stalled
        ward = f"ward-{number % wards(plan)}"
        query = "" if is_stalled else f"&batch=true&states=true&every_s=1&ward={ward}"
        async with connect(
            f"{url}?pictures=true{query}", additional_headers=headers, close_timeout=0
        ) as socket:
            if is_stalled:
                socket.transport.pause_reading()
                await asyncio.Future()
            while True:
                await socket.recv(decode=False)

    others = [asyncio.create_task(board(number)) for number in range(boards + stalled)]
    beds, frame_times, arrivals, overloaded = array("i"), array("d"), array("d"), []
    alerts: dict[tuple[str, str], float] = {}
    decode = msgspec.json.Decoder(_Message).decode
    async with connect(url, additional_headers=headers, max_queue=None) as socket:
        while True:
            message = decode(await socket.recv(decode=False))
            if (now := time.time()) > plan.start + plan.seconds + 2:
                break
            if message.type == "pose":
                beds.append(int(message.bed.removeprefix("bed-")))
                frame_times.append(message.time.timestamp())
                arrivals.append(now)
            elif message.type == "alert" and message.state == "active" and now > plan.start:
                alerts.setdefault((message.bed, message.kind), now)
            elif message.type == "status" and plan.start < now < plan.start + plan.seconds:
                overloaded.append(message.overloaded)
    for task in others:
        if task.done():
            task.result()
    return Watched(*map(np.array, (beds, frame_times, arrivals)), alerts, np.mean(overloaded))


WARD_BEDS = 30


def wards(plan: Plan) -> int:
    """How many wards the beds fill."""
    return -(-plan.beds // WARD_BEDS)
