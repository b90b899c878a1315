"""The demo's stories, acted out: the past straight into the store, the present on the mats."""

import time
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import numpy as np

from smartbed_core.messages import Observation
from smartbed_core.settings import Settings
from smartbed_core.settings.beds import BedSettings
from smartbed_ingest.filter import Frames
from smartbed_models.reader import PoseReader
from smartbed_service.cli.demo.earlier_days import EarlierDays
from smartbed_service.cli.demo.sparse_frames import observations, tolerating
from smartbed_service.cli.demo.stories import HISTORY_S, STORIES, Story
from smartbed_service.store import open_store
from smartbed_service.workers.care.backfill import Backfill
from smartbed_simulator.bed import SimulatedBed

# The past is sampled sparsely, so that hours of it take seconds.
_SAMPLE_EVERY_S = 30


class DemoWard:
    """The simulated beds. A time without a date is in seconds from the demo's opening."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._opened_at = 0.0
        self._mats = {
            story.bed: SimulatedBed(story.script(), story.seed, bed.mat.grid)
            for story, bed in zip(STORIES, settings.blocks, strict=True)
        }

    @staticmethod
    def beds() -> list[dict[str, Any]]:
        """The `[[beds]]` blocks."""
        return [
            {
                "id": story.bed,
                "ward": story.ward,
                "mat": {"size": story.size, "seen_from": "above"},
                "source": {"type": "simulated"},
            }
            for story in STORIES
        ]

    def write_history(self) -> None:
        """Take the past through the filter, the model and the rules. The demo opens now."""
        reader = PoseReader(self._settings.model, self._settings.care)
        earlier = EarlierDays(self._settings, reader)
        past = [seen for story in STORIES for seen in self._past(story, reader)]
        past.sort(key=lambda seen: seen.reading.time)
        self._opened_at = time.time()
        for seen in past:
            seen.reading.time += self._opened_at
        with closing(open_store(self._settings)) as store:
            earlier.write(store, self._opened_at)
            settings = tolerating(self._settings, _SAMPLE_EVERY_S)
            backfill = Backfill(store, settings, self._opened_at - HISTORY_S)
            backfill.observe(past)
            backfill.finish(time.time())

    def live_mats(self, rate_hz: float) -> list[tuple[BedSettings, Iterator[Frames]]]:
        """The frames of each mat that is still plugged in, from this moment on."""
        start_s = HISTORY_S + time.time() - self._opened_at
        return [
            (self._settings.mats_by_id[story.bed], self._mats[story.bed].frames(rate_hz, start_s))
            for story in STORIES
            if story.unplugged_s is None
        ]

    def _past(self, story: Story, reader: PoseReader) -> Iterator[Observation]:
        times_s = np.arange(-HISTORY_S, (story.unplugged_s or 0) + 1, _SAMPLE_EVERY_S, dtype=float)
        frames = self._mats[story.bed].at(times_s + HISTORY_S).frames
        return observations(frames, times_s, self._settings.mats_by_id[story.bed], reader)
