"""Opening and migrating the database."""

import stat
import subprocess
import sys
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from smartbed_core.errors import SettingsError, StoreError
from smartbed_core.settings import Settings
from smartbed_service.store import open_store, tables
from smartbed_service.store.migrations import current_revision, revisions

OPEN = """
import sys
from smartbed_core.settings import Settings
from smartbed_service.store import open_store
print(flush=True)
sys.stdin.read()
open_store(Settings(database_url=sys.argv[1]))
print("alembic" in sys.modules)
"""


def open_at_once(url, processes):
    """Whether each process had to import Alembic."""
    command = [sys.executable, "-c", OPEN, url]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    children = [subprocess.Popen(command, **pipes) for _ in range(processes)]
    for child in children:
        child.stdout.readline()
    for child in children:
        child.stdin.close()
    answers = []
    for child in children:
        with child:
            answers.append(child.stdout.read().strip())
    return answers


def test_processes_that_start_at_once_migrate_to_the_tables_as_defined(database_url):
    assert set(open_at_once(database_url, 2)) in ({"True"}, {"True", "False"})
    with closing(open_store(Settings(database_url=database_url))) as store, store.reading() as db:
        assert current_revision(db) == revisions()[-1]
        defined = {
            "include_name": lambda name, kind, _: kind != "table" or name in tables.metadata.tables
        }
        assert compare_metadata(MigrationContext.configure(db, opts=defined), tables.metadata) == []


def test_the_default_database_is_private_and_opens_again_without_alembic(tmp_path):
    folder = tmp_path / "ward 100%" / "data"
    with closing(open_store(Settings(data_dir=folder))) as store:
        modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()}
        assert modes == {"smartbed.db": 0o600, "smartbed.db-wal": 0o600, "smartbed.db-shm": 0o600}
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        assert open_at_once(store.engine.url.render_as_string(), 1) == ["False"]


def test_a_database_that_cannot_be_used_says_why(tmp_path):
    settings = Settings(data_dir=tmp_path)
    with closing(open_store(settings)) as store, store.writing() as db:
        db.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(StoreError, match="newer smartbed"):
        open_store(settings)
    (tmp_path / "smartbed.db").write_text("not a database, but someone's notes\n" * 50)
    with pytest.raises(StoreError, match="not a database"):
        open_store(settings)
    with pytest.raises(StoreError, match="cannot create"):
        open_store(Settings(data_dir=tmp_path / "smartbed.db" / "below"))


@pytest.mark.parametrize("url", ["mysql://me:secret@db/ward", "secret", "sqlite://"])
def test_a_wrong_url_is_refused_without_showing_it(url):
    with pytest.raises(SettingsError, match="database_url") as raised:
        open_store(Settings(database_url=url))
    assert "secret" not in str(raised.value)
