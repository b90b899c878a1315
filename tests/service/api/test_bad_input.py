import csv
import io
import os
from collections import Counter

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance
from websockets.exceptions import InvalidStatus

from smartbed_service.csv_rows import csv_rows
from tests.service.api.ward import ok

LISTS = ["beds", "stays", "alerts", "audit", "deliveries"]
LISTS += [f"beds/a/{name}" for name in ("poses", "frames", "episodes", "charted", "pauses")]


@pytest.mark.parametrize("cursor", ["junk", "9" * 40, "²", "nan", "W10", "1:2:3"])
def test_a_bad_cursor_is_named(ward, cursor):
    for path in LISTS:
        response = ward.admin.get(f"/api/v1/{path}", params={"cursor": cursor})
        assert response.status_code == 422, path
        assert "cursor" in response.json()["detail"]


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("from=2030-01-01T08:00:00", "from: a time needs an offset"),
        ("to=2030-01-01", "to: a time needs an offset"),
        ("from=yesterday", "from: write a time in ISO 8601"),
        ("from=2030-01-02T00:00Z&to=2030-01-01T00:00Z", "`from` is later than `to`"),
        ("limit=0", "limit must be at least 1."),
        ("cursor=%00", "NUL"),
    ],
)
def test_a_bad_query_is_explained(ward, query, words):
    response = ward.viewer.get(f"/api/v1/beds/a/poses?{query}")
    assert response.is_client_error
    assert words in response.json()["detail"]


@pytest.mark.parametrize(
    "path",
    [
        "stays?record_number=111",
        "alerts?ward=East",
        "status?ward=East",
        "beds/a/poses.csv?start=1",
        "me?x=",
    ],
)
def test_a_filter_that_a_route_does_not_know_is_refused_and_not_ignored(ward, path):
    response = ward.viewer.get(f"/api/v1/{path}")
    assert response.status_code == 422
    name, _, value = path.partition("?")[2].partition("=")
    assert f'"{name}"' in response.json()["detail"]
    assert not value or value not in response.text


def test_a_socket_refuses_an_unknown_filter_but_any_list_takes_a_limit(ward):
    with pytest.raises(InvalidStatus, match="422"):
        ward.socket(ward.viewer, "/api/v1/live?bed=a").close()
    assert ward.get("users", limit=1000, cursor="") == ward.get("users")


@pytest.mark.parametrize(
    "query",
    ["from=2030-01-01T08:00:00+01:00", "from=0001-01-01T00:00%2B14:00&to=9999-12-31T23:59-12:00"],
)
def test_an_unescaped_plus_and_the_ends_of_time_are_fine(ward, query):
    assert ok(ward.viewer.get(f"/api/v1/beds/a/poses?{query}")) == {"items": [], "next": None}


def test_a_fhir_search_may_reach_to_the_ends_of_time(ward):
    ward.post(f"stays/{ward.admit('c')['id']}/charted", kind="turned")
    assert ok(ward.viewer.get("/fhir/Procedure?date=ge0001-01-01&date=le9999-12-31"))["total"] == 1
    assert ok(ward.viewer.get("/fhir/Procedure?date=9999"))["total"] == 0


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b'{"patient": {"name": "%b"}}' % (b"x" * 70_000), 413),
        (b"[" * 60_000, 400),
        (b"{", 422),
        (b'{"patient": {"name": "\\ud800"}}', 422),
        (b'{"patient": {"name": "a\\u0000"}}', 422),
        (b'{"patient": {"name": "  "}}', 422),
        (b'{"patient": {"name": "a"}, "\\ud800": 1}', 422),
        (b'{"patient": {"name": "a"}, "plan": {"turn_every_s": NaN}}', 422),
        (b'{"patient": {"name": "a"}, "plan": {"fallrisk": true}}', 422),
    ],
    ids=lambda value: str(value)[:50],
)
def test_a_bad_body_admits_nobody(ward, body, status):
    headers = {"Content-Type": "application/json"}
    for content in (body, iter([body])):
        response = ward.nurse.post("/api/v1/beds/d/admit", content=content, headers=headers)
        assert response.status_code == status
    assert ward.get("beds/d")["stay"]["patient"] is None


def test_an_error_does_not_repeat_a_password(ward):
    new = {"name": "x", "role": "nurse", "password": "tooshort"}
    response = ward.admin.post("/api/v1/users", json=new)
    assert response.json()["errors"][0]["field"] == "password"
    assert "tooshort" not in response.text


@pytest.mark.parametrize(
    ("pitch_mm", "field", "words"),
    [
        (0, "pitch_mm", "must be more than 0"),
        ([25, 0], "pitch_mm.1", "must be more than 0"),
        ("wide", "pitch_mm", "must be a number"),
    ],
)
def test_a_value_that_may_take_two_forms_is_refused_once_by_its_name(ward, pitch_mm, field, words):
    probe = {"source": {"type": "mqtt", "topic": "new"}, "pitch_mm": pitch_mm}
    refusal = ward.admin.post("/api/v1/probes", json=probe).json()
    assert refusal["errors"] == [{"field": field, "message": f"The value of pitch mm {words}."}]


@given(st.text(" \t\r\n=+-@1a;,\"'"))
def test_no_text_becomes_a_formula_or_another_cell(text):
    line = csv_rows(["text", "number"], [{"text": text, "number": -1.5}])
    [[cell, number]] = csv.reader(io.StringIO(line, newline=""))
    assert not cell.lstrip().startswith(tuple("=+-@"))
    assert cell in (text, f"'{text}")
    assert number == "-1.5"


def test_schemathesis_finds_no_500_and_no_answer_unlike_its_schema(ward):
    ward.lie("a", "supine")
    stay = ward.admit("a", turn_every_s=0.5)["id"]
    real = {
        "bed": "a",
        "stay": stay,
        "alert": ward.open_alert("a", "prolonged_posture")["id"],
        "entry": ward.post(f"stays/{stay}/charted", kind="turned")["id"],
        "pause": ward.post(f"stays/{stay}/pause", reason="in_chair")["id"],
        "user_id": ward.add_user("fuzzed").id,
        # No receiver can have this name, so no test message goes to an address that was made up.
        "receiver": "no such",
    }
    schema = schemathesis.openapi.from_dict(ok(ward.admin.get("/openapi.json")))
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) > 50
    browser = ward.signed_in("fuzzer", "admin")
    headers = {
        "X-CSRF-Token": browser.headers["X-CSRF-Token"],
        "Cookie": f"smartbed_session={browser.cookies['smartbed_session']}",
    }
    examples = int(os.environ.get("SMARTBED_FUZZ_EXAMPLES", "3"))
    statuses = Counter()
    # What ends the stay goes last, so that the others act on a live one.
    for operation in sorted(operations, key=lambda each: "discharge" in each.path):
        modes = schemathesis.GenerationMode

        @settings(
            max_examples=examples, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
        )
        @given(st.one_of(operation.as_strategy(generation_mode=mode) for mode in modes))
        def call(case):
            case.path_parameters = {k: real.get(k, v) for k, v in case.path_parameters.items()}
            case.headers.pop("Authorization", None)
            checks = [not_a_server_error, response_schema_conformance]
            response = case.call_and_validate(base_url=ward.url, headers=headers, checks=checks)
            statuses[response.status_code] += 1

        call()
    assert statuses[200] > len(operations) / 2, "it got past the gate"
    assert not statuses[401]
