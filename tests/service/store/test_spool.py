import sqlite3
import stat
from contextlib import closing

from smartbed_service.store.files.spool import Spool


def loaded(path, kind=int):
    with closing(Spool(path, kind)) as spool:
        return spool.load()


def test_a_spool_is_private_and_keeps_the_last_value_of_each_key(tmp_path):
    path = tmp_path / "state" / "a.db"
    with closing(Spool(path, int)) as spool:
        assert spool.save({"a": 1, "b": 2, "c": 0})
        assert spool.save({"a": 3, "b": None})
    assert loaded(path) == {"a": 3, "c": 0}
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_what_another_version_wrote_is_left_out_and_logged(tmp_path, caplog):
    with closing(Spool(path := tmp_path / "a.db", int)) as spool:
        spool.save({"a": 1})
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("INSERT INTO spool SELECT 'b', version + 1, value FROM spool")
    assert loaded(path, str) == {}
    assert "cannot read" in caplog.text
    assert loaded(path) == {"a": 1}


def test_what_could_not_be_written_goes_with_the_next_save(tmp_path):
    with closing(Spool(path := tmp_path / "a.db", int)) as spool:
        spool.save({"a": 1})
        with closing(sqlite3.connect(path)) as other:
            other.execute("BEGIN EXCLUSIVE")
            assert not spool.save({"b": 2})
        assert spool.save({})
    assert loaded(path) == {"a": 1, "b": 2}


def test_a_damaged_file_is_set_aside(tmp_path):
    (path := tmp_path / "a.db").write_text("half of something else\n" * 50)
    with closing(Spool(path, int)) as spool:
        assert spool.load() == {}
        assert spool.save({"a": 1})
    assert path.with_suffix(".damaged").exists()
