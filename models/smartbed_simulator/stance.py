"""How a body lies at one moment, and which posture that is.

Lengths are in millimetres on the mat laid flat: x across from its centre line, y along from its
head end, and z above it. Any blend of two stances is a stance, which is how patients move.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from smartbed_core.pose import POSTURES, Posture
from smartbed_simulator.batch import Batch, Floats

SUPINE_BELOW_DEG = 15.0
PRONE_FROM_DEG = 135.0
SITTING_FROM_DEG = 18.0
"""At this pitch the back has left the mattress."""
EDGE_FROM_DEG = 50.0
GONE_FROM = 0.9
_SIDED = ("shrug_mm", "reach_mm", "splay_deg", "point_deg", "leg_pillow")
_SIGNED = ("x_mm", "yaw_deg", "roll_deg", "twist_deg", "curl_deg", "nod_deg", "head_turn_deg")


@dataclass
class Stance(Batch):
    """Stances, one to a row."""

    x_mm: Floats
    y_mm: Floats
    """The point between the hip joints."""
    yaw_deg: Floats
    """0 with the feet towards the foot end, 90 with them towards the higher columns."""
    roll_deg: Floats
    twist_deg: Floats
    """How much further the chest is rolled than the pelvis."""
    pitch_deg: Floats
    """How far the trunk is raised off the mattress."""
    curl_deg: Floats
    """The spine's bend in the plane of the bed, with the chest towards the higher columns."""
    nod_deg: Floats
    """The neck's bend, likewise."""
    head_turn_deg: Floats
    """How much further the head is rolled than the chest."""
    shrug_mm: Floats
    """(N, 2): each shoulder's shift towards the head."""
    reach_mm: Floats
    """(N, 2): each shoulder's shift to the front."""
    heading_deg: Floats
    """(N, 4, 2): where each bone points in the plane of the bed, added to `yaw_deg`."""
    lift_mm: Floats
    """(N, 4, 2): how far each bone's far end is held above its place of rest."""
    splay_deg: Floats
    """(N, 2): each leg's outward turn about its own length."""
    point_deg: Floats
    """(N, 2): how far each foot is pointed."""
    planted: Floats
    """1 where the sole is flat under a raised knee, 0 where only the heel is down."""
    lean: Floats
    """(N, 4): the share of the body's weight propped on each elbow, then each hand."""
    effort: Floats
    """(N, 12): the logarithm of a factor on each part's weight, for muscle tone."""
    standing: Floats
    """The share of the weight that is on the floor."""
    bed_head_deg: Floats
    pillow: Floats
    """The share of the head's weight that a pillow spreads."""
    wedge: Floats
    """The share of the trunk's weight on a wedge that lies on the mat behind the back."""
    leg_pillow: Floats
    """(N, 2): the share of each leg's weight on a pillow under its calf."""
    knee_bolster: Floats
    """1 with a bolster under both knees, which leaves the heels down."""
    bolster_mm: Floats
    """(N, 2): how thick a pillow under the pelvis is when pressed, and one under the chest."""
    hoist_mm: Floats
    """(N, 2): how far the limbs hold the pelvis, and the chest, above the mattress."""
    on_thighs: Floats
    """1 where the thighs carry the legs that hang over the edge, 0 where the floor does."""
    slid_mm: Floats
    """How far the body has slid towards the foot end, from `y_mm` and from the bed's hinge."""

    @classmethod
    def flat(cls, count: int) -> "Stance":
        """Stances with every value 0, to be filled in."""
        shapes: dict[str, tuple[int, ...]] = dict.fromkeys(cls.__dataclass_fields__, ())
        shapes |= dict.fromkeys((*_SIDED, "bolster_mm", "hoist_mm"), (2,))
        shapes |= {"heading_deg": (4, 2), "lift_mm": (4, 2), "lean": (4,), "effort": (12,)}
        return cls(**{name: np.zeros((count, *shape)) for name, shape in shapes.items()})

    @property
    def trunk_roll_deg(self) -> Floats:
        """The roll, from -180 to 180."""
        return (self.roll_deg + 180) % 360 - 180

    @property
    def posture(self) -> NDArray[np.int64]:
        """Each row's index into POSTURES."""
        roll = self.trunk_roll_deg
        upright = self.pitch_deg >= SITTING_FROM_DEG
        rules = {
            Posture.EMPTY: self.standing >= GONE_FROM,
            Posture.EDGE: upright & (np.abs(self.yaw_deg) >= EDGE_FROM_DEG),
            Posture.SITTING: upright,
            Posture.PRONE: np.abs(roll) >= PRONE_FROM_DEG,
            Posture.LEFT: roll >= SUPINE_BELOW_DEG,
            Posture.RIGHT: roll <= -SUPINE_BELOW_DEG,
        }
        codes = [POSTURES.index(posture) for posture in rules]
        return np.select(list(rules.values()), codes, POSTURES.index(Posture.SUPINE))

    def mirror(self, rows: NDArray[np.bool_]) -> None:
        """Turn these rows into their mirror images."""
        for name in _SIGNED:
            getattr(self, name)[rows] *= -1
        self.heading_deg[rows] *= -1
        for name in _SIDED:
            getattr(self, name)[rows] = getattr(self, name)[rows][:, ::-1]
        for name in ("heading_deg", "lift_mm", "lean"):
            getattr(self, name)[rows] = getattr(self, name)[rows][:, [1, 0, 3, 2]]
