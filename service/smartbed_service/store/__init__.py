"""The database: the truth of stays, episodes, alerts and what staff record."""

from smartbed_service.store.connecting.database import open_store
from smartbed_service.store.connecting.transactions import Store

__all__ = ["Store", "open_store"]
