"""Keeps stages running, as threads of this process or as processes of their own."""

import faulthandler
import gc
import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from ctypes import c_uint64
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

HUNG_AFTER_S = 20.0
_HUNG_AT_START_AFTER_S = 180.0
_LOOK_EVERY_S = 0.25
_RESTART_AFTER_S = 1.0
_STOP_WITHIN_S = 10.0
# Each frame replaces its bed's objects, and makes no cycles. At the default of 700, the collector
# would walk most of them for nothing.
_NEW_OBJECTS_A_COLLECTION = 20_000
# While another thread computes, each call that frames make to the bus waits this long to go on.
_SWITCH_THREADS_AFTER_S = 0.001


class _HangWatch:
    """Watches a count that rises while something works, and is 0 until it has started."""

    def __init__(self) -> None:
        self._count = 0
        self._still_s = 0.0
        self._looked_at = time.monotonic()

    def is_hung(self, count: int) -> bool:
        now = time.monotonic()
        # A pause of the whole machine is nobody's fault.
        passed_s = min(now - self._looked_at, 4 * _LOOK_EVERY_S)
        self._still_s = self._still_s + passed_s if count == self._count else 0.0
        self._count, self._looked_at = count, now
        return self._still_s > (HUNG_AFTER_S if count else _HUNG_AT_START_AFTER_S)


@cache
def stop_on_signals() -> threading.Event:
    """The event that Ctrl-C or SIGTERM sets."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        # Setting it here could deadlock: the interrupted code may hold the event's own lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    return stop


def run_threads(
    stages: Mapping[Stage, StageMain], stop: threading.Event, pulse: c_uint64 | None = None
) -> None:
    """Run each stage in a thread until `stop`. One that cannot start stops them all.

    `pulse` is how the process that supervises this one, if there is one, sees that it lives.
    """
    # Start-up's objects live for ever, and walking them would pause every stage.
    gc.freeze()
    gc.set_threshold(_NEW_OBJECTS_A_COLLECTION)
    gc.enable()
    sys.setswitchinterval(_SWITCH_THREADS_AFTER_S)
    parent = multiprocessing.parent_process()
    watches = {stage: _HangWatch() for stage in stages}
    hung: list[str] = []
    with ThreadPoolExecutor(len(stages)) as pool:
        running = {stage: pool.submit(_keep_running, stage, main) for stage, main in stages.items()}
        while not (hung or stop.wait(_LOOK_EVERY_S) or any(r.done() for r in running.values())):
            hung = [s.status.stage for s, watch in watches.items() if watch.is_hung(s.passes)]
            if pulse is not None and all(stage.has_run for stage in stages):
                pulse.value += 1
            if parent and not parent.is_alive():
                stop.set()  # An orphan would keep its port.
        if hung:
            log.error("The %s stage hangs, so its process starts again", " and ".join(hung))
            faulthandler.dump_traceback()
        have_stopped = _stop_stages(running, _RESTART_AFTER_S if hung else _STOP_WITHIN_S)
        # Only the end of its process ends a thread that hangs.
        if hung and not (parent or stop.is_set()):
            os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
        if hung or not have_stopped:
            log.error("A stage does not stop, and is ended by force")
            os._exit(1)
    for stage in running.values():
        stage.result()


def _stop_stages(running: Mapping[Stage, Future[None]], within_s: float) -> bool:
    """The integrations stage goes last, to send what care says as it stops."""
    for is_last in (False, True):
        stages = [stage for stage in running if (stage.status.stage == "integrations") == is_last]
        for stage in stages:
            stage.stop.set()
        wait([running[stage] for stage in stages], within_s)
    return not wait(running.values(), within_s).not_done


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


def run_processes(
    main: Callable[[str, c_uint64], None], kinds: Iterable[str], stop: threading.Event
) -> None:
    """Run `main(kind, pulse)` in a process for each kind, and replace one that dies or hangs."""
    # A fork shares this process's imports. It is safe here, since nothing has started a thread.
    context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    pulses: dict[str, tuple[c_uint64, _HangWatch]] = {}

    def start(kind: str) -> BaseProcess:
        pulses[kind] = context.RawValue(c_uint64), _HangWatch()
        process: BaseProcess = context.Process(target=main, args=(kind, pulses[kind][0]), name=kind)
        process.start()
        return process

    processes = {kind: start(kind) for kind in kinds}
    restarted = set()
    try:
        while not stop.is_set():
            wait_for_exits([process.sentinel for process in processes.values()], _LOOK_EVERY_S)
            for kind, process in processes.items():
                pulse, watch = pulses[kind]
                if watch.is_hung(pulse.value):
                    log.error("The %s stage hangs, and is killed", kind)
                    process.kill()
                    process.join(_STOP_WITHIN_S)
                if process.is_alive() or stop.wait(_RESTART_AFTER_S):
                    continue
                # A stage that once ran and now refuses may only be waiting for its port.
                if process.exitcode == REFUSED_TO_START and kind not in restarted:
                    raise SmartbedError(f"the {kind} stage could not start; see the reason above")
                log.error(
                    "The %s stage ended (status %s), and starts again", kind, process.exitcode
                )
                restarted.add(kind)
                processes[kind] = start(kind)
    finally:
        _end(list(processes.values()))


def _end(processes: list[BaseProcess]) -> None:
    for process in processes:
        process.terminate()
    deadline = time.monotonic() + _STOP_WITHIN_S
    for process in processes:
        process.join(max(deadline - time.monotonic(), 0))
        process.kill()
