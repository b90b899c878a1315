"""Connections to PostgreSQL on which no call waits for ever."""

from contextlib import suppress
from typing import Any

import psycopg
from sqlalchemy import URL, Engine, create_engine, event, exc, text

_CONNECT_S = 3
_PING_S = 2.0
# A host that vanishes must not hold its locks for ever. These do not cover a proxy or a stopped
# server, whose kernel goes on answering.
_OPTIONS = {
    "connect_timeout": _CONNECT_S,
    "keepalives_idle": 5,
    "tcp_user_timeout": 15_000,
    "application_name": "smartbed",
}
# No timeout of the server runs while it waits for the rest of a batch that was cut off.
_END_CUT_OFF_WRITERS = text("""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE (datname, usename, application_name)
        = (current_database(), current_user, current_setting('application_name'))
    AND (state, wait_event) = ('active', 'ClientRead')
    AND query_start < now() - current_setting('lock_timeout')::interval
""")


class SilenceError(psycopg.OperationalError):
    """The server did not answer in time. The connection has been closed."""


class _Connection(psycopg.Connection[Any]):
    deadline_s: float | None = _CONNECT_S

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        """psycopg waits here for every answer of the server."""
        try:
            return super().wait(gen, interval, self.deadline_s if timeout is None else timeout)
        except psycopg.errors._WaitTimeout:
            self.pgconn.finish()
            raise SilenceError(f"it did not answer within {self.deadline_s:g} s") from None


def postgresql_engine(url: URL, lock_timeout_s: float, **options: Any) -> Engine:
    """An engine whose connections are tried before each use, and have a `deadline_s`."""
    arguments = {name: value for name, value in _OPTIONS.items() if name not in url.query}
    engine = create_engine(url, connect_args=arguments, **options)

    @event.listens_for(engine, "do_connect")
    def connect(_dialect: object, _record: object, positional: Any, named: Any) -> _Connection:
        connection = _Connection.connect(*positional, **named)
        connection.execute(f"SET lock_timeout = '{lock_timeout_s}s'")
        connection.commit()
        return connection

    @event.listens_for(engine, "checkout")
    def ping(connection: Any, _record: object, _proxy: object) -> None:
        connection.deadline_s = _PING_S
        try:
            engine.dialect.do_ping(connection)
        except psycopg.Error as error:
            raise exc.InvalidatePoolError from error
        connection.deadline_s = None

    return engine


def free_locks(engine: Engine, error: BaseException | None) -> None:
    """If a call failed for a lock, end those of our connections that may hold it for ever."""
    if isinstance(error, psycopg.errors.LockNotAvailable):
        with suppress(exc.SQLAlchemyError), engine.connect() as db:
            driver: Any = db.connection.driver_connection
            driver.deadline_s = _PING_S
            db.execute(_END_CUT_OFF_WRITERS)


def is_silence(error: BaseException | None) -> bool:
    """Whether a call failed only after a wait, as the next one would."""
    return isinstance(error, SilenceError | psycopg.errors.ConnectionTimeout)
