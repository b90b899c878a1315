"""The signs of a dead part that show in one picture. No body has a straight edge along a wire."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from smartbed_ingest.filter import Frames
from smartbed_ingest.health.look import LOADED, SILENT, Look
from smartbed_ingest.health.parts import (
    AXES,
    NARROW,
    Axis,
    Part,
    cells_of,
    edges_of,
    parts_within,
    quarters,
    runs,
)

PLAINER = 1.6
"""How much straighter an edge must be, for each reason to doubt that a wire made it."""
_FOLLOWING = 0.6
"""The correlation from which a line's faint readings come from the load beside it."""
_SCATTERED_DEAD_SHARE = 0.06
_WIDEST_CROSSED_BAND = 8  # One multiplexer's lines.
_FEWEST_CROSSINGS = 5
_FEWEST_LIVE_LINES = 4
# A bag has straight edges too, but it is shorter than what is left of a body.
_LONGEST_OBJECT_MM = 550


class _Cut(NamedTuple):
    """A way to measure how much load ends abruptly at a silent part."""

    silent: float
    power: float
    """Each cell's load is raised to this."""
    body_edge: tuple[tuple[float, float], tuple[float, float]]
    """The most that a body has, across and along the bed: millimetres, and so many cells more."""
    abrupt: float
    """The least load in the last live line, as a share of that in the next two."""


# The outline of all that reads anything, however little. A body's tapers.
_OUTLINE = _Cut(0, 1 / 20, ((200, 5), (550, 12)), 0.85)
_WIDER_THAN_A_SEAT = 1.8
"""An outline that is this much straighter across the bed is no bag's, and no air cell's doing."""
_CUTS = (
    _Cut(SILENT, 1, ((50, 2.2), (60, 5.5)), 0.6),
    # Beside a part that reads nothing at all, even the faint spread around a body tells.
    _Cut(0, 1 / 3, ((120, 3.6), (280, 6.5)), 0.8),
    _OUTLINE,
)


def below_baseline(sharp: Frames) -> tuple[list[Part], float]:
    """Parts that read about zero on a mat whose unloaded cells do not, and a level between."""
    if 2 * np.count_nonzero(sharp) < sharp.size - 2 * max(sharp.shape):
        return [], 0.0
    baseline = max(float(np.sort(lows)[len(lows) * 4 // 5]) for lows in map(sharp.min, AXES))
    if baseline <= 0 or not (low := sharp < baseline / 2).any():
        return [], 0.0
    parts = parts_within(low)
    rest = np.ones(sharp.shape, bool)
    for part in parts:
        rest[part.where] = False
    # On a mat that starts from zero, what is not silent is a load: ragged, and far from level.
    is_level = np.count_nonzero(rest & ~low & (sharp < 1.3 * baseline)) > 0.2 * rest.sum()
    is_whole = np.count_nonzero(rest & low) < _SCATTERED_DEAD_SHARE * rest.sum()
    return parts if is_level and is_whole else [], baseline / 2


def cutting_the_load(look: Look, has_ribs: bool, straighter: float = 1) -> list[Part]:
    """Silent parts that a load runs right up to, along an edge this much straighter than a body's.

    With `has_ribs`, the mattress does so to rows.
    """
    axes = AXES[1:] if has_ribs else AXES
    found = [band for axis in axes for band in _crossed_bands(look, axis)]
    if look.length_mm >= _LONGEST_OBJECT_MM and (parts := _straight_parts(look, axes, straighter)):
        return found + parts
    widest = _straight_bands(look, 0, _OUTLINE, _WIDER_THAN_A_SEAT * straighter)
    return found + widest if len(widest) == 1 else found


def _straight_parts(look: Look, axes: tuple[Axis, ...], straighter: float) -> list[Part]:
    shape = look.load.shape
    for cut in _CUTS:
        bands = [_straight_bands(look, axis, cut, straighter) for axis in axes]
        # What is straight on both sides is a box, a bolster or a board.
        if any(sum(len([*edges_of(band, shape)]) == 1 for band in each) > 1 for each in bands):
            break
        parts = [band for each in bands for band in each]
        if not parts and _middle_of(look.load).min() <= cut.silent:
            silent = [q for q in quarters(shape) if look.load[q.where].max() <= cut.silent]
            if axes != AXES:
                # An air cell unloads whole rows, so it made no edge whose row is loaded beside it.
                silent = [q for q in silent if _inner_row_peak(look, q) > LOADED]
            parts = [q for q in silent if _straightness(look, q, cut) >= straighter]
        if parts:
            return parts
    return []


def _inner_row_peak(look: Look, quarter: Part) -> float:
    start, stop, _ = quarter.rows
    return float(look.line_peaks[0][start or stop - 1])


def _middle_of(load: Frames) -> Frames:
    """Every quarter has one of these cells."""
    row, column = load.shape[0] // 2, load.shape[1] // 2
    return load[row - 1 : row + 2, column - 1 : column + 2]


def alternate_lines(look: Look) -> list[Part]:
    """Every second row or column, if those are silent and the others show a load."""
    found = []
    for axis, first in product(AXES, (0, 1)):
        peaks = look.line_peaks[axis]
        if peaks[first::2].max() <= SILENT and np.sum(peaks > LOADED) >= _FEWEST_LIVE_LINES:
            part = Part.of_lines(look.load.shape, axis, first, len(peaks), 2)
            if look.without(cells_of([part], look.grid)).shows_load:
                found.append(part)
    return found


def _crossed_bands(look: Look, axis: Axis) -> Iterator[Part]:
    for start, stop in runs(look.line_peaks[axis] <= SILENT):
        if start > 0 and stop < look.load.shape[axis] and stop - start <= _WIDEST_CROSSED_BAND:
            # A wider gap may be the one between an arm and the body, so it needs sharper edges.
            load, least = (look.load, LOADED) if stop - start == 1 else (look.graded, 2 * LOADED)
            sides = load.take(start - 1, axis), load.take(stop, axis)
            crossing = np.minimum(*sides)
            is_crossed = np.count_nonzero(crossing > least) >= _FEWEST_CROSSINGS
            if is_crossed and 2 * crossing.sum() > max(side.sum() for side in sides):
                band = Part.of_lines(look.load.shape, axis, start, stop)
                if stop - start > 1 or not _feels_the_load(look, band):
                    yield band


def _straight_bands(look: Look, axis: Axis, cut: _Cut, straighter: float) -> list[Part]:
    peaks, found = look.line_peaks[axis], []
    for start, stop in runs(peaks <= cut.silent):
        is_narrow = stop - start < NARROW * len(peaks)
        is_inside = start > 0 and stop < len(peaks)
        if is_narrow and (cut.power < 1 or is_inside):
            continue
        band = Part.of_lines(look.load.shape, axis, start, stop)
        straightness = _straightness(look, band, cut) / (straighter + (is_narrow or is_inside))
        if straightness >= PLAINER or (straightness >= 1 and not _feels_the_load(look, band)):
            found.append(band)
    return found


def _feels_the_load(look: Look, band: Part) -> bool:
    """Whether one of a band's two outer lines rises and falls with the live line beside it.

    That is a line between two air cells, or one behind a seated patient. A dead one does not.
    """
    for edge in edges_of(band, look.load.shape):
        live = edge.lines(look.sharp)[0]
        lines = look.sharp[band.where].swapaxes(0, edge.axis)[:: -edge.outward][:2]
        if np.ptp(live) and any(
            np.ptp(line) and np.corrcoef(line, live)[0, 1] > _FOLLOWING for line in lines
        ):
            return True
    return False


def _straightness(look: Look, part: Part, cut: _Cut) -> float:
    """How much load ends abruptly at the part, where 1 is more than a body's edge ever has."""
    total = 0.0
    for edge in edges_of(part, look.load.shape):
        pitch_mm = look.grid.column_pitch_mm if edge.axis else look.grid.row_pitch_mm
        length_mm, cells = cut.body_edge[edge.axis]
        nearest, *further = (edge.lines(look.graded) ** cut.power).sum(axis=1).tolist()
        share = nearest * edge.cell_mm(look.grid) / (length_mm + cells * pitch_mm)
        # A line that reads high by itself is no body.
        if share < 0.3 or len(further) < 2 or min(further) < nearest / 4:
            continue
        # A body's edge fades out, so the first silent line has more than the others' noise.
        first, silent = look.load[edge.silent], look.load[part.where]
        noise = (silent.sum() - first.sum()) / max(silent.size / first.size - 1, 1)
        if first.sum() - 1.5 * noise < 0.04 * nearest:
            total += share * min(nearest / (cut.abrupt * max(*further, nearest)), 1) ** 2
    return total


def shows_ribs(look: Look) -> bool:
    """Whether evenly spaced bands of rows bear nothing, as on an alternating-pressure mattress."""
    pitch_mm = look.grid.row_pitch_mm
    gaps = [
        (start, stop)
        for start, stop in runs(look.line_peaks[0] <= 2 * SILENT)
        if start > 0 and stop < look.grid.rows
    ]
    # One row is narrower than an air cell, unless the mat is coarse.
    middles = [(start + stop) / 2 for start, stop in gaps if (stop - start) * pitch_mm >= 45]
    if len(middles) < 3:
        return False
    steps = np.diff(middles)
    is_even = (np.abs(np.diff(steps)) <= 1) & (steps[1:] * pitch_mm <= 420)
    return bool(is_even.any())
