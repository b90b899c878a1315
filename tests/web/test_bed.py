"""The bed page."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

from tests.web.ward import press, rewrite_messages, visit

BRIGHT_PIXELS = """canvas => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return data.filter((green, at) => at % 4 === 1 && green > 128).length;
}"""
SACRUM_PIXELS = """canvas => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return new Uint32Array(data.buffer).filter((pixel) => pixel === 0xff3c40f0).length;
}"""


def test_it_shows_the_picture_the_sites_and_an_unseen_turn_in_ward_time(signed_in, ward):
    page = signed_in("viewer", "/beds/overdue")

    expect(page.locator("#pressure .mode")).to_have_text("Live")
    assert page.locator("#pressure .picture canvas").evaluate(BRIGHT_PIXELS) > 1000
    left, right = (page.locator(f".edge.{side}").bounding_box() for side in ("left", "right"))
    assert left["x"] > right["x"]
    expect(page.locator("[data-site=sacrum]")).to_contain_text(
        re.compile(r"2 h \d\d min \d\.\d\u00d7")
    )
    expect(page.locator("[data-site=left_hip]")).to_have_attribute("data-load", "free")

    charted = page.locator("#log tr").filter(has=page.locator("[data-source=charted]"))
    expect(charted).to_contain_text("Not seen by the mat")
    due = datetime.fromisoformat(ward.service.get("beds/overdue")["turn_due_at"])
    in_ward_time = f"{due.astimezone(ZoneInfo('Asia/Kolkata')):%H:%M}"
    expect(page.locator("[data-part=due]")).to_have_text(in_ward_time)


def test_the_logs_first_line_is_not_cut_to_the_period(signed_in):
    page = signed_in("viewer", "/handover?bed=overdue&hours=1")

    expect(page.locator(".log tr").last).to_contain_text(
        re.compile(r"back\s+for 2 h \d\d min", re.I)
    )


def test_the_timeline_replays_the_past_and_shows_nothing_in_a_gap(signed_in):
    page = signed_in("viewer", "/beds/overdue")
    caption, posture = page.locator("#pressure .mode"), page.locator("[data-part=posture] dd")

    page.locator("#timeline [data-posture=left] .lying").click()
    expect(caption).to_contain_text("Replay of")
    expect(posture).to_contain_text("Left")
    press(page, "Back to live")
    expect(caption).to_have_text("Live")
    expect(posture).to_have_text("Back")

    visit(page, "/beds/unplugged")
    expect(caption).to_have_text("No picture")
    expect(page.locator("[data-site=sacrum]")).to_contain_text("not seen")
    slider = page.get_by_role("slider")
    slider.fill("660")
    expect(caption).to_contain_text("Replay of")
    slider.fill("719")
    expect(caption).to_have_text("Replay: nothing was seen")


def test_angles_a_raised_heel_and_a_shallow_tilt_are_put_in_words(signed_in):
    page = signed_in("viewer", None)
    pose = {"posture": "left", "roll_deg": 32, "bed_head_deg": 44, "movement": "limb_movement"}

    def rewrite(message):
        if message["type"] == "bed":
            message["shallow_tilt"] = True
        if message["type"] == "pose":
            message |= pose
            message["keypoints"]["left_ankle"]["height_mm"] = 160
            message["keypoints"]["right_ankle"]["height_mm"] = 50

    rewrite_messages(page, rewrite)
    lie = visit(page, "/beds/overdue").locator(".lie")

    for words in ("Left, about 30°", "Not known in this posture", "Moving a limb"):
        expect(lie).to_contain_text(words)
    expect(page.locator("#turn")).to_contain_text("too shallow to count as a turn")
    expect(lie).not_to_contain_text("raised")  # On a side, the upper ankle is always high.
    pose["posture"] = "supine"
    expect(lie).to_contain_text("Left heel raised")


def test_a_sites_load_is_the_servers_and_is_never_guessed_beyond_the_mat(signed_in):
    page = signed_in("viewer", None)

    def rewrite(message):
        if message["type"] == "bed":
            message["mat"]["mmhg_per_count"] = 0.1
            message["sites"] = {}
        if message["type"] == "pose" and message["sites"]:
            sacrum = message["sites"]["sacrum"]
            message["posture"] = "right"
            message["sites"]["left_hip"] = sacrum | {"load": 0, "state": "free", "mmhg": 0}
            message["sites"]["right_hip"] = sacrum | {"load": 3, "state": "loaded", "mmhg": 71}
            message["sites"]["left_heel"] = {"x": 16, "y": 66, "load": 0, "state": "unseen"}

    rewrite_messages(page, rewrite)
    visit(page, "/beds/overdue")

    def now(site):
        return page.locator(f"[data-site={site}] [data-part=now]")

    expect(now("right_hip")).to_have_text("just loaded · 71 mmHg")
    expect(now("left_hip")).to_have_text("free · 0 mmHg")
    expect(now("left_heel")).to_have_text("off the mat")
    expect(page.locator("#turn")).to_contain_text("now sees the patient on the right side")


def test_the_picture_can_show_the_models_estimates_marked_as_such(signed_in):
    page = signed_in("viewer", "/beds/overdue")
    canvas, note = page.locator("#pressure .picture canvas"), page.locator("#pressure .estimate")
    expect(note).to_be_hidden()

    page.get_by_label("Regions", exact=True).check()
    expect(note).to_have_text("Estimate: the part of the body on each place.")
    expect(page.locator(".region-key")).to_contain_text("Sacrum")
    assert canvas.evaluate(SACRUM_PIXELS) > 300

    page.get_by_label("Restored").check()
    expect(note).to_contain_text("Estimate: the picture as a perfect mat")
    assert canvas.evaluate(BRIGHT_PIXELS) > 1000
    assert canvas.evaluate(SACRUM_PIXELS) == 0
