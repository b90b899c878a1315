"""What holds on every page."""

from playwright.sync_api import expect

from tests.web.ward import BLOCK_SOUND, MARKUP_NAME, card, press, rewrite_messages, visit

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


def test_axe_finds_nothing_on_a_phone_or_a_desk(axe_findings, browser, signed_in):
    door = browser.new_page()
    door.goto("/sign-in")
    found = axe_findings(door)
    page = signed_in("admin")
    found += axe_findings(page)
    press(page, "Chart overdue")
    found += axe_findings(page)
    for path in PAGES[1:]:
        found += axe_findings(visit(page, path))
    press(visit(page, "/beds/overdue"), "Skin check")
    found += axe_findings(page)
    visit(page, "/beds/overdue").get_by_role("link", name="Review the whole stay").click()
    page.wait_for_selector("#site-totals")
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
