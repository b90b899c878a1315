"""Records as rows, and rows as records."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

import msgspec
from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Executable,
    Row,
    Select,
    Table,
    bindparam,
    insert,
    select,
    update,
)
from sqlalchemy.dialects import postgresql, sqlite

from smartbed_core.errors import StoreError
from smartbed_service.care.errors import NotFoundError
from smartbed_service.care.records import Patient, Plan, Stay
from smartbed_service.store import tables

_Record = TypeVar("_Record")

AnyRow = Row[*tuple[Any, ...]]
AnySelect = Select[*tuple[Any, ...]]

STAY_COLUMNS = (
    *tables.stays.c["id", "bed", "start", "end", "plan", "patient_name"],
    *tables.stays.c["record_number", "authority", "visit_number"],
)


def correction_id(table: Table) -> ColumnElement[str]:
    """The id of the row that corrects a row of this table, if one does."""
    later = table.alias()
    # Given a join, PostgreSQL would rather read the whole table.
    found = select(later.c.id).where(later.c.corrects == table.c.id)
    return found.scalar_subquery().label("corrected_by")


def stands(table: Table) -> ColumnElement[bool]:
    """Whether a row is neither corrected, nor only there to strike another out."""
    return correction_id(table).is_(None) & ~table.c.struck


def as_records(rows: Sequence[AnyRow], kind: type[_Record]) -> list[_Record]:
    """Rows as records whose fields have the columns' names. Other columns are ignored."""
    names = [str(name) for name in rows[0]._fields] if rows else []
    return [converted(dict(zip(names, row, strict=True)), kind) for row in rows]


def fetch(db: Connection, query: Executable, kind: type[_Record]) -> list[_Record]:
    """All that a query finds."""
    return as_records(db.execute(query).all(), kind)


def fetch_one(db: Connection, query: Executable, kind: type[_Record], name: str) -> _Record:
    """The record that a query finds, or NotFoundError."""
    if found := fetch(db, query, kind):
        return found[0]
    raise NotFoundError(f"there is no such {name}")


def overlapping(
    db: Connection,
    table: Table,
    stay_ids: Collection[str],
    start: float,
    end: float,
    kind: type[_Record],
) -> list[_Record]:
    """These stays' periods that overlap these times, each stay's in the order of their ends."""
    theirs = select(table).where(table.c.stay_id.in_(stay_ids), table.c.start < end)
    theirs = theirs.order_by(table.c.stay_id, table.c.end)
    # As two queries, each is one range of the index.
    ended, lasting = table.c.end > start, table.c.end.is_(None)
    return fetch(db, theirs.where(ended), kind) + fetch(db, theirs.where(lasting), kind)


def as_rows(records: Iterable[object], table: Table) -> list[dict[str, Any]]:
    """The records' fields that the table has columns for."""
    columns = set(table.c.keys())
    return [
        {name: value for name, value in msgspec.to_builtins(record).items() if name in columns}
        for record in records
    ]


def as_stay(row: AnyRow) -> Stay:
    """A row that starts with STAY_COLUMNS."""
    id_, bed, start, end, plan, name, *numbers = row[: len(STAY_COLUMNS)]
    patient = None if name is None else Patient(name, *(number or "" for number in numbers))
    return Stay(id_, bed, start, end, patient, converted(plan, Plan))


def converted(value: object, kind: type[_Record]) -> _Record:
    """A stored value as a record. What this version does not know is refused, never dropped."""
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise StoreError(f"a stored {kind.__name__} cannot be read: {error}") from error


def add(db: Connection, table: Table, records: Iterable[object], **more: object) -> None:
    """Append records, each with these values too."""
    if rows := as_rows(records, table):
        db.execute(insert(table), [row | more for row in rows])


def upsert(db: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
    return _insert(db.dialect.name, table)


def put(
    db: Connection, key: Column[str], rows: Sequence[Mapping[str, object]], *fixed: str
) -> None:
    """Add rows, or change those whose key is there, in all but their `fixed` columns."""
    if rows:
        changed = tuple(name for name in rows[0] if name not in (key.name, *fixed))
        db.execute(_putting(db.dialect.name, key, changed), rows)


def _insert(dialect: str, table: Table) -> sqlite.Insert | postgresql.Insert:
    return sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)


@cache
def _putting(dialect: str, key: Column[str], changed: tuple[str, ...]) -> Executable:
    """Each new one leaves cycles behind, and collecting those would stall the frames."""
    new = _insert(dialect, key.table)
    values = {name: new.excluded[name] for name in changed}
    return new.on_conflict_do_update(index_elements=[key.name], set_=values)


def update_each(db: Connection, table: Table, by_id: Mapping[str, Mapping[str, object]]) -> None:
    """Give the row of each id its own values."""
    if rows := [{"key": id_, **values} for id_, values in by_id.items()]:
        db.execute(update(table).where(table.c.id == bindparam("key")), rows)


def by_key(
    db: Connection, query: AnySelect, key: str, kind: type[_Record]
) -> defaultdict[str, list[_Record]]:
    """All that a query finds, by the value of one field."""
    return grouped(fetch(db, query, kind), key)


def grouped(records: Iterable[_Record], key: str) -> defaultdict[str, list[_Record]]:
    """Records by the value of one field, each group in their order."""
    found: defaultdict[str, list[_Record]] = defaultdict(list)
    for record in records:
        found[getattr(record, key)].append(record)
    return found


def since_each(
    db: Connection,
    query: AnySelect,
    key: Column[str],
    time: ColumnElement[float],
    since: Mapping[str, float],
    kind: type[_Record],
) -> defaultdict[str, list[_Record]]:
    """For each key, at least the rows from its own time on, in a few queries however many keys.

    Keys whose times are about as far back share a query.
    """
    latest = max(since.values(), default=0)
    groups: defaultdict[int, list[str]] = defaultdict(list)
    for name, at in since.items():
        groups[int(math.log(1 + min(latest - at, 1e10) / 3600, 4)) if at < latest else 0].append(
            name
        )
    found: defaultdict[str, list[_Record]] = defaultdict(list)
    for names in groups.values():
        theirs = query.where(key.in_(names), time >= min(since[name] for name in names))
        found.update(by_key(db, theirs, key.name, kind))
    return found
