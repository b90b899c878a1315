"""The integrations worker: it sends alerts and the heartbeat, and listens for admissions."""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

from smartbed_core.errors import BusError
from smartbed_core.stage import Stage, living_workers
from smartbed_service.store import Store
from smartbed_service.store.connecting.database import lazy_store
from smartbed_service.workers.delivery.dispatcher import Dispatcher
from smartbed_service.workers.heartbeat import Heartbeat
from smartbed_service.workers.outages import outages
from smartbed_service.workers.settings_mistakes import mistakes_in

log = logging.getLogger(__name__)

_LOOK_EVERY_S = 0.5


def run(stage: Stage) -> None:
    """Run until the stage stops. Any number of workers may share a database."""
    for mistake in mistakes_in(stage.settings):
        log.error("%s", mistake)
    with closing(lazy_store(stage.settings)) as store, closing(_Worker(stage, store)) as worker:
        worker.run()


class _Worker:
    def __init__(self, stage: Stage, store: Store) -> None:
        self._stage = stage
        self._counting = threading.Lock()
        self._dispatcher = Dispatcher(stage, store, self._count)
        settings = stage.settings.integrations
        self._heartbeat = self._hl7 = None
        if url := settings.heartbeat_url:
            self._heartbeat = Heartbeat(url.get_secret_value(), stage.settings)
        if settings.hl7.enabled:
            from smartbed_service.workers.hl7.answering import Responder
            from smartbed_service.workers.hl7.listener import Listener

            responder = Responder(store, stage.bus, lambda: stage.settings, self._count)
            self._hl7 = Listener(settings.hl7, responder)

    def run(self) -> None:
        """Each part that can block has a thread. If one fails, they all end with its error."""
        stage, ending = self._stage, threading.Event()
        jobs = [*self._dispatcher.jobs(), *(p.run for p in (self._heartbeat, self._hl7) if p)]
        with ExitStack() as stack:
            pool = stack.enter_context(ThreadPoolExecutor(len(jobs), "integrations"))
            stack.callback(ending.set)
            parts = [pool.submit(job, ending) for job in jobs]
            while stage.running() and not any(part.done() for part in parts):
                self._review()
                stage.stop.wait(_LOOK_EVERY_S)
            self._dispatcher.drain()
        for part in parts:
            part.result()

    def close(self) -> None:
        self._dispatcher.close()

    def _review(self) -> None:
        stage, queues = self._stage, self._dispatcher.queues
        try:
            workers = living_workers(stage.bus) if stage.bus_is_up else None
        except BusError:
            workers = None
        for queue in queues:
            queue.outage = next(iter(outages(workers)), None)
        failing = self._dispatcher.failing()
        stage.status.details["receivers"] = f"failing: {', '.join(failing)}" if failing else "ok"
        if self._heartbeat:
            self._heartbeat.review(workers, stage.settings)
        if self._hl7:
            stage.status.details["hl7"] = self._hl7.state

    def _count(self, metric: str, amount: int = 1) -> None:
        with self._counting:
            self._stage.count(metric, amount)
