"""Wards, beds and mats that admins add through the API."""

import html
import re
import time
from functools import partial

import pytest

from smartbed_core import broker_accounts
from tests.service.api.ward import HTML, Ward, ok
from tests.support.waiting import wait_for


def mat(id_, **more):
    source = {"type": "mqtt", "topic": f"mats/{id_}"}
    return {"id": id_, "size": "32x64", "seen_from": "above", "source": source} | more


def night(begins, ends, time_zone="UTC"):
    return {"night": {"turn_every_s": 9, "begins": begins, "ends": ends, "time_zone": time_zone}}


def send(ward, method, path, /, **body):
    return ward.admin.request(method, f"/api/v1/{path}", json=body or None)


def test_an_added_mat_moves_between_added_beds_with_its_patient(ward):
    for bed in ("n1", "n2"):
        ok(send(ward, "POST", "beds", id=bed, ward="North"))
    assert ward.get("beds/n1")["status"] == "no_mat"
    assert ok(send(ward, "POST", "mats", **mat("m1")))["bed"] is None
    stay = ward.admit("n1")["id"]
    ok(ward.nurse.put("/api/v1/beds/n1/mat", json={"mat": "m1"}))
    ward.lying["m1"] = "left"
    wait_for(lambda: ward.get("beds/n1")["posture"] == "left")
    due = ward.get("beds/n1")["turn_due_at"]

    ward.post(f"stays/{stay}/transfer", to_bed="n2", with_mat=True)
    assert (ward.get("beds/n1")["status"], ward.get("beds/n2")["turn_due_at"]) == ("no_mat", due)
    [listed] = wait_for(
        lambda: [m for m in ward.get("mats")["items"] if m["id"] == "m1" and m["live"]]
    )
    assert (listed["bed"], listed["source"]["topic"]) == ("n2", "mats/m1")
    assert {each["source"] for each in ok(ward.nurse.get("/api/v1/mats"))["items"]} == {None}
    assert "take it off first" in send(ward, "DELETE", "mats/m1").text
    assert "has a patient" in send(ward, "DELETE", "beds/n2").text
    for page in ("/", "/beds/n1", "/beds/n2", f"/stays/{stay}", "/handover", "/report"):
        assert ward.admin.get(page, headers=HTML).status_code == 200, page
    assert "in beds with no mat" in ward.admin.get("/report", headers=HTML).text
    devices = {
        e["resource"]["id"]: e["resource"] for e in ok(ward.admin.get("/fhir/Device"))["entry"]
    }
    assert (devices["n1"]["status"], devices["n2"]["status"]) == ("inactive", "active")


def test_a_renamed_bed_and_ward_keep_their_patient_staff_and_rules(ward):
    ok(send(ward, "POST", "beds", id="s1", ward="Sooth"))
    ok(send(ward, "PUT", "wards/Sooth/rules", turn_every_s=600))
    nurse = ward.signed_in("of the south", wards=("Sooth",))
    stay = ward.admit("s1")["id"]
    ward.post(f"stays/{stay}/charted", kind="turned")
    due = ward.get("beds/s1")["turn_due_at"]

    ok(send(ward, "PATCH", "wards/Sooth", name="South"))
    ok(send(ward, "PATCH", "beds/s1", id="south-1"))
    [bed] = ok(nurse.get("/api/v1/beds"))["items"]
    assert (bed["id"], bed["ward"], bed["stay"]["id"]) == ("south-1", "South", stay)
    assert (bed["turn_due_at"], bed["turn_every_s"]) == (due, 600)
    assert len(ward.get("beds/south-1/charted")["items"]) == 1
    assert ward.admin.get("/api/v1/beds/s1").status_code == 404
    [version] = ward.get("wards/South/rules")["items"]
    assert (version["by"], version["rules"]["turn_every_s"]) == ("admin token (API token)", 600)


def test_a_name_that_sign_on_or_hl7_depends_on_is_not_changed(tmp_path):
    oidc = {"issuer": "http://127.0.0.1:1", "client_id": "x", "roles": {"staff": "nurse"}}
    server = {"oidc": oidc | {"wards": {"staff": ["North"]}}}
    with Ward(tmp_path, server=server, integrations={"hl7": {"locations": {"N^1": "n1"}}}) as ward:
        ok(send(ward, "POST", "beds", id="n1", ward="North"))
        assert "settings file" in send(ward, "PATCH", "wards/North", name="N").text
        assert "hl7.locations" in send(ward, "PATCH", "beds/n1", id="n2").text
        assert "no ward Eats" in send(ward, "PATCH", "beds/n1", ward="Eats").text
        assert ok(send(ward, "PATCH", "beds/n1", ward="east"))["ward"] == "East"
        assert ok(send(ward, "POST", "beds", id="n3", ward="north "))["ward"] == "North"


def test_a_retired_bed_keeps_its_history_and_can_come_back(ward):
    ok(send(ward, "POST", "wards", name="Winter"))
    ok(send(ward, "POST", "beds", id="w1", ward="Winter"))
    stay = ward.admit("w1")["id"]
    ward.post(f"stays/{stay}/discharge")
    assert "has beds" in send(ward, "DELETE", "wards/Winter").text
    ok(send(ward, "DELETE", "beds/w1"))
    ok(send(ward, "DELETE", "wards/Winter"))
    assert "w1" not in [bed["id"] for bed in ward.get("beds")["items"]]
    assert ward.get(f"stays/{stay}")["bed"] == "w1"
    ok(send(ward, "POST", "beds", id="w1", ward="Winter"))
    assert ward.admit("w1")["id"] != stay


@pytest.mark.parametrize("in_file", [False, True])
def test_a_mat_that_is_found_face_down_swaps_sides_and_counts_no_turn(tmp_path, postgres, in_file):
    database = {} if in_file else {"database_url": postgres.new_database()}
    with Ward(tmp_path, care={"confirm_after": "1500ms"}, **database) as ward:
        id_ = "a" if in_file else "m1"
        ok(send(ward, "POST", "mats", **mat("m1", dead_rows=[3])))
        ok(ward.nurse.put("/api/v1/beds/a/mat", json={"mat": id_}))
        stay = ward.admit("a", turn_every_s=2)["id"]
        for posture in ("left", "empty", "right", "supine", "left"):
            ward.lying[id_] = "sitting" if posture == "empty" else posture
            if posture == "empty":
                time.sleep(0.5)
                ward.lying[id_] = posture
            wait_for(lambda posture=posture: ward.get("beds/a")["posture"] == posture)
        time.sleep(1)  # This lie alone must be overdue.
        due = ward.get("beds/a")

        if in_file:
            ward.table["beds"][0]["mat"]["seen_from"] = "below"
            ward.write_settings()
            wait_for(lambda: ward.get("beds/a")["posture"] == "right")
        else:
            way = {"seen_from": "below", "head": "first-row"}
            ok(ward.nurse.put("/api/v1/mats/m1/orientation", json=way))
            assert ward.get("mats")["items"][-1]["dead_rows"] == []
            assert "now seen from below" in str(ward.get("audit", stay=stay)["items"])
        ward.lying[id_] = "right"
        for _ in range(10):
            bed = ward.get("beds/a")
            assert (bed["posture"], bed["posture_since"]) == ("right", due["posture_since"])
            assert bed["turn_state"] == "overdue"
            time.sleep(0.25)
        wait_for(lambda: ward.open_alert("a", "prolonged_posture")["surface"] == "right")
        ward.lying[id_] = "supine"
        wait_for(lambda: ward.get("beds/a")["posture"] == "supine")
        episodes = [each for each in ward.get(f"stays/{stay}/episodes")["items"] if not each["gap"]]
        postures = [each["posture"] for each in sorted(episodes, key=lambda each: each["start"])]
        assert postures[0] == "left", "it may have been turned over while it was empty"
        assert postures[-5:] == ["empty", "left", "supine", "right", "supine"]


def test_an_edit_from_an_older_copy_of_a_mat_or_of_rules_is_refused(ward):
    old = ok(send(ward, "POST", "mats", **mat("m7")))["etag"]
    old_rules = ward.admin.get("/api/v1/wards/West/rules").headers["ETag"]
    for path, etag, body in (
        ("mats/m7", old, mat("m7", mmhg_per_count=2)),
        ("wards/West/rules", old_rules, {"chair_limit_s": 600}),
    ):
        edit = partial(ward.admin.put, f"/api/v1/{path}", json=body, headers={"If-Match": etag})
        assert [edit().status_code, edit().status_code] == [200, 412]


@pytest.mark.parametrize(
    ("method", "path", "body", "words"),
    [
        ("POST", "beds", {"id": "A", "ward": "East"}, "a bed of that name"),
        ("POST", "beds", {"id": "a/b", "ward": "East"}, "letters, digits"),
        ("POST", "wards", {"name": "east"}, "a ward of that name"),
        ("PUT", "wards/East/rules", night("10:00", "06:00"), "night: from 10:00 to 06:00 is 20 h"),
        ("PUT", "wards/East/rules", night("22:00:30", "22:00:10"), "is 24 hours"),
        ("PUT", "wards/East/rules", night("22:00", "06:00", "UK"), "time zone"),
        ("PATCH", "beds/a", {"id": "z"}, "settings file"),
        ("PATCH", "wards/East", {"name": "Z"}, "settings file"),
        ("DELETE", "mats/a", {}, "settings file"),
        ("POST", "mats", mat("x", source={"type": "serial", "port": "/etc/passwd"}), "device"),
        ("POST", "mats", mat("x", source={"type": "serial", "port": "socket://h:1"}), "device"),
        ("POST", "mats", mat("x", source={"type": "simulated"}), "demo"),
        (
            "POST",
            "mats",
            mat("x", source={"type": "mqtt", "topic": "smartbed/a/frames"}),
            "mat a reads",
        ),
        ("POST", "mats", mat("x", dead_rows=[64]), "dead_rows"),
    ],
)
def test_a_slip_is_refused_in_words(ward, method, path, body, words):
    response = send(ward, method, path, **body)
    assert response.is_client_error
    assert words in response.json()["detail"]
    assert ward.nurse.request(method, f"/api/v1/{path}", json=body or None).status_code == 403


def test_stages_hear_of_added_beds_again_after_redis_has_lost_them(tmp_path, redis_server):
    with Ward(tmp_path, redis_url=redis_server.url) as ward:
        ok(send(ward, "POST", "beds", id="n1", ward="North"))
        ok(send(ward, "POST", "mats", **mat("m1")))
        wait_for(lambda: "m1" in ward.stages["ingest"].settings.mats_by_id)
        ward.bus.keep({"registry-version": b"", "registry": b""})
        wait_for(lambda: ward.bus.kept("registry"))
        wait_for(lambda: "n1" in ward.stages["care"].settings.beds_by_id)


def test_an_edit_of_a_bed_from_an_old_page_does_not_move_it_back(ward):
    ok(send(ward, "POST", "beds", id="moved", ward="East"))
    page = html.unescape(ward.admin.get("/beds", headers=HTML).text)
    etag = re.search(r'data-target="moved"[^>]* data-etag="("\w+")"', page)[1]

    def edit(**body):
        return ward.admin.patch("/api/v1/beds/moved", json=body, headers={"If-Match": etag})

    ok(edit(id="moved", ward="West"))
    late = edit(id="renamed", ward="East")
    assert (late.status_code, late.json()["current"]["ward"]) == (412, "West")
    assert ward.get("beds/moved")["ward"] == "West"


def test_a_repeated_request_for_a_broker_account_keeps_its_password(tmp_path, monkeypatch):
    passwords = iter(["first", "second", "third"])
    monkeypatch.setattr(broker_accounts, "make_account", lambda *_: next(passwords))
    with Ward(tmp_path, stages=(), mqtt={"dynamic_security": True}) as ward:
        path = "/api/v1/mats/m9/broker-account"
        answers = [ward.admin.post(path, headers={"Idempotency-Key": key}) for key in "aab"]
        assert [ok(answer)["password"] for answer in answers] == ["first", "first", "second"]
        actions = [entry["action"] for entry in ward.get("audit")["items"]]
        assert actions.count("make broker account") == 2
