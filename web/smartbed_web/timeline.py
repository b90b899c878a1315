"""Where times fall along a timeline. The template parts/timeline.html draws it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from itertools import pairwise

import numpy as np
from markupsafe import Markup

MINUTE_S, HOUR_S, DAY_S = 60, 3600, 86400
STEPS_S = (
    *(1, 5, 15, 30),
    *(minutes * MINUTE_S for minutes in (1, 2, 5, 10, 15, 30)),
    *(hours * HOUR_S for hours in (1, 2, 3, 6, 12)),
)
MOST_TICKS = 13
# Anything that happened stays visible, however brief it was.
LEAST_WIDTH_PERCENT = 0.15


@dataclass(frozen=True)
class Axis:
    """A stretch of time, in seconds since the epoch, laid out from 0% to 100%."""

    start: float
    end: float
    zone: tzinfo | None

    @property
    def length_s(self) -> float:
        """Never 0, so that a stay that has only just begun can be drawn."""
        return max(self.end - self.start, 1)

    def place(self, time: float) -> float:
        """How far along a time lies, in percent. One outside lies at the nearer end."""
        return round(min(max((time - self.start) / self.length_s, 0), 1) * 100, 3)

    def span(self, start: float, end: float | None) -> Markup:
        """The `x` and `width` of an SVG rectangle. What has not ended runs to the right edge."""
        left, right = self.place(start), 100 if end is None else self.place(end)
        width = max(right - left, LEAST_WIDTH_PERCENT)
        return Markup(f' x="{min(left, 100 - width):g}%" width="{width:g}%"')

    def ticks(self) -> list[tuple[float, str]]:
        """Round times on the ward's clock: each one's place and label."""
        least_s = self.length_s / MOST_TICKS
        step_s = next((s for s in STEPS_S if s >= least_s), math.ceil(least_s / DAY_S) * DAY_S)
        offset_s = self._offset_s(self.start)
        first = round(self.start + -(self.start + offset_s) % step_s)
        if step_s <= HOUR_S:
            times = list(range(first, math.floor(self.end) + 1, step_s))
        else:
            # Once the clocks go back, an even step would put a day's name at the end of that day.
            even = range(first, math.floor(self.end) + HOUR_S + 1, step_s)
            times = [time + offset_s - self._offset_s(time) for time in even]
        return [(self.place(time), self._label(time, step_s)) for time in times if time <= self.end]

    def trace(self, points: Sequence[tuple[float, float]]) -> str:
        """An SVG path of bars in a box 100 wide and 1 high. A gap in the points stays empty."""
        spacing_s = min((b[0] - a[0] for a, b in pairwise(points)), default=self.length_s / 100)
        scale = 100 / self.length_s
        rest = f"h{spacing_s * scale:.2f}V1"
        return "".join(
            f"M{(time - self.start) * scale:.2f} 1v-{level:.2f}{rest}"
            for time, level in points
            if level >= 0.005
        )

    def levels(self, levels: Sequence[float]) -> str:
        """The outline of bars that fill the axis, in a box as wide as they are many and 20 high."""
        # Anything that happened stays visible, however brief it was.
        shares = np.asarray(levels)
        heights = np.where(shares > 1e-6, np.maximum(np.rint(20 * shares), 2), 0).astype(int)
        starts = np.flatnonzero(np.diff(heights, prepend=-1))
        runs = zip(
            heights[starts].tolist(), np.diff(starts, append=len(levels)).tolist(), strict=True
        )
        steps = [f"V{20 - height}h{width}" for height, width in runs]
        return f"M0 20{''.join(steps)}V20"

    def _local(self, time: float) -> datetime:
        return datetime.fromtimestamp(time, self.zone)

    def _offset_s(self, time: float) -> int:
        offset = self._local(time).astimezone(self.zone).utcoffset()
        return round(offset.total_seconds()) if offset else 0

    def _label(self, time: float, step_s: int) -> str:
        local = self._local(time)
        if step_s >= DAY_S:
            return f"{local.day} {local:%b}"
        if step_s > 2 * HOUR_S:
            return f"{local:%a %H:%M}"
        return f"{local:%H:%M}" if step_s >= MINUTE_S else f"{local:%H:%M:%S}"
