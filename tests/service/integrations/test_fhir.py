"""FHIR on the real API, over a history that the real care rules made."""

from contextlib import closing
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from fhir.resources.R4B import get_fhir_model_class
from fhirpy import SyncFHIRClient
from hypothesis import given, settings
from hypothesis import strategies as st

from smartbed_core.pose import Posture
from smartbed_service.actions import admissions, charting
from smartbed_service.api.fhir.kinds import KINDS
from smartbed_service.api.fhir.resources import device_id
from smartbed_service.care.records import ChartKind
from tests.service.api.ward import Ward
from tests.service.care.scenes import START, Scene
from tests.support.service import mqtt_bed
from tests.support.waiting import wait_for


def when(seconds):
    return f"{datetime.fromtimestamp(START + seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


def play(scene):
    """Two stays of one patient in bed a, and another patient in bed b, whose mat is silent."""
    first = scene.admit("a", "Simulated patient 1", "111")
    other = scene.admit("b", "Simulated patient 2", "222")
    scene.lie("supine", 400)
    scene.lie("left", 100, 5)
    scene.do(charting.chart, first.id, ChartKind.TURNED, posture=Posture.LEFT)
    wrong = scene.do(charting.chart, first.id, ChartKind.TURNED)
    scene.do(charting.correct, wrong.id, None)
    scene.do(charting.chart, first.id, ChartKind.SKIN_CHECKED)
    scene.do(charting.chart, other.id, ChartKind.REFUSED)
    scene.lie("right", 100, 5, roll_deg=-30)
    scene.get_up(100)
    scene.do(admissions.discharge, first.id)
    scene.lie("empty", 50, 5)
    scene.lie("prone", 50, 5)
    scene.admit("a", "Simulated patient 1b", "111")
    scene.lie("prone", 100, 5)
    scene.wait(100)
    scene.wait(0)
    return first.id, other.id


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def fhir(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fhir")
    url = f"sqlite:///{folder / 'smartbed.db'}"
    if request.param == "postgresql":
        url = request.getfixturevalue("postgres").new_database()
    with closing(Scene(url, turn_every="5m", confirm_after="20s")) as scene:
        first, other = play(scene)
    beds = [mqtt_bed("a"), mqtt_bed("b")]
    with Ward(folder, stages=(), database_url=url, beds=beds, care={"time_zone": "UTC"}) as ward:

        def get(path, status=200, /, **query):
            return checked(ward.viewer.get(f"/fhir/{path}", params=query or None), status)

        def find(kind, **query):
            return [entry["resource"] for entry in get(kind, **query).get("entry", [])]

        yield SimpleNamespace(ward=ward, get=get, find=find, first=first, other=other)


def checked(response, status):
    """Every answer, an error too, is a valid resource."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/fhir+json"
    resource = response.json()
    get_fhir_model_class(resource["resourceType"]).model_validate(resource)
    assert (resource["resourceType"] == "OperationOutcome") == (status != 200)
    return resource


def positions(observations):
    found = [
        each["valueCodeableConcept"] for each in observations if "valueCodeableConcept" in each
    ]
    return [concept["coding"][0]["code"] for concept in found]


@pytest.mark.parametrize("kind", KINDS)
def test_an_independent_client_pages_through_each_type_and_reads_each_match(fhir, kind):
    everything = fhir.find(kind)
    client = SyncFHIRClient(f"{fhir.ward.url}/fhir", fhir.ward.viewer.headers["Authorization"])
    paged = [each.serialize() for each in client.resources(kind).limit(1).fetch_all()]
    assert paged == everything
    assert client.resources(kind).count() == len({each["id"] for each in paged}) == len(paged) > 1
    for resource in everything:
        assert fhir.get(f"{kind}/{resource['id']}") == resource


def test_a_patient_is_one_person_over_several_stays(fhir):
    [patient] = fhir.find("Patient", identifier="urn:smartbed:record-number|111")
    assert (patient["id"], patient["name"]) == (fhir.first, [{"text": "Simulated patient 1b"}])
    assert fhir.find("Patient", identifier="urn:another|111") == []
    observations = fhir.find("Observation", patient=f"Patient/{fhir.first}", _sort="date")
    assert positions(observations) == ["40199007", "102536004", "415346000", "empty", "1240000"]
    assert {each["subject"]["reference"] for each in observations} == {f"Patient/{fhir.first}"}
    assert [each["status"] for each in observations[-2:]] == ["final", "preliminary"]
    assert (
        fhir.find("Observation", _sort="-date", **{"patient.identifier": "111"})
        == observations[::-1]
    )
    assert [each["id"] for each in fhir.find("Device", patient=fhir.first)] == ["a"]


def test_two_hospitals_patients_with_one_number_are_two_patients(tmp_path, database_url):
    def admit(bed, name, number, authority):
        patient = {"name": name, "record_number": number, "authority": authority}
        stay = ward.post(f"beds/{bed}/admit", patient=patient)["id"]
        ward.post(f"stays/{stay}/charted", kind="turned")
        ward.post(f"stays/{stay}/discharge")
        return stay

    def find(kind, **query):
        bundle = checked(ward.viewer.get(f"/fhir/{kind}", params=query), 200)
        return [entry["resource"] for entry in bundle["entry"]]

    with Ward(tmp_path, stages=(), database_url=database_url) as ward:
        unsure = admit("a", "Of no known hospital", "111", "")
        north = admit("a", "Of North", "111", "NORTH")
        south = admit("d", "Of South", "111", "SOUTH")
        admit("b", "Of North", "111", "North")
        by_hand = admit("c", "By hand", "222", "")
        admit("c", "By message", "222", "NORTH")

        assert {each["id"]: each["name"][0]["text"] for each in find("Patient")} == {
            unsure: "Of no known hospital",
            north: "Of North",
            south: "Of South",
            by_hand: "By message",
        }
        assert find("Patient", _id=south)[0]["identifier"][0]["assigner"] == {"display": "SOUTH"}
        turns = [len(find("Procedure", patient=id_)) for id_ in (unsure, north, south, by_hand)]
        assert turns == [1, 2, 1, 2]


def test_a_gap_is_an_observation_with_no_value(fhir):
    [gap] = fhir.find(
        "Observation", device="Device/a", status="preliminary", code="http://loinc.org|8361-8"
    )
    assert gap["dataAbsentReason"]["text"] == "No signal"
    assert positions([gap]) == []


def test_charted_turns_are_procedures_and_alerts_are_flags(fhir):
    statuses = [each["status"] for each in fhir.find("Procedure", code="229824005")]
    assert statuses == ["completed", "entered-in-error", "not-done"]
    assert len(fhir.find("Procedure", status="completed,not-done")) == 2
    [turn] = fhir.find("Flag", subject=fhir.first, code="prolonged_posture")
    assert (turn["status"], turn["period"].keys()) == ("inactive", {"start", "end"})
    [silent] = fhir.find("Flag", status="active", code="no_signal", author="Device/b")
    assert silent["subject"]["identifier"]["value"] == "b"


@pytest.mark.parametrize(
    ("dates", "expected"),
    [
        ([f"ge{when(450)}", f"le{when(550)}"], ["102536004", "415346000"]),
        ([f"lt{when(200)}"], ["40199007"]),
        ([f"sa{when(650)}"], ["1240000"]),
        ([f"eb{when(450)}"], ["40199007"]),
        ([f"le{when(9e6)[:7]}", f"gt{when(850)}"], ["1240000"]),
        (["2001"], []),
    ],
)
def test_search_by_date(fhir, dates, expected):
    assert positions(fhir.find("Observation", patient=fhir.first, date=dates)) == expected


def test_the_capability_statement_lists_only_what_works(fhir):
    statement = fhir.get("metadata")
    assert statement["fhirVersion"] == "4.0.1"
    for resource in statement["rest"][0]["resource"]:
        for parameter in resource["searchParam"]:
            assert fhir.find(resource["type"], **{parameter["name"]: "le1999"}) == []


def test_a_search_can_be_posted_and_is_audited_without_the_record_number(fhir):
    posted = fhir.ward.viewer.post("/fhir/Patient/_search", data={"identifier": "222"})
    assert [entry["resource"]["id"] for entry in checked(posted, 200)["entry"]] == [fhir.other]
    entries = wait_for(
        lambda: [e for e in fhir.ward.get("audit")["items"] if fhir.other in e.values()]
    )
    assert "fhir" in entries[0]["action"]
    assert all("222" not in entry["detail"].split() for entry in entries)


def test_errors_are_operation_outcomes(fhir):
    checked(fhir.ward.stranger.get("/fhir/Patient"), 401)
    checked(fhir.ward.admin.post("/fhir/Patient", json={}), 405)
    for path in ("Patient/nobody", f"Patient/{fhir.first},x", "Encounter", "Patient/a/b/c"):
        fhir.get(path, 404)
    fhir.get("Patient", 406, _format="xml")
    for query in (
        {"patinet": "x"},
        {"patient": ""},
        {"date": "yesterday"},
        {"date": "2030-02-30"},
        {"_count": "-1"},
        {"_cursor": "x"},
        {"_sort": "code"},
        {"status": ",".join("a" * 101)},
    ):
        fhir.get("Observation", 400, **query)


@settings(max_examples=40)
@given(
    kind=st.sampled_from(list(KINDS)),
    key=st.sampled_from(["_id", "patient", "date", "identifier", "_cursor", "_count", "status"]),
    value=st.text(max_size=12) | st.from_regex(r"(ge)?[09]{4}(-12(-31)?)?", fullmatch=True),
)
def test_no_query_breaks_a_search(fhir, kind, key, value):
    assert fhir.ward.viewer.get(f"/fhir/{kind}", params={key: value}).status_code in (200, 400)


def test_a_bed_id_that_fhir_does_not_allow_gets_one_that_it_does():
    assert device_id("icu-1") == "icu-1"
    assert device_id("icu_1").isalnum()
    assert device_id("icu_1") != device_id("icu_2")
