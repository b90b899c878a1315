"""The ways by which alerts reach the receivers' queues: the database, and the care worker."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable

from smartbed_core.errors import StoreError
from smartbed_core.messages import decode
from smartbed_core.stage import Stage, partition_of
from smartbed_service.live import ALERTS_TOPIC, Live
from smartbed_service.store import Store
from smartbed_service.store.messages import outbox
from smartbed_service.workers.delivery.entries import Entry
from smartbed_service.workers.delivery.queueing import DeliveryQueue
from smartbed_service.workers.delivery.sending import DeliverySender
from smartbed_service.workers.delivery.syncing import QueueSync

log = logging.getLogger(__name__)

Job = Callable[[threading.Event], None]

_LISTEN_S = 0.2
_SYNC_EVERY_S = 0.5
_STORED_WITHIN_S = 1.0
_HISTORY_KEEPS_S = 2.0
_TAKE_OVER_AFTER_S = 1.5
_DRAIN_S = 2.0
_PRUNE_EVERY_S = 3600.0


class Dispatcher:
    """Each of its `jobs` needs a thread. Only one of them ever waits for the database."""

    def __init__(self, stage: Stage, store: Store, count: Callable[[str, int], None]) -> None:
        self._stage = stage
        self._store = store
        # Before the senders, whose libraries are slow to import.
        self._listener = stage.bus.nearby.listener(ALERTS_TOPIC)
        folder = stage.settings.state_folder("integrations")
        self.queues = [
            DeliveryQueue(name, route, folder / f"deliveries-{name}.db")
            for name, route in stage.settings.integrations.receivers.items()
        ]
        self._syncs = [QueueSync(store, queue) for queue in self.queues]
        self._count = count
        self._hurry = threading.Event()
        self._history_read_at = time.monotonic()
        self._held_since: dict[int, float] = {}

    def jobs(self) -> list[Job]:
        """What must run. A receiver that is set up wrongly is a SettingsError."""
        stage = self._stage
        jobs: list[Job] = [self._listen, self._sync] if self.queues else []
        for queue in self.queues:
            sender = DeliverySender(queue, lambda: stage.settings, self._is_ours, self._count)
            jobs += [sender.run, queue.keep_spooled]
        return jobs

    def drain(self) -> None:
        """Before stopping, give each message that is due a moment for its first attempt."""
        deadline = time.monotonic() + _DRAIN_S
        while self.queues and time.monotonic() < deadline:
            time.sleep(_LISTEN_S)
            due = (queue.next_message(time.time(), self._is_ours) for queue in self.queues)
            if all(entry.delivery.attempts for entries in due for entry in entries):
                return

    def close(self) -> None:
        """Let go of the topic and the spools."""
        self._listener.close()
        for queue in self.queues:
            queue.close()

    def _is_ours(self, entry: Entry) -> bool:
        """A bed's messages leave from one process. No other knows of a change not yet stored."""
        since = self._held_since.get(partition_of(entry.delivery.bed))
        # The bed's last holder needs a moment to save what it has sent.
        is_settled = since is not None and time.monotonic() - since > _TAKE_OVER_AFTER_S
        return is_settled or not entry.event.seq

    def _listen(self, stop: threading.Event) -> None:
        """Route the care worker's news where the database does not bring it in time.

        Stored news waits for the history, which has the changes by staff in their order too.
        """
        waiting: deque[tuple[float, Live]] = deque()
        while not stop.is_set():
            heard = [decode(data, Live) for data in self._listener.receive(_LISTEN_S)]
            steady = time.monotonic()
            self._held_since = {p: self._held_since.get(p, steady) for p in self._stage.partitions}
            if heard:
                self._hurry.set()
                waiting.extend((steady, news) for news in heard)
            is_unstored = any(not event.seq for news in heard for event in news.alerts)
            while waiting and (is_unstored or steady - waiting[0][0] > _STORED_WITHIN_S):
                self._route(waiting.popleft()[1])
            if steady - self._history_read_at > _HISTORY_KEEPS_S:
                for queue in self.queues:
                    queue.release(time.time())

    def _route(self, news: Live) -> None:
        patients = {state.stay.id: state.stay.patient for state in news.beds}
        for queue, sync in zip(self.queues, self._syncs, strict=True):
            events = [event for event in news.alerts if not 0 < event.seq <= sync.place]
            queue.add(events, patients, self._stage.settings, time.time())

    def _sync(self, stop: threading.Event) -> None:
        details, next_prune, is_last = self._stage.status.details, 0.0, False
        while not is_last:
            is_last = stop.is_set()
            self._hurry.clear()
            try:
                for sync in self._syncs:
                    sync.catch_up(self._stage.settings, time.time())
                self._history_read_at = time.monotonic()
                if self._history_read_at >= next_prune:
                    next_prune = self._history_read_at + _PRUNE_EVERY_S
                    self._prune()
            except StoreError as error:
                if details.get("database", "ok") == "ok":
                    log.error("Alerts go out, and are recorded when it is back: %s", error)
                details["database"], is_last = str(error), stop.is_set()
            else:
                details["database"] = "ok"
            self._hurry.wait(0 if stop.is_set() else _SYNC_EVERY_S)

    def _prune(self) -> None:
        for queue in self.queues:
            queue.forget_old(time.time())
        with self._store.writing() as db:
            outbox.prune(db, time.time())
