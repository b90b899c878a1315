"""All sources of a set of beds behind one call that waits for messages."""

import selectors
import time
from collections.abc import Iterable

from smartbed_core.errors import SettingsError
from smartbed_core.settings.beds import BedSettings
from smartbed_core.settings.ingest import MqttSettings
from smartbed_core.settings.sources import BodiTrakSource, MqttSource, SerialSource
from smartbed_ingest.sources.device import DeviceReader
from smartbed_ingest.sources.inbox import Arrival, Inbox
from smartbed_ingest.sources.mqtt import MqttReader

_CLOSE_TIMEOUT_S = 1.0


class Receiver:
    """Listens to beds' mats, and keeps trying those that fail. Use it from one thread."""

    def __init__(self, broker: MqttSettings) -> None:
        self.inbox = Inbox()
        self._broker = broker
        self._selector = selectors.DefaultSelector()
        self._selector.register(self.inbox.bell, selectors.EVENT_READ)
        self._mqtt: MqttReader | None = None
        self._unusable: str | None = None
        self._devices: dict[str, DeviceReader] = {}

    @property
    def is_settled(self) -> bool:
        """Whether each source is either listening or known to be down."""
        return all(reader.is_settled for reader in (self._mqtt, *self._devices.values()) if reader)

    @property
    def broker_problem(self) -> str | None:
        """Why there is no connection to the broker, if any mat needs one."""
        return self._mqtt.problem if self._mqtt else self._unusable

    def follow(self, beds: Iterable[BedSettings]) -> None:
        """Listen to just these beds. One whose mat and source are unchanged is not disturbed."""
        topics, devices = {}, {}
        for bed in beds:
            if isinstance(bed.source, MqttSource):
                topics[bed.source.topic_of(bed.id)] = bed.id
            elif isinstance(bed.source, SerialSource | BodiTrakSource):
                devices[bed.id] = bed
        if topics and not self._mqtt:
            try:
                self._mqtt = MqttReader(self._broker, self._selector, self.inbox.ring)
            except SettingsError as error:
                if not self._devices:
                    raise
                self._unusable = str(error)  # The mats that are being read must go on.
        if self._mqtt:
            self._mqtt.follow(topics)
        for bed_id, reader in list(self._devices.items()):
            if not reader.bed.has_mat_of(devices.get(bed_id)):
                self._devices.pop(bed_id).stop()
        for bed_id in devices.keys() - self._devices.keys():
            self._devices[bed_id] = _device_reader(devices[bed_id], self.inbox)

    def receive(self, timeout_s: float) -> list[Arrival]:
        """What has come, each bed's in order. It waits only if there is nothing."""
        has_work = self._mqtt is not None and self._mqtt.tend()
        self._selector.select(0 if has_work else timeout_s)
        return self.inbox.take() + (self._mqtt.read() if self._mqtt else [])

    def problem_of(self, bed: BedSettings) -> str | None:
        """Why this bed's mat cannot be heard."""
        if isinstance(bed.source, MqttSource):
            return self.broker_problem or (self._mqtt.refusals.get(bed.id) if self._mqtt else None)
        return reader.problem if (reader := self._devices.get(bed.id)) else None

    def close(self) -> None:
        """Let go of every port and connection."""
        for reader in self._devices.values():
            reader.stop()
        if self._mqtt:
            self._mqtt.close()
        deadline = time.monotonic() + _CLOSE_TIMEOUT_S
        for reader in self._devices.values():
            reader.join(max(0, deadline - time.monotonic()))
        self._selector.close()
        self.inbox.close()


def _device_reader(bed: BedSettings, inbox: Inbox) -> DeviceReader:
    # Most wards have neither kind, and their libraries would slow every start.
    if isinstance(bed.source, SerialSource):
        from smartbed_ingest.sources.serial import SerialReader

        return SerialReader(bed, inbox)
    from smartbed_ingest.sources.boditrak import BodiTrakReader

    return BodiTrakReader(bed, inbox)
