"""Admitting, moving and discharging on the pages: late, wrongly, and then rightly."""

import re
import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from tests.support.waiting import wait_for
from tests.web.ward import card, press, visit


def ago(minutes):
    return datetime.now(UTC) - timedelta(minutes=minutes)


def minutes_since(text):
    return round((time.time() - datetime.fromisoformat(text).timestamp()) / 60)


def choose_time(dialog, words, label="When"):
    options = dialog.get_by_label(label).locator("option")
    dialog.get_by_label(label).select_option(
        label=options.filter(has_text=words).first.text_content()
    )


def log_line(page, text):
    return page.locator("#log tr").filter(has_text=text)


def who_is_where(ward):
    patients = {bed["id"]: bed["stay"]["patient"] for bed in ward.get("beds")["items"]}
    return {bed: patient["name"] for bed, patient in patients.items() if patient}


def test_each_entry_can_be_given_its_time_and_is_then_marked_late(open_page, ward):
    page = open_page("/beds/a")
    dialog = page.get_by_role("dialog")
    arrived = ago(190).astimezone(ZoneInfo("Europe/London"))

    press(page.get_by_role("main"), "Admit")
    dialog.get_by_label("Name").fill("Patient One")
    dialog.get_by_label("In this bed since").select_option(label="At another time…")
    dialog.get_by_label("Date and time").fill(f"{arrived:%Y-%m-%dT%H:%M}")
    press(dialog, "Admit")
    expect(log_line(page, "Admitted to a")).to_contain_text(f"{arrived:%H:%M} {arrived.day} ")
    stay = ward.get("beds/a")["stay"]["id"]

    press(page, "Chart")
    choose_time(dialog, "1 h 30 min ago")
    dialog.get_by_role("button", name="Turned to left side").click()
    press(page, "Transfer")
    dialog.get_by_label("To bed").select_option("b")
    choose_time(dialog, "45 min ago")
    press(dialog, "Transfer")
    expect(page.get_by_role("heading", level=1)).to_have_text("b Patient One")
    for entry in ("Admitted to a", "Turned to left side by", "Transferred from a to b"):
        expect(log_line(page, entry)).to_contain_text(re.compile("by Ana, entered .*Late", re.S))
    press(page, "Discharge")
    choose_time(dialog, "20 min ago")
    press(dialog, "Discharge")
    expect(dialog).to_be_hidden()

    moves = ward.get(f"stays/{stay}/moves")["items"]
    assert sorted(minutes_since(move["time"]) for move in moves)[:2] == [20, 45]
    [turn] = ward.get(f"stays/{stay}/charted")["items"]
    assert minutes_since(turn["time"]) == 90


def test_two_patients_swap_beds_and_a_star_follows_its_patient(open_page, admit, ward):
    admit("a", "Patient One")
    admit("b", "Patient Two")
    board = open_page()
    press(board, "My patient: a")
    expect(board.get_by_label("My patient: a")).to_have_attribute("aria-pressed", "true")
    visit(board, "/?mine=1")
    page = open_page("/beds/a")
    dialog = page.get_by_role("dialog")

    press(page, "Transfer")
    dialog.get_by_label("To bed").select_option(label="b · East · Patient Two")
    expect(dialog).to_contain_text("Patient Two is in b")
    dialog.get_by_label("the two swap beds").check()
    press(dialog, "Transfer")

    expect(log_line(page, "Swapped from a to b")).to_contain_text("by Ana")
    assert who_is_where(ward) == {"a": "Patient Two", "b": "Patient One"}
    expect(card(board, "b")).to_contain_text("Patient One")
    expect(board.locator(".card")).to_have_count(1)


@pytest.mark.parametrize(("moved", "why"), [("a", "has left bed a"), ("b", "was not in bed b")])
def test_a_swap_is_refused_once_either_patient_has_moved(open_page, admit, ward, moved, why):
    stays = {"a": admit("a", "Patient One"), "b": admit("b", "Patient Two")}
    ward.lie("c", "empty")
    page = open_page("/beds/a")
    dialog = page.get_by_role("dialog")
    press(page, "Transfer")
    dialog.get_by_label("To bed").select_option(label="b · East · Patient Two")
    dialog.get_by_label("the two swap beds").check()

    ward.post(f"stays/{stays[moved]['id']}/transfer", to_bed="c")
    ward.admit(moved, "Patient Three")
    before = who_is_where(ward)
    press(dialog, "Transfer")

    expect(dialog.get_by_role("alert")).to_contain_text(why)
    assert who_is_where(ward) == before
    press(visit(page, "/beds/c"), "Transfer")
    expect(dialog.get_by_text("tap Correct beside it")).to_be_visible()


def test_an_admission_shows_what_was_planned_while_its_form_was_open(open_page, ward):
    ward.lie("a", "supine")
    page = open_page("/beds/a")
    dialog = page.get_by_role("dialog")
    press(page.locator("#heading"), "Admit")
    dialog.get_by_label("Name").fill("Patient One")
    dialog.get_by_label("Yes: that time").check()

    nameless = ward.get("beds/a")["stay"]["id"]
    ward.nurse.put(f"/api/v1/stays/{nameless}/plan", json={"fall_risk": True}).raise_for_status()
    press(dialog, "Admit")
    expect(dialog.get_by_role("alert")).to_contain_text("Ticked “Fall risk")
    press(dialog, "Admit")

    expect(page.locator("#heading")).to_contain_text("Patient One")
    assert ward.get("beds/a")["stay"]["plan"]["fall_risk"]


def test_a_wrong_transfer_is_corrected_and_then_struck_out(open_page, admit, ward):
    stay = admit("a", "Patient One")
    ward.post(f"stays/{stay['id']}/transfer", to_bed="c")
    page = open_page("/beds/c")
    dialog, heading = page.get_by_role("dialog"), page.get_by_role("heading", level=1)

    press(log_line(page, "Transferred from a to c"), "Correct")
    dialog.get_by_label("To bed").select_option("d")
    press(dialog, "Save the correction")
    expect(heading).to_have_text("d Patient One")
    wrong = log_line(page, "Transferred from a to c")
    expect(wrong).to_contain_text(re.compile(r"by nurse token.*Corrected by Ana, \d", re.S))
    expect(wrong.locator("s")).to_be_visible()

    press(log_line(page, "Transferred from a to d"), "Correct")
    press(dialog, "It never happened: strike it out")
    press(dialog, "Strike it out")
    expect(heading).to_have_text("a Patient One")


def test_a_discharge_is_undone_from_the_bed_that_she_left(open_page, admit, ward):
    stay = admit("a", "Patient One", forbidden=["left"])
    page = open_page("/beds/a")
    dialog = page.get_by_role("dialog")

    press(page, "Discharge")
    press(dialog, "Discharge")
    expect(page.locator("#discharged")).to_contain_text("Patient One was discharged")
    # To discharge a body that is nobody's would only start its clock again, for good.
    expect(page.get_by_role("button", name="Discharge", exact=True)).to_be_hidden()
    press(page.locator("#discharged"), "Undo the discharge")
    press(dialog, "Undo the discharge")
    expect(page.locator("#plan [data-part=forbidden]")).to_have_text("Left")

    # Somebody who tries to admit her again is offered the same.
    ward.post(f"stays/{stay['id']}/discharge")
    press(visit(page, "/"), "Admit to a")
    press(dialog, "Undo the discharge")
    expect(dialog.get_by_role("heading")).to_have_text("Undo this discharge?")
    press(dialog, "Undo the discharge")
    expect(card(page, "a")).to_contain_text("Patient One")
    assert ward.get("beds/a")["stay"]["id"] == stay["id"]


def test_admitting_asks_about_the_body_in_the_bed_and_a_similar_number(open_page, admit, ward):
    ward.post("beds/a/admit", patient={"name": "Patient One", "record_number": "MRN-9"})
    ward.lie("b", "supine")
    page = open_page()
    dialog = page.get_by_role("dialog")

    press(page, "Admit to b")
    dialog.get_by_label("Name").fill("Patient Two")
    dialog.get_by_label("Record number").fill("mrn-9")
    expect(dialog).to_contain_text(re.compile(r"felt somebody in b since .* Is it this patient"))
    dialog.get_by_label("No: that is").check()
    press(dialog, "Admit")
    expect(dialog.get_by_role("alert")).to_contain_text("is this another patient?")
    assert who_is_where(ward) == {"a": "Patient One"}
    dialog.get_by_label("This is a different patient").check()
    press(dialog, "Admit")

    expect(card(page, "b")).to_contain_text("Patient Two")
    [move] = ward.get(f"stays/{ward.get('beds/b')['stay']['id']}/moves")["items"]
    assert move["same_body"] is False

    # That answer was a slip of the finger.
    expect(card(page, "b")).to_contain_text("Not seen in this bed yet")
    expect(visit(page, "/beds/b").locator("#pressure .mode")).to_have_text("No picture")
    press(log_line(page, "Admitted to b"), "Correct")
    expect(dialog.get_by_label("No: that is")).to_be_checked()
    page.keyboard.press("Escape")
    press(page, "The person in the bed is this patient")
    expect(dialog).to_contain_text("The mat has felt somebody since")
    press(dialog, "Save")
    expect(log_line(page, "a correction by Ana")).to_contain_text("The mat had felt this patient")
    expect(page.locator("#turn [data-part=position]")).to_have_text("Back")


def test_a_bed_whose_mat_went_with_its_patient_says_so_until_it_has_one(open_page, admit, ward):
    admit("a", "Patient One")
    page = open_page("/beds/a")
    dialog = page.get_by_role("dialog")

    press(page, "Transfer")
    dialog.get_by_label("To bed").select_option("d")
    dialog.get_by_label("The mat goes too").check()
    press(dialog, "Transfer")
    expect(log_line(page, "Transferred from a to d, with the mat")).to_be_visible()
    expect(page.locator("#pressure .mode")).to_have_text("Live")
    expect(card(visit(page, "/"), "a")).to_contain_text("No mat")

    press(visit(page, "/beds/a"), "Put a mat on this bed")
    dialog.get_by_label("Mat").select_option(label="Mat d · on no bed")
    press(dialog, "Save")
    expect(page.get_by_role("button", name="Put a mat on this bed")).to_be_hidden()
    assert ward.get("beds/a")["mat_id"] == "d"


def test_a_discharged_patient_is_found_and_brought_back_to_another_bed(open_page, admit, ward):
    stay = admit("a", "Patient One")
    ward.post(f"stays/{stay['id']}/discharge")
    ward.admit("a", "Patient Two")
    page = open_page("/find")
    dialog = page.get_by_role("dialog")

    page.get_by_role("link", name="Patient One").click()
    expect(log_line(page, "Discharged from a")).to_contain_text("by nurse token")
    page.wait_for_selector("body[data-link=live]")
    press(page, "Undo the discharge")
    press(dialog, "Undo the discharge")
    expect(dialog.get_by_role("alert")).to_contain_text("Bed a has a patient")
    dialog.get_by_label("To bed").select_option("c")
    press(dialog, "Undo the discharge")

    expect(log_line(page, "Transferred from a to c")).to_contain_text("a correction by Ana")
    assert who_is_where(ward) == {"a": "Patient Two", "c": "Patient One"}


def test_an_admission_to_the_wrong_bed_is_corrected_without_losing_the_clock(open_page, ward):
    ward.lie("b", "supine")
    due = datetime.fromisoformat(ward.get("beds/b")["turn_due_at"])
    ward.admit("a", "Patient One")
    page = open_page("/beds/a")
    dialog = page.get_by_role("dialog")

    press(log_line(page, "Admitted to a"), "Correct")
    dialog.get_by_label("To bed").select_option(label="b · East · somebody is in it")
    dialog.get_by_label("Yes: that time counts").check()
    expect(dialog.get_by_label("When")).not_to_have_value("")
    press(dialog, "Save the correction")

    expect(page.get_by_role("heading", level=1)).to_have_text("b Patient One")
    # The first frame stands for a time that can begin just before the bed's first stay.
    earlier_by = due - datetime.fromisoformat(ward.get("beds/b")["turn_due_at"])
    assert timedelta(0) <= earlier_by < timedelta(seconds=1)

    press(log_line(page, "Admitted to b"), "Correct")
    press(dialog, "It never happened: strike it out")
    press(dialog, "Strike it out")
    expect(page.get_by_role("heading", level=1)).not_to_contain_text("Patient One")
    assert (who_is_where(ward), ward.get("beds/b")["occupied"]) == ({}, True)


def test_a_discharge_names_the_alert_that_it_ends_and_so_does_the_log(open_page, admit, ward):
    stay = admit("a")["id"]
    page = open_page("/beds/a")
    dialog = page.get_by_role("dialog")
    ward.lying["a"] = "empty"
    expect(page.locator("#alerts")).to_contain_text("Look at the patient")

    press(page, "Discharge")
    expect(dialog).to_contain_text("Still open: Look at the patient")
    press(dialog, "Discharge")
    expect(dialog).to_be_hidden()

    log = visit(page, f"/stays/{stay}").locator("#log")
    expect(log).to_contain_text("Look at the patient: ended by the discharge")


def test_a_transfer_that_was_left_half_way_does_not_come_back_with_no_beds(open_page, admit):
    admit("a")
    page = open_page("/beds/a")
    press(page, "Transfer")
    page.get_by_role("dialog").get_by_label("To bed").select_option("b")

    visit(visit(page, "/"), "/beds/a")

    press(page.get_by_role("main"), "Transfer")
    expect(page.get_by_role("dialog").get_by_role("option", name="b · East")).to_be_attached()


def test_an_unnamed_body_whose_mat_is_taken_off_can_be_charted_until_discharged(open_page, ward):
    bed = {"id": "n1", "ward": "East"}
    ward.admin.post("/api/v1/beds", json=bed).raise_for_status()
    wait_for(lambda: ward.admin.put("/api/v1/beds/n1/mat", json={"mat": "a"}).is_success)
    ward.lying["a"] = "supine"
    wait_for(lambda: ward.get("beds/n1")["posture"] == "supine")
    ward.admin.put("/api/v1/beds/n1/mat", json={"mat": None}).raise_for_status()
    page = open_page("/beds/n1")

    expect(page.get_by_role("button", name="Chart", exact=True)).to_be_visible()
    assert "a turn clock is running" in ward.admin.delete("/api/v1/beds/n1").text
    press(page, "Discharge")
    press(page.get_by_role("dialog"), "Discharge")
    expect(page.get_by_role("button", name="Chart", exact=True)).to_be_hidden()
    ward.admin.delete("/api/v1/beds/n1").raise_for_status()


def test_the_old_bed_names_a_patient_who_has_not_moved_and_charts_for_them(open_page, admit, ward):
    ward.lie("b", "empty")
    stay = admit("a", "Patient One", forbidden=["left"], fall_risk=True)
    ward.post(f"stays/{stay['id']}/transfer", to_bed="b")
    board = open_page()
    for words in ("Probably Patient One", "Fall risk", "Has not left the bed"):
        expect(card(board, "a")).to_contain_text(words)

    press(board, "Chart a")
    dialog = board.get_by_role("dialog")
    expect(dialog.get_by_role("button", name="Turned to left")).to_contain_text("Forbidden")
    dialog.get_by_role("button", name="Turned to right side").click()
    expect(dialog).to_be_hidden()

    page = visit(board, "/beds/a")
    expect(page.get_by_role("heading", name="Skin and risk")).to_be_hidden()
    page.get_by_role("link", name="Open b").click()
    expect(log_line(page, "Turned to right side by")).to_be_visible()

    for posture in ("edge", "empty", "supine"):
        ward.lie("a", posture)
    press(visit(page, "/beds/a"), "Chart")
    expect(page.get_by_role("dialog")).to_contain_text("For Patient One, who may lie here, use b.")


def test_after_an_early_swap_each_bed_says_who_lies_in_it(open_page, admit, ward):
    stay, _ = admit("a", "Patient One", fall_risk=True), admit("b", "Patient Two")
    ward.post(f"stays/{stay['id']}/transfer", to_bed="b", swap=True)
    board = open_page()
    for words in ("Patient One lies here", "Patient Two", "Still in b"):
        expect(card(board, "a")).to_contain_text(words)

    press(board, "Chart a")
    note = "This is for Patient Two, who still lies in b. For Patient One, who may lie here, use b."
    expect(board.get_by_role("dialog")).to_contain_text(note)
    board.keyboard.press("Escape")

    ward.lying["a"] = "edge"
    for words in ("Bed exit", "Left by Patient One"):
        expect(card(board, "a")).to_contain_text(words)


def test_admitting_keeps_what_was_planned_for_the_newcomer_alone(open_page, admit, ward):
    stay = admit("a", "Patient One", forbidden=["left"])
    ward.post(f"stays/{stay['id']}/discharge", keep_watching=True)
    page = open_page("/beds/a")
    dialog = page.get_by_role("dialog")
    press(page, "Edit plan")
    dialog.get_by_label("Fall risk").check()
    press(dialog, "Save plan")
    expect(page.locator("#plan")).to_contain_text("leaving the bed sounds an alarm")

    press(page.locator("#heading"), "Admit")
    dialog.get_by_label("Name").fill("Patient Two")
    dialog.get_by_label("No: that is").check()
    press(dialog, "Admit")

    expect(page.locator("#heading")).to_contain_text("Patient Two")
    plan = ward.get("beds/a")["stay"]["plan"]
    assert (plan["fall_risk"], plan["forbidden"]) == (True, [])


def test_a_plan_for_the_next_body_does_not_bring_back_a_long_interval(open_page, admit, ward):
    stay = admit("a", "Patient One", turn_every_s=4 * 3600)
    ward.post(f"stays/{stay['id']}/discharge", keep_watching=True)
    for posture in ("edge", "empty", "supine"):
        ward.lie("a", posture)
    page = open_page("/beds/a")
    press(page, "Edit plan")
    page.get_by_role("dialog").get_by_label("Fall risk").check()
    press(page.get_by_role("dialog"), "Save plan")

    expect(page.locator("#plan")).to_contain_text("leaving the bed sounds an alarm")
    assert ward.get("beds/a")["turn_every_s"] == 2 * 3600
