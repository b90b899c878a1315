"""The topics and ports on which a mat may be sending."""

import threading
from collections import Counter
from typing import Any

import serialx
from paho.mqtt.client import Client, MQTTMessage

from smartbed_core.mqtt import connected_client
from smartbed_core.settings.ingest import MqttSettings

# Hearing a whole hospital for longer would take time from the beds that are being read.
_MOST_MESSAGES = 10_000


def serial_ports() -> dict[str, str]:
    """What each port says that it is. None is opened, since that resets some boards."""
    return {
        port.device: f"{port.manufacturer or ''} {port.product or ''}".strip()
        for port in serialx.list_serial_ports()
    }


def heard_topics(broker: MqttSettings, listen_s: float) -> Counter[str]:
    """How many messages come on each topic in this time, or a BrokerError."""
    heard: list[str] = []
    enough = threading.Event()

    def on_message(_client: Client, _data: Any, message: MQTTMessage) -> None:
        if not message.retain:
            heard.append(message.topic)
        if len(heard) >= _MOST_MESSAGES:
            enough.set()

    with connected_client(broker, "probe") as client:
        client.on_message = on_message
        client.subscribe("#")
        enough.wait(listen_s)
    return Counter(heard)
