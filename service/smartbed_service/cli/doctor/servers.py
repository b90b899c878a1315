"""Checks of the database, Redis, the broker, the disk, the clock and the model."""

import os
import shutil
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import Connection, Double, cast, extract, func, select

from smartbed_core.bus.redis import RedisBus
from smartbed_core.errors import StoreError
from smartbed_core.mqtt import connected_client
from smartbed_core.settings import Settings
from smartbed_core.settings.integrations import MqttReceiver, Receiver
from smartbed_core.settings.sources import MqttSource
from smartbed_core.stage import PIPELINE_STAGES, living_workers
from smartbed_models.estimator import Estimator
from smartbed_service.cli.doctor import Finding
from smartbed_service.store.connecting.database import connect, database_url
from smartbed_service.store.messages import audience
from smartbed_service.store.migrations import current_revision, revisions
from smartbed_service.store.people.tables import audit
from smartbed_service.store.tables import poses

_LITTLE_SPACE_BYTES = 1e9
_CLOCKS_AGREE_WITHIN_S = 2.0


@contextmanager
def _existing_database(settings: Settings) -> Iterator[Connection | None]:
    url = database_url(settings)
    if url.get_backend_name() == "sqlite" and not Path(str(url.database)).exists():
        yield None
        return
    with closing(connect(url)) as store, store.reading() as db:
        yield db


@contextmanager
def usable_database(settings: Settings) -> Iterator[Connection | None]:
    """The database if it is there and up to date. The database's own check says why it is not."""
    try:
        with _existing_database(settings) as db:
            is_usable = db is not None and current_revision(db) == revisions()[-1]
    except StoreError:
        is_usable = False
    if is_usable:
        with _existing_database(settings) as db:
            yield db
    else:
        yield None


def all_receivers(settings: Settings) -> dict[str, Receiver | audience.Unreadable]:
    """Those of the settings file, and those that admins have added."""
    with usable_database(settings) as db:
        return (audience.read(db) if db else audience.Audience()).receivers(settings)


def check_database(settings: Settings) -> Iterator[Finding]:
    """It answers, and this version knows its schema."""
    url = database_url(settings)
    where = f"PostgreSQL at {url.host}" if url.host else url.database
    with _existing_database(settings) as db:
        revision = None if db is None else current_revision(db)
    if revision is None:
        yield Finding("ok", f"{where} is new, and is set up at the first start")
    elif revision == revisions()[-1]:
        yield Finding("ok", f"{where} is up to date")
    elif revision in revisions():
        yield Finding("warn", f"{where} is upgraded at the next start; take a backup first")
    else:
        yield Finding("FAIL", f"{where} was made by a newer smartbed")


def check_disk(settings: Settings) -> Iterator[Finding]:
    """There is room in `data_dir`, and we may write there."""
    folder = next(path for path in (settings.data_dir, *settings.data_dir.parents) if path.exists())
    free = shutil.disk_usage(folder).free
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        yield Finding("FAIL", f"cannot write in {folder}; check data_dir")
    else:
        room = f"{free / 1e9:.1f} GB free for {settings.data_dir}"
        yield Finding("warn" if free < _LITTLE_SPACE_BYTES else "ok", room)


def check_redis(settings: Settings) -> Iterator[Finding]:
    """It is new enough, and shows which stages are running."""
    if settings.redis_url is None:
        yield Finding("ok", "not used: the stages run in one process")
        return
    with closing(RedisBus(settings.redis_url.get_secret_value())) as bus:
        version, workers = bus.checked_version(), living_workers(bus)
    running = Counter(worker.stage for worker in workers)
    listed = ", ".join(f"{count} {stage}" for stage, count in sorted(running.items()))
    yield Finding("ok", f"version {version} answers; running: {listed or 'nothing'}")
    if running and (missing := [stage for stage in PIPELINE_STAGES if stage not in running]):
        yield Finding("FAIL", f"no worker runs {', '.join(missing)}")
    for worker in workers:
        if worker.overloaded:
            yield Finding("warn", f"{worker.name} is overloaded; add a worker of its stage")


def check_broker(settings: Settings) -> Iterator[Finding]:
    """It lets us in."""
    users = [
        *(mat.source for mat in settings.mats_by_id.values()),
        *all_receivers(settings).values(),
    ]
    if not any(isinstance(user, MqttSource | MqttReceiver) for user in users):
        yield Finding("ok", "not used: no bed or receiver has MQTT")
        return
    with connected_client(settings.mqtt, "doctor"):
        yield Finding("ok", f"{settings.mqtt.address} lets us in")


def check_clock(settings: Settings) -> Iterator[Finding]:
    """This machine's clock agrees with the database server's, and with what is stored."""
    newest = server = None
    with usable_database(settings) as db:
        if db is not None:
            last_entry = select(audit.c.time).order_by(audit.c.seq.desc()).limit(1)
            newest = max(db.scalar(select(func.max(poses.c.time))) or 0, db.scalar(last_entry) or 0)
            if db.dialect.name == "postgresql":
                server = db.scalar(select(cast(extract("epoch", func.clock_timestamp()), Double)))
        now = time.time()
    if server is not None and abs(server - now) > _CLOCKS_AGREE_WITHIN_S:
        yield Finding("warn", f"PostgreSQL's clock differs by {server - now:+.0f} s; set up NTP")
    elif newest and newest > now + settings.care.stale_after.total_seconds():
        yield Finding("FAIL", f"the newest record is {newest - now:.0f} s ahead; set up NTP")
    else:
        yield Finding("ok", f"{time.strftime('%Y-%m-%d %H:%M:%S %Z')}; compare it with the ward's")


def check_model(settings: Settings) -> Iterator[Finding]:
    """The model runs, on the GPU if that is asked for."""
    estimator = Estimator(settings.model)
    on_gpu = "CUDA" in estimator.provider
    yield Finding("ok", f"{estimator.path.name} runs on the {'GPU' if on_gpu else 'CPU'}")
    if not on_gpu and settings.model.provider == "auto" and shutil.which("nvidia-smi"):
        yield Finding("warn", 'the GPU is not used; set model.provider = "cuda" to see why')
