"""The log, and how the pages show doubt."""

import re
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from tests.web.ward import card, press, rewrite_messages, visit

WHEN = r"\d\d:\d\d \d+ \w{3}"


def test_the_log_has_every_fact_with_its_author_and_follows_others_at_once(open_page, admit, ward):
    stay = admit("a", fall_risk=True)["id"]
    page = open_page("/beds/a")
    # Nothing that waits on a timer of over a second can bring an entry.
    page.evaluate("performance.now = (now => () => now)(performance.now())")
    dialog, log = page.get_by_role("dialog"), page.locator("#log")

    ward.post(f"stays/{stay}/charted", kind="skin_checked", note="Red patch on the sacrum")
    expect(log).to_contain_text("Red patch on the sacrum")
    press(log.get_by_role("row").filter(has_text="Skin checked"), "Correct")
    press(dialog, "Refused")
    plan = {"fall_risk": True, "turn_every_s": 5400, "forbidden": ["left"]}
    ward.admin.put(f"/api/v1/stays/{stay}/plan", json=plan).raise_for_status()
    ward.vanish("a")
    alert = ward.open_alert("a", "bed_exit")["id"]
    ward.post(f"alerts/{alert}/acknowledge")
    with page.expect_response("**/resolve"):
        press(page, "Resolve a: Bed exit")

    for line in (
        "Move .*Admitted to a by nurse token",
        r"Charted Skin checked by nurse token.* Corrected by Ana, \d+ \w{3}, \d\d:\d\d Red patch",
        "Charted .*Refused · a correction by Ana, entered .* Red patch on the sacrum",
        "Plan Plan changed by admin token.* Turn every 1 h 30 min · Forbidden: Left$",
        "Alert Bed exit: acknowledged by nurse token",
        "Alert Bed exit: resolved by Ana",
    ):
        wanted = re.compile(f"{WHEN} {line}".replace(" ", r"\s*").replace("$", r"\s*$"), re.S)
        expect(log.get_by_role("row").filter(has_text=wanted)).to_have_count(1)


def test_a_forbidden_side_says_turn_now_on_the_sheet_as_on_the_board(open_page, admit, ward):
    admit("b", forbidden=["supine"])
    page = open_page()

    expect(card(page, "b")).to_contain_text("Turn now")
    expect(visit(page, "/handover?bed=b").get_by_role("article")).to_contain_text("Turn now")
    expect(visit(page, "/beds/b").locator("#turn [data-part=due]")).to_have_text("Now")


def test_a_frozen_picture_and_an_unseen_site_are_shown_as_doubt(open_page, admit):
    admit("a")
    page = open_page(None)
    doubt = {}

    def rewrite(message):
        if message["type"] == "bed":
            message |= doubt
        if message["type"] == "pose":
            message["sites"] = {"left_heel": {"x": 9, "y": 9, "load": 0, "state": "unseen"}}

    rewrite_messages(page, rewrite)
    visit(page, "/beds/a")
    expect(page.locator("#pressure .mode")).to_have_text("Live")
    expect(page.locator("[data-site=left_heel] [data-part=now]")).to_have_text("cannot tell")

    doubt |= {"gap": "frozen", "observed": False}
    visit(page, "/beds/a")
    expect(page.locator("#pressure .mode")).to_have_text("Not live: the picture is frozen")
    expect(page.locator("#doubt")).to_contain_text("The clocks run on")
    expect(card(visit(page, "/"), "a")).not_to_contain_text("Within plan")
    expect(card(page, "a").locator(".picture")).to_have_attribute("data-stale", "")


def test_a_turn_charted_on_an_unobserved_bed_is_its_last_turn(open_page, ward):
    ward.post(f"stays/{ward.admit('a')['id']}/charted", kind="turned")

    last_turn = open_page("/beds/a").locator("#turn [data-part=last]")
    expect(last_turn).to_have_text(re.compile(r"\d\d:\d\d"))


def test_a_stay_of_weeks_is_reviewed_by_the_day(open_page, ward):
    since = datetime.now(UTC) - timedelta(days=20)
    stay = ward.post("beds/a/admit", patient={"name": "Patient One"}, time=since.isoformat())

    page = open_page(f"/stays/{stay['id']}")

    days = page.locator("#site-days tbody tr")
    assert days.count() in (20, 21, 22)
    expect(days.nth(3).locator("td").first).to_have_text(re.compile(r"0\.0 \(2[345]\.0\)"))

    press(page, "Hold the pictures")
    page.get_by_role("dialog").get_by_label("Why").fill("Inquiry 7")
    press(page.get_by_role("dialog"), "Hold the pictures")
    expect(page.locator("#pictures")).to_contain_text(re.compile("Held by Ana on .*Inquiry 7"))

    days.nth(3).get_by_role("link").click()
    page.wait_for_url(re.compile("from="))
    page.wait_for_selector("body[data-link=live]")
    page.locator("#timeline .plot").dblclick()
    page.wait_for_url(re.compile("#at="))
    expect(page.locator("#replay-time")).to_have_text(re.compile(r" (11|12):\d\d"))


def test_a_pause_is_corrected_and_then_struck_out_in_the_log(open_page, admit, ward):
    stay = admit("a", turn_every_s=0.5)["id"]
    ward.open_alert("a", "prolonged_posture")
    ward.post(f"stays/{stay}/pause", reason="off_ward", note="X-ray")
    page = open_page("/beds/a")
    dialog, rows = page.get_by_role("dialog"), page.locator("#log").get_by_role("row")

    press(rows.filter(has_text="Pause"), "Correct")
    expect(dialog.get_by_label("Resumed")).to_be_hidden()
    dialog.get_by_label("Procedure").check()
    press(dialog, "Save the correction")
    corrected = rows.filter(has_text=re.compile(r"Procedure.*a correction by Ana.*X-ray", re.S))
    press(corrected, "Correct")
    press(dialog, "It never happened: strike it out")
    press(dialog, "Strike it out")

    expect(rows.filter(has_text="Undone: Procedure")).to_have_count(1)
    expect(rows.filter(has_text="Corrected by Ana")).to_have_count(2)
    expect(page.get_by_role("button", name="Acknowledge a:")).to_be_visible()


def test_back_and_escape_do_not_drop_a_half_typed_plan(open_page, admit):
    admit("a")
    admit("b")
    page = visit(open_page("/beds/b"), "/beds/a")
    dialog = page.get_by_role("dialog")
    press(page, "Edit plan")
    dialog.get_by_label("Notes").fill("Two staff to turn")

    page.go_back()
    expect(page.locator("#pressure .mode")).to_have_text("Live")
    expect(dialog).to_be_hidden()
    page.go_forward()
    expect(dialog.get_by_label("Notes")).to_have_value("Two staff to turn")
    expect(dialog).to_contain_text("The page was left while this was open")

    dialog.get_by_label("Notes").click()
    page.keyboard.press("Escape")
    expect(dialog).to_contain_text("This is not saved yet.")
    page.keyboard.press("Escape")
    expect(dialog).to_be_hidden()


def test_a_body_that_stays_after_a_discharge_keeps_its_clock_and_alert(open_page, admit, ward):
    admit("a", turn_every_s=1, walks_alone=True)
    alert = ward.open_alert("a", "prolonged_posture")
    page = open_page("/beds/a")
    press(page, "Discharge")
    press(page.get_by_role("dialog"), "Discharge")

    expect(page.locator("#turn")).to_contain_text("Their clocks and plan go on")
    assert ward.open_alert("a", "prolonged_posture")["id"] == alert["id"]
    assert ward.get("beds/a")["stay"]["patient"] is None

    press(page.get_by_role("main"), "Admit")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("The last patient has not left this bed")
    expect(dialog.get_by_label("Turn every")).to_have_value("")
    expect(dialog.get_by_label("Walks alone")).not_to_be_checked()


def test_a_move_into_a_bed_warns_of_the_last_patients_unanswered_exit(open_page, admit, ward):
    stay = admit("a", fall_risk=True)["id"]
    ward.post(f"stays/{stay}/discharge", keep_watching=True)
    ward.vanish("a")
    page = open_page("/beds/a")
    expect(page.locator("#alerts")).to_contain_text("Bed exit")

    press(page.get_by_role("main"), "Admit")

    expect(page.get_by_role("dialog")).to_contain_text("Still open there: Bed exit")
    expect(page.get_by_role("dialog").get_by_label("Fall risk")).not_to_be_checked()

    admit("b", "Another patient")
    press(visit(page, "/beds/b"), "Transfer")
    page.get_by_role("dialog").get_by_label("To bed").select_option("a")
    expect(page.get_by_role("dialog")).to_contain_text("Still open there: Bed exit")


def test_a_body_that_stays_and_is_not_watched_is_not_called_within_plan(open_page, admit):
    admit("a")
    page = open_page("/beds/a")
    press(page, "Discharge")
    page.get_by_label("Keep their clocks").uncheck()
    press(page.get_by_role("dialog"), "Discharge")

    expect(page.locator("#turn")).to_contain_text("This clock began with that entry")
    expect(card(visit(page, "/"), "a")).to_contain_text("Has not left the bed")


def test_a_pause_or_a_missing_mat_promises_no_fall_alarm(open_page, admit, ward):
    stay = admit("a", fall_risk=True)["id"]
    page = open_page("/beds/a")
    expect(page.locator("#plan")).to_contain_text("leaving the bed sounds an alarm")
    ward.post(f"stays/{stay}/pause", reason="off_ward")
    expect(page.locator("#plan")).to_contain_text("the alarm is paused")
    expect(card(visit(page, "/"), "a")).to_contain_text("Still in bed, paused until")

    ward.admin.put("/api/v1/beds/a/mat", json={"mat": None}).raise_for_status()
    expect(visit(page, "/beds/a").locator("#plan")).to_contain_text("no alarm can sound")


def test_the_wall_shows_that_an_overdue_patient_is_not_seen(open_page, admit, ward):
    admit("a", turn_every_s=0.5)
    ward.open_alert("a", "prolonged_posture")
    ward.admin.put("/api/v1/beds/a/mat", json={"mat": None}).raise_for_status()

    tile = open_page("/wall").locator(".tile[data-bed=a]")

    expect(tile).to_contain_text(re.compile("No mat.*Turn overdue", re.S))


def test_nothing_is_called_rested_or_relieved_in_a_bed_that_no_mat_has_seen(open_page, ward):
    ward.admin.put("/api/v1/beds/a/mat", json={"mat": None}).raise_for_status()
    stay = ward.admit("a")["id"]
    page = open_page("/beds/a")
    expect(page.locator(".surfaces li:visible [data-part=state]")).to_have_text(["Not known"] * 3)

    ward.post(f"stays/{stay}/charted", kind="turned", posture="left")
    expect(card(visit(page, "/"), "a")).to_contain_text("Last known: left side")
    expect(visit(page, "/handover").locator(".sheet")).to_contain_text("last known on the left")
    unrelieved = visit(page, "/report").locator("[data-measure=unrelieved_share] .headline")
    expect(unrelieved).to_have_text("n/a")


def test_a_very_long_interval_is_asked_about_and_its_due_time_has_a_day(open_page, admit):
    admit("a")
    page = open_page("/beds/a")
    dialog = page.get_by_role("dialog")
    press(page, "Edit plan")
    dialog.get_by_label("Turn every").select_option(label="Another interval…")
    dialog.get_by_label("Minutes between turns").fill("2000")
    press(dialog, "Save plan")
    expect(dialog).to_contain_text("That is 33 h 20 min. Is it right?")

    dialog.get_by_label("Yes, that long").check()
    press(dialog, "Save plan")
    expect(page.locator("[data-part=due]")).to_have_text(re.compile(r"\d+ \w+, \d\d:\d\d"))
