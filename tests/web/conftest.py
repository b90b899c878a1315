"""One running ward for every browser test. A test that changes a bed has that bed to itself."""

import pytest
from playwright.sync_api import expect

from smartbed_core.pose import Posture
from smartbed_core.sites import Site
from smartbed_service.care.records import Plan
from tests.web.ward import MARKUP_NAME, Occupant, running_ward, sign_in, visit

expect.set_options(timeout=45_000)

LEFT, BACK, RIGHT, EMPTY = Posture.LEFT, Posture.SUPINE, Posture.RIGHT, Posture.EMPTY


@pytest.fixture(scope="package")
def ward(tmp_path_factory):
    occupants = {
        "overdue": Occupant([(60, LEFT), (140, BACK)], "Patient A", Plan(wounds=(Site.SACRUM,))),
        "markup": Occupant([(30, BACK), (60, RIGHT)], MARKUP_NAME, Plan(notes=MARKUP_NAME)),
        "unplugged": Occupant([(30, LEFT)], "Patient C", plugged_in=False),
        "falls": Occupant([(20, BACK)], "Patient D", Plan(fall_risk=True)),
        "first": Occupant([(1, EMPTY)], ward="South"),
        "second": Occupant([(1, EMPTY)], ward="South"),
    }
    care = {"confirm_after": "2s", "turn_presets": ["3s", "4h"], "time_zone": "Asia/Kolkata"}
    with running_ward(tmp_path_factory.mktemp("ward"), occupants, care=care) as running:
        yield running


@pytest.fixture
def browser(chromium, ward):
    """A fresh browser. A script that throws or a breach of the content policy fails the test."""
    faults = []
    context = chromium.new_context(base_url=ward.url, viewport={"width": 1440, "height": 900})
    context.set_default_timeout(45_000)
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    yield context
    context.close()
    assert not faults


@pytest.fixture(scope="package")
def cookies_by_role():
    """Passwords are slow to check on purpose, so each role signs in once."""
    return {}


@pytest.fixture
def signed_in(browser, cookies_by_role):
    """Gives a page of the user with a role, at a path unless that is None."""

    def open_page(role, path="/"):
        page = browser.new_page()
        if role not in cookies_by_role:
            sign_in(page, role)
            cookies_by_role[role] = browser.cookies()
        browser.add_cookies(cookies_by_role[role])
        return visit(page, path) if path else page

    return open_page
