"""Opening the database."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, make_url

from smartbed_core.errors import SettingsError, StoreError
from smartbed_core.settings import Settings
from smartbed_service.store.connecting.transactions import DEADLINE_S, DatabaseAwayError, Store
from smartbed_service.store.migrations import migrate

SQLITE_FILE = "smartbed.db"

_LOCK_TIMEOUT_S = 15


class _LazyStore(Store):
    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._upgrading = threading.RLock()
        self._has_begun = self._is_current = False

    @contextmanager
    def _connected(self, deadline_s: float) -> Iterator[Connection]:
        if not self._is_current:
            self._upgrade()
        with super()._connected(deadline_s) as db:
            yield db

    def _upgrade(self) -> None:
        if not self._upgrading.acquire(timeout=_LOCK_TIMEOUT_S):
            raise DatabaseAwayError("the database is being upgraded")
        try:
            if not self._has_begun:  # The migration's own transactions come here too.
                self._has_begun = True
                try:
                    migrate(self)
                except BaseException:
                    self._has_begun = False
                    raise
                self._is_current = True
        finally:
            self._upgrading.release()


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
    return Store(_engine(url))


def lazy_store(settings: Settings) -> Store:
    """A store that is brought up to date at its first use, so that a stage can start without it."""
    return _LazyStore(_engine(database_url(settings)))


def open_store(settings: Settings) -> Store:
    """Open the database and bring it up to date. Several processes may do so at once."""
    store = connect(database_url(settings))
    try:
        migrate(store)
    except BaseException:
        store.close()
        raise
    return store


def _engine(url: URL) -> Engine:
    # Parameters hold patients' names, which must not reach a log by way of an error.
    options: dict[str, Any] = {"hide_parameters": True, "pool_size": 8, "max_overflow": 16}
    options["pool_timeout"] = DEADLINE_S
    if url.get_backend_name() != "sqlite":
        from smartbed_service.store.connecting.postgresql import postgresql_engine

        return postgresql_engine(url, _LOCK_TIMEOUT_S, **options)
    create_private_file(Path(str(url.database)))
    arguments = {"timeout": _LOCK_TIMEOUT_S, "isolation_level": None}
    engine = create_engine(url, connect_args=arguments, **options)
    event.listen(engine, "connect", _prepare_sqlite)
    return engine


def create_private_file(path: Path) -> None:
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
