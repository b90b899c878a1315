"""How large a bed-day is, and how fast history is read when there is a month of it.

python -m benchmarks.history [BEDS] [DAYS] [sqlite|postgresql]

Sizes come from a whole simulated day through the rules, on SQLite and on PostgreSQL. For the
timings, one ordinary day's rows are copied to every bed and day: 100 beds and 30 days take about
8 GB in each database in turn. A query's time includes making its records, but not HTTP.
"""

import random
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial

import numpy as np
from sqlalchemy import Connection, Table, case, delete, insert, literal, select, text, true, update

from smartbed_core.mat import GRID_32X64
from smartbed_core.messages import Observation, Reading
from smartbed_core.pose import Pose, Posture
from smartbed_core.settings import Settings
from smartbed_core.settings.model import ModelSettings
from smartbed_ingest.filter import median_of_recording
from smartbed_models.reader import PoseReader
from smartbed_service.actions import admissions, board, caches, charting, reports
from smartbed_service.actions.transaction import acting
from smartbed_service.care.limits import limits_of
from smartbed_service.care.records import NEVER, ChartKind, Patient, Stay
from smartbed_service.store import Store, alerts, history, open_store, poses, tables
from smartbed_service.workers.care.backfill import Backfill
from smartbed_simulator.bed import SimulatedBed
from smartbed_simulator.script import Step
from smartbed_training.playback import play
from tests.service.care.scenes import settings_for
from tests.support.servers import Postgres

DAY_S = 86400
TRIES = 100
Frames = Callable[[float], int]
"""Which frame of the film the patient shows, by the time of day."""
Film = list[tuple[np.ndarray, Pose]]


def film() -> Film:
    """Four minutes of a restless, simulated patient, as the filter and the model give them."""
    postures = [Posture.SUPINE, Posture.LEFT, Posture.SUPINE, Posture.RIGHT]
    bed = SimulatedBed([Step(60, posture, fidgets_per_hour=400) for posture in postures], seed=0)
    frames = bed.at(np.arange(240.0)).frames
    read = play(PoseReader(ModelSettings()), frames, GRID_32X64)
    return list(zip(median_of_recording(frames), read, strict=True))


def turned_every_130_minutes(t: float) -> int:
    """Late turns, so that each has an alert. The film holds a posture for a minute."""
    return int(t // 7800 % 4 * 60 + 20 + t % 30)


def live_a_day(
    store: Store, settings: Settings, scenes: Film, frames: Frames, rate_hz: int = 1
) -> Stay:
    """Store the last 24 hours of the first bed, and give its stay."""
    start, bed = time.time() - DAY_S, settings.beds[0].id
    past = Backfill(store, settings, start)
    with past.acting(start, "Nurse") as act:
        stay = admissions.admit(act, bed, Patient("Simulated patient"))
    for minute in range(24 * 60):
        batch = []
        for t in np.arange(minute * 60, minute * 60 + 60, 1 / rate_hz).tolist():
            values, pose = scenes[frames(t)]
            reading = Reading(bed, 0, start + t, GRID_32X64, values, 1 / rate_hz)
            batch.append(Observation(reading, pose))
        past.observe(batch)
        if minute % 130 == 0:
            with past.acting(start + minute * 60 + 60, "Nurse") as act:
                charting.chart(act, stay.id, ChartKind.TURNED)
    past.finish(start + DAY_S)
    return stay


def size_mb(store: Store) -> float:
    """The whole database, indexes included."""
    with store.reading() as db:
        if db.dialect.name == "postgresql":
            return float(db.scalar(text("SELECT pg_database_size(current_database())"))) / 1e6
        pages = text("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
        return float(db.scalar(pages)) / 1e6


def sizes(new_database: Callable[[], str], scenes: Film) -> None:
    """Print what a day adds."""
    for name, frames, rate_hz in (
        ("turned every 130 min, 1 Hz", turned_every_130_minutes, 1),
        ("never still, 1 Hz", lambda t: int(t % 240), 1),
        ("never still, 10 Hz", lambda t: int(t % 240), 10),
    ):
        settings = settings_for(new_database(), ["bed"])
        with closing(open_store(settings)) as store:
            before_mb = size_mb(store)
            live_a_day(store, settings, scenes, frames, rate_hz)
            print(f"  a bed-day, {name}: {size_mb(store) - before_mb:.1f} MB")


def copy_day(db: Connection, table: Table, first: Stay, day: int, times: list[str]) -> None:
    """Copy the first stay's rows to every other stay, in time order as a ward would write them."""
    stays, made = tables.stays, {name: table.c[name] - day * DAY_S for name in times}
    made |= {"stay_id": stays.c.id, "bed": stays.c.bed, "mat": stays.c.bed}
    if "id" in table.c:
        made["id"] = table.c.id + stays.c.id + literal(str(day))
    for last in {"end", "resolved_at"} & made.keys():
        day_end = literal(first.start + DAY_S)
        made[last] = case((table.c[last] < day_end, table.c[last]), else_=day_end) - day * DAY_S
    columns = {c.name: made.get(c.name, c) for c in table.c if c.name != "seq"}
    rows = select(*columns.values()).join_from(table, stays, true()).order_by(table.c[times[0]])
    theirs = table.c.stay_id == first.id if "stay_id" in table.c else table.c.mat == first.bed
    others = stays.c.patient_name.is_not(None), stays.c.id != first.id
    db.execute(insert(table).from_select([*columns], rows.where(theirs, *others)))


def fill(store: Store, settings: Settings, scenes: Film, days: int) -> list[str]:
    """Give every bed but the first a stay of so many days."""
    only_first = settings.with_beds(settings.blocks[:1], settings.registry)
    first = live_a_day(store, only_first, scenes, turned_every_130_minutes)
    with acting(store, settings, None, "Nurse", now=first.start - (days - 1) * DAY_S) as act:
        patient = Patient("Simulated patient")
        stay_ids = [admissions.admit(act, bed.id, patient).id for bed in settings.beds[1:]]
    for day in reversed(range(days)):
        with store.writing() as db:
            copy_day(db, tables.poses, first, day, ["time"])
            stretch = ["start", "end", "confirmed_at", "maybe_from"]
            copy_day(db, tables.stretches, first, day, stretch)
            copy_day(db, tables.site_stretches, first, day, ["start", "end"])
            copy_day(db, tables.alerts, first, day, ["raised_at", "resolved_at"])
            copy_day(db, tables.charted, first, day, ["time", "recorded_at"])
    with store.writing() as db:
        db.execute(update(tables.alerts).values(state="resolved").where(text("resolved_at > 0")))
        for lane in (tables.stretches, tables.site_stretches):
            db.execute(update(lane).where(lane.c.end >= first.start + DAY_S).values(end=NEVER))
        db.execute(delete(tables.folds))
    caches.restore(store, limits_of(settings.care))
    if store.engine.dialect.name == "postgresql":
        with store.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as db:
            db.execute(text("VACUUM ANALYZE"))  # Its autovacuum would have, over a month.
    return stay_ids


def timings(url: str, scenes: Film, beds: int, days: int) -> None:
    """Print each query's 95th percentile, over random stays and days."""
    settings = settings_for(url, [f"bed-{number}" for number in range(beds + 1)])
    with closing(open_store(settings)) as store:
        stay_ids, now = fill(store, settings, scenes, days), time.time()
        print(f"  {beds} beds for {days} days: {size_mb(store):.0f} MB")
        thirty = [bed.id for bed in settings.beds[1:31]]
        queries: dict[str, Callable[..., object]] = {
            "a day's episodes": history.episodes,
            "a day's alerts": lambda db, stay, **day: alerts.alerts(db, stay_id=stay, **day),
            "a day's charting": lambda db, stay, **day: history.charted(db, settings, stay, **day),
            "a page of 100 poses with pictures": partial(poses.poses, pictures=True),
            "a page of 1000 poses": partial(poses.poses, limit=1000),
            "a handover": lambda db, stay, end, **_: reports.handover(db, settings, stay, end=end),
            "30 beds' handovers": lambda db, _, **__: reports.handovers(
                db, settings, stay_ids[:30]
            ),
            "30 beds' report of a day": lambda db, _, **day: reports.ward_report(
                db, settings, beds=thirty, **day
            ),
            "every bed's state": lambda db, _, **__: board.bed_states(db, settings),
        }
        for name, query in queries.items():
            chance, took_s = random.Random(0), []
            for _ in range(TRIES):
                start = now - chance.uniform(1, days) * DAY_S
                began = time.perf_counter(), time.process_time()
                with store.reading() as db:
                    query(db, chance.choice(stay_ids), start=start, end=start + DAY_S)
                took_s.append((time.perf_counter() - began[0], time.process_time() - began[1]))
            wall_ms, cpu_ms = np.percentile(took_s, 95, axis=0) * 1000
            print(f"  {name}: p95 {wall_ms:.1f} ms ({cpu_ms:.1f} ms of this process's CPU)")


def main(beds: str = "100", days: str = "30", only: str = "") -> None:
    """Measure on SQLite, then on PostgreSQL."""
    scenes = film()
    if only != "postgresql":
        with tempfile.TemporaryDirectory() as folder:
            print("SQLite")
            timings(f"sqlite:///{folder}/month.db", scenes, int(beds), int(days))
            sizes(lambda: f"sqlite:///{tempfile.mkdtemp(dir=folder)}/ward.db", scenes)
    if only != "sqlite":
        with Postgres() as server:
            print("PostgreSQL")
            timings(server.new_database(), scenes, int(beds), int(days))
            sizes(server.new_database, scenes)


if __name__ == "__main__":
    main(*sys.argv[1:])
