"""The signs that a part of a mat has died between one picture and the next."""

import numpy as np

from smartbed_ingest.filter import Frames
from smartbed_ingest.health.look import SILENT, Look
from smartbed_ingest.health.parts import (
    AXES,
    NARROW,
    Part,
    cells_of,
    corners_within,
    edges_of,
    whole_lines,
)

_LEAST_LOST_SHARE = 0.04
_UNCHANGED = 0.2
_IN_BED_MM = 800
_EXPLAINED = 0.8
_SHORTEST_CUT_MM = 8
_FEWEST_QUIET_CELLS = 30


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
    if not _is_in_bed(before):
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


def was_fading(earlier: Look, before: Look, part: Part) -> bool:
    """Whether the part's load had begun to go, as a visitor's does. A wire breaks at once."""
    first, then = (
        float((look.sharp[part.where] - look.unloaded).sum()) for look in (earlier, before)
    )
    return then < (1 - _UNCHANGED) * first


def _is_in_bed(look: Look) -> bool:
    """Someone who slides off the edge also loses one line after another."""
    return look.length_mm >= _IN_BED_MM and look.shows_load


def _was_cut(before: Look, now: Frames, part: Part) -> bool:
    cut_mm = 0.0
    for edge in edges_of(part, now.shape):
        was, stays = edge.lines(before.load)[0], edge.lines(now)[0]
        gone = (before.load[edge.silent] - 3 * now[edge.silent]).clip(0)
        is_cut = gone > SILENT / 2
        if np.abs(was - stays)[is_cut].sum() > _UNCHANGED * was[is_cut].sum():
            return False
        cut_mm += float(np.minimum(gone, stays).sum()) * edge.cell_mm(before.grid)
    # A limb that slips off the mat takes a narrow part's load, or leaves a faint spread behind.
    cells = now[part.where]
    is_plain = cells.size >= NARROW * now.size and not cells.any()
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
            edges = list(edges_of(band, was.shape))
            if len(edges) != 1 or stop - start < NARROW * was.shape[axis]:
                continue
            kept = edges[0].lines(stays)[0].sum()
            cut = (was[edges[0].silent] & edges[0].lines(stays)[0]).sum()
            if (
                was[band.where].sum() >= _FEWEST_QUIET_CELLS
                and cut >= max(_FEWEST_QUIET_CELLS / 5, kept / 3)
                and kept >= (1 - _UNCHANGED) * edges[0].lines(was)[0].sum()
            ):
                found.append(band)
    return found if found and _is_in_bed(before) else []
