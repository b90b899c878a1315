"""A nurse's shift in a real browser, against the real pipeline."""

from playwright.sync_api import expect

from smartbed_core.pose import Posture
from tests.web.ward import card, press, visit


def admit(page, name, record_number, every):
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Name").fill(name)
    dialog.get_by_label("Record number").fill(record_number)
    if (same_body := dialog.get_by_label("Yes: that time counts")).is_visible():
        same_body.check()
    dialog.get_by_label("Turn every").select_option(label=every)
    return dialog


def test_a_shift_from_admission_to_the_next_occupant(signed_in, ward):
    page = signed_in("nurse")
    dialog, log = page.get_by_role("dialog"), page.locator("#log")

    press(page, "Admit to first")
    admit(page, "Patient One", "R-overdue", "3 s")
    dialog.get_by_label("Risk scale").fill("Braden")
    dialog.get_by_label("Risk total").fill("12")
    dialog.get_by_label("Front").check()
    dialog.get_by_text("Existing wounds").click()
    dialog.get_by_label("Left heel").check()
    press(dialog, "Admit")
    # That record number is in another bed. The server says so, and nothing typed is lost.
    expect(dialog.get_by_role("alert")).to_contain_text("overdue")
    dialog.get_by_label("Record number").fill("R-1001")
    press(dialog, "Admit")
    expect(card(page, "first")).to_contain_text("Patient One")

    ward.lay("first", Posture.SUPINE)
    press(page, "Acknowledge first: Turn overdue")
    expect(card(page, "first").locator(".status")).to_have_attribute("data-state", "acknowledged")

    press(page, "Chart first")
    press(dialog, "Skin checked")
    expect(page.locator("#toasts")).to_contain_text("Charted “Skin checked”")

    card(page, "first").get_by_role("link").click()
    expect(page.locator("#alerts")).to_contain_text("acknowledged by nurse")
    expect(page.locator("#skin")).to_contain_text("Braden 12")
    expect(page.locator("[data-site=left_heel]").get_by_text("Wound")).to_be_visible()
    expect(log).to_contain_text("Skin checked by nurse")

    press(log.get_by_role("row").filter(has_text="Skin checked"), "Correct")
    dialog.get_by_label("Note").fill("Wrong button")
    press(dialog, "Refused")
    expect(log.locator("s")).to_have_text("Skin checked")
    expect(log).to_contain_text("Wrong button")

    ward.lay("first", Posture.LEFT)
    expect(log.get_by_role("row").filter(has_text="Turned to left side")).to_contain_text("Sensed")

    press(page, "Pause")
    dialog.get_by_label("Procedure").check()
    press(dialog, "Pause alerts")
    expect(page.locator("#paused")).to_contain_text("Procedure: alerts paused until")
    press(page, "Resume")
    expect(page.locator("#paused")).to_be_hidden()

    press(page, "Transfer")
    dialog.get_by_label("To bed").select_option("second")
    press(dialog, "Transfer")
    ward.lay("first", Posture.EMPTY)
    expect(page.get_by_role("heading", level=1)).to_have_text("second Patient One")
    expect(log).to_contain_text("Wrong button")

    page.get_by_role("main").get_by_role("link", name="Handover").click()
    page.wait_for_selector("body[data-link=live]")
    page.evaluate("() => { window.print = () => { document.body.dataset.printed = 'yes' } }")
    press(page, "Print")
    expect(page.locator("body")).to_have_attribute("data-printed", "yes")
    page.emulate_media(media="print")
    for text in ("Patient One", "Turned to left side", "Procedure", "Received by"):
        expect(page.get_by_role("article")).to_contain_text(text, use_inner_text=True)
    expect(page.get_by_role("navigation", name="Pages")).to_be_hidden()
    page.emulate_media(media="screen")

    visit(page, "/beds/second")
    press(page, "Discharge")
    press(dialog, "Discharge")
    press(page.get_by_role("main"), "Admit")
    press(admit(page, "Patient Two", "R-1002", "4 h"), "Admit")
    expect(page.get_by_role("heading", level=1)).to_have_text("second Patient Two")
    page.wait_for_selector("#timeline .plot")
    for path in (None, "/handover?bed=second"):
        if path:
            visit(page, path)
        everything = page.get_by_role("main").text_content()
        for trace in ("Patient One", "R-1001", "Braden", "Wrong button", "Turned to", "Procedure"):
            assert trace not in everything
    assert ward.service.get("beds/second")["stay"]["plan"]["wounds"] == []
