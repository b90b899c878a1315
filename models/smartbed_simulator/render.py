"""The true pressure under bodies on beds, and the truth about those bodies."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from smartbed_core.mat import Grid
from smartbed_core.pose import POSTURES, Posture
from smartbed_core.regions import Region
from smartbed_simulator import contact
from smartbed_simulator.anatomy import Body
from smartbed_simulator.batch import Batch, Floats
from smartbed_simulator.bedding import GRAVITY, Bedding
from smartbed_simulator.flesh import Flesh, clothe
from smartbed_simulator.mattress import MMHG_PER_N_MM2, cell_centres, press, through_sheet
from smartbed_simulator.region_map import find_touches, follow_spread
from smartbed_simulator.site_truth import LOADED_FROM_MMHG, SITE_NODES, measure_sites
from smartbed_simulator.skeleton import CHEST, HEAD, NODES, PELVIS, UP, place
from smartbed_simulator.stance import Stance

__all__ = ["Rendering", "Visibility", "render"]

_NO_BODY_MM = -1000.0
_JOINT_NODES = [HEAD, CHEST, CHEST, CHEST, 4, 6, 5, 7, PELVIS, PELVIS, 8, 10, 9, 11]


class Visibility(IntEnum):
    """What the mat can feel of a joint or a site. A site that is `LIFTED` is free."""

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
    regions: NDArray[np.uint8]
    """(N, rows, columns) of Region. It is `NONE` where only the sheet pulls."""
    outline: NDArray[np.bool_]
    """(N, rows, columns): the patient seen from above, lifted limbs included."""
    sites: NDArray[np.float32]
    """(N, sites, 3): x and y in cells, and the skin's peak pressure in mmHg, even off the mat."""
    site_visibility: NDArray[np.uint8]
    """(N, sites) of Visibility."""
    patient_share: NDArray[np.float32]
    """The share of the patient's weight that lies on the mat."""
    top_mm: NDArray[np.float32] | None
    """(N, rows, columns): the height of the body's upper surface, where it was asked for."""


def _in_cells(places_mm: Floats, grid: Grid) -> NDArray[np.float32]:
    """Places (..., 3) with x and y in the mat's cells, and the third value as it was."""
    pitch_mm = np.array([grid.column_pitch_mm, grid.row_pitch_mm])
    places = places_mm.astype(np.float32)
    places[..., :2] = (places_mm[..., :2] + [grid.width_mm / 2, 0]) / pitch_mm - 0.5
    return places


def _visibility(
    places: Floats, kept: NDArray[np.bool_], lifted: NDArray[np.bool_], grid: Grid
) -> NDArray[np.uint8]:
    outside = (places[..., :2] < -0.5) | (places[..., :2] > [grid.columns - 0.5, grid.rows - 0.5])
    return np.select(
        [~kept, outside.any(-1), lifted],
        [Visibility.MISSING, Visibility.OFF_MAT, Visibility.LIFTED],
        Visibility.LOADED,
    ).astype(np.uint8)


def _tops(
    flesh: Flesh, sunk_mm: Floats, here: NDArray[np.bool_], grid: Grid
) -> NDArray[np.float32]:
    """The height of the body's upper surface over each cell, or _NO_BODY_MM beside it."""
    tops = np.full((len(here), grid.cells), _NO_BODY_MM, np.float32)
    centres = flesh.centres - (sunk_mm @ flesh.mix.T)[..., None] * UP
    radii = flesh.radii * here[:, None, None]
    contact.trace_tops(centres, flesh.axes, radii, *cell_centres(grid), tops)
    return tops.reshape(-1, *grid.shape)


def render(
    body: Body, stance: Stance, bedding: Bedding, grid: Grid, with_top: bool = False
) -> Rendering:
    """Let each body, in its stance, settle on its bed."""
    skeleton = place(body, stance, bedding.half_width_mm)
    flesh = clothe(body, stance, skeleton)
    imprint = press(body, stance, bedding, skeleton, flesh, grid)
    touches = find_touches(body, skeleton, flesh, imprint)
    regions = np.zeros(imprint.parts.shape, np.uint8)
    regions[touches.cells] = touches.regions
    regions, pressure_mmhg = regions[imprint.mat], imprint.pressure_mmhg[imprint.mat]
    carried_mmhg = (pressure_mmhg * (regions > Region.NOT_PATIENT)).sum((1, 2))
    pressure_mmhg = through_sheet(pressure_mmhg, stance, bedding, skeleton, grid)
    carried_n = carried_mmhg * grid.column_pitch_mm * grid.row_pitch_mm / MMHG_PER_N_MM2

    here = stance.posture != POSTURES.index(Posture.EMPTY)
    kept = np.ones((len(body), NODES), bool)
    kept[:, 4:] = body.joints_kept.reshape(-1, 8)
    kept &= here[:, None]
    joints = _in_cells(skeleton.joints(imprint.sunk_mm), grid)
    held = skeleton.held[:, _JOINT_NODES] > 0.6
    sites = _in_cells(measure_sites(body, stance, skeleton, flesh, touches), grid)
    free = sites[..., 2] < LOADED_FROM_MMHG
    tops = _tops(flesh, imprint.sunk_mm, here, grid)
    return Rendering(
        grid=grid,
        pressure_mmhg=pressure_mmhg,
        joints=joints,
        visibility=_visibility(joints, kept[:, _JOINT_NODES], held, grid),
        posture=stance.posture,
        roll_deg=stance.trunk_roll_deg.astype(np.float32),
        bed_head_deg=stance.bed_head_deg.astype(np.float32),
        regions=follow_spread(regions, pressure_mmhg),
        outline=tops > _NO_BODY_MM,
        sites=sites,
        site_visibility=_visibility(sites, kept[:, SITE_NODES], free, grid),
        patient_share=(carried_n / (body.weight_kg * GRAVITY)).astype(np.float32),
        top_mm=tops.clip(0) if with_top else None,
    )
