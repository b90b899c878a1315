"""Writing tables as CSV or Parquet, a part at a time."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from smartbed.rows import Columns, Row
from smartbed_core.errors import SettingsError
from smartbed_service.csv_rows import csv_header, csv_rows

if TYPE_CHECKING:
    import pyarrow as pa

_PARQUET_ENDINGS = (".parquet", ".pq", ".parq")
_OTHER_ENDING = re.compile(r"\.(?:xlsx?|ods|tsv|jsonl?|feather|arrow|h5|mat|np[yz]|pkl|gz|zip)")
_ROWS_A_GROUP = 4096

Rows = Iterable[tuple[Row, Row]]
"""Each row in two parts. Rows that follow each other may share the second, as one object."""


class TableFile(Protocol):
    """A table that is being written."""

    def add(self, rows: Rows) -> None:
        """Write the next rows."""

    def close(self) -> None:
        """Finish the file."""


def check_ending(path: Path) -> None:
    """Refuse a name that promises another format."""
    if _OTHER_ENDING.fullmatch(path.suffix.lower()):
        raise SettingsError(f"{path}: a table is CSV or Parquet, so end it with .csv or .parquet")


def open_table(path: Path, columns: Columns, shared: Columns) -> TableFile:
    """Parquet or CSV, by the file's ending."""
    kind = _Parquet if path.suffix.lower() in _PARQUET_ENDINGS else _Csv
    return kind(path, columns, shared)


def arrow_table(rows: Rows, columns: Columns, shared: Columns) -> "pa.Table":
    """The rows, by columns."""
    import pyarrow as pa

    types = {int: pa.int64(), float: pa.float64(), str: pa.string()}
    own_schema, shared_schema = (
        pa.schema({name: types[kind] for name, kind in part.items()}) for part in (columns, shared)
    )
    firsts: list[Row] = []
    seconds: list[Row] = []
    places = []
    for first, second in rows:
        if not seconds or second is not seconds[-1]:
            seconds.append(second)
        firsts.append(first)
        places.append(len(seconds) - 1)
    arrays = pa.Table.from_pylist(firsts, own_schema).columns
    if shared:
        repeated = pa.Table.from_pylist(seconds, shared_schema).take(pa.array(places, pa.int64()))
        arrays += repeated.columns
    return pa.table(arrays, names=[*columns, *shared])


class _Csv:
    def __init__(self, path: Path, columns: Columns, shared: Columns) -> None:
        self._columns, self._shared = list(columns), list(shared)
        self._file = path.open("w", encoding="utf-8", newline="")
        self._file.write(csv_header([*columns, *shared]))

    def add(self, rows: Rows) -> None:
        last, end = None, "\r\n"
        for first, second in rows:
            if self._shared and second is not last:
                last, end = second, "," + csv_rows(self._shared, [second])
            self._file.write(csv_rows(self._columns, [first]).removesuffix("\r\n") + end)

    def close(self) -> None:
        self._file.close()


class _Parquet:
    def __init__(self, path: Path, columns: Columns, shared: Columns) -> None:
        from pyarrow.parquet import ParquetWriter

        self._columns = columns, shared
        self._held: list[tuple[Row, Row]] = []
        self._writer = ParquetWriter(path, arrow_table([], *self._columns).schema)

    def add(self, rows: Rows) -> None:
        self._held += rows
        if len(self._held) >= _ROWS_A_GROUP:
            self._flush()

    def close(self) -> None:
        self._flush()
        self._writer.close()

    def _flush(self) -> None:
        if self._held:
            self._writer.write_table(arrow_table(self._held, *self._columns))
            self._held = []
