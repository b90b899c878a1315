"""Keeps stages running, as threads of this process or as processes of their own."""

import gc
import logging
import multiprocessing
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import closing
from functools import cache
from multiprocessing.connection import wait as wait_for_exits
from multiprocessing.process import BaseProcess
from typing import Any

from smartbed_core.errors import SmartbedError
from smartbed_core.stage import Stage

log = logging.getLogger(__name__)

StageMain = Callable[[Stage], None]

REFUSED_TO_START = 2
"""The exit status after a SmartbedError."""

_RESTART_AFTER_S = 1.0
_STOP_WITHIN_S = 10.0


@cache
def stop_on_signals() -> threading.Event:
    """The event that Ctrl-C or SIGTERM sets."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        # Setting it here could deadlock: the interrupted code may hold the event's own lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    return stop


def run_threads(stages: Mapping[Stage, StageMain], stop: threading.Event) -> None:
    """Run each stage in a thread until `stop`. One that cannot start stops them all."""
    # Start-up's objects live for ever, and walking them would pause every stage.
    gc.freeze()
    gc.enable()
    with ThreadPoolExecutor(len(stages)) as pool:
        running = [pool.submit(_keep_running, stage, main) for stage, main in stages.items()]
        wait(running, return_when=FIRST_EXCEPTION)
        stop.set()
    for stage in running:
        stage.result()


def _keep_running(stage: Stage, main: StageMain) -> None:
    while not stage.stop.is_set():
        try:
            with closing(stage):
                main(stage)
        except Exception:
            if not stage.has_run:
                raise
            log.exception("The %s stage failed, and starts again", stage.status.stage)
            stage.stop.wait(_RESTART_AFTER_S)


def run_processes(main: Callable[[str], None], kinds: Iterable[str], stop: threading.Event) -> None:
    """Run `main(kind)` in a process for each kind until `stop`, and start a dead one again."""
    # A fork shares this process's imports. It is safe here, since nothing has started a thread.
    context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")

    def start(kind: str) -> BaseProcess:
        process: BaseProcess = context.Process(target=main, args=(kind,), name=kind)
        process.start()
        return process

    processes = {kind: start(kind) for kind in kinds}
    restarted = set()
    try:
        while not stop.is_set():
            wait_for_exits([process.sentinel for process in processes.values()], timeout=0.5)
            for kind, process in processes.items():
                if process.is_alive() or stop.wait(_RESTART_AFTER_S):
                    continue
                # A stage that once ran and now refuses may only be waiting for its database.
                if process.exitcode == REFUSED_TO_START and kind not in restarted:
                    raise SmartbedError(f"the {kind} stage could not start; see the reason above")
                log.error(
                    "The %s stage ended (status %s), and starts again", kind, process.exitcode
                )
                restarted.add(kind)
                processes[kind] = start(kind)
    finally:
        _end(list(processes.values()))


def stop_with_parent(stop: threading.Event) -> None:
    """Set `stop` if the supervising process dies, so that no orphan keeps its port."""
    if parent := multiprocessing.parent_process():

        def watch() -> None:
            parent.join()
            stop.set()

        threading.Thread(target=watch, daemon=True).start()


def _end(processes: list[BaseProcess]) -> None:
    for process in processes:
        process.terminate()
    deadline = time.monotonic() + _STOP_WITHIN_S
    for process in processes:
        process.join(max(deadline - time.monotonic(), 0))
        process.kill()
