"""Setting up wards, beds and mats in the browser."""

from playwright.sync_api import expect

from tests.support.waiting import wait_for
from tests.web.ward import press, visit


def save(page, button):
    with page.expect_event("load"):
        press(page.get_by_role("dialog"), button)
    page.wait_for_selector("body[data-link=live]")


def test_an_admin_sets_up_a_bed_with_a_mat_and_a_night_rule(browser, sign_in_as, ward):
    ward.add_user("Admin", "admin")
    sign_in_as("Admin")
    page = visit(browser.new_page(), "/beds")
    dialog = page.get_by_role("dialog")

    press(page, "Add a bed")
    dialog.get_by_label("Name or number").fill("n1")
    dialog.get_by_label("Ward").fill("North/2")
    save(page, "Add")
    press(page, "Add a mat")
    dialog.get_by_label("Name or number").fill("m1")
    dialog.get_by_label("Topic").fill("mats/m1")
    dialog.get_by_label("Below").check()
    save(page, "Add")
    press(page, "Edit: Mat m1")
    dialog.get_by_label("Above").check()
    save(page, "Save")
    press(page, "Change mat: n1")
    dialog.get_by_role("combobox").select_option("m1")
    save(page, "Save")
    ward.lying["m1"] = "left"

    ward.admin.put("/api/v1/wards/North/2/rules", json={"relief_after_s": 600}).raise_for_status()
    press(visit(page, "/beds"), "Rules: North/2")
    dialog.get_by_label("Another interval at night").check()
    dialog.get_by_label("At night, every").select_option(label="4 h")
    save(page, "Save")
    expect(page.get_by_role("main")).to_contain_text("every 4 h from 22:00 to 06:00 Europe/London")

    assert ward.get("wards/North/2/rules")["items"][-1]["rules"]["relief_after_s"] == 600
    [mat] = (mat for mat in ward.get("mats")["items"] if mat["id"] == "m1")
    assert (mat["bed"], mat["seen_from"], mat["source"]["topic"]) == ("n1", "above", "mats/m1")
    expect(visit(page, "/beds/n1").locator("#pressure .mode")).to_have_text("Live")


def test_a_nurse_takes_a_mat_off_and_can_set_nothing_up(open_page, ward):
    page = open_page("/beds")
    expect(page.get_by_role("button", name="Add a")).to_have_count(0)

    press(page, "Change mat: a")
    page.get_by_role("dialog").get_by_role("combobox").select_option("")
    save(page, "Save")

    assert ward.get("beds/a")["status"] == "no_mat"


def test_a_refused_edit_of_the_settings_file_is_shown_to_an_admin(ward):
    ward.table["beds"][0]["mat"]["seen_from"] = "beside"
    ward.write_settings()

    wait_for(lambda: "was refused" in ward.admin.get("/beds").text)
    assert "was refused" not in ward.nurse.get("/beds").text
