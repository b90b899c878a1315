"""Opening the database, and transactions on it."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, Table, create_engine, event, exc, make_url
from sqlalchemy.dialects import postgresql, sqlite

from smartbed_core.errors import SettingsError, StoreError
from smartbed_core.settings import Settings
from smartbed_service.store.migrations import migrate

log = logging.getLogger(__name__)

SQLITE_FILE = "smartbed.db"
_LOCK_TIMEOUT_S = 15
# A host that vanishes must neither hang us nor hold its locks for ever.
_POSTGRESQL_OPTIONS = {"connect_timeout": 5, "keepalives_idle": 5, "tcp_user_timeout": 15_000}


class Store:
    """The database. Any thread may use it, and a failure of the database is a StoreError."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """A transaction that sees one moment of the database, and waits for no writer."""
        with self._connected() as db:
            if db.dialect.name == "sqlite":
                db.exec_driver_sql("BEGIN")
            else:
                db.execution_options(isolation_level="REPEATABLE READ")
            yield db

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction that commits at the end of the block, unless the block raises."""
        with self._connected() as db:
            if db.dialect.name == "sqlite":
                # A read that later turns into a write would fail at once if another wrote first.
                db.exec_driver_sql("BEGIN IMMEDIATE")
            yield db
            db.commit()

    def close(self) -> None:
        """Let go of the connections."""
        self.engine.dispose()

    @contextmanager
    def _connected(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as db:
                yield db
        except exc.IntegrityError:
            raise
        except (exc.DBAPIError, exc.TimeoutError) as error:
            reason = str(getattr(error, "orig", error)).partition("\n")[0]
            raise StoreError(f"the database failed: {reason}") from error


def database_url(settings: Settings) -> URL:
    """Where the database is: `database_url`, or else a file in `data_dir`."""
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.data_dir / SQLITE_FILE))
    try:
        url = make_url(settings.database_url.get_secret_value())
    except (exc.ArgumentError, ValueError):
        url = None  # The cause would print the password.
    if url and url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg")
    if url and url.drivername == "sqlite" and url.database not in (None, "", ":memory:"):
        return url
    raise SettingsError(
        "database_url must be postgresql://user:password@host/name or sqlite:///file"
    )


def connect(url: URL) -> Store:
    """A store on this database as it is, with no migration."""
    # Parameters hold patients' names, which must not reach a log by way of an error.
    options: dict[str, Any] = {"hide_parameters": True, "pool_size": 8, "max_overflow": 16}
    if url.get_backend_name() == "sqlite":
        _create_private_file(Path(str(url.database)))
        arguments = {"timeout": _LOCK_TIMEOUT_S, "isolation_level": None}
        engine = create_engine(url, connect_args=arguments, **options)
        event.listen(engine, "connect", _prepare_sqlite)
    else:
        arguments = {k: v for k, v in _POSTGRESQL_OPTIONS.items() if k not in url.query}
        engine = create_engine(url, connect_args=arguments, pool_pre_ping=True, **options)
        event.listen(engine, "connect", _prepare_postgresql)
    return Store(engine)


def open_store(settings: Settings) -> Store:
    """Open the database and bring it up to date. Several processes may do so at once."""
    store = connect(database_url(settings))
    try:
        migrate(store)
    except BaseException:
        store.close()
        raise
    return store


def upsert(db: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
    return sqlite.insert(table) if db.dialect.name == "sqlite" else postgresql.insert(table)


def _create_private_file(path: Path) -> None:
    """SQLite gives its side files the mode of the main one."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Closing a file drops all of this process's locks on it, so never open one that exists.
        if not path.exists():
            path.touch(mode=0o600)
    except OSError as error:
        raise StoreError(f"cannot create the database {path}: {error.strerror}") from error


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA page_size = 8192")  # Smaller pages waste a third of the poses' room.
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA journal_size_limit = 16777216")


def _prepare_postgresql(connection: Any, _: object) -> None:
    connection.execute(f"SET lock_timeout = '{_LOCK_TIMEOUT_S}s'")
    connection.commit()
