"""What a bus does. It carries bytes, and knows nothing of beds."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Protocol

PARTITION_LENGTH = 200
"""A partition keeps about this many unread entries. Past that, the oldest go."""

ROSTER_TIMEOUT_S = 5.0
"""A worker that has not checked in for this long is taken for dead."""


class Entry(NamedTuple):
    """One message from a stream, and how long it waited there."""

    data: Any
    age_s: float


class Consumer(Protocol):
    """One worker's way into a stream. Use it from one thread."""

    def receive(self, partitions: frozenset[int], timeout_s: float) -> list[Entry]:
        """What is waiting, in order within each partition. It waits only if there is nothing."""


class Listener(Protocol):
    """Hears every broadcast on a topic from its creation on. Use it from one thread."""

    def receive(self, timeout_s: float) -> list[bytes]:
        """What has come. After a BusError something may have been missed: listen afresh."""

    def close(self) -> None:
        """Stop listening."""


class Bus(Protocol):
    """Streams for work, topics for news and a roster of workers.

    Any thread may call it, and any call may raise BusError.
    """

    @property
    def nearby(self) -> "Bus":
        """A bus between the stages of this process alone, which is never down."""

    def send(self, stream: str, entries: Iterable[tuple[int, Any]]) -> None:
        """Add (partition, data) entries to a stream. Each is handed out at most once.

        The data is bytes. A bus that is its own `nearby` also hands over any object as it is.
        """

    def consumer(self, stream: str) -> Consumer:
        """A new reader of the stream."""

    def broadcast(self, topic: str, data: bytes) -> None:
        """Tell everyone who is listening now."""

    def listener(self, topic: str) -> Listener:
        """Start listening."""

    def keep(self, values: Mapping[str, bytes]) -> None:
        """Leave these values, all at once, for whoever asks later. A restart may lose them."""

    def kept(self, key: str) -> bytes | None:
        """The value that was last left."""

    def check_in(self, name: str, status: bytes) -> list[bytes]:
        """Record a worker's status and read the roster, in one step."""

    def check_out(self, name: str) -> None:
        """Take a worker off the roster."""

    def roster(self) -> list[bytes]:
        """The status of each living worker."""

    def close(self) -> None:
        """Let go of connections."""
