"""What a running stage is given: its settings, its share of the beds, and the streams."""

import logging
import threading
import time
import zlib
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, Generic

from smartbed_core.bus import Bus, Consumer
from smartbed_core.errors import BusError
from smartbed_core.messages import Frame, Observation, WorkerStatus, decode, encode
from smartbed_core.packing import Message, Packer, Unpacker
from smartbed_core.settings import Settings, SettingsFile
from smartbed_core.settings.registry import REGISTRY_KEY, VERSION_KEY, Registry

log = logging.getLogger(__name__)

PARTITIONS = 16
BEAT_EVERY_S = 1.0
PIPELINE_STAGES = ("ingest", "infer", "care")


@dataclass(frozen=True)
class Stream(Generic[Message]):
    """A stream's name, and what each of its entries holds."""

    name: str
    kind: type[Message]

    def entries(self, messages: Sequence[Message], packer: Packer | None) -> list[tuple[int, Any]]:
        """One entry for each partition that has messages, since Redis costs by the entry.

        With no packer they hold the messages themselves, which the sender must then leave alone.
        """
        batches: defaultdict[int, list[object]] = defaultdict(list)
        for message in messages:
            item = packer.pack(message) if packer else message
            batches[partition_of(message.reading.bed)].append(item)
        return [(part, encode(batch) if packer else batch) for part, batch in batches.items()]


FRAMES = Stream("frames", Frame)
OBSERVATIONS = Stream("observations", Observation)


@cache
def partition_of(bed: str) -> int:
    """A bed always takes the same partition, which keeps its frames in order."""
    return zlib.crc32(bed.encode()) % PARTITIONS


def living_workers(bus: Bus) -> list[WorkerStatus]:
    """Every worker that has checked in lately. It raises BusError if the bus is down."""
    return [decode(status, WorkerStatus) for status in bus.roster()]


class Stage:
    """One worker of one stage. The workers of a stage share the partitions between them.

    A worker's loop is `while stage.running(): ...`. It checks in from that loop and not from a
    timer, so that a hung worker looks as dead as it is.
    """

    def __init__(
        self, kind: str, name: str, file: SettingsFile, bus: Bus, stop: threading.Event
    ) -> None:
        self.bus = bus
        self.stop = stop
        self.status = WorkerStatus(kind, name)
        self.partitions: frozenset[int] = frozenset()
        self.bus_is_up = True
        self.passes = 0
        """How often the worker's loop has come round. A count that stands still is a hang."""
        self.file = file
        self._packers: dict[str, Packer] = {}
        self._consumers: dict[str, tuple[Consumer, Unpacker[Any]]] = {}
        self._next_beat = 0.0
        self._has_checked_in = False

    @property
    def settings(self) -> Settings:
        """The settings now. It is a new object whenever the beds have changed."""
        return self.file.current

    @property
    def has_run(self) -> bool:
        """Whether the worker ever got as far as its loop."""
        return self.passes > 0

    def owns(self, bed: str) -> bool:
        """Whether this worker is the one of its stage that looks after the bed."""
        return partition_of(bed) in self.partitions

    def running(self) -> bool:
        """False once it is time to stop. Call it at least once a second: it also checks in.

        `partitions` and `settings` change only here.
        """
        self.passes += 1
        if (now := time.monotonic()) >= self._next_beat:
            self._next_beat = now + BEAT_EVERY_S
            self.file.refresh()
            self._share_partitions()
            self._follow_registry()
            self._touch_heartbeat()
        return not self.stop.is_set()

    def announce(self) -> None:
        """Make the next `running()` check in at once, because the status has news."""
        self._next_beat = time.monotonic()

    def count(self, metric: str, amount: float = 1, bed: str | None = None) -> None:
        """Add to a total that `/metrics` shows as `smartbed_<metric>_total`."""
        if bed is None:
            totals, key = self.status.counters, metric
        else:
            totals, key = self.status.bed_counters.setdefault(metric, {}), bed
        totals[key] = totals.get(key, 0) + amount

    def send(self, stream: Stream[Message], messages: Sequence[Message]) -> None:
        """Pass messages on. While the bus is down they are dropped, and counted."""
        if not self.bus_is_up:  # Each try can take seconds, and the next check-in is one.
            self._packers.clear()
            self.count("frames_dropped", len(messages))
            return
        if stream.name not in self._packers and self.bus is not self.bus.nearby:
            # A worker that takes over a still bed asks for its picture, which takes a beat and
            # costs two frames. That must be over well before the bed counts as stale.
            stale_after_s = self.settings.care.stale_after.total_seconds()
            self._packers[stream.name] = Packer((stale_after_s / 2 - BEAT_EVERY_S) / 2)
        try:
            self.bus.send(stream.name, stream.entries(messages, self._packers.get(stream.name)))
        except BusError as error:
            self._bus_failed(error)
            self._packers.clear()
            self.count("frames_dropped", len(messages))

    def receive(self, stream: Stream[Message], timeout_s: float) -> list[Message]:
        """What is waiting for this worker's beds, with the wait added to each reading's age."""
        if stream.name not in self._consumers:
            self._consumers[stream.name] = self.bus.consumer(stream.name), Unpacker(stream.kind)
        consumer, unpacker = self._consumers[stream.name]
        try:
            entries = consumer.receive(self.partitions, timeout_s)
        except BusError as error:
            self._bus_failed(error)
            self.stop.wait(timeout_s)
            return []
        messages, lacked = [], len(unpacker.lacking)
        for data, age_s in entries:
            for message in unpacker.unpack(data) if isinstance(data, bytes) else data:
                message.reading.age_s += age_s
                messages.append(message)
        self.status.lacking[stream.name] = unpacker.lacking
        if len(unpacker.lacking) > lacked:
            self.announce()
        return messages

    def close(self) -> None:
        """Leave, so that others take over at once."""
        with suppress(BusError):
            self.bus.check_out(self.status.name)

    def _share_partitions(self) -> None:
        try:
            peers = self._check_in()
            names = sorted([self.status.name, *(peer.name for peer in peers)])
            share = frozenset(range(names.index(self.status.name), PARTITIONS, len(names)))
            if share != self.status.claims:
                self.status.claims = share
                peers = self._check_in()
        except BusError as error:
            # Turn clocks must run on without the bus, so a worker keeps what it has.
            self._bus_failed(error)
            if not self._has_checked_in:
                self.partitions = frozenset(range(PARTITIONS))
            return
        # Each claims before it looks, so of two that want a partition at least one sees the other.
        held = share.difference(*(peer.claims for peer in peers))
        if held != self.partitions:
            self.partitions = held
            log.debug("%s holds %d of %d partitions", self.status.name, len(held), PARTITIONS)

    def _follow_registry(self) -> None:
        with suppress(BusError):
            version = self.bus.kept(VERSION_KEY) if self.bus_is_up else None
            is_news = version and int(version) != self.settings.registry.version
            if is_news and (data := self.bus.kept(REGISTRY_KEY)):
                self.file.register(decode(data, Registry))

    def _touch_heartbeat(self) -> None:
        """A container's health check reads this file's age, which costs no Python start-up."""
        if (folder := self.settings.heartbeat_dir) and self.bus_is_up and self.status.ready:
            with suppress(OSError):
                folder.mkdir(exist_ok=True)
                (folder / self.status.stage).touch()

    def _check_in(self) -> list[WorkerStatus]:
        me = self.status
        roster = [decode(status, WorkerStatus) for status in self.bus.check_in(me.name, encode(me))]
        if not self.bus_is_up:
            log.info("The bus is back")
        self.bus_is_up = self._has_checked_in = True
        for stream, packer in self._packers.items():
            for worker in roster:
                lacking = worker.lacking.get(stream, ())
                packer.resend(bed for bed in lacking if partition_of(bed) in worker.claims)
        return [peer for peer in roster if peer.stage == me.stage and peer.name != me.name]

    def _bus_failed(self, error: BusError) -> None:
        if self.bus_is_up:
            log.error("The bus is down; trying again each second. %s", error)
        self.bus_is_up = False
