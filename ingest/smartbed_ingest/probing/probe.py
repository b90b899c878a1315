"""One probe that somebody is watching on a page."""

import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Generator
from contextlib import closing, suppress

import numpy as np
from msgspec.structs import replace

from smartbed_core.errors import FrameError, SettingsError, SmartbedError, as_sentence
from smartbed_core.mat import Grid
from smartbed_core.pose import LYING, Posture
from smartbed_core.probes import UNWATCHED_S, RawPicture, Report, Start
from smartbed_core.settings import Settings
from smartbed_core.settings.beds import BedSettings
from smartbed_ingest.colour import range_of, to_share
from smartbed_ingest.filter import Frames
from smartbed_ingest.formats import format_for
from smartbed_ingest.pacing import Allowance
from smartbed_ingest.probing.finding import Finding, by_columns, found_block
from smartbed_ingest.probing.lying import Estimate, LyingFinder, sightings
from smartbed_ingest.probing.press import KEEP_EMPTY, PressFinder
from smartbed_ingest.probing.recognising import recognised_frames

_LOOK_HZ = 5
_WAIT_S = 0.2
_SENDING = "This is its picture. To be sure that it is the right mat, press on it and watch."
_OCCUPIED = "Somebody seems to be lying on the mat. Say which side they are on, or empty the bed."

_Heard = Generator[tuple[BedSettings, Frames] | str, None, None]


class Probe:
    """Reads one mat in a thread of its own, for as long as it is looked at."""

    def __init__(
        self,
        start: Start,
        guesses: list[BedSettings],
        settings: Settings,
        load_model: Callable[[], Estimate],
        on_checked: Callable[[tuple[BedSettings, bool]], None],
    ) -> None:
        self.mat = start.mat
        self.bed = guesses[0]
        self._sign = start.sign
        self._load_model = load_model
        self._on_checked = on_checked
        self._stale_after_s = settings.care.stale_after.total_seconds()
        self._report = Report(self.mat, f"Waiting for a message from {self.bed.origin}.")
        self._looked_s = self._framed_s = time.monotonic()
        self._overheard: queue.Queue[bytes | FrameError] = queue.Queue(_LOOK_HZ)
        self._finder: PressFinder | LyingFinder | None = None
        self._finding: Finding | None = None
        self._stop = threading.Event()
        heard = self._read() if self.mat else recognised_frames(guesses, settings.mqtt, quiet=False)
        self._thread = threading.Thread(target=self._run, args=(heard,), name="probe", daemon=True)
        self._thread.start()

    @property
    def is_watched(self) -> bool:
        """Whether it has been looked at lately."""
        return time.monotonic() - self._looked_s < UNWATCHED_S

    def look(self) -> Report:
        """How it stands."""
        self._looked_s, report = time.monotonic(), self._report
        if report.picture and self._looked_s - self._framed_s > self._stale_after_s:
            return replace(report, picture=None, advice="The mat has stopped sending frames.")
        return report

    def overhear(self, message: bytes | FrameError) -> None:
        """Take a message of a mat that ingest is reading. It never waits."""
        with suppress(queue.Full):
            self._overheard.put_nowait(message)

    def stop(self) -> None:
        """End it, and wait a moment for it to let go of its port."""
        self._stop.set()
        self._thread.join(10 * _WAIT_S)

    def _run(self, heard: _Heard) -> None:
        pace = Allowance(_LOOK_HZ, 1)
        try:
            with closing(heard):
                for item in heard:
                    if self._stop.is_set():
                        return
                    if isinstance(item, str):
                        if self._report.block is None:
                            self._report = replace(self._report, advice=item)
                    elif pace.take(time.monotonic()):
                        self._see(*item)
        except SmartbedError as error:
            self._report = Report(self.mat, as_sentence(error), has_failed=True)

    def _read(self) -> _Heard:
        wire = format_for(self.bed.source, self.bed.mat.grid.shape)
        while True:
            try:
                if isinstance(message := self._overheard.get(timeout=_WAIT_S), FrameError):
                    raise message
                yield self.bed, wire.decode(message).values
            except FrameError as error:
                yield f"The last message was refused: {error}."
            except queue.Empty:
                yield self._report.advice

    def _see(self, bed: BedSettings, values: Frames) -> None:
        report = self._report
        if report.block is None:
            block = bed.model_dump(mode="json", exclude_unset=True)
            report, self._finder = Report(self.mat, _SENDING, block=block), self._finder_for(bed)
        if self._finder and not self._finding:
            self._finding = self._finder.see(values)
            report = replace(report, advice=self._finder.advice)
            if self._finding:
                report = self._found(bed, self._finding, self._finder.resting_level)
        self._framed_s = time.monotonic()
        self._report = replace(report, picture=_picture(values, self._finding))

    def _found(self, bed: BedSettings, finding: Finding, resting_level: float) -> Report:
        advice, is_right = "It is clear which way the mat lies.", None
        if self.mat and (finding.is_inverted or finding.is_by_columns):
            self._on_checked((bed, False))
            key = "order" if finding.is_by_columns else "scale and offset"
            raise SettingsError(f"the mat is read wrongly; an admin must change its source's {key}")
        if self.mat:
            is_right = (finding.seen_from, finding.head) == (bed.mat.seen_from, bed.mat.head)
            advice = (
                "The mat has passed the check." if is_right else "The mat has FAILED the check."
            )
            self._on_checked((bed, is_right))
        block = found_block(bed, finding, resting_level)
        return Report(self.mat, advice, block=block, is_found=True, is_right=is_right)

    def _finder_for(self, bed: BedSettings) -> PressFinder | LyingFinder | None:
        if self._sign is None:
            return None
        if self._sign == "press":
            return _EmptyMatFinder(bed.mat.grid, self._load_model())
        return LyingFinder(Posture(self._sign), bed.mat.grid, self._load_model())


class _EmptyMatFinder(PressFinder):
    """Starts only once the mat is empty, since a patient's arm that moves is just like a press."""

    def __init__(self, grid: Grid, estimate: Estimate) -> None:
        super().__init__()
        self._grid = grid
        self._estimate = estimate
        self._latest: deque[Frames] = deque(maxlen=3)
        self._is_empty = False

    def see(self, frame: Frames) -> Finding | None:
        if self._is_empty:
            return super().see(frame)
        self._latest.append(frame)
        if len(self._latest) == 3:
            seen = sightings(np.array(self._latest), self._grid, self._estimate)
            self._is_empty = LYING.isdisjoint(each.posture for each in seen)
            self.advice = KEEP_EMPTY if self._is_empty else _OCCUPIED
        return None


def _picture(values: Frames, finding: Finding | None) -> RawPicture:
    frames = values[None]
    if finding and finding.is_by_columns:
        frames = by_columns(frames)
    if finding and finding.is_inverted:
        frames = -frames
    levels = (to_share(frames[0], *range_of(frames)) * 255).astype(np.uint8)
    rows, columns = levels.shape
    return RawPicture(columns, rows, levels.tobytes(), float(values.min()), float(values.max()))
