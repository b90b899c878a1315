"""A mat on a serial port."""

import errno
import math
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import serialx

from smartbed_core.errors import FrameError
from smartbed_core.settings.sources import SerialSource
from smartbed_ingest.formats import format_for
from smartbed_ingest.formats.numbers import shown
from smartbed_ingest.sources.device import DeviceError, DeviceReader

if sys.platform == "win32":
    _TerminalError = OSError
else:
    from termios import error as _TerminalError  # noqa: N812

_PAUSE_S = 0.03  # USB adapters hold bytes back for up to 16 ms.
_IDLE_READ_S = 0.25
# Most ports give a few bytes each millisecond, and waking costs more than reading them does.
_GATHER_S, _GATHER_BELOW_BYTES = 0.005, 2048
_WRITE_TIMEOUT_S = 10.0
_START_AGAIN_AFTER_S = 3.0
_UNREAD_FOR_S = 2.0
_SLOWEST_MAT_S = 6.0
_SAMPLE_BYTES = 24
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
        count, slept_s = 0, 0.0
        unread = _Unread(source)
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
                count = port.readinto(buffer, timeout=max(wait_s - slept_s, 0))
                if count:
                    start_at = max(start_at, now + 2 * _START_AGAIN_AFTER_S)
                    messages = cutter.feed(bytes(buffer[:count]))
                else:
                    messages = cutter.pause() if wait_s >= _PAUSE_S else []
                for message in unread.reported(
                    messages, bytes(buffer[: min(count, _SAMPLE_BYTES)])
                ):
                    self._inbox.put(self.bed.id, message)
                slept_s = _GATHER_S if 0 < count < _GATHER_BELOW_BYTES and not messages else 0.0
                if slept_s:
                    time.sleep(slept_s)


class _Unread:
    """Says so when bytes come and no message is cut from them, and shows some."""

    def __init__(self, source: SerialSource) -> None:
        self._source = source
        self._sample = b""
        self._report_at = self._message_at = -math.inf

    def reported(
        self, messages: list[bytes | FrameError], start: bytes
    ) -> list[bytes | FrameError]:
        """The messages of a read that began with `start`, and an error if one is due."""
        now = time.monotonic()
        if any(isinstance(message, bytes) for message in messages):
            self._sample, self._message_at = b"", now
            return messages
        if start and not self._sample:
            self._report_at = max(now + _UNREAD_FOR_S, self._message_at + _SLOWEST_MAT_S)
        self._sample = (self._sample + start)[:_SAMPLE_BYTES]
        if start and not messages and now >= self._report_at:
            self._report_at = now + _UNREAD_FOR_S / 4
            messages = [FrameError("no frame can be found; check baud, format and line")]
        source = self._source
        sample = self._sample.hex(" ").upper() if source.format == "binary" else shown(self._sample)
        return [FrameError(f"{fault!s}; port {source.port} sends {sample}") for fault in messages]
