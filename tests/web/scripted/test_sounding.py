"""A screen never falls silent unnoticed."""

import re

import pytest
from playwright.sync_api import expect

from smartbed_service.api.live import unheard
from smartbed_service.store.people import credentials, users
from tests.service.api.ward import ok
from tests.support.waiting import wait_for
from tests.web.ward import (
    BLOCK_SOUND,
    HIGH_HZ,
    MEDIUM_HZ,
    NOTE_PITCHES,
    card,
    press,
    sign_out,
    visit,
)


@pytest.fixture(autouse=True)
def _pitches(browser):
    browser.add_init_script(NOTE_PITCHES)


def allow_sound(page):
    page.get_by_role("heading", level=1).click()
    return page


def leave_bed(ward, bed):
    ward.lying[bed] = "empty"
    return ward.open_alert(bed, "bed_exit")


def test_her_choice_of_ward_and_patients_holds_on_every_page(open_page, admit, ward):
    admit("d", fall_risk=True)
    page = open_page("/")
    card(page, "a").get_by_role("link").click()
    page.wait_for_selector("#timeline .plot")
    leave_bed(ward, "d")
    expect(page.locator("#alert-count")).to_contain_text("d· Bed exit")
    page.wait_for_function(f"() => pitches.includes({HIGH_HZ})")

    page.goto("/?ward=West&mine=1")
    page.get_by_role("link", name="Handover").click()
    expect(page.get_by_role("link", name="My patients")).to_have_attribute("aria-current", "true")
    # Looking at another ward's bed or report is no choice to stop hearing her own.
    for path in ("/report?ward=East", "/account", "/beds/a"):
        visit(page, path)
        expect(page.locator("#link-state")).to_have_text("Live · West")
        expect(page.locator("#alert-count")).to_contain_text("Bed exit")
    page.get_by_role("link", name="Back to the board").click()
    expect(page).to_have_url(re.compile(r"/\?ward=West&mine=1$"))


def test_a_wall_whose_ward_is_renamed_says_so_and_goes_on_sounding(open_page, admit, ward):
    admit("d", fall_risk=True)
    page = allow_sound(open_page("/wall?ward=West"))
    expect(page.locator(".tile")).to_have_count(1)

    ward.table["beds"][3]["ward"] = "West wing"
    ward.write_settings()
    try:
        expect(page.locator("#problems")).to_contain_text("There is no ward West any more")
        leave_bed(ward, "d")
        expect(page.locator(".tile[data-bed=d]")).to_contain_text("Bed exit")
        page.wait_for_function(f"() => pitches.includes({HIGH_HZ})")
    finally:
        ward.table["beds"][3]["ward"] = "West"
        ward.write_settings()
    expect(page.locator(".tile")).to_have_count(1)
    expect(page.locator("#problems li")).to_have_count(0)


def test_a_revoked_wall_says_so_and_sounds_until_somebody_comes(open_page, ward):
    page = allow_sound(open_page("/wall"))
    with ward.store.writing() as db:
        for kind in (credentials.Kind.DISPLAY, credentials.Kind.SESSION):
            for credential in credentials.of_kind(db, kind):
                credentials.revoke(db, kind, credential.id)

    expect(page.locator("#link-state")).to_contain_text("This screen was signed out")
    page.wait_for_function(f"() => pitches.includes({MEDIUM_HZ})")
    expect(page.locator("[data-part=overdue]")).to_have_text("?")
    press(page, "Silence")
    expect(page.get_by_role("button", name="Silence")).to_be_hidden()
    page.get_by_role("link", name="Sign in").click()
    expect(page).to_have_url(re.compile("/sign-in.next=%2Fwall"))


def test_a_ward_that_no_screen_sounds_for_is_named(open_page, admit, ward, monkeypatch):
    monkeypatch.setattr(unheard, "UNHEARD_AFTER_S", 0)
    admit("d")
    page = open_page(None)
    page.add_init_script(BLOCK_SOUND)
    visit(page, "/?ward=West")

    expect(page.locator("#problems")).to_contain_text(re.compile("Alerts reach nobody in .*West"))
    allow_sound(page)
    expect(page.locator("#problems")).not_to_contain_text("West")
    assert ward.get("status")["sounding_wards"] == ["West"]
    page.close()
    wait_for(lambda: not ward.get("status")["sounding_wards"])


def test_a_lost_connection_keeps_a_bed_exit_on_its_card_and_sounding(open_page, admit, ward):
    admit("a", fall_risk=True)
    page = open_page(None)
    sockets = []

    def connect_once(socket):
        sockets.append(socket)
        return socket.connect_to_server() if len(sockets) == 1 else None

    page.route_web_socket(re.compile("/live"), connect_once)
    allow_sound(visit(page, "/"))
    leave_bed(ward, "a")
    page.wait_for_function(f"() => pitches.includes({HIGH_HZ})")
    sockets[0].close()

    expect(page.locator("#link-state")).to_contain_text("Connection lost")
    expect(card(page, "a")).to_contain_text(re.compile("Bed exit · not live.*Check now", re.S))
    expect(page.locator("#alert-count")).to_be_visible()


def test_a_page_asks_to_be_kept_awake_and_heard_past_a_silent_switch(open_page):
    page = open_page(None)
    page.add_init_script("navigator.audioSession = {type: 'auto'}")
    visit(page, "/account")

    assert page.evaluate("navigator.audioSession.type") == "playback"
    assert page.evaluate("navigator.locks.query().then(({held}) => held.length)") == 1


@pytest.mark.parametrize("kind", ["Bed exit", "Look at the patient"])
def test_what_may_be_a_fall_says_check_now_even_once_acknowledged(open_page, admit, ward, kind):
    admit("a", fall_risk=kind == "Bed exit")
    page = open_page("/")
    expect(card(page, "a")).to_contain_text("Turn in")
    ward.vanish("a")

    press(page, f"Acknowledge a: {kind}")

    expect(card(page, "a").locator("[data-state=acknowledged]")).to_contain_text(kind)
    expect(card(page, "a")).to_contain_text(re.compile(r"Since \d\d:\d\d\s*Check now"))
    expect(card(page, "a").locator("[data-part=next]")).to_be_hidden()


def test_a_wall_outlasts_signing_out_and_its_maker(open_page, sign_in_as, admit, ward):
    admit("d", fall_risk=True)
    wall = allow_sound(open_page("/wall?ward=West"))
    sign_out(open_page("/account"))
    with ward.store.reading() as db:
        maker = users.named(db, "Ana")
    ok(ward.admin.patch(f"/api/v1/users/{maker.id}", json={"disabled": True}))
    leave_bed(ward, "d")
    wall.wait_for_function(f"() => pitches.includes({HIGH_HZ})")
    expect(wall.locator("#link-state")).to_contain_text("Live")

    ward.add_user("Ben", "admin")
    sign_in_as("Ben")
    people = open_page("/people")
    display = people.get_by_role("row").filter(has_text="Set up by Ana")
    display.get_by_role("button", name="Name").click()
    people.get_by_label("Place").fill("By the door")
    press(people.get_by_role("dialog"), "Save")
    expect(display).to_contain_text(re.compile("By the door.*West.*On now", re.S))
