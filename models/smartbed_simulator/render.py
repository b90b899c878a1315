"""The true pressure under bodies on beds, and the truth about those bodies."""

from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from smartbed_core.mat import Grid
from smartbed_core.pose import Posture
from smartbed_simulator import contact
from smartbed_simulator.anatomy import Body
from smartbed_simulator.batch import Batch, Floats, ramp
from smartbed_simulator.bedding import Bedding
from smartbed_simulator.flesh import Flesh, clothe
from smartbed_simulator.loads import distribute
from smartbed_simulator.skeleton import (
    CHEST,
    HEAD,
    LIMB_NODES,
    NODES,
    PELVIS,
    ROOT_NODES,
    UP,
    WAIST,
    Skeleton,
    place,
)
from smartbed_simulator.stance import POSTURES, Stance
from smartbed_simulator.textures import Frames, blur

__all__ = ["POSTURES", "Rendering", "Visibility", "render"]

_MMHG_PER_KPA = 7.50062
# The bed goes on past the mat, and carries whatever lies there.
_MARGIN_MM = (200, 420)
_JOINT_NODES = [HEAD, CHEST, CHEST, CHEST, 4, 6, 5, 7, PELVIS, PELVIS, 8, 10, 9, 11]


class Visibility(IntEnum):
    """What the mat can feel of a joint."""

    LOADED = 0
    LIFTED = 1
    OFF_MAT = 2
    MISSING = 3


@dataclass
class Rendering(Batch):
    """Frames of true pressure, with their labels."""

    grid: Grid
    pressure_mmhg: NDArray[np.float32]
    """(N, rows, columns), as a perfect mat would read it."""
    joints: NDArray[np.float32]
    """(N, 14, 3): x and y in the mat's cells, and the height above it in millimetres."""
    visibility: NDArray[np.uint8]
    """(N, 14) of Visibility."""
    posture: NDArray[np.int64]
    """Indices into POSTURES."""
    roll_deg: NDArray[np.float32]
    bed_head_deg: NDArray[np.float32]
    top_mm: NDArray[np.float32] | None
    """(N, rows, columns): the height of the body's upper surface, where it was asked for."""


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


def _cell_centres(grid: Grid, margins: tuple[int, int]) -> tuple[Floats, Floats]:
    columns = np.arange(-margins[0], grid.columns + margins[0]) + 0.5
    rows = np.arange(-margins[1], grid.rows + margins[1]) + 0.5
    return columns * grid.column_pitch_mm - grid.width_mm / 2, rows * grid.row_pitch_mm


def _ribs(bedding: Bedding, ys: Floats) -> Floats:
    """(N, rows): how firm air cells make each row, 1 on foam."""
    angle = 2 * np.pi * ys / bedding.rib_period_mm[:, None] + bedding.rib_phase[:, None]
    ribs = 1 - bedding.rib_depth[:, None] * (0.5 - 0.5 * np.cos(angle))
    ribs *= 1 - bedding.alternation[:, None] * (0.5 - 0.5 * np.cos(angle / 2))
    return np.asarray(ribs / ribs.mean(1, keepdims=True))


def _hinge_mm(skeleton: Skeleton) -> Floats:
    return 0.85 * skeleton.nodes[:, WAIST, 1] + 0.15 * skeleton.nodes[:, PELVIS, 1]


def _through_sheet(
    pressure: Frames, stance: Stance, bedding: Bedding, skeleton: Skeleton, grid: Grid
) -> Frames:
    """Add what sheets and clothes do. A raised bed head drags on them, and folds the mat."""
    raised = (stance.bed_head_deg / 60)[:, None]
    ys = _cell_centres(grid, (0, 0))[1] - _hinge_mm(skeleton)[:, None] - 250 * bedding.fold[:, :1]
    fold = (1 - np.abs(ys) / 28).clip(0) * bedding.fold[:, 1:] * (0.2 + raised)
    pull = bedding.pull * (1 + raised[..., None]) + fold[..., None] * bedding.creases
    # The cover's tension adds to the peaks what it takes from their surroundings.
    sharpening = (0.8 * bedding.hammock[:, None, None]).astype(np.float32)
    felt = np.maximum(pressure + sharpening * (pressure - blur(pressure, 1.6)), 0.4 * pressure)
    felt = felt * bedding.creases + blur(felt, 3.5) * pull.astype(np.float32)
    # All of this only moves the weight about.
    kept = pressure.sum((1, 2), keepdims=True) / (felt.sum((1, 2), keepdims=True) + 1e-9)
    return np.asarray(felt * kept, np.float32)


def _hollow(stance: Stance, bedding: Bedding, skeleton: Skeleton, ys: Floats) -> Floats:
    """(N, rows): how far the mattress falls away from the small of the back at the hinge."""
    hinge_mm = _hinge_mm(skeleton)
    depth_mm = 60 * bedding.hollow * (stance.bed_head_deg / 60) ** 2
    return np.asarray(depth_mm[:, None] * np.exp(-(((ys - hinge_mm[:, None]) / 115) ** 2)))


def _mix(flesh: Flesh) -> Floats:
    mix = np.zeros((len(flesh.shares), NODES))
    np.put_along_axis(mix, flesh.nodes, np.stack([1 - flesh.shares, flesh.shares], 1), 1)
    return mix


def _visibility(
    body: Body, stance: Stance, skeleton: Skeleton, joints: Floats, grid: Grid
) -> NDArray[np.uint8]:
    kept = np.ones((len(body), NODES), bool)
    kept[:, 4:] = (body.limb_kept[..., None] >= [1, 2]).reshape(-1, 8)
    kept &= (stance.posture != POSTURES.index(Posture.EMPTY))[:, None]
    outside = (joints[..., :2] < -0.5) | (joints[..., :2] > [grid.columns - 0.5, grid.rows - 0.5])
    return np.select(
        [~kept[:, _JOINT_NODES], outside.any(-1), skeleton.held[:, _JOINT_NODES] > 0.6],
        [Visibility.MISSING, Visibility.OFF_MAT, Visibility.LIFTED],
        Visibility.LOADED,
    ).astype(np.uint8)


def _tops(
    flesh: Flesh, sunk_mm: Floats, here: NDArray[np.bool_], grid: Grid
) -> NDArray[np.float32]:
    tops = np.zeros((len(here), grid.cells))
    centres = flesh.centres - (sunk_mm @ _mix(flesh).T)[..., None] * UP
    radii = flesh.radii * here[:, None, None]
    contact.trace_tops(centres, flesh.axes, radii, *_cell_centres(grid, (0, 0)), tops)
    return tops.reshape(-1, *grid.shape).astype(np.float32)


def render(
    body: Body, stance: Stance, bedding: Bedding, grid: Grid, with_top: bool = False
) -> Rendering:
    """Let each body, in its stance, settle on its bed."""
    skeleton = place(body, stance, bedding.half_width_mm)
    flesh = clothe(body, stance, skeleton)
    weights, pads = distribute(body, stance, bedding, skeleton)
    pitch_mm = np.array([grid.column_pitch_mm, grid.row_pitch_mm])
    spare_columns, spare_rows = np.ceil(_MARGIN_MM / pitch_mm).astype(int).tolist()
    xs, ys = _cell_centres(grid, (spare_columns, spare_rows))
    newtons_per_kpa = pitch_mm.prod() / 1000
    ribs = _ribs(bedding, ys)
    forces, sunk_mm = np.zeros((len(body), len(ys) * len(xs))), np.zeros((len(body), NODES))
    contact.settle(
        flesh.centres,
        flesh.axes,
        flesh.radii * (stance.standing < 1)[:, None, None],
        flesh.hardness * (1 + bedding.hammock[:, None] * (60 / (flesh.radii.min(2) + 1)) ** 2 / 2),
        _mix(flesh),
        _TIES,
        weights,
        xs,
        ys,
        _hollow(stance, bedding, skeleton, ys),
        ribs * (bedding.firmness_kpa * newtons_per_kpa)[:, None],
        ramp(bedding.half_width_mm[:, None] - np.abs(xs), -10, 30),
        bedding.stiffening,
        forces,
        sunk_mm,
    )
    contact.spread_pads(pads, xs, ys, ribs, forces)
    on_mat = forces.reshape(-1, len(ys), len(xs))[
        :, spare_rows:-spare_rows, spare_columns:-spare_columns
    ]
    pressure_mmhg = on_mat.astype(np.float32) * np.float32(_MMHG_PER_KPA / newtons_per_kpa)
    joints = skeleton.joints(sunk_mm)
    joints[..., :2] = (joints[..., :2] + [grid.width_mm / 2, 0]) / pitch_mm - 0.5
    here = stance.posture != POSTURES.index(Posture.EMPTY)
    return Rendering(
        grid=grid,
        pressure_mmhg=_through_sheet(pressure_mmhg, stance, bedding, skeleton, grid),
        joints=joints.astype(np.float32),
        visibility=_visibility(body, stance, skeleton, joints, grid),
        posture=stance.posture,
        roll_deg=stance.trunk_roll_deg.astype(np.float32),
        bed_head_deg=stance.bed_head_deg.astype(np.float32),
        top_mm=_tops(flesh, sunk_mm, here, grid) if with_top else None,
    )
