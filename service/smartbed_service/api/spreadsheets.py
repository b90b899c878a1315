"""Lists as CSV downloads."""

from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar
from urllib.parse import quote

import msgspec
from sqlalchemy import Connection
from starlette.requests import HTTPConnection
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from smartbed_service.api.schemas.base import Output
from smartbed_service.api.schemas.poses import pose_json
from smartbed_service.api.service import service_of
from smartbed_service.care.poses.pictures import Snapshot
from smartbed_service.csv_rows import csv_header, csv_rows, flat_pose
from smartbed_service.store import Store
from smartbed_service.store.paging import Page

_Item = TypeVar("_Item")


class CsvResponse(StreamingResponse):
    """A download. Each batch of it waits for its turn among the bulk reads."""

    media_type = "text/csv"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        turn, batches = service_of(HTTPConnection(scope)).bulk_reading, aiter(self.body_iterator)

        async def in_turn() -> AsyncIterator[Any]:
            while True:
                async with turn:
                    batch = await anext(batches, None)
                if batch is None:
                    return
                yield batch

        self.body_iterator = in_turn()
        await super().__call__(scope, receive, send)


def spreadsheet(
    name: str, columns: Sequence[str], batches: Iterable[Iterable[Mapping[str, Any]]]
) -> CsvResponse:
    """A file of these rows, sent a batch at a time."""

    def text() -> Iterator[str]:
        yield csv_header(columns)
        for rows in batches:
            yield csv_rows(columns, rows)

    disposition = f"attachment; filename*=UTF-8''{quote(name)}.csv"
    return CsvResponse(text(), headers={"Content-Disposition": disposition})


def spreadsheet_of(name: str, schema: type[Output], pages: Iterable[list[Any]]) -> CsvResponse:
    """A file of records, with a column for each of the schema's fields."""
    batches = (
        [schema.model_validate(item).model_dump(mode="json") for item in items] for items in pages
    )
    return spreadsheet(name, list(schema.model_fields), batches)


def pose_row(snapshot: Snapshot, **more: Any) -> dict[str, Any]:
    """A stored pose, with its joints as columns."""
    whose = {"stay_id": snapshot.stay_id, "bed": snapshot.bed}
    return flat_pose(whose | msgspec.to_builtins(pose_json(snapshot)) | more)


def every_page(
    store: Store, fetch: Callable[[Connection, str | None], Page[_Item]]
) -> Iterator[list[_Item]]:
    """Each page is a transaction of its own, so that a slow download holds no connection."""
    cursor = None
    while True:
        with store.reading() as db:
            page = fetch(db, cursor)
        yield page.items
        if (cursor := page.next) is None:
            return
