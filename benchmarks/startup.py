"""How soon `smartbed run` is ready, and what it costs with no frames coming.

python -m benchmarks.startup
"""

import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from benchmarks.pipeline import Meter
from tests.support.servers import Mosquitto, Redis
from tests.support.service import Service, mqtt_bed

_SETTLE_S = 15


def main(beds: int = 60, starts: int = 5, idle_seconds: int = 30) -> None:
    """Time each start from the command to the first 200 from /healthz."""
    with Redis() as redis, Mosquitto() as broker:
        for name, bus in {"one process": {}, "over Redis": {"redis_url": redis.url}}.items():
            blocks = [mqtt_bed(f"bed-{bed}") for bed in range(beds)]
            with (
                TemporaryDirectory() as folder,
                Service(Path(folder), mqtt={"url": broker.url}, beds=blocks, **bus) as service,
            ):
                ready_s = []
                for _ in range(starts):
                    service.stop()
                    began_s = time.monotonic()
                    process = service.start()
                    service.wait_until_ready()
                    ready_s.append(time.monotonic() - began_s)
                time.sleep(_SETTLE_S)
                meter = Meter({name: [process, *process.children()]})
                meter.sample_until(time.time() + idle_seconds)
            print(
                f"{name}: ready in {statistics.median(ready_s):.1f} s, at most {max(ready_s):.1f}; "
                f"idle at {meter.cores[name]:.1%} of a core and {meter.memory_mb[-1]:.0f} MB"
            )


if __name__ == "__main__":
    typer.run(main)
