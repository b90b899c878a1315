"""The quick part of the ward simulation. `python -m benchmarks.ward` is the long one."""

import pytest

from benchmarks.ward_undone import UNDOINGS, first_failure, undone
from tests.ward.oracle.terms import MOST_NEEDLESS_A_DAY
from tests.ward.simulation import simulate


def test_a_simulated_ward_breaks_no_promise():
    runs = [simulate(seed, twin=seed == 0) for seed in range(4)]
    for _, broken, _ in runs:
        assert not broken, "\n".join(broken)
    needless = [story for _, _, stories in runs for story in stories]
    days = sum(counts["patient-days"] for counts, _, _ in runs)
    assert len(needless) <= MOST_NEEDLESS_A_DAY * days, "\n".join(needless)


def test_the_oracle_notices_a_missing_rule_and_tells_the_story():
    (undoing,) = (each for each in UNDOINGS if "wound" in each.fault)
    story = first_failure(undoing, range(1))
    assert story.startswith("seed 0, promise")
    assert "PROMISE" in story


@pytest.mark.parametrize("undoing", UNDOINGS, ids=lambda undoing: undoing.fault)
def test_each_undoing_still_fits_its_rule(undoing):
    code = undoing.function.__code__
    with undone(undoing):
        assert undoing.function.__code__ is not code
    assert undoing.function.__code__ is code
