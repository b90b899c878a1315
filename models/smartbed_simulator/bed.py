"""A simulated bed: one patient acting out a script on one mattress and one mat."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from smartbed_core.mat import GRID_32X64, Grid
from smartbed_core.pose import LYING, MOVEMENTS, Movement, Posture
from smartbed_simulator.anatomy import random_bodies
from smartbed_simulator.batch import Floats, ramp
from smartbed_simulator.bedding import AIR_SHARE, random_bedding, random_objects
from smartbed_simulator.motion import between
from smartbed_simulator.render import Rendering, render
from smartbed_simulator.script import Step, Timeline
from smartbed_simulator.sensor import Sensor
from smartbed_simulator.stance import Stance
from smartbed_simulator.textures import Frames
from smartbed_simulator.visitors import add_visitors, random_visitors

_STILL = MOVEMENTS.index(Movement.STILL)
_FRAMES_AT_ONCE = 16
_SITTING_DOWN_S = 2.0
_AIR_LEVELS = 8
"""An air cell goes down in this many steps, so that the frames between them are rendered once."""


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
    With `alternating_s` the mattress has air cells, of which each half is let down in turn, once
    in that time.
    """

    def __init__(
        self,
        script: Sequence[Step],
        seed: int | Sequence[int],
        grid: Grid = GRID_32X64,
        severity: float = 0.0,
        alternating_s: float | None = None,
    ) -> None:
        if not script:
            raise ValueError("a script needs at least one step")
        self.grid = grid
        self._rng = rng = np.random.default_rng(seed)
        self.body = random_bodies(1, rng, amputees=0.04 * severity)
        self.bedding = random_bedding(1, grid, rng, air=1 if alternating_s else AIR_SHARE)
        self._alternating_s = alternating_s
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
        starts_s = np.array([*timeline.step_starts_s, self.duration_s])
        visited = np.flatnonzero([step.visitor and step.posture in LYING for step in script])
        self.visits_s = starts_s[visited, None] + np.diff(starts_s)[visited, None] * [0.25, 0.75]
        """(visits, 2): when each visitor sits down and gets up."""
        self._visitors_mmhg = np.zeros((0, *grid.shape), np.float32)
        if len(visited):
            patients = self._render(*self._locate(self.visits_s.mean(1)), np.zeros(len(visited)))
            self._visitors_mmhg = random_visitors(patients, self.bedding.take(0 * visited), rng)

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

    def _alternation(self, times_s: Floats) -> Floats:
        if not self._alternating_s:
            return np.full(len(times_s), self.bedding.alternation[0])
        swing = (1.8 * np.sin(2 * np.pi * times_s / self._alternating_s)).clip(-1, 1)
        return np.asarray(0.98 * np.round(swing * _AIR_LEVELS) / _AIR_LEVELS)

    def _seated(self, times_s: Floats) -> Floats:
        """(N, visits): the share of each visitor's weight that is on the bed."""
        inside_s = ((times_s[:, None, None] - self.visits_s) * [1, -1]).min(2)
        return ramp(inside_s, 0, _SITTING_DOWN_S)

    def _scenes(self, times_s: Floats) -> Floats:
        """(N, K): rows that are equal where the true pressure is."""
        moments = [*self._locate(times_s), self._alternation(times_s), self._seated(times_s)]
        return np.column_stack(moments)

    def _render(
        self, stretch: NDArray[np.int64], progress: Floats, alternation: Floats
    ) -> Rendering:
        same = np.zeros(len(stretch), int)
        bedding = self.bedding.take(same)
        bedding.objects, bedding.alternation = self._objects[stretch], alternation
        return render(self.body.take(same), self._stance(stretch, progress), bedding, self.grid)

    def _truth(self, times_s: Floats) -> Rendering:
        truth = self._render(*self._locate(times_s), self._alternation(times_s))
        visitors_mmhg = np.tensordot(self._seated(times_s), self._visitors_mmhg, 1)
        add_visitors(truth, np.arange(len(truth)), visitors_mmhg.astype(np.float32))
        return truth

    def movement_at(self, times_s: ArrayLike) -> NDArray[np.int64]:
        """Indices into MOVEMENTS, without making any frame."""
        return np.asarray(self._movements[self._locate(np.asarray(times_s, float))[0]])

    def at(self, times_s: ArrayLike) -> Clip:
        """Frames at these seconds from the script's start. A still stretch is rendered once."""
        times = np.atleast_1d(np.asarray(times_s, float))
        stretch, _ = self._locate(times)
        _, first, again = np.unique(
            self._scenes(times), return_index=True, return_inverse=True, axis=0
        )
        truth = self._truth(times[first])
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
        shown, signal = None, np.zeros(0, np.float32)
        for first in itertools.count(0, _FRAMES_AT_ONCE):
            times = start_s + (first + np.arange(_FRAMES_AT_ONCE)) / rate_hz
            scenes = self._scenes(times)
            if (scenes != scenes[0]).any():
                yield from self.at(times).frames
                continue
            if shown != scenes[0].tolist():
                shown = scenes[0].tolist()
                signal = self.sensor.respond(self._truth(times[:1]).pressure_mmhg)
            settled_s = self._settled_s[self._locate(times)[0]]
            yield from self.sensor.digitise(
                signal.repeat(len(times), 0), self._rng, times - settled_s
            )
