"""Whether a mat sends one frame, or a short loop of them, over and over."""

FROZEN_AFTER_S = 15.0
"""A mat that is polled faster than it scans repeats a frame for 5 s at most."""
LOOPING_AFTER_S = 30.0
"""Still well short of the time that confirming a posture takes."""
LONGEST_LOOP = 16
"""In different frames. A recording that is replayed in a loop is longer."""
_FEWEST_COPIES = 3


class Repeats:
    """Watches one mat."""

    def __init__(self) -> None:
        self._recent: dict[int, None] = {}
        """The latest new frames, oldest first."""
        self._last = 0
        self._new_at_s = self._changed_at_s = 0.0
        self._copies = 0
        self._returned: set[int] = set()
        """The frames that have come again since the last new one."""
        self._has_looped = False

    def see(self, fingerprint: int, clock_s: float) -> bool:
        """Take a frame's hash. True if no new frame has come for too long."""
        if fingerprint == self._last:
            self._copies += 1
        else:
            self._last, self._changed_at_s, self._copies = fingerprint, clock_s, 0
            if fingerprint in self._recent:
                # A long recording that is played to and fro brings each frame back only once.
                self._has_looped |= fingerprint in self._returned
                self._returned.add(fingerprint)
            else:
                self._recent[fingerprint] = None
                if len(self._recent) > LONGEST_LOOP:
                    del self._recent[next(iter(self._recent))]
                self._returned.clear()
                self._new_at_s, self._has_looped = clock_s, False
        if self._has_looped:
            return clock_s - self._new_at_s >= LOOPING_AFTER_S
        return self._copies >= _FEWEST_COPIES and clock_s - self._changed_at_s >= FROZEN_AFTER_S
