"""A ward whose poses are scripted. It starts at once, so each test has its own."""

import pytest

from smartbed_service.api.auth import cookies
from smartbed_service.store.people import credentials, users
from tests.service.api.ward import Ward
from tests.web.ward import visit


@pytest.fixture
def ward(tmp_path):
    with Ward(tmp_path, care={"time_zone": "Europe/London"}) as ward:
        yield ward


@pytest.fixture
def sign_in_as(browser, ward):
    """Gives the browser a new session of a nurse."""

    def sign_in(name):
        with ward.store.reading() as db:
            user = users.named(db, name)
        user = user or ward.add_user(name)
        with ward.store.writing() as db:
            kind = credentials.Kind.SESSION
            session, secret = credentials.issue(
                db, kind, name, user.role, user_id=user.id, wards=user.wards
            )
        browser.add_cookies([{"name": cookies.SESSION, "value": secret, "url": ward.url}])
        return session

    return sign_in


@pytest.fixture
def open_page(browser, sign_in_as):
    """Gives a page of the nurse Ana, at a path unless that is None."""
    sign_in_as("Ana")
    return lambda path="/": visit(browser.new_page(), path) if path else browser.new_page()


@pytest.fixture
def admin_page(browser, sign_in_as, ward):
    """Gives a page of the admin Admin, at a path unless that is None."""
    ward.add_user("Admin", "admin")
    sign_in_as("Admin")
    return lambda path: visit(browser.new_page(), path) if path else browser.new_page()


@pytest.fixture
def admit(ward):
    """Admits a patient who lies on the back."""

    def admit(bed, name="Test patient", **plan):
        ward.lie(bed, "supine")
        return ward.admit(bed, name, **plan)

    return admit
