"""Each batch is read by mats that were never built: their blur, gains, dead band and faults."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from smartbed_core.canvas import CANVAS_COLUMNS, CANVAS_ROWS
from smartbed_ingest.colour import FLOOR_QUANTILE, TOP_QUANTILE, to_level, to_share
from smartbed_training.chance import Chance
from smartbed_training.coarse_mats import CoarseMat

_LEAST_ON_MAT = 0.7
"""People lie on a small mat, not beside it. One that misses more of the load is not drawn."""


class Window(NamedTuple):
    """The part of the canvas that each frame's mat covers. Each is (N, 1, 1), and inclusive."""

    left: Tensor
    right: Tensor
    top: Tensor
    bottom: Tensor

    def covers(self, x: Tensor, y: Tensor) -> Tensor:
        """Whether these canvas points are on the mat."""
        across = (x >= self.left - 0.5) & (x <= self.right + 0.5)
        return across & (y >= self.top - 0.5) & (y <= self.bottom + 0.5)


def random_window(chance: Chance) -> Window:
    """Mostly the two standard mats, with some narrower and shorter ones."""
    spare_columns = torch.where(chance.happens(0.5), 5, 0)
    spare_columns = torch.where(chance.happens(0.08), chance.between(0, 9).long(), spare_columns)
    spare_rows = chance.sometimes(0.08, 0, 11).long()
    # The flip test moves the odd spare column to the other side.
    left, top = (spare_columns + chance.happens(0.5)) // 2, spare_rows // 2
    right, bottom = CANVAS_COLUMNS - 1 - spare_columns + left, CANVAS_ROWS - 1 - spare_rows + top
    return Window(left, right, top, bottom)


def sensed(
    pressure: Tensor, coarse_mat: CoarseMat, coarse: Tensor, as_sensed: Tensor, chance: Chance
) -> tuple[Tensor, Window]:
    """What a random mat reports, on the canvas, and the part of the canvas that it covers.

    Frames marked `coarse` are read by their coarse mat. Those marked `as_sensed` only lose edges.
    """
    small = Window(*coarse_mat.edges.T[..., None, None])
    on_mat = (pressure * small.covers(chance.column, chance.row)).sum((1, 2), keepdim=True)
    coarse = coarse & ~as_sensed & (on_mat >= _LEAST_ON_MAT * pressure.sum((1, 2), keepdim=True))
    fine = random_window(chance)
    last_column, last_row = coarse_mat.size.T[..., None, None] - 1
    cells = _either(coarse, Window(last_column * 0, last_column, last_row * 0, last_row), fine)

    values = _spread(_with_faint_ends(pressure, chance), chance)
    values = torch.where(coarse, coarse_mat.sense(values), values)
    values = _responded(values, chance)
    cheap = torch.where(coarse, chance.happens(0.65), chance.happens(0.1))
    values = torch.where(cheap, _cheaply_read(values, cells, chance), values)
    values = _digitised(_with_background(values, chance), chance)
    values = _with_faults(values, cells, coarse, chance)
    values = torch.where(coarse, coarse_mat.to_canvas(values), values)
    return torch.where(as_sensed, pressure, values), _either(coarse, small, fine)


def filtered_levels(values: Tensor, window: Window) -> tuple[Tensor, Tensor]:
    """What ingest makes of a still scene: its levels after the median, and its unloaded level."""
    count, rows, columns = values.shape
    row = torch.arange(-1, rows + 1, device=values.device)[:, None]
    column = torch.arange(-1, columns + 1, device=values.device)
    nearest = row.clamp(window.top, window.bottom) * columns + column.clamp(*window[:2])
    padded = values.flatten(1).gather(1, nearest.flatten(1)).view(count, rows + 2, columns + 2)
    filtered = _median_of_nine(padded)

    on_mat = window.covers(column[1:-1], row[1:-1])
    ordered = filtered.masked_fill(~on_mat, torch.inf).flatten(1).sort().values[..., None]
    cells = on_mat.sum((1, 2), keepdim=True)
    ranks = ((cells * FLOOR_QUANTILE).long(), (cells * TOP_QUANTILE).long(), cells - 1)
    unloaded, top, peak = (ordered.gather(1, rank) for rank in ranks)
    return to_level(to_share(filtered, unloaded, top, peak) * on_mat).long(), unloaded


def _either(chosen: Tensor, these: Window, others: Window) -> Window:
    return Window(*(torch.where(chosen, *pair) for pair in zip(these, others, strict=True)))


def _median_of_nine(padded: Tensor) -> Tensor:
    """With each column of three sorted, it is the median of three values."""

    def middle(a: Tensor, b: Tensor, c: Tensor) -> Tensor:
        return c.clamp(a.minimum(b), a.maximum(b))

    def thirds(values: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return values[..., :-2], values[..., 1:-1], values[..., 2:]

    a, b, c = padded[:, :-2], padded[:, 1:-1], padded[:, 2:]
    lows, highs = thirds(a.minimum(b).minimum(c)), thirds(a.maximum(b).maximum(c))
    return middle(
        lows[0].maximum(lows[1]).maximum(lows[2]),
        middle(*thirds(middle(a, b, c))),
        highs[0].minimum(highs[1]).minimum(highs[2]),
    )


def _blurred(values: Tensor, size: int) -> Tensor:
    return functional.avg_pool2d(values[None], size, 1, size // 2, count_include_pad=False)[0]


def _with_faint_ends(pressure: Tensor, chance: Chance) -> Tensor:
    """Many mats barely feel the legs, or a head on its pillow."""
    by_row = pressure.sum(2, keepdim=True)
    middle = (by_row * chance.row).sum(1, keepdim=True) / (by_row.sum(1, keepdim=True) + 1e-6)
    legs = ((chance.row - middle - chance.between(5, 14)) / 8).clamp(0, 1)
    head = ((middle - chance.row - chance.between(13, 18)) / 4).clamp(0, 1)
    lost = legs * chance.sometimes(0.25, 0.3, 0.95) + head * chance.sometimes(0.12, 0.3, 0.95)
    return pressure * (1 - lost)


def _cheaply_read(values: Tensor, cells: Window, chance: Chance) -> Tensor:
    """Resistive film: it saturates or needs a push, differs by cell, and leaks along its wires."""
    knee = chance.between(-1.8, 0.7).exp()
    bent = torch.where(chance.happens(0.3), values**1.4, values)
    values = torch.where(chance.happens(0.45), values * (1 + knee) / (values + knee), bent)
    on_mat = cells.covers(chance.column, chance.row)
    values = values * on_mat * (chance.noise() * chance.sometimes(0.8, 0, 0.35)).exp()
    rows = values.sum(2, keepdim=True) / (cells.right - cells.left + 1)
    columns = values.sum(1, keepdim=True) / (cells.bottom - cells.top + 1)
    in_series = 2 * rows * columns / (rows + columns + 1e-3)
    values = values + in_series * chance.sometimes(0.4, 0, 1.2)
    values = values + chance.noise().abs() * chance.sometimes(0.4, 0, 0.1)
    return values + chance.noise() * chance.sometimes(0.5, 0, 0.06)


def _spread(pressure: Tensor, chance: Chance) -> Tensor:
    """Covers and stiff sheets spread a load, and a taut one carries it like a hammock."""
    near = _blurred(pressure, 3)
    far = _blurred(near, 3)
    values = pressure.lerp(near, chance.sometimes(0.6, -0.6, 1))
    values = values.lerp(far, chance.sometimes(0.2, 0, 1)).relu()
    return values + _blurred(far, 5) * chance.sometimes(0.3, 0, 0.4)


def _responded(values: Tensor, chance: Chance) -> Tensor:
    """No two cells, rows or columns answer alike, and none in proportion."""
    ribs = (chance.row * chance.between(0.9, 2.2) + chance.between(0, math.tau)).sin()
    log_gain = (
        chance.patches(6, 3) * chance.sometimes(0.6, 0, 0.3)
        + chance.patches(20, 10) * chance.sometimes(0.6, 0, 0.3)
        + chance.noise() * chance.sometimes(0.7, 0, 0.3)
        + chance.noise(columns=1) * chance.sometimes(0.5, 0, 0.2)
        + chance.noise(rows=1) * chance.sometimes(0.5, 0, 0.2)
        + ribs * chance.sometimes(0.12, 0, 0.6)
    )
    values = values ** chance.sometimes(0.8, -0.5, 0.45).exp() * log_gain.exp()
    rows, columns = values.mean(2, keepdim=True), values.mean(1, keepdim=True)
    sneak = rows * columns / (rows.mean(1, keepdim=True) + 1e-3)
    return values + sneak * chance.sometimes(0.35, 0, 0.2) + rows * chance.sometimes(0.2, 0, 0.15)


def _with_background(values: Tensor, chance: Chance) -> Tensor:
    """Bedding, creases, each line's own offset, and noise."""
    return (
        values
        + chance.patches(8, 4).relu() * chance.sometimes(0.3, 0, 0.04)
        + chance.noise(columns=1) * chance.sometimes(0.2, 0, 0.01)
        + chance.noise(rows=1) * chance.sometimes(0.2, 0, 0.01)
        + chance.noise() * chance.sometimes(0.7, 0, 0.17) ** 2
    )


def _digitised(values: Tensor, chance: Chance) -> Tensor:
    """A dead band, which may or may not be subtracted, a ceiling, and few steps between."""
    dead_band = chance.sometimes(0.55, 0.08, 0.62) ** 2
    values = (values - dead_band * chance.happens(0.5)) * (values > dead_band)
    values = values.minimum(torch.where(chance.happens(0.15), chance.between(0.45, 1.1), 9))
    steps = torch.where(chance.happens(0.3), chance.between(15, 100), 1000)
    return (values * steps).round() / steps


def _with_faults(values: Tensor, window: Window, coarse: Tensor, chance: Chance) -> Tensor:
    """Dead rows, columns and cells, and a line that reads high."""
    edge = torch.where(chance.happens(0.5), window.left, window.right)
    high = ((chance.column == edge) & chance.happens(0.1)) | chance.band(chance.column, 0.02, 2.5)
    high = high | chance.band(chance.row, 0.03, 2.5)
    values = values + high * chance.between(0.02, 0.4) * (1 + chance.patches(8, 2)).relu()
    values = values + chance.sometimes(0.2, 0, 0.3)
    lines = chance.band(chance.row, 0.22, 4) | chance.band(chance.row, 0.15, 2.5)
    lines = lines | chance.band(chance.column, 0.1, 2.5)
    line = chance.band(chance.row, 0.25, 1) | chance.band(chance.column, 0.1, 1)
    dead = torch.where(coarse, line, lines)
    dead = dead | (torch.rand_like(values) < chance.sometimes(0.25, 0, 0.08))
    return values * ~dead
