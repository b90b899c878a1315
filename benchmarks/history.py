"""How much room a bed-day takes, on SQLite and on PostgreSQL.

python -m benchmarks.history

Each size is that of a whole simulated day through the rules, indexes included.
"""

import tempfile
import time
from collections.abc import Callable
from contextlib import closing

import numpy as np
from sqlalchemy import text

from smartbed_core.mat import GRID_32X64
from smartbed_core.messages import Observation, Reading
from smartbed_core.pose import Pose, Posture
from smartbed_core.settings import Settings
from smartbed_core.settings.model import ModelSettings
from smartbed_ingest.filter import median_of_recording
from smartbed_models.reader import PoseReader
from smartbed_service.actions import admissions, charting
from smartbed_service.care.records import ChartKind, Patient, Stay
from smartbed_service.store import Store, open_store
from smartbed_service.workers.care.backfill import Backfill
from smartbed_simulator.bed import SimulatedBed
from smartbed_simulator.script import Step
from smartbed_training.playback import play
from tests.service.care.scenes import settings_for
from tests.support.servers import Postgres

DAY_S = 86400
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
    with past.staff_transaction(start, "Nurse") as act:
        stay = admissions.admit(act, bed, Patient("Simulated patient"))
    for minute in range(24 * 60):
        batch = []
        for t in np.arange(minute * 60, minute * 60 + 60, 1 / rate_hz).tolist():
            values, pose = scenes[frames(t)]
            reading = Reading(bed, 0, start + t, GRID_32X64, values, 1 / rate_hz)
            batch.append(Observation(reading, pose))
        past.observe(batch)
        if minute % 130 == 0:
            with past.staff_transaction(start + minute * 60 + 60, "Nurse") as act:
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


def main() -> None:
    """Measure on SQLite, then on PostgreSQL."""
    scenes = film()
    with tempfile.TemporaryDirectory() as folder:
        print("SQLite")
        sizes(lambda: f"sqlite:///{tempfile.mkdtemp(dir=folder)}/ward.db", scenes)
    with Postgres() as server:
        print("PostgreSQL")
        sizes(server.new_database, scenes)


if __name__ == "__main__":
    main()
