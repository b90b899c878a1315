"""The MLLP listener: blocks in, acknowledgements out."""

import asyncio
import logging
import socket
import threading
from contextlib import closing, suppress
from ipaddress import ip_address

from smartbed_core.settings.integrations import Hl7Settings
from smartbed_service.workers.hl7.answering import Responder
from smartbed_service.workers.hl7.faults import AdtError, Fault

log = logging.getLogger(__name__)

LARGEST_MESSAGE_BYTES = 2**20
MOST_CONNECTIONS = 32

_START, _END = b"\x0b", b"\x1c\r"
_TRY_PORT_EVERY_S = 1.0


class Listener:
    """Answers over MLLP, one message at a time, in the order of arrival."""

    def __init__(self, settings: Hl7Settings, responder: Responder) -> None:
        self.state = "starting"
        self._settings = settings
        self._responder = responder
        self._connections: set[asyncio.StreamWriter] = set()
        self._one_at_a_time = asyncio.Lock()

    def run(self, stop: threading.Event) -> None:
        """Listen until `stop`. While another process holds the port, wait for it."""
        host, port = self._settings.host, self._settings.port
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        while not stop.is_set():
            try:
                server = socket.create_server((host, port), family=family)
            except OSError as error:
                self._enter(f"waiting for port {port}: {error.strerror}", logging.WARNING)
                stop.wait(_TRY_PORT_EVERY_S)
            else:
                self._enter(f"listening on port {port}", logging.INFO)
                asyncio.run(self._serve(server, stop))

    def _enter(self, state: str, level: int) -> None:
        if state != self.state:
            self.state = state
            log.log(level, "HL7 is %s", state)

    async def _serve(self, server: socket.socket, stop: threading.Event) -> None:
        listening = await asyncio.start_server(self._talk, sock=server, limit=LARGEST_MESSAGE_BYTES)
        with closing(listening):
            await asyncio.to_thread(stop.wait)

    async def _talk(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        ends = (asyncio.IncompleteReadError, asyncio.CancelledError, OSError)
        with closing(writer), suppress(*ends):
            if not self._admits(writer.get_extra_info("socket").getpeername()[0]):
                return
            # Senders stay connected for days, so only TCP can tell that one has gone.
            writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            self._connections.add(writer)
            try:
                while True:
                    await self._answer_one(reader, writer)
            finally:
                self._connections.discard(writer)

    def _admits(self, peer: str) -> bool:
        if not may_connect(peer, self._settings):
            log.warning("HL7 refused %s, which is not in integrations.hl7.allow_from", peer)
            return False
        if len(self._connections) >= MOST_CONNECTIONS:
            log.warning("HL7 refused %s: %d connections are open", peer, MOST_CONNECTIONS)
            return False
        return True

    async def _answer_one(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # The hl7 library's own reader drops a block that has a line end before it, and throws
        # away the header of one that is too long, which its refusal must quote.
        try:
            block = (await reader.readuntil(_END)).removesuffix(_END).rpartition(_START)[2]
        except asyncio.LimitOverrunError:
            error = AdtError(Fault.UNREADABLE, f"the message is over {LARGEST_MESSAGE_BYTES} bytes")
            start = (await reader.read(4096)).rpartition(_START)[2]
            refusal = await asyncio.to_thread(self._responder.refuse, start, error)
            writer.write(_START + refusal + _END)
            # Closing on a sender that is still sending would lose it the refusal.
            await _skip_block(reader)
            return
        async with self._one_at_a_time:
            answer = await asyncio.to_thread(self._responder.answer, block)
        writer.write(_START + answer + _END)
        await writer.drain()


async def _skip_block(reader: asyncio.StreamReader) -> None:
    while True:
        try:
            await reader.readuntil(_END)
        except asyncio.LimitOverrunError as overrun:
            await reader.readexactly(overrun.consumed)
        else:
            return


def may_connect(peer: str, settings: Hl7Settings) -> bool:
    """Whether the machine at this address may send messages."""
    address = ip_address(peer)
    return address.is_loopback or any(address in network for network in settings.allow_from)
