"""How long history and the handover take over HTTP, with sign-in, audit and serialising.

python -m benchmarks.history_pages [BEDS] [DAYS]

The database is that of `history.py`. Each request is for a random bed, and a random day.
"""

import random
import sys
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from benchmarks.history import TRIES, Film, fill, film
from smartbed_core.settings import load_settings
from smartbed_service.store import open_store
from tests.support.servers import Postgres, Redis
from tests.support.service import Service, mqtt_bed
from tests.support.waiting import wait_for

WARD_SIZE = 30
PATHS = (
    "/api/v1/beds/{bed}/episodes?{day}",
    "/api/v1/beds/{bed}/poses?{day}",
    "/api/v1/beds/{bed}/poses?{day}&limit=1000",
    "/api/v1/beds/{bed}/handover?{day}",
    "/beds/{bed}/history?hours=24",
    "/handover?bed={bed}",
    "/handover?ward=0",
    "/report?ward=0",
    "/api/v1/beds?ward=0",
)


def timings(folder: Path, url: str, scenes: Film, beds: int, days: int) -> None:
    """Print each path's 95th percentile, and the service's mean CPU time."""
    blocks = [mqtt_bed(f"bed-{n}", ward=str(n // WARD_SIZE)) for n in range(beds + 1)]
    with (
        Redis() as redis,
        Service(folder, beds=blocks, database_url=url, redis_url=redis.url) as service,
    ):
        settings = load_settings(service.config)
        with closing(open_store(settings)) as store:
            fill(store, settings, scenes, days)
        server = service.start("serve")
        wait_for(lambda: "Serving" in service.log, 90)
        for path in PATHS:
            chance, took_ms, cpu_s = random.Random(0), [], sum(server.cpu_times()[:2])
            for _ in range(TRIES):
                start = datetime.now(UTC) - timedelta(days=chance.uniform(1, days))
                day = f"from={start:%FT%TZ}&to={start + timedelta(days=1):%FT%TZ}"
                asked = path.format(bed=f"bed-{chance.randint(1, beds)}", day=day)
                began = time.perf_counter()
                service.api.get(asked).raise_for_status()
                took_ms.append((time.perf_counter() - began) * 1000)
            cpu_ms = (sum(server.cpu_times()[:2]) - cpu_s) * 1000 / TRIES
            print(f"  {path}: p95 {np.percentile(took_ms, 95):.1f} ms, CPU {cpu_ms:.1f} ms")


def main(beds: int = 100, days: int = 30) -> None:
    """Measure on SQLite, then on PostgreSQL."""
    scenes = film()
    with tempfile.TemporaryDirectory() as folder:
        print("SQLite")
        timings(Path(folder), f"sqlite:///{folder}/month.db", scenes, beds, days)
    with tempfile.TemporaryDirectory() as folder, Postgres() as server:
        print("PostgreSQL")
        timings(Path(folder), server.new_database(), scenes, beds, days)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
