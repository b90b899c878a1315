"""What routes ask for: the service's parts, the caller, and transactions."""

from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Annotated

from fastapi import Depends, HTTPException
from fastapi.concurrency import contextmanager_in_threadpool
from sqlalchemy import Connection
from starlette.requests import HTTPConnection

from smartbed_core.settings import Settings
from smartbed_core.settings.server import Role
from smartbed_service.api import audit
from smartbed_service.api.changes import Transactions
from smartbed_service.api.service import Service, service_of
from smartbed_service.store import Store
from smartbed_service.store.connecting.transactions import DatabaseAwayError
from smartbed_service.store.people.credentials import Credential


# These are async only so that FastAPI does not send each to a thread.
async def _service(connection: HTTPConnection) -> Service:
    return service_of(connection)


async def _settings(connection: HTTPConnection) -> Settings:
    return service_of(connection).settings


async def _store(connection: HTTPConnection) -> Store:
    return service_of(connection).store


async def _reading_if_able(connection: HTTPConnection) -> AsyncIterator[Connection | None]:
    service = service_of(connection)
    async with service.readers, contextmanager_in_threadpool(service.store.reading_if_able()) as db:
        connection.state.holds_reader = True
        yield db


def check_holds_no_reader(connection: HTTPConnection) -> None:
    """A route that has `Db` must wait for no other turn: a few would hold every reader for ever."""
    assert not hasattr(connection.state, "holds_reader"), "this route could deadlock"


DbIfAble = Annotated[Connection | None, Depends(_reading_if_able, scope="function")]
"""For what staff must be able to watch while the database is away."""


async def _reading(db: DbIfAble) -> Connection:
    if db is None:
        raise DatabaseAwayError("the database is away")
    return db


async def _bulk_reading(connection: HTTPConnection) -> AsyncIterator[None]:
    check_holds_no_reader(connection)
    async with service_of(connection).bulk_reading:
        yield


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
BULK_READING = Depends(_bulk_reading, scope="function")
HASHING = Depends(_hashing, scope="function")
ACTIVITY = Depends(_activity)
UNAUDITED = Depends(audit.unaudited)

CurrentService = Annotated[Service, Depends(_service)]
CurrentSettings = Annotated[Settings, Depends(_settings)]
CurrentStore = Annotated[Store, Depends(_store)]
Db = Annotated[Connection, Depends(_reading)]
Caller = Annotated[Credential, Depends(_at_least(Role.VIEWER))]
Nurse = Annotated[Credential, NURSES_ONLY]


async def _user_id(caller: Caller) -> str:
    if caller.user_id is None:
        raise HTTPException(403, "this is for a person who has signed in, not for a token")
    return caller.user_id


UserId = Annotated[str, Depends(_user_id)]


async def _changes(connection: HTTPConnection) -> Transactions:
    return Transactions(connection)


Changes = Annotated[Transactions, Depends(_changes)]
