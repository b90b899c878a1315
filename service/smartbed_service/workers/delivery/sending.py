"""Sending one receiver's deliveries. Each has its own thread, so a dead one delays no other."""

import logging
import threading
import time
from collections.abc import Callable

from smartbed_core.errors import StoreError
from smartbed_core.settings import Settings
from smartbed_service.store import Store
from smartbed_service.store.messages import outbox
from smartbed_service.store.messages.outbox import Delivery
from smartbed_service.workers.delivery.notice import Notice, notice_of
from smartbed_service.workers.delivery.senders import DeliveryError, RefusedError, sender_for

log = logging.getLogger(__name__)

_RETRY_AFTER_S = (1, 2, 4, 8, 15)
_REST_WHILE_DOWN_S = 1.0


class DeliverySender:
    """Takes what is due for a receiver from the outbox, and records how each attempt went."""

    def __init__(
        self,
        store: Store,
        name: str,
        settings: Callable[[], Settings],
        count: Callable[[str], None],
    ) -> None:
        self._store = store
        self._name = name
        self._settings = settings
        self._count = count
        self._sender = sender_for(name, settings())
        self._with_patient = settings().integrations.receivers[name].include_patient
        self._trouble: str | None = None

    def send_due(self, stop: threading.Event) -> None:
        """Send until nothing more is due."""
        try:
            while not stop.is_set() and self._send_next(stop):
                pass
        except StoreError:
            return  # The worker's own loop reports it, and calls again.

    def _send_next(self, stop: threading.Event) -> bool:
        with self._store.reading() as db:
            if (delivery := outbox.next_due(db, self._name, time.time())) is None:
                return False
        with self._store.writing() as db:
            if not outbox.claim(db, delivery, time.time()):
                return True
        try:
            self._sender.send(self._notice(delivery))
        except StoreError:
            raise
        except Exception as error:  # Whatever a library raises, it must show as a failed delivery.
            self._failed(delivery, error)
            if not isinstance(error, RefusedError):
                stop.wait(_REST_WHILE_DOWN_S)
        else:
            self._delivered(delivery)
        return True

    def _notice(self, delivery: Delivery) -> Notice:
        with self._store.reading() as db:
            return notice_of(db, self._settings(), delivery, self._with_patient)

    def _delivered(self, delivery: Delivery) -> None:
        with self._store.writing() as db:
            outbox.mark_delivered(db, delivery, time.time())
        self._count("deliveries_sent")
        if self._trouble:
            log.info("Receiver %s takes alerts again", self._name)
        self._trouble = None

    def _failed(self, delivery: Delivery, error: Exception) -> None:
        # Only our own errors are known to quote no secret.
        reason = str(error) if isinstance(error, DeliveryError) else type(error).__name__
        now = time.time()
        patience_s = self._settings().integrations.give_up_after.total_seconds()
        wait_s = _RETRY_AFTER_S[min(delivery.attempts, len(_RETRY_AFTER_S) - 1)]
        gives_up = now - delivery.queued_at > patience_s
        with self._store.writing() as db:
            outbox.mark_failed(db, delivery, reason, None if gives_up else now + wait_s)
        self._count("delivery_attempts_failed")
        if gives_up:
            self._count("deliveries_given_up")
            log.error(
                "Gave up on %s of bed %s for receiver %s", delivery.id, delivery.bed, self._name
            )
        elif reason != self._trouble:
            log.warning("Receiver %s missed an alert; trying again: %s", self._name, reason)
        self._trouble = reason
