"""Records as rows, and rows as records."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import msgspec
from sqlalchemy import Connection, Executable, Row, Select, Table, select

from smartbed_service.care.errors import NotFoundError
from smartbed_service.care.records import Patient, Plan, Stay
from smartbed_service.store import tables

_Record = TypeVar("_Record")

AnyRow = Row[*tuple[Any, ...]]
AnySelect = Select[*tuple[Any, ...]]

STAY_COLUMNS = tuple(
    tables.stays.c["id", "bed", "start", "end", "patient_name", "record_number", "plan"]
)


def as_records(rows: Sequence[AnyRow], kind: type[_Record]) -> list[_Record]:
    """Rows as records whose fields have the columns' names. Other columns are ignored."""
    names = [str(name) for name in rows[0]._fields] if rows else []
    return [msgspec.convert(dict(zip(names, row, strict=True)), kind) for row in rows]


def fetch(db: Connection, query: Executable, kind: type[_Record]) -> list[_Record]:
    """All that a query finds."""
    return as_records(db.execute(query).all(), kind)


def fetch_by_id(db: Connection, table: Table, id_: str, kind: type[_Record], name: str) -> _Record:
    """One record, or NotFoundError."""
    found = fetch(db, select(table).where(table.c.id == id_), kind)
    if not found:
        raise NotFoundError(f"there is no such {name}")
    return found[0]


def as_rows(records: Iterable[object], table: Table) -> list[dict[str, Any]]:
    """The records' fields that the table has columns for."""
    return [
        {name: value for name, value in msgspec.to_builtins(record).items() if name in table.c}
        for record in records
    ]


def as_stay(row: AnyRow) -> Stay:
    """A row that starts with STAY_COLUMNS."""
    id_, bed, start, end, name, record_number, plan = row[: len(STAY_COLUMNS)]
    patient = None if name is None else Patient(name, record_number)
    return Stay(id_, bed, start, end, patient, msgspec.convert(plan, Plan))


def stay_row(stay: Stay) -> dict[str, Any]:
    """The values of STAY_COLUMNS."""
    patient = stay.patient
    names = {
        "patient_name": patient and patient.name,
        "record_number": patient and patient.record_number,
    }
    return as_rows([stay], tables.stays)[0] | names
