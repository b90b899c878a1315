"""Compiled inner loops: a body sinking into a mattress until the two forces balance.

The mattress is a bed of independent springs. Each of the skeleton's nodes moves only up or down,
tied to its neighbours, and Newton's method finds where they come to rest.
"""

import math
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from smartbed_simulator.batch import Floats

Ints = NDArray[np.integer[Any]]

_NOMINAL_SINK_MM = 40.0
_REACH_MM = 110.0
"""Flesh that starts higher above the mattress than this is never tried for contact."""
_MOST_CONTACTS = 40_000
_MOST_STEPS = 14
_LONGEST_STEP_MM = 22.0
_SETTLED_MM = 0.15
_BOTTOM_MM = 90.0
"""From here on the mattress is crushed against the bed, and much harder."""
_TOE_MM = 6.0
"""Pressure starts gently over this first stretch of sinking."""


@njit(cache=True, fastmath=True)
def _span(places: Floats, centre: float, half: float) -> tuple[int, int]:
    """The cells, evenly spaced at `places`, that lie within `half` of `centre`."""
    pitch = places[1] - places[0]
    first = math.ceil((centre - half - places[0]) / pitch)
    last = math.floor((centre + half - places[0]) / pitch)
    return max(first, 0), min(last + 1, len(places))


@njit(cache=True, fastmath=True)
def _trace(
    centres: Floats,
    axes: Floats,
    radii: Floats,
    xs: Floats,
    ys: Floats,
    face: float,
    flattening: float,
    cells: Ints,
    parts: Ints,
    heights: Floats,
) -> int:
    """List the height of each ellipsoid's underside (`face` -1) or top (1) over each cell.

    `flattening` draws that surface towards the level of its furthest point.
    """
    found = 0
    for part in range(len(centres)):
        if radii[part, 0] <= 0:
            continue
        xx = xy = xz = yy = yz = zz = half_x = half_y = half_z = 0.0
        for axis in range(3):
            x, y, z = axes[part, axis, 0], axes[part, axis, 1], axes[part, axis, 2]
            square = radii[part, axis] ** 2
            xx, xy, xz = xx + x * x / square, xy + x * y / square, xz + x * z / square
            yy, yz, zz = yy + y * y / square, yz + y * z / square, zz + z * z / square
            half_x, half_y = half_x + x * x * square, half_y + y * y * square
            half_z += z * z * square
        furthest = face * math.sqrt(half_z)
        first_column, end_column = _span(xs, centres[part, 0], math.sqrt(half_x))
        first_row, end_row = _span(ys, centres[part, 1], math.sqrt(half_y))
        for row in range(first_row, end_row):
            dy = ys[row] - centres[part, 1]
            for column in range(first_column, end_column):
                dx = xs[column] - centres[part, 0]
                middle = xz * dx + yz * dy
                room = middle**2 - zz * (xx * dx * dx + 2 * xy * dx * dy + yy * dy * dy - 1)
                if room <= 0 or found == len(cells):
                    continue
                bulge = (face * math.sqrt(room) - middle) / zz
                height = centres[part, 2] + bulge + flattening * (furthest - bulge)
                if face > 0 or height < _REACH_MM:
                    cells[found], parts[found] = row * len(xs) + column, part
                    heights[found] = height
                    found += 1
    return found


@njit(cache=True, fastmath=True)
def _spring(depth_mm: float, stiffening: float) -> tuple[float, float]:
    """Relative pressure at this depth, and how fast it grows."""
    depth, toe = depth_mm / _NOMINAL_SINK_MM, _TOE_MM / _NOMINAL_SINK_MM
    root = math.sqrt(depth + toe)
    soft = max(1 - stiffening, 0.0)
    hard = max(stiffening - 1, 0.0)
    linear = 1 - soft - hard
    pressure = soft * depth / root + linear * depth + hard * depth * depth
    growth = soft * (0.5 * depth + toe) / (root * (depth + toe)) + linear + 2 * hard * depth
    bottomed = max(depth - _BOTTOM_MM / _NOMINAL_SINK_MM, 0.0)
    return pressure + 2 * bottomed**2, (growth + 4 * bottomed) / _NOMINAL_SINK_MM


@njit(cache=True, fastmath=True)
def _solve(matrix: Floats, vector: Floats) -> None:
    """Solve a small positive definite system in place, leaving the answer in `vector`."""
    size = len(vector)
    for pivot in range(size):
        for row in range(pivot + 1, size):
            factor = matrix[row, pivot] / matrix[pivot, pivot]
            for column in range(pivot, size):
                matrix[row, column] -= factor * matrix[pivot, column]
            vector[row] -= factor * vector[pivot]
    for row in range(size - 1, -1, -1):
        for column in range(row + 1, size):
            vector[row] -= matrix[row, column] * vector[column]
        vector[row] /= matrix[row, row]


@njit(cache=True, fastmath=True)
def _press(
    cells: Ints,
    parts: Ints,
    depths: Floats,
    springs: Floats,
    part_sunk: Floats,
    stiffening: float,
    forces: Floats,
    hardest: Ints,
) -> Floats:
    """Fill in each cell's force and hardest contact. Give each part's force and stiffness."""
    forces[:] = 0
    hardest[:] = -1
    growths = np.empty(len(forces))
    for contact in range(len(cells)):
        depth = depths[contact] + part_sunk[parts[contact]]
        if depth > 0:
            pressure, growth = _spring(depth, stiffening)
            cell = cells[contact]
            if pressure * springs[contact] > forces[cell]:
                forces[cell] = pressure * springs[contact]
                growths[cell], hardest[cell] = growth * springs[contact], contact
    totals = np.zeros((len(part_sunk), 2))
    for cell in range(len(forces)):
        if hardest[cell] >= 0:
            totals[parts[hardest[cell]], 0] += forces[cell]
            totals[parts[hardest[cell]], 1] += growths[cell]
    return totals


@njit(cache=True, fastmath=True)
def _newton_step(totals: Floats, mix: Floats, ties: Floats, weights: Floats, sunk: Floats) -> float:
    """Move the nodes towards balance, and give the longest move."""
    matrix, step = ties.copy(), weights.copy()
    for node in range(len(sunk)):
        for other in range(len(sunk)):
            step[node] -= ties[node, other] * sunk[other]
        # Damping, for a part that touches nothing yet.
        matrix[node, node] += 0.02 + weights[node] / 300
        for part in range(len(totals)):
            if mix[part, node] > 0:
                step[node] -= mix[part, node] * totals[part, 0]
                for other in range(len(sunk)):
                    matrix[node, other] += mix[part, node] * mix[part, other] * totals[part, 1]
    _solve(matrix, step)
    longest = 0.0
    for node in range(len(sunk)):
        sunk[node] += min(max(step[node], -_LONGEST_STEP_MM), _LONGEST_STEP_MM)
        longest = max(longest, abs(step[node]))
    return longest


@njit(cache=True, fastmath=True)
def settle(
    centres: Floats,
    axes: Floats,
    radii: Floats,
    hardness: Floats,
    flattening: Floats,
    mix: Floats,
    ties: Floats,
    weights: Floats,
    xs: Floats,
    ys: Floats,
    row_drop_mm: Floats,
    row_springs: Floats,
    column_springs: Floats,
    stiffening: Floats,
    forces: Floats,
    owners: Ints,
    heights: Floats,
    sunk: Floats,
) -> None:
    """Fill in each frame's force on each cell (N, cells), and how far each node has sunk.

    Each loaded cell also gets the ellipsoid that presses on it, and that one's height there.
    `mix` (E, nodes) says how each ellipsoid follows the nodes, and `ties` is the body's own
    stiffness. A cell's spring, in newtons at the nominal depth, is its row's times its column's.
    """
    cells, parts = np.empty(_MOST_CONTACTS, np.int32), np.empty(_MOST_CONTACTS, np.int32)
    depths, springs = np.empty(_MOST_CONTACTS), np.empty(_MOST_CONTACTS)
    part_sunk, hardest = np.empty(len(mix)), np.empty(forces.shape[1], np.int32)
    for n in range(len(centres)):
        found = _trace(
            centres[n], axes[n], radii[n], xs, ys, -1.0, flattening[n], cells, parts, depths
        )
        for contact in range(found):
            row, column = divmod(cells[contact], len(xs))
            depths[contact] = -depths[contact] - row_drop_mm[n, row]
            spring = row_springs[n, row] * column_springs[n, column]
            springs[contact] = spring * hardness[n, parts[contact]]
        for _ in range(_MOST_STEPS):
            for part in range(len(mix)):
                part_sunk[part] = 0.0
                for node in range(mix.shape[1]):
                    part_sunk[part] += mix[part, node] * sunk[n, node]
            totals = _press(
                cells[:found], parts, depths, springs, part_sunk, stiffening[n], forces[n], hardest
            )
            if _newton_step(totals, mix, ties, weights[n], sunk[n]) < _SETTLED_MM:
                break
        for cell, hit in enumerate(hardest):
            if hit >= 0:
                owners[n, cell] = parts[hit]
                heights[n, cell] = -depths[hit] - row_drop_mm[n, cell // len(xs)]


@njit(cache=True, fastmath=True)
def spread_pads(
    pads: Floats, xs: Floats, ys: Floats, row_springs: Floats, forces: Floats, owners: Ints
) -> None:
    """Add the force of each pad (N, P, 8) to the cells (N, cells) under it.

    A pad becomes the owner of the cells on which it presses harder than anything else does.
    """
    patch = np.empty((len(ys), len(xs)))
    for n in range(len(pads)):
        strongest = forces[n].copy()
        for index in range(pads.shape[1]):
            x, y, half_width, half_length, yaw_deg, force, square, slope = pads[n, index]
            if force <= 0:
                continue
            sin, cos = math.sin(math.radians(yaw_deg)), math.cos(math.radians(yaw_deg))
            columns = _span(xs, x, 1.5 * (abs(cos) * half_width + abs(sin) * half_length))
            rows = _span(ys, y, 1.5 * (abs(sin) * half_width + abs(cos) * half_length))
            total = 1e-9
            for row in range(*rows):
                for column in range(*columns):
                    across = ((xs[column] - x) * cos - (ys[row] - y) * sin) / half_width
                    along = ((xs[column] - x) * sin + (ys[row] - y) * cos) / half_length
                    out = square * max(across**2, along**2) + (1 - square) * (across**2 + along**2)
                    dome, plateau = max(1 - out / 2.25, 0.0) ** 4, min(max(3.5 - 3 * out, 0.0), 1.0)
                    value = (dome + square**2 * (plateau - dome)) * max(1 + slope * across, 0.0)
                    patch[row, column] = value * row_springs[n, row]
                    total += patch[row, column]
            for row in range(*rows):
                for column in range(*columns):
                    cell, added = row * len(xs) + column, force * patch[row, column] / total
                    forces[n, cell] += added
                    if added > strongest[cell]:
                        strongest[cell], owners[n, cell] = added, index


@njit(cache=True, fastmath=True)
def trace_tops(
    centres: Floats, axes: Floats, radii: Floats, xs: Floats, ys: Floats, tops: Floats
) -> None:
    """Raise each cell (N, cells) to the top of the flesh above it."""
    cells, parts = np.empty(_MOST_CONTACTS, np.int32), np.empty(_MOST_CONTACTS, np.int32)
    heights = np.empty(_MOST_CONTACTS)
    for n in range(len(centres)):
        found = _trace(centres[n], axes[n], radii[n], xs, ys, 1.0, 0.0, cells, parts, heights)
        for hit in range(found):
            tops[n, cells[hit]] = max(tops[n, cells[hit]], heights[hit])
