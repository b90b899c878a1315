"""The demo's stories, acted out: the past straight into the store, the present on the mats."""

import time
from collections.abc import Iterator
from contextlib import closing
from datetime import timedelta
from typing import Any

import numpy as np

from smartbed_core.messages import Observation
from smartbed_core.settings import Settings
from smartbed_core.settings.beds import BedSettings
from smartbed_ingest.filter import Frames
from smartbed_ingest.frames import frames_of_recording
from smartbed_models.reader import PoseReader
from smartbed_service.actions import admissions, charting
from smartbed_service.actions.board import current_stay_id
from smartbed_service.care.records import ChartKind, Patient
from smartbed_service.cli.demo.stories import HISTORY_S, HOUR_S, STORIES, Story
from smartbed_service.store import open_store
from smartbed_service.workers.care.backfill import Backfill
from smartbed_simulator.bed import SimulatedBed

# The past is sampled sparsely, so that hours of it take seconds.
_SAMPLE_EVERY_S = 30
_PAST_STALE_AFTER = timedelta(seconds=2 * _SAMPLE_EVERY_S)
_CHUNK_FRAMES = 64
_NURSE = "Simulated nurse"
_SKIN_ROUNDS_S = (-6 * HOUR_S, -3 * HOUR_S)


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
                "ward": "Simulated ward",
                "mat": {"size": story.size, "seen_from": "above"},
                "source": {"type": "simulated"},
            }
            for story in STORIES
        ]

    def write_history(self) -> None:
        """Take the past hours through the filter, the model and the rules. The demo opens now."""
        reader = PoseReader(self._settings.model, self._settings.care)
        past = [seen for story in STORIES for seen in self._past(story, reader)]
        past.sort(key=lambda seen: seen.reading.time)
        self._opened_at = time.time()
        for seen in past:
            seen.reading.time += self._opened_at
        care = self._settings.care.model_copy(update={"stale_after": _PAST_STALE_AFTER})
        settings = self._settings.model_copy(update={"care": care})
        with closing(open_store(settings)) as store:
            self._backfill(Backfill(store, settings, self._opened_at - HISTORY_S), past)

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
        chunks = (
            (frames[first : first + _CHUNK_FRAMES], times_s[first : first + _CHUNK_FRAMES])
            for first in range(0, len(times_s), _CHUNK_FRAMES)
        )
        mat = self._settings.mats_by_id[story.bed].mat
        for batch in frames_of_recording(chunks, mat, story.bed, _PAST_STALE_AFTER.total_seconds()):
            for frame, pose in zip(batch, reader.read(batch), strict=True):
                yield Observation(frame.reading, pose)

    def _backfill(self, backfill: Backfill, past: list[Observation]) -> None:
        admitted = {story.bed: story.plan for story in STORIES if story.plan}
        since = self._opened_at - HISTORY_S
        with backfill.acting(since, _NURSE) as act:
            for bed, plan in admitted.items():
                patient = Patient(f"Simulated patient {bed}", f"SIM-{bed:0>4}")
                admissions.admit(act, bed, patient, plan)
        for round_s in _SKIN_ROUNDS_S:
            until = self._opened_at + round_s
            backfill.observe([seen for seen in past if since <= seen.reading.time < until])
            with backfill.acting(until, _NURSE) as act:
                for bed in admitted:
                    stay_id = current_stay_id(act.db, self._settings, bed)
                    charting.chart(act, stay_id, ChartKind.SKIN_CHECKED)
            since = until
        backfill.observe([seen for seen in past if since <= seen.reading.time])
        backfill.finish(time.time())
