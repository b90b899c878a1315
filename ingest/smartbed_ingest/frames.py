"""From a bed's raw frames to what inference reads. Live beds and recordings share all of it."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from smartbed_core.mat import Grid, orient
from smartbed_core.messages import Frame, Reading
from smartbed_core.settings.beds import MatSettings
from smartbed_ingest.filter import Frames
from smartbed_ingest.health import FROZEN, MatHealth
from smartbed_ingest.preparing import prepare

# A wait is a gap when it is this many of the mat's usual intervals, and too long to be jitter.
GAP_INTERVALS = 3.5
SHORTEST_GAP_S = 2.0
_INTERVALS_AVERAGED = 8
_FRAMES_AT_ONCE = 16  # Larger arrays come fresh from the system, and their page faults cost more.


class _Moment(NamedTuple):
    values: Frames
    time: float
    clock_s: float


class Window(NamedTuple):
    """Three oriented frames that are ready for the filter, and the reading of the middle one."""

    before: Frames
    reading: Reading
    after: Frames
    completed_s: float
    health: MatHealth


class BedWindow:
    """One bed's three-frame window. It starts afresh after a gap."""

    def __init__(self, bed: str, mat: MatSettings, stale_after_s: float) -> None:
        self._bed = bed
        self._mat = mat
        self._grid = mat.grid
        self._stale_after_s = stale_after_s
        self._health = MatHealth(bed, mat.grid.shape)
        self._held: tuple[Frames, _Moment] | None = None
        self._intervals_s: deque[float] = deque(maxlen=_INTERVALS_AVERAGED)
        self._interval_s = 1.0
        self._seq = 0
        self._after_gap = True

    def add(self, raw: Frames, time: float, clock_s: float) -> Window | None:
        """Take a frame as the mat sent it, and give the window that it completes.

        `time` goes into the reading, and gaps are measured on the steady `clock_s`. The frame
        before a gap is left out, since it is stale by the time that the gap is known.
        """
        moment = _Moment(orient(raw, self._mat.seen_from, self._mat.head), time, clock_s)
        if self._held is None:
            self._held = moment.values, moment
            return None
        before, middle = self._held
        is_gap = self.is_gap(clock_s)
        if (waited_s := clock_s - middle.clock_s) > self._stale_after_s:
            self._after_gap = True
        else:
            self._intervals_s.append(waited_s)
            self._interval_s = sum(self._intervals_s) / len(self._intervals_s)
        self._held = (moment if is_gap else middle).values, moment
        return None if is_gap else self._window(before, middle, moment)

    def is_gap(self, clock_s: float) -> bool:
        """Whether a frame at this moment would be too late to share a window with the last."""
        if self._held is None:
            return False
        waited_s = clock_s - self._held[1].clock_s
        return waited_s > self._stale_after_s or (
            bool(self._intervals_s)
            and waited_s > max(GAP_INTERVALS * self._interval_s, SHORTEST_GAP_S)
        )

    def last(self) -> Window:
        """The window of the newest frame, with that frame repeated in place of the next."""
        assert self._held is not None
        before, middle = self._held
        return self._window(before, middle, middle)

    def _window(self, before: Frames, middle: _Moment, after: _Moment) -> Window:
        reading = Reading(
            self._bed,
            self._seq,
            middle.time,
            self._grid,
            middle.values,
            self._interval_s,
            self._after_gap,
        )
        self._seq += 1
        self._after_gap = False
        return Window(before, reading, after.values, after.clock_s, self._health)


def make_frames(windows: Sequence[Window]) -> list[Frame]:
    """Filter, check and colour the windows of any beds in one batch. Each bed keeps its order."""
    by_grid: defaultdict[Grid, list[Window]] = defaultdict(list)
    for window in windows:
        by_grid[window.reading.grid].append(window)
    frames: list[Frame] = []
    for grid, alike in by_grid.items():
        for first in range(0, len(alike), _FRAMES_AT_ONCE):
            frames += _frames_of(alike[first : first + _FRAMES_AT_ONCE], grid)
    return frames


def _frames_of(windows: list[Window], grid: Grid) -> Iterator[Frame]:
    moments = [(window.before, window.reading.values, window.after) for window in windows]
    before, middle, after = np.array(moments).swapaxes(0, 1)
    made = prepare(before, middle, after, grid)
    for window, values, sharp, unloaded, image in zip(windows, *made, strict=True):
        reading = window.reading
        reading.faults = window.health.check(reading.values, values, window.completed_s)
        reading.frozen = FROZEN in reading.faults
        reading.values, reading.unloaded = values, float(unloaded)
        yield Frame(reading, image, sharp)


def frames_of_recording(
    chunks: Iterable[tuple[Frames, NDArray[np.float64]]],
    mat: MatSettings,
    bed: str = "recording",
    stale_after_s: float = 10.0,
) -> Iterator[list[Frame]]:
    """Exactly one Frame for each raw frame, in order, from chunks of frames and their times."""
    window = BedWindow(bed, mat, stale_after_s)
    has_frames = False
    for frames, times in chunks:
        ready = []
        for raw, time in zip(frames, times.tolist(), strict=True):
            has_frames = True
            if window.is_gap(time):
                ready.append(window.last())
            if completed := window.add(raw, time, time):
                ready.append(completed)
        if ready:
            yield make_frames(ready)
    if has_frames:
        yield make_frames([window.last()])
