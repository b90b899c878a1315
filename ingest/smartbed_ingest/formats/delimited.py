"""Cutting a stream at a byte that never occurs inside a message."""

from smartbed_core.errors import FrameError
from smartbed_ingest.formats.interface import MAX_MESSAGE_BYTES

_TO_LF = bytes.maketrans(b"\r\0", b"\n\n")


class DelimitedCutter:
    """Gives what lies between delimiters, except for pieces made only of the bytes in `skip`."""

    def __init__(self, delimiter: bytes, skip: bytes | None = b"") -> None:
        self._delimiter = delimiter
        self._skip = skip
        self._held = bytearray()
        self._is_too_long = False

    def feed(self, chunk: bytes) -> list[bytes | FrameError]:
        found: list[bytes | FrameError] = []
        *ended, unfinished = chunk.split(self._delimiter)
        for piece in ended:
            found += self._hold(piece)
            if not self._is_too_long and (self._skip is None or self._held.strip(self._skip)):
                found.append(bytes(self._held))
            self._held.clear()
            self._is_too_long = False
        return found + self._hold(unfinished)

    def pause(self) -> list[bytes | FrameError]:
        return []

    def _hold(self, piece: bytes) -> list[bytes | FrameError]:
        if self._is_too_long:
            return []
        if len(self._held) + len(piece) <= MAX_MESSAGE_BYTES:
            self._held += piece
            return []
        self._is_too_long = True
        self._held.clear()
        return [
            FrameError(
                f"no frame ended within the limit of {MAX_MESSAGE_BYTES} bytes; "
                "check baud and format"
            )
        ]


class LineCutter(DelimitedCutter):
    """Gives the lines that are not blank. CR, LF and NUL each end one."""

    def __init__(self) -> None:
        super().__init__(b"\n", skip=b" \t")

    def feed(self, chunk: bytes) -> list[bytes | FrameError]:
        return super().feed(chunk.translate(_TO_LF))
