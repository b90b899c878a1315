"""A simulated bed: one patient acting out a script on one mattress and one mat."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from smartbed_core.mat import GRID_32X64, Grid
from smartbed_core.pose import Movement, Posture
from smartbed_simulator.anatomy import random_bodies
from smartbed_simulator.batch import Floats
from smartbed_simulator.bedding import random_bedding, random_objects
from smartbed_simulator.motion import between
from smartbed_simulator.render import Rendering, render
from smartbed_simulator.script import Step, Timeline
from smartbed_simulator.sensor import Sensor
from smartbed_simulator.stance import Stance
from smartbed_simulator.textures import Frames

MOVEMENTS = tuple(Movement)
_STILL = MOVEMENTS.index(Movement.STILL)
_MOVING_FRAMES_AT_ONCE = 16


@dataclass
class Clip(Rendering):
    """What the mat read at some times, and the truth at those times."""

    times_s: Floats
    frames: Frames
    """(N, rows, columns) in the mat's own unit, from above with the head first, not filtered."""
    movement: NDArray[np.int64]
    """Indices into MOVEMENTS."""


class SimulatedBed:
    """The seed settles the patient, the mattress, the mat and how each posture is taken up.

    After the script's end the patient stays as they were. `severity` is as for `Sensor.random`.
    """

    def __init__(
        self,
        script: Sequence[Step],
        seed: int | Sequence[int],
        grid: Grid = GRID_32X64,
        severity: float = 0.0,
    ) -> None:
        if not script:
            raise ValueError("a script needs at least one step")
        self.grid = grid
        self._rng = rng = np.random.default_rng(seed)
        self.body = random_bodies(1, rng, amputees=0.04 * severity)
        self.bedding = random_bedding(1, grid, rng)
        self.sensor = Sensor.random(1, grid, rng, severity)
        timeline = Timeline(script, self.body, grid, rng)
        self.changes_s = np.array(timeline.times_s)
        """The times at which one movement, or stillness, gives way to the next."""
        self._stances = Stance.join([*timeline.stances, timeline.stances[-1]])
        self._movements = np.array([*map(MOVEMENTS.index, timeline.movements), _STILL])
        self._lengths_s = np.diff(self.changes_s, append=np.inf)
        steps = np.searchsorted(timeline.step_starts_s, self.changes_s, "right") - 1
        self._settled_s = np.array(timeline.step_starts_s)[steps]
        self._objects = random_objects(len(script), grid, rng, share=1)[steps]
        cluttered = np.array([step.objects and step.posture == Posture.EMPTY for step in script])
        wanted = cluttered[steps] & (self._movements == _STILL)
        self._objects[..., 5] *= wanted[:, None]

    @property
    def duration_s(self) -> float:
        """The length of the script."""
        return float(self.changes_s[-1])

    def _locate(self, times_s: Floats) -> tuple[NDArray[np.int64], Floats]:
        """Which stretch each time is in, and how far through its movement (0 while still)."""
        stretch = (np.searchsorted(self.changes_s, times_s, "right") - 1).clip(0)
        progress = (times_s - self.changes_s[stretch]) / self._lengths_s[stretch]
        return stretch, progress.clip(0, 1) * (self._movements[stretch] != _STILL)

    def _stance(self, stretch: NDArray[np.int64], progress: Floats) -> Stance:
        return between(self._stances.take(stretch), self._stances.take(stretch + 1), progress)

    def _render(self, stretch: NDArray[np.int64], progress: Floats) -> Rendering:
        same = np.zeros(len(stretch), int)
        bedding = self.bedding.take(same)
        bedding.objects = self._objects[stretch]
        return render(self.body.take(same), self._stance(stretch, progress), bedding, self.grid)

    def movement_at(self, times_s: ArrayLike) -> NDArray[np.int64]:
        """Indices into MOVEMENTS, without making any frame."""
        return np.asarray(self._movements[self._locate(np.asarray(times_s, float))[0]])

    def at(self, times_s: ArrayLike) -> Clip:
        """Frames at these seconds from the script's start. A still stretch is rendered once."""
        times = np.atleast_1d(np.asarray(times_s, float))
        stretch, progress = self._locate(times)
        _, first, again = np.unique(stretch + progress / 2, return_index=True, return_inverse=True)
        truth = self._render(stretch[first], progress[first])
        signal = self.sensor.respond(truth.pressure_mmhg)[again]
        frames = self.sensor.digitise(signal, self._rng, times - self._settled_s[stretch])
        return Clip(
            **vars(truth.take(again)),
            times_s=times,
            frames=frames,
            movement=self._movements[stretch],
        )

    def frames(self, rate_hz: float = 1.0, start_s: float = 0.0) -> Iterator[Frames]:
        """Frames without end, with fresh noise in each. While still they cost only that noise."""
        count = 0
        while True:
            times = start_s + (count + np.arange(_MOVING_FRAMES_AT_ONCE)) / rate_hz
            stretch, progress = self._locate(times)
            if self._movements[stretch[0]] != _STILL:
                yield from self.at(times).frames
                count += len(times)
                continue
            signal = self.sensor.respond(self._render(stretch[:1], progress[:1]).pressure_mmhg)
            end_s = self.changes_s[stretch[0]] + self._lengths_s[stretch[0]]
            while (time_s := start_s + count / rate_hz) <= max(end_s, times[0]):
                yield self.sensor.digitise(
                    signal, self._rng, time_s - self._settled_s[stretch[:1]]
                )[0]
                count += 1
