"""Mats that publish to the broker.

The receiving thread reads the socket itself. A network thread would wake for each message and
fight the filter for the interpreter, which costs more than the decoding does.
"""

import logging
import selectors
import threading
import time
from collections.abc import Callable
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from smartbed_core.mqtt import has_decrypted_bytes, mqtt_client, refused, unanswered, unreachable
from smartbed_core.settings.ingest import MqttSettings
from smartbed_ingest.sources.inbox import Arrival
from smartbed_ingest.sources.mqtt_bulk import BulkClient, Published

log = logging.getLogger(__name__)

_RETRY_EVERY_S = 1.0
_TOPICS_AT_ONCE = 100
_LONGEST_READ_S = 1.0
_MOST_BYTES_A_READ = 64 * 2**20


class MqttReader:
    """One connection, subscribed to the topics of a set of beds. Use it from one thread."""

    def __init__(
        self, settings: MqttSettings, selector: selectors.BaseSelector, wake: Callable[[], None]
    ) -> None:
        self.problem: str | None = None
        """Why there is no connection."""
        self.refusals: dict[str, str] = {}
        """Why the broker will not give a bed's topic."""
        self._settings = settings
        self._selector = selector
        self._wake = wake
        self._beds: dict[str, str] = {}
        self._beds_by_bytes: dict[bytes, str] = {}
        self._subscribed: set[str] = set()
        self._unconfirmed: dict[int | None, list[str]] = {}
        self._connecting: threading.Thread | None = None
        self._has_tried = False
        self._retry_at = 0.0
        self._descriptor: int | None = None
        self._has_answered = self._is_accepted = False
        self._client = mqtt_client(settings, "ingest", BulkClient)
        self._client.on_connect = self._on_connect
        self._client.on_subscribe = self._on_subscribe
        self._client.on_message = self._on_message

    @property
    def is_settled(self) -> bool:
        """Whether a message sent now would be taken, or else the broker is known to be down."""
        return not self._unconfirmed if self._is_accepted else self.problem is not None

    def follow(self, beds_by_topic: dict[str, str]) -> None:
        """Listen to just these topics from now on."""
        self._beds = beds_by_topic
        self._beds_by_bytes = {topic.encode(): bed for topic, bed in beds_by_topic.items()}
        if self._is_accepted:
            self._subscribe()

    def tend(self) -> bool:
        """Keep the connection up. True if there is work that a selector would not report."""
        if self._connecting:
            if not self._has_tried:
                return False
            self._connecting, self._has_tried = None, False
            if connection := self._client.socket():
                self._client.start_afresh()
                self._descriptor = connection.fileno()
                self._selector.register(self._descriptor, selectors.EVENT_READ)
        if self._descriptor is not None:
            self._client.loop_misc()
            if self._client.want_write():
                self._client.loop_write()
            if self._client.socket():
                return has_decrypted_bytes(self._client) or bool(self._client.sorter.others)
            self._on_loss()
        if time.monotonic() >= self._retry_at:
            self._connecting = threading.Thread(target=self._connect, name="mqtt", daemon=True)
            self._connecting.start()
        return False

    def read(self) -> list[Arrival]:
        """The messages that have come."""
        if self._descriptor is None:
            return []
        client, beds = self._client, self._beds_by_bytes
        deadline = time.monotonic() + _LONGEST_READ_S
        before, client.bytes_read = -1, 0
        while before < client.bytes_read < _MOST_BYTES_A_READ and time.monotonic() < deadline:
            before = client.bytes_read
            client.loop_read()
        messages, client.sorter.messages = client.sorter.messages, []
        return [
            Arrival(bed, payload, clock_s)
            for topic, payload, clock_s in messages
            if (bed := beds.get(topic))
        ]

    def close(self) -> None:
        """Leave the broker."""
        if self._connecting:
            self._connecting.join(_RETRY_EVERY_S)
        if self._descriptor is not None:
            self._selector.unregister(self._descriptor)
        if connection := self._client.socket():
            self._client.disconnect()
            connection.close()

    def _connect(self) -> None:
        # Looking up a name or shaking hands can take seconds, which serial beds must not wait.
        try:
            self._client.reconnect()
        except (OSError, UnicodeError) as error:
            self._report(unreachable(self._settings, error))
        self._retry_at = time.monotonic() + _RETRY_EVERY_S
        self._has_answered, self._has_tried = False, True
        self._wake()

    def _on_connect(self, _client: Client, _data: Any, _: Any, reason: ReasonCode, __: Any) -> None:
        self._has_answered = True
        if reason.is_failure:
            self._report(refused(self._settings, reason))
            return
        log.info("Connected to the broker at %s", self._settings.address)
        self.problem, self._is_accepted = None, True
        self._subscribe()

    def _on_loss(self) -> None:
        assert self._descriptor is not None
        self._selector.unregister(self._descriptor)
        if self._is_accepted:
            self._report(f"the connection to the broker at {self._settings.address} was lost")
        elif not self._has_answered:
            self._report(unanswered(self._settings))
        self._descriptor, self._is_accepted = None, False
        self._subscribed.clear()
        self._unconfirmed.clear()
        self.refusals.clear()

    def _subscribe(self) -> None:
        unwanted = sorted(self._subscribed - self._beds.keys())
        wanted = sorted(self._beds.keys() - self._subscribed)
        self._subscribed = set(self._beds)
        for first in range(0, len(unwanted), _TOPICS_AT_ONCE):
            self._client.unsubscribe(unwanted[first : first + _TOPICS_AT_ONCE])
        for first in range(0, len(wanted), _TOPICS_AT_ONCE):
            topics = wanted[first : first + _TOPICS_AT_ONCE]
            # At QoS 0 the broker keeps no frames for us while we are away: they would be stale.
            _, request = self._client.subscribe([(topic, 0) for topic in topics])
            self._unconfirmed[request] = topics

    def _on_subscribe(
        self, _client: Client, _data: Any, request: int, reasons: list[ReasonCode], _: Any
    ) -> None:
        for topic, reason in zip(self._unconfirmed.pop(request, ()), reasons, strict=False):
            if (bed := self._beds.get(topic)) is None:
                continue
            self.refusals.pop(bed, None)
            if reason.is_failure:
                self.refusals[bed] = f"the broker refused topic {topic} ({reason})"
                log.error("bed %s: %s", bed, self.refusals[bed])

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        # A retained message is the last that a mat sent, perhaps days ago.
        if not message.retain:
            published = Published(message.topic.encode(), bytes(message.payload), message.timestamp)
            self._client.sorter.messages.append(published)

    def _report(self, problem: str) -> None:
        if problem != self.problem:
            log.error("No MQTT bed can be heard; trying again each second: %s", problem)
        self.problem = problem
