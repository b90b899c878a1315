"""What is broadcast as it happens. `smartbed_core.messages.decode` reads each message."""

from contextlib import suppress

from msgspec import Struct

from smartbed_core.bus import Bus
from smartbed_core.errors import BusError
from smartbed_core.messages import encode
from smartbed_core.pose import Pose
from smartbed_service.care.records import AlertEvent, BedState

LIVE_TOPIC = "live"
"""Carries `Live`, from care workers and from staff actions."""

ALERTS_TOPIC = "alerts"
"""Carries `Live` without poses to the pager in the same process, even while the bus is down."""

STAFF_TOPIC = "staff"
"""An empty message that tells care workers to look for staff actions now."""


class Picture(Struct, array_like=True, frozen=True):
    """A filtered frame, seen from above with the head end first."""

    columns: int
    rows: int
    peak: float
    """What level 255 stands for, in the mat's own unit above its unloaded reading."""
    levels: bytes
    """One byte a cell, in row order, in proportion to pressure. An empty bed is all 0."""


class Snapshot(Struct, array_like=True, eq=False):
    """A pose with its picture, live or from the store."""

    bed: str
    stay_id: str
    time: float
    pose: Pose
    picture: Picture | None
    """None only where a query left pictures out."""


class Live(Struct, array_like=True):
    """A batch of news. Alerts and beds are sent once stored, unless the database is failing."""

    poses: list[Snapshot] = []
    alerts: list[AlertEvent] = []
    beds: list[BedState] = []


def announce(bus: Bus, news: Live) -> None:
    """Broadcast news if there is any. A listener that misses some reads the store afresh."""
    if news.alerts:
        bus.nearby.broadcast(ALERTS_TOPIC, encode(Live(alerts=news.alerts, beds=news.beds)))
    if news.poses or news.alerts or news.beds:
        with suppress(BusError):
            bus.broadcast(LIVE_TOPIC, encode(news))
