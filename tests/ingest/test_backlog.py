from itertools import islice

from smartbed_ingest.backlog import MESSAGES_A_BED, SPARE_MESSAGES, Backlog
from smartbed_ingest.sources.inbox import Arrival

BEDS = 2000


def second(clock_s):
    return [Arrival(f"bed-{bed}", b"", clock_s) for bed in range(BEDS)]


def test_a_ward_that_is_some_seconds_behind_loses_nothing():
    backlog, sent = Backlog(), [second(at) for at in range(MESSAGES_A_BED)]
    for arrivals in sent:
        backlog.add(arrivals, BEDS)
    first = list(islice(backlog, 10))
    assert first + list(backlog) == [arrival for arrivals in sent for arrival in arrivals]
    assert (backlog.dropped, backlog.is_overloaded, bool(backlog)) == (0, False, False)


def test_under_overload_every_bed_is_served_in_turn_and_each_loss_is_counted():
    backlog, served, was_overloaded = Backlog(), [], False
    for at in range(40):
        backlog.add(second(at), BEDS)
        was_overloaded |= backlog.is_overloaded
        served += [(arrival, at) for arrival in islice(backlog, BEDS // 4)]
    assert was_overloaded
    assert len({arrival.bed for arrival, at in served if at >= 30}) == BEDS
    assert max(at - arrival.clock_s for arrival, at in served) <= MESSAGES_A_BED + 1
    assert len(served) + backlog.dropped + len(list(backlog)) == 40 * BEDS


def test_one_mat_that_floods_is_no_overload():
    backlog, slow = Backlog(), Arrival("slow", b"", 0)
    backlog.add([slow, *(Arrival("loud", b"", at) for at in range(2 * SPARE_MESSAGES))], 2)
    assert not backlog.is_overloaded
    assert list(backlog) == [slow, Arrival("loud", b"", 2 * SPARE_MESSAGES - 1)]


def test_what_waited_while_the_process_was_held_up_is_dropped():
    backlog = Backlog()
    backlog.add(second(0), BEDS)
    backlog.drop_all()
    assert (list(backlog), backlog.dropped) == ([], BEDS)
