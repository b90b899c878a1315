"""What ingest costs in CPU time: each step for one frame, a live worker, and a 12-hour file.

SMARTBED_DATA=/path/to/recordings python -m benchmarks.ingest_costs [BEDS ...]
"""

import multiprocessing
import os
import resource
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
from scipy.ndimage import median_filter

from smartbed_core.bus.redis import RedisBus
from smartbed_core.mqtt import connected_client
from smartbed_core.settings import SettingsFile
from smartbed_core.settings.beds import MatSettings
from smartbed_core.settings.ingest import MqttSettings
from smartbed_core.settings.sources import FormatSettings
from smartbed_core.stage import Stage
from smartbed_ingest import worker
from smartbed_ingest.filter import Frames, median_of_recording, median_of_windows
from smartbed_ingest.formats import format_for
from smartbed_ingest.frames import frames_of_recording
from smartbed_ingest.recordings import ReadOptions, open_recording
from tests.support.servers import Mosquitto, Redis

LIVE_S = 20
NIGHT_FRAMES = 43_200


def report(name: str, work: Callable[[], object], frames: int = 1) -> None:
    """Print the least CPU time of several tries."""
    tries = []
    for _ in range(50):
        started = time.thread_time()
        work()
        tries.append(time.thread_time() - started)
    print(f"{name}: {min(tries) / frames * 1e6:.0f} us a frame")


def steps(frames: Frames) -> None:
    """Decoding and filtering."""
    for name in "json", "text", "binary":
        wire = format_for(FormatSettings(format=name), (64, 32))
        report(f"decode {name}", partial(wire.decode, wire.encode(frames[0], time.time())))
    report("median, scipy, one window", lambda: median_filter(frames[:3], 3, mode="nearest"))
    report("median, one window", lambda: median_of_windows(*frames[:3, None]))
    report("median, 16 windows", lambda: median_of_recording(frames[:16]), 16)
    mat, chunks = MatSettings(size="32x64", seen_from="below"), [(frames, np.arange(len(frames)))]
    for name, skips in ("each frame filtered", False), ("a still patient", True):
        work = partial(frames_of_recording, chunks, mat, skip_still=skips)
        report(f"filter, health and colour, {name}", lambda work=work: list(work()), len(frames))


def night(frames: Frames, folder: Path) -> None:
    """A text file of 12 hours at 1 Hz."""
    lines = ["\t".join(map(str, frame.astype(int).ravel())) + "\t\r\n" for frame in frames]
    with (path := folder / "night.txt").open("w", newline="") as file:
        file.writelines(lines[number % len(lines)] for number in range(NIGHT_FRAMES))
    for name in "read", "read, filtered and coloured":
        started = time.process_time()
        with open_recording(path, ReadOptions(seen_from="below")) as recording:
            chunks = recording.chunks()
            for _ in chunks if name == "read" else frames_of_recording(chunks, recording.mat):
                pass
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"12 hours {name}: {time.process_time() - started:.1f} s, peak {peak_mb:.0f} MB")


def mats(url: str, beds: int, messages: list[bytes]) -> None:
    """Beds at 1 Hz, evenly out of step."""
    with connected_client(MqttSettings(url=url), "mats") as client:
        started = time.monotonic()
        for number in range(sys.maxsize):
            time.sleep(max(0, started + number / beds - time.monotonic()))
            message = messages[(number // beds + number % beds) % len(messages)]
            client.publish(f"smartbed/{number % beds}/frames", message)


def live(frames: Frames, folder: Path, beds: int) -> None:
    """One worker between Mosquitto and Redis."""
    messages = [format_for(FormatSettings(), (64, 32)).encode(frame) for frame in frames]
    block = (
        '[[beds]]\nid = "{}"\nmat = {{ size = "32x64", seen_from = "below" }}\n'
        'source = {{ type = "mqtt", topic = "smartbed/+/frames" }}\n'
    )
    with Mosquitto() as broker, Redis() as redis, closing(RedisBus(redis.url)) as bus:
        config = folder / "smartbed.toml"
        config.write_text(f'mqtt.url = "{broker.url}"\n' + "".join(map(block.format, range(beds))))
        stage = Stage("ingest", "ingest", SettingsFile(config), bus, threading.Event())
        sender = multiprocessing.Process(target=mats, args=(broker.url, beds, messages))
        sender.start()
        thread = threading.Thread(target=worker.run, args=(stage,))
        thread.start()
        marks = []
        for wait_s in 5, LIVE_S:
            time.sleep(wait_s)
            marks.append((time.process_time(), stage.status.counters["frames_received"]))
        stage.stop.set()
        thread.join()
        sender.kill()
    cpu_s, count = np.subtract(marks[1], marks[0])
    dropped = stage.status.counters.get("frames_dropped", 0)
    print(
        f"{beds} beds, socket to bus: {cpu_s / count * 1e6:.0f} us a frame; "
        f"{count / LIVE_S:.0f} frames a second, {dropped:.0f} dropped"
    )


def main() -> None:
    """Run all three on one real recording."""
    path = Path(os.environ["SMARTBED_DATA"]) / "pmatdata.zip/experiment-i/S9/1.txt"
    with open_recording(path) as recording:
        frames = next(recording.chunks()).frames[2:]
    steps(frames)
    with tempfile.TemporaryDirectory() as folder:
        night(frames, Path(folder))
        for beds in map(int, sys.argv[1:] or ["10", "1000"]):
            live(frames, Path(folder), beds)


if __name__ == "__main__":
    main()
