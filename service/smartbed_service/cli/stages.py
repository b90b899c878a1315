"""`smartbed run`, and the commands that run one stage each."""

import gc
import logging
import secrets
import socket
import sys
import threading
import zlib
from collections.abc import Mapping
from contextlib import closing
from ctypes import c_uint64
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

from smartbed_core.bus import open_bus
from smartbed_core.errors import SettingsError, SmartbedError
from smartbed_core.settings import SettingsFile
from smartbed_core.stage import Stage
from smartbed_service.cli import supervisor
from smartbed_service.cli.logs import start_logging
from smartbed_service.cli.options import DEFAULT_CONFIG, Config
from smartbed_service.cli.supervisor import StageMain

log = logging.getLogger(__name__)

# By name, so that a process imports only the stages that it runs.
_MAINS = {
    "ingest": "smartbed_service.cli.ingest_stage:run",
    "infer": "smartbed_models.worker:run",
    "care": "smartbed_service.workers.care.worker:run",
    "serve": "smartbed_service.api.server:run",
    "integrations": "smartbed_service.workers.integrations:run",
}
STAGES = ("ingest", "infer", "care", "serve")


def run(config: Config = DEFAULT_CONFIG) -> None:
    """Run every stage on this machine, and start again any that dies or hangs."""
    file = SettingsFile(config)
    start_logging(file.current)
    if file.current.redis_url is None:
        run_here(file, stage_mains(*STAGES), "here")
        return
    # A restarted stage keeps its name, so it need not wait for its old self to time out.
    place = f"{zlib.crc32(bytes(config.resolve())):08x}"
    supervisor.run_processes(
        partial(_run_child, config, place), STAGES, supervisor.stop_on_signals()
    )


def ingest(config: Config = DEFAULT_CONFIG) -> None:
    """One stage: read mats, and filter and colour their frames."""
    _run_stage(config, "ingest")


def infer(config: Config = DEFAULT_CONFIG) -> None:
    """One stage: find the pose in each frame."""
    _run_stage(config, "infer")


def care(config: Config = DEFAULT_CONFIG) -> None:
    """One stage: keep the turn clocks, raise alerts and send them out."""
    _run_stage(config, "care")


def serve(config: Config = DEFAULT_CONFIG) -> None:
    """One stage: serve the API and the pages."""
    _run_stage(config, "serve")


def stage_mains(*kinds: str) -> dict[str, StageMain]:
    """What to run for these stages. Alerts leave from the process that raises them."""
    if "care" in kinds:
        kinds += ("integrations",)
    gc.disable()  # Imports make no garbage, and looking for it slows them. Running turns it on.
    return {kind: resolve_name(_MAINS[kind]) for kind in kinds}


def run_here(
    file: SettingsFile, mains: Mapping[str, StageMain], place: str, pulse: c_uint64 | None = None
) -> None:
    """Run stages as threads of this process until a signal stops them."""
    stop = supervisor.stop_on_signals()
    host = socket.gethostname()
    with closing(open_bus(file.current)) as bus:
        stages = {
            Stage(kind, f"{kind}@{host}/{place}", file, bus, threading.Event()): main
            for kind, main in mains.items()
        }
        supervisor.run_threads(stages, stop, pulse)


def _run_stage(
    config: Path, kind: str, place: str | None = None, pulse: c_uint64 | None = None
) -> None:
    file = SettingsFile(config)
    if file.current.redis_url is None:
        raise SettingsError(
            f"{config}: a stage on its own needs redis_url to reach the others; "
            "without Redis, use `smartbed run`"
        )
    start_logging(file.current)
    run_here(file, stage_mains(kind), place or secrets.token_hex(4), pulse)


def _run_child(config: Path, place: str, kind: str, pulse: c_uint64) -> None:
    try:
        _run_stage(config, kind, place, pulse)
    except SmartbedError as error:
        log.error("%s", error)
        sys.exit(supervisor.REFUSED_TO_START)
