"""Sending one receiver's deliveries. Each has its own thread, so a dead one delays no other."""

import logging
import threading
import time
from collections.abc import Callable

from smartbed_core.settings import Settings
from smartbed_service.workers.delivery.entries import Entry
from smartbed_service.workers.delivery.notice import notice_of
from smartbed_service.workers.delivery.queueing import DeliveryQueue
from smartbed_service.workers.delivery.senders import (
    DeliveryError,
    NobodyToTellError,
    RefusedError,
    Sender,
)

log = logging.getLogger(__name__)

_LOOK_EVERY_S = 0.25
_REST_WHILE_DOWN_S = 1.0


class DeliverySender:
    """Takes what is due from a queue, and records how each attempt went."""

    def __init__(
        self,
        queue: DeliveryQueue,
        sender: Sender,
        settings: Callable[[], Settings],
        is_ours: Callable[[Entry], bool],
        count: Callable[[str, int], None],
    ) -> None:
        self._queue = queue
        self._settings = settings
        self._is_ours = is_ours
        self._count = count
        self._sender = sender
        self._trouble: str | None = None

    def run(self, stop: threading.Event) -> None:
        """Send until told to stop."""
        queue = self._queue
        while not stop.is_set():
            queue.changed.clear()
            if not (entries := queue.next_message(time.time(), self._is_ours)):
                queue.changed.wait(_LOOK_EVERY_S)
            elif not self._send(entries):
                stop.wait(_REST_WHILE_DOWN_S)

    def _send(self, entries: list[Entry]) -> bool:
        """False if the receiver is down."""
        try:
            self._sender.send(
                notice_of(entries, self._settings(), self._queue.route.include_patient)
            )
        except NobodyToTellError:
            self._queue.record([entry.dismissed() for entry in entries])
            return True
        except Exception as error:  # Whatever a library raises, it must show as a failed delivery.
            self._failed(entries, error)
            return isinstance(error, RefusedError)
        self._queue.record([entry.delivered(time.time()) for entry in entries])
        self._count("deliveries_sent", len(entries))
        if self._trouble:
            log.info("Receiver %s takes alerts again", self._queue.name)
        self._trouble = None
        return True

    def _failed(self, entries: list[Entry], error: Exception) -> None:
        # Only our own errors are known to quote no secret.
        reason = str(error) if isinstance(error, DeliveryError) else type(error).__name__
        name = self._queue.name
        patience_s = self._settings().integrations.give_up_after.total_seconds()
        failed = [entry.failed(reason, time.time(), patience_s) for entry in entries]
        self._queue.record(failed)
        self._count("delivery_attempts_failed", 1)
        if reason != self._trouble:
            log.warning("Receiver %s missed an alert: %s", name, reason)
        self._trouble = reason
        for lost in (entry.delivery for entry in failed if not entry.is_pending):
            self._count("deliveries_given_up", 1)
            log.error("Gave up on %s of bed %s for receiver %s", lost.id, lost.bed, name)
