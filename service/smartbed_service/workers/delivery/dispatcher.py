"""The ways by which alerts reach the receivers' queues: the database, and the care worker."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

from smartbed_core.errors import SettingsError, StoreError
from smartbed_core.messages import decode
from smartbed_core.settings.integrations import Route
from smartbed_core.stage import Stage, partition_of
from smartbed_service.live import ALERTS_TOPIC, Live
from smartbed_service.store import Store
from smartbed_service.store.messages import outbox
from smartbed_service.store.messages.audience import WARD_PHONES
from smartbed_service.workers.delivery.audience_watch import AudienceWatch
from smartbed_service.workers.delivery.entries import Entry
from smartbed_service.workers.delivery.outlet import Outlet
from smartbed_service.workers.delivery.queueing import DeliveryQueue
from smartbed_service.workers.delivery.senders import Sender, Unusable, sender_for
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
        self._folder = stage.settings.state_folder("integrations")
        self._watch = AudienceWatch(store, self._folder / "audience.db")
        self._outlets: dict[str, Outlet] = {}
        self._leaving: list[Outlet] = []
        self._count = count
        self._hurry = threading.Event()
        self._history_read_at = time.monotonic()
        self._held_since: dict[int, float] = {}

    @property
    def queues(self) -> list[DeliveryQueue]:
        """Each receiver's queue."""
        return [outlet.queue for outlet in self._outlets.values()]

    def failing(self) -> list[str]:
        """The receivers that are missing alerts, or would miss the next."""
        unreadable = self._watch.audience.unreadable(self._stage.settings)
        return sorted({queue.name for queue in self.queues if queue.failing()}.union(unreadable))

    def jobs(self) -> list[Job]:
        """What must run. A receiver that is wrong in the settings is a SettingsError."""
        self._follow_audience()
        return [self._listen, self._sync]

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
        outlets = [*self._outlets.values(), *self._leaving]
        for outlet in outlets:
            outlet.stop.set()
        for outlet in outlets:
            outlet.close()
        self._watch.close()

    def _follow_audience(self) -> None:
        """Start and stop outlets, so that there is one for each receiver."""
        settings, audience = self._stage.settings, self._watch.audience
        phones = audience.phone_routes(settings, time.time())
        routes = {**audience.receivers(settings), **phones}
        for name, outlet in self._outlets.items():
            if name in phones:
                outlet.queue.route = phones[name]
            if outlet.has_stopped() or outlet.queue.route != routes.get(name):
                outlet.stop.set()
                self._leaving.append(outlet)
        self._outlets = {n: each for n, each in self._outlets.items() if not each.stop.is_set()}
        for outlet in [each for each in self._leaving if each.has_stopped()]:
            self._leaving.remove(outlet)
            outlet.close()
            self._spool_of(outlet.queue.name).unlink(missing_ok=True)  # It may hold names.
        busy = {*self._outlets, *(outlet.queue.name for outlet in self._leaving)}
        for name in routes.keys() - busy:
            self._outlets = {**self._outlets, name: self._open_outlet(name, routes[name])}

    def _open_outlet(self, name: str, route: Route) -> Outlet:
        stage = self._stage
        way = self._way_to(name)
        queue = DeliveryQueue(name, route, self._spool_of(name))
        sender = DeliverySender(queue, way, lambda: stage.settings, self._is_ours, self._count)
        return Outlet(queue, QueueSync(self._store, queue), sender)

    def _way_to(self, name: str) -> Sender:
        settings = self._stage.settings
        if (receiver := self._watch.audience.receivers(settings).get(name)) is None:
            from smartbed_service.workers.delivery.web_push import PhoneSender

            return PhoneSender(self._watch, settings, whole_ward=name == WARD_PHONES)
        try:
            return sender_for(name, receiver, settings)
        except SettingsError:
            if name in settings.integrations.receivers:
                raise
            # The page on which it can be mended needs the service to run.
            return Unusable("its address cannot be used; remove it and add it again")

    def _spool_of(self, name: str) -> Path:
        return self._folder / f"deliveries-{name}.db"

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
        for outlet in self._outlets.values():
            events = [event for event in news.alerts if not 0 < event.seq <= outlet.sync.place]
            outlet.queue.add(events, patients, self._stage.settings, time.time())

    def _sync(self, stop: threading.Event) -> None:
        details, next_prune, is_last = self._stage.status.details, 0.0, False
        while not is_last:
            is_last = stop.is_set()
            self._hurry.clear()
            try:
                try:
                    self._watch.refresh()
                finally:
                    self._follow_audience()
                for outlet in self._outlets.values():
                    outlet.sync.catch_up(self._stage.settings, time.time())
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
