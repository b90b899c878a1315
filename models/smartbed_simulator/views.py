"""Second sensors that see the same bed, aligned with the mat cell for cell."""

import numpy as np

from smartbed_simulator.batch import Rng
from smartbed_simulator.textures import Frames, blur, blur_matrix

_SHEET_SHAPE = (12, 6)


def under_mattress_sheet(pressure_mmhg: Frames, rng: Rng) -> Frames:
    """What a sheet of 12 by 6 cells feels through the mattress, in mmHg on the mat's grid."""
    rows, columns = (
        np.arange(cells) * coarse // cells
        for cells, coarse in zip(pressure_mmhg.shape[1:], _SHEET_SHAPE, strict=True)
    )
    down, across = (
        np.equal.outer(np.unique(cell), cell)
        / np.bincount(cell)[:, None]
        @ blur_matrix(len(cell), 2)
        for cell in (rows, columns)
    )
    sheet = down @ pressure_mmhg @ across.T
    sheet = sheet * rng.lognormal(0, 0.12, sheet.shape) + rng.normal(0, 0.15, sheet.shape)
    return np.asarray(sheet.clip(0)[:, rows][:, :, columns], np.float32)


def depth_image(top_mm: Frames, rng: Rng) -> Frames:
    """Heights above the mat in millimetres from an overhead camera; half are under a blanket."""
    draped = np.maximum(top_mm, blur(top_mm, 1.5)) + 10
    covered = (rng.random((len(top_mm), 1, 1)) < 0.5) & (
        np.arange(top_mm.shape[1])[:, None] > top_mm.shape[1] // 5
    )
    heights = np.where(covered, draped, top_mm) + rng.normal(0, 6, top_mm.shape)
    return np.asarray(heights.clip(0), np.float32)
