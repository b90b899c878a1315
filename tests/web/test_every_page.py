"""What holds on every page."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.servers import unavailable
from tests.web.ward import BLOCK_SOUND, MARKUP_NAME, card, press, rewrite_messages, visit

AXE = Path(__file__).parents[2] / "web/node_modules/axe-core/axe.min.js"
LOOKS = (({"width": 360, "height": 740}, "dark"), ({"width": 1440, "height": 900}, "light"))
TOPIC = {"type": "mqtt", "place": "smartbed/m1/frames", "about": "1.0 messages a second"}
PAGES = (
    "/",
    "/beds/overdue",
    "/handover?bed=overdue",
    "/report",
    "/find",
    "/beds",
    "/mats",
    "/wall",
    "/people",
    "/audit",
    "/receivers",
    "/shift",
    "/account",
)


@pytest.fixture
def axe_findings(browser):
    if not AXE.exists():
        unavailable("axe-core is not installed: run `npm --prefix web install`")
    browser.add_init_script(path=AXE)

    def findings(page):
        found = []
        for size, scheme in LOOKS:
            page.set_viewport_size(size)
            page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
            report = page.evaluate("axe.run({resultTypes: ['violations']})")
            found += [
                (page.url, scheme, rule["id"], rule["nodes"][0]["html"])
                for rule in report["violations"]
            ]
            if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
                found.append((page.url, size, "it scrolls sideways"))
        return found

    return findings


def test_axe_finds_nothing_on_a_phone_or_a_desk(axe_findings, browser, signed_in):
    door = browser.new_page()
    door.goto("/sign-in")
    found = axe_findings(door)
    page = signed_in("admin")
    found += axe_findings(page)
    press(page, "Chart overdue")
    found += axe_findings(page)
    for path in (*PAGES[1:], "/mats/overdue/check"):
        found += axe_findings(visit(page, path))
    press(visit(page, "/beds/overdue"), "Skin check")
    found += axe_findings(page)
    visit(page, "/beds/overdue").get_by_role("link", name="Review the whole stay").click()
    page.wait_for_selector("#site-totals")
    found += axe_findings(page)
    page.route("**/senders?*", lambda route: route.fulfill(json={"items": [TOPIC], "problems": []}))
    visit(page, "/mats/add").get_by_label("I know which way").check()
    found += axe_findings(page)
    page.goto("/beds/missing")
    expect(page.get_by_role("heading")).to_have_text("Not found")
    found += axe_findings(page)

    assert not found, "\n".join(map(str, found))


def test_a_hung_server_shows_on_every_page_which_recovers_by_itself(browser, signed_in, ward):
    board = signed_in("admin")
    pages = [board, *(visit(browser.new_page(), path) for path in PAGES[1:])]
    [server] = ward.service.processes

    server.suspend()
    try:
        for page in pages:
            expect(page.locator("#link-state")).to_contain_text("Connection lost")
            assert page.title().startswith("Not live")
        expect(card(board, "markup")).to_contain_text("Last known: due at")
        expect(board.locator(".picture:not([data-stale])")).to_have_count(0)
        assert "Within plan" not in board.get_by_role("main").inner_text()
        expect(pages[1].locator("#pressure .mode")).to_contain_text("Not live")
    finally:
        server.resume()

    for page in pages:
        expect(page.locator("#link-state")).to_have_text("Live")
    expect(card(board, "markup")).to_contain_text("Within plan")


def test_the_services_problems_are_shown_until_they_end(signed_in):
    page = signed_in("viewer", None)
    problems = [{"code": "overloaded", "message": "The service is overloaded."}]

    def rewrite(message):
        if message["type"] == "status":
            message["problems"] = problems
        if message["type"] == "bed":
            message["monitored"] = False

    rewrite_messages(page, rewrite)
    visit(page, "/")

    expect(page.locator("#problems")).to_have_text("The service is overloaded.")
    expect(card(page, "markup")).to_contain_text("Not monitored")
    problems.clear()
    expect(page.locator("#problems li")).to_have_count(0)


def test_blocked_sound_is_said_until_a_tap_allows_it(signed_in):
    page = signed_in("viewer", None)
    page.add_init_script(BLOCK_SOUND)
    visit(page, "/account")

    expect(page.locator("#sound")).to_contain_text("Sound blocked")
    page.get_by_role("heading", level=1).click()
    expect(page.locator("#sound")).to_contain_text("Sound on")


def test_a_viewer_is_offered_no_action_and_a_name_stays_text(signed_in):
    page = signed_in("viewer", None)

    for path in ("/", "/beds/markup", "/handover"):
        main = visit(page, path).get_by_role("main")
        expect(main).to_contain_text(MARKUP_NAME)
        expect(main.locator("script, img")).to_have_count(0)
        expect(page.locator("dialog, [data-action], [data-part=act], .correct")).to_have_count(0)
        expect(page.get_by_role("link", name="Admin")).to_have_count(0)
        expect(page.locator(".simulated")).to_be_visible()
