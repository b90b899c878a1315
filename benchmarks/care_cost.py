"""What the care worker costs in CPU time for each observation, storage included.

python benchmarks/care_cost.py [BEDS] [SECONDS]

Simulated beds send at 1 Hz, out of step, a tenth of them moving. Redis carries the observations
from another process, so the figure also holds the cost of receiving and decoding them.
"""

import multiprocessing
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from smartbed_core.bus.redis import RedisBus
from smartbed_core.mat import GRID_32X64
from smartbed_core.messages import Observation, Reading, encode
from smartbed_core.pose import Pose, Posture
from smartbed_core.settings.model import ModelSettings
from smartbed_core.stage import OBSERVATIONS, partition_of
from smartbed_ingest.filter import median_of_recording
from smartbed_models.reader import PoseReader
from smartbed_service.care import worker
from smartbed_simulator.bed import SimulatedBed
from smartbed_simulator.script import Step
from smartbed_training.playback import play

sys.path.insert(0, str(Path(__file__).parent.parent))
from tests.support.servers import Redis
from tests.support.stages import running_stage
from tests.support.waiting import wait_for

BATCHES_A_SECOND = 40
WARM_UP_S = 15
Film = list[tuple[np.ndarray, Pose]]


def film(restless: bool, seed: int = 0) -> Film:
    """Four minutes of a simulated patient, as the filter and the model give them."""
    postures = [Posture.SUPINE, Posture.LEFT, Posture.SUPINE, Posture.RIGHT]
    steps = [Step(60, posture, fidgets_per_hour=400) for posture in postures]
    bed = SimulatedBed(steps if restless else [Step(240, Posture.SUPINE)], seed=seed)
    frames = bed.at(np.arange(240.0)).frames
    poses = play(PoseReader(ModelSettings()), frames, GRID_32X64)
    return list(zip(median_of_recording(frames), poses, strict=True))


def send(url: str, beds: int, films: tuple[Film, Film]) -> None:
    """Be the inference stage, for ever."""
    bus, started = RedisBus(url), time.monotonic()
    for tick in range(sys.maxsize):
        time.sleep(max(started + tick / BATCHES_A_SECOND - time.monotonic(), 0))
        second, turn = divmod(tick, BATCHES_A_SECOND)
        entries = []
        for bed in range(turn, beds, BATCHES_A_SECOND):
            values, pose = films[bed % 10 == 0][(second + bed // 10) % 240]
            reading = Reading(f"bed-{bed}", second, time.time(), GRID_32X64, values)
            entries.append((partition_of(reading.bed), encode(Observation(reading, pose))))
        bus.send(OBSERVATIONS.name, entries)


def main(beds: int = 1000, seconds: int = 60) -> None:
    """Print the cost with frames, then with none."""
    films = film(restless=False), film(restless=True)
    with tempfile.TemporaryDirectory() as folder, Redis() as redis:
        config = Path(folder, "ward.toml")
        config.write_text(
            "".join(
                f'[[beds]]\nid = "bed-{bed}"\nmat = {{ size = "32x64", seen_from = "above" }}\n'
                f'source = {{ type = "mqtt", topic = "beds/{bed}" }}\n'
                for bed in range(beds)
            )
        )
        sender = multiprocessing.Process(target=send, args=(redis.url, beds, films), daemon=True)
        sender.start()
        with (
            closing(RedisBus(redis.url)) as bus,
            running_stage("care", worker.run, config, bus) as stage,
        ):
            wait_for(lambda: "observations" in stage.status.counters, 120)
            time.sleep(WARM_UP_S)
            count, cpu_s = stage.status.counters["observations"], time.process_time()
            time.sleep(seconds)
            count, cpu_s = (
                stage.status.counters["observations"] - count,
                time.process_time() - cpu_s,
            )
            print(f"{beds} beds: {cpu_s / count * 1e6:.0f} us for each of {count:.0f} observations")
            sender.kill()
            time.sleep(WARM_UP_S)
            cpu_s = time.process_time()
            time.sleep(10)
            print(f"idle: {(time.process_time() - cpu_s) / 10:.1%} of a core")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
