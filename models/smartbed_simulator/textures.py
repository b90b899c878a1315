"""Blurs and random textures on a mat's grid, as small matrix products."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from smartbed_simulator.batch import Floats, Rng

Frames = NDArray[np.float32]


def noise(rng: Rng, shape: tuple[int, ...]) -> Frames:
    """Independent standard normal values."""
    return rng.standard_normal(shape, np.float32)


def blur_matrix(cells: int, sigma: Floats | float) -> Frames:
    """(..., cells, cells): a Gaussian blur along one axis, `sigma` cells wide."""
    offsets = np.arange(cells)
    profile = np.exp(-0.5 * (offsets / np.asarray(sigma)[..., None]) ** 2)
    # Numbers too small for float32 would make every later product very slow.
    profile = np.where(profile < 1e-5, 0, profile).astype(np.float32)
    profile /= 2 * profile.sum(-1, keepdims=True) - 1
    return np.asarray(np.take(profile, np.abs(offsets[:, None] - offsets), -1))


def blur(frames: Frames, sigma: float) -> Frames:
    """Frames (N, rows, columns) under a Gaussian blur, `sigma` cells wide."""
    return blur_matrix(frames.shape[1], sigma) @ frames @ blur_matrix(frames.shape[2], sigma)


@cache
def _smoother(cells: int, sigma: float) -> Frames:
    """(cells, fewer): turns a few independent values into a smooth line of unit variance."""
    knots = np.arange(-sigma, cells + sigma, 1.5 * sigma)
    basis = np.exp(-0.5 * ((np.arange(cells)[:, None] - knots) / sigma) ** 2)
    basis[basis < 1e-4] = 0
    return np.asarray(basis / np.linalg.norm(basis, axis=1, keepdims=True), np.float32)


def smooth_noise(rng: Rng, shape: tuple[int, ...], along: float, across: float) -> Frames:
    """Standard normal values (N, rows, columns) that change over this many cells each way."""
    down, side = _smoother(shape[1], along), _smoother(shape[2], across)
    return down @ noise(rng, (shape[0], down.shape[1], side.shape[1])) @ side.T
