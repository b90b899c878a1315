"""What routes ask for: the service's parts, the caller, and transactions."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

from fastapi import Depends, HTTPException
from fastapi.concurrency import contextmanager_in_threadpool
from sqlalchemy import Connection
from starlette.requests import HTTPConnection

from smartbed_core.settings import Settings
from smartbed_core.settings.server import Role
from smartbed_service.actions.transaction import Act, acting
from smartbed_service.api import audit
from smartbed_service.api.service import Service, service_of
from smartbed_service.store import Store
from smartbed_service.store.people.credentials import Credential


# These are async only so that FastAPI does not send each to a thread.
async def _service(connection: HTTPConnection) -> Service:
    return service_of(connection)


async def _settings(connection: HTTPConnection) -> Settings:
    return service_of(connection).settings


async def _store(connection: HTTPConnection) -> Store:
    return service_of(connection).store


async def _reading(connection: HTTPConnection) -> AsyncIterator[Connection]:
    service = service_of(connection)
    async with service.readers, contextmanager_in_threadpool(service.store.reading()) as db:
        yield db


async def _hashing(connection: HTTPConnection) -> AsyncIterator[None]:
    async with service_of(connection).hashing:
        yield


async def _activity(connection: HTTPConnection) -> None:
    service_of(connection).audit_writer.mark_used(connection.user.id)


def _at_least(role: Role) -> Callable[[HTTPConnection], Awaitable[Credential]]:
    async def caller(connection: HTTPConnection) -> Credential:
        credential: Credential = connection.user
        if credential.role.rank < role.rank:
            raise HTTPException(403, f"this needs the role {role}, and yours is {credential.role}")
        return credential

    return caller


NURSES_ONLY = Depends(_at_least(Role.NURSE))
ADMINS_ONLY = Depends(_at_least(Role.ADMIN))
HASHING = Depends(_hashing, scope="function")
ACTIVITY = Depends(_activity)
UNAUDITED = Depends(audit.unaudited)

CurrentService = Annotated[Service, Depends(_service)]
CurrentSettings = Annotated[Settings, Depends(_settings)]
CurrentStore = Annotated[Store, Depends(_store)]
Db = Annotated[Connection, Depends(_reading, scope="function")]
Caller = Annotated[Credential, Depends(_at_least(Role.VIEWER))]
Nurse = Annotated[Credential, NURSES_ONLY]
Admin = Annotated[Credential, ADMINS_ONLY]


class _Changes:
    """Transactions that end with the request's audit entry."""

    def __init__(self, connection: HTTPConnection) -> None:
        self._connection = connection
        self._service = service_of(connection)

    def note(self, **fields: str | None) -> None:
        """Add `bed`, `stay_id` or `detail` to the entry."""
        audit.note(self._connection, **fields)

    @contextmanager
    def to_people(self) -> Iterator[Connection]:
        """A change to users or their credentials."""
        with self._service.store.writing() as db:
            yield db
            audit.write_with_change(self._connection, db)

    @contextmanager
    def to_care(self) -> Iterator[Act]:
        """A staff action in the caller's name."""
        service, by = self._service, self._connection.user.name
        with acting(service.store, service.settings, service.stage.bus, by=by) as act:
            yield act
            audit.write_with_change(self._connection, act.db)


async def _changes(connection: HTTPConnection) -> _Changes:
    return _Changes(connection)


Changes = Annotated[_Changes, Depends(_changes)]
