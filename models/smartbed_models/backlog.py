"""Frames waiting for inference, served so that overload slows every bed alike."""

from collections import OrderedDict
from collections.abc import Iterable

from smartbed_core.messages import Frame

PATIENCE_S = 0.9
"""How long a frame may wait before a newer one of its bed takes its place: just under the
period of a 1 Hz mat, which so has one frame waiting at most."""


class Backlog:
    """A queue for each bed. The beds take turns, so a fast mat never starves a slow one."""

    def __init__(self, stale_after_s: float) -> None:
        self._stale_after_s = stale_after_s
        # Each frame is kept with the time, on the caller's steady clock, at which its age was 0.
        self._beds: OrderedDict[str, list[tuple[float, Frame]]] = OrderedDict()
        self._after_stale: set[str] = set()
        self.dropped = 0

    def __bool__(self) -> bool:
        return bool(self._beds)

    def add(self, frames: Iterable[Frame], now_s: float) -> None:
        """Queue frames. A bed that is already waiting keeps its place in the line."""
        for frame in frames:
            queue = self._beds.setdefault(frame.reading.bed, [])
            queue.append((now_s - frame.reading.age_s, frame))
            while len(queue) > 1 and now_s - queue[0][0] > PATIENCE_S:
                _, oldest = queue.pop(0)
                queue[0][1].reading.after_gap |= oldest.reading.after_gap
                self.dropped += 1

    def forget(self, bed: str) -> None:
        """Drop this bed's frames."""
        self._beds.pop(bed, None)

    def take(self, most: int, now_s: float) -> list[Frame]:
        """The next frames, each with its age brought up to date. Stale ones are dropped."""
        frames: list[Frame] = []
        while self._beds and len(frames) < most:
            bed, queue = self._beds.popitem(last=False)
            born_s, frame = queue.pop(0)
            if queue:
                self._beds[bed] = queue
            frame.reading.age_s = now_s - born_s
            if frame.reading.age_s > self._stale_after_s:
                self._after_stale.add(bed)
                self.dropped += 1
            else:
                if bed in self._after_stale:
                    self._after_stale.remove(bed)
                    frame.reading.after_gap = True
                frames.append(frame)
        return frames
