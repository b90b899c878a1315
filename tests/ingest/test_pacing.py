import numpy as np
import pytest

from smartbed_ingest.formats import Sample
from smartbed_ingest.live import BURST_FRAMES
from smartbed_ingest.pacing import Allowance, MatClock

NOON = 1_772_366_400


def passed(clocks):
    allowance = Allowance(10, BURST_FRAMES)
    return np.array([allowance.take(clock) for clock in clocks])


def test_a_mat_at_the_limit_loses_nothing_to_jitter_or_a_hiccup():
    clocks = np.sort(np.arange(3000) / 10 + np.random.default_rng(0).uniform(0, 0.3, 3000))
    clocks[1000:1020] = clocks[1020]
    assert passed(clocks).all()


def test_a_fast_mat_is_thinned_evenly():
    kept = np.flatnonzero(passed(np.arange(1800) / 30)[90:])
    assert len(kept) == pytest.approx(570, abs=2)
    assert np.diff(kept).max() <= 4


def verdicts(stamps, alike=False):
    """The first letter of the verdict on each (our clock, the mat's clock), both from noon."""
    clock = MatClock(stale_after_s=10)
    return "".join(
        clock.judge(
            Sample(np.float32([0 if alike else n]), NOON + its), ours, abs(ours - its) <= 10
        )[0]
        for n, (ours, its) in enumerate(stamps)
    )


@pytest.mark.parametrize("offset_s", [0, -7200, 7200])
def test_a_backlog_is_late_until_it_has_caught_up_whatever_the_mats_clock_says(offset_s):
    stamps = [(0, 0), (1, 1), *((60 + n / 5, 2 + n) for n in range(70))]
    assert verdicts([(ours, its + offset_s) for ours, its in stamps]) == "ff" + "l" * 60 + "f" * 10


def test_a_clock_that_is_set_back_costs_two_seconds():
    assert verdicts([(n, n if n < 3 else n - 3600) for n in range(8)]) == "fffllfff"


def test_one_wild_time_does_not_make_the_next_frames_late():
    assert verdicts([(0, 0), (1, 99999), (2, 2), (3, 3)]) == "ffff"


def test_times_in_whole_seconds_are_no_duplicates_at_ten_hertz():
    assert set(verdicts([(n / 10, n // 10) for n in range(50)])) == {"f"}


def test_a_clock_that_never_ran_does_not_silence_an_empty_mat():
    assert set(verdicts([(n, -NOON) for n in range(30)], alike=True)) == {"f"}


def test_a_gateway_that_repeats_its_last_message_is_not_live():
    assert verdicts([(n, min(n, 1)) for n in range(30)], alike=True) == "ff" + "d" * 28
