"""What one receiver has been told of an alert, and is still to be told."""

import hashlib
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from smartbed_service.care.records import AlertEvent, Patient
from smartbed_service.store.messages.outbox import Delivery, DeliveryState

_RETRY_AFTER_S = (1, 2, 4, 8, 15)
_STEPPED_BACK_S = 30.0


def event_key(event: AlertEvent) -> str:
    """Names a change among those of its alert, whether or not it has been stored."""
    return f"{event.change} {event.time!r}"


def message_id(source: str) -> str:
    """An id that is the same whichever process makes it, and whenever."""
    return f"msg_{hashlib.sha256(source.encode()).hexdigest()[:24]}"


class Entry(Struct, frozen=True):
    """A delivery with all that its message needs, so that sending it needs no database."""

    delivery: Delivery
    event: AlertEvent
    patient: Patient | None = None
    cause: str | None = None
    """The outage of the service in which the alert came."""
    is_saved: bool = False
    """The database has the delivery as it is here."""
    is_withdrawn: bool = False
    """It was held, and someone acknowledged in time."""

    @classmethod
    def new(
        cls, receiver: str, event: AlertEvent, now: float, hold_until: float | None = None
    ) -> "Entry":
        """One that is due now, or is held until that time."""
        source = f"{event.alert.id} {event_key(event)} {hold_until is None}"
        delivery = Delivery(
            id=message_id(source),
            receiver=receiver,
            was_held=hold_until is not None,
            state=DeliveryState.PENDING if hold_until is None else DeliveryState.HELD,
            queued_at=now,
            waiting_since=now,
            due_at=now if hold_until is None else hold_until,
            **_subject(event),
        )
        return cls(delivery, event)

    @property
    def is_held(self) -> bool:
        """Whether it waits to see if someone acknowledges."""
        return self.delivery.state is DeliveryState.HELD and not self.is_withdrawn

    @property
    def is_pending(self) -> bool:
        """Whether it is being tried."""
        return self.delivery.state is DeliveryState.PENDING

    @property
    def change(self) -> str:
        """What its message says has happened."""
        return "unacknowledged" if self.delivery.was_held else self.event.change.value

    def is_due(self, now: float) -> bool:
        """A wait that began in the future means that the clock has been stepped back."""
        return self.delivery.due_at <= now or self.delivery.waiting_since > now + _STEPPED_BACK_S

    def about(self, event: AlertEvent) -> "Entry":
        """The same delivery, telling of the alert as this event left it."""
        return replace(self._changed(**_subject(event)), event=event)

    def released(self, now: float) -> "Entry":
        """Nobody has acknowledged in time."""
        return self._changed(
            state=DeliveryState.PENDING, queued_at=now, waiting_since=now, due_at=now
        )

    def delivered(self, now: float) -> "Entry":
        """The receiver has it."""
        attempts = self.delivery.attempts + 1
        return self._changed(
            state=DeliveryState.DELIVERED, attempts=attempts, delivered_at=now, error=None
        )

    def dismissed(self) -> "Entry":
        """There is nobody to send it to any more."""
        return self._changed(state=DeliveryState.DISMISSED)

    def failed(self, error: str, now: float, patience_s: float) -> "Entry":
        """An attempt has failed. Past `patience_s` it was the last."""
        attempts = self.delivery.attempts
        gives_up = now - self.delivery.queued_at > patience_s
        return self._changed(
            state=DeliveryState.FAILED if gives_up else self.delivery.state,
            attempts=attempts + 1,
            error=error,
            waiting_since=now,
            due_at=now + _RETRY_AFTER_S[min(attempts, len(_RETRY_AFTER_S) - 1)],
        )

    def _changed(self, **fields: object) -> "Entry":
        return replace(self, delivery=replace(self.delivery, **fields), is_saved=False)


class AlertDeliveries(Struct):
    """One alert and one receiver. This is the spool's format."""

    touched_at: float
    routed: dict[str, int] = {}
    """The `seq` of each change that has been routed, by its key: 0 until it is seen stored."""
    entries: dict[str, Entry] = {}
    """By delivery id, in the order of sending."""

    def copy(self) -> "AlertDeliveries":
        """One that later changes do not reach."""
        return AlertDeliveries(self.touched_at, dict(self.routed), dict(self.entries))

    @property
    def needs_work(self) -> bool:
        """Whether anything is left to send, to save, or to find in the history."""
        return not all(self.routed.values()) or any(
            entry.is_held or entry.is_pending or not entry.is_saved
            for entry in self.entries.values()
        )


def _subject(event: AlertEvent) -> dict[str, Any]:
    alert = event.alert
    return {
        "event": event.seq,
        "alert_id": alert.id,
        "bed": alert.bed,
        "urgency": alert.priority.rank,
    }
