from collections import Counter

import numpy as np

from smartbed_core.mat import GRID_32X64
from smartbed_core.messages import Frame, Reading
from smartbed_models.backlog import Backlog


def frame(bed, seq, **more):
    return Frame(Reading(bed, seq, 0, GRID_32X64, np.empty(0), **more), np.empty(0), np.empty(0))


def test_a_burst_is_served_whole_and_in_order_without_holding_up_another_bed():
    backlog = Backlog(stale_after_s=10)
    backlog.add([*(frame("fast", seq) for seq in range(5)), frame("slow", 0)], now_s=0)
    served = [(f.reading.bed, f.reading.seq) for f in backlog.take(99, now_s=0.1)]
    assert served == [("fast", 0), ("slow", 0), *(("fast", seq) for seq in range(1, 5))]
    assert backlog.dropped == 0


def test_past_capacity_every_bed_slows_alike_and_gets_fresh_frames():
    backlog, served = Backlog(stale_after_s=10), []
    for tick in range(6000):
        now_s = tick / 100
        backlog.add([frame(f"bed-{tick % 100}", tick // 100)], now_s)
        if tick % 3 == 0:
            served += backlog.take(1, now_s)
    shares = Counter(f.reading.bed for f in served)
    assert len(shares) == 100
    assert max(shares.values()) - min(shares.values()) <= 2
    assert max(f.reading.age_s for f in served) <= 1
    assert backlog.dropped + len(served) + len(backlog.take(999, now_s)) == 6000


def test_a_stale_frame_is_dropped():
    backlog = Backlog(stale_after_s=10)
    backlog.add([frame("a", 0, age_s=11)], now_s=0)
    assert backlog.take(9, now_s=0) == []
    assert backlog.dropped == 1


def test_a_gap_is_not_forgotten_with_the_frame_that_followed_it():
    backlog = Backlog(stale_after_s=10)
    backlog.add([frame("a", 0, after_gap=True)], now_s=0)
    backlog.add([frame("a", 1)], now_s=1)
    (kept,) = backlog.take(9, now_s=1)
    assert (kept.reading.seq, kept.reading.after_gap) == (1, True)


def test_the_frame_after_a_stale_one_follows_a_gap():
    backlog = Backlog(stale_after_s=10)
    backlog.add([frame("a", 0, age_s=11)], now_s=0)
    assert backlog.take(9, now_s=0) == []
    backlog.add([frame("a", 1), frame("a", 2)], now_s=1)
    assert [f.reading.after_gap for f in backlog.take(9, now_s=1)] == [True, False]
