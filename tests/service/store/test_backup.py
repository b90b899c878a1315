"""Backups under load, and restoring them."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
import tomli_w
from sqlalchemy import select

from smartbed_core.settings import Settings
from smartbed_core.settings.server import Role
from smartbed_service.actions import admissions, charting
from smartbed_service.actions.transaction import staff_transaction
from smartbed_service.care.records import ChartKind, Patient
from smartbed_service.store import open_store
from smartbed_service.store.connecting import database
from smartbed_service.store.files.backup import BackupError, back_up, restore
from smartbed_service.store.messages.receipts import is_first_receipt
from smartbed_service.store.messages.tables import hl7_receipts
from smartbed_service.store.migrations import current_revision
from smartbed_service.store.people import credentials, users
from smartbed_service.store.tables import metadata
from tests.service.care.scenes import Scene, settings_for
from tests.support.service import smartbed
from tests.support.waiting import wait_for


def url_of(text):
    return database.database_url(Settings(database_url=text))


@contextmanager
def reading(text):
    with closing(database.connect(url_of(text))) as store, store.reading() as db:
        yield db


def contents(text):
    """Every row of every table that the database has."""
    with reading(text) as db:
        return {
            table.name: sorted(db.execute(select(table)), key=repr)
            for table in metadata.sorted_tables
            if db.dialect.has_table(db, table.name)
        }


def a_shift(text):
    with closing(Scene(text, turn_every="2m", confirm_after="20s")) as scene:
        stay = scene.admit("a", "Simulated patient Ω", "111", fall_risk=True)
        scene.lie("supine", 150, 5)
        scene.do(charting.chart, stay.id, ChartKind.TURNED, note='"quoted"\nand a line')
        scene.lie("left", 60, 5)
        scene.wait(0)
    return stay


@pytest.fixture(params=["sqlite", "postgresql"])
def new_database(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'elsewhere' / 'new.db'}"
    return request.getfixturevalue("postgres").new_database()


def test_a_backup_under_load_restores_whole_into_either_database(
    database_url, new_database, tmp_path
):
    stay, settings = a_shift(database_url), settings_for(database_url)
    stop, committed = threading.Event(), []

    def chart_without_pause(store):
        # Each transaction writes to two tables, which a torn backup would set apart.
        while not stop.is_set():
            with staff_transaction(store, settings, None, "load") as act:
                event = charting.chart(act, stay.id, ChartKind.SKIN_CHECKED)
                is_first_receipt(act.db, event.id, act.now)
            committed.append(event.id)

    with closing(open_store(settings)) as store, ThreadPoolExecutor(1) as pool:
        with store.writing() as db:
            users.add(db, "A nurse", Role.NURSE, None)
            credentials.issue(db, credentials.Kind.TOKEN, "a token", Role.VIEWER)
        load = pool.submit(chart_without_pause, store)
        try:
            wait_for(lambda: len(committed) > 3)
            before = set(committed)
            back_up(url_of(database_url), tmp_path / "backup.db")
        finally:
            stop.set()
        load.result()
    assert (tmp_path / "backup.db").stat().st_mode & 0o077 == 0
    assert (
        restore(tmp_path / "backup.db", url_of(new_database), replace=False, keep_in=tmp_path)
        is None
    )

    original, restored = contents(database_url), contents(new_database)
    charted = {row.id for row in restored["charted"] if row.by == "load"}
    assert before <= charted == {row.fingerprint for row in restored[hl7_receipts.name]}
    assert set(restored["charted"]) <= set(original["charted"])
    for table in original.keys() - {
        "charted",
        hl7_receipts.name,
        "revision",
        "beds",
        "folds",
        "episodes",
    }:
        assert restored[table] == original[table], table
    assert all(restored[table] for table in ("poses", "episodes", "alert_events", "credentials"))
    carries_on(new_database, stay)


def carries_on(text, stay):
    """New rows get new keys, and the stay is still the bed's."""
    settings = settings_for(text)
    with (
        closing(open_store(settings)) as store,
        staff_transaction(store, settings, None, "nurse") as act,
    ):
        charting.chart(act, stay.id, ChartKind.TURNED)
        assert admissions.discharge(act, stay.id).patient == stay.patient
        admissions.admit(act, "a", Patient("Simulated patient 2"))


def test_restore_replaces_only_when_told_and_unused_and_keeps_what_was_there(
    database_url, tmp_path
):
    config, backup = tmp_path / "smartbed.toml", tmp_path / "backup.db"
    config.write_text(tomli_w.dumps({"database_url": database_url}))
    stay, url = a_shift(database_url), url_of(database_url)
    saved = contents(database_url)
    assert smartbed("backup", backup, "--config", config).returncode == 0
    carries_on(database_url, stay)
    later = contents(database_url)

    with pytest.raises(BackupError, match="exists already"):
        back_up(url, backup)
    with pytest.raises(BackupError, match="--replace"):
        restore(backup, url, replace=False, keep_in=tmp_path)
    with reading(database_url) as db:
        current_revision(db)
        with pytest.raises(BackupError, match="in use"):
            restore(backup, url, replace=True, keep_in=tmp_path)
    assert contents(database_url) == later != saved

    done = smartbed("restore", backup, "--replace", "--config", config)
    assert done.returncode == 0, done.stderr
    assert contents(database_url) == saved
    [kept] = tmp_path.rglob("before-restore-*.db")
    assert str(kept) in done.stdout
    assert contents(f"sqlite:///{kept}") == later


def test_a_damaged_backup_is_refused_and_a_damaged_database_is_replaced(tmp_path):
    live, backup, bad = (tmp_path / name for name in ("live.db", "backup.db", "bad.db"))
    text = f"sqlite:///{live}"
    with pytest.raises(BackupError, match="no database"):
        back_up(url_of(text), backup)
    a_shift(text)
    with pytest.raises(BackupError, match="cannot write"):
        back_up(url_of(text), tmp_path / "no folder" / "backup.db")
    back_up(url_of(text), backup)
    saved, whole = contents(text), backup.read_bytes()
    for data in (b"", b"not a database", whole[: len(whole) // 2], whole[:-8192] + bytes(8192)):
        bad.write_bytes(data)
        with pytest.raises(BackupError, match=r"not a whole smartbed backup|is damaged"):
            restore(bad, url_of(text), replace=True, keep_in=tmp_path)
    assert contents(text) == saved
    live.write_bytes(b"rubbish" * 1000)
    restore(backup, url_of(text), replace=True, keep_in=tmp_path)
    assert contents(text) == saved
