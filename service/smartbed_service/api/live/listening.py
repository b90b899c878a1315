"""What feeds the hub: the live topic for speed, and the store for whatever the topic missed."""

import asyncio
import logging
import threading
import time
from collections.abc import Sequence
from contextlib import closing

from sqlalchemy import Connection

from smartbed_core.errors import BusError, StoreError
from smartbed_core.messages import decode
from smartbed_service.actions.mats import beds_by_mat
from smartbed_service.api.auth.open_sockets import review_sockets
from smartbed_service.api.live.client import ENDED_BY_SIGN_OUT
from smartbed_service.api.service import Service
from smartbed_service.care.records import AlertEvent, BedState
from smartbed_service.live import LIVE_TOPIC, Live
from smartbed_service.store import alerts
from smartbed_service.store.messages import outbox
from smartbed_service.store.people import audit
from smartbed_service.store.revision import flagged_beds

log = logging.getLogger(__name__)

_WAIT_S = 0.25
_LISTEN_AFRESH_AFTER_S = 10.0
_POLL_EVERY_S = 1.0
_STATES_READ_A_SECOND = 50
_READ_STAYS_EVERY_S = 10.0


class NewsListener:
    """`listen` and `poll` each have a thread. The methods named `_on_` run in the event loop."""

    def __init__(self, service: Service, loop: asyncio.AbstractEventLoop) -> None:
        self._service = service
        self._loop = loop
        with service.store.reading_if_able() as db:
            self._polled_to = alerts.last_alert_event(db) if db else None
        self._sent_to = self._polled_to or 0
        self._sent_ahead: dict[str, int] = {}
        self._sent_states: dict[str, tuple[float, tuple[object, ...]]] = {}
        self._sent_under = service.settings
        self._read_states_at = self._read_stays_at = 0.0
        self._revision: int | None = None

    def listen(self, stop: threading.Event) -> None:
        """Pass on what the live topic carries, until told to stop."""
        while not stop.is_set():
            try:
                self._listen_until_silent(stop)
            except BusError:
                self._service.health.is_listening = False
                stop.wait(_WAIT_S)

    def poll(self, stop: threading.Event) -> None:
        """Look in the store once a second, until told to stop."""
        failing = False
        while not stop.wait(_POLL_EVERY_S):
            self._service.latest.keep_only(self._service.settings)
            try:
                began = time.monotonic()
                with self._service.store.reading() as db:
                    self._catch_up_on_alerts(db)
                    self._read_stays(db, began)
                    self._check_credentials(db)
                    self._read_states(db, began)
                    health, settings = self._service.health, self._service.settings
                    health.unheard.update(db, settings, health.sounding_wards(), began)
                    if health.mat_problems():
                        health.beds_by_mat = beds_by_mat(db, settings)
                    health.database_answered(outbox.failed_deliveries(db))
                failing = False
            except StoreError as error:
                if not failing:
                    log.error("The API cannot read the database; trying each second. %s", error)
                failing = True

    def _listen_until_silent(self, stop: threading.Event) -> None:
        """A subscription whose server has vanished is only silent, so silence renews it."""
        service = self._service
        with closing(service.stage.bus.listener(LIVE_TOPIC)) as listener:
            service.health.is_listening = True
            heard_at = time.monotonic()
            while not stop.is_set() and time.monotonic() - heard_at < _LISTEN_AFRESH_AFTER_S:
                for data in listener.receive(_WAIT_S):
                    heard_at = time.monotonic()
                    news = decode(data, Live)
                    service.latest.add(news)
                    if service.hub.clients or news.alerts:
                        self._loop.call_soon_threadsafe(self._on_news, news)

    def _catch_up_on_alerts(self, db: Connection) -> None:
        if self._polled_to is None:
            self._polled_to = alerts.last_alert_event(db)
        while events := alerts.alert_events(db, self._polled_to):
            self._polled_to = events[-1].seq
            self._loop.call_soon_threadsafe(self._on_stored_alerts, events)

    def _read_stays(self, db: Connection, now: float) -> None:
        """Whoever comes to a bed has it flagged. Only the last discharges lapse by themselves."""
        revision, flagged = flagged_beds(db, self._revision)
        if flagged or now >= self._read_stays_at:
            self._service.stays_by_bed = audit.stays_by_bed(db)
            self._read_stays_at = now + _READ_STAYS_EVERY_S
        self._revision = revision

    def _check_credentials(self, db: Connection) -> None:
        for client in review_sockets(self._service, db):
            self._loop.call_soon_threadsafe(client.end, ENDED_BY_SIGN_OUT)

    def _read_states(self, db: Connection, began: float) -> None:
        """Nobody broadcasts that a care worker has died, or what the bus has lost."""
        service, settings = self._service, self._service.settings
        if began < self._read_states_at:
            return
        views = {client.view for client in service.hub.clients if client.view.states}
        beds = list({bed for view in views for bed in view.beds_shown(settings)})
        states = service.latest.bed_states(db, settings, beds) if beds else []
        self._read_states_at = began + len(beds) / _STATES_READ_A_SECOND
        self._loop.call_soon_threadsafe(self._on_stored_states, states, began)

    def _on_news(self, news: Live) -> None:
        service, now = self._service, time.monotonic()
        self._on_alerts(news.alerts)
        for broadcast in news.beds:
            state = service.latest.checked(service.settings, broadcast)
            self._sent_states[state.id] = now, _outline(state)
            service.hub.send_state(state)
        service.hub.send_poses(news.poses)

    def _on_alerts(self, events: Sequence[AlertEvent]) -> None:
        """Send each change once, and never an older one after a newer. Seq 0 is not stored yet."""
        for event in events:
            if event.seq:
                if event.seq <= self._sent_ahead.get(event.alert.id, self._sent_to):
                    continue
                self._sent_ahead[event.alert.id] = event.seq
            self._service.hub.send_alert(event)

    def _on_stored_alerts(self, events: Sequence[AlertEvent]) -> None:
        self._on_alerts(events)
        self._sent_to = events[-1].seq
        self._sent_ahead = {id_: n for id_, n in self._sent_ahead.items() if n > self._sent_to}

    def _on_stored_states(self, states: Sequence[BedState], read_at: float) -> None:
        before, self._sent_states = self._sent_states, {}
        if (settings := self._service.settings) is not self._sent_under:
            # Care may have told of a bed's new ward before that ward's screens were given the bed.
            before = {bed: (sent_at, ()) for bed, (sent_at, _) in before.items()}
            self._sent_under = settings
        for state in states:
            sent = sent_at, outline = before.get(state.id, (0.0, ()))
            if sent_at < read_at and outline != _outline(state):
                sent = read_at, _outline(state)
                self._service.hub.send_state(state)
            self._sent_states[state.id] = sent


def _outline(state: BedState) -> tuple[object, ...]:
    """What changes other than by the passing of time."""
    return (
        (state.ward, state.status, state.monitored, state.observed, state.occupied, state.faults),
        (state.stay, state.revision, state.gap, state.mat_id, state.in_chair),
        (state.pause, state.alerts, state.posture, state.turn_state, state.turn_to),
        (round(state.turn_due_at or 0), {site: load.state for site, load in state.sites.items()}),
    )
