"""The board and the wall display."""

import re
from datetime import UTC, datetime

from playwright.sync_api import expect

from smartbed_core.pose import Posture
from tests.web.ward import HIGH_HZ, MARKUP_NAME, NOTE_PITCHES, card, press, sign_in, visit


def order(page):
    return page.locator(".card").evaluate_all("cards => cards.map(card => card.dataset.bed)")


def test_it_leads_with_whom_to_turn_by_the_servers_clock(browser, signed_in):
    browser.clock.set_system_time(datetime(2001, 1, 1, tzinfo=UTC))
    page = signed_in("viewer", "/?ward=North")

    first = page.locator("#queue .place").first
    expect(first).to_contain_text(re.compile(r"overdue\s+to right side"))
    expect(first).to_contain_text(re.compile(r"Overdue by \d\d min"))
    assert order(page)[0] == "overdue"
    assert "first" not in order(page)


def test_a_bed_without_signal_never_looks_fine(signed_in):
    page = signed_in("viewer")

    expect(card(page, "markup")).to_contain_text("Within plan")
    expect(card(page, "markup").locator(".picture")).not_to_have_attribute("data-stale", "")
    expect(card(page, "unplugged")).to_contain_text("No signal")
    expect(card(page, "unplugged")).to_contain_text("Unobserved")
    expect(card(page, "unplugged").locator(".picture")).to_have_attribute("data-stale", "")


def test_a_bed_exit_sounds_and_waits_for_a_person_and_cards_hold_still(browser, signed_in, ward):
    browser.add_init_script(NOTE_PITCHES)
    page = signed_in("nurse", "/?ward=North")
    press(page, "Chart markup")
    before = order(page)

    ward.lay("falls", Posture.EMPTY)
    expect(card(page, "falls")).to_have_attribute("data-alarm", "high")
    page.wait_for_function(f"() => pitches.includes({HIGH_HZ})")
    assert order(page) == before != ["falls", *before[1:]]

    marks = card(page, "falls").locator(".marks")
    expect(marks).to_have_css("animation-name", "flash")
    page.emulate_media(reduced_motion="reduce")
    expect(marks).to_have_css("animation-name", "none")

    page.keyboard.press("Escape")
    expect(page.locator(".card").first).to_have_attribute("data-bed", "falls")
    expect(page.get_by_role("button", name="Chart markup")).to_be_focused()

    ward.lay("falls", Posture.SUPINE)
    page.get_by_role("button", name="Acknowledge falls: Bed exit").dblclick(delay=100)
    resolve = page.get_by_role("button", name="Resolve falls: Bed exit")
    expect(resolve).to_be_enabled()
    resolve.click()
    expect(card(page, "falls")).not_to_contain_text("Bed exit")


def test_charting_works_by_keyboard_alone(signed_in, ward):
    page = signed_in("nurse")

    def tab_to(name):
        target = page.get_by_role("button", name=name, exact=True)
        for _ in range(60):
            page.keyboard.press("Tab")
            if target.evaluate("button => button === document.activeElement"):
                return page.keyboard.press("Enter")
        raise AssertionError(f"Tab never reached {name}")

    tab_to("Chart unplugged")
    tab_to("Too unstable")

    expect(page.get_by_role("button", name="Chart unplugged")).to_be_focused()
    [entry] = ward.service.items("beds/unplugged/charted")
    assert (entry["kind"], entry["by"]) == ("too_unstable", "nurse")


def test_my_patients_are_those_with_a_star(signed_in):
    page = signed_in("admin")
    press(page, "My patient: markup")
    expect(page.get_by_label("My patient: markup")).to_have_attribute("aria-pressed", "true")

    page.get_by_role("link", name="My patients").click()

    expect(page.locator(".card")).to_have_count(1)
    expect(card(page, "markup")).to_contain_text(MARKUP_NAME)
    expect(page.locator("#alert-count")).to_be_visible()  # Other beds' alerts are still told.


def test_the_wall_names_nobody_and_outlasts_signing_out(browser):
    page = visit(sign_in(browser.new_page(), "nurse"), "/wall?ward=North")

    press(page, "Sign out and leave this display on")

    expect(page.get_by_role("link", name="Board")).to_be_hidden()
    expect(page.locator(".tile")).to_have_count(4)
    expect(page.locator(".tile[data-bed=overdue]")).to_contain_text("Turn overdue")
    assert "Patient" not in page.content()
    assert page.evaluate("document.documentElement.scrollHeight <= innerHeight")
    page.goto("/")
    expect(page.get_by_text("not a certified medical device")).to_be_visible()
