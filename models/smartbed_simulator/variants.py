"""Particular ways of taking up a posture, each made by changing a plain stance of it.

They are written for the left side, before any mirroring: the front faces the higher columns.
"""

from collections.abc import Callable
from enum import StrEnum

import numpy as np

from smartbed_core.mat import Grid
from smartbed_core.pose import Posture
from smartbed_simulator.anatomy import ARMS, LEGS, SIDES, Body
from smartbed_simulator.batch import Floats, Rng, chance
from smartbed_simulator.habits import Range
from smartbed_simulator.stance import Stance

_LEFT_ARM, _RIGHT_ARM, _LEFT_LEG, _RIGHT_LEG = range(4)


class Variant(StrEnum):
    """POSTURES_OF says which postures have each of these."""

    DEEP = "deep"
    """Far back from the edge, with both thighs on the bed."""
    PROPPED = "propped"
    """Up on one buttock, and a hand or an elbow."""
    BRIDGING = "bridging"
    ALL_FOURS = "all_fours"
    KNEE_UP = "knee_up"
    HALF_ON_SIDE = "half_on_side"
    ARM_UNDER_HEAD = "arm_under_head"
    SLID_DOWN = "slid_down"
    PILLOWS = "pillows"
    """Pillows and bolsters under the legs or the trunk."""


def _bend(stance: Stance, limb: int, upper: Range, fold: Range, rng: Rng) -> None:
    """Lay a limb on the bed, with this heading and this turn at its middle joint."""
    low, high = np.array([upper, fold]).T
    drawn = rng.uniform(low, high, (len(stance), 2))
    stance.heading_deg[:, limb], stance.lift_mm[:, limb] = drawn.cumsum(1), 0


def _sized(body: Body, low_mm: float, high_mm: float, rng: Rng) -> Floats:
    return body.scale * rng.uniform(low_mm, high_mm, len(body))


def _deep(stance: Stance, body: Body, grid: Grid, rng: Rng) -> None:
    count = len(body)
    stance.x_mm = grid.width_mm / 2 - _sized(body, 200, 470, rng)
    stance.on_thighs = rng.uniform(0.6, 1, count)
    stance.standing = rng.uniform(-0.1, 0.15, count).clip(0)
    stance.lift_mm[:, LEGS, 0] = rng.uniform(-25, 10, (count, 2))
    # Leaning forwards moves weight from the seat to the thighs.
    stance.effort[:, 8:] += rng.uniform(-0.5, 0.8, (count, 1))


def _propped(stance: Stance, body: Body, grid: Grid, rng: Rng) -> None:
    count = len(body)
    on_elbow = chance(rng, 0.35, count)
    stance.roll_deg = rng.uniform(20, 85, count)
    stance.pitch_deg = np.where(on_elbow, rng.uniform(22, 32, count), rng.uniform(35, 62, count))
    stance.yaw_deg = rng.normal(0, 12, count).clip(-35, 35)
    stance.curl_deg = rng.normal(10, 12, count)
    stance.reach_mm[:] = stance.lean[:] = 0
    _bend(stance, _LEFT_ARM, (0, 130), (-70, 10), rng)
    stance.x_mm -= rng.uniform(0, 130, count)
    shoulder_mm = body.trunk_mm * np.sin(np.radians(stance.pitch_deg))
    stance.lift_mm[:, _LEFT_ARM, 0] = ~on_elbow * rng.uniform(0.3, 0.45, count) * shoulder_mm
    stance.lean[np.arange(count), np.where(on_elbow, 0, 2)] = rng.uniform(0.08, 0.3, count)
    stance.lift_mm[:, _RIGHT_ARM] = shoulder_mm[:, None] * [0.8, 0.6] + 100
    for leg in (_LEFT_LEG, _RIGHT_LEG):
        _bend(stance, leg, (0, 65), (-100, -10), rng)
    # The legs are often swung round in the air, which leaves the whole weight on two patches.
    swung = chance(rng, 0.45, (count, 1)) | chance(rng, 0.4, (count, 2)) & [False, True]
    stance.lift_mm[:, LEGS] = swung[..., None] * rng.uniform([130, 90], [300, 220], (count, 2, 2))


def _bridging(stance: Stance, body: Body, grid: Grid, rng: Rng) -> None:
    count = len(body)
    stance.hoist_mm[:, 0] = _sized(body, 100, 200, rng)
    stance.heading_deg[:, LEGS] = rng.uniform([0, -10], [18, 8], (count, 2, 2)) * SIDES[:, None]
    stance.lift_mm[:, LEGS] = _sized(body, 290, 385, rng)[:, None, None] * [1, 0]
    stance.heading_deg[:, ARMS, 0] = rng.uniform(8, 40, (count, 2)) * SIDES
    stance.lift_mm[:, ARMS, 0] = stance.leg_pillow[:] = 0
    stance.lean[:, :2] = rng.uniform(0, 0.08, (count, 1))
    stance.splay_deg *= 0.2
    stance.planted[:] = 1
    stance.bed_head_deg = stance.bed_head_deg.clip(0, 30)


def _all_fours(stance: Stance, body: Body, grid: Grid, rng: Rng) -> None:
    stance.hoist_mm = np.stack([_sized(body, 220, 350, rng), _sized(body, 170, 240, rng)], 1)
    for arm, leg, outwards in ((_LEFT_ARM, _LEFT_LEG, -1), (_RIGHT_ARM, _RIGHT_LEG, 1)):
        _bend(stance, arm, (50, 130), (40, 90), rng)
        _bend(stance, leg, (0, 25), (-20, 0), rng)
        stance.heading_deg[:, [arm, leg]] *= outwards
    stance.roll_deg = rng.normal(180, 5, len(body))
    stance.leg_pillow[:] = stance.lean[:] = 0


def _knee_up(stance: Stance, body: Body, grid: Grid, rng: Rng) -> None:
    _bend(stance, _RIGHT_LEG, (35, 95), (-120, -50), rng)
    _bend(stance, _LEFT_LEG, (-6, 12), (-18, 4), rng)
    stance.roll_deg = rng.uniform(150, 178, len(body))
    # The chest stays flatter than the hips, and the knee takes some of their weight.
    stance.twist_deg = (180 - stance.roll_deg) * rng.uniform(0, 1, len(body))
    stance.effort[:, 10] += rng.uniform(0, 0.7, len(body))
    stance.x_mm -= rng.uniform(0, 110, len(body))
    stance.leg_pillow[:] = 0


def _half_on_side(stance: Stance, body: Body, grid: Grid, rng: Rng) -> None:
    _knee_up(stance, body, grid, rng)
    stance.roll_deg = rng.uniform(138, 155, len(body))
    stance.head_turn_deg = 95 - stance.roll_deg
    _bend(stance, _RIGHT_ARM, (40, 120), (50, 125), rng)
    _bend(stance, _LEFT_ARM, (-25, 0), (-10, 25), rng)
    overhead = chance(rng, 0.45, len(body))
    stance.heading_deg[overhead, _LEFT_ARM] = rng.uniform(
        [-175, -270], [-120, -180], (overhead.sum(), 2)
    )


def _arm_under_head(stance: Stance, body: Body, grid: Grid, rng: Rng) -> None:
    _bend(stance, _RIGHT_ARM, (115, 160), (100, 140), rng)
    both = chance(rng, 0.5, len(body))
    stance.heading_deg[both, _LEFT_ARM] = -stance.heading_deg[both, _RIGHT_ARM]
    stance.lift_mm[both, _LEFT_ARM] = 0
    # The forearm carries the head.
    stance.effort[:, 3] -= rng.uniform(0.5, 2, len(body))
    stance.effort[:, 6:8] += 0.6
    stance.effort[both, 4:6] += 0.6


def _slid_down(stance: Stance, body: Body, grid: Grid, rng: Rng) -> None:
    count = len(body)
    stance.slid_mm = rng.uniform(80, 330, count)
    most_deg = np.where(np.abs(stance.roll_deg) < 15, 55, 30)
    stance.bed_head_deg = chance(rng, 0.7, count) * rng.uniform(15, most_deg)


def _pillows(stance: Stance, body: Body, grid: Grid, rng: Rng) -> None:
    count = len(body)
    on_back, on_front = np.abs(stance.roll_deg) < 15, np.abs(stance.roll_deg) > 135
    under_trunk = chance(rng, np.where(on_front, 0.75, 0.2)[:, None], (count, 2))
    stance.bolster_mm = under_trunk * rng.uniform(12, 45, (count, 2))
    kind = rng.random(count)
    stance.heading_deg[on_back, LEGS] = stance.heading_deg[on_back, LEGS].clip(-10, 10)
    stance.lift_mm[on_back, LEGS] = stance.leg_pillow[:] = 0
    stance.splay_deg[on_back] = stance.splay_deg[on_back].clip(0, 45)
    stance.knee_bolster = 1.0 * (on_back & (kind < 0.35))
    stance.leg_pillow[on_back & (kind > 0.5) | on_front & (kind > 0.4)] = 1
    # One heel alone is floated, or on a side the upper leg has the pillow.
    one_leg = on_back & (kind >= 0.35) & (kind <= 0.5) | ~on_back & ~on_front
    stance.leg_pillow[one_leg, 1], stance.lift_mm[one_leg, _RIGHT_LEG] = 1, 0
    stance.pillow[:] = 1


_FACE_UP = (Posture.SUPINE, Posture.LEFT, Posture.RIGHT)
_CHANGES: dict[Variant, tuple[Callable[[Stance, Body, Grid, Rng], None], tuple[Posture, ...]]] = {
    Variant.DEEP: (_deep, (Posture.EDGE,)),
    Variant.PROPPED: (_propped, (Posture.SITTING,)),
    Variant.BRIDGING: (_bridging, (Posture.SUPINE,)),
    Variant.ALL_FOURS: (_all_fours, (Posture.PRONE,)),
    Variant.KNEE_UP: (_knee_up, (Posture.PRONE,)),
    Variant.HALF_ON_SIDE: (_half_on_side, (Posture.PRONE,)),
    Variant.ARM_UNDER_HEAD: (_arm_under_head, (Posture.PRONE,)),
    Variant.SLID_DOWN: (_slid_down, _FACE_UP),
    Variant.PILLOWS: (_pillows, (*_FACE_UP, Posture.PRONE)),
}
POSTURES_OF = {variant: postures for variant, (_, postures) in _CHANGES.items()}
_BRIEF = (Variant.PROPPED, Variant.BRIDGING, Variant.ALL_FOURS)


def lasting_variant(posture: Posture, share: float, rng: Rng) -> Variant | None:
    """With this probability, a variant in which someone could rest in the posture."""
    choices = [each for each in Variant if posture in POSTURES_OF[each] and each not in _BRIEF]
    return choices[rng.integers(len(choices))] if choices and rng.random() < share else None


def vary(variant: Variant, stance: Stance, body: Body, grid: Grid, rng: Rng) -> None:
    """Change plain stances of one of the variant's postures into that variant."""
    _CHANGES[variant][0](stance, body, grid, rng)
