"""Simulated mats that send on time, for `smartbed demo` and `smartbed simulate`."""

import itertools
import threading
import time
from collections.abc import Callable, Iterator, Sequence

from smartbed_core.mat import orient
from smartbed_core.settings.beds import BedSettings
from smartbed_ingest.filter import Frames
from smartbed_ingest.formats import format_for


def play(
    mats: Sequence[tuple[BedSettings, Iterator[Frames]]],
    rate_hz: float,
    deliver: Callable[[str, bytes], object],
    stop: threading.Event,
) -> None:
    """Deliver each mat's frames as its bed's settings describe them, out of step with the rest."""
    formats = {bed.id: format_for(bed.source, bed.mat.grid.shape) for bed, _ in mats}
    step_s = 1 / rate_hz / len(mats)
    due_s = time.monotonic()
    for bed, frames in itertools.cycle(mats):
        # After a hold-up the frames go on from where they were, and do not come in a rush.
        due_s = max(due_s + step_s, time.monotonic() - 1 / rate_hz)
        if stop.wait(due_s - time.monotonic()):
            return
        values = orient(next(frames), bed.mat.seen_from, bed.mat.head)
        deliver(bed.id, formats[bed.id].encode(values))
