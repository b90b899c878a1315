"""Where the body's weight goes: to the parts that rest on the mattress, or through a support."""

import numpy as np

from smartbed_core.regions import Region
from smartbed_simulator.anatomy import LEGS, REFERENCE_WEIGHT_KG, Body
from smartbed_simulator.batch import Floats, ramp
from smartbed_simulator.bedding import GRAVITY, OBJECTS, Bedding, pad
from smartbed_simulator.skeleton import (
    CHEST,
    HEAD,
    LIMB_NODES,
    NODES,
    PELVIS,
    ROOT_NODES,
    WAIST,
    Skeleton,
    heading,
)
from smartbed_simulator.stance import Stance

# Each node's share of the weight, with half of every bone that ends there.
_SHARES = np.array([0.235, 0.18, 0.225, 0.08, *[0.027, 0.015] * 2, *[0.068, 0.034] * 2])
_TRUNK = slice(PELVIS, CHEST + 1)
_ARM_NODES, _LEG_NODES = LIMB_NODES[:2].ravel(), LIMB_NODES[2:].ravel()
_KNEES, _ANKLES = LIMB_NODES[LEGS].T
PAD_REGIONS = np.array(
    [
        *[Region.HEAD] * 2,
        *[Region.SUPPORT] * 3,
        Region.LEFT_LOWER_LEG,
        Region.RIGHT_LOWER_LEG,
        *[Region.NOT_PATIENT] * OBJECTS,
    ]
)
"""Whose weight each of the pads from `distribute` carries."""


def _bearers() -> tuple[Floats, Floats, Floats]:
    """How readily each node (row) passes its weight to each other.

    The three are for any stance, for legs that are stacked, and for a trunk that is hoisted.
    """
    always, stacked, hoisted = np.zeros((3, NODES, NODES))
    always[:, PELVIS] = 0.02
    always[HEAD, CHEST] = always[CHEST, WAIST] = always[WAIST, PELVIS] = 1
    always[_ARM_NODES, _TRUNK] = 1
    for root, (middle, end) in zip(ROOT_NODES, LIMB_NODES, strict=True):
        always[middle, [root, end]] = always[end, [root, middle]] = 1
    always[_KNEES, PELVIS] = 2
    always[_ANKLES, _ANKLES[::-1]] = 1
    stacked[_KNEES, _KNEES[::-1]] = 1
    hoisted[PELVIS:CHEST, [CHEST, *_LEG_NODES]] = 1
    hoisted[WAIST : HEAD + 1, _ARM_NODES] = 1
    return always, stacked, hoisted


_ALWAYS, _STACKED, _HOISTED = _bearers()


def _own_weights(body: Body, stance: Stance) -> Floats:
    shares = _SHARES * np.exp(stance.effort)
    shares[:, PELVIS] *= 1 + 0.12 * body.female
    shares[:, HEAD] *= REFERENCE_WEIGHT_KG / body.weight_kg
    shares[:, 4:] *= ramp(body.limb_kept[..., None], np.array([0, 1]), np.array([1.5, 2])).reshape(
        -1, 8
    )
    shares /= shares.sum(1, keepdims=True)
    # What a raised bed head does not carry slides down to the seat.
    slide = 1 - np.cos(np.radians(stance.bed_head_deg)) ** 1.5
    upper = [WAIST, CHEST, HEAD, *_ARM_NODES]
    slid = shares[:, upper] * slide[:, None]
    shares[:, upper] -= slid
    # Someone who has slid down lies in the bed's corner with the small of the back.
    slumped = 0.4 * ramp(stance.slid_mm, 0, 250)
    shares[:, PELVIS] += 0.9 * slid.sum(1) * (1 - slumped)
    shares[:, WAIST] += 0.9 * slid.sum(1) * slumped
    shares[:, :4] *= 1 - (stance.lean.sum(1) / shares[:, :4].sum(1))[:, None]
    shares[:, LIMB_NODES[:2].T.ravel()] += stance.lean
    weights: Floats = shares * (body.weight_kg * GRAVITY * (1 - stance.standing))[:, None]
    return weights


def _pass_on(weights: Floats, body: Body, stance: Stance, skeleton: Skeleton) -> Floats:
    """Give the weight of each held part to the resting parts nearest below it."""
    plan = skeleton.nodes[..., 0] + 1j * skeleton.nodes[..., 1]
    distance_mm = np.abs(plan[:, :, None] - plan[:, None])
    resting = 1 - skeleton.held
    resting[:, 4:] *= body.joints_kept.reshape(-1, 8)
    on_side = np.sin(np.radians(stance.roll_deg))[:, None, None] ** 2
    hoisted = ramp(stance.hoist_mm.max(1), 0, 30)[:, None, None]
    bearers = _ALWAYS + _STACKED * on_side + _HOISTED * hoisted
    bearers = bearers * (resting[:, None] + 1e-6) / (distance_mm + 60) ** 2
    bearers /= bearers.sum(2, keepdims=True)
    passed: Floats = np.einsum("ni,nij->nj", weights * (1 - resting), bearers)
    return weights * resting + passed


def _pillow(stance: Stance, bedding: Bedding, head: Floats, force_n: Floats) -> list[Floats]:
    size, shift, softness, focus, weight = bedding.pillow_shape.T
    focus = 0.2 + 0.7 * focus
    spread_mm = 75 + 70 * softness
    lying = 1 - ramp(stance.pitch_deg, 0, 18)
    own_n = (3 + 22 * weight**2) * stance.pillow * lying
    return [
        pad(head[:, 0], head[:, 1], 1.2 * spread_mm, spread_mm, 0, force_n * focus),
        pad(
            0.5 * head[:, 0] + 160 * (shift - 0.5),
            head[:, 1] - 40,
            200 + 130 * size,
            130 + 50 * size,
            0,
            force_n * (1 - focus) + own_n,
            square=0.7,
        ),
    ]


def _wedges(stance: Stance, bedding: Bedding, waist: Floats, force_n: Floats) -> list[Floats]:
    """One support behind the back, and often a second behind the thighs."""
    width, length, shift, slope, second, square = bedding.wedge_shape.T
    side = np.tanh(stance.trunk_roll_deg / 5)
    half_width_mm, half_length_mm = 130 + 110 * width, 230 + 130 * length
    behind = heading(stance.yaw_deg - 90) * (side * (half_width_mm - 10))[:, None]
    along = heading(stance.yaw_deg)
    back = waist + behind + along * (170 * shift - 110)[:, None]
    thighs = back + along * (2 * half_length_mm - 20)[:, None]
    share = (second - 0.45).clip(0) * 0.6
    # Under its thin end, the wedge passes the load on almost unspread.
    close = waist + 0.5 * behind
    thin_end = pad(close[:, 0], close[:, 1], 130, 420, stance.yaw_deg, force_n * 0.4 * slope)
    force_n = force_n * (1 - 0.4 * slope)
    return [thin_end] + [
        pad(
            centre[:, 0],
            centre[:, 1],
            half_width_mm,
            half_length_mm * stretch,
            stance.yaw_deg,
            force_n * part,
            square=0.4 + 0.6 * square**0.5,
            slope=side * (0.9 * slope - 0.1),
        )
        for centre, part, stretch in ((back, 1 - share, 1.0), (thighs, share, 0.85))
    ]


def _leg_pillows(
    stance: Stance, bedding: Bedding, skeleton: Skeleton, forces_n: Floats
) -> list[Floats]:
    """A patch under each leg. A firm pillow joins the two into its own oblong."""
    size, _, softness = bedding.pillow_shape.T[:3]
    down_shin = 0.4 * (1 - stance.knee_bolster)[:, None, None]
    knees = skeleton.nodes[:, _KNEES]
    centres = knees + down_shin * (skeleton.nodes[:, _ANKLES] - knees)
    half_length_mm = (150 + 70 * size) * (1 - 0.4 * stance.knee_bolster)
    return [
        pad(x, y, 100 + 70 * softness, half_length_mm, stance.yaw_deg, force_n, 0.9 * softness)
        for (x, y, _), force_n in zip(centres.transpose(1, 2, 0), forces_n.T, strict=True)
    ]


def distribute(
    body: Body, stance: Stance, bedding: Bedding, skeleton: Skeleton
) -> tuple[Floats, Floats]:
    """The force in newtons that sinks each node (N, NODES), and the pads (N, P, 8)."""
    weights = _own_weights(body, stance)
    cushioned = stance.leg_pillow[..., None] + stance.knee_bolster[:, None, None] * [1, 0.3]
    on_leg_pillows = weights[:, LIMB_NODES[LEGS]] * cushioned.clip(0, 1)
    weights[:, LIMB_NODES[LEGS]] -= on_leg_pillows
    weights = _pass_on(weights, body, stance, skeleton)
    on_pillow = weights[:, HEAD] * stance.pillow
    weights[:, HEAD] -= on_pillow
    on_wedge = weights[:, _TRUNK] * stance.wedge[:, None]
    weights[:, _TRUNK] -= on_wedge
    pads = [
        *_pillow(stance, bedding, skeleton.nodes[:, HEAD], on_pillow),
        *_wedges(stance, bedding, skeleton.nodes[:, WAIST], on_wedge.sum(1)),
        *_leg_pillows(stance, bedding, skeleton, on_leg_pillows.sum(2)),
    ]
    return weights, np.concatenate([np.stack(pads, 1), bedding.objects], 1)
