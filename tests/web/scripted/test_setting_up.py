"""Setting up wards and beds in the browser."""

from playwright.sync_api import expect

from smartbed_service.api.schemas.registry import RulesIn
from tests.support.waiting import wait_for
from tests.web.ward import press, save, visit


def test_an_admin_adds_a_bed_and_gives_its_ward_a_night_rule(admin_page, ward):
    page = admin_page("/beds")
    dialog = page.get_by_role("dialog")

    press(page, "Add a bed")
    dialog.get_by_label("Name or number").fill("n1")
    dialog.get_by_role("combobox", name="Ward").fill("North/2")
    save(page, "Add")
    ward.admin.put("/api/v1/wards/North/2/rules", json={"relief_after_s": 600}).raise_for_status()
    press(visit(page, "/beds"), "Rules: North/2")
    dialog.get_by_label("Another interval at night").check()
    dialog.get_by_label("At night, every").select_option(label="4 h")
    page.reload()
    expect(dialog).to_contain_text("The page was left while this was open")
    save(page, "Save")

    expect(page.get_by_role("main")).to_contain_text("every 4 h from 22:00 to 06:00 Europe/London")
    assert ward.get("wards/North/2/rules")["items"][-1]["rules"]["relief_after_s"] == 600
    page.get_by_text("Changes", exact=True).click()
    expect(page.get_by_role("main")).to_contain_text("by Admin: relief 10 min; turns 4 h from")

    press(page, "Rules: North/2")
    fields = dialog.locator("[name]").evaluate_all("all => all.map(field => field.name)")
    assert {name.partition(".")[0] for name in fields} == set(RulesIn.model_fields)
    ward.admin.put("/api/v1/wards/North/2/rules", json={}).raise_for_status()
    press(dialog, "Save")
    expect(dialog).to_contain_text("your change was not saved")


def test_a_tab_whose_ward_is_renamed_gets_every_ward_and_is_told(open_page, ward):
    ward.admin.post("/api/v1/beds", json={"id": "n1", "ward": "Nrth"}).raise_for_status()
    page = open_page("/?ward=Nrth")
    ward.admin.patch("/api/v1/wards/Nrth", json={"name": "North"}).raise_for_status()

    for name in ("Handover", "Report"):
        page.get_by_role("link", name=name, exact=True).click()
        expect(page.get_by_role("link", name="All wards")).to_have_attribute("aria-current", "true")
        expect(page.locator("#problems")).to_contain_text("Nrth")
    assert ward.admin.get("/api/v1/beds", params={"ward": "Nrth"}).status_code == 404


def test_her_own_ward_sounds_on_while_another_is_open_in_an_emergency(
    browser, sign_in_as, admit, ward
):
    admit("d", fall_risk=True)
    ward.add_user("Wes", wards=("West",))
    sign_in_as("Wes")
    page = visit(browser.new_page(), "/account?emergency")
    page.get_by_label("Reason").fill("Crash call")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("East")

    ward.lying["d"] = "empty"

    expect(page.locator("#alert-count b")).to_have_text("d")
    expect(visit(page, "/mats").locator("#alert-count b")).to_have_text("d")


def test_a_refused_edit_of_the_settings_file_is_shown_to_an_admin(ward):
    ward.table["beds"][0]["mat"]["seen_from"] = "beside"
    ward.write_settings()

    for page in ("/beds", "/mats"):
        wait_for(lambda page=page: "bed a: mat.seen_from" in ward.admin.get(page).text)
        assert "was refused" not in ward.nurse.get(page).text
