"""Telling from the picture that a file goes column by column, as MATLAB's `P(:)` does.

Such a file has the right number of values, so nothing else shows it. In a whole picture, each line
of cells rises and falls where the next one does.
"""

import numpy as np
from numpy.typing import NDArray

from smartbed_core.errors import FrameError
from smartbed_ingest.filter import Frames
from smartbed_ingest.recordings.stored import Notes

# Both are in standard deviations of what noise alone gives.
_SURE = 4.5
_LIKELY = 1
_LEAST_MAJORITY = 0.09
"""A share of the votes. The noise of an empty mat stays below it."""
_SLOPE_CELLS = 4
"""Over fewer, noise hides the slope."""
_ADVICE = "pass --order columns, or --order rows if the mat really reads so"


class OrderCheck:
    """Looks at every frame until the order of the cells is plain, which an empty mat's is not."""

    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._is_settled = False
        self._latest = np.zeros(2)
        self._total, self._count = 0.0, 0

    def see(self, frames: Frames) -> None:
        """Take the next frames. It is a FrameError if they are flat and go column by column."""
        if self._is_settled:
            return
        leanings = _leanings(frames)
        self._total, self._count = self._total + leanings.sum(), self._count + len(frames)
        leanings = np.concatenate([self._latest, leanings])
        self._latest = leanings[-2:]
        # One frame of garbage decides nothing.
        steady = np.median([leanings[:-2], leanings[1:-1], leanings[2:]], axis=0)
        if len(sure := steady[np.abs(steady) > _SURE]):
            self._settle(np.median(sure))

    def finish(self) -> None:
        """Judge a recording that was too short or too faint for that."""
        if self._is_settled or not self._count:
            return
        if (leaning := self._total / self._count) > _SURE:
            self._settle(leaning)
        elif leaning > _LIKELY and not self._notes.has_rows:
            self._notes.warn(f"its cells were read row by row, but may go by columns; {_ADVICE}")

    def _settle(self, leaning: float) -> None:
        if leaning > 0 and not self._notes.has_rows:
            raise FrameError(
                f"its picture is striped, and is whole if the cells go column by column; {_ADVICE}"
            )
        if leaning > 0:
            self._notes.warn(
                "its picture is striped, so the results may be wrong. Either every second row is "
                "dead, or cells that went column by column were cut into rows before it was saved"
            )
        self._is_settled = True


def _leanings(frames: Frames) -> NDArray[np.float64]:
    """For each frame, the evidence for columns or, below 0, that for rows."""
    count, rows, columns = frames.shape
    by_rows = _agreement(frames)
    by_columns = _agreement(frames.reshape(count, columns, rows))
    # On a 32x64 mat, rows that lie two apart pass for columns, so those count only by their lead.
    lead = np.maximum(by_columns - 1.25 * by_rows, 0)
    return np.where(by_rows > by_columns, -by_rows, lead)


def _agreement(frames: Frames) -> NDArray[np.float64]:
    """A sign test of neighbouring lines' slopes. No unit, spike or line's own gain changes it."""
    slopes = np.sign(frames[..., _SLOPE_CELLS:] - frames[..., :-_SLOPE_CELLS])
    votes = slopes[:, 1:] * slopes[:, :-1]
    majority, cast = votes.sum(axis=(1, 2)), np.count_nonzero(votes, axis=(1, 2))
    return np.where(majority > _LEAST_MAJORITY * cast, majority / np.sqrt(cast + 1), 0)
