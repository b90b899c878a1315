"""An idle page warns, keeps what was being written, and locks without falling silent."""

import re
import time

from playwright.sync_api import expect
from sqlalchemy import update

from smartbed_service.store.people.tables import credentials
from tests.service.api.ward import PASSWORD
from tests.support.waiting import wait_for
from tests.web.ward import HIGH_HZ, NOTE_PITCHES, press, visit


def test_it_warns_first_and_a_touch_puts_the_lock_off(open_page, ward):
    page = open_page()
    warning = page.locator("#idle-warning")
    idle_s = ward.settings.server.sign_out_after.total_seconds() - 40

    def is_warned():
        with ward.store.writing() as db:
            db.execute(update(credentials).values(last_used_at=time.time() - idle_s))
        page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
        return warning.is_visible()

    wait_for(is_warned)
    expect(warning).to_contain_text(re.compile(r"locks in \d\d s\. Touch it"), use_inner_text=True)
    with page.expect_response("**/me/activity"):
        warning.click()
    expect(warning).to_be_hidden()
    assert page.request.get("/api/v1/me/session").json()["locks_in_s"] > 60


def test_a_locked_page_names_nobody_sounds_on_and_keeps_her_note(browser, open_page, admit, ward):
    stay = admit("a", "Patient One", fall_risk=True)
    browser.add_init_script(NOTE_PITCHES)
    page = open_page("/?ward=East")
    press(page, "Chart a")
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("When").select_option(index=2)
    dialog.get_by_label("Note (optional)").fill("Red patch on the")
    when = dialog.get_by_label("When").input_value()

    ward.leave_idle("Ana")
    expect(page.locator(".tile")).to_have_count(3)
    expect(page.get_by_text("Locked.")).to_be_visible()
    assert not re.search("Patient One|Red patch", page.content())
    ward.lying["a"] = "empty"
    page.wait_for_function(f"() => pitches.includes({HIGH_HZ})")

    page.get_by_role("link", name="Sign in").click()
    page.get_by_label("Name").fill("Ana")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")
    expect(dialog.get_by_label("Note (optional)")).to_have_value("Red patch on the")
    expect(dialog.get_by_label("When")).to_have_value(when)
    dialog.get_by_label("When").select_option(label="Just now")
    press(page, "Skin checked")
    expect(page.get_by_role("dialog")).to_be_hidden()
    [entry] = ward.get(f"stays/{stay['id']}/charted")["items"]
    assert entry["note"] == "Red patch on the"


def test_the_next_nurse_never_gets_the_last_ones_note(open_page, sign_in_as, admit, ward):
    admit("a", "Patient One")
    page = open_page("/beds/a")
    press(page, "Chart")
    page.get_by_role("dialog").get_by_label("Note (optional)").fill("Red patch on the")
    ward.leave_idle("Ana")
    expect(page.locator(".tile")).to_have_count(4)
    assert "Patient One" not in page.content()

    sign_in_as("Ben")
    visit(page, "/beds/a")

    expect(page.get_by_role("dialog")).to_be_hidden()
    assert "Red patch" not in page.evaluate("JSON.stringify(sessionStorage)")
