import json
import os
import pty
import select
import tty
from contextlib import ExitStack, suppress

import numpy as np
import pytest

from smartbed_core.bus.memory import MemoryBus
from smartbed_core.mqtt import connected_client
from smartbed_core.settings.ingest import MqttSettings
from smartbed_core.stage import FRAMES, PARTITIONS
from smartbed_ingest.worker import run
from tests.support.stages import running_stage
from tests.support.waiting import wait_for


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {as_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(as_toml, value)) + "]"
    return json.dumps(value)


class Ingest:
    """Ingest workers on one settings file, and the readings that they have sent."""

    def __init__(self, folder, stack):
        self.config = folder / "smartbed.toml"
        self.bus = MemoryBus()
        self._stack = stack
        self._readings = []

    def write(self, beds, mat=None, **tables):
        mat = {"size": "32x64", "seen_from": "above", **(mat or {})}
        tables["beds"] = [{"id": bed, "mat": mat, "source": beds[bed]} for bed in beds]
        self.config.write_text("".join(f"{k} = {as_toml(v)}\n" for k, v in tables.items()))

    def start(self, beds, mat=None, **tables):
        self.write(beds, mat, **tables)
        self.stage = self._stack.enter_context(self.worker("ingest"))
        self.wait_until_ready(self.stage)

    def worker(self, name, run=run):
        return running_stage("ingest", run, self.config, self.bus, name)

    def wait_until_ready(self, stage):
        wait_for(lambda: stage.partitions and stage.status.ready)

    def readings(self, bed):
        entries = self.bus.consumer(FRAMES.name).receive(frozenset(range(PARTITIONS)), 0)
        self._readings += [f.reading for entry in entries for f in entry.data]
        return [reading for reading in self._readings if reading.bed == bed]

    def levels(self, bed):
        """The value of each reading, for frames whose cells are all alike."""
        return [float(np.mean(reading.values)) for reading in self.readings(bed)]

    def counted(self, metric, bed):
        return self.stage.status.bed_counters.get(metric, {}).get(bed, 0)

    def problem(self, bed):
        return self.stage.status.bed_problems.get(bed, "")


@pytest.fixture
def ingest(tmp_path):
    with ExitStack() as stack:
        yield Ingest(tmp_path, stack)


@pytest.fixture
def mat_client():
    """Connects a publisher, which stays until the test ends."""
    with ExitStack() as stack:
        yield lambda **mqtt: stack.enter_context(connected_client(MqttSettings(**mqtt), "mat"))


class Cable:
    """A pseudo-terminal behind a name that stays the same when it is plugged in again."""

    def __init__(self, path):
        self.port = str(path)
        self._path = path
        self.plug_in()

    def plug_in(self):
        self.board, self.host = pty.openpty()
        tty.setraw(self.host)
        os.set_blocking(self.board, False)
        self._path.symlink_to(os.ttyname(self.host))

    def pull_out(self):
        self._path.unlink()
        os.close(self.board)
        os.close(self.host)

    def send(self, data, until=lambda: False):
        """Wait for it all to be read, or for `until` to be true."""
        while data and not until():
            if select.select([], [self.board], [], 0.05)[1]:
                data = data[os.write(self.board, data) :]

    def heard(self):
        with suppress(BlockingIOError):
            return os.read(self.board, 2**16)
        return b""


@pytest.fixture
def cable(tmp_path):
    cable = Cable(tmp_path / "ttyMAT")
    yield cable
    cable.pull_out()
