"""The database: the truth of stays, episodes, alerts and what staff record."""

from smartbed_service.store.database import Store, open_store

__all__ = ["Store", "open_store"]
