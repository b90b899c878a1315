"""The signs that a part of a mat is dead. No body has a straight edge along a wire."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from smartbed_core.mat import Grid
from smartbed_ingest.filter import Frames
from smartbed_ingest.health.look import LOADED, SILENT, Look
from smartbed_ingest.health.parts import (
    AXES,
    Axis,
    Part,
    cells_of,
    corners_within,
    parts_within,
    quarters,
    runs,
    whole_lines,
)

_SCATTERED_DEAD_SHARE = 0.06
_WIDEST_CROSSED_BAND = 8  # One multiplexer's lines.
_FEWEST_CROSSINGS = 5
_FEWEST_LIVE_LINES = 4
_NARROW = 1 / 8
"""A band with less than this share of the lines does little harm, so it needs a plainer sign."""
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


_CUTS = (
    _Cut(SILENT, 1, ((50, 2.2), (60, 5.5)), 0.6),
    # Beside a part that reads nothing at all, even the faint spread around a body tells.
    _Cut(0, 1 / 3, ((120, 3.6), (280, 6.5)), 0.8),
)

_LEAST_LOST_SHARE = 0.04
_UNCHANGED = 0.2
_EXPLAINED = 0.8
_SHORTEST_CUT_MM = 8
_FEWEST_QUIET_CELLS = 30


class _Edge(NamedTuple):
    """One side of a silent part: the index of its last line, and of the three live ones beyond."""

    axis: Axis
    silent: tuple[int | slice, int | slice]
    live: tuple[slice, slice]
    outward: int

    def lines(self, load: NDArray[Any]) -> NDArray[Any]:
        """The live lines, nearest first."""
        return (load[self.live].T if self.axis else load[self.live])[:: self.outward]

    def cell_mm(self, grid: Grid) -> float:
        return grid.row_pitch_mm if self.axis else grid.column_pitch_mm


def _edges(part: Part, shape: tuple[int, ...]) -> Iterator[_Edge]:
    for axis, (start, stop, _), along in (
        (AXES[0], part.rows, slice(*part.columns)),
        (AXES[1], part.columns, slice(*part.rows)),
    ):
        sides = (start, slice(max(start - 3, 0), start), -1), (stop - 1, slice(stop, stop + 3), 1)
        for last, live, outward in sides:
            if 0 <= last + outward < shape[axis]:
                if axis:
                    yield _Edge(axis, (along, last), (along, live), outward)
                else:
                    yield _Edge(axis, (last, along), (live, along), outward)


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


def cutting_the_load(look: Look, has_ribs: bool) -> list[Part]:
    """Silent parts that a load runs right up to. With `has_ribs`, the mattress does so to rows."""
    axes = AXES[1:] if has_ribs else AXES
    found = [part for axis in AXES for part in _alternate_lines(look, axis)]
    found = found or [band for axis in axes for band in _crossed_bands(look, axis)]
    if look.length_mm < _LONGEST_OBJECT_MM:
        return found
    shape = look.load.shape
    for cut in _CUTS:
        bands = [_straight_bands(look, axis, cut) for axis in axes]
        # What is straight on both sides is a box, a bolster or a board.
        if any(len(each) > 1 for each in bands):
            break
        parts = [band for each in bands for band in each]
        if not (parts or has_ribs) and _middle_of(look.load).min() <= cut.silent:
            silent = [q for q in quarters(shape) if look.load[q.where].max() <= cut.silent]
            parts = [quarter for quarter in silent if _straightness(look, quarter, cut) >= 1]
        if parts:
            return found + parts
    return found


def _middle_of(load: Frames) -> Frames:
    """Every quarter has one of these cells."""
    row, column = load.shape[0] // 2, load.shape[1] // 2
    return load[row - 1 : row + 2, column - 1 : column + 2]


def _alternate_lines(look: Look, axis: Axis) -> Iterator[Part]:
    for first in 0, 1:
        peaks = look.line_peaks[axis]
        if peaks[first::2].max() <= SILENT and np.sum(peaks > LOADED) >= _FEWEST_LIVE_LINES:
            yield Part.of_lines(look.load.shape, axis, first, len(peaks), 2)


def _crossed_bands(look: Look, axis: Axis) -> Iterator[Part]:
    for start, stop in runs(look.line_peaks[axis] <= SILENT):
        if start > 0 and stop < look.load.shape[axis] and stop - start <= _WIDEST_CROSSED_BAND:
            # A wider gap may be the one between an arm and the body, so it needs sharper edges.
            load, least = (look.load, LOADED) if stop - start == 1 else (look.graded, 2 * LOADED)
            sides = load.take(start - 1, axis), load.take(stop, axis)
            crossing = np.minimum(*sides)
            is_crossed = np.count_nonzero(crossing > least) >= _FEWEST_CROSSINGS
            if is_crossed and 2 * crossing.sum() > max(side.sum() for side in sides):
                yield Part.of_lines(look.load.shape, axis, start, stop)


def _straight_bands(look: Look, axis: Axis, cut: _Cut) -> list[Part]:
    peaks, found = look.line_peaks[axis], []
    for start, stop in runs(peaks <= cut.silent):
        is_narrow = stop - start < _NARROW * len(peaks)
        is_inside = start > 0 and stop < len(peaks)
        if is_narrow and (cut.power < 1 or is_inside):
            continue
        band = Part.of_lines(look.load.shape, axis, start, stop)
        if _straightness(look, band, cut) >= 1 + (is_narrow or is_inside):
            found.append(band)
    return found


def _straightness(look: Look, part: Part, cut: _Cut) -> float:
    """How much load ends abruptly at the part, where 1 is more than a body's edge ever has."""
    total = 0.0
    for edge in _edges(part, look.load.shape):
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


def may_have_gone_dark(before: Look, look: Look) -> bool:
    """Whether load went, and next to none came. It is a quick first test for `gone_dark`."""
    if look.weight > (1 - _LEAST_LOST_SHARE / 2) * before.weight:
        return False
    return bool(np.maximum(look.filtered - before.filtered, 0).sum() < _UNCHANGED / 2 * look.weight)


def gone_dark(before: Look, look: Look) -> list[Part]:
    """Parts whose load went at once, while the load that it ran on into stayed as it was."""
    now = ((look.sharp - before.unloaded) / np.float32(before.span or 1)).clip(0, 1)
    is_silent = now <= SILENT
    change, total = before.load - now, float(before.load.sum())
    gone = change * (is_silent & (change > SILENT))
    lost = float(gone.sum())
    if (
        lost <= _LEAST_LOST_SHARE * total
        # Weight that is lifted off one place presses on another.
        or before.weight - look.weight < lost * before.span / 2
        or np.abs(change[~is_silent]).sum() > _UNCHANGED * (total - lost)
        or (-change - 2 * SILENT - _UNCHANGED * before.load).clip(0).sum() > lost / 20
    ):
        return []
    if not before.shows_load:
        return []
    bands = [
        Part.of_lines(now.shape, axis, *band)
        for axis in AXES
        for band in whole_lines(is_silent, axis)
    ]
    found = [part for part in bands if _was_cut(before, now, part)]
    if gone[cells_of(found, look.grid)].sum() < _EXPLAINED * lost:
        corners = [part for part in corners_within(is_silent, 0.2) if _was_cut(before, now, part)]
        found += sorted(corners, key=lambda part: gone[part.where].sum())[-1:]
    # When a limb is lifted, load also goes from cells outside any such part.
    return found if gone[cells_of(found, look.grid)].sum() >= _EXPLAINED * lost else []


def _was_cut(before: Look, now: Frames, part: Part) -> bool:
    cut_mm = 0.0
    for edge in _edges(part, now.shape):
        was, stays = edge.lines(before.load)[0], edge.lines(now)[0]
        gone = (before.load[edge.silent] - 3 * now[edge.silent]).clip(0)
        is_cut = gone > SILENT / 2
        if np.abs(was - stays)[is_cut].sum() > _UNCHANGED * was[is_cut].sum():
            return False
        cut_mm += float(np.minimum(gone, stays).sum()) * edge.cell_mm(before.grid)
    # A limb that slips off the mat takes a narrow part's load, or leaves a faint spread behind.
    cells = now[part.where]
    is_plain = cells.size >= _NARROW * now.size and not cells.any()
    return cut_mm >= _SHORTEST_CUT_MM * (1 if is_plain else 6)


def gone_quiet(before: Look, look: Look) -> list[Part]:
    """Wide bands that have lost the faint spread around a body, which the rest of the mat keeps."""
    was, stays = before.sharp > before.unloaded, look.sharp > before.unloaded
    if np.count_nonzero(was) - np.count_nonzero(stays) < _FEWEST_QUIET_CELLS:
        return []
    if np.abs(look.filtered - before.filtered).sum() > _UNCHANGED * before.weight:
        return []
    found = []
    for axis in AXES:
        for start, stop in whole_lines(~stays, axis):
            band = Part.of_lines(was.shape, axis, start, stop)
            edges = list(_edges(band, was.shape))
            if len(edges) != 1 or stop - start < _NARROW * was.shape[axis]:
                continue
            kept = edges[0].lines(stays)[0].sum()
            cut = (was[edges[0].silent] & edges[0].lines(stays)[0]).sum()
            if (
                was[band.where].sum() >= _FEWEST_QUIET_CELLS
                and cut >= max(_FEWEST_QUIET_CELLS / 5, kept / 3)
                and kept >= (1 - _UNCHANGED) * edges[0].lines(was)[0].sum()
            ):
                found.append(band)
    return found if found and before.shows_load else []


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
    steps = np.diff(middles)
    is_even = (np.abs(np.diff(steps)) <= 1) & (steps[1:] * pitch_mm <= 420)
    return bool(is_even.any())
