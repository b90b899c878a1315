"""What the API process costs for each pose, and whether stalled clients delay the others.

python benchmarks/websocket_clients.py [SECONDS]

A real `smartbed serve` listens on Redis. This process broadcasts poses as a care worker would,
each bed at 1 Hz, and is also the clients. Delay runs from a broadcast to its arrival at a client.
"""

import asyncio
import json
import sys
import tempfile
import time
from contextlib import AsyncExitStack, closing
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
from websockets.asyncio.client import ClientConnection, connect

from smartbed_core.bus.redis import RedisBus
from smartbed_core.pose import Pose, Posture
from smartbed_service.live import Live, Picture, Snapshot, announce

sys.path.insert(0, str(Path(__file__).parent.parent))
from tests.support.servers import Redis
from tests.support.service import Service, mqtt_bed
from tests.support.waiting import wait_for

BATCHES_A_SECOND = 20


class Case(NamedTuple):
    """Clients that read watch `watched` beds. Stalled ones watch every bed, and read nothing."""

    beds: int
    reading: int
    watched: int
    stalled: int = 0
    options: str = ""


CASES = (
    Case(1000, reading=0, watched=0),
    Case(1000, reading=1, watched=1000),
    Case(3000, reading=1, watched=3000),
    Case(1000, reading=80, watched=20),
    Case(1000, reading=80, watched=20, stalled=20),
    Case(60, reading=20, watched=60, options="&pictures=true&batch=true&states=true"),
)


async def broadcast(bus: RedisBus, beds: int, seconds: int) -> None:
    """Each bed's pose once a second, spread evenly."""
    random = np.random.default_rng(0)
    keypoints, heights = random.uniform(0, 32, (14, 3)), random.uniform(0, 300, 14)
    pose = Pose(Posture.LEFT, 0.98, keypoints.astype("f4"), heights.astype("f4"), 80.0, 10.0)
    picture, sites = Picture(32, 64, 100, random.bytes(2048)), np.ones(48, "<f2").tobytes()
    began = time.monotonic()
    for batch in range(seconds * BATCHES_A_SECOND):
        await asyncio.sleep(began + batch / BATCHES_A_SECOND - time.monotonic())
        due = range(batch % BATCHES_A_SECOND, beds, BATCHES_A_SECOND)
        now = time.time()
        announce(bus, Live([Snapshot(f"b{n}", "stay", now, pose, picture, sites) for n in due]))
    await asyncio.sleep(1)


async def read(socket: ClientConnection, arrivals: list[tuple[float, str]]) -> None:
    """Keep text unparsed, so that the clients take little from the server."""
    async for data in socket:
        if isinstance(data, str):
            arrivals.append((time.time(), data))


def delays_ms(arrivals: list[tuple[float, str]]) -> list[float]:
    """Of each pose that came."""
    delays = []
    for at, data in arrivals:
        for message in json.loads(data if data.startswith("[") else f"[{data}]"):
            if message["type"] == "pose":
                delays.append((at - datetime.fromisoformat(message["time"]).timestamp()) * 1000)
    return delays


async def measure(
    service: Service, server: psutil.Process, bus: RedisBus, case: Case, seconds: int
) -> str:
    """One line of results."""
    url, arrivals = f"ws://127.0.0.1:{service.port}/api/v1/live?beds=", []
    chosen = ",".join(f"b{n}" for n in range(case.watched)) if case.watched < case.beds else ""
    options = {"additional_headers": service.headers, "close_timeout": 0.1, "max_size": None}
    async with asyncio.TaskGroup() as tasks, AsyncExitStack() as sockets:
        for _ in range(case.stalled):
            stalled = await sockets.enter_async_context(connect(url, **options))
            stalled.transport.pause_reading()
        for _ in range(case.reading):
            reader = connect(url + chosen + case.options, **options)
            tasks.create_task(read(await sockets.enter_async_context(reader), arrivals))
        before_s = sum(server.cpu_times()[:2])
        await broadcast(bus, case.beds, seconds)
        cpu_s = sum(server.cpu_times()[:2]) - before_s
        memory_mb = server.memory_info().rss / 1e6
    line = f"{case}\n  {cpu_s / (case.beds * seconds) * 1e6:.0f} us a pose"
    line += f", {cpu_s / (seconds + 1):.1%} of a core, {memory_mb:.0f} MB"
    if delays := delays_ms(arrivals):
        p50, p99 = np.percentile(delays, [50, 99])
        line += f"; {len(delays)} of {case.reading * case.watched * seconds} came"
        line += f", p50 {p50:.1f} ms, p99 {p99:.1f} ms"
    return line


def main(seconds: int = 20) -> None:
    """Run every case."""
    for case in CASES:
        beds = [mqtt_bed(f"b{n}") for n in range(case.beds)]
        with (
            tempfile.TemporaryDirectory() as folder,
            Redis() as redis,
            closing(RedisBus(redis.url)) as bus,
            Service(Path(folder), beds=beds, redis_url=redis.url) as service,
        ):
            server = service.start("serve")
            wait_for(lambda: bus.roster(), 90)
            service.get("status")
            print(asyncio.run(measure(service, server, bus, case, seconds)), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
