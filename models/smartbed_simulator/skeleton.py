"""Where a stance puts the bones, before the body has sunk into the mattress."""

from dataclasses import dataclass

import numpy as np

from smartbed_simulator.anatomy import ARMS, LEGS, SIDES, Body
from smartbed_simulator.batch import Floats, ramp
from smartbed_simulator.stance import Stance

# The points that sink on their own: these four, then each limb's middle joint and far joint.
PELVIS, WAIST, CHEST, HEAD = range(4)
LIMB_NODES = np.arange(4, 12).reshape(4, 2)
NODES = 12
ROOT_NODES = np.array([CHEST, CHEST, PELVIS, PELVIS])
WAIST_AT = 0.42
"""How far up the trunk the waist is."""

UP = np.array([0.0, 0.0, 1.0])
_USUAL_SINK_MM = 42.0
_LIMB_REST_MM = np.array([[22.0, 16.0], [22.0, 16.0], [45.0, 40.0], [45.0, 40.0]])
PILLOW_MM = 70.0
TROCHANTER_MM = 140.0
"""From the reference body's middle line to the middle of each greater trochanter."""


@dataclass
class Skeleton:
    """Places (..., 3) in millimetres, one row for each frame."""

    nodes: Floats
    """(N, NODES, 3)"""
    axes: Floats
    """(N, 3, 3, 3): at the pelvis, waist and chest, the body's left, downward and front axes."""
    head_axes: Floats
    """(N, 3, 3)"""
    roots: Floats
    """(N, 4, 3): the shoulders and hips."""
    trochanters: Floats
    """(N, 2, 3). These are the hip keypoints, being the part of the hip that bears weight."""
    held: Floats
    """(N, NODES): 1 where the point is held clear of the mattress, 0 where it rests on it."""

    @property
    def limbs(self) -> Floats:
        """(N, 4, 3, 3): each limb's three joints."""
        return np.concatenate([self.roots[:, :, None], self.nodes[:, LIMB_NODES]], 2)

    def joints(self, sunk_mm: Floats) -> Floats:
        """(N, 14, 3) in JOINTS order, once each node has sunk by (N, NODES)."""
        nodes = self.nodes - sunk_mm[..., None] * UP
        roots = self.roots - sunk_mm[:, ROOT_NODES, None] * UP
        neck = 0.93 * roots[:, ARMS].mean(1) + 0.07 * nodes[:, HEAD]
        arms, legs = nodes[:, LIMB_NODES[ARMS].T.ravel()], nodes[:, LIMB_NODES[LEGS].T.ravel()]
        hips = self.trochanters - sunk_mm[:, PELVIS, None, None] * UP
        parts = [nodes[:, [HEAD]], neck[:, None], roots[:, ARMS], arms, hips, legs]
        return np.concatenate(parts, 1)


def heading(degrees: Floats) -> Floats:
    """Level unit vectors (..., 3): 0 is towards the foot end, 90 towards the higher columns."""
    angle = np.radians(degrees)
    return np.stack([np.sin(angle), np.cos(angle), np.zeros_like(angle)], -1)


def body_axes(yaw_deg: Floats, pitch_deg: Floats, roll_deg: Floats) -> Floats:
    """(..., 3, 3): the left, downward and front axes of a part that is turned like this."""
    pitch, roll = np.radians(pitch_deg)[..., None], np.radians(roll_deg)[..., None]
    along, across = heading(yaw_deg), heading(yaw_deg + 90)
    down = along * np.cos(pitch) - UP * np.sin(pitch)
    front = UP * np.cos(pitch) + along * np.sin(pitch)
    left = across * np.cos(roll) - front * np.sin(roll)
    return np.stack([left, down, across * np.sin(roll) + front * np.cos(roll)], -2)


def _hoists_mm(stance: Stance) -> Floats:
    """(N, 4), from pelvis to head. The spine sags between the two."""
    return np.asarray(stance.hoist_mm @ [[1, 0.3, 0, 0], [0, 0.7, 1, 1]])


def _spine(body: Body, stance: Stance) -> tuple[Floats, Floats]:
    """The four nodes from pelvis to head, and the trunk's axes."""
    roll_deg = stance.roll_deg[:, None] + stance.twist_deg[:, None] * [-0.5, 0, 0.5]
    yaw_deg = stance.yaw_deg[:, None] - stance.curl_deg[:, None] * [-0.4, 0.2, 0.8]
    axes = body_axes(yaw_deg, stance.pitch_deg[:, None] * [0.8, 0.95, 1.05], roll_deg)
    width_mm = np.stack([182 * body.hip_width, 168 * body.hip_width, 176 * body.chest_width], 1)
    roll = np.radians(roll_deg)
    rest_mm = np.hypot(width_mm * np.sin(roll), 105 * body.trunk_depth[:, None] * np.cos(roll))
    rest_mm -= _USUAL_SINK_MM
    # A raised bed head makes a corner, round which the mat is longer than the back that bridges it.
    corner_mm = 150 * (stance.bed_head_deg / 60) * (1 + 0.25 * body.quirks[:, 17].clip(-2, 2))
    lower_mm = body.trunk_mm * WAIST_AT + corner_mm
    y_mm = stance.y_mm + stance.slid_mm + 0.55 * corner_mm
    pelvis = np.stack([stance.x_mm, y_mm, rest_mm[:, 0]], 1)
    waist = pelvis - axes[:, :2, 1].mean(1) * lower_mm[:, None]
    chest = waist - axes[:, 1:, 1].mean(1) * (body.trunk_mm * (1 - WAIST_AT))[:, None]
    chest[:, 2] += rest_mm[:, 2] - rest_mm[:, 0]
    neck = body_axes(yaw_deg[:, 2] - stance.nod_deg, stance.pitch_deg * 1.1, roll_deg[:, 2])[:, 1]
    head = chest - neck * body.neck_mm[:, None]
    lying = 1 - ramp(stance.pitch_deg, 0, 25)
    head[:, 2] += lying * (65 + PILLOW_MM * stance.pillow - rest_mm[:, 2])
    return np.stack([pelvis, waist, chest, head], 1) + _hoists_mm(stance)[..., None] * UP, axes


def hanging(stance: Stance) -> Floats:
    """(N, 2): 1 for a shin that hangs below the mattress's top, and so cannot press on it."""
    return ramp(-stance.lift_mm[:, LEGS, 1], 0, 60)


def _roots(body: Body, stance: Stance, spine: Floats, axes: Floats) -> Floats:
    left, down, front = (axes[:, 2, None, axis] for axis in range(3))
    overhead = ramp(np.abs(stance.heading_deg[:, ARMS, 0]), 60, 160)
    half_mm = 172 * (body.chest_width**0.7 * body.scale**0.4)[:, None] - 18 * overhead
    shoulders = (
        spine[:, CHEST, None]
        + left * (SIDES * half_mm)[..., None]
        - down * (stance.shrug_mm + 30 * overhead)[..., None]
        + front * stance.reach_mm[..., None]
    )
    # The shoulder that is lain on gives way.
    shoulders[..., 2] = np.maximum(shoulders[..., 2], -6 + 11 * body.quirks[:, :1])
    hip_mm = SIDES * 95 * (body.hip_width**0.7 * body.scale**0.3)[:, None]
    hips = spine[:, PELVIS, None] + axes[:, 0, None, 0] * hip_mm[..., None]
    return np.concatenate([shoulders, hips], 1)


def place(body: Body, stance: Stance, bed_half_width_mm: Floats) -> Skeleton:
    """The skeleton of each body in its stance."""
    spine, axes = _spine(body, stance)
    roots = _roots(body, stance, spine, axes)
    rest_mm = _LIMB_REST_MM * body.limb_girth.repeat(2, 1)[..., None]
    wanted_mm = rest_mm + stance.lift_mm
    wanted_mm[:, LEGS] += stance.leg_pillow[..., None] * [110, 100]
    wanted_mm[:, LEGS, 0] += 120 * stance.knee_bolster[:, None]
    directions = heading(stance.heading_deg + stance.yaw_deg[:, None, None])
    ends, start = [], roots
    for bone in range(2):
        length = body.bones_mm[..., bone]
        rise = (wanted_mm[..., bone] - start[..., 2]).clip(-0.97 * length, 0.97 * length)
        run = np.sqrt(length**2 - rise**2)
        start = start + directions[:, :, bone] * run[..., None] + UP * rise[..., None]
        ends.append(start)
    limbs = np.stack(ends, 2)
    overhang_mm = np.abs(limbs[..., 0]) - bed_half_width_mm[:, None, None]
    overhanging = ramp(overhang_mm, -50, 10)
    overhanging[:, LEGS, 0] *= 1 - stance.on_thighs[:, None]
    overhanging[:, LEGS, 1] = np.maximum(overhanging[:, LEGS, 1], hanging(stance))
    limbs_held = np.maximum(ramp(limbs[..., 2] - rest_mm, 15, 85), overhanging)
    spine_held = ramp(
        stance.pitch_deg[:, None], np.array([999, 8, 2, 0]), np.array([1e4, 30, 18, 8])
    )
    spine_held = np.maximum(spine_held, ramp(_hoists_mm(stance), 0, 60))
    outwards_mm = SIDES * TROCHANTER_MM * body.hip_width[:, None]
    return Skeleton(
        nodes=np.concatenate([spine, limbs.reshape(-1, 8, 3)], 1),
        axes=axes,
        head_axes=body_axes(
            stance.yaw_deg,
            stance.pitch_deg,
            stance.roll_deg + stance.twist_deg / 2 + stance.head_turn_deg,
        ),
        roots=roots,
        trochanters=spine[:, PELVIS, None] + axes[:, 0, None, 0] * outwards_mm[..., None],
        held=np.concatenate([spine_held, limbs_held.reshape(-1, 8)], 1),
    )
