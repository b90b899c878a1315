"""Plays clips through the serving code: ingest's filter and colours, then the pose reader."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from smartbed_core.canvas import resampling
from smartbed_core.mat import Grid
from smartbed_core.messages import Frame, Reading
from smartbed_core.pose import Pose
from smartbed_ingest.preparing import Prepared, prepare_recording, prepare_stills
from smartbed_models.reader import PoseReader
from smartbed_training.datasets import Clip

Frames = NDArray[np.float32]
Spoiler = Callable[[Frames, np.random.Generator], Frames]

CHEAP_PITCHES_MM = (60, 75)
_CHEAP_GAIN_SPREAD = 0.2
_CHEAP_NOISE = 0.03
"""A share of the top of the load."""


def play(reader: PoseReader, frames: Frames, grid: Grid, forgetful: bool = False) -> list[Pose]:
    """The poses of oriented frames at one a second. If `forgetful`, none is steadied or skipped."""
    return _read(reader, prepare_recording(frames, grid), grid, apart=forgetful)


def read_stills(reader: PoseReader, frames: Frames, grid: Grid) -> list[Pose]:
    """The poses of oriented frames that have nothing to do with each other."""
    return _read(reader, prepare_stills(frames, grid), grid, apart=True)


def _read(reader: PoseReader, made: Prepared, grid: Grid, apart: bool) -> list[Pose]:
    frames = []
    for i, (values, sharp, unloaded, image) in enumerate(zip(*made, strict=True)):
        reading = Reading("clip", 0 if apart else i, i, grid, values, after_gap=apart or i == 0)
        reading.unloaded = float(unloaded)
        frames.append(Frame(reading, image, sharp))
    return reader.read(frames)


def _with_baseline(frames: Frames, _: np.random.Generator) -> Frames:
    return frames + np.float32(np.quantile(frames[-1], 0.99) / 2)


def _with_dead_cells(frames: Frames, rng: np.random.Generator) -> Frames:
    return frames * (rng.random(frames.shape[1:]) >= 0.02)


def _with_dead_rows(frames: Frames, rng: np.random.Generator) -> Frames:
    """Side by side, since the median filter hides a dead row that lies alone."""
    first = rng.integers(8, frames.shape[1] - 8)
    spoilt = frames.copy()
    spoilt[:, first : first + 2] = 0
    return spoilt


def _with_dead_band(frames: Frames, _: np.random.Generator) -> Frames:
    """A loaded cell is one more than 5% of the way from the frame's floor to its top."""
    spoilt = frames.copy()
    for frame in spoilt:
        floor, top = np.quantile(frame, [0.15, 0.99])
        loaded = frame[frame > floor + 0.05 * (top - floor)]
        if len(loaded):
            frame[frame <= np.quantile(loaded, 0.3)] = 0
    return spoilt


SPOILERS: dict[str, Spoiler] = {
    "values x 0.01": lambda frames, _: frames * np.float32(0.01),
    "values x 40": lambda frames, _: frames * np.float32(40),
    "added baseline": _with_baseline,
    "2% dead cells": _with_dead_cells,
    "two dead rows": _with_dead_rows,
    "weakest 30% cut": _with_dead_band,
}
"""Ways in which another mat might have recorded the same clip."""


def on_cheap_mat(clip: Clip, pitch_mm: float, rng: np.random.Generator) -> Clip:
    """The clip averaged down to coarse cells, each with its own gain, and with noise."""
    fine = clip.grid
    columns, rows = round(fine.width_mm / pitch_mm), round(fine.length_mm / pitch_mm)
    grid = Grid(columns, rows, fine.width_mm / columns, fine.length_mm / rows)
    frames = resampling(fine.rows, rows) @ clip.frames @ resampling(fine.columns, columns).T
    noise = rng.normal(0, _CHEAP_NOISE * np.quantile(frames[-1], 0.99), frames.shape)
    frames = frames * rng.lognormal(0, _CHEAP_GAIN_SPREAD, grid.shape) + noise
    return replace(clip, grid=grid, frames=frames.clip(0).astype(np.float32), joints=None)
