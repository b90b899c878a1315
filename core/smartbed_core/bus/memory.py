"""The bus between threads of one process, for a machine with no Redis."""

import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from typing import Any

from smartbed_core.bus.interface import PARTITION_LENGTH, ROSTER_TIMEOUT_S, Entry
from smartbed_core.errors import BusError

_LISTENER_BACKLOG = 10_000


class MemoryBus:
    """A Bus made of queues."""

    def __init__(self) -> None:
        self.nearby = self
        self._lock = threading.Lock()
        self._streams: defaultdict[str, _Stream] = defaultdict(_Stream)
        self._topics: defaultdict[str, set[_Listener]] = defaultdict(set)
        self._kept: dict[str, bytes] = {}
        self._roster: dict[str, tuple[float, bytes]] = {}

    def send(self, stream: str, entries: Iterable[tuple[int, Any]]) -> None:
        self.consumer(stream).add(entries)

    def consumer(self, stream: str) -> "_Stream":
        with self._lock:
            return self._streams[stream]

    def broadcast(self, topic: str, data: bytes) -> None:
        for listener in tuple(self._topics[topic]):
            listener.add(data)

    def listener(self, topic: str) -> "_Listener":
        with self._lock:
            return _Listener(self._topics[topic])

    def keep(self, values: Mapping[str, bytes]) -> None:
        self._kept = {**self._kept, **values}

    def kept(self, key: str) -> bytes | None:
        return self._kept.get(key)

    def check_in(self, name: str, status: bytes) -> list[bytes]:
        with self._lock:
            self._roster[name] = time.monotonic(), status
            return self._living()

    def check_out(self, name: str) -> None:
        with self._lock:
            self._roster.pop(name, None)

    def roster(self) -> list[bytes]:
        with self._lock:
            return self._living()

    def close(self) -> None:
        """There is no connection to let go."""

    def _living(self) -> list[bytes]:
        cutoff = time.monotonic() - ROSTER_TIMEOUT_S
        return [status for seen, status in self._roster.values() if seen > cutoff]


class _Stream:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: dict[int, deque[tuple[float, Any]]] = {}

    def add(self, entries: Iterable[tuple[int, Any]]) -> None:
        now = time.monotonic()
        with self._changed:
            for partition, data in entries:
                queue = self._waiting.setdefault(partition, deque(maxlen=PARTITION_LENGTH))
                queue.append((now, data))
            self._changed.notify_all()

    def receive(self, partitions: frozenset[int], timeout_s: float) -> list[Entry]:
        with self._changed:
            ready = self._changed.wait_for(lambda: self._waiting.keys() & partitions, timeout_s)
            queues = [self._waiting.pop(partition) for partition in ready]
        now = time.monotonic()
        return [Entry(data, now - sent) for queue in queues for sent, data in queue]


class _Listener:
    def __init__(self, topic: set["_Listener"]) -> None:
        self._changed = threading.Condition()
        self._waiting: deque[bytes] = deque(maxlen=_LISTENER_BACKLOG)
        self._topic = topic
        topic.add(self)

    def add(self, data: bytes) -> None:
        with self._changed:
            self._waiting.append(data)
            self._changed.notify()

    def receive(self, timeout_s: float) -> list[bytes]:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting, timeout_s)
            messages = list(self._waiting)
            self._waiting.clear()
        if len(messages) == _LISTENER_BACKLOG:
            raise BusError("a listener fell too far behind and missed broadcasts")
        return messages

    def close(self) -> None:
        self._topic.discard(self)
