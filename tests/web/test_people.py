"""The people page."""

import httpx2
from playwright.sync_api import expect

from tests.web.ward import PASSWORD, press, sign_in


def test_an_admin_adds_a_person_whose_open_page_ends_when_disabled(signed_in, chromium, ward):
    page = signed_in("admin", "/people")
    dialog, name = page.get_by_role("dialog"), "O'Neil <b>"

    press(page, "Add a person")
    dialog.get_by_label("Name").fill(name)
    dialog.get_by_label("First password").fill(PASSWORD)
    press(dialog, "Add")
    expect(page.get_by_role("row").filter(has_text=name)).to_contain_text("Nurse")

    with chromium.new_context(base_url=ward.url) as elsewhere:
        theirs = sign_in(elsewhere.new_page(), name)
        press(page, f"Edit: {name}")
        expect(dialog.get_by_label("Nurse")).to_be_checked()
        dialog.get_by_label("Disabled").check()
        press(dialog, "Save")
        expect(theirs.locator("#link-state")).to_contain_text("This screen was signed out")
        assert "Patient" not in theirs.content()


def test_a_token_is_shown_once_and_can_be_revoked(signed_in, ward):
    page = signed_in("admin", "/people")
    dialog = page.get_by_role("dialog")

    press(page, "Create a token")
    dialog.get_by_label("Name").fill("records")
    press(dialog, "Create")
    token = page.locator("#new-token[open] input").input_value()
    press(dialog, "Done")

    def status():
        headers = {"Authorization": f"Bearer {token}"}
        return httpx2.get(f"{ward.url}/api/v1/me", headers=headers).status_code

    assert status() == 200
    expect(page.get_by_role("rowheader", name="records")).to_be_visible()
    page.wait_for_selector("body[data-link=live]")
    press(page, "Revoke: records")
    press(dialog, "Revoke")
    expect(page.get_by_role("rowheader", name="records")).to_have_count(0)
    assert status() == 401
