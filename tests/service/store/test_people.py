import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import timedelta

import pytest

from smartbed_core.settings import Settings
from smartbed_core.settings.server import Role
from smartbed_service.care.errors import ConflictError, InvalidError
from smartbed_service.store import open_store
from smartbed_service.store.connecting import database
from smartbed_service.store.migrations import migrate
from smartbed_service.store.people import credentials, displays, throttle, users
from smartbed_service.store.people.credentials import Kind
from smartbed_service.store.people.passwords import hash_password, password_matches
from smartbed_service.store.people.tables import credentials as credentials_table

HOUR = timedelta(hours=1)


@pytest.fixture
def store(database_url):
    with closing(open_store(Settings(database_url=database_url))) as store:
        yield store


def test_a_secret_is_not_stored_opens_only_its_own_kind_and_expires(store, monkeypatch):
    with store.writing() as db:
        token, secret = credentials.issue(db, Kind.TOKEN, "pager", Role.NURSE, lifetime=2 * HOUR)
        assert secret not in str(db.execute(credentials_table.select()).all())
        assert credentials.find(db, Kind.SESSION, secret, HOUR) is None
        for hours, found in ((1.5, token), (2.5, None)):
            monkeypatch.setattr(time, "time", lambda h=hours: token.created_at + h * 3600)
            assert credentials.find(db, Kind.TOKEN, secret, HOUR) == found


def test_names_differ_by_more_than_case_and_hold_no_control_characters(store):
    with store.writing() as db:
        users.add(db, "Zoë  K", Role.NURSE)
        with pytest.raises(ConflictError, match="already a user"):
            users.add(db, "ZOE\u0308 k", Role.NURSE)
        for name in ("", "a\0", "\x1b[31m", "x" * 65):
            with pytest.raises(InvalidError):
                users.add(db, name, Role.NURSE)


def test_two_admins_cannot_disable_each_other_at_once(store):
    with store.writing() as db:
        admins = [users.add(db, name, Role.ADMIN) for name in "ab"]

    def disable(admin):
        with suppress(ConflictError), store.writing() as db:
            users.change(db, admin.id, disabled=True)
            time.sleep(0.1)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(disable, admins))
    with store.reading() as db:
        assert len(users.admins(db)) == 1


def test_guesses_spread_over_addresses_or_names_are_limited_for_a_time(store, monkeypatch):
    with store.writing() as db:
        by_name = [throttle.start_attempt(db, "nurse", f"192.0.2.{n}") for n in range(30)]
        by_address = [throttle.start_attempt(db, f"name {n}", "here") for n in range(60)]
        assert (by_name.count(0), by_address.count(0)) == (25, 50)
        later = time.time() + throttle.WINDOW_S + 1
        monkeypatch.setattr(time, "time", lambda: later)
        assert throttle.start_attempt(db, "nurse", "here") == 0


def test_a_password_matches_however_its_accents_were_typed():
    stored = hash_password("crème brûlée!")
    assert password_matches("cre\u0300me bru\u0302le\u0301e!", stored)
    assert not password_matches("creme brulee!", stored)
    assert not password_matches("", None)


def test_a_display_of_the_first_release_is_kept_and_belongs_to_nobody(database_url):
    settings = Settings(database_url=database_url)
    with closing(database.connect(database.database_url(settings))) as store:
        migrate(store, to="0003")
        with store.writing() as db:
            db.exec_driver_sql(
                "INSERT INTO users (id, name, folded_name, role, disabled, created_at) "
                "VALUES ('u', 'Lead', 'lead', 'nurse', false, 1)"
            )
            db.exec_driver_sql(
                "INSERT INTO credentials (id, digest, kind, name, role, user_id, created_at) "
                f"VALUES ('d', '{credentials.digest('old')}', 'display', 'Lead', 'viewer', 'u', 1)"
            )
    with closing(open_store(settings)) as store, store.writing() as db:
        assert users.change(db, "u", disabled=True).wards is None
        assert credentials.find(db, Kind.DISPLAY, "old", HOUR).sees("any ward")
        assert [display.name for display in displays.all_displays(db)] == ["Lead"]
        credentials.revoke(db, Kind.DISPLAY, "d")
        assert displays.all_displays(db) == []
