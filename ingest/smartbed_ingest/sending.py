"""Sending frames as a mat would."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from smartbed_core.errors import SettingsError
from smartbed_core.mqtt import CONNECT_TIMEOUT_S, BrokerError, connected_client
from smartbed_core.settings.ingest import MqttSettings
from smartbed_core.settings.sources import MqttSource, SerialSource, Source
from smartbed_ingest.sources.serial import opened_port


@contextmanager
def opened_sender(
    source: Source, bed: str, broker: MqttSettings
) -> Iterator[Callable[[bytes], object]]:
    """A function that sends one message to the source's topic or port."""
    if isinstance(source, SerialSource):
        with opened_port(source) as port:
            yield port.write
            port.flush()
    elif isinstance(source, MqttSource):
        with connected_client(broker, "replay") as client:

            def publish(message: bytes) -> None:
                try:
                    client.publish(source.topic_of(bed), message).wait_for_publish(
                        CONNECT_TIMEOUT_S
                    )
                except RuntimeError as error:
                    raise BrokerError(f"the broker at {broker.address} was lost") from error

            yield publish
    else:
        raise SettingsError(f"frames can be sent over MQTT or a serial port, not to {source.type}")
