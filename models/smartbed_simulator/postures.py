"""The many ways in which people take up each posture.

A limb's habit is a row of ranges: how common it is, the upper bone's heading, the lower bone's
turn from that heading, and the lift of each bone's far end. For a body on its back or front,
positive headings are outwards; on its side they are to the front.
"""

import numpy as np
from numpy.typing import NDArray

from smartbed_core.mat import Grid
from smartbed_core.pose import Posture
from smartbed_simulator.anatomy import ARMS, LEGS, SIDES, Body
from smartbed_simulator.batch import Floats, Rng, chance, ramp
from smartbed_simulator.stance import Stance

Range = tuple[float, float]
Habit = tuple[float, Range, Range, Range, Range]
_DOWN = (0.0, 0.0)

_SUPINE_ARMS: tuple[Habit, ...] = (
    (33, (4, 28), (-20, 12), (0, 15), (0, 30)),  # by the side
    (9, (4, 25), (-15, 10), _DOWN, (35, 80)),  # by the side, with the hand just clear
    (10, (25, 85), (-35, 35), _DOWN, (0, 20)),  # spread
    (17, (8, 40), (-125, -55), (0, 50), (150, 230)),  # hand on the belly
    (6, (5, 40), (-175, -125), (0, 70), (170, 240)),  # hand on the chest
    (5, (0, 20), (-45, -15), (0, 60), (110, 190)),  # hand on the thigh
    (8, (105, 160), (95, 140), (0, 110), (0, 40)),  # hand behind the head
    (5, (45, 120), (55, 125), _DOWN, (0, 40)),  # hand beside the head
    (2, (140, 180), (0, 60), (0, 30), (0, 30)),  # stretched overhead
    (2, (-20, 40), (-150, -30), (120, 300), (200, 420)),  # folded or in the air
)
_SUPINE_LEGS: tuple[Habit, ...] = (
    (55, (-3, 9), (-5, 3), (0, 25), _DOWN),  # straight
    (11, (7, 26), (-10, 4), (0, 20), _DOWN),  # spread
    (14, (-3, 24), (-35, 3), (190, 375), _DOWN),  # knee raised
    (4, (-2, 16), (-18, 3), (50, 170), _DOWN),  # knee a little bent
    (9, (15, 58), (-115, -25), (0, 110), _DOWN),  # fallen outwards
    (2, (-12, -5), (-8, 0), (30, 90), (80, 120)),  # thrown over the other
    (1, (-8, 15), (-10, 5), (120, 380), (120, 420)),  # in the air
)
_LOWER_ARM: tuple[Habit, ...] = (
    (45, (20, 80), (45, 135), _DOWN, (0, 30)),  # hand before the face
    (22, (12, 90), (0, 45), _DOWN, (0, 20)),  # out in front
    (12, (80, 150), (70, 140), _DOWN, (0, 60)),  # hand under the head
    (5, (120, 175), (0, 50), _DOWN, _DOWN),  # overhead
    (13, (10, 70), (20, 140), _DOWN, (90, 240)),  # forearm raised or hugged
    (3, (-25, 5), (-15, 25), _DOWN, _DOWN),  # trapped behind
)
_UPPER_ARM: tuple[Habit, ...] = (
    (22, (-8, 20), (0, 60), (260, 350), (200, 330)),  # along the flank
    (35, (20, 80), (20, 115), (90, 240), (0, 20)),  # hand on the bed in front
    (20, (25, 85), (40, 125), (110, 260), (60, 160)),  # on the other arm
    (6, (35, 100), (40, 115), (20, 80), _DOWN),  # forearm on the bed
    (2, (-35, -5), (0, 40), (180, 300), (60, 250)),  # behind
)
_PRONE_ARMS: tuple[Habit, ...] = (
    (35, (4, 28), (-22, 10), (0, 50), _DOWN),  # by the side
    (27, (55, 125), (60, 125), _DOWN, _DOWN),  # hand beside the head
    (24, (115, 160), (80, 135), _DOWN, (0, 30)),  # hand under the head
    (7, (15, 55), (115, 160), (0, 90), _DOWN),  # hand by the shoulder
    (7, (135, 180), (0, 50), _DOWN, _DOWN),  # overhead
)
_PRONE_LEGS: tuple[Habit, ...] = (
    (72, (-2, 10), (-6, 3), _DOWN, (0, 25)),  # straight
    (11, (8, 24), (-14, 3), _DOWN, (0, 20)),  # spread
    (11, (20, 70), (-105, -25), _DOWN, _DOWN),  # drawn up
    (6, (-2, 15), (-25, 5), _DOWN, (70, 390)),  # foot raised
)
_SITTING_ARMS: tuple[Habit, ...] = (
    (55, (5, 45), (-75, -30), (240, 300), (120, 220)),  # in the lap
    (45, (80, 160), (-70, -10), (170, 215), _DOWN),  # hand on the bed
)
_SITTING_LEGS: tuple[Habit, ...] = (
    (55, (-2, 20), (-8, 3), (0, 40), _DOWN),  # straight
    (27, (0, 28), (-35, 0), (100, 340), _DOWN),  # knee raised
    (18, (25, 58), (-145, -60), (0, 140), _DOWN),  # cross-legged
)
_EDGE_LEGS: tuple[Habit, ...] = ((1, (-2, 24), (-15, 5), (-25, 45), (-470, -380)),)


def _draw(habits: tuple[Habit, ...], count: int, rng: Rng, alike: float = 0.0) -> Floats:
    """(count, 2 limbs, 4): both headings and both lifts. A share of the pairs are `alike`."""
    weights = np.array([habit[0] for habit in habits], float)
    ranges = np.array([habit[1:] for habit in habits], float)
    picks = rng.choice(len(habits), (count, 2), p=weights / weights.sum())
    shares = rng.random((count, 2, 4))
    same = chance(rng, alike, count)
    picks[same, 1] = picks[same, 0]
    shares[same, 1] = 0.75 * shares[same, 0] + 0.25 * shares[same, 1]
    drawn: Floats = ranges[picks, :, 0] + shares * (ranges[picks, :, 1] - ranges[picks, :, 0])
    drawn[..., 1] += drawn[..., 0]
    return drawn


def _set(stance: Stance, limbs: slice, drawn: Floats, outwards: Floats = SIDES) -> None:
    stance.heading_deg[:, limbs] = drawn[..., :2] * outwards[:, None]
    stance.lift_mm[:, limbs] = drawn[..., 2:]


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
    _set(stance, ARMS, _draw(_SUPINE_ARMS, count, rng, alike=0.55))
    _set(stance, LEGS, _draw(_SUPINE_LEGS, count, rng, alike=0.55))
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
    stance.leg_pillow = (straight & chance(rng, 0.1, count)) * 1.0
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
    arms = np.stack([_draw(arm, count, rng)[:, 0] for arm in (_LOWER_ARM, _UPPER_ARM)], 1)
    _set(stance, ARMS, arms, np.ones(2))
    stance.reach_mm = rng.uniform(0, 80, (count, 2))
    # The shins often hang from the knees, with only the edge of a foot on the bed.
    stance.effort[:, [9, 11]] -= rng.uniform(0, 0.7, (count, 1))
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
    arms = _draw(_SUPINE_ARMS, count, rng)
    forward = chance(rng, 0.4, count)
    arms[forward, 0] = _draw(_LOWER_ARM, count, rng)[forward, 0]
    arms[:, 1] = _draw(_SUPINE_ARMS[:1] + _SUPINE_ARMS[2:5] * 2, count, rng)[:, 1]
    arms[:, 1, 2:] += 2.8 * stance.roll_deg[:, None] * [1, 0.6]
    _set(stance, ARMS, arms)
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
    _set(stance, ARMS, _draw(_PRONE_ARMS, count, rng, alike=0.65), -SIDES)
    _set(stance, LEGS, _draw(_PRONE_LEGS, count, rng, alike=0.3), -SIDES)
    # A leg drawn up lifts the hip on its side.
    drawn_up = stance.heading_deg[:, LEGS, 0].sum(1)
    stance.roll_deg = 180 - (rng.normal(0, 5, count) + 0.35 * drawn_up).clip(-38, 38)
    stance.reach_mm = rng.normal(35, 15, (count, 1)) + rng.normal(0, 7, (count, 2))
    stance.splay_deg = rng.normal(0, 25, (count, 2))
    stance.point_deg = rng.uniform(45, 80, (count, 2))
    stance.nod_deg *= 1.6
    # The head is turned to either side, which a mat cannot tell apart.
    stance.head_turn_deg = 75 * np.tanh(4 * rng.spawn(1)[0].standard_normal(count))
    stance.effort[:, :3] *= 1.5
    stance.leg_pillow = chance(rng, 0.06, count) * 0.6
    stance.lean[:, :2] = chance(rng, 0.2, (count, 1)) * rng.uniform(0, 0.05, (count, 1))
    return stance


def _upright(body: Body, grid: Grid, rng: Rng, legs: tuple[Habit, ...]) -> Stance:
    count = len(body)
    stance = _lying(body, grid, rng)
    stance.pitch_deg = rng.normal(85, 14, count).clip(50, 115)
    stance.roll_deg = rng.normal(0, 4, count).clip(-12, 12)
    _set(stance, ARMS, _draw(_SITTING_ARMS, count, rng, alike=0.6))
    _set(stance, LEGS, _draw(legs, count, rng, alike=0.8))
    # An arm props the trunk close to the hip, however high the shoulder is.
    stance.lift_mm[:, ARMS, 0] *= (body.trunk_mm / 528)[:, None]
    stance.lean[:, 2:] = rng.uniform(0.01, 0.07, (count, 2)) * (stance.lift_mm[:, ARMS, 1] == 0)
    return stance


def sitting(body: Body, grid: Grid, rng: Rng) -> Stance:
    """Sitting up in the bed, with the trunk off the mattress."""
    stance = _upright(body, grid, rng, _SITTING_LEGS)
    stance.y_mm += rng.normal(-50, 110, len(body))
    stance.yaw_deg = (stance.yaw_deg * 2).clip(-35, 35)
    return stance


def left_edge(body: Body, grid: Grid, rng: Rng) -> Stance:
    """Sitting on the edge by the higher columns, with the feet hanging or on the floor."""
    count = len(body)
    stance = _upright(body, grid, rng, _EDGE_LEGS)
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
    stance.x_mm += 260 * np.sign(edge.yaw_deg)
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
    posture: Posture, body: Body, grid: Grid, rng: Rng, tilted: bool = False
) -> Stance:
    """One way of taking up this posture for each body. `tilted` applies to left and right."""
    sided = posture in (Posture.LEFT, Posture.RIGHT)
    stance = (left_tilt if sided and tilted else _MAKERS[posture])(body, grid, rng)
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
