"""Reads that can take seconds. In a thread they would hold the interpreter, and delay alerts."""

import asyncio
import os
import sys
from collections.abc import Callable
from contextlib import closing
from typing import TypeVar

import anyio
from anyio import to_process
from sqlalchemy import URL, Connection
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request

from smartbed_service.api.dependencies import check_holds_no_reader
from smartbed_service.api.service import service_of
from smartbed_service.store import Store
from smartbed_service.store.connecting.database import connect

_Result = TypeVar("_Result")

_MOST_BED_DAYS_IN_A_THREAD = 600
_NICENESS = 10
_CLIENT_HAS_LEFT = 499


async def read_long(
    request: Request, read: Callable[[Connection], _Result], bed_days: float
) -> _Result:
    """`read(db)`, which must be picklable. A large one runs in a process of low priority.

    `bed_days` is its cost, as so many days of one bed's records. That process is killed if the
    client leaves first.
    """
    service = service_of(request)
    if bed_days <= _MOST_BED_DAYS_IN_A_THREAD:
        async with service.bulk_reading:
            return await read_in_thread(request, read)
    with anyio.CancelScope() as scope:
        leaving = asyncio.create_task(_cancel_when_gone(request, scope))
        try:
            url, limiter = service.store.engine.url, service.long_readers
            return await to_process.run_sync(
                _read_apart, url, read, cancellable=True, limiter=limiter
            )
        finally:
            leaving.cancel()
    raise HTTPException(_CLIENT_HAS_LEFT, "the client has left")


async def read_in_thread(request: Request, read: Callable[[Connection], _Result]) -> _Result:
    """`read(db)` in a transaction of its own, which is over before a long read begins."""
    check_holds_no_reader(request)
    service = service_of(request)
    async with service.readers:
        return await run_in_threadpool(_read, service.store, read)


async def _cancel_when_gone(request: Request, scope: anyio.CancelScope) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    scope.cancel()


def _read(store: Store, read: Callable[[Connection], _Result]) -> _Result:
    with store.reading() as db:
        return read(db)


def _read_apart(url: URL, read: Callable[[Connection], _Result]) -> _Result:
    if sys.platform != "win32":
        os.setpriority(os.PRIO_PROCESS, 0, max(_NICENESS, os.nice(0)))
    with closing(connect(url)) as store:
        return _read(store, read)
