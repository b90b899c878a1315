"""A mat on a serial port."""

import errno
import math
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import serialx

from smartbed_core.settings.sources import SerialSource
from smartbed_ingest.formats import format_for
from smartbed_ingest.sources.device import DeviceError, DeviceReader

if sys.platform == "win32":
    _TerminalError = OSError
else:
    from termios import error as _TerminalError  # noqa: N812

_PAUSE_S = 0.03  # USB adapters hold bytes back for up to 16 ms.
_IDLE_READ_S = 0.25
_WRITE_TIMEOUT_S = 10.0
_START_AGAIN_AFTER_S = 3.0
_HINTS = {
    errno.EBUSY: "another program, or another smartbed, has it open",
    errno.EACCES: "permission denied; add this user to the port's group, often dialout",
    errno.ENOTTY: "it is not a serial port",
    errno.ENOENT: "there is no such port; is the mat plugged in?",
}


@contextmanager
def opened_port(source: SerialSource) -> Iterator[serialx.BaseSerial]:
    """The port, locked against other users. Its failures come out as DeviceError."""
    try:
        with serialx.serial_for_url(
            source.port,
            baudrate=source.baud,
            dtr_on_open=serialx.PinState.convert(source.dtr),
            rts_on_open=serialx.PinState.convert(source.rts),
            write_timeout=_WRITE_TIMEOUT_S,
        ) as port:
            yield port
    except (OSError, ValueError, serialx.SerialException, _TerminalError) as error:
        reason = _HINTS.get(getattr(error, "errno", 0), error)
        raise DeviceError(f"port {source.port} cannot be used: {reason}") from error


class SerialReader(DeviceReader):
    """Whichever ingest process gets the port's lock reads it; the others stand by."""

    def _read(self) -> None:
        source = self.bed.source
        assert isinstance(source, SerialSource)
        cutter = format_for(source, self.bed.mat.grid.shape).cutter()
        buffer = bytearray(2**16)
        count = 0
        start_at = 0.0 if source.start_command else math.inf
        poll_at = 0.0 if source.poll_command else math.inf
        with opened_port(source) as port:
            self._opened()
            while not self._stop.is_set():
                now = time.monotonic()
                # A board that resets on opening misses the first command, so silence repeats it.
                if now >= start_at:
                    port.write(source.start_command)
                    start_at = now + _START_AGAIN_AFTER_S
                if now >= poll_at:
                    port.write(source.poll_command)
                    poll_at = now + source.poll_every.total_seconds()
                wait_s = min(_PAUSE_S if count else _IDLE_READ_S, poll_at - now)
                count = port.readinto(buffer, timeout=wait_s)
                if count:
                    start_at = max(start_at, now + 2 * _START_AGAIN_AFTER_S)
                    messages = cutter.feed(bytes(buffer[:count]))
                else:
                    messages = cutter.pause() if wait_s >= _PAUSE_S else []
                for message in messages:
                    self._inbox.put(self.bed.id, message)
