"""Where people put their arms and legs.

A limb's habit is a row of ranges: how common it is, the upper bone's heading, the lower bone's
turn from that heading, and the lift of each bone's far end. For a body on its back or front,
positive headings are outwards; on its side they are to the front.
"""

import numpy as np

from smartbed_simulator.anatomy import SIDES
from smartbed_simulator.batch import Floats, Rng, chance
from smartbed_simulator.stance import Stance

Range = tuple[float, float]
Habit = tuple[float, Range, Range, Range, Range]
_DOWN = (0.0, 0.0)

SUPINE_ARMS: tuple[Habit, ...] = (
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
SUPINE_LEGS: tuple[Habit, ...] = (
    (55, (-3, 9), (-5, 3), (0, 25), _DOWN),  # straight
    (11, (7, 26), (-10, 4), (0, 20), _DOWN),  # spread
    (14, (-3, 24), (-35, 3), (190, 375), _DOWN),  # knee raised
    (4, (-2, 16), (-18, 3), (50, 170), _DOWN),  # knee a little bent
    (9, (15, 58), (-115, -25), (0, 110), _DOWN),  # fallen outwards
    (2, (-12, -5), (-8, 0), (30, 90), (80, 120)),  # thrown over the other
    (1, (-8, 15), (-10, 5), (120, 380), (120, 420)),  # in the air
)
LOWER_ARM: tuple[Habit, ...] = (
    (45, (20, 80), (45, 135), _DOWN, (0, 30)),  # hand before the face
    (22, (12, 90), (0, 45), _DOWN, (0, 20)),  # out in front
    (12, (80, 150), (70, 140), _DOWN, (0, 60)),  # hand under the head
    (5, (120, 175), (0, 50), _DOWN, _DOWN),  # overhead
    (13, (10, 70), (20, 140), _DOWN, (90, 240)),  # forearm raised or hugged
    (3, (-25, 5), (-15, 25), _DOWN, _DOWN),  # trapped behind
)
UPPER_ARM: tuple[Habit, ...] = (
    (22, (-8, 20), (0, 60), (260, 350), (200, 330)),  # along the flank
    (35, (20, 80), (20, 115), (90, 240), (0, 20)),  # hand on the bed in front
    (20, (25, 85), (40, 125), (110, 260), (60, 160)),  # on the other arm
    (6, (35, 100), (40, 115), (20, 80), _DOWN),  # forearm on the bed
    (2, (-35, -5), (0, 40), (180, 300), (60, 250)),  # behind
)
PRONE_ARMS: tuple[Habit, ...] = (
    (35, (4, 28), (-22, 10), (0, 50), _DOWN),  # by the side
    (27, (55, 125), (60, 125), _DOWN, _DOWN),  # hand beside the head
    (24, (115, 160), (80, 135), _DOWN, (0, 30)),  # hand under the head
    (7, (15, 55), (115, 160), (0, 90), _DOWN),  # hand by the shoulder
    (7, (135, 180), (0, 50), _DOWN, _DOWN),  # overhead
)
PRONE_LEGS: tuple[Habit, ...] = (
    (72, (-2, 10), (-6, 3), _DOWN, (0, 25)),  # straight
    (11, (8, 24), (-14, 3), _DOWN, (0, 20)),  # spread
    (11, (20, 70), (-105, -25), _DOWN, _DOWN),  # drawn up
    (6, (-2, 15), (-25, 5), _DOWN, (70, 390)),  # foot raised
)
SITTING_ARMS: tuple[Habit, ...] = (
    (55, (5, 45), (-75, -30), (240, 300), (120, 220)),  # in the lap
    (45, (80, 160), (-70, -10), (170, 215), _DOWN),  # hand on the bed
)
SITTING_LEGS: tuple[Habit, ...] = (
    (55, (-2, 20), (-8, 3), (0, 40), _DOWN),  # straight
    (27, (0, 28), (-35, 0), (100, 340), _DOWN),  # knee raised
    (18, (25, 58), (-145, -60), (0, 140), _DOWN),  # cross-legged
)
EDGE_LEGS: tuple[Habit, ...] = ((1, (-2, 24), (-15, 5), (-25, 45), (-470, -380)),)


def draw_limbs(habits: tuple[Habit, ...], count: int, rng: Rng, alike: float = 0.0) -> Floats:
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


def set_limbs(stance: Stance, limbs: slice, drawn: Floats, outwards: Floats = SIDES) -> None:
    """Put a pair of limbs as `draw_limbs` drew them."""
    stance.heading_deg[:, limbs] = drawn[..., :2] * outwards[:, None]
    stance.lift_mm[:, limbs] = drawn[..., 2:]
