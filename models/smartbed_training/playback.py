"""Plays clips through the serving code: ingest's filter and colours, then the pose reader."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from smartbed_core.canvas import resampling
from smartbed_core.mat import Grid
from smartbed_core.messages import Frame, Reading
from smartbed_core.pose import Pose
from smartbed_core.settings.beds import MatSettings
from smartbed_ingest.filter import Frames
from smartbed_ingest.frames import frames_of_recording
from smartbed_ingest.preparing import Prepared, prepare_recording, prepare_stills
from smartbed_models.reader import PoseReader
from smartbed_training.datasets import Clip

Spoiler = Callable[[Frames, np.random.Generator], Frames]

CHEAP_PITCHES_MM = (60, 75)
_CHEAP_GAIN_SPREAD = 0.2
_CHEAP_NOISE = 0.03
"""A share of the top of the load."""
_FRAMES_AT_ONCE = 256
_BED = "clip"


def play(reader: PoseReader, frames: Frames, grid: Grid, forgetful: bool = False) -> list[Pose]:
    """The poses of oriented frames at one a second. If `forgetful`, none is steadied or skipped."""
    return _read(reader, prepare_recording(frames, grid), grid, apart=forgetful)


def read_stills(reader: PoseReader, frames: Frames, grid: Grid) -> list[Pose]:
    """The poses of oriented frames that have nothing to do with each other."""
    return _read(reader, prepare_stills(frames, grid), grid, apart=True)


def read_recording(
    reader: PoseReader, frames: Frames, grid: Grid, rate_hz: float = 1, start: float = 0
) -> tuple[list[Frame], list[Pose]]:
    """Oriented frames through all of ingest, mat health included, as from a mat never seen."""
    pitch_mm = grid.column_pitch_mm, grid.row_pitch_mm
    mat = MatSettings(size=grid.size, seen_from="above", pitch_mm=pitch_mm)
    times = start + np.arange(len(frames)) / rate_hz
    cuts = range(_FRAMES_AT_ONCE, len(frames), _FRAMES_AT_ONCE)
    chunks = zip(np.split(frames, cuts), np.split(times, cuts), strict=True)
    reader.forget(_BED)
    made: list[Frame] = []
    poses: list[Pose] = []
    for batch in frames_of_recording(chunks, mat, _BED):
        made += batch
        poses += reader.read(batch)
    return made, poses


def _read(reader: PoseReader, made: Prepared, grid: Grid, apart: bool) -> list[Pose]:
    frames = []
    for i, (values, sharp, unloaded, image) in enumerate(zip(*made, strict=True)):
        reading = Reading(_BED, 0 if apart else i, i, grid, values, after_gap=apart or i == 0)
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


def averaged_down(clip: Clip, grid: Grid) -> Clip:
    """The clip as a mat of the same size, with these fewer cells, would have read it."""
    rows, columns = map(resampling, clip.grid.shape, grid.shape)
    return replace(clip, grid=grid, frames=rows @ clip.frames @ columns.T, joints=None)


def coarsened(clip: Clip, pitch_mm: float) -> Clip:
    """The clip averaged down to cells about this far apart."""
    fine = clip.grid
    columns, rows = round(fine.width_mm / pitch_mm), round(fine.length_mm / pitch_mm)
    return averaged_down(clip, Grid(columns, rows, fine.width_mm / columns, fine.length_mm / rows))


def on_cheap_mat(clip: Clip, pitch_mm: float, rng: np.random.Generator) -> Clip:
    """The clip on coarse cells, each with its own gain, and with noise."""
    clip = coarsened(clip, pitch_mm)
    noise = rng.normal(0, _CHEAP_NOISE * np.quantile(clip.frames[-1], 0.99), clip.frames.shape)
    frames = clip.frames * rng.lognormal(0, _CHEAP_GAIN_SPREAD, clip.grid.shape) + noise
    return replace(clip, frames=frames.clip(0).astype(np.float32))
