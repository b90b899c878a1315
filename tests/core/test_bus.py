"""One contract, held by both buses; then what only Redis can get wrong."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import redis

from smartbed_core.bus import MemoryBus, memory
from smartbed_core.bus import redis as redis_bus
from smartbed_core.bus.interface import PARTITION_LENGTH
from smartbed_core.bus.redis import RedisBus
from smartbed_core.errors import BusError
from tests.support.servers import Redis
from tests.support.waiting import free_port, wait_for

FIRST = frozenset({0})


@pytest.fixture(params=["memory", "redis"])
def bus(request):
    return MemoryBus() if request.param == "memory" else request.getfixturevalue("on_redis")


def received(consumer, partitions=FIRST, timeout_s=0.05):
    return [entry.data for entry in consumer.receive(partitions, timeout_s)]


def test_entries_come_once_and_in_order(bus):
    bus.send("s", [(0, b"a"), (0, b"b")])
    bus.send("s", [(0, b"c")])
    consumer = bus.consumer("s")
    assert received(consumer) == [b"a", b"b", b"c"]
    assert received(consumer) == []


def test_a_kept_value_waits_for_whoever_asks(bus):
    assert bus.kept("k") is None
    bus.keep({"k": b"old", "other": b"o"})
    bus.keep({"k": b"new"})
    assert (bus.kept("k"), bus.kept("other")) == (b"new", b"o")


def test_a_consumer_gets_only_its_stream_and_partitions(bus):
    bus.send("s", [(0, b"a"), (1, b"b")])
    bus.send("other", [(1, b"c")])
    assert received(bus.consumer("s"), frozenset()) == []
    assert received(bus.consumer("s"), frozenset({1})) == [b"b"]
    assert received(bus.consumer("s")) == [b"a"]


def test_a_waiting_consumer_wakes_for_an_entry(bus):
    consumer = bus.consumer("s")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(wait_for, lambda: received(consumer, timeout_s=20))
        bus.send("s", [(0, b"a")])
        assert waiting.result() == [b"a"]


def test_a_waiting_consumer_gets_a_batch_whole(on_redis, redis_server):
    consumer, every = on_redis.consumer("s"), frozenset(range(4))
    with ThreadPoolExecutor() as pool, redis.Redis.from_url(redis_server.url) as server:
        waiting = pool.submit(wait_for, lambda: received(consumer, every, timeout_s=20))
        wait_for(lambda: server.info("clients")["blocked_clients"])
        on_redis.send("s", [(partition, b"a") for partition in every])
        assert waiting.result() == [b"a"] * 4


def test_an_entry_knows_how_long_it_waited(bus):
    bus.send("s", [(0, b"a")])
    time.sleep(0.2)
    assert bus.consumer("s").receive(FIRST, 0)[0].age_s >= 0.19


def test_the_oldest_go_when_nobody_reads(bus):
    sent = [b"%d" % number for number in range(3 * PARTITION_LENGTH)]
    bus.send("s", [(0, data) for data in sent])
    kept = received(bus.consumer("s"))
    assert PARTITION_LENGTH <= len(kept) < 2 * PARTITION_LENGTH
    assert kept == sent[-len(kept) :]


def test_whoever_takes_over_goes_on_from_where_a_dead_consumer_stopped(bus):
    bus.send("s", [(0, b"a")])
    assert received(bus.consumer("s")) == [b"a"]
    bus.send("s", [(0, b"b")])
    assert received(bus.consumer("s")) == [b"b"]


def test_each_listener_hears_what_follows_its_start(bus):
    bus.broadcast("t", b"early")
    with closing(bus.listener("t")) as one, closing(bus.listener("t")) as two:
        bus.broadcast("other", b"no")
        bus.broadcast("t", b"a")
        assert one.receive(5) == two.receive(5) == [b"a"]
        assert one.receive(0.01) == []


def test_the_roster_holds_the_living(bus, monkeypatch):
    assert bus.check_in("one", b"\xff1") == [b"\xff1"]
    assert sorted(bus.check_in("two", b"2")) == [b"2", b"\xff1"]
    bus.check_out("one")
    assert bus.roster() == [b"2"]
    for module in (memory, redis_bus):
        monkeypatch.setattr(module, "ROSTER_TIMEOUT_S", 0.05)
    wait_for(lambda: not bus.roster())


def test_a_wait_longer_than_the_socket_timeout_is_no_error(on_redis):
    assert received(on_redis.consumer("s"), timeout_s=60) == []


def test_redis_restarts_empty_and_the_group_is_made_again(on_redis, redis_server):
    consumer = on_redis.consumer("s")
    assert received(consumer) == []
    redis_server.stop()
    with pytest.raises(BusError):
        received(consumer)
    with pytest.raises(BusError):
        on_redis.send("s", [(0, b"lost")])
    redis_server.start()
    on_redis.send("s", [(0, b"a")])
    assert wait_for(lambda: received(consumer)) == [b"a"]


def test_a_flushed_redis_is_no_error(on_redis, redis_server):
    consumer = on_redis.consumer("s")
    assert received(consumer) == []
    with redis.from_url(redis_server.url) as client:
        client.flushall()
    on_redis.send("s", [(0, b"a")])
    assert wait_for(lambda: received(consumer)) == [b"a"]


def test_nothing_is_pending_so_a_trimmed_entry_never_comes_back_empty(on_redis, redis_server):
    on_redis.send("s", [(0, b"a"), (0, b"b")])
    assert len(received(on_redis.consumer("s"))) == 2
    with redis.from_url(redis_server.url) as client:
        assert client.xpending("smartbed:{bus}:s:0", "workers")["pending"] == 0
        client.xtrim("smartbed:{bus}:s:0", maxlen=0, approximate=False)
    assert received(on_redis.consumer("s")) == []


def test_what_has_been_read_leaves_redis(on_redis, redis_server):
    consumer = on_redis.consumer("s")
    on_redis.send("s", [(0, bytes(10_000))] * 100)
    assert len(received(consumer)) == 100
    with redis.from_url(redis_server.url) as client:
        wait_for(lambda: not received(consumer) and client.xlen("smartbed:{bus}:s:0") <= 1)


def test_a_listener_is_told_when_it_may_have_missed_something(on_redis, redis_server):
    with closing(on_redis.listener("t")) as listener:
        redis_server.restart()
        with pytest.raises(BusError):
            listener.receive(5)


def test_two_hospitals_on_one_redis_do_not_hear_each_other(on_redis, redis_server):
    other = RedisBus(redis_server.url.removesuffix("0") + "1")
    with closing(other), closing(on_redis.listener("t")) as listener:
        other.broadcast("t", b"theirs")
        on_redis.broadcast("t", b"ours")
        assert listener.receive(5) == [b"ours"]


class ClusterNode(Redis):
    def command(self):
        bus_port = f"--cluster-port {free_port()}"
        return [*super().command(), "--cluster-enabled yes", bus_port]


def test_on_a_cluster_frames_move_or_the_error_names_the_right_node():
    with ClusterNode() as holder, ClusterNode() as other, redis.from_url(holder.url) as client:
        client.execute_command("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
        with redis.from_url(other.url) as joining:
            bus_port = client.config_get("cluster-port")["cluster-port"]
            joining.execute_command("CLUSTER", "MEET", "127.0.0.1", holder.port, bus_port)
            for node in (client, joining):
                wait_for(lambda n=node: b"state:ok" in n.execute_command("CLUSTER", "INFO"))
        with closing(RedisBus(holder.url)) as bus:
            bus.send("s", [(0, b"a"), (1, b"b")])
            assert sorted(received(bus.consumer("s"), frozenset({0, 1}))) == [b"a", b"b"]
        with closing(RedisBus(other.url)) as bus, pytest.raises(BusError, match=f":{holder.port};"):
            bus.roster()


def test_a_redis_that_is_too_old_is_named(on_redis, monkeypatch):
    version = on_redis.checked_version()
    monkeypatch.setattr(redis_bus, "_OLDEST_VERSION", (99, 0))
    with pytest.raises(BusError, match=f"Redis {version} is too old"):
        on_redis.checked_version()
