"""Independent labelled frames for training: each with its own body, stance, bed and mat."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from smartbed_core.mat import GRID_32X64, Grid
from smartbed_core.pose import POSTURES, Posture
from smartbed_simulator.anatomy import Body, random_bodies
from smartbed_simulator.batch import Rng, chance
from smartbed_simulator.bedding import random_bedding, random_objects
from smartbed_simulator.motion import between, face
from smartbed_simulator.postures import contract, random_stances
from smartbed_simulator.render import Rendering, render
from smartbed_simulator.sensor import Sensor
from smartbed_simulator.stance import Stance
from smartbed_simulator.textures import Frames
from smartbed_simulator.variants import Variant
from smartbed_simulator.views import depth_image
from smartbed_simulator.visitors import add_visitors, random_visitors


class _Kind(NamedTuple):
    """One way to lie or sit."""

    posture: Posture
    variant: Variant | None = None
    tilted: bool = False

    def draw(self, body: Body, grid: Grid, rng: Rng) -> Stance:
        return random_stances(self.posture, body, grid, rng, self.tilted, self.variant)


_SUPINE, _LEFT, _PRONE = _Kind(Posture.SUPINE), _Kind(Posture.LEFT), _Kind(Posture.PRONE)
_SITTING, _EDGE = _Kind(Posture.SITTING), _Kind(Posture.EDGE)
_DEEP, _PROPPED = _Kind(Posture.EDGE, Variant.DEEP), _Kind(Posture.SITTING, Variant.PROPPED)
_BRIDGING = _Kind(Posture.SUPINE, Variant.BRIDGING)
_ALL_FOURS = _Kind(Posture.PRONE, Variant.ALL_FOURS)
# Each kind's share of the settled samples. Half of all samples are then mirrored.
_MIX = {
    _SUPINE: 0.19,
    _Kind(Posture.SUPINE, Variant.SLID_DOWN): 0.03,
    _Kind(Posture.SUPINE, Variant.PILLOWS): 0.045,
    _BRIDGING: 0.012,
    _LEFT: 0.17,
    _Kind(Posture.LEFT, Variant.SLID_DOWN): 0.015,
    _Kind(Posture.LEFT, Variant.PILLOWS): 0.03,
    _Kind(Posture.LEFT, tilted=True): 0.115,
    _Kind(Posture.LEFT, Variant.PILLOWS, tilted=True): 0.015,
    _PRONE: 0.085,
    _Kind(Posture.PRONE, Variant.KNEE_UP): 0.03,
    _Kind(Posture.PRONE, Variant.HALF_ON_SIDE): 0.025,
    _Kind(Posture.PRONE, Variant.ARM_UNDER_HEAD): 0.02,
    _Kind(Posture.PRONE, Variant.PILLOWS): 0.02,
    _ALL_FOURS: 0.003,
    _SITTING: 0.04,
    _PROPPED: 0.035,
    _EDGE: 0.035,
    _DEEP: 0.035,
    _Kind(Posture.EMPTY): 0.05,
}
# Moves from which frames are also taken, part of the way through.
_MOVES = (
    (_SUPINE, _SUPINE),
    (_SUPINE, _LEFT),
    (_SUPINE, _LEFT),
    (_LEFT, _PRONE),
    (_SUPINE, _SITTING),
    (_SITTING, _EDGE),
    (_SITTING, _DEEP),
    (_LEFT, _EDGE),
    (_LEFT, _DEEP),
    (_SUPINE, _BRIDGING),
    (_SUPINE, _PROPPED),
    (_LEFT, _PROPPED),
    (_PRONE, _ALL_FOURS),
)
_VISITED, _VISITED_UP = 0.08, 0.15
"""Beside a patient who is up in bed, a visitor is easily taken for that patient on the edge."""
_CONTRACTED = 0.03
_CHUNK = 256
"""Frames made at once: few enough to stay in the processor's cache."""


@dataclass
class Samples(Rendering):
    """Renderings with what the sensors make of them."""

    frames: Frames
    """(N, rows, columns) in each mat's own unit, not filtered."""
    depth_mm: Frames | None
    """What an overhead camera sees, where it was asked for."""


def _stances(body: Body, grid: Grid, rng: Rng) -> Stance:
    kinds = rng.choice(len(_MIX), len(body), p=list(_MIX.values()))
    parts = [kind.draw(body.take(kinds == index), grid, rng) for index, kind in enumerate(_MIX)]
    stance = Stance.join(parts).take(np.argsort(np.argsort(kinds, kind="stable")))
    face_up = (np.abs(stance.roll_deg) < 110) & (stance.pitch_deg + stance.hoist_mm[:, 0] == 0)
    contract(stance, face_up & chance(rng, _CONTRACTED, len(body)), rng)
    return stance


def _moving_stances(body: Body, grid: Grid, rng: Rng) -> Stance:
    # One kind of move for each few bodies keeps the number of small batches down.
    parts = []
    for rows in np.array_split(np.arange(len(body)), 4):
        move = _MOVES[rng.integers(len(_MOVES))]
        start, end = (kind.draw(body.take(rows), grid, rng) for kind in move)
        face(end, start)
        parts.append(between(start, end, rng.random(len(rows))))
    return Stance.join(parts)


def _chunk(
    count: int, rng: Rng, grid: Grid, with_depth: bool, severity: float, moving_share: float
) -> Samples:
    body = random_bodies(count, rng)
    moving = np.arange(count) < rng.binomial(count, moving_share)
    stance = Stance.join(
        [_moving_stances(body.take(moving), grid, rng), _stances(body.take(~moving), grid, rng)]
    )
    stance.mirror(chance(rng, 0.5, count))
    order = rng.permutation(count)
    body, stance = body.take(order), stance.take(order)
    bedding = random_bedding(count, grid, rng)
    empty = stance.posture == POSTURES.index(Posture.EMPTY)
    bedding.objects = random_objects(count, grid, rng, share=0.04)
    bedding.objects[..., 5] *= 0.4
    bedding.objects[empty] = random_objects(int(empty.sum()), grid, rng, share=0.7)
    truth = render(body, stance, bedding, grid, with_top=with_depth)
    in_bed = ~empty & (np.abs(stance.yaw_deg) < 36)
    visited = np.flatnonzero(
        chance(rng, np.where(stance.pitch_deg > 0, _VISITED_UP, _VISITED), count) & in_bed
    )
    visitors_mmhg = random_visitors(truth.take(visited), bedding.take(visited), rng)
    add_visitors(truth, visited, visitors_mmhg)
    frames = Sensor.random(count, grid, rng, severity).read(truth.pressure_mmhg, rng)
    # A stream of its own, so that asking for the depth changes nothing else.
    depth_rng = rng.spawn(1)[0]
    depth_mm = None if truth.top_mm is None else depth_image(truth.top_mm, depth_rng)
    return Samples(**vars(truth), frames=frames, depth_mm=depth_mm)


def sample(
    count: int,
    seed: int | Sequence[int],
    grid: Grid = GRID_32X64,
    with_depth: bool = False,
    severity: float = 1.0,
    moving_share: float = 0.14,
) -> Samples:
    """`count` samples of all postures. The same arguments give the same samples.

    `severity` is as for `Sensor.random`. `moving_share` of the samples are caught in mid-move.
    """
    rng = np.random.default_rng(seed)
    sizes = [min(_CHUNK, count - done) for done in range(0, count, _CHUNK)]
    return Samples.join(
        [_chunk(size, rng, grid, with_depth, severity, moving_share) for size in sizes]
    )
