"""The real path under load: MQTT, ingest, Redis, ONNX, care, the database and the WebSocket.

    SMARTBED_DATA=... python -m benchmarks.pipeline --beds 500 --every-frame --seconds 600

The broker, Redis, the senders and the clients all run on this machine. To compare with another
version, give `--checkout . --checkout FOLDER`.
"""

import multiprocessing
import os
import time
import tty
from collections import Counter
from collections.abc import Collection, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, NamedTuple

import numpy as np
import psutil
import typer
from prometheus_client.parser import text_string_to_metric_families

from benchmarks import load
from benchmarks.checkouts import ROOT, environment_of
from smartbed_service.cli.stages import STAGES
from tests.support.servers import Mosquitto, Postgres, Redis
from tests.support.service import Service, mqtt_bed

_LEAD_S = 2


class Meter:
    """The CPU time of some named processes, and the memory of those that are `weighed`."""

    def __init__(
        self, processes: dict[str, list[psutil.Process]], weighed: Collection[str] | None = None
    ) -> None:
        self._processes = processes
        self._weighed = [process for name in weighed or processes for process in processes[name]]
        self._started_s, self._cpu_s = time.monotonic(), self._cpu()
        self.memory_mb: list[float] = []

    def sample_until(self, end: float) -> None:
        """Sample the memory every few seconds, then work out each one's share of a core."""
        while True:
            self.memory_mb.append(sum(each.memory_info().rss for each in self._weighed) / 1e6)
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


class Case(NamedTuple):
    """What one run is asked for, by the names of `main`'s options."""

    beds: int
    seconds: int
    warm_up: int
    every_frame: bool
    moving: float
    rate_hz: int
    wire: load.Wire
    one_process: bool
    provider: str
    postgres: bool
    boards: int
    stalled: int
    turn_every: int


def main(
    context: typer.Context,
    data: Annotated[Path, typer.Option(envvar="SMARTBED_DATA", help="The real recordings.")],
    beds: int = 500,
    seconds: int = 60,
    warm_up: Annotated[int, typer.Option(help="Seconds; care has little to do before.")] = 65,
    every_frame: Annotated[bool, typer.Option(help="Never skip an unchanged bed.")] = False,
    moving: Annotated[float, typer.Option(help="The share of beds that move at a time.")] = 0.1,
    rate_hz: int = 1,
    wire: Annotated[load.Wire, typer.Option(help="Serial is text on a pty.")] = load.Wire.JSON,
    one_process: Annotated[bool, typer.Option(help="With no Redis, as by default.")] = False,
    provider: str = "cpu",
    postgres: bool = False,
    boards: Annotated[int, typer.Option(help="More clients, each showing a ward.")] = 0,
    stalled: Annotated[int, typer.Option(help="More clients, which never read.")] = 0,
    turn_every: Annotated[int, typer.Option(help="Seconds; short, to time alerts.")] = 7200,
    checkout: Annotated[list[Path], typer.Option(help="Run each of these in turn.")] = [ROOT],  # noqa: B006
    baselines: Annotated[bool, typer.Option(help="Time the two baselines afterwards.")] = False,
) -> None:
    """Send real frames from each bed, and report what reaches a client, and when."""
    clips = load.real_clips(data)
    case = Case(*map(context.params.get, Case._fields))._replace(wire=wire)
    for folder in checkout:
        print(f"{folder.resolve().name}: {beds} beds for {seconds} s on {os.cpu_count()} cores")
        os.environ.update(environment_of(folder.resolve()))
        _run(case, clips)
    if baselines:
        from benchmarks.frame_to_pose import compare

        compare(clips, provider)


def _run(case: Case, clips: list[np.ndarray]) -> None:
    with ExitStack() as stack:
        servers = {"mosquitto": stack.enter_context(Mosquitto())}
        if not case.one_process:
            servers["redis"] = stack.enter_context(Redis())
        if case.postgres:
            servers["postgres"] = stack.enter_context(Postgres())
        is_serial = case.wire is load.Wire.SERIAL
        terminals = [stack.enter_context(_terminal()) for _ in range(case.beds * is_serial)]
        folder = Path(stack.enter_context(TemporaryDirectory()))
        settings = _settings(case, servers, [port for _, port in terminals])
        service = stack.enter_context(Service(folder, **settings))
        process = service.start()
        service.wait_until_ready()
        children = sorted(process.children(), key=lambda child: (child.create_time(), child.pid))
        ours = {stage: [child] for stage, child in zip(STAGES, children, strict=False)}
        ours["run"] = [process]
        others = {name: psutil.Process(server.process.pid) for name, server in servers.items()}

        start, seconds = time.time() + _LEAD_S, case.warm_up + case.seconds + 2
        plan = load.Plan(case.beds, case.moving, case.rate_hz, case.wire, start, seconds)
        url = f"ws://127.0.0.1:{service.port}/api/v1/live"
        with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
            ends = servers["mosquitto"].port, [end for end, _ in terminals]
            sent = pool.submit(load.send, plan, clips, *ends)
            watched = pool.submit(load.watch, plan, url, service.headers, case.boards, case.stalled)
            time.sleep(start + case.warm_up - 1 - time.time())
            before = _totals(service)
            time.sleep(max(start + case.warm_up - time.time(), 0))
            beside = {name: [each, *each.children()] for name, each in others.items()}
            meter = Meter(ours | beside | {"senders and clients": _pool_processes()}, ours)
            meter.sample_until(start + case.warm_up + case.seconds)
            after = _totals(service)
            _report_poses(plan, watched.result(), case.warm_up, case.seconds)
            print(f"senders: p99 {sent.result() * 1000:.1f} ms late, which is in the latency")
        _report_frames(before, after, service.get("status")["provider"])
        _report_costs(meter, ours, case.beds * case.rate_hz)
        if case.turn_every < seconds:
            _report_alerts(service, watched.result())
        print(f"no_signal alerts: {sum(k == 'no_signal' for _, k in watched.result().alerts)}\n")


@contextmanager
def _terminal() -> Iterator[tuple[int, str]]:
    """The mat's end of a pty, and the name of the other."""
    mat, port = os.openpty()
    tty.setraw(port)
    try:
        yield mat, os.ttyname(port)
    finally:
        os.close(mat)
        os.close(port)


def _settings(case: Case, servers: dict[str, Any], ports: list[str]) -> dict[str, Any]:
    beds = [
        mqtt_bed(load.bed_id(bed), format=case.wire.value, ward=f"ward-{bed // load.WARD_BEDS}")
        for bed in range(case.beds)
    ]
    for bed, port in zip(beds, ports, strict=False):
        bed["source"] = {"type": "serial", "port": port}
    settings = {
        "mqtt": {"url": servers["mosquitto"].url},
        "model": {"provider": case.provider, "skip_unchanged": not case.every_frame},
        "care": {"turn_every": f"{case.turn_every}s"},
        "beds": beds,
    }
    if "redis" in servers:
        settings["redis_url"] = servers["redis"].url
    if "postgres" in servers:
        settings["database_url"] = servers["postgres"].new_database()
    return settings


def _pool_processes() -> list[psutil.Process]:
    return [psutil.Process(child.pid) for child in multiprocessing.active_children()]


def _totals(service: Service) -> Counter[str]:
    totals: Counter[str] = Counter()
    for family in text_string_to_metric_families(service.api.get("/metrics").text):
        totals[family.name.removeprefix("smartbed_")] = sum(each.value for each in family.samples)
    return totals


def _report_poses(plan: load.Plan, watched: load.Watched, warm_up: int, seconds: int) -> None:
    # A pose bears its window's middle time: the mat's own, or else when that frame came.
    phases = np.array(plan.phases)[watched.beds]
    step = np.floor((watched.frame_times - plan.start + 1e-3) * plan.rate_hz - phases)
    second = step // plan.rate_hz
    counted = (second >= warm_up) & (second < warm_up + seconds)
    completed = plan.start + (step + 1 + phases) / plan.rate_hz
    latency_ms = (watched.arrivals - completed)[counted] * 1000
    each_bed = np.bincount(watched.beds[counted], minlength=plan.beds) / seconds
    p50, p99 = np.quantile(latency_ms, [0.5, 0.99])
    print(f"poses: {counted.sum()} of {plan.beds * seconds * plan.rate_hz}")
    print(f"each bed: {each_bed.min():.2f} to {each_bed.max():.2f} poses a second")
    print(f"latency: p50 {p50:.1f} ms, p99 {p99:.1f} ms, most {latency_ms.max():.0f} ms")
    print(f"the board said overloaded for {watched.overloaded_share:.0%} of the time")


def _report_frames(before: Counter[str], after: Counter[str], provider: str) -> None:
    counts = after - before
    share = counts["frames_inferred"] / (counts["frames_inferred"] + counts["frames_unchanged"])
    print(f"inferred on {provider}: {share:.0%} of frames")
    print(f"dropped, with the warm-up: {after['frames_dropped']:.0f}")


def _report_costs(meter: Meter, ours: Collection[str], frames_hz: int) -> None:
    memory = meter.memory_mb
    print(
        f"the service's memory: {memory[0]:.0f} MB at first, {memory[len(memory) // 2]:.0f} half "
        f"way, {memory[-1]:.0f} at last, {max(memory):.0f} at most"
    )
    shares = {"the service": sum(meter.cores[name] for name in ours), **meter.cores}
    for name, cores in shares.items():
        print(f"  {name:20} {cores:6.1%} of a core, {cores / frames_hz * 1e6:5.0f} us a frame")


def _report_alerts(service: Service, watched: load.Watched) -> None:
    """Only a bed that has not turned since still shows when its alert was due."""
    late_s = [
        came - datetime.fromisoformat(bed["turn_due_at"]).timestamp()
        for bed in service.items("beds")
        if (came := watched.alerts.get((bed["id"], "prolonged_posture"))) and bed["turn_due_at"]
    ]
    if late_s:
        print(f"alerts: {len(late_s)} came, at most {max(late_s):.2f} s after they were due")


if __name__ == "__main__":
    typer.run(main)
