"""What a format does."""

from abc import ABC, abstractmethod
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from smartbed_core.errors import FrameError
from smartbed_core.settings.sources import FormatSettings
from smartbed_ingest.filter import Frames
from smartbed_ingest.formats.cells import Cells

MAX_MESSAGE_BYTES = 2**20
"""The longest message, line or packet that a mat may send."""

PADDING = b" \t\r\n\0"
"""What may surround a message of text. C firmware often sends the NUL that ends its string."""

Shape = tuple[int, int]


class Sample(NamedTuple):
    """One decoded frame."""

    values: Frames
    """(rows, columns), not yet oriented."""
    mat_time: float | None = None
    """What the mat's own clock said, in seconds since the Unix epoch."""


class Cutter(Protocol):
    """Cuts a stream of bytes into messages. How the stream is chunked makes no difference."""

    def feed(self, chunk: bytes) -> list[bytes | FrameError]:
        """The messages that this chunk completes, and an error for what had to be skipped."""

    def pause(self) -> list[bytes | FrameError]:
        """The same, when the line has fallen silent."""


class Format(ABC):
    """One way to write frames of one shape."""

    def __init__(self, settings: FormatSettings, shape: Shape) -> None:
        self.settings = settings
        self.shape = shape
        self.cells = Cells(settings, shape)

    def decode(self, message: bytes) -> Sample:
        """Read one whole message, or raise a FrameError that says what is wrong with it."""
        if len(message) > MAX_MESSAGE_BYTES:
            raise FrameError(f"got {len(message)} bytes; the limit is {MAX_MESSAGE_BYTES}")
        numbers, mat_time = self._read(message)
        return Sample(self.cells.arrange(numbers), mat_time)

    def encode(self, values: Frames, time: float | None = None) -> bytes:
        """The message that a mat would send for this frame."""
        return self._write(self.cells.flatten(values), time)

    @abstractmethod
    def cutter(self) -> Cutter:
        """A new cutter for a stream of these messages."""

    @abstractmethod
    def _read(self, message: bytes) -> tuple[NDArray[np.float64], float | None]:
        """The numbers in the order sent, and the mat's time."""

    @abstractmethod
    def _write(self, numbers: NDArray[np.float32], time: float | None) -> bytes:
        """The inverse of `_read`."""
