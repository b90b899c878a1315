"""A refused HL7 message shows on the board until a nurse settles it."""

import pytest
from playwright.sync_api import expect

from tests.service.api.ward import Ward
from tests.service.integrations.adt import adt, answer_to
from tests.web.ward import card, press, visit


@pytest.fixture
def ward(tmp_path):
    with Ward(tmp_path, integrations={"hl7": {"enabled": True}}) as ward:
        yield ward


def test_a_nurse_applies_an_admission_once_she_has_freed_its_bed(open_page, ward):
    stay = ward.admit("a")
    answer_to(ward, adt("A01", 1, ("222", "<b>Two", "East^^a")))
    answer_to(ward, b"not HL7")
    page = open_page()
    rows, dialog = page.locator("#hl7-questions li"), page.locator("#settle")
    expect(rows).to_have_count(2)
    expect(rows.first).to_contain_text("a: Admission of <b>Two (222)")

    rows.first.get_by_role("button").click()
    dialog.get_by_role("button", name="apply it").click()
    expect(dialog.locator(".problem")).to_contain_text("has a patient")
    ward.post(f"stays/{stay['id']}/discharge")
    dialog.get_by_role("button", name="apply it").click()
    expect(card(page, "a")).to_contain_text("<b>Two")

    expect(rows).to_have_count(1)
    rows.get_by_role("button").click()
    expect(dialog.get_by_role("button", name="apply it")).to_be_hidden()
    dialog.get_by_role("button", name="Dismiss it").click()
    expect(page.locator("#hl7-questions")).to_be_hidden()


def test_a_nurse_is_asked_to_look_when_a_bed_that_was_not_left_is_given_away(open_page, ward):
    ward.lie("a", "supine")
    stay = ward.admit("a", "One", forbidden=["left"], fall_risk=True)
    ward.post(f"stays/{stay['id']}/discharge", keep_watching=True)
    answer_to(ward, adt("A01", 1, ("222", "Two", "East^^a")))
    page = open_page()
    row, dialog = page.locator("#hl7-questions li"), page.get_by_role("dialog")
    there = card(page, "a")
    expect(row).to_contain_text("a: Admission of Two (222). Look who is in the bed.")
    expect(row).to_contain_text("applied, but the last patient may not have left")
    expect(there).to_contain_text("One lies here")

    ward.lying["a"] = "left"
    expect(there).to_contain_text("Check now")
    expect(there).to_contain_text("One lies here")
    there.get_by_role("button", name="Chart").click()
    expect(dialog).to_contain_text("This is for Two. It is not for One, who was discharged")
    expect(dialog.locator("[data-posture=left]")).to_contain_text("Forbidden to One")

    bed_page = open_page("/beds/a")
    expect(bed_page.locator("#not-moved")).to_contain_text("One was discharged, but the mat still")
    press(bed_page, "The person in the bed is this patient")
    expect(bed_page.get_by_role("dialog")).to_contain_text("That seems to be One")
    ward.lying["a"] = "edge"
    expect(there).to_contain_text("Left by One")


@pytest.fixture
def in_doubt(ward):
    ward.lie("a", "supine")
    stay = ward.admit("a", "One", forbidden=["left"])
    ward.post(f"stays/{stay['id']}/discharge", keep_watching=True)
    answer_to(ward, adt("A01", 1, ("222", "Two", "East^^a")))
    for posture in ("empty", "supine"):
        ward.lie("a", posture)


def save(page, button):
    press(page, button)
    page.get_by_role("dialog").get_by_role("button", name="Save").click()


def test_a_nurse_says_wrongly_who_got_into_a_bed_and_takes_it_back(open_page, in_doubt):
    there, bed_page = card(open_page(), "a"), open_page("/beds/a")
    expect(there).to_contain_text("Is it One?")
    expect(bed_page.locator("#not-moved")).to_contain_text("One was discharged, but may have come")
    expect(bed_page.locator("#not-moved")).to_contain_text("their limits hold here: left")

    save(bed_page, "It is Two")
    expect(there).to_contain_text("Within plan")
    expect(bed_page.get_by_role("button", name="It is Two")).to_be_hidden()
    line = bed_page.get_by_role("row").filter(has_text="Confirmed as the person in a")
    line.get_by_role("button", name="Correct").click()
    bed_page.get_by_role("button", name="Strike it out", exact=True).click()
    expect(there).to_contain_text("Is it One?")

    save(bed_page, "It is One")
    expect(there).to_contain_text("One lies here")
    expect(bed_page.get_by_role("button", name="It is Two")).to_be_hidden()
    save(bed_page, "The person in the bed is this patient")
    expect(there).to_contain_text("Within plan")


def test_a_transfer_waits_on_the_board_until_it_is_said_who_is_there(open_page, ward, in_doubt):
    answer_to(ward, adt("A02", 2, ("222", "Two", "East^^b")))
    page = open_page()
    expect(
        page.locator("#hl7-questions li").filter(has_text="first say who is in it")
    ).to_be_visible()
    expect(card(page, "a")).to_contain_text("Is it One?")


def test_a_message_that_was_open_at_a_lock_comes_back_as_it_was(open_page, sign_in_as, ward):
    answer_to(ward, b"not HL7")
    page = open_page()
    dialog = page.get_by_role("dialog")
    press(page, "Settle")
    ward.leave_idle("Ana")
    expect(page.get_by_text("Locked.")).to_be_visible()

    sign_in_as("Ana")
    visit(page, "/")

    expect(dialog).to_contain_text("The page locked while this was open")
    assert "not applied:" in dialog.inner_text()
    expect(dialog.get_by_role("button", name="apply it")).to_be_hidden()
