"""Stand-ins for mats: they send frames on time until they are told to send others."""

import itertools
import json
import threading
import zipfile
from contextlib import AbstractContextManager, contextmanager
from functools import cache

import numpy as np
import paho.mqtt.client as paho

from smartbed_core.pose import Posture
from smartbed_simulator.bed import SimulatedBed
from smartbed_simulator.script import Step


def pmat(real_data, name):
    """A PmatData file's lines of numbers, as the mat gave them."""
    with zipfile.ZipFile(real_data / "pmatdata.zip") as archive:
        (member,) = (member for member in archive.namelist() if member.endswith(name))
        return np.loadtxt(archive.read(member).decode().splitlines())


@cache
def lying(posture):
    """A few frames of one simulated patient, seen from above."""
    return SimulatedBed([Step(60, Posture(posture))], seed=2).at(range(20)).frames


def pressed(row=14, column=20, shape=(64, 27)):
    """An empty mat, a hand on it for a quarter of the time, seen from above with the head first."""
    frames = np.random.default_rng(0).normal(45, 2, (32, *shape)).round().astype(np.float32)
    frames[24:, row : row + 4, column : column + 4] += 300
    return frames


def as_json(frames):
    return [json.dumps({"pressure": frame.ravel().tolist()}).encode() for frame in frames]


@contextmanager
def publisher(mosquitto):
    """`publish(bed, message)`, which outlives a restart of the broker."""
    client = paho.Client(paho.CallbackAPIVersion.VERSION2)
    client.reconnect_delay_set(1, 1)
    client.connect("127.0.0.1", mosquitto.port)
    client.loop_start()
    try:
        yield lambda bed, message: client.publish(f"smartbed/{bed}/frames", message)
    finally:
        client.disconnect()
        client.loop_stop()


class Mats(AbstractContextManager):
    """Calls `send(bed, message)` for each bed that is playing, `rate_hz` times a second."""

    def __init__(self, send, rate_hz=5):
        self.sent = 0
        self._send = send
        self._interval_s = 1 / rate_hz
        self._playing = {}
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()

    def play(self, bed, messages):
        self._playing[bed] = itertools.cycle(messages)

    def lay(self, bed, posture):
        self.play(bed, as_json(lying(posture)))

    def unplug(self, bed):
        del self._playing[bed]

    def _run(self):
        while not self._stop.wait(self._interval_s):
            for bed, messages in list(self._playing.items()):
                self._send(bed, next(messages))
                self.sent += 1
