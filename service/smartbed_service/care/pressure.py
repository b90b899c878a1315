"""Frames as pictures, a batch at a time."""

import numpy as np
from numpy.typing import NDArray


def above_floor(frames: list[NDArray[np.float32]], unloaded: list[float]) -> NDArray[np.float32]:
    """Frames of one size as (N, cells), less what each reads where nothing presses."""
    values = np.concatenate(frames, dtype=np.float32).reshape(len(frames), -1)
    values -= np.array(unloaded, np.float32)[:, None]
    return np.maximum(values, 0, out=values)


def to_levels(values: NDArray[np.float32], peaks: list[float]) -> NDArray[np.uint8]:
    """Each row as 0 to 255 of its peak. A peak of 0 blanks the row."""
    gains = np.array([255.5 / peak if peak > 1e-30 else 0 for peak in peaks], np.float32)
    return (values * gains[:, None]).astype(np.uint8)
