"""What a mat's broken cells mean: whether it can still show a posture, and what to tell staff."""

import numpy as np

from smartbed_core.dead_lines import offer
from smartbed_core.mat import Grid
from smartbed_core.settings.beds import MatSettings
from smartbed_ingest.health.broken_parts import BrokenPart
from smartbed_ingest.health.look import Cells
from smartbed_ingest.health.parts import AXES, Axis, cells_of, runs, whole_lines

_MOST_BROKEN_SHARE = 0.2
# The widest harmless band of rows, and of columns: at the mat's start, inside it, and at its end.
_WIDEST_BAND_MM = (210, 120, 320), (120, 90, 120)
_LINE = "row", "column"
_MOST_RUNS_NAMED = 6


def hides_posture(broken: Cells, grid: Grid) -> bool:
    """Whether the model could take what is left of one posture for another."""
    if broken.mean() > _MOST_BROKEN_SHARE:
        return True
    for axis, pitch_mm in zip(AXES, (grid.row_pitch_mm, grid.column_pitch_mm), strict=True):
        at_start, inside, at_end = _WIDEST_BAND_MM[axis]
        for start, stop in whole_lines(broken, axis):
            widest_mm = at_start if start == 0 else at_end if stop == grid.shape[axis] else inside
            if (stop - start) * pitch_mm > widest_mm:
                return True
    return False


def describe(parts: tuple[BrokenPart, ...], mat: MatSettings) -> list[str]:
    """A sentence for each kind of broken part, leaving out the dead lines that are accepted."""
    is_grave = hides_posture(cells_of((broken.part for broken in parts), mat.grid), mat.grid)
    clauses = []
    for state in "dead", "stuck":
        alike = [
            broken.part for broken in parts if (broken.works_above is None) == (state != "dead")
        ]
        unnamed = cells_of(alike, mat.grid)
        whole = [np.asarray(unnamed.all(axis=1 - axis)) for axis in AXES]
        for axis, accepted in zip(AXES, (mat.dead_rows, mat.dead_columns), strict=True):
            lines = np.flatnonzero(whole[axis]).tolist()
            may_accept = state == "dead" and not is_grave
            if news := [line for line in lines if not (may_accept and line in accepted)]:
                clauses.append(f"{_named(axis, news)} {'is' if len(news) == 1 else 'are'} {state}")
                if may_accept:
                    clauses[-1] += offer(f"dead_{_LINE[axis]}s", {*accepted, *lines})
        unnamed[whole[0]] = unnamed[:, whole[1]] = False
        for part in alike:
            if unnamed[part.where].any():
                unnamed[part.where] = False
                rows, columns = _named(0, [*range(*part.rows)]), _named(1, [*range(*part.columns)])
                clauses.append(f"{rows} are {state} in {columns}")
    ending = ", so the posture cannot be seen." if is_grave else "."
    return [clause[0].upper() + clause[1:] + ending for clause in clauses]


def _named(axis: Axis, lines: list[int]) -> str:
    if len(lines) == 1:
        return f"{_LINE[axis]} {lines[0]}"
    names: list[str] = []
    bands = runs(np.bincount(lines).astype(bool))
    for start, stop in bands:
        names += [f"{start} to {stop - 1}"] if stop - start > 3 else map(str, range(start, stop))
    if len(bands) > _MOST_RUNS_NAMED:
        return f"{_LINE[axis]}s {', '.join(names[:3])} and others up to {lines[-1]}"
    return f"{_LINE[axis]}s {' and '.join(filter(None, [', '.join(names[:-1]), names[-1]]))}"
