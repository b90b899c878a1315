"""Frames of a fixed length: header, skipped bytes, cells, skipped bytes, checksum, trailer."""

import binascii
import zlib
from collections.abc import Callable

import numpy as np
from cobs import cobs
from numpy.typing import NDArray

from smartbed_core.errors import FrameError
from smartbed_core.mat import STANDARD_GRIDS
from smartbed_core.settings.sources import Checksum, FormatSettings
from smartbed_ingest.formats.delimited import DelimitedCutter
from smartbed_ingest.formats.interface import Cutter, Format, Shape
from smartbed_ingest.formats.marked import MarkedCutter

_DTYPES = {"u8": "u1", "u16": "u2", "i16": "i2", "u32": "u4", "f32": "f4"}
_CHECKSUMS: dict[Checksum | None, tuple[int, Callable[[bytes], int]]] = {
    None: (0, lambda _: 0),
    "sum8": (1, lambda data: sum(data) & 0xFF),
    "xor8": (1, lambda data: int(np.bitwise_xor.reduce(np.frombuffer(data, np.uint8)))),
    "sum16": (2, lambda data: sum(data) & 0xFFFF),
    "crc16-ccitt": (2, lambda data: binascii.crc_hqx(data, 0xFFFF)),
    "crc16-xmodem": (2, lambda data: binascii.crc_hqx(data, 0)),
    "crc32": (4, zlib.crc32),
}
_PACKET_ENDS = {"cobs": b"\0", "slip": b"\xc0"}
_NEXT_TO_NOTHING = 1e-30


def _are_swapped(cells: NDArray[np.float32]) -> bool:
    """Whole floats in the wrong byte order are so tiny that any bed would look empty."""
    return bool(0 < cells.max() < _NEXT_TO_NOTHING and not (cells.byteswap() % 1).any())


class BinaryFormat(Format):
    """By default, nothing but little-endian u16 cells."""

    def __init__(self, settings: FormatSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        order = "<" if settings.byte_order == "little" else ">"
        self._dtype = np.dtype(order + _DTYPES[settings.cell])
        self._count = shape[0] * shape[1]
        self._checksum_bytes, self._checksum = _CHECKSUMS[settings.checksum]
        self._cells_at = len(settings.header) + settings.skip_before
        self._checksum_at = (
            self._cells_at + self._count * self._dtype.itemsize + settings.skip_after
        )
        self._length = self._checksum_at + self._checksum_bytes + len(settings.trailer)

    def cutter(self) -> Cutter:
        settings = self.settings
        if settings.packets:
            return DelimitedCutter(_PACKET_ENDS[settings.packets])
        # A sum is the same for a frame and for many of its shifts; a CRC is not.
        has_crc = (settings.checksum or "").startswith("crc")
        proves = self._has_right_checksum if has_crc else None
        return MarkedCutter(settings.header, settings.trailer, self._length, proves)

    def _read(self, message: bytes) -> tuple[NDArray[np.float64], float | None]:
        settings = self.settings
        frame = self._unpacked(message)
        if len(frame) != self._length:
            raise FrameError(self._wrong_length(len(frame)))
        if not frame.startswith(settings.header):
            raise FrameError(f"a frame does not start with {settings.header.hex(' ').upper()}")
        if not frame.endswith(settings.trailer):
            raise FrameError(f"a frame does not end with {settings.trailer.hex(' ').upper()}")
        if not self._has_right_checksum(frame):
            raise FrameError(f"a frame's {settings.checksum} checksum is wrong")
        cells = np.frombuffer(frame, self._dtype, self._count, self._cells_at)
        with np.errstate(invalid="ignore"):  # A signalling NaN is refused later, like any other.
            if self._dtype.kind == "f" and _are_swapped(cells):
                raise FrameError("the cells are whole numbers read backwards; check byte_order")
            return cells.astype(float), None

    def _write(self, numbers: NDArray[np.float32], time: float | None) -> bytes:
        settings = self.settings
        if self._dtype.kind != "f":
            numbers, limits = np.rint(numbers), np.iinfo(self._dtype)
            if float(numbers.min()) < limits.min or float(numbers.max()) > limits.max:
                raise FrameError(
                    f"values from {numbers.min():g} to {numbers.max():g} "
                    f"do not fit in {settings.cell} cells"
                )
        cells = numbers.astype(self._dtype).tobytes()
        frame = settings.header + bytes(settings.skip_before) + cells + bytes(settings.skip_after)
        frame += self._checksum_of(frame) + settings.trailer
        if settings.packets == "cobs":
            return bytes(cobs.encode(frame)) + b"\0"
        if settings.packets == "slip":
            return frame.replace(b"\xdb", b"\xdb\xdd").replace(b"\xc0", b"\xdb\xdc") + b"\xc0"
        return frame

    def _unpacked(self, message: bytes) -> bytes:
        if self.settings.packets == "slip":
            return (
                message.strip(b"\xc0").replace(b"\xdb\xdc", b"\xc0").replace(b"\xdb\xdd", b"\xdb")
            )
        if self.settings.packets == "cobs":
            try:
                return bytes(cobs.decode(message.strip(b"\0")))
            except cobs.DecodeError as error:
                raise FrameError(f"a COBS packet is damaged: {error}") from None
        return message

    def _checksum_of(self, frame: bytes) -> bytes:
        covered = frame[self.settings.checksum_from : self._checksum_at]
        return self._checksum(covered).to_bytes(self._checksum_bytes, self.settings.byte_order)

    def _has_right_checksum(self, frame: bytes) -> bool:
        return frame.startswith(self._checksum_of(frame), self._checksum_at)

    def _wrong_length(self, length: int) -> str:
        count = self._count + (length - self._length) / self._dtype.itemsize
        hints = [f"; is it {size}?" for size, grid in STANDARD_GRIDS.items() if grid.cells == count]
        return (
            f"got {length} bytes, but a frame of a {self.shape[1]}x{self.shape[0]} mat with "
            f"{self.settings.cell} cells has {self._length}{''.join(hints)}"
        )
