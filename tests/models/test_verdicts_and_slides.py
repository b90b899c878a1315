"""Simulated patients through the shipped model and the rules. The benchmark is the long form."""

import pytest

from benchmarks.turn_outcomes import patient_day, sliding_hour, still_recording
from smartbed_core.pose import Posture
from smartbed_simulator.script import Step
from smartbed_training.datasets import load_dataset


def script(_):
    return [
        Step(1200, Posture.SUPINE),
        Step(1200, Posture.LEFT),
        Step(300, Posture.SUPINE),
        Step(1200, Posture.RIGHT, tilt_deg=50),
        Step(1200, Posture.LEFT, tilt_deg=19),
        Step(1800, Posture.SUPINE),
    ]


def test_turns_are_judged_and_the_sacrums_hours_counted():
    counts, _ = patient_day(0, severity=0, seed=3, script=script, length_s=6900)
    assert counts["turns that worked, called worked"] == 2
    assert counts["turns that failed, called too_short"] == 1
    assert counts["turns"] == counts["turns judged rightly"] == 4
    assert counts["sacrum: days within 10% of all load"] == 1


@pytest.mark.parametrize(("number", "outcome"), [(0, "0 mm, none found"), (1, "200 mm, found")])
def test_a_slide_is_found_and_a_raised_head_is_none(number, outcome):
    assert sliding_hour(number, severity=0, seed=3, every_s=6).counts[f"slid {outcome}"] == 1


def test_a_real_person_who_lies_still_does_not_slide(real_data):
    for recording in load_dataset(real_data, "pmat-i", "test")[::12]:
        assert still_recording(recording).counts == {"recordings": 1}
