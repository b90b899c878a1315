"""The audit log answers: who saw or changed this patient?"""

import csv
import io
import re
from datetime import date, timedelta

from tests.service.api.test_gate import routes
from tests.service.api.ward import HTML, first, messages, ok
from tests.support.waiting import wait_for


def seen_by(ward, stay, actor):
    return {each["action"] for each in ward.get("audit", stay=stay, actor=actor)["items"]}


def test_every_route_that_shows_a_patient_is_found_by_her_stay(ward):
    ward.admit("d", "Somebody else")
    ward.lie("a", "supine")
    stay = ward.admit("a", "Zebedee")["id"]
    ward.post(f"stays/{stay}/charted", kind="refused")
    known = {"bed": "a", "stay": stay, "table": "charted", "kind": "Patient"}
    showing = []
    for number, path in enumerate(path for method, path in routes() if method == "GET"):
        if path.startswith(("/audit", "/api/v1/audit")):
            continue
        reader = ward.client(ward.token("admin", f"reader {number}"))
        text = reader.get(re.sub(r"{(\w+)}", lambda name: known.get(name[1], "x"), path)).text
        if "Zebedee" in text or (stay in text and not path.startswith("/wall")):
            showing.append(path)
            assert seen_by(ward, stay, f"reader {number}"), path
    assert {"/api/v1/beds", "/api/v1/stays", "/handover", "/fhir/{kind}"} < set(showing)


def test_a_page_left_open_sees_the_next_patient_and_a_wall_sees_nobody(ward):
    one, board, west, wall = (ward.signed_in(name) for name in ("one", "board", "west", "wall"))
    with (
        ward.socket(one, "/api/v1/live?beds=b") as socket,
        ward.socket(board, "/api/v1/live?ward=East"),
        ward.socket(west, "/api/v1/live?ward=West"),
        ward.socket(wall, "/wall/live"),
    ):
        first(messages(socket), type="status")
        ward.post(f"stays/{ward.admit('b')['id']}/discharge")
        stay = ward.admit("b")["id"]
        wait_for(lambda: seen_by(ward, stay, "one") and seen_by(ward, stay, "board"))
    actors = [each["actor"] for each in ward.get("audit", stay=stay)["items"]]
    assert sorted(actors) == ["board", "nurse token", "one"]

    # A swap changes two patients, and a free bed names whom it has just discharged.
    other = ward.get("beds/d")["stay"]["id"]
    ok(wall.post(f"/api/v1/stays/{stay}/transfer", json={"to_bed": "d", "swap": True}))
    assert seen_by(ward, other, "wall") == {"transfer"}
    ward.post(f"stays/{other}/discharge")
    assert ok(board.get("/api/v1/beds/b"))["last_discharge"]["stay_id"] == other
    assert "read bed" in seen_by(ward, other, "board")


def test_changes_are_in_words_that_cannot_name_the_patient(ward):
    stay = ward.admit("c", "Zoë O'Neil", fall_risk=True)["id"]
    plan = {"turn_every_s": 3600, "wounds": ["left_heel"], "notes": "Zoë likes tea"}
    ok(ward.nurse.put(f"/api/v1/stays/{stay}/plan", json=plan))
    patient = {"name": "Zoë O'Neil", "record_number": "MRN-77"}
    ok(ward.nurse.put(f"/api/v1/stays/{stay}/patient", json=patient))
    assert [each["detail"] for each in ward.get("audit", stay=stay)["items"]] == [
        "record number changed",
        "turn interval from the ward's to 1 h; wounds from none to left heel; "
        "fall risk from yes to no; notes changed",
        "fall risk: yes",
    ]
    ward.post(f"stays/{stay}/discharge")
    for text in ("zoe", "o\u2019neil, ZOË", "mrn-7", "oneil mrn77"):
        assert [each["id"] for each in ward.post("stays/search", text=text)["items"]] == [stay]
    for text in ("zoe smith", "%"):
        assert ward.post("stays/search", text=text)["items"] == []


def test_the_filter_forgives_and_holds_in_the_next_page_and_the_file(ward):
    for name in ("Ann", "Joanne"):
        ward.signed_in(name)
    today = date.fromisoformat(re.search(r'"now":"(.{10})', ward.admin.get("/audit").text)[1])
    day = timedelta(days=1)

    def actors(**query):
        return {each["actor"] for each in ward.get("audit", **query)["items"]}

    assert actors(actor=" ann ") == {"Ann"}
    assert actors(actor="AN", first_day=today + day, last_day=today - day) == {"Ann", "Joanne"}
    assert actors(last_day=today - 2 * day) == set()

    def followed(page, pattern):
        return ward.admin.get(re.search(pattern, page.text)[1].replace("&amp;", "&"))

    page = ward.admin.get(f"/audit?actor=an&first_day={today - day}&limit=1", headers=HTML)
    assert re.findall("<td><b>(.*)</b>", followed(page, r'href="(\S+)">More').text) == ["Ann"]
    rows = csv.DictReader(io.StringIO(followed(page, r'href="(\S+)" download').text))
    assert [row["actor"] for row in rows] == ["Joanne", "Ann"]
