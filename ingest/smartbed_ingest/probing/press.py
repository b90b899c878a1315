"""Finding a mat's orientation from a press at the patient's left shoulder."""

from collections import deque

import numpy as np

from smartbed_core.mat import orient
from smartbed_ingest.filter import Frames, median_of_windows
from smartbed_ingest.probing.finding import ORIENTATIONS, Finding, by_columns, come_by_columns

KEEP_EMPTY = "Keep the mat empty for a moment."
BASELINE_FRAMES = 5
_HELD_FRAMES = 2
_TIMES_THE_NOISE = 6
_CLEAR_OF_MIDDLE = 0.08  # Of the mat's width or length.
_MOST_PRESSED = 0.15  # Of the mat's cells. More than this is a body, not a hand.


class PressFinder:
    """Learns what the unloaded mat reads, then waits for a press that is held in one corner."""

    def __init__(self) -> None:
        self.advice = KEEP_EMPTY
        self.resting_level = 0.0
        self._first: list[Frames] = []
        self._baseline: Frames | None = None
        self._noise = 0.0
        self._changes: deque[Frames] = deque(maxlen=3)
        self._findings: deque[Finding | None] = deque(maxlen=_HELD_FRAMES)

    def see(self, frame: Frames) -> Finding | None:
        """Take a frame as the mat sent it. The result is None until the answer is clear."""
        if self._baseline is None:
            self._learn(frame)
            return None
        self._changes.append(frame - self._baseline)
        self._findings.append(self._find() if len(self._changes) == 3 else None)
        is_held = len(self._findings) == _HELD_FRAMES and len(set(self._findings)) == 1
        return self._findings[0] if is_held else None

    def _learn(self, frame: Frames) -> None:
        self._first.append(frame)
        if len(self._first) == BASELINE_FRAMES:
            self._baseline = np.median(self._first, axis=0)
            # The median over time leaves out the garbage that some mats start with.
            wander = np.median(np.abs(np.subtract(self._first, self._baseline)), axis=0)
            self._noise = float(np.quantile(wander, 0.99))
            self.resting_level = float(np.median(self._baseline))
            self.advice = "Press a flat hand where the patient's LEFT SHOULDER lies, and hold it."

    def _find(self) -> Finding | None:
        changes = np.array(self._changes)
        _, rows, columns = changes.shape
        is_by_columns = come_by_columns(changes)
        before, middle, after = (by_columns(changes) if is_by_columns else changes)[:, None]
        change = median_of_windows(before, middle, after)[0]
        is_inverted = bool(-change.min() > change.max())
        press = -change if is_inverted else change
        is_pressed = press > press.max() / 2
        if press.max() <= _TIMES_THE_NOISE * self._noise or is_pressed.sum() < 3:
            return None
        if is_pressed.mean() > _MOST_PRESSED:
            self.advice = "Too much of the mat has changed. Press with one hand only."
            return None
        for seen_from, head in ORIENTATIONS:
            # Seen from above with the head first, the left shoulder is high and to the right.
            along, across = np.nonzero(orient(is_pressed, seen_from, head))
            is_in_corner = (along + 0.5 < rows / 2) & (across + 0.5 > columns / 2)
            margin = min(0.5 - (along.mean() + 0.5) / rows, (across.mean() + 0.5) / columns - 0.5)
            if margin > _CLEAR_OF_MIDDLE and is_in_corner.mean() > 0.9:
                return Finding(seen_from, head, is_inverted, is_by_columns)
        self.advice = "That is too near the middle. Press nearer the head end and the left edge."
        return None
