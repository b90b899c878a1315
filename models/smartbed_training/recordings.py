"""A user's own recording, whole and in memory."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from smartbed_core.mat import Grid, orient
from smartbed_ingest.recordings import ReadOptions, open_recording


def read_oriented(path: Path, options: ReadOptions) -> tuple[NDArray[np.float32], Grid]:
    """The frames (N, rows, columns), oriented but not filtered, and their grid."""
    with open_recording(path, options) as recording:
        mat = recording.mat
        frames = np.concatenate([frames for frames, _ in recording.chunks()])
    return orient(frames, mat.seen_from, mat.head), mat.grid
