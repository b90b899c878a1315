"""What is no patient: garbage, which is `unknown`, idle mats, which are `empty`, and visitors."""

import math

import torch
from torch import Tensor

from smartbed_core.canvas import CANVAS_COLUMNS, CANVAS_ROWS
from smartbed_training.chance import Chance


def garbage(values: Tensor, chance: Chance) -> Tensor:
    """Counts that overflow, a part of a scan, rows out of step, or blobs of no body."""
    upper = chance.row < chance.between(28, 36)
    overflowing = (upper == chance.happens(0.6)) | chance.happens(0.35)
    wrapped = (values * chance.between(6, 40)).remainder(chance.between(4, 12))
    overflow = torch.where(overflowing, wrapped, values)

    slip = chance.between(2, 8).long() * torch.where(chance.happens(0.5), 1, -1)
    out_of_step = values.gather(2, (chance.column + chance.row * slip) % CANVAS_COLUMNS)
    blobs = (chance.patches(11, 6) - chance.between(-0.3, 0.4)).relu()
    others = torch.where(chance.happens(0.4), out_of_step, blobs)
    scanned = (chance.row - chance.between(24, 40)).abs() < chance.between(0.8, 2.5)
    others = torch.where(chance.happens(0.35), values * scanned, others)
    spoilt = torch.where(chance.happens(0.5), overflow, others)
    return torch.where(chance.happens(0.25), values * (chance.row > chance.between(40, 48)), spoilt)


def idle_mat(chance: Chance) -> Tensor:
    """Noise and bedding a few counts deep, with or without things lying on the bed."""
    counts = (
        chance.noise() * chance.between(0.1, 1)
        + chance.patches(40, 20) * chance.sometimes(0.5, 0, 1.5)
        + chance.patches(22, 11) * chance.sometimes(0.3, 0, 1)
        + chance.patches(5, 3) * chance.sometimes(0.25, 0, 1)
        + chance.noise(columns=1) * chance.sometimes(0.2, 0, 1)
        + chance.noise(rows=1) * chance.sometimes(0.2, 0, 1)
    )
    things = _thing(chance) + _thing(chance) * chance.sometimes(0.2, 0.3, 1)
    things = things * (1 + chance.noise() * chance.sometimes(0.5, 0, 0.15))
    counts = counts + things * chance.happens(0.5) * chance.between(2, 6).exp()
    step = torch.where(chance.happens(0.65), chance.between(0.2, 1.5), 0.01)
    counts = (counts / step + chance.between(0, 1)).floor() * step
    return counts.maximum(torch.where(chance.happens(0.5), chance.between(-0.5, 1), -9))


def visitor(chance: Chance) -> Tensor:
    """Somebody who sits or leans on one edge, with up to many times the patient's pressure."""
    inward = torch.where(chance.happens(0.5), chance.column, CANVAS_COLUMNS - 1 - chance.column)
    x = (inward - chance.between(0, 7)) / chance.between(2.5, 6)
    y = (chance.row - chance.between(14, 58)).abs() - chance.sometimes(0.75, 2, 4)
    reach = x.square() + (y / chance.between(2.5, 5)).square()
    return (1 - reach).relu() ** chance.between(0.3, 2) * chance.between(-0.7, 2.3).exp()


def _thing(chance: Chance) -> Tensor:
    """Something evenly heavy with square or round corners, a small soft lump, or a streak."""
    x = chance.column - chance.between(1, CANVAS_COLUMNS - 2)
    y = chance.row - chance.between(1, CANVAS_ROWS - 2)
    angle = chance.sometimes(0.4, 0, math.pi)
    across, along = x * angle.cos() + y * angle.sin(), y * angle.cos() - x * angle.sin()
    half_length = torch.where(chance.happens(0.15), chance.between(0.6, 2), chance.between(2, 13))
    across, along = across.abs() / chance.between(2, 10), along.abs() / half_length
    reach = torch.where(chance.happens(0.65), across.maximum(along), across.hypot(along))
    solid = ((1 - reach) * chance.between(4, 30) + 0.5).clamp(0, 1)
    lump = (-(x * x + y * y) / (2 * chance.between(1, 3.5) ** 2)).exp()
    return torch.where(chance.happens(0.2), lump, solid)
