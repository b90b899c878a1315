"""The Mats page, and the check of which way a mat lies."""

import time

import numpy as np
import pytest
from playwright.sync_api import expect

from smartbed_core.dead_lines import offer
from tests.service.api.ward import Ward, ok
from tests.support.mats import Mats, publisher
from tests.support.waiting import wait_for
from tests.web.ward import press, visit

REPLAY_AT = """(start) => {
  Object.assign(document.querySelector("#timeline .timeline").dataset, {start, end: start + 1});
  Object.assign(document.querySelector("#scrub"), {value: 0}).dispatchEvent(new Event("input"));
}"""


@pytest.fixture
def ward(tmp_path, mosquitto):
    """It has a spare mat, m1."""
    with Ward(tmp_path, mqtt={"url": mosquitto.url}, reads_mats=True) as ward:
        source = {"type": "mqtt", "topic": "smartbed/m1/frames"}
        mat = {"id": "m1", "size": "32x64", "seen_from": "below", "source": source}
        ok(ward.admin.post("/api/v1/mats", json=mat | {"mmhg_per_count": 0.5}))
        wait_for(lambda: "m1" in ward.stages["ingest"].settings.mats_by_id)
        yield ward


def mat_card(page, mat):
    return page.get_by_role("article", name=f"Mat {mat}")


def listed(ward, mat):
    return next(each for each in ward.get("mats")["items"] if each["id"] == mat)


def test_a_nurse_replaces_a_mat_takes_it_off_and_puts_it_on(open_page, admit, ward):
    admit("a")
    page = open_page("/mats")
    dialog = page.get_by_role("dialog")
    expect(mat_card(page, "a")).to_contain_text("frames a second")
    expect(page.get_by_text("Add a mat").or_(page.get_by_text("Retire"))).to_have_count(0)

    press(page, "Replace: Mat a, on a")
    dialog.get_by_label("New mat").select_option("m1")
    press(dialog, "Replace")
    press(page, "Take off: Mat m1, on a")
    press(dialog, "Take off")
    wait_for(lambda: ward.get("beds/a")["status"] == "no_mat")
    press(page, "Put on a bed: Mat m1")
    dialog.get_by_label("Bed").select_option(label="b, in place of mat b")
    press(dialog, "Put on")

    expect(mat_card(page, "m1").get_by_role("link", name="b", exact=True)).to_be_visible()
    assert [listed(ward, mat)["bed"] for mat in ("a", "b", "m1")] == [None, None, "b"]
    page.route("**/mats/cards", lambda route: route.abort())
    expect(page.get_by_role("main").get_by_role("alert")).to_contain_text("out of date")
    expect(mat_card(page, "a").get_by_text("Sending", exact=True)).to_be_hidden()


def test_an_admin_accepts_a_dead_row_and_its_history_stays(admin_page, ward):
    ok(ward.nurse.put("/api/v1/beds/a/mat", json={"mat": "m1"}))
    ward.faults["m1"] = (f"Row 30 is dead{offer('dead_rows', [30])}.",)
    ward.lying["m1"] = "left"
    ward.open_alert("a", "mat_fault")
    page = admin_page("/mats")
    dialog = page.get_by_role("dialog")

    expect(mat_card(page, "m1")).to_contain_text("Row 30 is dead.")
    press(page, "Accept dead lines: Mat m1")
    press(dialog, "Accept")
    expect(mat_card(page, "m1")).to_contain_text("Dead rows 30")
    assert (listed(ward, "m1")["dead_rows"], listed(ward, "m1")["mmhg_per_count"]) == ([30], 0.5)
    assert "dead rows [30] accepted" in str(ward.get("audit")["items"])

    press(page, "Past faults: Mat m1")
    expect(dialog).to_contain_text("Mat fault, on a")
    press(dialog, "Close")
    press(page, "Stop accepting: Mat m1")
    press(dialog, "Stop accepting")
    wait_for(lambda: listed(ward, "m1")["dead_rows"] == [])


def test_broken_cells_are_hatched_live_and_in_a_replay(open_page, admit, ward):
    ward.details["a"]["untrusted"] = np.arange(64 * 32).reshape(64, 32) < 4 * 32
    admit("a")
    page = open_page("/beds/a")
    canvas = page.locator("#pressure .picture canvas")
    green_at = "(canvas, y) => canvas.getContext('2d').getImageData(3, y, 1, 1).data[1]"

    def expect_hatching():
        expect(page.get_by_text("The hatched cells are broken")).to_be_visible()
        assert canvas.evaluate(green_at, 10) > 100 > canvas.evaluate(green_at, 200)

    expect_hatching()
    wait_for(lambda: page.locator("#timeline .timeline").count())
    expect(page.get_by_text("Now, not in the replay")).to_be_hidden()
    broken_at = time.time()
    time.sleep(0.5)
    ward.details["a"].clear()
    expect(page.get_by_text("The hatched cells are broken")).to_be_hidden()
    page.evaluate(REPLAY_AT, broken_at)
    expect_hatching()
    expect(page.get_by_text("Now, not in the replay")).to_be_visible()


def test_a_nurse_with_a_phone_finds_a_mat_face_down_and_puts_it_right(open_page, ward, mosquitto):
    page = open_page(None)
    page.set_viewport_size({"width": 360, "height": 640})

    def check(words):
        visit(page, "/mats/m1/check").get_by_label("lying on their left side").check()
        expect(page.locator("#verdict").get_by_text(words)).to_be_in_viewport()

    with publisher(mosquitto) as publish, Mats(publish) as mats:
        mats.lay("m1", "left")
        check("does not lie as its settings say")
        press(page, "Save how it lies")
        expect(mat_card(page, "m1")).to_contain_text("seen from above")
        assert listed(ward, "m1")["mmhg_per_count"] == 0.5
        wait_for(lambda: ward.stages["ingest"].settings.mats_by_id["m1"].mat.seen_from == "above")
        check("Left and right are correct")


def test_a_mat_that_is_not_sending_yet_is_added_as_the_admin_describes_it(admin_page, ward):
    page = admin_page("/mats/add")
    page.get_by_label("Somewhere else").check()
    page.get_by_role("textbox", name="Topic").fill("mats/m3")
    press(page, "Connect")
    page.get_by_label("their left side").check()
    page.get_by_role("textbox", name="Topic").fill("mats/m2")
    press(page, "Connect")
    expect(page.get_by_label("their left side")).not_to_be_checked()
    expect(page.locator("#probe")).to_contain_text("Waiting for a message from topic mats/m2")
    page.get_by_label("Nobody").check()
    page.get_by_label("Name or number").fill("m2")
    page.get_by_label("It lies on").select_option("a")
    press(page, "Add the mat")
    expect(page.locator("#finish")).to_contain_text("not yet clear which way")

    page.get_by_label("I know which way").check()
    page.get_by_label("Below").check()
    expect(page.locator("#finish")).to_contain_text("No frame has come")
    press(page, "Add the mat")

    page.wait_for_url("**/beds/a")
    mat = listed(ward, "m2")
    assert (mat["bed"], mat["seen_from"], mat["source"]["topic"]) == ("a", "below", "mats/m2")
