"""What stays the same about a patient: size, shape and missing limbs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from smartbed_simulator.batch import Batch, Floats, Rng, chance, log_uniform

# Limbs are in the order left arm, right arm, left leg, right leg.
ARMS = slice(0, 2)
LEGS = slice(2, 4)
SIDES = np.array([1.0, -1.0])
"""Left, then right, along the body's own left axis."""

REFERENCE_HEIGHT_MM = 1750.0
REFERENCE_WEIGHT_KG = 72.0
_REFERENCE_BONES_MM = np.array([[300.0, 255.0], [300.0, 255.0], [415.0, 405.0], [415.0, 405.0]])
QUIRKS = 96
_SMALL_SHARE = 0.07


@dataclass
class Body(Batch):
    """Bodies, one to a row."""

    height_mm: Floats
    weight_kg: Floats
    female: Floats
    """0 for a typical man's shape, 1 for a typical woman's."""
    trunk_mm: Floats
    """From the hip joints to the shoulder joints."""
    neck_mm: Floats
    """From the shoulder joints to the middle of the head."""
    bones_mm: Floats
    """(N, 4, 2): each limb's upper and lower bone."""
    limb_kept: Floats
    """(N, 4): 2 for a whole limb, 1 for one that ends at the elbow or knee."""
    chest_width: Floats
    """This and the next three are relative to the reference body."""
    hip_width: Floats
    trunk_depth: Floats
    limb_girth: Floats
    """(N, 2): arms, legs."""
    lordosis_mm: Floats
    bony: Floats
    """0 where flesh hides the bones, up to about 1.5."""
    flattening: Floats
    """How far the flesh flattens where it is lain on: 0 keeps it round."""
    quirks: Floats
    """(N, QUIRKS) standard normal values that make each part differ a little from the rule."""

    @property
    def scale(self) -> Floats:
        """Height relative to the reference body."""
        return self.height_mm / REFERENCE_HEIGHT_MM

    @property
    def joints_kept(self) -> NDArray[np.bool_]:
        """(N, 4, 2): whether each limb has its middle joint, and its far one."""
        return self.limb_kept[..., None] >= [1, 2]


def random_bodies(count: int, rng: Rng, amputees: float = 0.04) -> Body:
    """Adults of 130 to 200 cm and 28 to 160 kg; a share of them lack part of a limb."""
    woman = chance(rng, 0.5, count)
    height_mm = np.where(
        chance(rng, 0.2, count),
        rng.uniform(1450, 2000, count),
        rng.normal(np.where(woman, 1650, 1770), 75).clip(1450, 2000),
    )
    build = rng.spawn(1)[0]
    small = chance(build, _SMALL_SHARE, count)
    height_mm = np.where(small, build.uniform(1300, 1480, count), height_mm)
    flattening = build.uniform(-0.1, 0.7, count).clip(0)
    bmi = np.where(
        chance(rng, 0.2, count), log_uniform(rng, 16, 50, count), rng.lognormal(3.18, 0.16, count)
    )
    weight_kg = (bmi * (height_mm / 1000) ** 2).clip(28, 160)
    scale = height_mm / REFERENCE_HEIGHT_MM
    girth = np.sqrt(weight_kg / REFERENCE_WEIGHT_KG / scale)
    female = rng.normal(woman, 0.2).clip(-0.2, 1.2)

    def spread(deviation: float, *shape: int) -> Floats:
        return rng.lognormal(0, deviation, (count, *shape))

    limb_kept = np.full((count, 4), 2.0)
    lost = np.flatnonzero(chance(rng, amputees, count))
    limb_kept[lost, rng.choice(4, len(lost), p=[0.1, 0.1, 0.4, 0.4])] = rng.uniform(
        0.5, 1.6, len(lost)
    )
    both_legs = lost[chance(rng, 0.15, len(lost))]
    limb_kept[both_legs, LEGS] = rng.uniform(0.6, 1.6, (len(both_legs), 2))
    return Body(
        height_mm=height_mm,
        weight_kg=weight_kg,
        female=female,
        trunk_mm=528 * scale * spread(0.045),
        neck_mm=205 * scale * spread(0.08),
        bones_mm=_REFERENCE_BONES_MM * scale[:, None, None] * spread(0.03, 2, 1).repeat(2, 1),
        limb_kept=limb_kept,
        chest_width=girth**0.7 * (1.04 - 0.09 * female) * spread(0.05),
        hip_width=girth**0.8 * (0.98 + 0.09 * female) * spread(0.05),
        trunk_depth=girth**1.15 * spread(0.06),
        limb_girth=0.96 * girth[:, None] ** 0.9 * spread(0.09, 2),
        lordosis_mm=rng.uniform(-15, 21, count),
        bony=(rng.uniform(0.1, 1.3, count) / girth**2).clip(0, 1.5) * (1 - flattening),
        flattening=flattening,
        quirks=rng.standard_normal((count, QUIRKS)),
    )
