"""The real path under load: MQTT, ingest, Redis, ONNX, care, the database and the WebSocket.

    SMARTBED_DATA=... python -m benchmarks.pipeline --beds 500 --every-frame --seconds 600

The broker, Redis, the senders and the clients all run on this machine.
"""

import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import psutil
import typer

from benchmarks import load
from smartbed_core.bus.redis import RedisBus
from smartbed_core.stage import living_workers
from tests.support.servers import Mosquitto, Postgres, Redis
from tests.support.service import Service, mqtt_bed

_LEAD_S = 4
_WARM_UP_S = 10


class Meter:
    """The CPU time and the memory of some named processes."""

    def __init__(self, processes: dict[str, list[psutil.Process]]) -> None:
        self._processes = processes
        self._started_s, self._cpu_s = time.monotonic(), self._cpu()
        self.memory_mb: list[float] = []

    def sample_until(self, end: float) -> None:
        """Sample the memory every few seconds, then work out each one's share of a core."""
        while True:
            processes = (process for group in self._processes.values() for process in group)
            self.memory_mb.append(sum(process.memory_info().rss for process in processes) / 1e6)
            if (left_s := end - time.time()) <= 0:
                break
            time.sleep(min(left_s, 5))
        elapsed_s = time.monotonic() - self._started_s
        self.cores = {name: (s - self._cpu_s[name]) / elapsed_s for name, s in self._cpu().items()}

    def _cpu(self) -> dict[str, float]:
        return {
            name: sum(sum(process.cpu_times()[:2]) for process in group)
            for name, group in self._processes.items()
        }


def main(
    data: Annotated[Path, typer.Option(envvar="SMARTBED_DATA", help="The real recordings.")],
    beds: int = 500,
    seconds: int = 60,
    every_frame: Annotated[bool, typer.Option(help="Never skip an unchanged bed.")] = False,
    moving: Annotated[float, typer.Option(help="The share of beds that move at a time.")] = 0.1,
    provider: str = "cpu",
    postgres: bool = False,
    boards: Annotated[int, typer.Option(help="More clients, each showing a ward.")] = 0,
    stalled: Annotated[int, typer.Option(help="More clients, which never read.")] = 0,
    turn_every: Annotated[int, typer.Option(help="Seconds; short, to time alerts.")] = 7200,
    baselines: Annotated[bool, typer.Option(help="Time the two baselines afterwards.")] = False,
) -> None:
    """Send real frames at 1 Hz from each bed, and report what reaches a client, and when."""
    clips = load.real_clips(data)
    with ExitStack() as stack:
        redis, broker = stack.enter_context(Redis()), stack.enter_context(Mosquitto())
        servers = {"redis": redis, "mosquitto": broker}
        store = {}
        if postgres:
            servers["postgres"] = stack.enter_context(Postgres())
            store["database_url"] = servers["postgres"].new_database()
        service = stack.enter_context(
            Service(
                Path(stack.enter_context(TemporaryDirectory())),
                redis_url=redis.url,
                mqtt={"url": broker.url},
                model={"provider": provider, "skip_unchanged": not every_frame},
                care={"turn_every": f"{turn_every}s"},
                beds=[
                    mqtt_bed(load.bed_id(bed), ward=f"ward-{bed // load.WARD_BEDS}")
                    for bed in range(beds)
                ],
                **store,
            )
        )
        service.start()
        service.wait_until_ready()
        bus = stack.enter_context(closing(RedisBus(redis.url)))
        # The integrations are a thread of care's process.
        workers = [worker for worker in living_workers(bus) if worker.stage != "integrations"]
        processes = {worker.stage: [psutil.Process(worker.pid)] for worker in workers}
        processes["supervisor"] = service.processes
        for name, server in servers.items():
            process = psutil.Process(server.process.pid)
            processes[name] = [process, *process.children()]

        plan = load.Plan(beds, moving, time.time() + _LEAD_S, _WARM_UP_S + seconds + 2)
        url = f"ws://127.0.0.1:{service.port}/api/v1/live"
        with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
            sent = pool.submit(load.send, plan, clips, broker.port)
            watched = pool.submit(load.watch, plan, url, service.headers, boards, stalled)
            time.sleep(plan.start + _WARM_UP_S - time.time())
            ends = Meter({"senders and clients": _pool_processes()})
            meter = Meter(processes)
            meter.sample_until(plan.start + _WARM_UP_S + seconds)
            ends.sample_until(0)
            counters = {w.stage: w.counters | w.details for w in living_workers(bus)}
            _report_poses(plan, watched.result(), seconds)
            print(f"senders: p99 {sent.result() * 1000:.1f} ms late, which is in the latency")
        _report_costs(meter, ends, counters, beds)
        _report_alerts(service, watched.result())
    if baselines:
        from benchmarks.frame_to_pose import compare

        compare(clips, provider)


def _pool_processes() -> list[psutil.Process]:
    return [psutil.Process(child.pid) for child in multiprocessing.active_children()]


def _report_poses(plan: load.Plan, watched: load.Watched, seconds: int) -> None:
    second = np.rint(watched.frame_times - plan.start - np.array(plan.phases)[watched.beds])
    counted = (second >= _WARM_UP_S) & (second < _WARM_UP_S + seconds)
    # A pose bears its window's middle time, and the frame that completes it is sent 1 s later.
    latency_ms = (watched.arrivals - watched.frame_times - 1)[counted] * 1000
    each_bed = np.bincount(watched.beds[counted], minlength=plan.beds) / seconds
    p50, p99 = np.quantile(latency_ms, [0.5, 0.99])
    print(f"{plan.beds} beds for {seconds} s on {os.cpu_count()} cores")
    print(f"poses: {counted.sum()} of {plan.beds * seconds}")
    print(f"each bed: {each_bed.min():.2f} to {each_bed.max():.2f} poses a second")
    print(f"latency: p50 {p50:.1f} ms, p99 {p99:.1f} ms, most {latency_ms.max():.0f} ms")
    print(f"the board said overloaded for {watched.overloaded_share:.0%} of the time")


def _report_costs(meter: Meter, ends: Meter, counters: dict[str, dict], beds: int) -> None:
    infer = counters["infer"]
    inferred, unchanged = infer.get("frames_inferred", 0), infer.get("frames_unchanged", 0)
    print(f"inferred on {infer['provider']}: {inferred / (inferred + unchanged):.0%} of frames")
    print(f"dropped: {sum(stage.get('frames_dropped', 0) for stage in counters.values()):.0f}")
    memory = meter.memory_mb
    print(
        f"memory: {memory[0]:.0f} MB at first, {memory[len(memory) // 2]:.0f} half way, "
        f"{memory[-1]:.0f} at last, {max(memory):.0f} at most"
    )
    for name, cores in sorted((meter.cores | ends.cores).items(), key=lambda item: -item[1]):
        print(f"  {name:20} {cores:6.1%} of a core, {cores / beds * 1e6:5.0f} us a frame")


def _report_alerts(service: Service, watched: load.Watched) -> None:
    """Only a bed that has not turned since still shows when its alert was due."""
    late_s = [
        came - datetime.fromisoformat(bed["turn_due_at"]).timestamp()
        for bed in service.items("beds")
        if (came := watched.alerts.get((bed["id"], "prolonged_posture"))) and bed["turn_due_at"]
    ]
    if late_s:
        print(f"alerts: {len(late_s)} came, at most {max(late_s):.2f} s after they were due")
    print(f"no_signal alerts: {sum(kind == 'no_signal' for _, kind in watched.alerts)}")


if __name__ == "__main__":
    typer.run(main)
