"""Whether a mat sends one frame, or a short loop of them, over and over."""

from collections import deque

FROZEN_AFTER_S = 15.0
"""A mat that is polled faster than it scans repeats a frame for 5 s at most."""
LONGEST_LOOP = 16
"""In different frames. A recording that is replayed in a loop is longer."""
_FEWEST_REPEATS = 3


class Repeats:
    """Watches one mat."""

    def __init__(self) -> None:
        self._recent: deque[int] = deque(maxlen=LONGEST_LOOP)
        self._new_at_s = 0.0
        self._repeats = 0

    def see(self, fingerprint: int, clock_s: float) -> bool:
        """Take a frame's hash. True if no new frame has come for too long."""
        if fingerprint in self._recent:
            self._repeats += 1
        else:
            self._recent.append(fingerprint)
            self._new_at_s, self._repeats = clock_s, 0
        return self._repeats >= _FEWEST_REPEATS and clock_s - self._new_at_s >= FROZEN_AFTER_S
