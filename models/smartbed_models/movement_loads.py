"""How the load on a mat changed between two frames, overall and near each joint.

An arm that moves shifts its estimated joints little more than noise does, but its mark on the mat
plainly comes and goes.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from smartbed_core.canvas import resampling
from smartbed_core.mat import Grid
from smartbed_core.pose import JOINTS

Floats = NDArray[np.float32]

_BLOCK_MM = 50
_NEAR_JOINT_M = 0.11
_LIGHT_LOAD = 0.15
"""Noise grows with the load, from about this share of the weight-bearing pressure on."""
_CHANGES = np.array([0.04, 0.1, 0.25], np.float32)[:, None]

# A change is one row: the load gained and lost near each joint, then the same for the whole mat.
GAINED, LOST = slice(0, len(JOINTS)), slice(len(JOINTS), 2 * len(JOINTS))
CHANGE_SIZE = LOST.stop + 2 * (len(_CHANGES) + 1) + 3


@cache
def _blocks(grid: Grid) -> tuple[Floats, Floats, Floats, Floats]:
    """Matrices that average rows and columns into blocks, and the blocks' y and x in metres."""
    matrices, places_m = [], []
    for cells, size_mm in ((grid.rows, grid.length_mm), (grid.columns, grid.width_mm)):
        count = min(cells, round(size_mm / _BLOCK_MM))
        matrices.append(resampling(cells, count))
        half_m = (size_mm - size_mm / count) / 2000
        places_m.append(np.linspace(-half_m, half_m, count, dtype=np.float32))
    return matrices[0], matrices[1].T.copy(), places_m[0], places_m[1]


def load_changes(pairs: Floats, unloaded: Floats, joints_m: Floats, grid: Grid) -> Floats:
    """(N, CHANGE_SIZE), free of the mat's unit.

    `pairs` is (N, 2, rows, columns) with the earlier frame first, and `joints_m` is (N, 2, 14):
    x and y from the middle of the mat.
    """
    along, across, ys, xs = _blocks(grid)
    count = len(pairs)
    loads = np.maximum(along @ pairs @ across - unloaded[:, None, None, None], 0)
    flat = loads.reshape(count, 2, -1)
    flat /= flat.max((1, 2), keepdims=True) + np.float32(1e-30)
    totals = flat.sum(2) + np.float32(1e-3)
    bearing = np.vecdot(flat, flat) / totals + np.float32(1e-3)
    change = flat[:, 1] - flat[:, 0]
    change /= (flat[:, 1] + flat[:, 0]) / 2 + _LIGHT_LOAD * bearing.max(1, keepdims=True)
    both_ways = np.maximum(np.stack([change, -change], 1), 0)

    near_x, near_y = (
        np.exp(np.maximum(-0.5 * ((joints_m[:, axis, :, None] - places) / _NEAR_JOINT_M) ** 2, -20))
        for axis, places in enumerate((xs, ys))
    )
    squares = np.square(both_ways).reshape(loads.shape)
    near = np.vecdot(near_y[:, None] @ squares, near_x[:, None])
    parts = (
        near**0.25,
        (both_ways[:, :, None] > _CHANGES).mean(3, dtype=np.float32) ** 0.25,
        np.sqrt(both_ways.max(2)),
        np.sqrt(np.minimum(np.abs(change), _CHANGES[0]).mean(1)),
        np.tanh(4 * np.log(totals[:, 1] / totals[:, 0])),
        np.sqrt(totals[:, 1] / bearing[:, 1] / flat.shape[2]),
    )
    return np.concatenate([part.reshape(count, -1) for part in parts], 1)
