"""Signing in and out on a browser that nurses share."""

import logging
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.service.api.provider import CLIENT
from tests.service.api.ward import PASSWORD, Ward, ok, sign_in
from tests.support.servers import Server, program, unavailable
from tests.support.waiting import free_port, wait_for
from tests.web.ward import press, sign_out


class IndependentProvider(Server):
    def __init__(self, callback):
        super().__init__()
        self.callback = callback
        self.issuer = f"http://localhost:{self.port}"

    def command(self):
        if not (Path(__file__).parents[2] / "web/node_modules/oidc-provider").exists():
            unavailable("oidc-provider is not installed: run `npm --prefix web install`")
        script = Path(__file__).with_name("oidc_provider.mjs")
        return [program("node"), script, str(self.port), self.callback]


@pytest.fixture(scope="module")
def ward(tmp_path_factory):
    with Ward(tmp_path_factory.mktemp("ward"), stages=()) as ward:
        for name in ("First", "Second"):
            ward.add_user(name)
        ward.admit("a", "Named patient")
        yield ward


def opened(browser, path):
    page = browser.new_page()
    page.set_viewport_size({"width": 400, "height": 700})  # Drawing is most of these tests' time.
    page.emulate_media(reduced_motion="reduce")
    page.goto(path)
    return page


@pytest.fixture(scope="module")
def admins_cookies(ward):
    cookies = ward.signed_in("Lead", "admin").cookies
    return [{"name": name, "value": value, "url": ward.url} for name, value in cookies.items()]


@pytest.fixture
def as_admin(browser, admins_cookies):
    browser.add_cookies(admins_cookies)
    return lambda path: expect_signed_in(opened(browser, path), "Lead")


def enter(page, name):
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")
    return expect_signed_in(page, name)


def expect_signed_in(page, name):
    expect(page.get_by_role("button", name=f"Account: {name}")).to_be_visible()
    page.wait_for_selector("body[data-link=live]")
    return page


def test_the_provider_asks_each_nurse_who_she_is_and_signing_out_ends_its_sign_in(
    browser, tmp_path
):
    port = free_port()
    with IndependentProvider(f"http://127.0.0.1:{port}/sign-in/sso/callback") as provider:
        oidc = {"issuer": provider.issuer, "roles": {"ward-staff": "nurse"}, **CLIENT}
        with Ward(tmp_path, stages=(), server={"port": port, "oidc": oidc}) as ward:

            def sign_on(name):
                page.get_by_role("link", name="hospital account").click()
                page.get_by_label("Who are you?").fill(name)
                page.keyboard.press("Enter")
                expect_signed_in(page, name)

            def provider_remembers():
                return any(cookie["name"] == "_session" for cookie in browser.cookies())

            page = opened(browser, f"{ward.url}/account")
            sign_on("First")
            # She walks away, and is still signed in at the provider when the next nurse comes.
            browser.clear_cookies(name="smartbed_session")
            page.reload()
            assert provider_remembers()
            sign_on("Second")

            sign_out(page)
            press(page, "Sign out everywhere")
            expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
            assert not provider_remembers()
            sign_on("First")
            page.close()


def test_the_second_of_two_tabs_signs_in_and_back_shows_no_form(browser):
    one, other = opened(browser, "/account"), opened(browser, "/account")
    enter(one, "First").close()
    enter(other, "Second")
    assert browser.request.get("/api/v1/me").json()["name"] == "Second"
    other.go_back()
    expect_signed_in(other, "Second")


def test_signing_out_holds_while_offline(browser, ward):
    page = enter(opened(browser, "/"), "First")
    expect(page.get_by_role("main")).to_contain_text("Named patient")
    copy = ward.client()
    copy.cookies.update({cookie["name"]: cookie["value"] for cookie in browser.cookies()})
    browser.set_offline(True)
    sign_out(page)
    expect(page.get_by_role("alert")).to_contain_text("You are signed out")
    assert "Named patient" not in page.inner_text("body")
    page.close()

    browser.set_offline(False)
    expect(opened(browser, "/").get_by_role("heading", name="Sign in")).to_be_visible()
    assert copy.get("/api/v1/me").status_code == 401
    enter(browser.pages[0], "Second")


def test_an_admin_sees_a_lockout_which_a_new_password_ends(as_admin, ward):
    ward.add_user("Forgetful")
    statuses = [sign_in(ward.client(), "Forgetful", "a guess").status_code for _ in range(6)]
    assert statuses == [401] * 5 + [429]
    page = as_admin("/people")
    row = page.get_by_role("row").filter(has_text="Forgetful")
    expect(row).to_contain_text("Locked out until")
    press(page, "Set password: Forgetful")
    page.get_by_role("dialog").get_by_label("New password").fill("a password to remember")
    press(page.get_by_role("dialog"), "Set password")
    expect(row).not_to_contain_text("Locked out")
    assert sign_in(ward.client(), "Forgetful", "a password to remember").status_code == 303


def test_a_renamed_user_stays_signed_in_and_charts_under_the_new_name(as_admin, ward):
    hers = ward.signed_in("Old name")
    page = as_admin("/people")
    dialog = page.get_by_role("dialog")
    press(page, "Edit: Old name")
    dialog.get_by_label("Name").fill("first")
    press(dialog, "Save")
    expect(dialog.get_by_role("alert")).to_contain_text("already a user named first")
    dialog.get_by_label("Name").fill("New name")
    press(dialog, "Save")
    expect(page.get_by_role("rowheader", name="New name")).to_be_visible()

    path = f"/api/v1/stays/{ward.get('beds/a')['stay']['id']}/charted"
    namesake = ward.client(ward.token("nurse", "New name"))
    authors = [ok(each.post(path, json={"kind": "refused"}))["by"] for each in (hers, namesake)]
    assert authors == ["New name", "New name (API token)"]
    page.goto("/handover?bed=a")
    expect(page.get_by_role("main")).to_contain_text("New name (API token)")


def test_a_double_click_makes_the_first_admin(browser, tmp_path, caplog):
    with caplog.at_level(logging.WARNING), Ward(tmp_path, stages=()) as ward:
        page = opened(browser, re.search(r"http\S+code=\S+", caplog.text)[0])
        page.get_by_label("Name").fill("Lead")
        for field in page.get_by_label("Password").all():
            field.fill(PASSWORD)
        # The browser drops the first click's answer when the second click comes.
        first = ward.client()
        first.cookies.update({cookie["name"]: cookie["value"] for cookie in browser.cookies()})
        form = page.evaluate("Object.fromEntries(new FormData(document.forms[0]))")
        assert first.post("/sign-in/setup", data=form).status_code == 303
        press(page, "Create and sign in")
        expect_signed_in(page, "Lead")
        page.close()


def test_the_api_reference_locks_and_a_sign_in_page_left_alone_goes_back(browser, ward):
    page = enter(opened(browser, "/account"), "First")
    page.clock.install()
    page.goto("/docs")
    expect(page.get_by_role("heading", name="smartbed")).to_be_visible()
    ward.leave_idle("First")
    wait_for(lambda: page.clock.fast_forward(5000) or "/wall" in page.url)

    page.goto("/sign-in?next=/handover")
    expect(page.get_by_role("link", name="Back to the alerts")).to_be_visible()
    page.clock.fast_forward(21_000)
    page.wait_for_url("**/wall?next=%2Fhandover")


def test_the_audit_log_is_filtered_by_a_name_that_no_url_holds(as_admin, ward):
    ward.admit("b", "Another")
    page = as_admin("/audit")
    page.get_by_label("Patient").fill("nobody")
    press(page, "Filter")
    expect(page.get_by_role("main").get_by_role("alert")).to_contain_text("No patient has that")
    page.get_by_label("Patient").fill("NAMED")
    press(page, "Filter")
    expect(page.get_by_role("link", name="Named patient")).to_be_visible()
    expect(page.get_by_role("row").filter(has_text="Admit")).to_have_count(1)
    assert "named" not in page.url.lower()


def test_an_old_people_page_does_not_enable_a_leaver(as_admin, ward):
    path = f"/api/v1/users/{ward.add_user('Leaver').id}"
    page = as_admin("/people")
    ok(ward.admin.patch(path, json={"disabled": True}))
    dialog = page.get_by_role("dialog")
    press(page, "Edit: Leaver")
    dialog.get_by_label("Viewer").check()
    press(dialog, "Save")
    expect(dialog.get_by_role("alert")).to_contain_text("Disabled")
    press(dialog, "Save")
    expect(page.get_by_role("row").filter(has_text="Leaver")).to_contain_text("Viewer Disabled")


def test_a_nurse_who_is_kept_to_her_ward_opens_another_in_an_emergency(as_admin, browser, ward):
    ward.add_user("Of the West")
    page = as_admin("/people")
    dialog = page.get_by_role("dialog")
    press(page, "Edit: Of the West")
    dialog.get_by_label("West", exact=True).check()
    press(dialog, "Save")
    expect(page.get_by_role("cell", name="Nurse West")).to_be_visible()
    browser.clear_cookies()
    page.goto("/")

    expect(enter(page, "Of the West").locator(".card")).to_have_count(1)
    ward.admit("d")
    page.goto("/beds/d")
    press(page, "Transfer")
    dialog.get_by_label("To bed").select_option("c")
    press(dialog, "Transfer")
    expect(page.locator("#toasts")).to_contain_text("now on another ward")
    page.goto("/beds/a")
    page.get_by_role("link", name="Open East in an emergency").click()
    dialog.get_by_label("Reason").fill("Crash call")
    page.keyboard.press("Enter")
    expect(page.get_by_role("main")).to_contain_text("Named patient")
    expect(page.get_by_role("main")).to_contain_text("East is open to you in an emergency until")
    page.goto("/beds/a")
    other = opened(browser, "/account")
    other.wait_for_selector("body[data-link=live]")
    press(other, "Close the other wards")
    press(other, "Close them")
    expect(page.locator(".card")).to_have_attribute("data-bed", "d")
