"""Cutting fixed-length frames out of a stream whose header or trailer can also occur in the data.

A mark is a trailer followed by a header: the seam between two frames. One mark proves nothing, so
a frame is let through only on one of these grounds:

- its CRC is right;
- it is all that came between two pauses;
- marks follow one and two frames later, and no other run of marks could as well be the true one.
"""

from collections.abc import Callable, Iterator

from smartbed_core.errors import FrameError


class MarkedCutter:
    """A Cutter for frames of `length` bytes, header and trailer included."""

    def __init__(
        self, header: bytes, trailer: bytes, length: int, proves: Callable[[bytes], bool] | None
    ) -> None:
        self._header, self._trailer = header, trailer
        self._mark = trailer + header
        self._length = length
        self._proves = proves
        self._held = bytearray(trailer)  # The stream starts as if a frame had just ended.
        self._in_step = False
        self._at_start = True
        self._last_marks: set[int] = set()
        self._marks_in_data: set[int] = set()
        """Where a still picture has held a mark in both of the last two frames."""
        self._since_pause = 0
        self._skipped = 0

    def feed(self, chunk: bytes) -> list[bytes | FrameError]:
        self._held += chunk
        self._since_pause += len(chunk)
        found: list[bytes | FrameError] = []
        if self._proves:
            self._cut_proven(self._proves, found)
        else:
            self._cut_by_marks(found)
        return found

    def pause(self) -> list[bytes | FrameError]:
        burst, self._since_pause = self._since_pause, 0
        # In step, up to two whole frames are waiting for the marks that would follow them.
        size = len(self._held) - len(self._trailer) if self._in_step else burst
        if burst == self._length and size % self._length:
            size = burst
        if self._proves or size % self._length or not 0 < size <= len(self._held):
            return []
        starts = range(len(self._held) - size, len(self._held), self._length)
        frames = [bytes(self._held[start : start + self._length]) for start in starts]
        if not all(map(self._is_marked, frames)):
            return []
        self._held[:] = self._trailer + frames[-1]
        self._take()
        return [*frames]

    def _cut_proven(self, proves: Callable[[bytes], bool], found: list[bytes | FrameError]) -> None:
        start = len(self._trailer)
        while len(self._held) >= start + self._length:
            frame = bytes(self._held[start : start + self._length])
            if self._is_marked(frame) and proves(frame):
                found.append(self._take())
            elif self._header:
                self._skip_to(self._header, start, found)
            else:
                self._skip_to(self._trailer, self._length, found)

    def _cut_by_marks(self, found: list[bytes | FrameError]) -> None:
        held, length = self._held, self._length
        while len(held) >= 2 * length + len(self._mark):
            has_run = all(held.startswith(self._mark, at) for at in (0, length, 2 * length))
            if not has_run or self._has_rival():
                self._skip_to(self._mark, 0, found)
            elif self._in_step or self._at_start:
                found.append(self._take())
            else:
                # The first mark of a new run may be in the data, with noise making up the length.
                del held[:length]
                self._in_step = True

    def _has_rival(self) -> bool:
        length, known = self._length, self._marks_in_data
        # Seen from a mark in the data, the true marks lie at the mirrored offset.
        mirrored = {length - at for at in known}
        rivals, harmless = mirrored - known, known - mirrored
        # Every byte of a saturated mat may be a mark, so the first rival ends the search.
        for at in self._marks_before(2 * length):
            is_lasting = at < length and self._held.startswith(self._mark, at + length)
            if at % length in rivals or (is_lasting and not self._in_step and at not in harmless):
                return True
        return False

    def _marks_before(self, end: int) -> Iterator[int]:
        at = 0
        while (at := self._held.find(self._mark, at + 1, end + len(self._mark) - 1)) > 0:
            yield at

    def _is_marked(self, frame: bytes) -> bool:
        return frame.startswith(self._header) and frame.endswith(self._trailer)

    def _take(self) -> bytes:
        start = len(self._trailer)
        frame = bytes(self._held[start : start + self._length])
        marks = set(self._marks_before(self._length))
        self._marks_in_data = marks & self._last_marks
        self._last_marks = marks
        del self._held[: self._length]
        self._in_step, self._skipped = True, 0
        return frame

    def _skip_to(self, pattern: bytes, place: int, found: list[bytes | FrameError]) -> None:
        """Drop bytes until `pattern` lies at `place`, or could once more bytes have come."""
        at = self._held.find(pattern, place + 1)
        count = max(1, (len(self._held) - len(pattern) + 1 if at < 0 else at) - place)
        del self._held[:count]
        self._skipped += count
        if self._in_step or self._skipped > 3 * self._length:
            found.append(FrameError(self._lost_step()))
            self._skipped = 0
        self._in_step = self._at_start = False

    def _lost_step(self) -> str:
        if self._in_step:
            return "a frame was damaged on the way"
        return (
            f"cannot find where frames of {self._length} bytes start; check baud, size, cell, "
            "header, trailer, checksum, skip_before and skip_after"
        )
