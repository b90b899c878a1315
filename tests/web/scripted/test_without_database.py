"""The board while the database is away."""

import pytest
from playwright.sync_api import expect

from tests.service.api.ward import Ward
from tests.support.proxy import Proxy
from tests.web.ward import HIGH_HZ, NOTE_PITCHES, card, press


@pytest.fixture
def proxy(postgres):
    with Proxy(postgres) as proxy:
        yield proxy


@pytest.fixture
def ward(tmp_path, postgres, proxy):
    with Ward(tmp_path, database_url=proxy.url(postgres.new_database())) as ward:
        yield ward
        proxy.mend()
        proxy.hang_up()


def test_my_patients_shows_every_bed_and_says_why(browser, open_page, admit, ward, proxy):
    browser.add_init_script(NOTE_PITCHES)
    admit("a", fall_risk=True)
    page = open_page("/")
    press(page, "My patient: a")
    expect(page.get_by_role("button", name="My patient: a", pressed=True)).to_be_visible()
    proxy.swallow()

    page.goto("/?mine=1")
    expect(page.locator("body[data-link=live]")).to_be_attached()
    assert page.get_by_text("You have no patients here").is_hidden()
    expect(page.get_by_text("Your patients cannot be looked up")).to_be_visible()
    page.get_by_role("heading", level=1).click()
    ward.lying["a"] = "empty"
    expect(card(page, "a")).to_contain_text("Bed exit")
    page.wait_for_function(f"() => pitches.includes({HIGH_HZ})")

    proxy.mend()
    proxy.hang_up()
    expect(page.locator(".card")).to_have_count(1)
    expect(page.get_by_text("Your patients cannot be looked up")).to_be_hidden()
