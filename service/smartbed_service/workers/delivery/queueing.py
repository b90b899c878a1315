"""From the alert history into the outbox, once for each receiver."""

from sqlalchemy import Connection

from smartbed_core.settings import Settings
from smartbed_core.settings.integrations import Route
from smartbed_service.care.records import AlertEvent, AlertState
from smartbed_service.store import Store, alerts
from smartbed_service.store.messages import outbox
from smartbed_service.store.messages.outbox import DeliveryState
from smartbed_service.workers.delivery.routing import Past, Step, calls_for_staff, step_for

_EVENTS_AT_ONCE = 200


class DeliveryQueue:
    """Keeps one receiver's deliveries up with the history, whose numbers are in commit order.

    The deliveries and the place in the history change in one transaction, so neither a crash nor
    a second dispatcher can skip or double one.
    """

    def __init__(self, store: Store, name: str, route: Route) -> None:
        self._store = store
        self._name = name
        self._route = route
        self._hold_s = route.unacknowledged_for.total_seconds() if route.unacknowledged_for else 0
        self.routed: int | None = None
        """The place in the history that this process last saw."""

    def catch_up(self, settings: Settings, now: float) -> None:
        """Route what is new, and release what has been held long enough."""
        with self._store.writing() as db:
            last_event = alerts.last_alert_event(db)
            if outbox.add_receiver(db, self._name, last_event):
                for event in _now_ringing(db, last_event):
                    self._route_one(db, settings, event, now)
            place = outbox.lock_place(db, self._name)
            events = alerts.alert_events(db, place, _EVENTS_AT_ONCE)
            for event in events:
                if not _is_long_over(db, settings, event, now):
                    self._route_one(db, settings, event, now)
                place = event.seq
            outbox.move_place(db, self._name, place)
            if len(events) < _EVENTS_AT_ONCE:  # Else an acknowledgement may still be unread.
                outbox.release_held(db, self._name, now)
        self.routed = place

    def _route_one(self, db: Connection, settings: Settings, event: AlertEvent, now: float) -> None:
        states = outbox.states_of(db, self._name, event.alert.id)
        past = Past(told=bool(states - {DeliveryState.HELD}), held=DeliveryState.HELD in states)
        bed = settings.beds_by_id.get(event.alert.bed)
        step = step_for(self._route, bed.ward if bed else None, event, past)
        if step is Step.HOLD and past.held:
            outbox.refresh_held(db, self._name, event)
        elif step is Step.HOLD:
            outbox.queue(db, self._name, event, now, min(event.time, now) + self._hold_s)
        elif past.held:
            outbox.drop_held(db, self._name, event.alert.id)
        if step is Step.SEND:
            outbox.queue(db, self._name, event, now)


def _now_ringing(db: Connection, last_event: int) -> list[AlertEvent]:
    """For a new receiver: the last call of each active alert, in place of all the history."""
    calls: list[AlertEvent] = []
    cursor = None
    while True:
        page = alerts.alerts(db, states=[AlertState.ACTIVE], cursor=cursor)
        for alert in page.items:
            history = [e for e in alerts.alert_history(db, alert.id) if e.seq <= last_event]
            calls += [event for event in history if calls_for_staff(event)][-1:]
        if (cursor := page.next) is None:
            return sorted(calls, key=lambda event: event.seq)


def _is_long_over(db: Connection, settings: Settings, event: AlertEvent, now: float) -> bool:
    """A receiver that comes back into the settings must not be paged for last month."""
    oldest = now - settings.integrations.give_up_after.total_seconds()
    if event.time >= oldest:
        return False
    resolved_at = alerts.alert(db, event.alert.id).resolved_at
    return resolved_at is not None and resolved_at < oldest
