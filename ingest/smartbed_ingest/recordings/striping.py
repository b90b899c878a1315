"""Telling from the picture that a file goes column by column, as MATLAB's `P(:)` does.

Such a file has the right number of values, so nothing else shows it.
"""

import numpy as np

from smartbed_core.errors import FrameError
from smartbed_ingest.filter import Frames

_ALIKE = 0.8
_CLEARLY_MORE_ALIKE = 0.25
# With every second row dead, the picture is also smoother in the wrong order.
_LEAST_SHARE_OF_LOAD = 0.15


def shows_row_order(frames: Frames) -> bool:
    """Whether these frames prove the order right. It is a FrameError if they prove it wrong."""
    picture = np.median(frames[:: max(1, len(frames) // 5)], axis=0)
    picture = np.maximum(picture - np.median(picture), 0)
    by_rows = _likeness_of_rows(picture)
    by_columns = _likeness_of_rows(picture.reshape(picture.shape[::-1]).T)
    shares = picture[::2].sum(), picture[1::2].sum()
    has_all_rows = min(shares) > _LEAST_SHARE_OF_LOAD * sum(shares)
    if has_all_rows and by_columns > max(_ALIKE, by_rows + _CLEARLY_MORE_ALIKE):
        raise FrameError(
            "its picture is striped, and is whole if the cells go column by column; "
            "pass --order columns, or --order rows if the mat really reads so"
        )
    return by_rows > _ALIKE


def _likeness_of_rows(picture: Frames) -> float:
    """The cosine between each even row and the next, which a row's gain does not change."""
    rooted = np.sqrt(picture, dtype=np.float64)  # A few peaks would otherwise decide it.
    even, odd = rooted[:-1:2], rooted[1::2]
    return float(np.vdot(even, odd) / (np.linalg.norm(even) * np.linalg.norm(odd) or np.inf))
