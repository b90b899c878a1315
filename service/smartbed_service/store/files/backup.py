"""Backups. One is a SQLite file whichever database it came from, and restores into either."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import JSON, URL, Connection, MetaData, func, select, text

from smartbed_core.errors import SmartbedError
from smartbed_service.store.connecting.database import connect
from smartbed_service.store.connecting.transactions import Store
from smartbed_service.store.migrations import current_revision, migrate, revisions

_ROWS_AT_ONCE = 2000
_SQLITE_SIDE_FILES = ("-wal", "-shm")


class BackupError(SmartbedError):
    """A backup cannot be made or restored as asked. Nothing has been changed."""


def back_up(url: URL, path: Path) -> None:
    """Write one moment of a database, which may be in use, to a new file."""
    if path.exists():
        raise BackupError(f"{path} exists already; choose another name")
    if (file := _sqlite_file(url)) and not file.is_file():
        raise BackupError(f"there is no database at {file}")
    with closing(connect(url)) as source, _draft_beside(path) as draft:
        with source.reading() as db:
            if (revision := current_revision(db)) is None:
                raise BackupError("the database is empty, so there is nothing to back up")
            if not file:
                _copy_into_file(db, revision, draft)
        if file:
            _snapshot(file, draft)
        _put_in_place(draft, path)


def restore(path: Path, url: URL, *, replace: bool, keep_in: Path) -> Path | None:
    """Put a backup in a database's place. It returns where what was there has been kept."""
    _check_backup(path)
    kept = f"before-restore-{datetime.now(UTC):%Y%m%dT%H%M%S%fZ}.db"
    if file := _sqlite_file(url):
        return _restore_file(path, file, replace, file.with_name(kept))
    keep_in.mkdir(mode=0o700, parents=True, exist_ok=True)
    return _restore_server(path, url, replace, keep_in / kept)


def _sqlite_file(url: URL) -> Path | None:
    return Path(str(url.database)) if url.get_backend_name() == "sqlite" else None


def _open_file(path: Path) -> closing[Store]:
    return closing(connect(URL.create("sqlite", database=str(path))))


def _read_only(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, timeout=15))


@contextmanager
def _draft_beside(path: Path) -> Iterator[Path]:
    """A private, empty file on the same disk, so that half a backup never has a backup's name."""
    try:
        with tempfile.TemporaryDirectory(prefix=".smartbed-", dir=path.parent) as folder:
            draft = Path(folder) / "draft.db"
            draft.touch(mode=0o600)
            yield draft
    except OSError as error:
        raise BackupError(f"cannot write {path}: {error.strerror}") from error
    except sqlite3.Error as error:
        raise BackupError(f"cannot write {path}: {error}") from error


def _snapshot(source: Path, draft: Path) -> None:
    with _read_only(source) as db:
        db.execute("VACUUM INTO ?", [str(draft)])


def _put_in_place(draft: Path, path: Path) -> None:
    with draft.open("r+b") as file:
        os.fsync(file.fileno())
    draft.replace(path)


def _copy_into_file(source: Connection, revision: str, draft: Path) -> None:
    if revision not in revisions():
        raise BackupError(f"the database (revision {revision}) was made by a newer smartbed")
    with _open_file(draft) as store:
        migrate(store, to=revision)
        with store.writing() as target:
            _copy_rows(source, target)
    with closing(sqlite3.connect(draft)) as db:
        db.execute("PRAGMA journal_mode = DELETE")  # One file, which opens on a read-only disk.


def _copy_rows(source: Connection, target: Connection) -> None:
    """Replace all rows of the target. One of the two is SQLite, and holds only our tables."""
    schema = MetaData()
    ours = target if target.dialect.name == "sqlite" else source
    schema.reflect(target, only=ours.dialect.get_table_names(ours))
    for table in reversed(schema.sorted_tables):
        target.execute(table.delete())
    originals = MetaData()
    originals.reflect(source, only=list(schema.tables))
    for table in schema.sorted_tables:
        for column in table.columns:
            if isinstance(column.type, JSON):
                column.type.none_as_null = bool(column.nullable)
        everything = select(originals.tables[table.name]).execution_options(yield_per=_ROWS_AT_ONCE)
        for rows in source.execute(everything).mappings().partitions():
            target.execute(table.insert(), [dict(row) for row in rows])
        if target.dialect.name == "postgresql" and (key := table.autoincrement_column) is not None:
            sequence = func.pg_get_serial_sequence(table.name, key.name)
            target.execute(select(func.setval(sequence, func.max(key))))


def _check_backup(path: Path) -> None:
    if not path.is_file():
        raise BackupError(f"{path}: there is no such file")
    try:
        with _read_only(path) as db:
            [verdict] = db.execute("PRAGMA integrity_check(1)").fetchone()
            [revision] = db.execute("SELECT max(version_num) FROM alembic_version").fetchone()
    except sqlite3.Error as error:
        raise BackupError(f"{path} is not a whole smartbed backup: {error}") from error
    if verdict != "ok":
        raise BackupError(f"{path} is damaged: {verdict}")
    if revision not in revisions():
        raise BackupError(f"{path} (revision {revision}) was made by a newer smartbed")


def _taken(where: object) -> BackupError:
    return BackupError(
        f"there is a database at {where} already. To put the backup in its place, add --replace; "
        "a copy of what is there now is kept"
    )


def _in_use() -> BackupError:
    return BackupError("the database is in use; stop every smartbed process first")


def _restore_file(path: Path, file: Path, replace: bool, kept: Path) -> Path | None:
    was_there = file.exists()
    if was_there and not replace:
        raise _taken(file)
    if was_there and _is_open_elsewhere(file):
        raise _in_use()
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _draft_beside(file) as draft:
        _snapshot(path, draft)
        with _open_file(draft) as store:
            migrate(store)
        # Moved rather than read, since it may be damage that calls for the restore. A log that
        # was left beside the new file would be replayed into it.
        for suffix in ("", *_SQLITE_SIDE_FILES):
            if (old := Path(f"{file}{suffix}")).exists():
                shutil.move(old, f"{kept}{suffix}")
        _put_in_place(draft, file)
    return kept if was_there else None


def _is_open_elsewhere(file: Path) -> bool:
    """With a write-ahead log, each open connection holds a lock that keeps this one out."""
    try:
        with closing(sqlite3.connect(file, timeout=0)) as db:
            db.execute("PRAGMA locking_mode = EXCLUSIVE")
            db.execute("BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        return error.sqlite_errorname.startswith("SQLITE_BUSY")
    return False


def _restore_server(path: Path, url: URL, replace: bool, kept: Path) -> Path | None:
    with closing(connect(url)) as store:
        with store.reading() as db:
            was_there = current_revision(db) is not None
            if was_there and not replace:
                raise _taken(url.render_as_string(hide_password=True).partition("?")[0])
            if db.scalar(text(_OTHER_SESSIONS)):
                raise _in_use()
        if was_there:
            back_up(url, kept)
        with _draft_beside(kept) as draft:
            _snapshot(path, draft)
            with _open_file(draft) as backup:
                migrate(backup)
                migrate(store)
                with backup.reading() as source, store.writing(bulk=True) as target:
                    _copy_rows(source, target)
    return kept if was_there else None


_OTHER_SESSIONS = """
    SELECT count(*) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user
    AND backend_type = 'client backend' AND pid <> pg_backend_pid()
"""
