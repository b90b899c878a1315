"""Taking plain messages from the broker's socket many at a time.

paho reads each message with four system calls and builds several objects for it, which costs more
than decoding the frame does. It still makes the connection, and handles every other packet.
"""

import time
from typing import NamedTuple

from paho.mqtt.client import Client, MQTTv5

_PLAIN_PUBLISH = 0x30  # At QoS 0, and not retained.
_LONGEST_LENGTH_BYTES = 4
_READ_BYTES = 2**16


class Published(NamedTuple):
    """One message, and when it was read on the steady clock."""

    topic: bytes
    payload: bytes
    clock_s: float


class PacketSorter:
    """Parts a stream of MQTT packets into plain messages and the rest, however it is chunked."""

    def __init__(self, has_properties: bool) -> None:
        self.messages: list[Published] = []
        self.others = bytearray()
        """Whole packets, in order."""
        self._has_properties = has_properties
        self._held = bytearray()

    def feed(self, chunk: bytes) -> None:
        """Take more of the stream. It raises ConnectionError if this is not MQTT."""
        held, start = self._held, 0
        held += chunk
        with memoryview(held) as view:
            while (body := _counted(held, start + 1)) and (end := body[1]) <= len(held):
                if held[start] == _PLAIN_PUBLISH:
                    self.messages.append(self._published(view, body[0], end))
                else:
                    self.others += view[start:end]
                start = end
        del held[:start]

    def _published(self, view: memoryview, start: int, end: int) -> Published:
        held = self._held
        if end - start >= 2:
            payload_at = topic_end = start + 2 + (held[start] << 8 | held[start + 1])
            if self._has_properties:
                _, payload_at = _counted(held, topic_end) or (end, end + 1)
            if payload_at <= end:
                topic, payload = view[start + 2 : topic_end], view[payload_at:end]
                return Published(topic.tobytes(), payload.tobytes(), time.monotonic())
        raise ConnectionError("a message is longer than its packet")


def _counted(data: bytearray, at: int) -> tuple[int, int] | None:
    """The start and end of what the length at `at` counts, or None if the length is cut off."""
    length = shift = 0
    for byte in data[at : at + _LONGEST_LENGTH_BYTES]:
        at += 1
        length |= (byte & 0x7F) << shift
        if byte < 0x80:
            return at, at + length
        shift += 7
    if shift == 7 * _LONGEST_LENGTH_BYTES:
        raise ConnectionError("a packet's length has no end")
    return None


class BulkClient(Client):
    """After `loop_read`, plain messages are in `sorter.messages`. They get no `on_message`."""

    sorter = PacketSorter(has_properties=False)
    bytes_read = 0
    """It rises for as long as `loop_read` finds anything to do."""

    def start_afresh(self) -> None:
        """Forget what is left of the last connection. Call it before each new one is read."""
        self.sorter = PacketSorter(self.protocol == MQTTv5)

    def _sock_recv(self, bufsize: int) -> bytes:
        others = self.sorter.others
        if not others:
            if not (chunk := super()._sock_recv(_READ_BYTES)):
                return b""
            self.bytes_read += len(chunk)
            self.sorter.feed(chunk)
            if not others:
                raise BlockingIOError
        taken = bytes(others[:bufsize])
        del others[:bufsize]
        self.bytes_read += len(taken)
        return taken
