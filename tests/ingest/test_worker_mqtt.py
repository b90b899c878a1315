import json
import time
from datetime import UTC, datetime
from functools import partial

import numpy as np
import pytest
from scipy.ndimage import median_filter

from smartbed_ingest.live import BURST_FRAMES
from smartbed_ingest.worker import run
from tests.support.waiting import wait_for

SOURCE = {"type": "mqtt", "topic": "smartbed/+/frames"}


def message(level, time=None):
    stamp = {"time": datetime.fromtimestamp(time, UTC).isoformat()} if time else {}
    return json.dumps({"pressure": [level] * 2048, **stamp})


def send(client, bed, *messages, **options):
    for payload in messages:
        client.publish(f"smartbed/{bed}/frames", payload, **options).wait_for_publish()


def hears(ingest, client, bed, level):
    """Send one more frame, and say whether that level has come through yet."""
    send(client, bed, message(level))
    return level in ingest.levels(bed)


@pytest.fixture
def client(mosquitto, mat_client):
    return mat_client(url=mosquitto.url)


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_frames_come_out_oriented_and_filtered(mosquitto, client, ingest, protocol):
    mqtt = {"url": mosquitto.url, "protocol": protocol}
    ingest.start({"a": SOURCE}, {"seen_from": "below"}, mqtt=mqtt)
    frames = np.random.default_rng(0).integers(1000, size=(5, 64, 32))
    send(client, "a", *(json.dumps({"pressure": frame.tolist()}) for frame in frames))
    wait_for(lambda: len(ingest.readings("a")) == 4)
    readings = ingest.readings("a")
    expected = median_filter(frames[..., ::-1], 3, mode="nearest")[:4]
    assert np.array_equal([reading.values for reading in readings], expected)
    assert [(r.seq, r.after_gap) for r in readings] == [(n, n == 0) for n in range(4)]
    assert ingest.stage.status.counters["frames_received"] == 5


def test_bad_frames_are_named_counted_and_disturb_no_other_bed(mosquitto, client, ingest, caplog):
    ingest.start({"a": SOURCE, "b": SOURCE}, mqtt={"url": mosquitto.url})
    bad = [b"\xff\x00", message(float("nan")), b"[" * 5000, b" " * 2**21]
    send(client, "a", *bad, *[json.dumps({"pressure": [1] * 1728})] * 20)
    wait_for(lambda: ingest.counted("frames_refused", "a") == 24)
    wait_for(
        lambda: "got 1728 values, but a 32x64 mat has 2048; is it 27x64?" in ingest.problem("a")
    )
    assert caplog.text.count("bed a: ") == 5
    wait_for(lambda: hears(ingest, client, "b", 7))
    assert not ingest.readings("a")
    wait_for(lambda: hears(ingest, client, "a", 8) and not ingest.problem("a"))


def test_a_dead_mats_retained_message_is_not_live(mosquitto, client, ingest):
    send(client, "a", message(99), retain=True, qos=1)
    ingest.start({"a": SOURCE}, mqtt={"url": mosquitto.url})
    send(client, "a", message(1), message(1))
    assert wait_for(lambda: ingest.levels("a")) == [1]
    assert ingest.stage.status.counters["frames_received"] == 2


def test_it_subscribes_again_when_the_broker_restarts(mosquitto, mat_client, ingest):
    ingest.start({"a": SOURCE}, mqtt={"url": mosquitto.url})
    mosquitto.stop()
    wait_for(lambda: "broker" in ingest.problem("a"))
    mosquitto.start()
    client = mat_client(url=mosquitto.url)
    wait_for(lambda: hears(ingest, client, "a", 3))


def test_duplicates_and_late_messages_are_left_out(mosquitto, client, ingest):
    ingest.start({"a": SOURCE}, mqtt={"url": mosquitto.url}, care={"stale_after": "60s"})
    start = round(time.time()) - 5
    stamps = [(1, 0), (2, 1), (2, 1), (50, -1), (60, -3600), (3, 2), (4, 3)]
    send(client, "a", *(message(level, start + after) for level, after in stamps))
    wait_for(lambda: len(ingest.readings("a")) == 3)
    assert ingest.levels("a") == [1, 2, 3]
    assert [reading.time - start for reading in ingest.readings("a")] == [0, 1, 2]
    assert (ingest.counted("frames_duplicate", "a"), ingest.counted("frames_late", "a")) == (1, 2)


def test_a_wrong_clock_gives_way_to_the_time_of_receipt(mosquitto, client, ingest):
    ingest.start({"a": SOURCE}, mqtt={"url": mosquitto.url})
    before = time.time()
    send(client, "a", message(1, 1000), message(1, 1001))
    assert before - 1 <= wait_for(lambda: ingest.readings("a"))[0].time <= time.time()


def test_a_flood_is_thinned_and_a_slow_mat_loses_nothing(mosquitto, client, ingest):
    ingest.start({"a": SOURCE, "b": SOURCE}, mqtt={"url": mosquitto.url})
    started = time.monotonic()
    for level in range(4):
        send(client, "a", *[message(5)] * 100)
        send(client, "b", message(level))
    wait_for(lambda: ingest.levels("b") == [0, 1, 2])
    assert len(ingest.readings("a")) <= BURST_FRAMES + 10 * (time.monotonic() - started)
    assert ingest.counted("frames_thinned", "a") > 0


def test_beds_come_and_go_without_interrupting_the_others(mosquitto, client, ingest):
    mqtt = {"url": mosquitto.url}
    ingest.start({"a": SOURCE, "b": SOURCE}, mqtt=mqtt, care={"stale_after": "60s"})
    wait_for(lambda: hears(ingest, client, "a", 1))
    ingest.write({"a": SOURCE, "b": {**SOURCE, "topic": "moved"}, "c": SOURCE}, mqtt=mqtt)
    wait_for(lambda: hears(ingest, client, "c", 2))
    send(client, "b", message(9), message(9))
    wait_for(lambda: client.publish("moved", message(4)) and ingest.levels("b"))
    assert set(ingest.levels("b")) == {4}
    wait_for(lambda: hears(ingest, client, "a", 3))
    assert [r.seq for r in ingest.readings("a") if r.after_gap] == [0]


def test_two_workers_share_the_beds_and_one_takes_over(mosquitto, client, ingest):
    beds = [f"bed-{number}" for number in range(8)]
    ingest.start(dict.fromkeys(beds, SOURCE), mqtt={"url": mosquitto.url})
    with ingest.worker("second") as second:
        ingest.wait_until_ready(second)
        theirs = next(bed for bed in beds if second.owns(bed))
        wait_for(lambda: hears(ingest, client, theirs, 1))
        assert "frames_received" not in ingest.stage.status.counters
    wait_for(lambda: hears(ingest, client, theirs, 2))


def test_a_silent_bed_says_where_it_listens(mosquitto, ingest):
    ingest.start({"a": SOURCE}, mqtt={"url": mosquitto.url}, care={"stale_after": "1s"})
    wait_for(lambda: ingest.problem("a") == "nothing comes from topic smartbed/a/frames")


def test_simulated_mats_need_no_broker(ingest):
    def mats(deliver, stop):
        while not stop.wait(0.02):
            deliver("a", message(6).encode())

    ingest.write({"a": {"type": "simulated"}})
    with ingest.worker("ingest", partial(run, simulated=mats)):
        assert wait_for(lambda: ingest.levels("a"))[0] == 6
