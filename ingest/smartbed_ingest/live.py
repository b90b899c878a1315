"""One live bed: its messages decoded, paced and gathered into windows."""

import logging
import time
from typing import NamedTuple, Protocol

from smartbed_core.errors import FrameError
from smartbed_core.settings.beds import BedSettings
from smartbed_ingest.filter import Frames
from smartbed_ingest.formats import Sample, format_for
from smartbed_ingest.frames import BedWindow, Window
from smartbed_ingest.pacing import Allowance, MatClock
from smartbed_ingest.sources.inbox import Arrival

log = logging.getLogger(__name__)

MAX_MESSAGES_HZ = 200
"""Messages of one bed beyond this rate are not even decoded."""
BURST_FRAMES = 30
"""A mat that has kept to its rate may send this many at once, as after a hiccup in the network."""
LOG_EVERY_S = 60.0
_BURST_LOG_LINES = 5
_UNUSED = {"late": "the mat sends old frames", "duplicate": "the mat repeats its last message"}


class Taken(NamedTuple):
    """A live frame, and when it was taken."""

    values: Frames
    time: float


class Count(Protocol):
    """Adds to a metric's total."""

    def __call__(self, metric: str, amount: float = 1, bed: str | None = None) -> None: ...


class LiveBed:
    """Turns a bed's messages into windows, and keeps account of those that it does not use."""

    def __init__(
        self,
        bed: BedSettings,
        max_rate_hz: float,
        stale_after_s: float,
        count: Count,
        window: BedWindow | None = None,
    ) -> None:
        self.bed = bed
        self.problem: str | None = None
        """What was wrong with the last message."""
        self.heard_s = time.monotonic()
        self._count = count
        self._stale_after_s = stale_after_s
        self._format = format_for(bed.source, bed.mat.grid.shape)
        self._messages = Allowance(MAX_MESSAGES_HZ, MAX_MESSAGES_HZ)
        self._frames = Allowance(max_rate_hz, BURST_FRAMES)
        self._log_lines = Allowance(1 / LOG_EVERY_S, _BURST_LOG_LINES)
        self._logged: tuple[str, float] = "", 0.0
        self._clock = MatClock(stale_after_s)
        self.window = window or BedWindow(bed.id, bed.mat, stale_after_s)

    def take(self, arrival: Arrival) -> Window | None:
        """The window that this message completes, if any."""
        if (taken := self.accept(arrival)) is None:
            return None
        if not self._frames.take(arrival.clock_s):
            self._count("frames_thinned", bed=self.bed.id)
            return None
        return self.window.add(taken.values, taken.time, arrival.clock_s)

    def accept(self, arrival: Arrival) -> Taken | None:
        """The frame in this message, unless it is bad, repeated or late."""
        clock_s = self.heard_s = arrival.clock_s
        if not self._messages.take(clock_s):
            self._count("frames_thinned", bed=self.bed.id)
            return None
        if (sample := self._decode(arrival.message)) is None:
            return None
        received = time.time() - (time.monotonic() - clock_s)
        mat_time = received if sample.mat_time is None else sample.mat_time
        agrees = abs(mat_time - received) <= self._stale_after_s
        if (verdict := self._clock.judge(sample, clock_s, agrees)) != "fresh":
            self._count(f"frames_{verdict}", bed=self.bed.id)
            self.problem = _UNUSED[verdict]
            return None
        self.problem = None
        return Taken(sample.values, mat_time if agrees else received)

    def _decode(self, message: bytes | FrameError) -> Sample | None:
        try:
            if not isinstance(message, FrameError):
                return self._format.decode(message)
            self.problem = str(message)
        except FrameError as error:
            self.problem = str(error)
        self._count("frames_refused", bed=self.bed.id)
        last, logged_s = self._logged
        is_news = self.problem != last or self.heard_s - logged_s >= LOG_EVERY_S
        if is_news and self._log_lines.take(self.heard_s):
            self._logged = self.problem, self.heard_s
            log.warning("bed %s: %s", self.bed.id, self.problem)
        return None
