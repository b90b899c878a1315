"""One receiver's deliveries as this process knows them. Nothing here touches the database."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from smartbed_core.settings import Settings
from smartbed_core.settings.integrations import MqttReceiver, Route
from smartbed_service.care.records import AlertEvent, AlertKind, Patient
from smartbed_service.store.files.spool import Spool
from smartbed_service.store.messages.outbox import DeliveryState
from smartbed_service.workers.delivery.entries import AlertDeliveries, Entry, event_key
from smartbed_service.workers.delivery.grouping import next_message
from smartbed_service.workers.delivery.routing import Past, Step, calls_for_staff, step_for

_SPOOL_RETRY_S = 0.5
_REMEMBER_S = 2 * 86400


class DeliveryQueue:
    """It is kept in memory, so that no full or slow disk stops an alert, and copied to a spool.

    A change is routed once, however often and by whichever way it comes. Any thread may use it.
    """

    def __init__(self, name: str, route: Route, spool: Path) -> None:
        self.name = name
        self.route = route
        self.changed = threading.Event()
        self.outage: str | None = None
        """The service's own fault just now, which explains a lost signal."""
        self._spool = Spool(spool, AlertDeliveries)
        self._alerts = self._spool.load()
        self._active = {id_: None for id_, alert in self._alerts.items() if alert.needs_work}
        self._edited: set[str] = set()
        self._lock = threading.Lock()
        self._unspooled: set[str] = set()
        self._has_unspooled = threading.Event()
        # A topic for each bed shows that bed's state, and pages nobody.
        self._groups = not (isinstance(route, MqttReceiver) and "{bed}" in route.topic)

    def add(
        self,
        events: Iterable[AlertEvent],
        patients: Mapping[str, Patient | None],
        settings: Settings,
        now: float,
    ) -> None:
        """Route changes, in the order in which they happened. `patients` is by stay."""
        with self._editing():
            for event in events:
                alert = self._alerts.setdefault(event.alert.id, AlertDeliveries(now))
                if event_key(event) in alert.routed:
                    self._number(event)
                    continue
                alert.routed[event_key(event)], alert.touched_at = event.seq, now
                self._edited.add(event.alert.id)
                bed = settings.beds_by_id.get(event.alert.bed)
                if entry := self._route(alert, event, bed.ward if bed else None, now):
                    patient = patients.get(event.alert.stay_id or "")
                    entry = replace(entry, patient=patient if self.route.include_patient else None)
                    alert.entries.setdefault(entry.delivery.id, self._explained(entry))

    def release(self, now: float) -> None:
        """Let go the deliveries that nobody has acknowledged in time."""
        with self._editing():
            for entry in self._entries():
                if entry.is_held and entry.is_due(now):
                    self._put(entry.released(now))

    def next_message(self, now: float, is_ours: Callable[[Entry], bool]) -> list[Entry]:
        """The entries to send now as one message. The changes of one alert keep their order."""
        with self._lock:
            firsts: dict[str, Entry] = {}
            for entry in self._entries():
                if entry.is_pending:
                    firsts.setdefault(entry.delivery.alert_id, self._explained(entry))
        return next_message(firsts.values(), now, is_ours, self._groups)

    def record(self, entries: Sequence[Entry]) -> None:
        """Keep how an attempt went, unless the delivery was dismissed meanwhile."""
        with self._editing():
            for entry in entries:
                alert = self._alerts.get(entry.delivery.alert_id)
                if alert and (known := alert.entries.get(entry.delivery.id)) and known.is_pending:
                    self._put(entry.about(known.event))

    def failing(self) -> bool:
        """Whether a delivery has failed and is still being tried."""
        with self._lock:
            return any(entry.is_pending and entry.delivery.error for entry in self._entries())

    def active_alerts(self) -> set[str]:
        """The alerts of which anything is left to send or to save."""
        with self._lock:
            return set(self._active)

    def unstored_alerts(self) -> list[str]:
        """The alerts with a change that was routed, and has not been seen in the history."""
        with self._lock:
            return [id_ for id_ in self._active if not all(self._alerts[id_].routed.values())]

    def number(self, history: Iterable[AlertEvent]) -> None:
        """Learn the `seq` of changes that were routed before they were stored."""
        with self._editing():
            for event in history:
                self._number(event)

    def entry(self, alert_id: str, delivery_id: str) -> Entry | None:
        """One entry, if it is here."""
        with self._lock:
            alert = self._alerts.get(alert_id)
            return alert.entries.get(delivery_id) if alert else None

    def adopt(self, stored: Mapping[str, Sequence[Entry]], now: float) -> None:
        """Take the database's deliveries of these alerts, unless ours are further on."""
        with self._editing():
            for alert_id, theirs in stored.items():
                alert = self._alerts.setdefault(alert_id, AlertDeliveries(now))
                entries = {entry.delivery.id: entry for entry in theirs}
                for id_, ours in alert.entries.items():
                    other = entries.get(id_, ours)
                    if not ours.is_saved and _progress(ours) >= _progress(other):
                        is_same_change = other.event.seq == ours.event.seq
                        is_renamed = is_same_change and other.delivery.bed != ours.delivery.bed
                        entries[id_] = ours.about(other.event) if is_renamed else ours
                if entries != alert.entries:
                    alert.entries = entries
                    self._edited.add(alert_id)

    def unsaved(self, place: int) -> list[Entry]:
        """What the database lacks, of the history up to `place`.

        Later ones wait, or another process would route earlier changes as if they had been sent.
        """
        with self._lock:
            return [e for e in self._entries() if not e.is_saved and 0 < e.event.seq <= place]

    def saved(self, entries: Iterable[Entry]) -> None:
        """The database has these now."""
        with self._editing():
            for entry in entries:
                alert = self._alerts.get(entry.delivery.alert_id)
                if alert and alert.entries.get(entry.delivery.id) is entry:
                    self._put(replace(entry, is_saved=True))

    def forget_old(self, now: float) -> None:
        """Drop the alerts that have long had nothing to send."""
        with self._editing():
            for id_, alert in list(self._alerts.items()):
                waits = any(entry.is_held or entry.is_pending for entry in alert.entries.values())
                if not waits and now - alert.touched_at > _REMEMBER_S:
                    del self._alerts[id_]
                    self._edited.add(id_)

    def keep_spooled(self, stop: threading.Event) -> None:
        """Write each change to the spool until told to stop."""
        while not stop.is_set():
            self._has_unspooled.wait(_SPOOL_RETRY_S)
            self._write_spool()

    def close(self) -> None:
        """Write what is left, and let go of the spool."""
        self._write_spool()
        self._spool.close()

    def _write_spool(self) -> None:
        with self._lock:
            self._has_unspooled.clear()
            alerts = {id_: self._alerts.get(id_) for id_ in self._unspooled}
            copies = {id_: alert and alert.copy() for id_, alert in alerts.items()}
            self._unspooled = set()
        self._spool.save(copies)

    def _route(
        self, alert: AlertDeliveries, event: AlertEvent, ward: str | None, now: float
    ) -> Entry | None:
        entries = alert.entries.values()
        held = next((entry for entry in entries if entry.is_held), None)
        told = any(entry.delivery.state is not DeliveryState.HELD for entry in entries)
        step = step_for(self.route, ward, event, Past(told, held is not None))
        if held and step is Step.HOLD:
            self._put(held.about(event))
            return None
        if held:
            self._put(replace(held.about(event), is_withdrawn=True))
        if step is Step.HOLD and self.route.unacknowledged_for:
            until = min(event.time, now) + self.route.unacknowledged_for.total_seconds()
            return Entry.new(self.name, event, now, until)
        return Entry.new(self.name, event, now) if step is Step.SEND else None

    def _number(self, event: AlertEvent) -> None:
        alert, key = self._alerts.get(event.alert.id), event_key(event)
        if alert and event.seq and alert.routed.get(key) == 0:
            alert.routed[key] = event.seq
            self._edited.add(event.alert.id)
            for entry in alert.entries.values():
                if event_key(entry.event) == key:
                    self._put(entry.about(replace(entry.event, seq=event.seq)))

    def _explained(self, entry: Entry) -> Entry:
        is_lost_signal = entry.event.alert.kind is AlertKind.NO_SIGNAL
        if self.outage and not entry.cause and is_lost_signal and calls_for_staff(entry.event):
            return replace(entry, cause=self.outage)
        return entry

    def _entries(self) -> list[Entry]:
        return [entry for id_ in self._active for entry in self._alerts[id_].entries.values()]

    def _put(self, entry: Entry) -> None:
        self._alerts[entry.delivery.alert_id].entries[entry.delivery.id] = entry
        self._edited.add(entry.delivery.alert_id)

    @contextmanager
    def _editing(self) -> Iterator[None]:
        with self._lock:
            yield
            edited, self._edited = self._edited, set()
            for id_ in edited:
                if (alert := self._alerts.get(id_)) and alert.needs_work:
                    self._active[id_] = None
                else:
                    self._active.pop(id_, None)
            self._unspooled |= edited
        if edited:
            self._has_unspooled.set()
            self.changed.set()


def _progress(entry: Entry) -> tuple[bool, bool, int, bool]:
    """Of two copies of a delivery, the later has the greater. A retry follows giving up."""
    state = entry.delivery.state
    is_delivered, is_dismissed = state is DeliveryState.DELIVERED, state is DeliveryState.DISMISSED
    return is_delivered, is_dismissed, entry.delivery.attempts, entry.is_pending
