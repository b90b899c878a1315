"""The report's dates, the handover of a ward, and holding a stay's pictures."""

import time
from datetime import UTC, datetime

import pytest

from smartbed_service.store import poses
from tests.service.api.ward import HTML, ok
from tests.support.waiting import wait_for


def test_a_patient_discharged_in_the_shift_is_handed_over(ward):
    gone, here = ward.admit("a", "Patient One"), ward.admit("b", "Patient Two")
    ward.post(f"stays/{gone['id']}/discharge")

    def handed_over(**query):
        return [each["stay"]["id"] for each in ward.get("handovers", **query)["items"]]

    assert handed_over() == [here["id"], gone["id"]]
    assert handed_over(ward="West") == []
    assert handed_over(**{"from": datetime.now(UTC).isoformat()}) == [here["id"]]


def test_a_stay_of_no_length_and_a_wound_that_only_a_plan_names_can_be_reviewed(ward):
    stay = ward.admit("a", wounds=["left_ear"])
    ward.post(f"stays/{stay['id']}/discharge", time=stay["start"])
    page = ward.viewer.get(f"/stays/{stay['id']}", headers=HTML).raise_for_status()
    assert "present on admission:</b> in the plan from" in page.text


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("first_day=2020-01-01&last_day=2021-01-01", "at most 366 days"),
        ("first_day=2199-01-01", "in the past"),
        ("last_day=0001-01-01", "before 1971"),
        ("first_day=2020-01-01&last_day=9999-12-31", "at most 366 days"),
        ("first_day=2020-01-01&to=2020-01-02T00:00Z", "either days"),
        ("by=patient", "by"),
    ],
)
def test_a_report_that_cannot_be_made_says_why(ward, query, cause):
    refusal = ward.viewer.get(f"/api/v1/report.csv?{query}")
    assert refusal.status_code == 422
    assert cause in refusal.text


def test_the_page_cuts_a_period_that_is_too_long_and_says_so(ward):
    page = ward.viewer.get("/report?first_day=2019-01-01&last_day=2021-01-01", headers=HTML)
    assert "at most 366 days" in page.raise_for_status().text
    assert 'value="2020-01-02"' in page.text


def test_held_pictures_outlast_the_purge_and_sites_always_do(ward):
    held, other = (ward.admit(bed)["id"] for bed in "cd")
    for bed, stay in (("c", held), ("d", other)):
        ward.lie(bed, "supine")
        wait_for(lambda stay=stay: ward.get(f"stays/{stay}/poses")["items"])
    wait_for(lambda: "free" in {each["state"] for each in ward.get("beds/d/sites")["items"]})
    ward.lying.clear()
    ward.stop("care")
    for stay in (held, other):
        ward.post(f"stays/{stay}/discharge")
    sites = ward.get(f"stays/{other}/sites")
    assert "free" in {each["state"] for each in sites["items"]}

    def purged():
        with ward.store.writing() as db:
            poses.drop_poses(db, time.time() + 1, 10_000)
        return [not ward.get(f"stays/{stay}/poses")["items"] for stay in (held, other)]

    assert ward.viewer.post(f"/api/v1/stays/{held}/hold").status_code == 403
    ward.post(f"stays/{held}/hold", reason="Inquiry <7>")
    assert ward.nurse.post(f"/api/v1/stays/{held}/hold").status_code == 409
    assert purged() == [False, True]
    assert ward.get(f"stays/{other}/sites") == sites
    assert "Inquiry &lt;7&gt;" in ward.viewer.get(f"/stays/{held}", headers=HTML).text

    assert ward.nurse.post(f"/api/v1/stays/{held}/release").status_code == 403
    ok(ward.admin.post(f"/api/v1/stays/{held}/release"))
    assert purged() == [True, True]
    [hold] = ward.get(f"stays/{held}/holds")["items"]
    assert hold["released_by"].startswith("admin")
