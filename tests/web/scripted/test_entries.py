"""What a nurse enters is saved once, as she meant it."""

import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

from smartbed_core.sites import Site
from smartbed_service.care.records import SURFACE_OF
from tests.web.ward import card, press

PHONE = {"width": 390, "height": 740}
# On a busy machine a test cannot tap again in time, so time stands still 450 ms after each tap.
HOLD_ANIMATIONS = """
    const animate = Element.prototype.animate;
    HTMLBodyElement.prototype.animate = function (...how) {
        const animation = animate.apply(this, how);
        animation.pause();
        animation.currentTime = 450;
    };"""


def charted(ward, stay):
    return ward.get(f"stays/{stay['id']}/charted")["items"]


def lose_next_answer(page, url):
    def lose(route):
        route.fetch()
        route.abort()

    page.route(url, lose, times=1)


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_tapping_again_after_a_lost_answer_saves_one_entry(open_page, admit, ward):
    stay = admit("a")
    page = open_page()
    dialog = page.get_by_role("dialog")
    press(page, "Chart a")
    lose_next_answer(page, "**/charted")
    press(dialog, "Skin checked")
    expect(dialog.get_by_role("alert")).to_contain_text("may not have been saved")
    page.reload()
    press(page, "Chart a")
    press(dialog, "Skin checked")
    expect(dialog).to_be_hidden()
    assert len(charted(ward, stay)) == 1

    press(page, "Chart a")
    lose_next_answer(page, "**/charted")
    press(dialog, "Skin checked")
    expect(dialog.get_by_role("alert")).to_contain_text("may not have been saved")
    press(dialog, "Refused")
    expect(dialog.get_by_role("alert")).to_contain_text("Your first try was saved after all")
    assert [entry["kind"] for entry in charted(ward, stay)] == ["skin_checked"] * 2


def test_the_second_nurse_to_save_a_plan_is_shown_the_firsts_change(open_page, admit, ward):
    stay = admit("a", turn_every_s=9000)
    page = open_page("/beds/a")
    dialog = page.get_by_role("dialog")
    press(page, "Edit plan")
    dialog.get_by_label("Notes").fill("Two staff to turn")
    dialog.get_by_label("Front").check()
    theirs = {"fall_risk": True, "forbidden": ["left"], "notes": "Slide sheet", "turn_every_s": 90}
    ward.nurse.put(f"/api/v1/stays/{stay['id']}/plan", json=theirs).raise_for_status()

    press(dialog, "Save plan")
    for change in ("Ticked “Fall risk", "Ticked “Left”", "Slide sheet (yours", "1 min 30 s"):
        expect(dialog.get_by_role("alert")).to_contain_text(change)
    assert ward.get("beds/a")["stay"]["plan"]["notes"] == "Slide sheet"

    press(dialog, "Save plan")
    expect(page.locator("#plan")).to_contain_text("Two staff to turn")
    expect(page.locator("#plan")).to_contain_text("1 min 30 s")
    plan = ward.get("beds/a")["stay"]["plan"]
    assert (plan["fall_risk"], set(plan["forbidden"])) == (True, {"left", "prone"})
    assert plan["notes"] == "Slide sheet\nTwo staff to turn"


def test_editing_a_plan_keeps_all_that_was_not_edited(open_page, admit, ward):
    plan = {"turn_every_s": 95, "forbidden": list(SURFACE_OF), "wounds": list(Site)}
    plan |= {"fall_risk": True, "walks_alone": True, "head_least_deg": 0, "head_most_deg": 22.5}
    plan |= {"risk_scale": "Braden", "risk_score": 12, "notes": "Two staff.\nSlide sheet."}
    before = admit("a", **plan)["plan"]
    page = open_page("/beds/a")
    press(page, "Edit plan")
    page.get_by_role("dialog").get_by_label("Walks alone").uncheck()
    press(page.get_by_role("dialog"), "Save plan")
    expect(page.locator("#plan [data-part=walks]")).to_have_text("No")

    after = ward.get("beds/a")["stay"]["plan"]
    for each in before, after:
        each.update(forbidden=set(each["forbidden"]), wounds=set(each["wounds"]))
    assert after == before | {"walks_alone": False}


def test_any_interval_can_be_set_and_a_lost_answer_is_no_conflict(open_page, admit, ward):
    admit("a")
    page = open_page("/beds/a")
    dialog = page.get_by_role("dialog")
    press(page, "Edit plan")
    dialog.get_by_label("Turn every").select_option(label="Another interval…")
    dialog.get_by_label("Minutes between turns").fill("155")
    lose_next_answer(page, "**/plan")
    press(dialog, "Save plan")
    expect(dialog.get_by_role("alert")).to_contain_text("may not have been saved")
    press(dialog, "Save plan")

    expect(dialog).to_be_hidden()
    expect(page.locator("#plan")).to_contain_text("2 h 35 min")


def test_a_double_tap_does_only_what_its_first_half_meant(open_page, admit, ward):
    stay = admit("a", fall_risk=True)
    ward.vanish("a")
    page = open_page()
    page.set_viewport_size(PHONE)
    dialog, acknowledge = page.get_by_role("dialog"), card(page, "a").locator("[data-part=act]")
    expect(acknowledge).to_be_visible()
    # On a phone the dialog's buttons lie over the card's.
    page.evaluate("document.querySelector('[data-bed=a] footer').scrollIntoView({block: 'end'})")
    beneath = middle(acknowledge)

    def second_tap(point):
        page.mouse.click(*point)
        page.evaluate("document.body.getAnimations().forEach(animation => animation.finish())")

    page.evaluate(f"() => {{ {HOLD_ANIMATIONS} }}")
    press(page, "Chart a")
    second_tap(middle(dialog.get_by_role("button", name="Turned to left side")))
    press(dialog, "Skin checked")
    expect(dialog).to_be_hidden()
    second_tap(beneath)

    expect(acknowledge).to_be_enabled()
    assert [entry["kind"] for entry in charted(ward, stay)] == ["skin_checked"]
    assert ward.open_alert("a", "bed_exit")["state"] == "active"


def test_a_replay_that_failed_does_not_say_that_nothing_was_seen(open_page, admit):
    admit("a")
    page = open_page("/beds/a")
    page.route("**/frame?*", lambda route: route.abort())
    page.get_by_role("slider").fill("700")

    expect(page.locator("#pressure .mode")).to_contain_text("Replay failed")


def test_a_typed_time_is_on_the_wards_clock_even_as_that_changes(open_page):
    times = {
        "2026-07-01T12:00": "2026-07-01T11:00:00.000Z",
        "2026-10-25T01:30": "2026-10-25T00:30:00.000Z",
        "2026-10-25T02:30": "2026-10-25T02:30:00.000Z",
        "2026-03-29T01:30": "",
    }
    read = "all => import('/static/js/clock.js').then(clock => all.map(clock.fromWardClock))"

    assert open_page("/account").evaluate(read, list(times)) == list(times.values())


def test_a_plan_can_hold_from_an_earlier_time_but_not_from_one_still_to_come(open_page, ward):
    now = datetime.now(ZoneInfo("Europe/London"))
    admitted_at = (now - timedelta(hours=3)).isoformat()
    stay = ward.post("beds/a/admit", patient={"name": "Patient One"}, time=admitted_at)
    page = open_page("/beds/a")
    dialog = page.get_by_role("dialog")
    press(page, "Edit plan")
    dialog.get_by_label("Notes").fill("Two staff to turn")
    dialog.get_by_label("It holds from").select_option(label="At another time…")
    typed = dialog.get_by_label("Date and time")

    typed.fill(f"{now + timedelta(hours=2):%Y-%m-%dT%H:%M}")
    press(dialog, "Save plan")
    assert "is still to come" in typed.evaluate("input => input.validationMessage")
    assert len(ward.get(f"stays/{stay['id']}/plans")["items"]) == 1

    typed.fill(f"{now - timedelta(hours=2):%Y-%m-%dT%H:%M}")
    press(dialog, "Save plan")
    line = page.locator("#log tr").filter(has_text="Two staff to turn")
    expect(line).to_contain_text(re.compile(f"{now - timedelta(hours=2):%H:%M}.*Late", re.S))

    press(page, "Edit plan")
    dialog.get_by_label("Notes").fill("Slide sheet")
    dialog.get_by_label("It holds from").select_option(label="At another time…")
    typed.fill(f"{now - timedelta(minutes=150):%Y-%m-%dT%H:%M}")
    press(dialog, "Save plan")
    expect(line).to_contain_text("Replaced by Ana")

    press(page, "Edit plan")
    dialog.get_by_label("Fall risk").check()
    dialog.get_by_label("It holds from").select_option(label="At another time…")
    typed.fill(f"{now - timedelta(minutes=160):%Y-%m-%dT%H:%M}")
    press(dialog, "Save plan")
    kept = page.locator("#log tr").filter(has_text="Fall risk")
    expect(kept).to_contain_text("Notes: Slide sheet")


def test_advice_that_loads_a_wound_names_it_on_the_card_and_the_bed(open_page, ward):
    ward.lie("a", "left")
    ward.admit("a", forbidden=["right"], wounds=["sacrum"])

    for path, part in ("/", ".card[data-bed=a]"), ("/beds/a", "main"):
        expect(open_page(path).locator(part)).to_contain_text("Loads a wound: sacrum")
