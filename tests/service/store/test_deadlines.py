"""A database that is down or silent gives an error in time, and is used again once it is back."""

from contextlib import closing, suppress

import pytest
from sqlalchemy import text

from smartbed_core.errors import StoreError
from smartbed_core.settings import Settings
from smartbed_service.store import open_store
from smartbed_service.store.connecting import database, transactions
from smartbed_service.store.connecting.database import lazy_store
from smartbed_service.store.connecting.transactions import DatabaseAwayError
from smartbed_service.store.migrations import current_revision, revisions
from tests.support.proxy import Proxy
from tests.support.waiting import wait_for


@pytest.fixture
def proxy(postgres):
    with Proxy(postgres) as proxy:
        yield proxy


@pytest.fixture
def settings(proxy, postgres):
    return Settings(database_url=proxy.url(postgres.new_database()))


def revision_of(store):
    try:
        with store.reading() as db:
            return current_revision(db)
    except DatabaseAwayError:
        return None


def test_a_writer_that_is_cut_off_gets_an_error_and_loses_its_locks(settings, proxy, monkeypatch):
    lock = text("LOCK TABLE alembic_version")

    def cut_off():
        with store.writing() as db:
            db.execute(lock)
            proxy.swallow()

    with closing(open_store(settings)) as store:
        monkeypatch.setattr(transactions, "DEADLINE_S", 2)
        with pytest.raises(DatabaseAwayError, match="did not answer within 2 s"):
            cut_off()
        # Nobody else waits: a new connection would say that it had timed out.
        with pytest.raises(DatabaseAwayError, match="within 2 s"), store.reading():
            pass
        proxy.mend()
        wait_for(lambda: revision_of(store))
        with store.writing() as db:
            db.execute(lock)


def test_so_does_one_that_is_cut_off_within_a_batch(postgres, monkeypatch):
    """No timeout of the server runs while it waits for the rest of a pipeline."""
    lock, settings = "LOCK TABLE alembic_version", Settings(database_url=postgres.new_database())

    def can_lock():
        with suppress(DatabaseAwayError), store.writing() as db:
            return db.exec_driver_sql(lock)

    monkeypatch.setattr(database, "_LOCK_TIMEOUT_S", 1)
    with closing(open_store(settings)) as store, closing(store.engine.raw_connection()) as raw:
        cut_off = raw.driver_connection.pgconn
        cut_off.exec_(b"BEGIN; SET LOCAL idle_in_transaction_session_timeout = '1s'")
        cut_off.enter_pipeline_mode()
        cut_off.send_query_params(lock.encode(), None)
        cut_off.send_flush_request()
        cut_off.flush()
        assert cut_off.get_result().command_status == b"LOCK TABLE"
        try:
            wait_for(can_lock, 15)
        finally:
            raw.invalidate()


def test_an_idle_connection_that_went_silent_is_replaced(settings, proxy):
    with closing(open_store(settings)) as store:
        proxy.swallow()
        proxy.mend()
        assert revision_of(store) == revisions()[-1]


def test_a_lazy_store_is_set_up_when_its_database_comes(settings, proxy):
    proxy.swallow()
    with closing(lazy_store(settings)) as store:
        assert revision_of(store) is None
        proxy.mend()
        assert wait_for(lambda: revision_of(store)) == revisions()[-1]


def test_a_wrong_file_is_not_taken_for_an_outage(tmp_path):
    (tmp_path / "smartbed.db").write_text("not a database, but someone's notes\n" * 50)
    with closing(lazy_store(Settings(data_dir=tmp_path))) as store, pytest.raises(StoreError):
        revision_of(store)
