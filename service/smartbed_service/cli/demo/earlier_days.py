"""The demo's earlier days. The model reads each posture once, and the rules run on those stills.

A time without a date is in seconds from the demo's opening.
"""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from smartbed_core.messages import Observation
from smartbed_core.pose import Posture
from smartbed_core.settings import Settings
from smartbed_models.reader import PoseReader
from smartbed_service.actions import admissions, alert_answers
from smartbed_service.actions.transaction import Act
from smartbed_service.care.records import Patient
from smartbed_service.cli.demo.past_charting import entries_of
from smartbed_service.cli.demo.sparse_frames import observations, tolerating
from smartbed_service.cli.demo.stories import (
    DISCHARGED,
    DISCHARGED_S,
    EARLIER_S,
    HISTORY_S,
    NURSE,
    SHIFT_S,
    STORIES,
    Story,
)
from smartbed_service.store import Store, alerts, tables
from smartbed_service.store.rows import add
from smartbed_service.workers.care.backfill import Backfill
from smartbed_simulator.bed import SimulatedBed
from smartbed_simulator.script import Step

_STILL_EVERY_S = 1800
_SETTLING_S = 30
_SETTLING_FRAMES = 3
_GETTING_UP = Step(300, Posture.SUPINE), Step(300, Posture.EDGE), Step(1, Posture.EMPTY)


class _Held(NamedTuple):
    start_s: float
    end_s: float
    still: Observation


class EarlierDays:
    """From the admissions up to where frames are simulated one by one."""

    def __init__(self, settings: Settings, reader: PoseReader) -> None:
        self._settings, self._reader = settings, reader
        self._patients = [story for story in (*STORIES, DISCHARGED) if story.plan]
        self._held = {story.bed: self._acted(story) for story in self._patients}

    def write(self, store: Store, opened_at: float) -> None:
        """Staff do a round at the end of each shift."""
        settings = tolerating(self._settings, _STILL_EVERY_S)
        backfill = Backfill(store, settings, opened_at - EARLIER_S)
        with backfill.staff_transaction(opened_at - EARLIER_S, NURSE) as act:
            stay_ids = {story.bed: self._admit(act, story, opened_at) for story in self._patients}
        frames = sorted(self._frames(opened_at), key=lambda seen: seen.reading.time)
        for until_s in sorted({*range(SHIFT_S - EARLIER_S, 0, SHIFT_S), DISCHARGED_S}):
            given = bisect_left(frames, opened_at + until_s, key=lambda seen: seen.reading.time)
            backfill.observe(frames[:given])
            del frames[:given]
            with backfill.staff_transaction(opened_at + until_s, NURSE) as act:
                for alert in alerts.open_alerts(act.db):
                    alert_answers.acknowledge(act, alert.id)
                if until_s == DISCHARGED_S:
                    admissions.discharge(act, stay_ids[DISCHARGED.bed])
        backfill.observe(frames)
        backfill.finish(opened_at - HISTORY_S)

    def _acted(self, story: Story) -> list[_Held]:
        if story is not DISCHARGED:
            script = story.earlier_script(EARLIER_S - HISTORY_S)
        else:
            left_s = DISCHARGED_S - sum(step.duration_s for step in _GETTING_UP)
            script = [*story.earlier_script(EARLIER_S + left_s), *_GETTING_UP]
        stills = self._stills(story, list(dict.fromkeys(map(_as_still, script))))
        starts = list(accumulate((step.duration_s for step in script[:-1]), initial=-EARLIER_S))
        spans = zip(starts, [*starts[1:], -HISTORY_S], script, strict=True)
        return [_Held(start, end, stills[_as_still(step)]) for start, end, step in spans]

    def _stills(self, story: Story, steps: list[Step]) -> dict[Step, Observation]:
        block = self._settings.mats_by_id[story.bed]
        times_s = np.arange(0, sum(step.duration_s for step in steps), _SETTLING_S, dtype=float)
        frames = SimulatedBed(steps, story.seed, block.mat.grid).at(times_s).frames
        read = list(observations(frames, times_s, block, self._reader))
        self._reader.forget(story.bed)
        each = len(times_s) // len(steps)
        return {step: read[index * each + each - 3] for index, step in enumerate(steps)}

    def _frames(self, opened_at: float) -> Iterator[Observation]:
        for start_s, end_s, still in (held for theirs in self._held.values() for held in theirs):
            # A posture is confirmed by a few frames, and then needs only enough to keep its signal.
            settled_s = start_s + _SETTLING_FRAMES * _SETTLING_S
            close = np.linspace(start_s + _SETTLING_S, settled_s, _SETTLING_FRAMES)
            apart = np.arange(end_s, settled_s, -_STILL_EVERY_S)
            for at_s in (*close[close < end_s].tolist(), *apart.tolist()):
                yield Observation(replace(still.reading, time=opened_at + at_s), still.pose)

    def _admit(self, act: Act, story: Story, opened_at: float) -> str:
        """All of the stay's charting is written now, since an action for each is too slow."""
        number = str(len(STORIES) + 1) if story is DISCHARGED else story.bed
        patient = Patient(f"Simulated patient {number}", f"SIM-{number:0>4}")
        assert story.plan is not None
        stay = admissions.admit(act, story.bed, patient, story.plan)
        turned_s = [held.start_s for held in self._held[story.bed][1:]]
        if story is DISCHARGED:
            turned_s, until_s = turned_s[: -len(_GETTING_UP)], DISCHARGED_S
        else:
            lengths_s = (step.duration_s for step in story.script())
            turned_s, until_s = [*turned_s, *accumulate(lengths_s, initial=-HISTORY_S)], 0
        entries = entries_of(story, stay, turned_s, until_s, opened_at)
        add(act.db, tables.charted, sorted(entries, key=lambda each: each.time))
        return stay.id


def _as_still(step: Step) -> Step:
    return Step(300, step.posture, step.tilt_deg, step.bed_head_deg, step.heels_floated)
