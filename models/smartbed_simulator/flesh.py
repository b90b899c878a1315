"""The body's surface, as overlapping ellipsoids hung on the skeleton."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from smartbed_simulator.anatomy import ARMS, LEGS, SIDES, Body
from smartbed_simulator.batch import Floats, ramp
from smartbed_simulator.skeleton import (
    CHEST,
    HEAD,
    LIMB_NODES,
    NODES,
    PELVIS,
    ROOT_NODES,
    TROCHANTER_MM,
    WAIST,
    WAIST_AT,
    Skeleton,
    body_axes,
)
from smartbed_simulator.stance import Stance

# The trunk in slices: how far up it, half width, depth behind and in front of the joints, and the
# depth of the groove along the middle of the back.
_SLICES = np.array(
    [
        [-0.06, 180, 115, 72, 14],
        [0.10, 182, 108, 90, 4],
        [0.27, 168, 96, 100, 2],
        [0.44, 156, 96, 104, 4],
        [0.61, 163, 102, 110, 4],
        [0.78, 174, 105, 110, 3],
        [0.95, 184, 101, 84, 2],
    ]
)
# Lumps on the trunk: how far up, to the left and to the front, three radii, and how bony.
_LUMPS = np.array(
    [
        [0.10, 0, -78, 54, 62, 36, 0.7],  # sacrum
        *([0.86, side * 100, -72, 62, 70, 34, 0.6] for side in SIDES),  # shoulder blades
        *([0.00, side * TROCHANTER_MM, -5, 46, 62, 55, 0.9] for side in SIDES),  # trochanters
        *([-0.13, side * 62, -35, 42, 48, 52, 0.8] for side in SIDES),  # sitting bones
        *([0.17, side * 112, 62, 32, 40, 32, 0.7] for side in SIDES),  # front of the hip bones
        *([0.75, side * 82, 68, 68, 72, 48, 0.0] for side in SIDES),  # breasts
        [0.34, 0, 35, 125, 140, 68, 0.0],  # belly
    ]
)
_BREASTS, _BELLY = slice(9, 11), 11
# Parts of a limb: how far along (1 is the elbow or knee), radius, half length, shift to the
# front, and how bony.
_ARM = np.array(
    [
        [0.02, 56, 68, 0, 0.7],
        [0.30, 47, 100, 0, 0],
        [0.55, 44, 100, 0, 0],
        [0.80, 39, 90, 0, 0],
        [1.00, 38, 42, 0, 1.5],
        [1.22, 40, 85, 0, 0],
        [1.48, 35, 85, 0, 0],
        [1.75, 29, 80, 0, 0],
        [1.98, 26, 50, 0, 0.4],
        [2.28, 32, 70, 0, 0],
    ]
)
_LEG = np.array(
    [
        [0.16, 88, 140, 0, 0],
        [0.36, 82, 150, 4, 0],
        [0.56, 73, 145, 7, 0],
        [0.76, 62, 125, 8, 0],
        [0.96, 52, 75, 7, 0.4],
        [1.00, 36, 44, 31, 1.5],
        [1.18, 52, 100, -6, 0],
        [1.34, 60, 115, -16, 0.1],
        [1.54, 50, 110, -11, 0],
        [1.74, 35, 95, -2, 0],
        [1.98, 35, 48, 0, 0.7],
    ]
)
# Parts of a foot: how far towards the toes and towards the sole, three radii, and how bony.
_FOOT = np.array([[-30, 38, 33, 38, 33, 2.0], [55, 35, 38, 80, 27, 0], [135, 42, 44, 55, 22, 0.6]])
_COVER_MM = 5.0
"""Sheets and the mattress's cover spread a contact by about this much."""


@dataclass
class Flesh:
    """Ellipsoids, (N, E, ...). Each sinks with a point between two of the skeleton's nodes."""

    centres: Floats
    axes: Floats
    radii: Floats
    """0 for a part that is missing."""
    hardness: Floats
    nodes: NDArray[np.int64]
    """(E, 2)"""
    shares: Floats
    """(E,): 0 at the first of its nodes, 1 at the second."""

    @property
    def feet(self) -> NDArray[np.intp]:
        """(2, 3): the ellipsoids of each foot's heel, middle and toes."""
        return np.flatnonzero(self.nodes[:, 0] == self.nodes[:, 1]).reshape(2, 3)

    @property
    def mix(self) -> Floats:
        """(E, NODES): how each ellipsoid follows the nodes."""
        first, second = np.eye(NODES)[self.nodes.T]
        return np.asarray(first + (second - first) * self.shares[:, None])


def _unit(vectors: Floats) -> Floats:
    lengths: Floats = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    return vectors / (lengths + 1e-6)


def _on_trunk(body: Body, skeleton: Skeleton, up: Floats, sizes: Floats, bony: Floats) -> Flesh:
    """Parts that are `up` the trunk; `sizes` (N, E, 5) is left, front and the three radii."""
    upper = up > WAIST_AT
    shares = np.where(upper, (up - WAIST_AT) / (1 - WAIST_AT), up / WAIST_AT)
    nodes = np.where(upper[:, None], [WAIST, CHEST], [PELVIS, WAIST])
    mix = np.zeros((len(up), 3))
    np.put_along_axis(mix, nodes, np.stack([1 - shares, shares], 1), 1)
    axes = (mix @ skeleton.axes.reshape(-1, 3, 9)).reshape(-1, len(up), 3, 3)
    centres = mix @ skeleton.nodes[:, :3]
    centres += axes[:, :, 0] * sizes[..., :1] + axes[:, :, 2] * sizes[..., 1:2]
    return Flesh(centres, axes, sizes[..., 2:], bony * body.bony[:, None], nodes, shares.clip(0, 1))


def _trunk_width(body: Body, up: Floats) -> Floats:
    chest = up.clip(0, 0.8) / 0.8
    return np.outer(body.hip_width, 1 - chest) + np.outer(body.chest_width, chest)


def _slices(body: Body, skeleton: Skeleton) -> Flesh:
    """Three ellipsoids abreast for each slice, which makes the back flatter than one would."""
    up, width, back, front, groove = _SLICES.T
    waist = np.exp(-(((up - 0.38) / 0.17) ** 2))
    depth = body.trunk_depth[:, None]
    width = (
        width
        * _trunk_width(body, up)
        * (1 + waist * (0.3 * (depth - 1) - 0.06 * body.female[:, None]))
    )
    back = back * depth - waist * body.lordosis_mm[:, None] + 3.5 * body.quirks[:, 1:8]
    front = front * depth + 6 * body.quirks[:, 8:15]
    groove = groove + 4 * body.quirks[:, 15:16]
    # Round the corner of a raised bed head, the small of the back covers more of the mat.
    lower_back_mm = np.linalg.norm(skeleton.nodes[:, WAIST] - skeleton.nodes[:, PELVIS], axis=1)
    stretch = (lower_back_mm / (WAIST_AT * body.trunk_mm))[:, None] ** np.array(
        [0, 0.5, 1, 0.5, 0, 0, 0]
    )
    length = 122 * body.scale[:, None] * stretch * [0.9, 1, 1, 1, 1, 1, 0.8]
    abreast = [
        np.stack([side * width, (front - rear) / 2, 0.53 * width, length, (front + rear) / 2], -1)
        for side, rear in ((0.47, back), (-0.47, back), (0.0, back - groove))
    ]
    return _on_trunk(body, skeleton, np.tile(up, 3), np.concatenate(abreast, 1), np.zeros(21))


def _lumps(body: Body, skeleton: Skeleton) -> Flesh:
    up = _LUMPS[:, 0]
    sizes = np.tile(_LUMPS[:, 1:6], (len(body), 1, 1))
    sizes[..., [0, 2]] *= _trunk_width(body, up)[..., None]
    sizes[..., [1, 4]] *= body.trunk_depth[:, None, None]
    sizes[:, _BREASTS, 1] += 18 * body.female[:, None]
    sizes[:, _BELLY, 1] += 45 * (body.trunk_depth - 1) + 9 * body.quirks[:, 16]
    return _on_trunk(body, skeleton, up, sizes, _LUMPS[:, 6])


def _head(body: Body, skeleton: Skeleton) -> Flesh:
    """The skull, the neck and the slope of the shoulders."""
    shares = np.array([1.0, 0.45, 0.1])
    chest, head = skeleton.nodes[:, CHEST, None], skeleton.nodes[:, HEAD, None]
    radii = np.array([[80.0, 100, 92], [55, 80, 55], [160, 70, 76]]) * body.scale[:, None, None]
    return Flesh(
        centres=chest + (head - chest) * shares[:, None],
        axes=skeleton.axes[:, [2, 2, 2]],
        radii=radii,
        hardness=np.array([1.2, 0, 0]) * np.ones((len(body), 1)),
        nodes=np.tile([CHEST, HEAD], (3, 1)),
        shares=shares,
    )


def _bone_axes(joints: Floats, left: Floats) -> Floats:
    """(N, 2 bones, 3, 3) for a limb that bends about `left`."""
    along = _unit(np.diff(joints, axis=1))
    front = _unit(np.cross(left[:, None] + 1e-3, along))
    return np.stack([np.cross(along, front), along, front], -2)


def _limb(body: Body, limb: int, joints: Floats, axes: Floats, table: Floats) -> Flesh:
    along, radius, length, forward, bony = table.T
    bone = (along > 1).astype(int)
    shares = along - bone
    girth = body.limb_girth[:, limb // 2, None] ** (1.2 - 0.4 * along)
    centres = joints[:, bone] + (joints[:, bone + 1] - joints[:, bone]) * shares[:, None]
    centres += axes[:, bone, 2] * (forward * girth)[..., None]
    radii = np.stack([radius * girth, length * body.scale[:, None], radius * girth], -1)
    radii *= (along.clip(0, 2) <= body.limb_kept[:, limb, None])[..., None]
    chain = np.array([ROOT_NODES[limb], *LIMB_NODES[limb]])
    nodes = np.stack([chain[bone], chain[bone + 1]], 1)
    return Flesh(
        centres, axes[:, bone], radii, bony * (0.4 + body.bony[:, None]), nodes, shares.clip(0, 1)
    )


def _foot(body: Body, stance: Stance, side: int, joints: Floats, shin: Floats) -> Flesh:
    point = np.radians(stance.point_deg[:, side, None])
    toes: Floats = shin[:, 2] * np.cos(point) + shin[:, 1] * np.sin(point)
    flat = stance.planted * ramp(-shin[:, 1, 2], 0.25, 0.5) * ramp(shin[:, 2, 2], 0, 0.3)
    toes[:, 2] = (toes[:, 2] * (1 - flat)).clip(-0.45, None)
    toes = _unit(toes)
    sole = _unit(np.cross(toes, shin[:, 0]))
    axes = np.stack([np.cross(sole, toes), toes, sole], 1)
    table = _FOOT * np.ones((len(body), 1, 1))
    table[..., :5] *= body.scale[:, None, None]
    centres = joints[:, 2, None] + toes[:, None] * table[..., :1] + sole[:, None] * table[..., 1:2]
    return Flesh(
        centres=centres,
        axes=axes[:, None].repeat(3, 1),
        radii=table[..., 2:5] * (body.limb_kept[:, 2 + side, None, None] >= 2),
        hardness=table[..., 5] * (0.4 + body.bony[:, None]),
        nodes=np.full((3, 2), LIMB_NODES[2 + side, 1]),
        shares=np.ones(3),
    )


def clothe(body: Body, stance: Stance, skeleton: Skeleton) -> Flesh:
    """All the ellipsoids of each body."""
    parts = [_slices(body, skeleton), _lumps(body, skeleton), _head(body, skeleton)]
    limbs = skeleton.limbs
    for side in range(2):
        arm, leg = limbs[:, ARMS][:, side], limbs[:, LEGS][:, side]
        parts.append(_limb(body, side, arm, _bone_axes(arm, skeleton.axes[:, 2, 2]), _ARM))
        roll_deg = stance.roll_deg + SIDES[side] * stance.splay_deg[:, side]
        axes = _bone_axes(leg, body_axes(stance.yaw_deg, 0 * roll_deg, roll_deg)[:, 0])
        parts += [
            _limb(body, 2 + side, leg, axes, _LEG),
            _foot(body, stance, side, leg, axes[:, 1]),
        ]
    radii = np.concatenate([part.radii for part in parts], 1)
    quirks = body.quirks[:, -radii.shape[1] :]
    centres = np.concatenate([part.centres for part in parts], 1)
    centres[..., 2] += 2.0 * quirks
    return Flesh(
        # One memory layout, whatever the batch's size, spares compiling the loops again.
        centres=np.ascontiguousarray(centres),
        axes=np.ascontiguousarray(np.concatenate([part.axes for part in parts], 1)),
        radii=np.ascontiguousarray(radii + _COVER_MM * (radii > 0)),
        hardness=np.ascontiguousarray(1 + np.concatenate([part.hardness for part in parts], 1)),
        nodes=np.concatenate([part.nodes for part in parts]),
        shares=np.concatenate([part.shares for part in parts]),
    )
