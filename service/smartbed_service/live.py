"""What is broadcast as it happens. `smartbed_core.messages.decode` reads each message."""

from contextlib import suppress

from msgspec import Struct

from smartbed_core.bus import Bus
from smartbed_core.errors import BusError
from smartbed_core.messages import encode
from smartbed_service.care.poses.pictures import Snapshot
from smartbed_service.care.records import AlertEvent, BedState

LIVE_TOPIC = "live"
"""Carries `Live`, from care workers and from staff actions."""

ALERTS_TOPIC = "alerts"
"""Carries `Live` without poses to the pager in the same process, even while the bus is down."""

STAFF_TOPIC = "staff"
"""An empty message that tells care workers to look for staff actions now."""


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
