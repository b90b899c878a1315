"""A nurse of the East ward, and a patient in bed d of the West."""

import re

import pytest
from fastapi.routing import iter_route_contexts
from websockets.exceptions import InvalidStatus

from smartbed_service.api.app import create_app
from smartbed_service.api.auth import ward_limits
from smartbed_service.api.fhir.kinds import KINDS
from smartbed_service.api.routes import emergency_access
from smartbed_service.store.messages import questions
from tests.service.api.test_gate import SOCKETS, needed_role, routes
from tests.service.api.test_sign_in import close_code
from tests.service.api.ward import HTML, first, messages, ok
from tests.support.waiting import wait_for

EAST = ("East",)
PATIENT = {"name": "Zebedee", "record_number": "MRN-4711"}


@pytest.fixture(scope="module")
def ids(ward):
    """What a path or a query can name her by."""
    ward.lying["a"] = "supine"
    ward.lie("d", "supine")
    plan = {"turn_every_s": 0.5, "notes": "Zebedee's plan"}
    stay = ward.post("beds/d/admit", patient=PATIENT, plan=plan)["id"]
    with ward.store.writing() as db:
        doubt = {"id": "about her", "time": 1.0, "reason": "in doubt", "patient_name": "Zebedee"}
        questions.ask(db, questions.Question(bed="d", **doubt))
    return {
        "question": "about her",
        "bed": "d",
        "stay": stay,
        "alert": ward.open_alert("d", "prolonged_posture")["id"],
        "entry": ward.post(f"stays/{stay}/charted", kind="refused", note="Zebedee's note")["id"],
        "move": ward.get(f"stays/{stay}/moves")["items"][0]["id"],
        "pause": ward.post(f"stays/{stay}/pause", reason="in_chair")["id"],
    }


@pytest.fixture(scope="module")
def shows_her(ids):
    marks = [*PATIENT.values(), *(ids[kind] for kind in ids if kind != "bed")]
    return re.compile("|".join([*marks, '"(id|bed)": ?"d"', '"d":', '^"?d"?,']), re.M).search


@pytest.fixture(scope="module")
def nurse(ward):
    return ward.signed_in("of the East", wards=EAST)


def test_no_route_gives_or_changes_anything_of_hers(ward, ids, nurse, shows_her):
    schema = ok(ward.admin.get("/openapi.json"))["paths"]
    documented = {(method.upper(), path) for path in schema for method in schema[path]}
    assert documented - set(routes()) == {("GET", "/healthz")}
    before, shown_to_admin = ward.get(f"stays/{ids['stay']}/charted"), 0
    # A route with a new kind of id fails here until that is given, so that none is walked in vain.
    known = ids | {"table": "episodes", "kind": "Patient", "resource_id": ids["stay"]}
    probe = ward.post("mats/d/probes", sign=None)
    known |= {"ward": "West", "mat_id": "d", "probe_id": probe["id"]}
    known |= dict.fromkeys(("receiver", "user_id", "token_id", "display_id"), "of-no-patient")
    queries = [{}, {"ward": "West"}, {"mine": "1"}, *({kind: ids[kind]} for kind in ids)]
    for method, path in routes():
        url = re.sub(r"{(\w+)}", lambda name: known[name[1]], path)
        names_her = any(f"{{{kind}}}" in path for kind in ids)
        for query in queries if method == "GET" and not names_her else [{}]:
            body = {"text": "zeb"} if method != "GET" else None
            response = nurse.request(method, url, params=query, json=body)
            assert not ("probe" in path and response.is_success), path
            assert not shows_her(response.text), (method, path, query)
            assert response.status_code in ((401, 403) if names_her else range(200, 500)), path
        shown_to_admin += method == "GET" and bool(shows_her(ward.admin.get(url).text))
    assert shown_to_admin > 25, "the same requests do show her to somebody who may see her"
    assert ward.get(f"stays/{ids['stay']}/charted") == before
    assert [bed["id"] for bed in ok(nurse.get("/api/v1/beds"))["items"]] == ["a", "b", "c"]


def test_a_refused_look_at_her_bed_is_in_her_audit_log(ward, ids, nurse):
    def refusals():
        nurse.get("/beds/d", headers=HTML)
        entries = ward.get("audit", stay=ids["stay"], actor="of the East", limit=1000)["items"]
        return [each["refused"] for each in entries if each["action"] == "open bed"]

    assert all(wait_for(refusals))


def test_fhir_finds_nothing_of_hers(ward, ids, shows_her):
    token = {"name": "records", "role": "nurse", "wards": EAST}
    nurse = ward.client(ok(ward.admin.post("/api/v1/tokens", json=token))["token"])
    for kind in KINDS:
        query = {"identifier": "MRN-4711"} if kind == "Patient" else {"patient": ids["stay"]}
        [hers, *_] = ok(ward.admin.get(f"/fhir/{kind}", params=query))["entry"]
        assert ok(nurse.get(f"/fhir/{kind}", params=query))["total"] == 0
        assert ok(nurse.post(f"/fhir/{kind}/_search", data=query))["total"] == 0
        assert nurse.get(f"/fhir/{kind}/{hers['resource']['id']}").status_code == 404
        assert not shows_her(nurse.get(f"/fhir/{kind}").text)
    assert ok(nurse.get("/fhir/Device"))["total"] == 3


def test_no_socket_carries_her(ward, ids, nurse, shows_her):
    for query in ("beds=d", "ward=West", "beds=a,d&screen=true"):
        with pytest.raises(InvalidStatus, match="403"), ward.socket(nurse, f"{SOCKETS[0]}?{query}"):
            pass
    with (
        ward.socket(nurse, "/api/v1/live?states=true") as plain,
        ward.socket(nurse, "/api/v1/live?states=true&screen=true&ward=West") as screen,
        ward.socket(nurse, "/wall/live?ward=West") as wall,
    ):
        for stay in (ids["stay"], ward.get("beds/a")["stay"]["id"]):
            ward.post(f"stays/{stay}/charted", kind="skin_checked")
        for socket in (plain, screen, wall):
            stream, heard = messages(socket), []
            while sum(message["type"] == "status" for message in heard) < 2:
                heard.append(next(stream))
            assert {each.get("bed") or each.get("id") for each in heard} == {"a", "b", "c", None}
            assert not shows_her(str(heard))


def test_every_route_for_nurses_says_whom_it_is_about():
    listed = ward_limits.KEEP_TO_VISIBLE_BEDS | ward_limits.HAVE_NO_PATIENTS
    contexts = list(iter_route_contexts(create_app(None).routes))
    assert {route.name for route in contexts} >= listed
    for_nurses = {route for route in routes() if needed_role(*route) != "admin"}
    closed = {
        (method, route.path.replace(":path", ""))
        for route in contexts
        for method in route.methods or ()
        if route.name not in listed
        and not any(f"{{{subject}}}" in (route.path or "") for subject in ward_limits.SUBJECTS)
    }
    paths = {path for _, path in closed & for_nurses}
    assert paths == {"/metrics", "/api/v1/deliveries", "/openapi.json"}


def test_a_new_route_is_closed_until_it_is_listed(ward, monkeypatch):
    nurse = ward.signed_in("of a new route", wards=EAST)
    monkeypatch.setattr(ward_limits, "KEEP_TO_VISIBLE_BEDS", frozenset())
    assert nurse.get("/api/v1/stays").status_code == 403


def test_her_patient_may_go_to_a_free_bed_elsewhere_but_nobody_is_fetched(ward, ids, shows_her):
    nurse = ward.signed_in("moves", wards=EAST)
    for number in ("MRN-4711", "mrn-4711"):
        twice = nurse.post(
            "/api/v1/beds/b/admit", json={"patient": {"name": "x", "record_number": number}}
        )
        assert (twice.status_code, "bed d" in twice.text, "Zebedee" in twice.text) == (
            409,
            False,
            False,
        )
    stay = f"/api/v1/stays/{ward.admit('b')['id']}"
    assert nurse.post(f"{stay}/transfer", json={"to_bed": "d", "swap": True}).status_code == 403
    assert nurse.put("/api/v1/beds/b/mat", json={"mat": "d"}).status_code == 403
    way = {"seen_from": "below", "head": "first-row"}
    assert nurse.put("/api/v1/mats/d/orientation", json=way).status_code == 403

    west = ward.signed_in("sends", wards=("West",))
    [east, _] = ok(west.get("/api/v1/wards"))["items"]
    assert east == {"name": "East", "yours": False, "free_beds": ["a", "c"]}
    hers = f"/api/v1/stays/{ids['stay']}"
    ok(west.post(f"{hers}/transfer", json={"to_bed": "c"}))
    try:
        assert west.get(hers).status_code == 403
        for path in ("/api/v1/alerts", "/api/v1/stays", "/api/v1/export/poses.csv", "/report"):
            assert not re.search(f"Zebedee|{ids['stay']}", west.get(path).text), path
        assert "Zebedee's note" in nurse.get(f"{hers}/charted").text
    finally:
        ward.post(f"stays/{ids['stay']}/transfer", to_bed="d")


def test_an_emergency_opens_a_ward_for_a_time_and_is_audited(ward, ids, monkeypatch):
    nurse = ward.signed_in("in a hurry", wards=EAST)
    assert "Open West in an emergency" in nurse.get("/beds/d", headers=HTML).text
    path, wanted = "/api/v1/me/emergency-access", {"ward": "West", "reason": "Crash call"}
    assert nurse.post(path, json=wanted | {"reason": " "}).status_code == 422
    ok(nurse.post(path, json=wanted))
    assert ok(nurse.get("/api/v1/beds/d"))["stay"]["patient"]["name"] == "Zebedee"
    with ward.socket(nurse, "/api/v1/live?beds=d") as socket:
        first(messages(socket), type="pose")
        monkeypatch.setattr(emergency_access, "EMERGENCY_S", 0)
        ok(nurse.post(path, json=wanted))
        assert close_code(socket) == 4401
    assert nurse.get("/api/v1/beds/d").status_code == 403
    log = ward.get("audit", stay=ids["stay"], actor="in a hurry")["items"]
    assert ("open ward in emergency", "West: Crash call") in {
        (e["action"], e["detail"]) for e in log
    }


def test_an_admin_sets_wards_and_a_display_keeps_those_of_whoever_opened_it(ward):
    browser, admin = ward.signed_in("moves wards"), ward.admin
    path = ward.user_path("moves wards")
    assert ok(admin.get(path))["wards"] is None
    for wrong in ({"wards": ["west"]}, {"wards": ["West"], "role": "admin"}):
        assert admin.patch(path, json=wrong).status_code == 422
    ok(admin.patch(path, json={"wards": ["West"]}))
    assert browser.get("/api/v1/me").status_code == 401

    def on_the_wall(name):
        kept = {k: v for k, v in browser.cookies.items() if k == "smartbed_display"}
        ward.sign_in_again(browser, name).cookies.update(kept)
        secret = browser.get("/wall").cookies["smartbed_display"]
        browser.cookies.clear()
        browser.cookies.set("smartbed_display", secret)
        return "".join(bed["id"] for bed in ok(browser.get("/wall/beds"))["items"])

    ward.add_user("joins", wards=EAST)
    assert [on_the_wall("moves wards"), on_the_wall("joins")] == ["d", "abcd"]

    with ward.socket(ward.signed_in("of a ward that is gone", wards=("Gone",))) as socket:
        assert first(messages(socket), type="status")["problems"][-1]["code"] == "no_wards"
