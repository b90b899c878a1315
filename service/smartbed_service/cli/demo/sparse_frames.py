"""Reading simulated frames that lie far apart, so that hours of them take seconds."""

from collections.abc import Iterator
from datetime import timedelta

import numpy as np
from numpy.typing import NDArray

from smartbed_core.messages import Observation
from smartbed_core.settings import Settings
from smartbed_core.settings.beds import BedSettings
from smartbed_ingest.filter import Frames
from smartbed_ingest.frames import frames_of_recording
from smartbed_models.reader import PoseReader

_CHUNK_FRAMES = 64


def observations(
    frames: Frames, times_s: NDArray[np.float64], block: BedSettings, reader: PoseReader
) -> Iterator[Observation]:
    """Evenly spaced frames of one mat, through the filter and the model."""
    chunks = (
        (frames[first : first + _CHUNK_FRAMES], times_s[first : first + _CHUNK_FRAMES])
        for first in range(0, len(times_s), _CHUNK_FRAMES)
    )
    for batch in frames_of_recording(chunks, block.mat, block.id, 2 * (times_s[1] - times_s[0])):
        for frame, pose in zip(batch, reader.read(batch), strict=True):
            yield Observation(frame.reading, pose)


def tolerating(settings: Settings, every_s: float) -> Settings:
    """The same settings, under which frames so far apart are no lost signal."""
    care = settings.care.model_copy(update={"stale_after": timedelta(seconds=2 * every_s)})
    return settings.model_copy(update={"care": care})
