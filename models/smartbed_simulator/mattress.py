"""The pressure between bodies and their mattresses, and what the sheet passes on to the mat."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from smartbed_core.mat import Grid
from smartbed_simulator import contact
from smartbed_simulator.anatomy import LEGS, Body
from smartbed_simulator.batch import Floats, ramp
from smartbed_simulator.bedding import Bedding
from smartbed_simulator.flesh import Flesh
from smartbed_simulator.loads import distribute
from smartbed_simulator.skeleton import (
    CHEST,
    HEAD,
    LIMB_NODES,
    NODES,
    PELVIS,
    ROOT_NODES,
    WAIST,
    Skeleton,
    hanging,
)
from smartbed_simulator.stance import Stance
from smartbed_simulator.textures import Frames, blur

MMHG_PER_N_MM2 = 7500.62
# The bed goes on past the mat, and carries whatever lies there.
_MARGIN_MM = (200, 420)


@dataclass
class Imprint:
    """What presses on each cell of the whole bed, (N, rows, columns)."""

    xs_mm: Floats
    ys_mm: Floats
    mat: tuple[slice, slice, slice]
    """Cuts the mat's own cells out of these arrays."""
    pressure_mmhg: Frames
    parts: NDArray[np.int16]
    """The ellipsoid that presses hardest, or -1."""
    pads: NDArray[np.int16]
    """The pad that presses harder still, or -1."""
    heights_mm: Frames
    """The height of that ellipsoid's underside, before it sank."""
    sunk_mm: Floats
    """(N, NODES)"""


def _ties() -> Floats:
    """The body's own stiffness against one node sinking further than the next, in N/mm."""
    links = [(PELVIS, WAIST, 4.0), (WAIST, CHEST, 4.0), (CHEST, HEAD, 0.12)]
    for root, limb in zip(ROOT_NODES, LIMB_NODES, strict=True):
        links += [(*pair, 0.05 if root == CHEST else 0.12) for pair in pairwise((root, *limb))]
    ties = np.zeros((NODES, NODES))
    for first, second, stiffness in links:
        ties[np.ix_([first, second], [first, second])] += stiffness * np.array([[1, -1], [-1, 1]])
    return ties


_TIES = _ties()


def cell_centres(grid: Grid, margins: tuple[int, int] = (0, 0)) -> tuple[Floats, Floats]:
    """The x of each column and the y of each row, with this many more on either side."""
    columns = np.arange(-margins[0], grid.columns + margins[0]) + 0.5
    rows = np.arange(-margins[1], grid.rows + margins[1]) + 0.5
    return columns * grid.column_pitch_mm - grid.width_mm / 2, rows * grid.row_pitch_mm


def _ribs(bedding: Bedding, ys: Floats) -> Floats:
    """(N, rows): how firm air cells make each row, 1 on foam."""
    angle = 2 * np.pi * ys / bedding.rib_period_mm[:, None] + bedding.rib_phase[:, None]
    ribs = 1 - bedding.rib_depth[:, None] * (0.5 - 0.5 * np.cos(angle))
    alternation = bedding.alternation[:, None]
    ribs *= 1 - np.abs(alternation) * ramp(-np.sign(alternation) * np.cos(angle / 2), -0.5, 0.5)
    return np.asarray(ribs / ribs.mean(1, keepdims=True))


def _hinge_mm(stance: Stance, skeleton: Skeleton) -> Floats:
    return 0.85 * skeleton.nodes[:, WAIST, 1] + 0.15 * skeleton.nodes[:, PELVIS, 1] - stance.slid_mm


def _bolsters_mm(stance: Stance, skeleton: Skeleton, ys: Floats) -> Floats:
    """(N, rows): how thick the pillows under the trunk are."""
    middles_mm = skeleton.nodes[:, [PELVIS, CHEST], 1] + [-30, 130]
    under = 1 - ramp(np.abs(ys[..., None] - middles_mm[:, None]), 110, 200)
    return np.asarray((under * stance.bolster_mm[:, None]).max(2))


def through_sheet(
    pressure: Frames, stance: Stance, bedding: Bedding, skeleton: Skeleton, grid: Grid
) -> Frames:
    """Add what pillows, sheets and clothes do. A raised bed head drags and folds them."""
    raised = (stance.bed_head_deg / 60)[:, None]
    ys = cell_centres(grid)[1]
    soft = np.maximum(ramp(_bolsters_mm(stance, skeleton, ys), 0, 15), bedding.topper[:, None])
    softened = pressure * soft[..., None].astype(np.float32)
    spread = pressure - softened + blur(softened, 48 / grid.row_pitch_mm)
    ys = ys - _hinge_mm(stance, skeleton)[:, None] - 250 * bedding.fold[:, :1]
    fold = (1 - np.abs(ys) / 28).clip(0) * bedding.fold[:, 1:] * (0.2 + raised)
    pull = bedding.pull * (1 + raised[..., None]) + fold[..., None] * bedding.creases
    # The cover's tension adds to the peaks what it takes from their surroundings.
    sharpening = (0.8 * bedding.hammock[:, None, None]).astype(np.float32)
    felt = np.maximum(spread + sharpening * (spread - blur(spread, 1.6)), 0.4 * spread)
    felt = felt * bedding.creases + blur(felt, 3.5) * pull.astype(np.float32)
    # All of this only moves the weight about.
    kept = pressure.sum((1, 2), keepdims=True) / (felt.sum((1, 2), keepdims=True) + 1e-9)
    return np.asarray(felt * kept, np.float32)


def _hollow(stance: Stance, bedding: Bedding, skeleton: Skeleton, ys: Floats) -> Floats:
    """(N, rows): how far the mattress falls away from the small of the back at the hinge."""
    hinge_mm = _hinge_mm(stance, skeleton)
    depth_mm = 60 * bedding.hollow * (stance.bed_head_deg / 60) ** 2
    return np.asarray(depth_mm[:, None] * np.exp(-(((ys - hinge_mm[:, None]) / 115) ** 2)))


def press(
    body: Body, stance: Stance, bedding: Bedding, skeleton: Skeleton, flesh: Flesh, grid: Grid
) -> Imprint:
    """Let each body sink until its bed carries it."""
    weights, pads = distribute(body, stance, bedding, skeleton)
    pitch_mm = np.array([grid.column_pitch_mm, grid.row_pitch_mm])
    spare_columns, spare_rows = np.ceil(_MARGIN_MM / pitch_mm).astype(int).tolist()
    xs, ys = cell_centres(grid, (spare_columns, spare_rows))
    ribs = _ribs(bedding, ys)
    flat = (len(body), len(ys) * len(xs))
    forces, heights_mm = np.zeros(flat, np.float32), np.zeros(flat, np.float32)
    parts, on_pads = np.full(flat, -1, np.int16), np.full(flat, -1, np.int16)
    sunk_mm = np.zeros((len(body), NODES))
    hardness = flesh.hardness * (
        1 + bedding.hammock[:, None] * (60 / (flesh.radii.min(2) + 1)) ** 2 / 2
    )
    shins = flesh.nodes[:, 1] == LIMB_NODES[LEGS, 1:]
    hardness *= 1 - hanging(stance) @ shins
    contact.settle(
        flesh.centres,
        flesh.axes,
        flesh.radii * (stance.standing < 1)[:, None, None],
        hardness,
        body.flattening,
        flesh.mix,
        _TIES,
        weights,
        xs,
        ys,
        _hollow(stance, bedding, skeleton, ys) - _bolsters_mm(stance, skeleton, ys),
        ribs * (bedding.firmness_kpa * pitch_mm.prod() / 1000)[:, None],
        ramp(bedding.half_width_mm[:, None] - np.abs(xs), -10, 30),
        bedding.stiffening,
        forces,
        parts,
        heights_mm,
        sunk_mm,
    )
    # The search for balance stops early, but the bed carries the weight exactly.
    forces *= (weights.sum(1) / forces.sum(1).clip(1e-6))[:, None]
    contact.spread_pads(pads, xs, ys, ribs, forces, on_pads)
    shape = (len(body), len(ys), len(xs))
    return Imprint(
        xs_mm=xs,
        ys_mm=ys,
        mat=np.s_[:, spare_rows:-spare_rows, spare_columns:-spare_columns],
        pressure_mmhg=forces.reshape(shape) * np.float32(MMHG_PER_N_MM2 / pitch_mm.prod()),
        parts=parts.reshape(shape),
        pads=on_pads.reshape(shape),
        heights_mm=heights_mm.reshape(shape),
        sunk_mm=sunk_mm,
    )
