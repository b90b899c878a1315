"""The bus on Redis, between processes and machines."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import chain
from typing import Any

import hiredis
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from smartbed_core.bus.interface import PARTITION_LENGTH, ROSTER_TIMEOUT_S, Entry
from smartbed_core.bus.memory import MemoryBus
from smartbed_core.errors import BusError

_SOCKET_TIMEOUT_S = 3.0
_LONGEST_BLOCK_S = 1.0  # A BLOCK longer than the socket's timeout would look like a dead server.
_TRIM_EVERY_S = 1.0
_MOST_BROADCASTS_AT_ONCE = 256

# The group remembers how far a partition has been read, for whichever worker holds it next.
_GROUP = b"workers"
_CONSUMER = b"holder"
_FIELD = b"m"
_CAPPED = b"MAXLEN", b"~", PARTITION_LENGTH

# The braces keep every key on one node of a cluster, as a command on several keys needs.
_KEYS = "smartbed:{bus}:"
_OLDEST_VERSION = (6, 2)  # For XTRIM with MINID.

_ROSTER_KEY = f"{_KEYS}roster"
# Stamps are compared both ways, so that a dead worker also leaves if the clock is stepped back.
_ROSTER_SCRIPT = """
local clock = redis.call('TIME')
local now = clock[1] + clock[2] / 1e6
if ARGV[2] then redis.call('HSET', KEYS[1], ARGV[2], cmsgpack.pack(now, ARGV[3])) end
local living, all = {}, redis.call('HGETALL', KEYS[1])
for i = 1, #all, 2 do
  local seen, status = cmsgpack.unpack(all[i + 1])
  if math.abs(now - seen) < tonumber(ARGV[1]) then living[#living + 1] = status
  else redis.call('HDEL', KEYS[1], all[i]) end
end
return living
"""


@contextmanager
def _reaching_redis() -> Iterator[None]:
    try:
        yield
    except redis.exceptions.MovedError as error:
        node = f"{error.host}:{error.port}"
        raise BusError(
            f"Redis: this cluster keeps the bus on {node}; put that in redis_url"
        ) from error
    except (redis.RedisError, OSError) as error:
        raise BusError(f"Redis: {error}") from error


@cache
def _key(stream: str, partition: int) -> bytes:
    return f"{_KEYS}{stream}:{partition}".encode()


def _exchange(client: redis.Redis, commands: Sequence[Any]) -> list[Any]:
    """The raw replies, in one round trip. For each batch of frames, a pipeline costs too much."""
    connection: Any = client.connection_pool.get_connection()
    try:
        connection.send_packed_command([b"".join(map(hiredis.pack_command, commands))])
        return [connection.read_response() for _ in commands]
    except BaseException:
        connection.disconnect()  # Or the next user would get the replies that are left.
        raise
    finally:
        client.connection_pool.release(connection)


class RedisBus:
    """A Bus on Redis Streams with consumer groups, and on publish/subscribe."""

    def __init__(self, url: str) -> None:
        self.nearby = MemoryBus()
        self._client = redis.Redis.from_url(
            url,
            protocol=2,
            socket_timeout=_SOCKET_TIMEOUT_S,
            socket_connect_timeout=_SOCKET_TIMEOUT_S,
            retry=Retry(NoBackoff(), 0),  # Frames are perishable, and a retry could double one.
        )
        # Channels, unlike keys, are shared by all of a server's databases.
        self._channels = f"smartbed:{self._client.get_connection_kwargs().get('db', 0)}:"
        self._roster = self._client.register_script(_ROSTER_SCRIPT)

    def send(self, stream: str, entries: Iterable[tuple[int, bytes]]) -> None:
        adding = [
            (b"XADD", _key(stream, partition), *_CAPPED, b"*", _FIELD, data)
            for partition, data in entries
        ]
        with _reaching_redis():
            # As one transaction, a batch wakes its reader once.
            *_, added = _exchange(self._client, [(b"MULTI",), *adding, (b"EXEC",)])
            for reply in added:
                if isinstance(reply, redis.RedisError):
                    raise reply

    def consumer(self, stream: str) -> "_Consumer":
        return _Consumer(self._client, stream)

    def broadcast(self, topic: str, data: bytes) -> None:
        with _reaching_redis():
            _exchange(self._client, [(b"PUBLISH", self._channels + topic, data)])

    def listener(self, topic: str) -> "_Listener":
        return _Listener(self._client, self._channels + topic)

    def keep(self, values: Mapping[str, bytes]) -> None:
        with _reaching_redis():
            self._client.mset({f"{_KEYS}kept:{key}": value for key, value in values.items()})

    def kept(self, key: str) -> bytes | None:
        with _reaching_redis():
            value: Any = self._client.get(f"{_KEYS}kept:{key}")
        return None if value is None else bytes(value)

    def check_in(self, name: str, status: bytes) -> list[bytes]:
        with _reaching_redis():
            return list(self._roster([_ROSTER_KEY], [ROSTER_TIMEOUT_S, name, status]))

    def check_out(self, name: str) -> None:
        with _reaching_redis():
            self._client.hdel(_ROSTER_KEY, name)

    def roster(self) -> list[bytes]:
        with _reaching_redis():
            return list(self._roster([_ROSTER_KEY], [ROSTER_TIMEOUT_S]))

    def checked_version(self) -> str:
        """The server's version, or a BusError if it is too old."""
        with _reaching_redis():
            info: Any = self._client.info("server")
        version = str(info["redis_version"])
        if tuple(map(int, version.split(".")[:2])) < _OLDEST_VERSION:
            oldest = ".".join(map(str, _OLDEST_VERSION))
            raise BusError(f"Redis {version} is too old; the bus needs {oldest} or later")
        return version

    def close(self) -> None:
        self._client.close()


class _Consumer:
    """Reads with NOACK: nothing is ever pending, so a takeover never repeats a frame."""

    def __init__(self, client: redis.Redis, stream: str) -> None:
        self._client = client
        self._stream = stream
        self._partitions: frozenset[int] = frozenset()
        self._keys: list[bytes] = []
        self._read_up_to: dict[bytes, bytes] = {}
        self._trimmed_at = 0.0

    def receive(self, partitions: frozenset[int], timeout_s: float) -> list[Entry]:
        if not partitions:
            time.sleep(timeout_s)
            return []
        with _reaching_redis():
            try:
                if partitions != self._partitions:
                    self._join_groups(partitions)
                return self._read(round(min(timeout_s, _LONGEST_BLOCK_S) * 1000))
            except redis.RedisError as error:
                # Redis may come back empty, so the next call makes the groups again.
                self._partitions = frozenset()
                self._read_up_to.clear()
                if "NOGROUP" in str(error) or "UNBLOCKED" in str(error):
                    return []
                raise

    def _join_groups(self, partitions: frozenset[int]) -> None:
        self._keys = [_key(self._stream, partition) for partition in partitions]
        pipeline = self._client.pipeline(transaction=False)
        for key in self._keys:
            pipeline.xgroup_create(key, _GROUP, id="0", mkstream=True)
        for reply in pipeline.execute(raise_on_error=False):
            if isinstance(reply, redis.RedisError) and "BUSYGROUP" not in str(reply):
                raise reply
        self._partitions = partitions

    def _read(self, block_ms: int) -> list[Entry]:
        trims = []
        if time.monotonic() - self._trimmed_at > _TRIM_EVERY_S:
            trims = [(b"XTRIM", key, b"MINID", b"~", id_) for key, id_ in self._read_up_to.items()]
            self._trimmed_at, self._read_up_to = time.monotonic(), {}
        read = b"XREADGROUP", b"GROUP", _GROUP, _CONSUMER, b"NOACK"
        unread = b"STREAMS", *self._keys, *[b">"] * len(self._keys)
        # Before 7.2, Redis wakes a reader with one stream alone, so the rest is read behind it.
        reads = [(*read, b"BLOCK", block_ms, *unread)] * bool(block_ms) + [(*read, *unread)]
        # An entry's id is Redis's time of adding it, so its age needs no clock of ours.
        *replies, (seconds, microseconds) = _exchange(self._client, [*trims, *reads, (b"TIME",)])
        now_ms = int(seconds) * 1000 + int(microseconds) / 1000
        entries = []
        for key, stream in chain.from_iterable(filter(None, replies[len(trims) :])):
            for entry_id, (_, data) in stream:
                self._read_up_to[key] = entry_id
                age_ms = now_ms - int(entry_id.partition(b"-")[0])
                entries.append(Entry(data, max(age_ms, 0) / 1000))
        return entries


class _Listener:
    def __init__(self, client: redis.Redis, channel: str) -> None:
        self._subscription: Any = client.pubsub()
        with _reaching_redis():
            self._subscription.subscribe(channel)
            if self._subscription.get_message(timeout=_SOCKET_TIMEOUT_S) is None:
                self.close()
                raise BusError("Redis did not answer a subscription")

    def receive(self, timeout_s: float) -> list[bytes]:
        messages: list[bytes] = []
        with _reaching_redis():
            while len(messages) < _MOST_BROADCASTS_AT_ONCE and (
                message := self._subscription.get_message(timeout=0 if messages else timeout_s)
            ):
                if message["type"] != "message":
                    raise BusError("Redis: the subscription was broken, and made again")
                messages.append(message["data"])
        return messages

    def close(self) -> None:
        self._subscription.close()
