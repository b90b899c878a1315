"""Each simulated body as four sensors see it, scaled to levels from 0 to 255."""

from dataclasses import replace
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from smartbed_core.mat import GRID_32X64, Grid
from smartbed_ingest.colour import to_level, to_levels
from smartbed_simulator.sampling import sample
from smartbed_simulator.sensor import Sensor
from smartbed_simulator.textures import Frames, blur_matrix, smooth_noise
from smartbed_simulator.views import under_mattress_sheet
from smartbed_training.datasets import still_levels
from smartbed_training.simulated import Job, true_joints

View = Literal["mat", "new mat", "sheet", "depth"]
VIEWS: tuple[View, ...] = get_args(View)
GRID = GRID_32X64

_STREAM = 3
"""Sets these bodies apart from those that models are trained and tested on."""
_HIGHEST_MM = 1000.0


def new_mat(grid: Grid) -> Sensor:
    """One mat unlike any sound one: ribbed by air cells, blurred, leaky, and unevenly tensioned."""
    rng = np.random.default_rng(0)
    sound = Sensor.random(1, grid, rng, severity=0)
    shape = (1, *grid.shape)
    ribs = 1 + 0.7 * np.sin(np.arange(grid.rows) * 2 * np.pi / 6)[:, None]
    values = {
        "down": blur_matrix(grid.rows, 0.9),
        "across": blur_matrix(grid.columns, 0.9),
        "gain": sound.gain * ribs,
        "gamma": 0.7,
        "row_leak": 0.3,
        "column_leak": 0.3,
        "preload": 0.25 * smooth_noise(rng, shape, 2.0, 2.0).clip(0),
        "hiss": 0.03,
    }
    like_sound = {
        name: np.broadcast_to(value, getattr(sound, name).shape).astype(np.float32)
        for name, value in values.items()
    }
    return replace(sound, **like_sound)


def simulate_views(job: Job) -> tuple[NDArray[Any], ...]:
    """Levels (N, 64, 32) for each of VIEWS, then joints (N, 14, 3). Empty beds are left out."""
    count, seed, start = job
    made = sample(count, [_STREAM, seed, start], GRID, with_depth=True, severity=0)
    assert made.depth_mm is not None
    rng = np.random.default_rng([_STREAM, seed, start, 1])
    levels = (
        still_levels(made.frames, GRID),
        still_levels(_on_new_mat(made.pressure_mmhg, rng), GRID),
        to_levels(under_mattress_sheet(made.pressure_mmhg, rng), GRID),
        # Heights keep one scale for all frames: unlike a mat's unit, it means something.
        to_level((made.depth_mm / _HIGHEST_MM).clip(0, 1)).astype(np.uint8),
    )
    joints = true_joints(made)
    occupied = np.isfinite(joints).any((1, 2))
    return tuple(part[occupied] for part in (*levels, joints))


def _on_new_mat(pressure_mmhg: Frames, rng: np.random.Generator) -> Frames:
    """Every other frame is read by the mat's mirror image, as the flip test will show it."""
    mat = new_mat(GRID)
    frames = mat.read(pressure_mmhg, rng)
    frames[::2] = mat.read(pressure_mmhg[::2, :, ::-1], rng)[..., ::-1]
    return frames
