"""Patients who are turned as a ward would turn them."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from smartbed_core.mat import Grid
from smartbed_core.pose import Posture
from smartbed_simulator.bed import SimulatedBed
from smartbed_simulator.script import Step
from smartbed_simulator.textures import Frames

_FIDGETS_PER_HOUR = 6
ROUND = (
    Step(1, Posture.SUPINE, heels_floated=True),
    Step(1, Posture.LEFT, fidgets_per_hour=_FIDGETS_PER_HOUR),
    Step(1, Posture.SUPINE, bed_head_deg=30, fidgets_per_hour=_FIDGETS_PER_HOUR),
    Step(1, Posture.RIGHT, fidgets_per_hour=_FIDGETS_PER_HOUR),
)
"""Back, left, back, right. The durations are for `rounds` to set."""


def rounds(
    duration_s: float,
    turn_every_s: float,
    seed: int,
    steps: tuple[Step, ...] = ROUND,
    latest: float = 0.97,
) -> list[Step]:
    """A script of this length that goes through `steps` in turn, from the first.

    Each is held for between three quarters of the interval and `latest` times it.
    """
    rng = np.random.default_rng(seed)
    script = []
    for step in itertools.cycle(steps):
        if duration_s <= 0:
            break
        held_s = min(turn_every_s * rng.uniform(0.75, latest), duration_s)
        script.append(replace(step, duration_s=held_s))
        duration_s -= held_s
    return script


def endless_frames(seed: int, grid: Grid, turn_every_s: float, rate_hz: float) -> Iterator[Frames]:
    """A patient who is turned for ever, now and then too late. The seed picks the first side."""
    first = seed % len(ROUND)
    steps = ROUND[first:] + ROUND[:first]
    script = rounds(2 * len(ROUND) * turn_every_s, turn_every_s, seed, steps, latest=1.3)
    bed = SimulatedBed(script, seed, grid)
    while True:
        yield from itertools.islice(bed.frames(rate_hz), max(round(bed.duration_s * rate_hz), 1))
