"""What a real mat makes of the true pressure."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from smartbed_core.mat import Grid
from smartbed_simulator.batch import Batch, Floats, Rng, chance, log_uniform
from smartbed_simulator.textures import Frames, blur_matrix, noise, smooth_noise

USUAL_MMHG = 20.0
"""About the mean pressure under a lying body. Readings here are relative to it until the end."""
_CREEP_S = 600.0


@dataclass
class Sensor(Batch):
    """Mats with their faults, one to a row. Each field broadcasts over (N, rows, columns)."""

    down: Frames
    across: Frames
    """These two matrices spread a load to the cells nearby: a little sharply, and a wide halo."""
    gain: Frames
    """Each cell's own, with its row's and column's, wrinkles in the sheet, and 0 if it is dead."""
    gamma: Frames
    row_leak: Frames
    column_leak: Frames
    """The share of a line's mean reading that shows in all its cells."""
    preload: Frames
    """What each cell reads from the tension in the mat and the weight of the bedclothes."""
    flicker: Frames
    """Noise in proportion to the reading."""
    hiss: Frames
    """Noise that is there without any load."""
    creep: Frames
    """How much a reading grows under a lasting load."""
    dead_band: Frames
    """Readings below this are 0."""
    band_taken_off: Frames
    """1 where readings above the dead band start from 0, 0 where they jump to their full value."""
    ceiling: Frames
    baseline: Frames
    stuck: Frames
    """What a cell always reads, or -1 where it works."""
    spike_chance: Frames
    """The chance that a frame has one cell far out of range."""
    steps: Frames
    """The number of whole counts in the usual pressure."""
    unit: Frames
    """The value of one count."""

    @classmethod
    def random(cls, count: int, grid: Grid, rng: Rng, severity: float = 1.0) -> "Sensor":
        """Mats of many makes. At `severity` 0 they are sound; at 1 many are worn or crude."""
        each = (count, 1, 1)

        def some(share: float, low: float, high: float) -> Floats:
            return chance(rng, share, each) * rng.uniform(low, high, each)

        alive = _alive(count, grid, rng, severity)
        stuck = np.full(alive.shape, -1, np.float32)
        for _ in range(3):
            mats = np.flatnonzero(chance(rng, 0.03 * severity, count))
            cells = rng.integers(grid.cells, size=len(mats))
            stuck.reshape(count, -1)[mats, cells] = rng.uniform(0.5, 5, len(mats))
        blur, halo = rng.uniform(0.25, 0.65, each) + some(0.15, 0, 0.6), some(0.7, 0, 0.16)
        texture = noise(rng, alive.shape) + smooth_noise(rng, alive.shape, 1.5, 1.5)
        values = {
            "down": _spread(grid.rows, blur, halo),
            "across": _spread(grid.columns, blur, halo),
            "gain": _gain(count, grid, rng, 0.5 + 0.5 * severity) * alive,
            "gamma": np.exp(rng.normal(0, 0.12 + 0.13 * severity, each)).clip(0.5, 1.7),
            "row_leak": some(0.6, 0, 0.1),
            "column_leak": some(0.6, 0, 0.1),
            "preload": texture.clip(0) * alive * some(0.6, 0, 0.02 + 0.03 * severity),
            "flicker": rng.uniform(0.008, 0.03, each) + some(0.2 * severity, 0, 0.08),
            "hiss": log_uniform(rng, 0.001, 0.012, each) + some(0.15 * severity, 0, 0.04),
            "creep": rng.uniform(0, 0.15, each),
            "dead_band": some(0.4, 0, 0.12) + some(0.35 * severity, 0.1, 0.65),
            "band_taken_off": chance(rng, 0.4, each),
            "ceiling": np.where(chance(rng, 0.25 * severity, each), rng.uniform(1.3, 4, each), 25),
            "baseline": some(0.35, 0, 0.8),
            "stuck": stuck,
            "spike_chance": some(0.3 * severity, 0, 0.3),
            "steps": log_uniform(rng, 12 if severity else 100, 600, each),
            "unit": np.where(
                chance(rng, 0.3 * severity, each), log_uniform(rng, 0.01, 40, each), 1
            ),
        }
        return cls(**{name: np.asarray(value, np.float32) for name, value in values.items()})

    def respond(self, pressure_mmhg: Frames) -> Frames:
        """The steady part of the reading, which a still patient needs worked out only once."""
        felt = self.down @ (pressure_mmhg / np.float32(USUAL_MMHG)) @ self.across
        signal = np.maximum(felt, np.float32(1e-6)) ** self.gamma
        rows, columns = signal.mean(2, keepdims=True), signal.mean(1, keepdims=True)
        # Current sneaks through a loaded row and a loaded column to the cell where they cross.
        signal += self.row_leak * rows * (1 + columns) + self.column_leak * columns * (1 + rows)
        return np.asarray(signal * self.gain + self.preload, np.float32)

    def digitise(self, signal: Frames, rng: Rng, loaded_s: Floats | None = None) -> Frames:
        """Frames with fresh noise, in the mat's own unit. `loaded_s` (N,) brings on creep."""
        if loaded_s is not None:
            crept = 1 - np.exp(-loaded_s.clip(0)[:, None, None] / _CREEP_S)
            signal = signal * (1 + self.creep * crept.astype(np.float32))
        frames = signal + noise(rng, signal.shape) * (self.flicker * signal + self.hiss)
        frames = (frames - self.dead_band * self.band_taken_off) * (frames > self.dead_band)
        frames = np.minimum(frames, self.ceiling)
        frames = np.where(self.stuck < 0, frames, self.stuck) + self.baseline
        spiked = np.flatnonzero(rng.random(len(frames)) < self.spike_chance.ravel())
        rows, columns = (rng.integers(size, size=len(spiked)) for size in frames.shape[1:])
        frames[spiked, rows, columns] = rng.uniform(5, 25, len(spiked))
        return np.asarray(np.rint(frames * self.steps) * self.unit, np.float32)

    def read(self, pressure_mmhg: Frames, rng: Rng) -> Frames:
        """One frame from each mat, or many frames from a single one."""
        return self.digitise(self.respond(pressure_mmhg), rng)


def _spread(cells: int, blur: Floats, halo: Floats) -> Frames:
    share = halo.astype(np.float32)
    return (1 - share) * blur_matrix(cells, blur[:, 0, 0]) + share * blur_matrix(cells, 2.2)


def _gain(count: int, grid: Grid, rng: Rng, wear: float) -> Frames:
    shape = (count, *grid.shape)

    def up_to(most: float) -> Frames:
        return (rng.uniform(0.1, 1, (count, 1, 1)) * most * wear).astype(np.float32)

    log_gain = up_to(0.24) * noise(rng, shape)
    log_gain += up_to(0.22) * smooth_noise(rng, shape, 1.2, 1.2)
    log_gain += up_to(0.22) * smooth_noise(rng, shape, 5.0, 5.0)
    log_gain += up_to(0.13) * noise(rng, (count, grid.rows, 1))
    log_gain += up_to(0.13) * noise(rng, (count, 1, grid.columns))
    rows, columns = np.indices(grid.shape, np.float32)
    for _ in range(2):
        # A wrinkle in the sheet or a seam in the clothes presses along a short line.
        mats = np.flatnonzero(chance(rng, 0.25 * wear, count))
        x, y, angle, strength = rng.random((4, len(mats), 1, 1), np.float32)
        dx, dy = columns - x * grid.columns, rows - (0.1 + 0.6 * y) * grid.rows
        off_line = dx * np.cos(np.pi * angle) + dy * np.sin(np.pi * angle)
        log_gain[mats] += strength * (1 - np.abs(off_line)).clip(0) * (dx * dx + dy * dy < 80)
    return np.asarray(np.exp(log_gain))


def _alive(count: int, grid: Grid, rng: Rng, severity: float) -> NDArray[np.bool_]:
    """False for dead cells, dead rows (some side by side) and dead columns."""

    def dead(shape: tuple[int, ...], mats: float, most: float) -> NDArray[np.bool_]:
        share = chance(rng, mats * severity, (count, 1, 1)) * rng.uniform(0, most, (count, 1, 1))
        return rng.random((count, *shape), np.float32) < share

    rows = dead((grid.rows, 1), 0.3, 0.06)
    rows |= np.roll(rows, 1, 1) & chance(rng, 0.3, rows.shape)
    return ~(dead(grid.shape, 0.25, 0.04) | rows | dead((1, grid.columns), 0.15, 0.06))
