"""One small interface between the stages, on Redis or within a process."""

from smartbed_core.bus.interface import Bus, Consumer, Entry, Listener
from smartbed_core.bus.memory import MemoryBus
from smartbed_core.settings import Settings

__all__ = ["Bus", "Consumer", "Entry", "Listener", "MemoryBus", "open_bus"]


def open_bus(settings: Settings) -> Bus:
    """Redis if the settings name one, else a bus for this process alone."""
    if settings.redis_url is None:
        return MemoryBus()
    from smartbed_core.bus.redis import RedisBus

    return RedisBus(settings.redis_url.get_secret_value())
