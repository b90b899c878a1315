"""From a bed's raw frames to what inference reads. Live beds and recordings share all of it."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from smartbed_core.mat import Grid, orient
from smartbed_core.messages import Frame, Reading
from smartbed_core.settings.beds import MatSettings
from smartbed_ingest.filter import Frames
from smartbed_ingest.health import Look, MatHealth
from smartbed_ingest.preparing import Prepared, prepare
from smartbed_ingest.stillness import Stillness, block_means

# A wait is a gap when it is this many of the mat's usual intervals, and too long to be jitter.
GAP_INTERVALS = 3.5
SHORTEST_GAP_S = 2.0
_INTERVALS_AVERAGED = 8
_FRAMES_AT_ONCE = 16  # Larger arrays come fresh from the system, and their page faults cost more.


class _Moment(NamedTuple):
    raw: Frames
    time: float
    clock_s: float
    fingerprint: int


class Window(NamedTuple):
    """The reading of one frame, which lacks only what the filter and the health checks give."""

    bed: "BedWindow"
    reading: Reading
    raw: Frames
    frames: Frames | None
    """It and the frames on either side, oriented. None if the picture is as it was."""
    fingerprint: int
    completed_s: float


class BedWindow:
    """One bed's three-frame window. It starts afresh after a gap.

    With `skip_still`, a frame that is as the last was gets that one's arrays, and is not filtered.
    """

    def __init__(
        self,
        bed: str,
        mat: MatSettings,
        stale_after_s: float,
        skip_still: bool = True,
        health: MatHealth | None = None,
    ) -> None:
        self.grid = mat.grid
        self._bed = bed
        self._mat = mat
        self._pitch_mm = mat.grid.row_pitch_mm, mat.grid.column_pitch_mm
        self._stale_after_s = stale_after_s
        self.health = health or MatHealth(bed, mat)
        self._stillness = Stillness(bed) if skip_still else None
        self._held: tuple[Frames, _Moment] | None = None
        self._filtered: tuple[Frames, Frames, float, NDArray[np.uint8]] | None = None
        self._intervals_s: deque[float] = deque(maxlen=_INTERVALS_AVERAGED)
        self._interval_s = 1.0
        self._seq = 0
        self._after_gap = True

    def blocks_of(self, raw: Frames) -> Frames:
        """What `add` needs of a frame. It is quicker to work out for many frames at once."""
        return block_means(raw, self._pitch_mm)

    def add(
        self, raw: Frames, time: float, clock_s: float, blocks: Frames | None = None
    ) -> Window | None:
        """Take a frame as the mat sent it, and give the window that it completes.

        `time` goes into the reading, and gaps are measured on the steady `clock_s`. The frame
        before a gap is left out, since it is stale by the time that the gap is known.
        """
        blocks = self.blocks_of(raw) if blocks is None else blocks
        moment = _Moment(raw, time, clock_s, hash(blocks.tobytes()))
        is_gap = self.is_gap(clock_s)
        if self._stillness:
            if is_gap:
                self._stillness.restart()
            self._stillness.add(blocks)
        if self._held is None:
            self._held = raw, moment
            return None
        before, middle = self._held
        if (waited_s := clock_s - middle.clock_s) > self._stale_after_s:
            self._after_gap = True
        else:
            self._intervals_s.append(waited_s)
            self._interval_s = sum(self._intervals_s) / len(self._intervals_s)
        self._held = (moment if is_gap else middle).raw, moment
        return None if is_gap else self._window(before, middle, moment)

    def is_gap(self, clock_s: float) -> bool:
        """Whether a frame at this moment would be too late to share a window with the last."""
        if self._held is None:
            return False
        waited_s = clock_s - self._held[1].clock_s
        return waited_s > self._stale_after_s or (
            waited_s > SHORTEST_GAP_S
            and bool(self._intervals_s)
            and waited_s > GAP_INTERVALS * self._interval_s
        )

    def last(self) -> Window:
        """The window of the newest frame, with that frame repeated in place of the next."""
        assert self._held is not None
        before, middle = self._held
        if self._stillness:
            self._stillness.restart()
        return self._window(before, middle, middle)

    def finish(self, window: Window, filtered: Iterator[Prepared]) -> Frame:
        """The frame of one of this bed's windows, taking the next of `filtered` if it needs one."""
        reading, health = window.reading, self.health
        if window.frames is None:
            health.look_again(window.raw, window.completed_s)
        else:
            self._filtered = self._checked(window, window.frames, next(filtered))
        assert self._filtered is not None
        reading.values, sharp, reading.unloaded, image = self._filtered
        health.mark(reading, window.fingerprint, window.completed_s)
        return Frame(reading, image, sharp)

    def _checked(
        self, window: Window, frames: Frames, made: Prepared
    ) -> tuple[Frames, Frames, float, NDArray[np.uint8]]:
        health = self.health
        look = Look(self.grid, made.sharp[0], made.values[0], made.unloaded.item())
        health.look(window.raw, look, window.completed_s)
        if health.untrusted is not None:
            # A broken cell would set the picture's scale. The model knows one that is unloaded.
            before, middle, after = np.where(health.untrusted, health.unloaded, frames[:, None])
            made = prepare(before, middle, after, self.grid)
        passing = frames[1] - made.sharp[0]
        trusted = True if health.untrusted is None else ~health.untrusted
        window.reading.passing_load = float(passing.sum(where=trusted))
        for array in made:
            array.flags.writeable = False
        return made.values[0], made.sharp[0], made.unloaded.item(), made.images[0]

    def _window(self, before: Frames, middle: _Moment, after: _Moment) -> Window:
        reading = Reading(
            self._bed,
            self._seq,
            middle.time,
            self.grid,
            middle.raw,
            self._interval_s,
            self._after_gap,
        )
        self._seq += 1
        self._after_gap = False
        frames = None
        if not (self._stillness and self._stillness.is_still(after.clock_s, self.health.body_span)):
            mat = self._mat
            frames = orient(np.array([before, middle.raw, after.raw]), mat.seen_from, mat.head)
        return Window(self, reading, middle.raw, frames, middle.fingerprint, after.clock_s)


def make_frames(windows: Sequence[Window]) -> list[Frame]:
    """Filter, check and colour the windows of any beds in one batch, keeping their order."""
    by_grid: defaultdict[Grid, list[Frames]] = defaultdict(list)
    for window in windows:
        if window.frames is not None:
            by_grid[window.bed.grid].append(window.frames)
    filtered = {grid: _prepared(iter(frames), grid) for grid, frames in by_grid.items()}
    none: Iterator[Prepared] = iter(())
    return [window.bed.finish(window, filtered.get(window.bed.grid, none)) for window in windows]


def _prepared(windows: Iterator[Frames], grid: Grid) -> Iterator[Prepared]:
    """Each window's result by itself, though they are worked out several at a time."""
    while batch := list(islice(windows, _FRAMES_AT_ONCE)):
        before, middle, after = np.stack(batch, axis=1)
        made = prepare(before, middle, after, grid)
        for row in range(len(batch)):
            # Copies, since a still bed keeps its arrays, and a view would keep its whole batch.
            yield Prepared._make(array[row : row + 1].copy() for array in made)


def frames_of_recording(
    chunks: Iterable[tuple[Frames, NDArray[np.float64]]],
    mat: MatSettings,
    bed: str = "recording",
    stale_after_s: float = 10.0,
    skip_still: bool = True,
) -> Iterator[list[Frame]]:
    """Exactly one Frame for each raw frame, in order, from chunks of frames and their times."""
    window = BedWindow(bed, mat, stale_after_s, skip_still)
    has_frames = False
    for frames, times in chunks:
        ready = []
        for raw, time, blocks in zip(frames, times.tolist(), window.blocks_of(frames), strict=True):
            has_frames = True
            if window.is_gap(time):
                ready.append(window.last())
            if completed := window.add(raw, time, time, blocks):
                ready.append(completed)
        if ready:
            yield make_frames(ready)
    if has_frames:
        yield make_frames([window.last()])
