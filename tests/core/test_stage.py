import threading
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from smartbed_core.bus import MemoryBus
from smartbed_core.bus.redis import RedisBus
from smartbed_core.mat import GRID_27X64
from smartbed_core.messages import Frame, Reading, encode
from smartbed_core.packing import Packer, Unpacker
from smartbed_core.settings import SettingsFile
from smartbed_core.stage import FRAMES, PARTITIONS, Stage, living_workers


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("stage") / "smartbed.toml"
    path.touch()
    return SettingsFile(path)


def beat(stage):
    stage.announce()
    assert stage.running()


def frame(bed="icu-1"):
    values = np.arange(64 * 27, dtype=np.float32).reshape(64, 27)[:, ::-1]
    image = np.ones((64, 32, 3), np.uint8)
    return Frame(Reading(bed, 7, 1.5, GRID_27X64, values, age_s=2), image, values)


@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from(["beat", "beat", "leave"]))))
def test_no_partition_has_two_holders_and_all_find_one(file, steps):
    bus, stages = MemoryBus(), {}
    for number, step in [*steps, (0, "beat")]:
        if step == "beat":
            new = Stage("care", f"care-{number}", file, bus, threading.Event())
            beat(stages.setdefault(number, new))
        elif number in stages:
            stages.pop(number).close()
        held = [partition for stage in stages.values() for partition in stage.partitions]
        assert len(held) == len(set(held))
    for stage in 2 * list(stages.values()):
        beat(stage)
    shares = [len(stage.partitions) for stage in stages.values()]
    assert sum(shares) == PARTITIONS
    assert max(shares) - min(shares) <= 1


@pytest.mark.parametrize("is_one_process", [True, False])
def test_a_frame_arrives_whole_and_older(file, on_redis, is_one_process):
    bus = MemoryBus() if is_one_process else on_redis
    ingest, infer = (Stage(k, k, file, bus, threading.Event()) for k in ("ingest", "infer"))
    beat(ingest)
    beat(infer)
    ingest.send(FRAMES, [frame()])
    (arrived,) = infer.receive(FRAMES, 1)
    np.testing.assert_array_equal(arrived.reading.values, frame().reading.values)
    assert arrived.reading.grid == GRID_27X64
    assert arrived.reading.age_s > 2
    assert {worker.stage for worker in living_workers(bus)} == {"ingest", "infer"}


def still(bed="icu-1"):
    """A frame as ingest makes it, with arrays that never change."""
    made = frame(bed)
    made.reading.values.flags.writeable = made.image.flags.writeable = False
    return made


def test_a_still_beds_arrays_travel_once_and_arrive_as_the_same_arrays():
    packer, unpacker, sent = Packer(), Unpacker(Frame), still()
    packed = [encode([packer.pack(sent)]) for _ in range(3)]
    packer.resend(["icu-1"])
    packed += [encode([packer.pack(sent)]) for _ in range(2)]
    assert [len(data) < 200 for data in packed] == [False, True, True, False, True]
    first, *later = (next(unpacker.unpack(data)) for data in packed)
    np.testing.assert_array_equal(first.reading.values, sent.reading.values)
    assert all(f.image is first.image and f.sharp is first.sharp for f in later)


@given(st.lists(st.tuples(st.sampled_from("ab"), st.booleans(), st.booleans())))
def test_whatever_is_lost_no_picture_is_wrong_and_one_that_is_asked_for_arrives(steps):
    packer, unpacker, frames = Packer(), Unpacker(Frame), {}
    for second, (bed, has_moved, is_lost) in enumerate(steps):
        if is_new := has_moved or bed not in frames:
            frames[bed] = still(bed)
            frames[bed].image = np.frombuffer(bytes([second % 256]), np.uint8)
        was_asked_for = bed in unpacker.lacking
        packer.resend(unpacker.lacking)
        data = encode([packer.pack(frames[bed])])
        if not is_lost:
            arrived = [f.image.tolist() for f in unpacker.unpack(data)]
            assert arrived == [frames[bed].image.tolist()] or not (
                arrived or is_new or was_asked_for
            )
            assert (bed in unpacker.lacking) == (not arrived)


@pytest.mark.parametrize(("interval_s", "frames_lost"), [(1, 1), (4, 0)])
def test_a_worker_that_takes_over_a_still_bed_soon_has_its_picture(
    file, on_redis, interval_s, frames_lost
):
    bus, sent = on_redis, still()
    sent.reading.interval_s = interval_s
    ingest, first, second = (
        Stage(kind, name, file, bus, threading.Event())
        for kind, name in [("ingest", "ingest"), ("infer", "first"), ("infer", "second")]
    )

    def passes_a_frame(infer):
        beat(ingest)
        ingest.send(FRAMES, [sent])
        arrived = infer.receive(FRAMES, 0)
        assert infer.running()
        return len(arrived)

    beat(first)
    assert passes_a_frame(first)
    first.close()
    beat(second)
    assert sum(passes_a_frame(second) for _ in range(4)) == 4 - frames_lost
    beat(second)
    assert not any(beds for w in living_workers(bus) for beds in w.lacking.values())


def test_an_array_that_may_change_is_always_sent():
    packer, unpacker, sent = Packer(), Unpacker(Frame), frame()
    for level in 1, 2:
        sent.image[:] = level
        assert next(unpacker.unpack(encode([packer.pack(sent)]))).image.max() == level


def test_with_the_bus_down_a_worker_keeps_its_beds_and_counts_what_it_drops(file, redis_server):
    redis_server.stop()
    with closing(RedisBus(redis_server.url)) as bus:
        stage = Stage("care", "care", file, bus, threading.Event())
        beat(stage)
        stage.send(FRAMES, [frame()])
        assert stage.owns("icu-1")
        assert not stage.bus_is_up
        assert stage.status.counters["frames_dropped"] == 1
        redis_server.start()
        beat(stage)
        assert stage.bus_is_up
