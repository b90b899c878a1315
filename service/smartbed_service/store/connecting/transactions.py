"""Transactions on the database, each with a deadline."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from sqlalchemy import Connection, Engine, exc

from smartbed_core.errors import StoreError

DEADLINE_S = 20
"""The longest wait for one answer of the database, and its longest wait for a writer."""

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
            from smartbed_service.store.connecting.postgresql import free_locks, is_silence

            free_locks(self.engine, cause)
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
