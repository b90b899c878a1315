"""The many ways in which people take up each posture."""

import numpy as np
from numpy.typing import NDArray

from smartbed_core.mat import Grid
from smartbed_core.pose import Posture
from smartbed_simulator.anatomy import ARMS, LEGS, SIDES, Body
from smartbed_simulator.batch import Floats, Rng, chance, ramp
from smartbed_simulator.habits import (
    EDGE_LEGS,
    LOWER_ARM,
    PRONE_ARMS,
    PRONE_LEGS,
    SITTING_ARMS,
    SITTING_LEGS,
    SUPINE_ARMS,
    SUPINE_LEGS,
    UPPER_ARM,
    Habit,
    draw_limbs,
    set_limbs,
)
from smartbed_simulator.stance import Stance
from smartbed_simulator.variants import Variant, vary


def _lying(body: Body, grid: Grid, rng: Rng) -> Stance:
    """What all lying postures share: the place on the bed, the pillow and small differences."""
    count = len(body)
    stance = Stance.flat(count)
    astray = np.where(chance(rng, 0.25, count), 2.3, 1.0)
    spare_mm = (grid.length_mm - body.height_mm).clip(-60, None)
    crown_mm = 0.4 * spare_mm - 10 + rng.normal(0, 60, count) * astray
    stance.y_mm = crown_mm + 100 + body.neck_mm + body.trunk_mm
    stance.x_mm = (rng.normal(0, 55, count) * astray).clip(-270, 270)
    stance.yaw_deg = rng.normal(0, 3, count) * astray
    stance.yaw_deg += chance(rng, 0.08, count) * rng.uniform(-20, 20, count)
    stance.twist_deg = rng.normal(0, 3, count)
    stance.curl_deg = rng.normal(0, 4, count) * astray
    stance.nod_deg = rng.normal(0, 7, count)
    stance.shrug_mm = rng.normal(0, 9, (count, 2))
    stance.reach_mm = rng.normal(-30, 13, (count, 1)) + rng.normal(0, 6, (count, 2))
    stance.splay_deg = rng.uniform(0, 45, (count, 2))
    stance.point_deg = rng.uniform(10, 45, (count, 2))
    stance.planted = chance(rng, 0.8, count) * rng.uniform(0.8, 1, count)
    stance.effort = rng.normal(0, 1, (count, 12)) * np.array([0.2] * 3 + [0.3] + [0.4] * 8)
    # Mattresses sag and are zoned, which tips the balance between the seat and the shoulders.
    stance.effort[:, :4] += rng.normal(0.05, 0.17, (count, 1)) * [-1, 0, 1, 1]
    stance.pillow = np.where(chance(rng, 0.7, count), rng.uniform(0.5, 1.3, count).clip(0, 1), 0)
    return stance


def _raise_bed_head(stance: Stance, share: float, most_deg: float, rng: Rng) -> None:
    stance.bed_head_deg = chance(rng, share, len(stance)) * rng.uniform(5, most_deg, len(stance))


def supine(body: Body, grid: Grid, rng: Rng) -> Stance:
    """On the back, with the bed head flat or raised."""
    count = len(body)
    stance = _lying(body, grid, rng)
    stance.roll_deg = rng.normal(0, 4, count).clip(-12, 12)
    set_limbs(stance, ARMS, draw_limbs(SUPINE_ARMS, count, rng, alike=0.55))
    set_limbs(stance, LEGS, draw_limbs(SUPINE_LEGS, count, rng, alike=0.55))
    # Ankles crossed: the right leg lies on the left, near the middle line.
    crossed = chance(rng, 0.08, count)
    stance.heading_deg[crossed, LEGS] = rng.normal([[-5], [7]], 1.5, (crossed.sum(), 2, 2))
    stance.lift_mm[crossed, LEGS] = [[0, 0], [70, 105]]
    stance.heading_deg[:, LEGS] += rng.normal(0, 2.5, (count, 1, 1))
    stance.splay_deg += np.abs(np.diff(stance.heading_deg[:, LEGS])[..., 0]).clip(0, 60) * 0.6
    stance.splay_deg *= 1 - 0.8 * ramp(stance.lift_mm[:, LEGS, 0], 100, 200)
    # A straight leg is stiff at the knee, so the calf and heel take much of the thigh's weight.
    stance.effort[:, 8:] += rng.uniform(0, 1, (count, 1)) * [-0.8, 0.35, -0.8, 0.35]
    straight = (stance.lift_mm[:, LEGS] < 60).all((1, 2))
    stance.leg_pillow[straight & chance(rng, 0.1, count)] = 1
    _raise_bed_head(stance, 0.4, 65, rng)
    return stance


def _legs_on_side(stance: Stance, bend: Floats, rng: Rng) -> None:
    """Draw the legs up by `bend` (1 is a tight curl), the upper one on or off the lower."""
    count = len(stance)
    hip = (bend * 90)[:, None] + rng.normal(0, 7, (count, 2))
    knee = (bend * 110)[:, None] + rng.normal(0, 15, (count, 1)) + rng.normal(0, 8, (count, 2))
    apart = chance(rng, 0.45, count) * rng.uniform(-30, 55, count)
    hip += apart[:, None] * [-0.4, 0.6]
    knee += apart[:, None] * [-0.4, 0.6] * rng.uniform(0, 1.6, (count, 1))
    hip = hip.clip(-12, 115)
    stance.heading_deg[:, LEGS] = np.stack([hip, hip - knee.clip(0, 140)], -1)
    # The upper leg comes down to the bed wherever it clears the lower one.
    heading = np.radians(stance.heading_deg[:, LEGS])
    ends = (420 * np.exp(1j * heading)).cumsum(-1)
    stacked = 1 - ramp(np.abs(ends[:, 0] - ends[:, 1]), 70, 170)
    cushion_mm = chance(rng, 0.15, (count, 1)) * rng.uniform(30, 90, (count, 1))
    stance.lift_mm[:, 3] = stacked * (np.array([115, 90]) + cushion_mm)


def left_side(body: Body, grid: Grid, rng: Rng) -> Stance:
    """Fully on the left side, from straight to curled up."""
    count = len(body)
    stance = _lying(body, grid, rng)
    stance.roll_deg = rng.normal(90, 14, count).clip(62, 128)
    stance.twist_deg = rng.normal(0, 9, count)
    bend = rng.beta(2, 2.2, count) * 1.1
    _legs_on_side(stance, bend, rng)
    stance.curl_deg = rng.normal(25 * bend, 10)
    stance.nod_deg = rng.normal(14, 12, count)
    stance.x_mm -= 20 + 110 * bend
    stance.yaw_deg += rng.normal(-3 * bend, 3)
    stance.y_mm += rng.uniform(0, 80, count) * bend
    arms = np.stack([draw_limbs(arm, count, rng)[:, 0] for arm in (LOWER_ARM, UPPER_ARM)], 1)
    set_limbs(stance, ARMS, arms, np.ones(2))
    stance.reach_mm = rng.uniform(0, 80, (count, 2))
    # The shins often hang from the knees, with only the edge of a foot on the bed.
    stance.effort[:, [9, 11]] -= rng.uniform(0, 0.7, (count, 1))
    stance.effort[:, :3] += [0.1, 0, -0.1]
    stance.shrug_mm[:, 0] += rng.uniform(0, 50, count)
    stance.splay_deg = rng.normal(0, 8, (count, 2))
    stance.pillow = np.maximum(stance.pillow, chance(rng, 0.4, count))
    stance.wedge = chance(rng, 0.08, count) * (stance.roll_deg < 90) * rng.uniform(0.03, 0.2, count)
    _raise_bed_head(stance, 0.15, 35, rng)
    return stance


def left_tilt(body: Body, grid: Grid, rng: Rng) -> Stance:
    """Tilted 15 to 60 degrees to the left, mostly on a wedge or a pillow that the mat feels."""
    count = len(body)
    stance = _lying(body, grid, rng)
    stance.roll_deg = rng.uniform(17, 62, count)
    stance.twist_deg = rng.normal(0, 5, count)
    _legs_on_side(stance, rng.beta(1.3, 3.5, count) * 0.8, rng)
    # The upper knee falls inwards less than the lower falls outwards.
    stance.lift_mm[:, 3, 0] += rng.uniform(0, 160, count) * chance(rng, 0.6, count)
    stance.splay_deg[:, 1] -= 25
    arms = draw_limbs(SUPINE_ARMS, count, rng)
    forward = chance(rng, 0.4, count)
    arms[forward, 0] = draw_limbs(LOWER_ARM, count, rng)[forward, 0]
    arms[:, 1] = draw_limbs(SUPINE_ARMS[:1] + SUPINE_ARMS[2:5] * 2, count, rng)[:, 1]
    arms[:, 1, 2:] += 2.8 * stance.roll_deg[:, None] * [1, 0.6]
    set_limbs(stance, ARMS, arms)
    stance.curl_deg += 3
    stance.nod_deg += 6
    stance.x_mm += rng.uniform(-20, 130, count)
    felt = chance(rng, 0.75, count)
    stance.wedge = felt * rng.uniform(0.18, 0.62, count)
    on_wedge = felt & chance(rng, 0.4, count)
    stance.lift_mm[on_wedge, 3] = np.maximum(stance.lift_mm[on_wedge, 3], [130, 90])
    # With nothing behind the back, a very shallow tilt cannot be told from lying flat.
    stance.roll_deg = np.where(felt, stance.roll_deg, stance.roll_deg.clip(24))
    _raise_bed_head(stance, 0.25, 35, rng)
    return stance


def prone(body: Body, grid: Grid, rng: Rng) -> Stance:
    """On the front."""
    count = len(body)
    stance = _lying(body, grid, rng)
    set_limbs(stance, ARMS, draw_limbs(PRONE_ARMS, count, rng, alike=0.65), -SIDES)
    set_limbs(stance, LEGS, draw_limbs(PRONE_LEGS, count, rng, alike=0.3), -SIDES)
    # A leg drawn up lifts the hip on its side.
    drawn_up = stance.heading_deg[:, LEGS, 0].sum(1)
    stance.roll_deg = 180 - (rng.normal(0, 5, count) + 0.35 * drawn_up).clip(-38, 38)
    stance.reach_mm = rng.normal(35, 15, (count, 1)) + rng.normal(0, 7, (count, 2))
    stance.splay_deg = rng.normal(0, 25, (count, 2))
    stance.point_deg = rng.uniform(45, 80, (count, 2))
    stance.nod_deg *= 1.6
    # The head is turned to either side, which a mat cannot tell apart.
    stance.head_turn_deg = 75 * np.tanh(4 * rng.spawn(1)[0].standard_normal(count))
    stance.effort[:, :3] = 1.5 * stance.effort[:, :3] + [-0.1, 0, 0.1]
    stance.leg_pillow[chance(rng, 0.06, count)] = 0.6
    stance.lean[:, :2] = chance(rng, 0.2, (count, 1)) * rng.uniform(0, 0.05, (count, 1))
    return stance


def _upright(body: Body, grid: Grid, rng: Rng, legs: tuple[Habit, ...]) -> Stance:
    count = len(body)
    stance = _lying(body, grid, rng)
    stance.pitch_deg = rng.normal(85, 14, count).clip(50, 115)
    stance.roll_deg = rng.normal(0, 4, count).clip(-12, 12)
    set_limbs(stance, ARMS, draw_limbs(SITTING_ARMS, count, rng, alike=0.6))
    set_limbs(stance, LEGS, draw_limbs(legs, count, rng, alike=0.8))
    # An arm props the trunk close to the hip, however high the shoulder is.
    stance.lift_mm[:, ARMS, 0] *= (body.trunk_mm / 528)[:, None]
    stance.lean[:, 2:] = rng.uniform(0.01, 0.07, (count, 2)) * (stance.lift_mm[:, ARMS, 1] == 0)
    return stance


def sitting(body: Body, grid: Grid, rng: Rng) -> Stance:
    """Sitting up in the bed, with the trunk off the mattress."""
    stance = _upright(body, grid, rng, SITTING_LEGS)
    stance.y_mm += rng.normal(-50, 110, len(body))
    stance.yaw_deg = (stance.yaw_deg * 2).clip(-35, 35)
    return stance


def left_edge(body: Body, grid: Grid, rng: Rng) -> Stance:
    """Sitting on the edge by the higher columns, with the feet hanging or on the floor."""
    count = len(body)
    stance = _upright(body, grid, rng, EDGE_LEGS)
    stance.yaw_deg = rng.normal(90, 11, count).clip(60, 120)
    stance.x_mm = grid.width_mm / 2 - rng.uniform(60, 260, count)
    stance.y_mm = grid.length_mm * rng.normal(0.53, 0.11, count).clip(0.22, 0.85)
    stance.standing = rng.uniform(0, 0.3, count)
    return stance


def gone(body: Body, grid: Grid, rng: Rng) -> Stance:
    """Out of bed."""
    return stand_up(left_edge(body, grid, rng))


def stand_up(edge: Stance) -> Stance:
    """The stance that follows sitting on the edge: on the floor beside it."""
    stance = edge.take(np.arange(len(edge)))
    stance.standing[:] = 1
    stance.x_mm += (260 + 240 * edge.on_thighs) * np.sign(edge.yaw_deg)
    stance.on_thighs[:] = 0
    stance.pitch_deg += 20
    return stance


_MAKERS = {
    Posture.SUPINE: supine,
    Posture.LEFT: left_side,
    Posture.RIGHT: left_side,
    Posture.PRONE: prone,
    Posture.SITTING: sitting,
    Posture.EDGE: left_edge,
    Posture.EMPTY: gone,
}


def random_stances(
    posture: Posture,
    body: Body,
    grid: Grid,
    rng: Rng,
    tilted: bool = False,
    variant: Variant | None = None,
) -> Stance:
    """One way of taking up this posture for each body. `tilted` applies to left and right."""
    sided = posture in (Posture.LEFT, Posture.RIGHT)
    stance = (left_tilt if sided and tilted else _MAKERS[posture])(body, grid, rng)
    if variant is not None:
        vary(variant, stance, body, grid, rng)
    mirrored: NDArray[np.bool_] = (
        np.full(len(body), posture is Posture.RIGHT) if sided else chance(rng, 0.5, len(body))
    )
    stance.mirror(mirrored)
    return stance


def contract(stance: Stance, rows: NDArray[np.bool_], rng: Rng) -> None:
    """Give these rows contractures: fists held to the chest, and knees that do not straighten."""
    count = int(rows.sum())
    roll = np.radians(stance.roll_deg[rows])[:, None]
    on_back, on_side = np.cos(roll).clip(0), np.sin(roll)
    upper = rng.uniform(0, 20, (count, 2)) * (SIDES * on_back + on_side)
    fold = rng.uniform(120, 160, (count, 2)) * np.where(np.abs(on_side) > 0.7, on_side, -SIDES)
    stance.heading_deg[rows, ARMS] = np.stack([upper, upper + fold], -1)
    stance.lift_mm[rows, ARMS, 1] = rng.uniform(150, 240, (count, 2))
    # Lying on the back, both bent knees are swept to one side.
    sweep = on_side + on_back * rng.uniform(-0.5, 0.5, (count, 1))
    hip = sweep * rng.uniform(60, 100, (count, 1)) + rng.normal(0, 4, (count, 2))
    stance.heading_deg[rows, LEGS] = np.stack([hip, hip - sweep * 125], -1)
    stance.lift_mm[rows, LEGS, 0] += on_back * rng.uniform(150, 300, (count, 1))
    stance.leg_pillow[rows] = 0
