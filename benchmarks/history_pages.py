"""How long history, reviews and reports take over HTTP, with 100 beds and a year behind them.

python -m benchmarks.history_pages [--keep FOLDER] [--only sqlite|postgresql] [--tries 40]

The databases are those of `history_database.py`, and take 6 GB together. With `--keep` they stay
in that folder, and a later run uses them again. Each request is for a random bed, and a random
day of the last 30.
"""

import argparse
import random
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
from sqlalchemy import delete

from benchmarks import history_database as database
from smartbed_core.settings import Settings
from smartbed_service.store import open_store
from smartbed_service.store.people.tables import credentials
from tests.support.servers import Postgres, Redis
from tests.support.service import Service
from tests.support.waiting import wait_for

# Each with its aim in milliseconds.
PATHS = {
    "/api/v1/beds/{bed}/episodes?{day}": 100,
    "/api/v1/beds/{bed}/sites?{day}": 100,
    "/api/v1/alerts?bed={bed}&{day}": 100,
    "/api/v1/beds/{bed}/poses?{day}": 100,
    "/api/v1/beds/{bed}/poses?{day}&limit=1000": 100,
    "/api/v1/beds/{bed}/handover?{day}": 100,
    "/beds/{bed}/history?hours=24": 100,
    "/handover?bed={bed}": 100,
    "/handover?ward=0": 100,
    "/api/v1/beds?ward=0": 100,
    "/stays/{stay}?{day}": 100,
    "/report?ward=0": 100,
    "/stays/{stay}": 200,
    "/report?days=365": 500,
    "/api/v1/report?first_day={year_ago}": 500,
    "/api/v1/report.csv?first_day={year_ago}&by=date": 500,
}


class KeptPostgres(Postgres):
    """A server whose data stays in a folder."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder

    @contextmanager
    def running(self) -> Iterator[str]:
        """It gives the database's URL."""
        if not self.folder.exists():
            self.folder.mkdir()
            self.prepare()
        self.start()
        try:
            yield self._url("postgres")
        finally:
            self.stop()


def timings(folder: Path, kind: str, url: str, beds: int, tries: int) -> None:
    """Print each path's 95th percentile, and the service's mean CPU time."""
    with ExitStack() as stack:
        redis, home = (
            stack.enter_context(each) for each in (Redis(), tempfile.TemporaryDirectory())
        )
        table = {"beds": database.bed_blocks(beds), "database_url": url}
        settings = Settings(**table)
        with closing(open_store(settings)) as store:
            if not (built := folder / f"{kind}.built").exists():
                database.build(store, settings, database.simulated_day(folder / "day.db"))
                built.touch()
            database.bring_up_to_date(store, settings)
            with store.writing() as db:
                db.execute(delete(credentials))
        service = stack.enter_context(Service(Path(home), **table, redis_url=redis.url))
        server = service.start("serve")
        wait_for(lambda: "Serving" in service.log, 90)
        stays = {bed["id"]: bed["stay"]["id"] for bed in service.items("beds")}
        for path, aim_ms in PATHS.items():
            asked = [_asked(path, stays, seed) for seed in range(tries + 1)]
            service.api.get(asked.pop()).raise_for_status()
            took_ms, cpu_s = [], sum(server.cpu_times()[:2])
            for each in asked:
                began = time.perf_counter()
                service.api.get(each).raise_for_status()
                took_ms.append((time.perf_counter() - began) * 1000)
            cpu_ms, p95_ms = (
                (sum(server.cpu_times()[:2]) - cpu_s) * 1000 / tries,
                np.percentile(took_ms, 95),
            )
            verdict = "ok" if p95_ms < aim_ms else f"over {aim_ms}"
            print(f"  {path}: p95 {p95_ms:.0f} ms, CPU {cpu_ms:.0f} ms, {verdict}", flush=True)


def _asked(path: str, stays: dict[str, str], seed: int) -> str:
    chance, now = random.Random(seed), datetime.now(UTC)
    start = now - timedelta(days=chance.uniform(1, database.POSE_DAYS))
    bed = chance.choice(list(stays)[: database.BEDS_WITH_POSES])
    return path.format(
        bed=bed,
        stay=stays[bed],
        day=f"from={start:%FT%TZ}&to={start + timedelta(days=1):%FT%TZ}",
        year_ago=(now - timedelta(days=364)).date(),
    )


def main() -> None:
    """Measure on SQLite, then on PostgreSQL."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beds", type=int, default=100)
    parser.add_argument("--tries", type=int, default=40)
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--only", choices=["sqlite", "postgresql"])
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch).chmod(0o755)  # PostgreSQL may run as another user.
        folder = (given.keep or Path(scratch)) / f"{given.beds}-beds"
        folder.mkdir(parents=True, exist_ok=True)
        if given.only != "postgresql":
            print("SQLite")
            timings(folder, "sqlite", f"sqlite:///{folder}/year.db", given.beds, given.tries)
        if given.only != "sqlite":
            print("PostgreSQL")
            with KeptPostgres(folder / "postgresql").running() as url:
                timings(folder, "postgresql", url, given.beds, given.tries)


if __name__ == "__main__":
    main()
