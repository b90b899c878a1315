"""A hospital is set up in the browser, and no file is edited."""

import json
import time
from datetime import UTC, datetime, timedelta

import numpy as np
from playwright.sync_api import expect
from websockets.sync.client import connect

from tests.service.api.ward import PASSWORD, messages
from tests.support.mats import Mats, lying, publisher
from tests.web.ward import card, press, save, visit


def add_bed(page, button, bed, ward):
    press(page, button)
    page.get_by_role("dialog").get_by_label("Name or number").fill(bed)
    page.get_by_role("dialog").get_by_role("combobox", name="Ward").fill(ward)
    save(page, "Add")


def add_mat(page, mat, side, bed):
    page.get_by_label(f"smartbed/{mat}/frames").check()
    expect(page.locator("#probe canvas")).to_be_visible()
    page.get_by_label(f"lying on their {side} side").check()
    expect(page.locator("#probe")).to_have_attribute("data-state", "found")
    page.get_by_label("Name or number").fill(mat)
    page.get_by_label("It lies on").select_option(bed)
    press(page, "Add the mat")
    expect(page.locator("#pressure .mode")).to_have_text("Live")


def stamped(frames, times_ms):
    """Messages whose times, which are noted, tell each frame from every other."""
    while True:
        for frame in frames:
            times_ms.append(round(time.time() * 1000))
            yield json.dumps({"pressure": frame.ravel().tolist(), "time": times_ms[-1]})


def test_the_first_admin_gets_from_no_file_to_a_night_rules_alert(
    browser, ward, mosquitto, tmp_path
):
    # This mat lies face down, so it would show a patient on the left as on the right.
    np.save(recording := tmp_path / "night.npy", lying("left")[..., ::-1])
    ward.start("replay", recording, "--topic", "smartbed/m1/frames", "--speed", "4", "--loop")
    page, sent_ms = browser.new_page(), []
    dialog = page.get_by_role("dialog")

    page.goto(ward.link)
    page.get_by_label("Name").fill("Ward lead")
    for field in page.locator("[type=password]").all():
        field.fill(PASSWORD)
    press(page, "Create and sign in")
    page.wait_for_selector("body[data-link=live]")
    add_bed(page, "Add the first bed", "s1", "South")

    with publisher(mosquitto) as publish, Mats(publish) as mats:
        mats.play("m2", stamped(lying("right"), sent_ms))
        page.get_by_role("link", name="Add the first mat").click()
        add_mat(page, "m2", "right", "s1")
        cookie = "; ".join(f"{each['name']}={each['value']}" for each in browser.cookies())
        address = f"{ward.url.replace('http', 'ws')}/api/v1/live?beds=s1"
        with connect(address, additional_headers={"Cookie": cookie}, max_queue=None) as other_bed:
            began_ms = time.time() * 1000

            press(visit(page, "/beds"), "Add a ward")
            dialog.get_by_label("Name").fill("North")
            save(page, "Add")
            for bed in ("n1", "n2"):
                add_bed(page, "Add a bed", bed, "North")
            add_mat(visit(page, "/mats/add"), "m1", "left", "n1")

            press(page, "Admit")
            dialog.get_by_label("Name", exact=True).fill("Patient One")
            if (same_body := dialog.get_by_label("Yes: that time counts")).is_visible():
                same_body.check()
            press(dialog, "Admit")
            press(page, "Transfer")
            dialog.get_by_label("To bed").select_option("n2")
            dialog.get_by_label("The mat goes too").check()
            press(dialog, "Transfer")
            expect(page.get_by_role("heading", level=1)).to_have_text("n2 Patient One")

            press(visit(page, "/beds"), "Rules: North")
            dialog.get_by_label("Another interval at night").check()
            dialog.get_by_label("At night, every").select_option(label="3 s")
            for label, hours in ("Night begins", -1), ("Night ends", 1):
                dialog.get_by_label(label).fill(
                    f"{datetime.now(UTC) + timedelta(hours=hours):%H:%M}"
                )
            save(page, "Save")

            expect(card(visit(page, "/"), "n2")).to_contain_text("Turn overdue")
            expect(card(page, "n2")).to_contain_text("Left")
            expect(card(page, "n1")).to_contain_text("No mat")
            alerts = page.request.get("/api/v1/alerts").json()["items"]
            assert {each["bed"] for each in alerts} == {"n2"}
            assert any("3 s" in each["detail"] for each in alerts)

            meanwhile = {each for each in sent_ms.copy() if each > began_ms}
            seen = set()
            for pose in (each for each in messages(other_bed) if each["type"] == "pose"):
                seen.add(round(datetime.fromisoformat(pose["time"]).timestamp() * 1000))
                if max(seen) >= max(meanwhile):
                    break
    print(f"The other bed had {len(meanwhile & seen)} of its {len(meanwhile)} frames.")
    assert meanwhile <= seen
    assert [path.name for path in ward.folder.iterdir()] == ["data"]
