"""Which region of the body presses on each cell, from where on the skin the contact is."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from smartbed_core.regions import Region
from smartbed_simulator.anatomy import Body
from smartbed_simulator.batch import Floats
from smartbed_simulator.contact import Ints
from smartbed_simulator.flesh import Flesh
from smartbed_simulator.loads import PAD_REGIONS
from smartbed_simulator.mattress import Imprint
from smartbed_simulator.skeleton import CHEST, HEAD, LIMB_NODES, PELVIS, Skeleton

_BACK_DOWN = np.cos(np.radians(58))
"""A head or a leg lies on its back while its front points at least this much upwards."""
_FAINTEST_MMHG = 0.5
FELT_MMHG = 2.5
"""Less than this beside a contact is only the pull of the sheet."""
_SPREAD_CELLS = 2
_FIRST_ARM_NODE = LIMB_NODES[0, 0]


@dataclass
class Touches:
    """The loaded cells of all the frames, in one list."""

    cells: tuple[Ints, ...]
    """The frame, row and column of each."""
    places_mm: Floats
    """(T, 3): the point of the skin that presses."""
    pressure_mmhg: Floats
    regions: Ints
    padded: NDArray[np.bool_]
    """The load comes through a pillow."""


def _dot(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.einsum("ti,ti->t", first, second))


def _on_trunk(body: Body, skeleton: Skeleton, frames: Ints, places: Floats) -> Ints:
    def seen_from(node: int) -> tuple[Floats, Floats, Ints]:
        """The share of the trunk down from the node, the angle from the back, and the side."""
        offsets = places - skeleton.nodes[frames, node]
        left, down, front = np.einsum("tij,tj->it", skeleton.axes[frames, node], offsets)
        # An upright trunk stands on the bottom of its seat, which counts as its back.
        upright = -skeleton.axes[frames, node, 1, 2]
        round_deg = np.degrees(np.arctan2(np.abs(left), 2 * upright * down.clip(0) - front))
        return down / body.trunk_mm[frames], round_deg, (left < 0).astype(int)

    down, round_deg, side = seen_from(PELVIS)
    pelvis = np.select(
        [round_deg < 60, round_deg < 122],
        [Region.SACRUM, Region.LEFT_HIP + side],
        Region.LEFT_ILIAC_CREST + side,
    )
    at_pelvis = down > -0.27
    down, round_deg, side = seen_from(CHEST)
    chest = np.select(
        [round_deg < 66, round_deg > 120, down < 0.24],
        [Region.LEFT_SHOULDER_BLADE + side, Region.CHEST, Region.LEFT_SHOULDER + side],
        Region.TRUNK,
    )
    return np.select([at_pelvis, down < 0.4], [pelvis, chest], Region.TRUNK)


def _on_limbs(
    body: Body, skeleton: Skeleton, flesh: Flesh, frames: Ints, parts: Ints, places: Floats
) -> Ints:
    """`NONE` for the top of a thigh, which is part of the pelvis."""
    limb, lower = np.divmod(flesh.nodes[parts, 1] - _FIRST_ARM_NODE, 2)
    joints, axes = skeleton.limbs[frames, limb], flesh.axes[frames, parts]
    past_root_mm, past_middle_mm, past_end_mm = (
        _dot(places - joints[:, joint], axes[:, 1]) / body.scale[frames] for joint in range(3)
    )
    at_root, at_middle = (lower == 0) & (past_root_mm < 85), np.abs(past_middle_mm) < 65
    arm = np.select(
        [at_root, at_middle], [Region.LEFT_SHOULDER, Region.LEFT_ELBOW], Region.LEFT_ARM
    )
    # The back of a knee or an ankle has no bone near the skin.
    bony = axes[:, 2, 2] < _BACK_DOWN
    leg = np.select(
        [at_root, at_middle & bony, lower == 0, (past_end_mm > -70) & bony],
        [Region.NONE, Region.LEFT_KNEE, Region.LEFT_THIGH, Region.LEFT_ANKLE],
        Region.LEFT_LOWER_LEG,
    )
    toes_up_or_sole_down = np.hypot(axes[:, 1, 2].clip(0), axes[:, 2, 2].clip(None, 0)) > _BACK_DOWN
    foot = np.select(
        [past_end_mm > 70, toes_up_or_sole_down],
        [Region.LEFT_TOES, Region.LEFT_HEEL],
        Region.LEFT_ANKLE,
    )
    left = np.select([limb < 2, np.isin(parts, flesh.feet)], [arm, foot], leg)
    return np.asarray(left + limb % 2 * (left != Region.NONE))


def find_touches(body: Body, skeleton: Skeleton, flesh: Flesh, imprint: Imprint) -> Touches:
    """Name the region that presses on every loaded cell of each bed."""
    cells = frames, rows, columns = np.nonzero(imprint.pressure_mmhg > _FAINTEST_MMHG)
    parts, pads = imprint.parts[cells], imprint.pads[cells]
    places = np.stack([imprint.xs_mm[columns], imprint.ys_mm[rows], imprint.heights_mm[cells]], 1)
    padded = pads >= 0
    regions = np.where(padded, PAD_REGIONS[pads], Region.NONE)
    node = flesh.nodes[parts, 1]
    regions[~padded & (node == HEAD) & (flesh.shares[parts] > 0.3)] = Region.HEAD
    limbs = ~padded & (node >= _FIRST_ARM_NODE)
    regions[limbs] = _on_limbs(body, skeleton, flesh, frames[limbs], parts[limbs], places[limbs])
    trunk = regions == Region.NONE
    regions[trunk] = _on_trunk(body, skeleton, frames[trunk], places[trunk])
    regions[(regions == Region.HEAD) & (skeleton.head_axes[frames, 2, 2] < _BACK_DOWN)] = (
        Region.FACE
    )
    return Touches(cells, places, imprint.pressure_mmhg[cells], regions, padded)


def follow_spread(regions: NDArray[np.uint8], pressure_mmhg: Floats) -> NDArray[np.uint8]:
    """Give the cells that soft layers load, beside a contact, the region of that contact."""
    regions = np.pad(regions, ((0, 0), (1, 1), (1, 1)))
    pressure_mmhg = np.pad(pressure_mmhg, ((0, 0), (1, 1), (1, 1)))
    row = regions.shape[2]
    for _ in range(_SPREAD_CELLS):
        cells = np.flatnonzero((regions == 0) & (pressure_mmhg > FELT_MMHG))
        beside = cells[:, None] + [-row, -1, 1, row]
        hardest = (pressure_mmhg.take(beside) * (regions.take(beside) > 0)).argmax(1)
        regions.put(cells, regions.take(beside[np.arange(len(cells)), hardest]))
    return regions[:, 1:-1, 1:-1].copy()
