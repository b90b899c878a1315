"""A file on this machine for what must outlive a restart while the database is away."""

import logging
import sqlite3
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from types import UnionType
from typing import Generic, TypeVar

import msgspec

from smartbed_core.errors import StoreError
from smartbed_service.store.connecting.database import create_private_file

log = logging.getLogger(__name__)

_Value = TypeVar("_Value")
_VERSION = 1
_LOCK_TIMEOUT_S = 1.0
_DAMAGED = ("SQLITE_NOTADB", "SQLITE_CORRUPT")
_TABLE = "CREATE TABLE IF NOT EXISTS spool (key TEXT PRIMARY KEY, version INT, value BLOB)"


class Spool(Generic[_Value]):
    """Values by key. Any thread may use it, and processes may share a file.

    It never raises, because a full disk must not stop an alert. What could not be written is
    tried again with the next `save`.
    """

    def __init__(self, path: Path, kind: type[_Value] | UnionType) -> None:
        self._path = path
        self._decoder = msgspec.msgpack.Decoder(kind)
        self._lock = threading.Lock()
        self._db: sqlite3.Connection | None = None
        self._unwritten: dict[str, bytes | None] = {}
        self._is_failing = False

    def load(self) -> dict[str, _Value]:
        """All that was saved. A value of another version is left out, and logged."""
        with self._lock:
            try:
                rows = self._opened().execute("SELECT key, version, value FROM spool").fetchall()
            except (sqlite3.Error, StoreError) as error:
                self._failed(error)
                return {}
        values = {}
        for key, version, data in rows:
            try:
                if version == _VERSION:
                    values[key] = self._decoder.decode(data)
            except msgspec.DecodeError:
                continue
        if unread := len(rows) - len(values):
            log.error("%s has %d entries that this version cannot read", self._path, unread)
        return values

    def save(self, changes: Mapping[str, _Value | None]) -> bool:
        """Put these values on disk at once, deleting each that is None. False if that failed."""
        with self._lock:
            for key, value in changes.items():
                self._unwritten[key] = None if value is None else msgspec.msgpack.encode(value)
            if not self._unwritten:
                return True
            rows = [(key, _VERSION, data) for key, data in self._unwritten.items()]
            try:
                with self._opened() as db:
                    db.executemany("REPLACE INTO spool VALUES (?, ?, ?)", (r for r in rows if r[2]))
                    gone = (row[:1] for row in rows if not row[2])
                    db.executemany("DELETE FROM spool WHERE key = ?", gone)
            except (sqlite3.Error, StoreError) as error:
                self._failed(error)
                return False
            self._unwritten, self._is_failing = {}, False
            return True

    def close(self) -> None:
        """Let go of the file."""
        with self._lock:
            self._disconnect()

    def _opened(self) -> sqlite3.Connection:
        if self._db is None:
            create_private_file(self._path)
            self._db = sqlite3.connect(self._path, _LOCK_TIMEOUT_S, check_same_thread=False)
            self._db.execute("PRAGMA secure_delete = ON")  # It can hold patients' names.
            self._db.execute(_TABLE)
        return self._db

    def _disconnect(self) -> None:
        if self._db:
            self._db.close()
            self._db = None

    def _failed(self, error: Exception) -> None:
        self._disconnect()
        if not self._is_failing:
            log.error("%s cannot be used, so a restart may lose what waits: %s", self._path, error)
        self._is_failing = True
        if getattr(error, "sqlite_errorname", "").startswith(_DAMAGED):
            with suppress(OSError):
                self._path.replace(self._path.with_suffix(".damaged"))
