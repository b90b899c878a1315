"""Simulated frames for training and for testing, never from the same seeds."""

import multiprocessing
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smartbed_core.canvas import CANVAS_COLUMNS, CANVAS_ROWS
from smartbed_core.mat import Grid
from smartbed_core.pose import JOINT_INDEX
from smartbed_core.regions import Region
from smartbed_ingest.colour import range_of, to_level
from smartbed_simulator.render import Visibility
from smartbed_simulator.sampling import Samples, sample
from smartbed_simulator.site_truth import LOADED_FROM_MMHG
from smartbed_simulator.textures import blur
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
    first = make_part(jobs[0])
    arrays = [np.empty((count, *part.shape[1:]), part.dtype) for part in first]
    with ExitStack() as stack:
        rest: Iterable[tuple[NDArray[Any], ...]] = map(make_part, jobs[1:])
        if count >= _WORTH_MORE_PROCESSES:
            os.environ["OPENBLAS_NUM_THREADS"] = "1"
            pool = ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn"))
            rest = stack.enter_context(pool).map(make_part, jobs[1:])
        # Joining the parts at the end would need twice the memory. A part may leave frames out.
        filled = 0
        for parts in chain([first], rest):
            for array, part in zip(arrays, parts, strict=True):
                array[filled : filled + len(part)] = part
            filled += len(parts[0])
    return [array[:filled] for array in arrays]


def _part(job: Job, worn: bool) -> tuple[NDArray[Any], ...]:
    count, seed, start = job
    rng = np.random.default_rng([seed, start, worn])
    # A mat's stated pitch is often a little off, and not by the same along and across.
    row_pitch_mm = rng.uniform(24.8, 30.5)
    column_pitch_mm = float(np.clip(row_pitch_mm * rng.normal(1, 0.05), 24, 29.5))
    grid = Grid(CANVAS_COLUMNS, CANVAS_ROWS, column_pitch_mm, row_pitch_mm)
    made = sample(count, [_TRAINING, seed, start, worn], grid, severity=float(worn))
    joints = true_joints(made)
    no_body = np.asarray(np.isnan(joints).all((1, 2)))
    # All that an empty bed shows is its mat's own pattern.
    already_sensed = worn | (rng.random(count) < np.where(no_body, 0.7, _ALREADY_SENSED_SHARE))
    varied = made.pressure_mmhg * _backs_lightened(made, rng) * _weight_shifted(made, rng)
    clean = np.where(already_sensed[:, None, None], made.pressure_mmhg, varied)
    pressure = normalised(np.where(already_sensed[:, None, None], made.frames, clean))
    truth = normalised(clean * (made.regions != Region.NONE))
    # A dead band is drawn against this scale, and must not leave a visitor alone in the picture.
    own = range_of(truth * (made.regions != Region.NOT_PATIENT)).top[:, None, None]
    gain = np.where(no_body[:, None, None], 1, 1 / own.clip(0.15, 1)).astype(np.float32)
    pressure, levels = pressure * gain, to_level((truth * gain).clip(max=1))
    sites = made.sites.copy()
    sites[..., 2] = sites[..., 2] >= LOADED_FROM_MMHG
    sites[made.site_visibility == Visibility.MISSING] = np.nan, np.nan, 0
    sites[no_body] = np.nan
    return (
        pressure.astype(np.float16),
        made.posture,
        joints[..., :2],
        joints[..., 2],
        (made.visibility == Visibility.LOADED).astype(np.float32),
        np.where(no_body, np.nan, made.roll_deg),
        np.where(no_body, np.nan, made.bed_head_deg),
        sites,
        np.ones(count, np.float32),
        np.stack([levels, made.outline * 255, made.regions], 1, dtype=np.uint8, casting="unsafe"),
    )


def _weight_shifted(made: Samples, rng: np.random.Generator) -> NDArray[np.float32]:
    """Gains for each region, since real bodies share out their weight in more ways than ours."""
    count = len(made.regions)
    log_gains = rng.normal(0, 1, (count, len(Region))) * rng.uniform(-0.1, 0.35, (count, 1)).clip(0)
    # Face down, many people bear far more on the chest and belly than on the hips.
    face_down = np.abs(made.roll_deg) > 130
    heavier = face_down * rng.uniform(-0.4, 0.9, count).clip(0)
    log_gains[:, [Region.CHEST, Region.TRUNK]] += heavier[:, None] * rng.uniform(0.4, 1, (count, 2))
    log_gains[:, Region.NONE] = 0
    by_cell = log_gains.astype(np.float32)[np.arange(count)[:, None, None], made.regions]
    return np.asarray(np.exp(blur(by_cell, 1.2)), np.float32)


def _backs_lightened(made: Samples, rng: np.random.Generator) -> NDArray[np.float32]:
    """(N, rows, 1) gains: against a steep bed head, many real people barely lean back."""
    hips_row = made.joints[:, [JOINT_INDEX["left_hip"], JOINT_INDEX["right_hip"]], 1].mean(1)
    above_hips = ((hips_row[:, None] - 1 - np.arange(CANVAS_ROWS)) / 4).clip(0, 1)
    steep = ((made.bed_head_deg - 30) / 25).clip(0, 1)
    lighter = steep * rng.uniform(-0.3, 0.8, len(steep)).clip(0)
    return np.asarray(1 - lighter[:, None] * above_hips, np.float32)[..., None]
