"""Opening the database, and transactions on it."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, Table, create_engine, event, exc, make_url
from sqlalchemy.dialects import postgresql, sqlite

from smartbed_core.errors import SettingsError, StoreError
from smartbed_core.settings import Settings
from smartbed_service.store.migrations import migrate

SQLITE_FILE = "smartbed.db"
DEADLINE_S = 20
"""The longest wait for one answer of the database, and its longest wait for a writer."""

_LOCK_TIMEOUT_S = 15
_BULK_DEADLINE_S = 3600
_PROBE_EVERY_S = 0.5


class DatabaseAwayError(StoreError):
    """The database is down, silent, locked or full. Unlike a wrong file or version, it may pass."""


class Store:
    """The database. Any thread may use it, and a failure of the database is a StoreError."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._silence: str | None = None
        self._probing = threading.Lock()
        self._closed = threading.Event()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """A transaction that sees one moment of the database, and waits for no writer."""
        with self._connected(DEADLINE_S) as db:
            if db.dialect.name == "sqlite":
                db.exec_driver_sql("BEGIN")
            else:
                db.execution_options(isolation_level="REPEATABLE READ")
            yield db

    @contextmanager
    def reading_if_able(self) -> Iterator[Connection | None]:
        """The same, or None if the database is away. It is for what can do without."""
        with ExitStack() as stack:
            try:
                db = stack.enter_context(self.reading())
            except DatabaseAwayError:
                db = None
            yield db

    @contextmanager
    def writing(self, *, bulk: bool = False) -> Iterator[Connection]:
        """A transaction that commits at the end of the block, unless the block raises.

        `bulk` is for a migration or a restore, where one statement can take minutes.
        """
        deadline_s = _BULK_DEADLINE_S if bulk else DEADLINE_S
        with self._connected(deadline_s) as db:
            if db.dialect.name == "sqlite":
                # A read that later turns into a write would fail at once if another wrote first.
                db.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                # A writer that hangs or is cut off must lose its locks before others give up.
                limit = f"idle_in_transaction_session_timeout = '{deadline_s / 2}s'"
                db.exec_driver_sql(f"SET LOCAL {limit}")
            yield db
            db.commit()

    def close(self) -> None:
        """Let go of the connections."""
        self._closed.set()
        self.engine.dispose()

    @contextmanager
    def _connected(self, deadline_s: float) -> Iterator[Connection]:
        if silence := self._silence:
            raise DatabaseAwayError(silence)
        try:
            with self.engine.connect() as db:
                if db.dialect.name == "postgresql":
                    driver: Any = db.connection.driver_connection
                    driver.deadline_s = deadline_s
                yield db
        except exc.IntegrityError:
            raise
        except (exc.DBAPIError, exc.TimeoutError) as error:
            raise self._failure(error) from error

    def _failure(self, error: exc.SQLAlchemyError) -> StoreError:
        cause = getattr(error, "orig", error)
        reason = "the database failed: " + str(cause).partition("\n")[0]
        if self.engine.dialect.name == "postgresql":
            from smartbed_service.store.postgresql import is_silence

            if is_silence(cause) and self._probing.acquire(blocking=False):
                self._silence = reason
                threading.Thread(target=self._probe, name="database-probe", daemon=True).start()
        may_pass = isinstance(error, exc.OperationalError | exc.TimeoutError)
        return DatabaseAwayError(reason) if may_pass else StoreError(reason)

    def _probe(self) -> None:
        """While the server is silent only this thread waits for it, and all others fail at once."""
        try:
            while not self._closed.is_set():
                with suppress(exc.SQLAlchemyError), self.engine.connect() as db:
                    db.detach()  # The store may have been closed meanwhile.
                    return
                self._closed.wait(_PROBE_EVERY_S)
        finally:
            self._silence = None
            self._probing.release()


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


def upsert(db: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
    return sqlite.insert(table) if db.dialect.name == "sqlite" else postgresql.insert(table)


def _engine(url: URL) -> Engine:
    # Parameters hold patients' names, which must not reach a log by way of an error.
    options: dict[str, Any] = {"hide_parameters": True, "pool_size": 8, "max_overflow": 16}
    options["pool_timeout"] = DEADLINE_S
    if url.get_backend_name() != "sqlite":
        from smartbed_service.store.postgresql import postgresql_engine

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
