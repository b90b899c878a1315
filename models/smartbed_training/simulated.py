"""Simulated frames for training and for testing, never from the same seeds."""

import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smartbed_core.canvas import CANVAS_COLUMNS, CANVAS_ROWS
from smartbed_core.mat import Grid
from smartbed_core.pose import JOINT_INDEX
from smartbed_simulator.render import Visibility
from smartbed_simulator.sampling import Samples, sample
from smartbed_training.datasets import normalised

Job = tuple[int, int, int]
"""How many frames to make, the run's seed, and the number of the first."""

_TRAINING, _TESTING = 1, 2
_ON_ONE_GRID = 1024
_WORTH_MORE_PROCESSES = 20_000
_ALREADY_SENSED_SHARE = 0.3


def held_out(count: int, grid: Grid, worn: bool) -> Samples:
    """Settled bodies and mats that no run trains on. Many `worn` mats are crude or faulty."""
    return sample(count, [_TESTING, grid.columns], grid, severity=float(worn), moving_share=0)


def true_joints(made: Samples) -> NDArray[np.float32]:
    """(N, 14, 3), with NaN for a missing limb and on an empty bed."""
    return np.where((made.visibility == Visibility.MISSING)[..., None], np.nan, made.joints)


def simulated_arrays(count: int, seed: int, worn: bool) -> list[NDArray[Any]]:
    """The fields of `Examples`, in their order."""
    return in_parts(partial(_part, worn=worn), count, seed)


def in_parts(
    make_part: Callable[[Job], tuple[NDArray[Any], ...]], count: int, seed: int
) -> list[NDArray[Any]]:
    """Make `count` frames' arrays a part at a time, on every core if there are many."""
    starts = range(0, count, _ON_ONE_GRID)
    jobs = [(min(_ON_ONE_GRID, count - start), seed, start) for start in starts]
    # The first compiles the simulator's kernels, which the other processes then find cached.
    parts = [make_part(jobs[0])]
    if count < _WORTH_MORE_PROCESSES:
        parts += map(make_part, jobs[1:])
    else:
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
        with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
            parts += pool.map(make_part, jobs[1:])
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


def _part(job: Job, worn: bool) -> tuple[NDArray[Any], ...]:
    count, seed, start = job
    rng = np.random.default_rng([seed, start, worn])
    # A mat's stated pitch is often a little off, and not by the same along and across.
    row_pitch_mm = rng.uniform(24.8, 30.5)
    column_pitch_mm = float(np.clip(row_pitch_mm * rng.normal(1, 0.05), 24, 29.5))
    grid = Grid(CANVAS_COLUMNS, CANVAS_ROWS, column_pitch_mm, row_pitch_mm)
    made = sample(count, [_TRAINING, seed, start, worn], grid, severity=float(worn))
    joints = true_joints(made)
    no_body = np.isnan(joints).all((1, 2))
    # All that an empty bed shows is its mat's own pattern.
    already_sensed = worn | (rng.random(count) < np.where(no_body, 0.7, _ALREADY_SENSED_SHARE))
    clean = made.pressure_mmhg * _backs_lightened(made, rng)
    pressure = normalised(np.where(already_sensed[:, None, None], made.frames, clean))
    return (
        pressure.astype(np.float16),
        made.posture,
        joints[..., :2],
        joints[..., 2],
        (made.visibility == Visibility.LOADED).astype(np.float32),
        np.where(no_body, np.nan, made.roll_deg),
        np.where(no_body, np.nan, made.bed_head_deg),
    )


def _backs_lightened(made: Samples, rng: np.random.Generator) -> NDArray[np.float32]:
    """(N, rows, 1) gains: against a steep bed head, many real people barely lean back."""
    hips_row = made.joints[:, [JOINT_INDEX["left_hip"], JOINT_INDEX["right_hip"]], 1].mean(1)
    above_hips = ((hips_row[:, None] - 1 - np.arange(CANVAS_ROWS)) / 4).clip(0, 1)
    steep = ((made.bed_head_deg - 30) / 25).clip(0, 1)
    lighter = steep * rng.uniform(-0.3, 0.8, len(steep)).clip(0)
    return np.asarray(1 - lighter[:, None] * above_hips, np.float32)[..., None]
