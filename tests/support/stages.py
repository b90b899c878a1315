"""Running one stage in a thread of the test's own process."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

from smartbed_core.settings import SettingsFile
from smartbed_core.stage import Stage


@contextmanager
def running_stage(kind, run, config, bus, name=None):
    """Run `run(stage)` until the block ends, and raise whatever it raised."""
    stage = Stage(kind, name or kind, SettingsFile(config), bus, threading.Event())
    with closing(stage), ThreadPoolExecutor(1) as pool:
        finished = pool.submit(run, stage)
        try:
            yield stage
        finally:
            stage.stop.set()
            finished.result()
