"""Telling every stage of the wards, beds and mats that admins have added."""

from contextlib import suppress

from sqlalchemy import Connection

from smartbed_core.bus import Bus
from smartbed_core.errors import BusError
from smartbed_core.messages import encode
from smartbed_core.settings.registry import REGISTRY_KEY, VERSION_KEY, Registry
from smartbed_service.store import registry


def publish(bus: Bus, added: Registry) -> None:
    """Leave it on the bus. If that is down, care leaves it there when it is back."""
    with suppress(BusError):
        bus.keep({REGISTRY_KEY: encode(added), VERSION_KEY: str(added.version).encode()})


def publish_if_missing(bus: Bus, db: Connection) -> None:
    """Redis may have restarted empty, or the database may have been restored."""
    with suppress(BusError):
        if bus.kept(VERSION_KEY) != str(registry.version(db)).encode():
            publish(bus, registry.read(db))
