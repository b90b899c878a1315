"""The cues after a turn and about the bed, and charting skin, wounds and risk."""

import re

from playwright.sync_api import expect

from tests.support.waiting import wait_for
from tests.web.ward import card, press, visit


def test_the_card_and_the_bed_say_to_tilt_further_until_the_sacrum_is_free(open_page, admit, ward):
    admit("a")
    board, page = open_page(), open_page("/beds/a")
    ward.details["a"] = {"loaded": ["sacrum"], "roll_deg": 20}
    ward.lie("a", "left")

    cue = "Sacrum still loaded: tilt further"
    expect(card(board, "a")).to_contain_text(cue)
    expect(page.get_by_text(cue)).to_be_visible()
    press(board, "Chart a")
    board.get_by_role("button", name="Turned to left side").click()
    expect(page.locator("#turn")).to_contain_text("by staff")

    ward.details["a"] = {"roll_deg": 35}
    expect(card(board, "a")).to_contain_text("Within plan")
    expect(page.get_by_text(cue)).to_be_hidden()
    expect(page.locator("#log")).to_contain_text("by staff · about 35°")


def test_a_plan_limits_the_bed_head_and_a_slide_is_cued(open_page, admit, ward):
    ward.details["a"] = {"bed_head_deg": 50}
    admit("a")
    page = open_page("/beds/a")
    press(page, "Edit plan")
    page.get_by_role("dialog").get_by_label("Bed head at most").fill("30")
    press(page, "Save plan")

    expect(page.locator("#plan")).to_contain_text("At most 30°")
    expect(page.locator("[data-cue=head_too_high]")).to_contain_text("about 50° by the mat")
    ward.details["a"] = {"bed_head_deg": 50, "down_cells": 5}
    expect(page.locator("[data-cue=slid]")).to_contain_text("By about 13 cm")
    expect(page.locator("#log")).to_contain_text(re.compile("Slid down.*above the plan", re.S))
    expect(visit(page, "/handover?bed=a").get_by_role("article")).to_contain_text("at most 30°")


def test_the_review_and_the_handover_say_when_the_head_was_not_read(open_page, ward):
    ward.details["a"] = {"bed_head_deg": 0}
    ward.lie("a", "left")
    stay = ward.admit("a", head_least_deg=30)
    shear = open_page(f"/stays/{stay['id']}").locator("#shear")
    expect(shear).to_contain_text("read the bed's head for 0 min")
    expect(shear).not_to_contain_text("no lasting breach")
    expect(open_page("/handover?bed=a").get_by_role("article")).to_contain_text("cannot tell")


def test_back_shows_the_dates_of_the_figures(open_page):
    page = open_page("/report")
    first_day = page.get_by_label("First day")
    shown = first_day.input_value()
    first_day.fill(page.get_by_label("Last day").input_value())
    with page.expect_navigation():
        press(page, "Show")
    page.go_back()
    expect(first_day).to_have_value(shown)


def test_skin_wounds_and_risk_are_charted_and_corrected(open_page, admit, ward):
    admit("a", risk_scale="Braden", risk_score=15)
    page = open_page("/beds/a")
    dialog, skin, log = page.get_by_role("dialog"), page.locator("#skin"), page.locator("#log")

    press(page, "Chart")
    press(dialog, "Skin findings…")
    dialog.get_by_label("Left heel").select_option("Red, does not blanch")
    press(dialog, "The rest of these eight are normal")
    press(dialog, "Save")
    expect(skin).to_contain_text("Left heel: red, does not blanch")
    expect(log).to_contain_text("Normal: sacrum,")

    press(page, "Add a wound")
    dialog.get_by_label("Site").select_option("Right heel")
    dialog.locator("[name='wound.stage']").select_option("Stage 1")
    dialog.get_by_label("No: it is new").check()
    press(dialog, "Save")
    press(skin, "Correct the wound: Right heel")
    dialog.get_by_label("Site").select_option("Left heel")
    press(dialog, "Save the correction")
    press(skin, "Update the wound: Left heel")
    expect(dialog.get_by_role("option", name="Right heel")).to_be_disabled()
    dialog.locator("[name='wound.stage']").select_option("Stage 2")
    press(dialog, "Save")
    expect(skin.locator(".wound-list li")).to_have_text(
        [re.compile("Left heel, stage 2.*new", re.S)]
    )
    expect(page.locator("[data-site=left_heel]").get_by_text("Wound")).to_be_visible()

    press(page, "Score risk")
    dialog.get_by_label("Total").fill("99")
    press(dialog, "Save")
    expect(dialog.get_by_role("alert")).to_contain_text("Braden total is from 6 to 23")
    dialog.get_by_label("Total").fill("12")
    press(dialog, "Save")
    expect(skin).to_contain_text(re.compile("Braden 12.*Braden 15.*risen.*Due again", re.S))
    press(log.get_by_role("row").filter(has_text="Braden 12"), "Correct")
    press(dialog, "It never happened: strike it out")
    press(dialog, "Strike it out")
    expect(skin).not_to_contain_text("Braden 12")


def test_the_time_and_note_of_chart_go_on_to_the_next_dialog_with_their_year(open_page, admit):
    admit("a")
    page = open_page("/beds/a")
    dialog = page.get_by_role("dialog")
    press(page, "Chart")
    dialog.get_by_label("When").select_option(label="At another time…")
    dialog.get_by_label("Date and time").fill("2020-01-03T01:00")
    dialog.get_by_label("Note").fill("Seen at the wash")

    press(dialog, "Risk score…")

    expect(dialog.get_by_label("Scale")).to_be_visible()
    expect(dialog.get_by_label("Note")).to_have_value("Seen at the wash")
    expect(dialog.get_by_label("When").locator(":checked")).to_have_text("3 Jan 2020, 01:00")


def test_the_handover_gives_a_loaded_wound_first(open_page, admit, ward):
    ward.details["a"] = {"loaded": ["occiput", "left_elbow", "right_elbow", "left_heel"]}
    admit("a", wounds=["left_heel"])
    wait_for(lambda: ward.get("beds/a")["sites"])
    expect(open_page("/handover").locator(".together").first).to_contain_text("Left heel (wound)")
