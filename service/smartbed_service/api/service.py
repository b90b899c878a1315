"""The parts that every request shares."""

import asyncio
from functools import cached_property
from typing import TYPE_CHECKING

import anyio
from starlette.requests import HTTPConnection

from smartbed_core.settings import Settings
from smartbed_core.stage import Stage
from smartbed_service.api.audit_writer import AuditWriter
from smartbed_service.api.auth.remembered import RememberedCredentials
from smartbed_service.api.health import Health
from smartbed_service.api.live.hub import Hub
from smartbed_service.api.live.latest import Latest
from smartbed_service.store import Store

if TYPE_CHECKING:
    from smartbed_service.api.auth.sso import Provider


class Service:
    """It keeps nothing that another API process would need."""

    def __init__(self, stage: Stage, store: Store) -> None:
        self.stage = stage
        self.store = store
        self.audit_writer = AuditWriter(store)
        folder = stage.settings.state_folder("serve")
        self.remembered = RememberedCredentials(store, folder / "credentials.db")
        self.latest = Latest()
        self.stays_by_bed: dict[str, list[str]] = {}
        self.health = Health(stage, self.latest)
        self.hub = Hub(stage, self.health)
        # Fewer than the store's connections. Else every thread could wait for a connection whose
        # holder waits for a thread.
        self.readers = asyncio.Semaphore(8)
        self.long_readers = anyio.CapacityLimiter(2)
        # Each busy thread takes its share of the interpreter from the frames.
        self.bulk_reading = asyncio.Lock()
        # A password hash takes 64 MB and a whole core, which the beds need more.
        self.hashing = asyncio.Lock()

    @property
    def settings(self) -> Settings:
        """The settings now."""
        return self.stage.settings

    @cached_property
    def provider(self) -> "Provider | None":
        """The single sign-on provider. Its library is slow to import, so that waits until now."""
        if self.settings.server.oidc is None:
            return None
        from smartbed_service.api.auth.sso import Provider

        return Provider(self.settings.server.oidc)


def service_of(connection: HTTPConnection) -> Service:
    """The service that a request has come to."""
    service: Service = connection.app.state.service
    return service
