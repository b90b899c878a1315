"""The integrations worker: it keeps the outbox moving, and listens for admissions."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing

from smartbed_core.errors import StoreError
from smartbed_core.stage import Stage
from smartbed_service.store import Store, alerts, open_store
from smartbed_service.store.messages import outbox
from smartbed_service.store.messages.outbox import DeliveryState
from smartbed_service.workers.delivery.queueing import DeliveryQueue
from smartbed_service.workers.delivery.sending import DeliverySender
from smartbed_service.workers.settings_mistakes import mistakes_in

log = logging.getLogger(__name__)

_LOOK_EVERY_S = 0.5
_PRUNE_EVERY_S = 3600.0


def run(stage: Stage) -> None:
    """Run until the stage stops. Any number of workers may share a database."""
    for mistake in mistakes_in(stage.settings):
        log.error("%s", mistake)
    with ExitStack() as stack:
        store = stack.enter_context(closing(open_store(stage.settings)))
        # The listener has a thread, and so has each receiver.
        threads = len(stage.settings.integrations.receivers) + 1
        pool = stack.enter_context(ThreadPoolExecutor(threads, "integrations"))
        ending = threading.Event()
        stack.callback(ending.set)
        _Worker(stage, store, pool, ending).run()


class _Worker:
    def __init__(
        self, stage: Stage, store: Store, pool: ThreadPoolExecutor, ending: threading.Event
    ) -> None:
        self._stage = stage
        self._store = store
        self._pool = pool
        self._ending = ending
        self._counting = threading.Lock()
        routes = stage.settings.integrations.receivers
        self._queues = {name: DeliveryQueue(store, name, route) for name, route in routes.items()}
        self._senders = {
            name: DeliverySender(store, name, lambda: stage.settings, self._count)
            for name in routes
        }
        self._jobs: dict[Callable[[threading.Event], None], Future[None]] = {}
        self._next_prune = 0.0

    def run(self) -> None:
        stage, details = self._stage, self._stage.status.details
        listener = None
        if (hl7 := stage.settings.integrations.hl7).enabled:
            from smartbed_service.workers.hl7.answering import Responder
            from smartbed_service.workers.hl7.listener import Listener

            responder = Responder(self._store, stage.bus, lambda: stage.settings, self._count)
            listener = Listener(hl7, responder.answer)
        while stage.running():
            if listener:
                self._keep_going(listener.run)
                details["hl7"] = listener.state
            try:
                self._move_outbox()
            except StoreError as error:
                if details.get("database") != str(error):
                    log.error("No alert can leave until the database is back: %s", error)
                details["database"] = str(error)
            else:
                details["database"] = "ok"
            stage.stop.wait(_LOOK_EVERY_S)

    def _move_outbox(self) -> None:
        if not self._queues:
            return
        with self._store.reading() as db:
            last_event = alerts.last_alert_event(db)
            due = outbox.receivers_with_work(db, time.time())
        for name, queue in self._queues.items():
            if is_behind := queue.routed != last_event or name in due[DeliveryState.HELD]:
                queue.catch_up(self._stage.settings, time.time())
            if is_behind or name in due[DeliveryState.PENDING]:
                self._keep_going(self._senders[name].send_due)
        if time.monotonic() >= self._next_prune:
            self._next_prune = time.monotonic() + _PRUNE_EVERY_S
            with self._store.writing() as db:
                outbox.prune(db, time.time())

    def _keep_going(self, job: Callable[[threading.Event], None]) -> None:
        """Start a job unless it is running, and raise whatever ended its last run."""
        if last := self._jobs.get(job):
            if not last.done():
                return
            last.result()
        self._jobs[job] = self._pool.submit(job, self._ending)

    def _count(self, metric: str) -> None:
        with self._counting:
            self._stage.count(metric)
