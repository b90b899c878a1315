"""Keyset paging: a page costs the same however deep it is, and new rows never shift one."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from sqlalchemy import ColumnElement, Connection, or_, tuple_

from smartbed_service.care.errors import InvalidError
from smartbed_service.store.rows import AnyRow, AnySelect

_Item = TypeVar("_Item")
_Time = float | ColumnElement[Any]
_LARGEST_KEY = 2**62


@dataclass(frozen=True)
class Page(Generic[_Item]):
    """Some items, and the cursor of the next page if there is one."""

    items: list[_Item]
    next: str | None


def page(
    db: Connection,
    query: AnySelect,
    keys: Sequence[ColumnElement[Any]],
    convert: Callable[[Sequence[AnyRow]], list[_Item]],
    cursor: str | None,
    limit: int,
    *,
    descending: bool = False,
) -> Page[_Item]:
    """One page of a query, in the order of `keys`: numeric columns that are unique together."""
    if limit < 1:
        raise InvalidError("limit must be at least 1")
    if cursor is not None:
        ours, after = (
            tuple_(*keys),
            tuple_(*read_cursor(cursor, [key.type.python_type for key in keys])),
        )
        query = query.where(ours < after if descending else ours > after)
    labelled = [key.label(f"page_key_{index}") for index, key in enumerate(keys)]
    order = [key.desc() for key in keys] if descending else keys
    rows = db.execute(query.add_columns(*labelled).order_by(*order).limit(limit + 1)).all()
    more = "_".join(map(repr, rows[limit - 1][-len(keys) :])) if len(rows) > limit else None
    return Page(convert(rows[:limit]), more)


def during(
    first: ColumnElement[Any], last: ColumnElement[Any], start: _Time | None, end: _Time | None
) -> list[ColumnElement[bool]]:
    """Conditions for rows that overlap `start` up to `end`. A null `last` still lasts."""
    conditions = [] if end is None else [first < end]
    if start is not None:
        conditions.append(last >= start if first is last else or_(last.is_(None), last > start))
    return conditions


def read_cursor(cursor: str, kinds: Sequence[type]) -> list[Any]:
    """The numbers in a cursor, or InvalidError."""
    try:
        parts = zip(kinds, cursor.split("_"), strict=True)
        values = [kind(part) for kind, part in parts]
        if all(abs(value) < _LARGEST_KEY and math.isfinite(value) for value in values):
            return values
    except ValueError:
        pass
    raise InvalidError("the cursor is not one that this list gave; pass `next` as it came")
