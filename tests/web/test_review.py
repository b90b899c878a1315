"""Finding a patient, and the review of a stay."""

import re

from playwright.sync_api import expect

from tests.web.ward import press


def test_a_name_leads_to_each_sites_time_under_load_and_to_the_pictures(signed_in):
    page = signed_in("viewer", "/find")
    page.get_by_role("searchbox").fill("a PATIENT r-over")
    expect(page.locator("#results li")).to_have_count(1)
    page.get_by_role("link", name="Patient A").click()

    sacrum, hip = (
        page.locator("#site-totals tr").filter(has_text=s) for s in ("Sacrum", "Left hip")
    )
    expect(sacrum).to_contain_text(re.compile(r"Wound\s+2 h \d\d min"))
    hip.get_by_role("link").click()
    expect(page.get_by_role("link", name="Whole stay")).to_be_visible()
    expect(sacrum.locator("td").first).to_have_text(re.compile(r"^([01] min|\d+ s)$"))
    page.wait_for_selector("body[data-link=live]")
    page.get_by_role("slider").fill("360")
    expect(page.locator("#replay [role=status]")).to_contain_text("Left")
    press(page, "Later")
    expect(sacrum.locator("td").first).to_have_text(re.compile(r"^(5\d min|1 h( 0\d min)?)$"))
