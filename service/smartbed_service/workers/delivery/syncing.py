"""Keeping a receiver's queue and the database in step."""

from collections.abc import Collection, Iterable

from msgspec.structs import replace
from sqlalchemy import Connection

from smartbed_core.settings import Settings
from smartbed_service.care.records import AlertEvent, AlertState, Patient
from smartbed_service.store import Store, alerts, history
from smartbed_service.store.messages import outbox
from smartbed_service.store.messages.outbox import Delivery
from smartbed_service.workers.delivery.entries import Entry
from smartbed_service.workers.delivery.queueing import DeliveryQueue
from smartbed_service.workers.delivery.routing import calls_for_staff

_EVENTS_AT_ONCE = 200


class QueueSync:
    """The database gives the alert history, and what other processes and admins have done.

    The deliveries and the place in the history change in one transaction, so neither a crash nor
    a second process can skip or double one.
    """

    def __init__(self, store: Store, queue: DeliveryQueue) -> None:
        self.place = 0
        """The history up to this `seq` has been routed."""
        self._store = store
        self._queue = queue
        self._summary: outbox.Summary | None = None

    def catch_up(self, settings: Settings, now: float) -> None:
        """Route all that is new, save all that has changed, and release what is due."""
        queue = self._queue
        with self._store.reading() as db:
            last_event, summary = alerts.last_alert_event(db), outbox.summary(db, queue.name)
        if summary != self._summary or self.place != last_event or queue.unsaved(self.place):
            while self._exchange(settings, now) == _EVENTS_AT_ONCE:
                pass
        queue.release(now)

    def _exchange(self, settings: Settings, now: float) -> int:
        """One transaction. It gives how many events it read."""
        queue, name = self._queue, self._queue.name
        with self._store.writing() as db:
            last_event = alerts.last_alert_event(db)
            is_new = outbox.add_receiver(db, name, last_event)
            place = outbox.lock_place(db, name)
            read = alerts.alert_events(db, place, _EVENTS_AT_ONCE)
            place = read[-1].seq if read else place
            events = _now_ringing(db, last_event) if is_new else []
            events += [event for event in read if not _is_long_over(db, settings, event, now)]
            events = [_in_known_bed(db, settings, event) for event in events]
            if place != self.place:
                for alert_id in queue.unstored_alerts():
                    queue.number(alerts.alert_history(db, alert_id))
            concerned = {event.alert.id for event in events}
            concerned |= {entry.delivery.alert_id for entry in queue.unsaved(place)}
            if outbox.summary(db, name) != self._summary:
                concerned |= queue.active_alerts() | outbox.alerts_waiting(db, name)
            queue.adopt(self._stored(db, concerned), now)
            queue.add(events, self._patients(db, events), settings, now)
            # A delivery that has changed since, of another alert, may be out of date.
            unsaved = [e for e in queue.unsaved(place) if e.delivery.alert_id in concerned]
            outbox.put(db, [entry.delivery for entry in unsaved if not entry.is_withdrawn])
            outbox.withdraw(db, [entry.delivery for entry in unsaved if entry.is_withdrawn])
            outbox.move_place(db, name, place)
            summary = outbox.summary(db, name)
        queue.saved(unsaved)
        self.place, self._summary = place, summary
        return len(read)

    def _stored(self, db: Connection, alert_ids: Collection[str]) -> dict[str, list[Entry]]:
        stored: dict[str, list[Entry]] = {alert_id: [] for alert_id in alert_ids}
        for delivery in outbox.of_alerts(db, self._queue.name, alert_ids):
            stored[delivery.alert_id].append(self._entry(db, delivery))
        return stored

    def _entry(self, db: Connection, delivery: Delivery) -> Entry:
        known = self._queue.entry(delivery.alert_id, delivery.id)
        if known and known.event.seq == delivery.event:
            event = _in_bed(known.event, delivery.bed)
            return Entry(delivery, event, known.patient, known.cause, is_saved=True)
        [event] = alerts.alert_events(db, delivery.event - 1, 1)
        patient = self._patients(db, [event]).get(event.alert.stay_id or "")
        return Entry(delivery, _in_bed(event, delivery.bed), patient, is_saved=True)

    def _patients(self, db: Connection, events: Iterable[AlertEvent]) -> dict[str, Patient | None]:
        stays = {e.alert.stay_id for e in events} if self._queue.route.include_patient else set()
        return {stay_id: history.stay(db, stay_id).patient for stay_id in stays if stay_id}


def _in_bed(event: AlertEvent, bed: str) -> AlertEvent:
    return replace(event, alert=replace(event.alert, bed=bed))


def _in_known_bed(db: Connection, settings: Settings, event: AlertEvent) -> AlertEvent:
    """The history keeps a renamed bed's old name, by which no ward or phone is found."""
    if event.alert.bed in settings.beds_by_id:
        return event
    return _in_bed(event, alerts.recorded_alert(db, event.alert.id).bed)


def _now_ringing(db: Connection, last_event: int) -> list[AlertEvent]:
    """For a new receiver: the last call of each active alert, in place of all the history."""
    calls: list[AlertEvent] = []
    for alert in alerts.open_alerts(db):
        if alert.state is AlertState.ACTIVE:
            changes = [e for e in alerts.alert_history(db, alert.id) if e.seq <= last_event]
            calls += [event for event in changes if calls_for_staff(event)][-1:]
    return sorted(calls, key=lambda event: event.seq)


def _is_long_over(db: Connection, settings: Settings, event: AlertEvent, now: float) -> bool:
    """A receiver that comes back into the settings must not be paged for last month."""
    oldest = now - settings.integrations.give_up_after.total_seconds()
    if event.time >= oldest:
        return False
    resolved_at = alerts.alert(db, event.alert.id).resolved_at
    return resolved_at is not None and resolved_at < oldest
