"""What stays the same about a bed: its mattress, its pillows and anything left lying on it."""

from dataclasses import dataclass

import numpy as np

from smartbed_core.mat import Grid
from smartbed_simulator.batch import Batch, Floats, Rng, chance, log_uniform
from smartbed_simulator.textures import Frames, smooth_noise

OBJECTS = 3
GRAVITY = 9.81
AIR_SHARE = 0.25


@dataclass
class Bedding(Batch):
    """Beds, one to a row."""

    half_width_mm: Floats
    firmness_kpa: Floats
    """The pressure at 40 mm of sinking."""
    stiffening: Floats
    """How pressure grows with sinking: 0 as its root, as on air, 1 in proportion, as on foam."""
    hammock: Floats
    """How much harder the mattress's taut cover makes it for narrow parts and sharp curves."""
    rib_period_mm: Floats
    rib_phase: Floats
    rib_depth: Floats
    """0 for foam; for air cells, the share of the pressure that is lost between two of them."""
    alternation: Floats
    """How far every other air cell is let down; below 0, the cells between them are."""
    topper: Floats
    """The share of the load that a soft layer over the mat spreads."""
    hollow: Floats
    """How badly the back bridges the corner of a raised bed head."""
    creases: Frames
    """(N, rows, columns): a factor on the pressure, from folds in the clothes and the sheet."""
    pull: Frames
    """(N, rows, columns): the share of the load nearby that a taut sheet passes to each cell."""
    fold: Floats
    """(N, 2): where near the hinge the mat has a fold, from -1 to 1, and how hard it presses."""
    pillow_shape: Floats
    """(N, 5) from 0 to 1. This and the next set a support's size, place and softness."""
    wedge_shape: Floats
    """(N, 6)"""
    objects: Floats
    """(N, OBJECTS, 8): pads, as `pad` lays them out."""


def pad(
    x_mm: Floats,
    y_mm: Floats,
    half_width_mm: Floats | float,
    half_length_mm: Floats | float,
    yaw_deg: Floats | float,
    force_n: Floats,
    square: Floats | float = 0.0,
    slope: Floats | float = 0.0,
) -> Floats:
    """(..., 8): a force spread over a patch, from a soft round one to a `square` one with edges.

    `slope` puts more of it on the patch's side towards the higher columns.
    """
    values = (x_mm, y_mm, half_width_mm, half_length_mm, yaw_deg, force_n, square, slope)
    return np.stack(np.broadcast_arrays(*values), -1)


def random_objects(count: int, grid: Grid, rng: Rng, share: float) -> Floats:
    """For this share of the beds: a bag or a box with its lumps, or someone leaning on hands."""
    shape = (count, OBJECTS)
    hands = chance(rng, 0.35, (count, 1))
    x_mm = rng.uniform(-0.5, 0.5, (count, 1)) * grid.width_mm
    x_mm = np.where(hands, np.sign(x_mm) * grid.width_mm / 2 - 0.6 * x_mm, 0.8 * x_mm)
    y_mm = rng.uniform(0.05, 0.95, (count, 1)) * grid.length_mm
    half_mm = log_uniform(rng, 60, 300, (count, 1, 1)) * rng.uniform(0.55, 1.1, (*shape, 2))
    half_mm[:, 1:] *= 0.45
    scatter_mm = np.where(hands[..., None], [40, 220], half_mm[:, :1] * 0.5)
    scatter_mm = scatter_mm * np.where(chance(rng, 0.15, (*shape, 1)), 4, 1)
    shift_mm = rng.normal(0, 1, (*shape, 2)) * scatter_mm * [[0], [1], [1]]
    half_mm = np.where(hands[..., None], rng.uniform([35, 45], [55, 95], (*shape, 2)), half_mm)
    weight_kg = log_uniform(rng, 1, 18, (count, 1)) * np.where(hands, [1, 1, 0], [1, 0.3, 0.2])
    weight_kg *= chance(rng, share, (count, 1)) * (rng.random(shape) < [1, 0.6, 0.5])
    return pad(
        x_mm + shift_mm[..., 0],
        y_mm + shift_mm[..., 1],
        half_mm[..., 0],
        half_mm[..., 1],
        rng.uniform(0, 180, shape) * chance(rng, 0.7, (count, 1)),
        weight_kg * GRAVITY,
        rng.random(shape) ** 0.5,
        rng.uniform(-0.5, 0.5, shape),
    )


def random_bedding(count: int, grid: Grid, rng: Rng, air: float = AIR_SHARE) -> Bedding:
    """Bare beds with foam from soft to hard; the share `air` have air cells instead."""
    cells = chance(rng, air, count)
    shape = (count, *grid.shape)

    def texture(most: float, along: float, across: float) -> Frames:
        strength = rng.uniform(0, most, (count, 1, 1)).astype(np.float32)
        return strength * smooth_noise(rng, shape, along, across)

    streaks = texture(0.7, 2.5, 0.6) + texture(0.6, 0.6, 2.5) + texture(0.7, 3, 3)
    tautness = chance(rng, 0.7, (count, 1, 1)) * rng.uniform(0, 0.16, (count, 1, 1))
    return Bedding(
        half_width_mm=max(grid.width_mm / 2, 400) + rng.uniform(10, 110, count),
        firmness_kpa=log_uniform(rng, 1.1, 7, count),
        stiffening=np.where(cells, rng.uniform(0, 0.6, count), rng.uniform(0.2, 1.2, count)),
        hammock=rng.uniform(-0.2, 1, count).clip(0),
        rib_period_mm=rng.uniform(70, 135, count),
        rib_phase=rng.uniform(0, 4 * np.pi, count),
        rib_depth=cells * rng.uniform(0.25, 0.9, count),
        alternation=cells * chance(rng, 0.3, count) * rng.uniform(0, 1.1, count).clip(0, 0.98),
        topper=rng.spawn(1)[0].uniform(-2, 0.85, count).clip(0),
        hollow=rng.uniform(0.2, 1.3, count),
        creases=np.exp(texture(0.3, 0.8, 0.9) + texture(0.22, 3, 3)),
        pull=np.exp(streaks) * tautness.astype(np.float32),
        fold=np.stack([rng.uniform(-1, 1, count), rng.uniform(-1, 1, count).clip(0)], 1),
        pillow_shape=rng.random((count, 5)),
        wedge_shape=rng.random((count, 6)),
        objects=random_objects(count, grid, rng, share=0),
    )
