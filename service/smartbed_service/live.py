"""What is broadcast as it happens. `smartbed_core.messages.decode` reads each message."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from smartbed_core.bus import Bus
from smartbed_core.errors import BusError
from smartbed_core.messages import encode
from smartbed_core.pose import Pose
from smartbed_service.care.records import AlertEvent, BedState, Site

LIVE_TOPIC = "live"
"""Carries `Live`, from care workers and from staff actions."""

STAFF_TOPIC = "staff"
"""An empty message that tells care workers to look for staff actions now."""

SITE_DTYPE = np.dtype("<f2")


class Picture(Struct, array_like=True, frozen=True):
    """A filtered frame, seen from above with the head end first."""

    columns: int
    rows: int
    peak: float
    """What level 255 stands for, in the mat's own unit above its unloaded reading."""
    levels: bytes
    """One byte a cell, in row order, in proportion to pressure. An empty bed is all 0."""


class SiteLoad(NamedTuple):
    """Where a site lies in the mat's cells, and its load as a multiple of the body's mean."""

    x: float
    y: float
    load: float


class Snapshot(Struct, array_like=True, eq=False):
    """A pose with its picture, live or from the store."""

    bed: str
    stay_id: str
    time: float
    pose: Pose
    picture: Picture | None
    """None only where a query left pictures out."""
    packed_sites: bytes
    """x, y and load of each `Site` in turn, as SITE_DTYPE. Empty if no body can be read."""

    @property
    def sites(self) -> dict[Site, SiteLoad]:
        """The sites, unpacked."""
        rows = np.frombuffer(self.packed_sites, SITE_DTYPE).reshape(-1, 3).astype(float).round(2)
        return {site: SiteLoad(*row) for site, row in zip(Site, rows.tolist(), strict=False)}


class Live(Struct, array_like=True):
    """A batch of news. Alerts and beds are sent once stored, unless the database is failing."""

    poses: list[Snapshot] = []
    alerts: list[AlertEvent] = []
    beds: list[BedState] = []


def announce(bus: Bus, news: Live) -> None:
    """Broadcast news if there is any. A listener that misses some reads the store afresh."""
    if news.poses or news.alerts or news.beds:
        with suppress(BusError):
            bus.broadcast(LIVE_TOPIC, encode(news))
