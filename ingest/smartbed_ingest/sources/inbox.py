"""Where sources leave their messages for the one thread that decodes them."""

import socket
import time
from collections import deque
from contextlib import suppress
from typing import NamedTuple

from smartbed_core.errors import FrameError

_MOST_WAITING = 4096


class Arrival(NamedTuple):
    """One message of a bed, or the reason that some bytes were no message."""

    bed: str
    message: bytes | FrameError
    clock_s: float
    """When it came, on the steady clock."""


class Inbox:
    """A bounded queue that a selector can wait on. Any thread may add to it."""

    def __init__(self) -> None:
        self.lost = 0
        self.opened: set[str] = set()
        """The beds whose device has just been opened. Each is added before its first message."""
        self._waiting: deque[Arrival] = deque()
        self.bell, self._ringer = socket.socketpair()
        self.bell.setblocking(False)
        self._ringer.setblocking(False)
        self._has_rung = False

    def put(self, bed: str, message: bytes | FrameError) -> None:
        """Add a message. If the queue is full, the oldest goes."""
        if len(self._waiting) >= _MOST_WAITING:
            with suppress(IndexError):
                self._waiting.popleft()
                self.lost += 1
        self._waiting.append(Arrival(bed, message, time.monotonic()))
        self.ring()

    def ring(self) -> None:
        """Wake the thread that waits."""
        if not self._has_rung:
            self._has_rung = True
            with suppress(OSError):  # A source may outlive the inbox by a moment.
                self._ringer.send(b"!")

    def take(self) -> list[Arrival]:
        """Everything that is waiting."""
        arrivals = []
        with suppress(BlockingIOError):
            self.bell.recv(4096)
        self._has_rung = False
        with suppress(IndexError):
            for _ in range(len(self._waiting)):
                arrivals.append(self._waiting.popleft())
        return arrivals

    def close(self) -> None:
        """Let go of the sockets."""
        self.bell.close()
        self._ringer.close()
