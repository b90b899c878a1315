"""A TCP proxy in front of one of the tests' own servers, which can go silent."""

import socket
import threading
from contextlib import AbstractContextManager, suppress


class Proxy(AbstractContextManager):
    """It swallows traffic as a firewall does: connections stay open, and nothing comes back."""

    def __init__(self, server):
        self._target = server.port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._sockets = set()
        self._swallowed = set()
        self._swallows_new = False
        threading.Thread(target=self._accept, daemon=True).start()

    def __exit__(self, *_):
        self._drop(self._listener, *self._sockets)

    def url(self, direct):
        return direct.replace(f":{self._target}", f":{self.port}", 1)

    def swallow(self):
        self._swallows_new = True
        self._swallowed.update(self._sockets)

    def mend(self):
        """New connections work. Those that went silent stay so for good."""
        self._swallows_new = False

    def hang_up(self):
        """End every connection that there is now."""
        for each in list(self._sockets):
            _hang_up(each)

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                far = socket.socket()
                self._sockets |= {near, far}
                if self._swallows_new:
                    continue
                if far.connect_ex(("127.0.0.1", self._target)):
                    self._drop(near, far)
                    continue
                for end in (near, far):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                if source not in self._swallowed:
                    sink.sendall(data)
        if source not in self._swallowed:
            _hang_up(sink)
            self._drop(source)

    def _drop(self, *ends):
        """paho cannot use a descriptor past 1023, so a long run must give its own back."""
        for each in ends:
            self._sockets.discard(each)
            _hang_up(each)
            each.close()


def _hang_up(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
