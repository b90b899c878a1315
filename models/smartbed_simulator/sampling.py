"""Independent labelled frames for training: each with its own body, stance, bed and mat."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from smartbed_core.mat import GRID_32X64, Grid
from smartbed_core.pose import Posture
from smartbed_simulator.anatomy import Body, random_bodies
from smartbed_simulator.batch import Rng, chance
from smartbed_simulator.bedding import random_bedding, random_objects
from smartbed_simulator.motion import between, face
from smartbed_simulator.postures import contract, random_stances
from smartbed_simulator.render import Rendering, render
from smartbed_simulator.sensor import Sensor
from smartbed_simulator.stance import POSTURES, Stance
from smartbed_simulator.textures import Frames
from smartbed_simulator.views import depth_image, under_mattress_sheet

SecondView = Literal["sheet", "depth"]

# Each posture, whether it is a tilt, and its share of the samples.
_MIX = (
    (Posture.SUPINE, False, 0.29),
    (Posture.LEFT, False, 0.12),
    (Posture.RIGHT, False, 0.12),
    (Posture.LEFT, True, 0.075),
    (Posture.RIGHT, True, 0.075),
    (Posture.PRONE, False, 0.15),
    (Posture.SITTING, False, 0.06),
    (Posture.EDGE, False, 0.055),
    (Posture.EMPTY, False, 0.055),
)
# Moves from which frames are also taken, part of the way through.
_MOVES = (
    (Posture.SUPINE, Posture.SUPINE),
    (Posture.SUPINE, Posture.LEFT),
    (Posture.SUPINE, Posture.RIGHT),
    (Posture.LEFT, Posture.PRONE),
    (Posture.RIGHT, Posture.PRONE),
    (Posture.SUPINE, Posture.SITTING),
    (Posture.SITTING, Posture.EDGE),
    (Posture.LEFT, Posture.EDGE),
    (Posture.RIGHT, Posture.EDGE),
)
_CONTRACTED = 0.03
_CHUNK = 256
"""Frames made at once: few enough to stay in the processor's cache."""


@dataclass
class Samples(Rendering):
    """Renderings with what the sensors make of them."""

    frames: Frames
    """(N, rows, columns) in each mat's own unit, not filtered."""
    second_view: Frames | None


def _stances(body: Body, grid: Grid, rng: Rng) -> Stance:
    kinds = rng.choice(len(_MIX), len(body), p=[share for *_, share in _MIX])
    parts = [
        random_stances(posture, body.take(kinds == kind), grid, rng, tilted)
        for kind, (posture, tilted, _) in enumerate(_MIX)
    ]
    stance = Stance.join(parts).take(np.argsort(np.argsort(kinds, kind="stable")))
    face_up = (np.abs(stance.roll_deg) < 110) & (stance.pitch_deg == 0)
    contract(stance, face_up & chance(rng, _CONTRACTED, len(body)), rng)
    return stance


def _moving_stances(body: Body, grid: Grid, rng: Rng) -> Stance:
    # One kind of move for each few bodies keeps the number of small batches down.
    parts = []
    for rows in np.array_split(np.arange(len(body)), 4):
        start, end = (
            random_stances(posture, body.take(rows), grid, rng)
            for posture in _MOVES[rng.integers(len(_MOVES))]
        )
        face(end, start)
        parts.append(between(start, end, rng.random(len(rows))))
    return Stance.join(parts)


def _chunk(
    count: int, rng: Rng, grid: Grid, view: SecondView | None, severity: float, moving_share: float
) -> Samples:
    body = random_bodies(count, rng)
    moving = np.arange(count) < rng.binomial(count, moving_share)
    stance = Stance.join(
        [_moving_stances(body.take(moving), grid, rng), _stances(body.take(~moving), grid, rng)]
    )
    order = rng.permutation(count)
    body, stance = body.take(order), stance.take(order)
    bedding = random_bedding(count, grid, rng)
    empty = stance.posture == POSTURES.index(Posture.EMPTY)
    bedding.objects = random_objects(count, grid, rng, share=0.04)
    bedding.objects[..., 5] *= 0.4
    bedding.objects[empty] = random_objects(int(empty.sum()), grid, rng, share=0.7)
    truth = render(body, stance, bedding, grid, with_top=view == "depth")
    frames = Sensor.random(count, grid, rng, severity).read(truth.pressure_mmhg, rng)
    # A stream of its own, so that asking for a second view changes nothing else.
    view_rng = rng.spawn(1)[0]
    second = None
    if truth.top_mm is not None:
        second = depth_image(truth.top_mm, view_rng)
    elif view == "sheet":
        second = under_mattress_sheet(truth.pressure_mmhg, view_rng)
    return Samples(**vars(truth), frames=frames, second_view=second)


def sample(
    count: int,
    seed: int | Sequence[int],
    grid: Grid = GRID_32X64,
    second_view: SecondView | None = None,
    severity: float = 1.0,
    moving_share: float = 0.14,
) -> Samples:
    """`count` samples of all postures. The same arguments give the same samples.

    `severity` is as for `Sensor.random`. `moving_share` of the samples are caught in mid-move.
    """
    rng = np.random.default_rng(seed)
    sizes = [min(_CHUNK, count - done) for done in range(0, count, _CHUNK)]
    return Samples.join(
        [_chunk(size, rng, grid, second_view, severity, moving_share) for size in sizes]
    )
