"""How a body gets from one stance to the next."""

import numpy as np

from smartbed_core.mat import Grid
from smartbed_core.pose import POSTURES, Posture
from smartbed_simulator.anatomy import Body
from smartbed_simulator.batch import Floats, Rng
from smartbed_simulator.postures import random_stances
from smartbed_simulator.skeleton import LIMB_NODES, place
from smartbed_simulator.stance import Stance

_SWING_MM = 70.0
"""How far a limb that travels a long way is lifted on its way."""
_CLEAR_MOVE_MM = 150.0
_TRIES = 12
_LIMB_SETS = np.array(
    [[1, 0, 0, 0], [0, 1, 0, 0], [1, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1], [0, 0, 1, 1]], bool
)


def between(start: Stance, end: Stance, progress: Floats) -> Stance:
    """The stance at this share of the time that the move takes."""
    eased = 0.5 * progress + 0.25 * (1 - np.cos(np.pi * progress))
    stance = start.blend(end, eased)
    travel = (np.abs(end.heading_deg - start.heading_deg) / 60).clip(0, 1)
    stance.lift_mm += _SWING_MM * travel * np.sin(np.pi * eased)[:, None, None]
    # A wedge goes in once the back is clear of the bed, and comes out before it goes down.
    stance.wedge *= (np.abs(stance.trunk_roll_deg) / 15).clip(0, 1)
    return stance


def face(end: Stance, start: Stance) -> None:
    """Make `end` the stance that can be reached from `start` by the short way round."""
    on_side = np.abs(np.sin(np.radians(start.roll_deg))) > 0.7
    at_edge = end.posture == POSTURES.index(Posture.EDGE)
    end.mirror(at_edge & on_side & (end.yaw_deg * start.trunk_roll_deg < 0))
    sitting = end.posture == POSTURES.index(Posture.SITTING)
    end.mirror(sitting & on_side & (end.trunk_roll_deg * np.sign(start.trunk_roll_deg) < -14))
    end.roll_deg += 360 * np.round((start.roll_deg - end.roll_deg) / 360)


def move_limbs(body: Body, stance: Stance, grid: Grid, rng: Rng) -> Stance | None:
    """One body's stance after moving a limb or two, in a way that the mat can feel, if any."""
    posture = POSTURES[stance.posture[0]]
    tries = np.zeros(_TRIES, int)
    bodies, moved = body.take(tries), stance.take(tries)
    other = random_stances(posture, bodies, grid, rng, abs(stance.trunk_roll_deg[0]) < 62)
    other.mirror((posture is Posture.EDGE) & (other.yaw_deg * stance.yaw_deg < 0))
    limbs = _LIMB_SETS[rng.integers(len(_LIMB_SETS), size=_TRIES)]
    if posture in (Posture.LEFT, Posture.RIGHT):
        # One leg lies on the other, so they move together.
        limbs[:, 2:] = limbs[:, 2:].any(1, keepdims=True)
    moved.heading_deg[limbs], moved.lift_mm[limbs] = other.heading_deg[limbs], other.lift_mm[limbs]
    moved.lean[:, 2:] *= ~limbs[:, :2]
    half_width_mm = np.full(_TRIES, grid.width_mm / 2)
    before, after = (place(bodies, each, half_width_mm) for each in (stance.take(tries), moved))
    far = np.linalg.norm(after.nodes - before.nodes, axis=-1) > _CLEAR_MOVE_MM
    felt = (far & (np.minimum(before.held, after.held) < 0.3))[:, LIMB_NODES]
    clear = np.flatnonzero((felt & body.joints_kept).any((1, 2)))
    return moved.take(clear[:1]) if len(clear) else None
