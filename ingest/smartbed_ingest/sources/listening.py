"""Listening to one mat, apart from those that the service reads."""

import logging
import time
from collections.abc import Generator
from contextlib import closing

from smartbed_core.settings.beds import BedSettings
from smartbed_core.settings.ingest import MqttSettings
from smartbed_ingest.sources.device import DeviceError
from smartbed_ingest.sources.inbox import Arrival
from smartbed_ingest.sources.receiver import Receiver

_WAIT_S = 0.2
_FIRST_TRY_S = 10.0


def listen(
    bed: BedSettings, broker: MqttSettings, quiet: bool = True
) -> Generator[Arrival | None, None, None]:
    """A mat's messages, and None several times a second while there are none.

    It raises DeviceError if the first try to reach the mat fails. Later failures are retried.
    `quiet` keeps that first failure out of the log, and with it those of any other mat.
    """
    with closing(Receiver(broker)) as receiver:
        early = _first_try(receiver, bed, quiet)
        if problem := receiver.problem_of(bed):
            raise DeviceError(problem)
        yield from early
        while True:
            if not (arrivals := receiver.receive(_WAIT_S)):
                yield None
            yield from arrivals


def _first_try(receiver: Receiver, bed: BedSettings, quiet: bool) -> list[Arrival]:
    sources = logging.getLogger(__package__)
    sources.setLevel(logging.CRITICAL if quiet else logging.NOTSET)
    try:
        receiver.follow([bed])
        deadline = time.monotonic() + _FIRST_TRY_S
        early = []
        while not receiver.is_settled and time.monotonic() < deadline:
            early += receiver.receive(_WAIT_S)
        return early
    finally:
        sources.setLevel(logging.NOTSET)
