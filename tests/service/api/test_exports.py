"""A night with a transfer, a lost signal and a second patient, exported afterwards."""

import csv
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime

import pytest

from smartbed_core.sites import SITES
from smartbed_service.actions import admissions
from smartbed_service.actions.reporting import exports
from smartbed_service.store.paging import Page
from tests.service.api.ward import Ward
from tests.service.care.scenes import HEELS, PELVIS, START, Scene


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def night(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("night")
    url = f"sqlite:///{folder / 'ward.db'}"
    if request.param == "postgresql":
        url = request.getfixturevalue("postgres").new_database()
    with closing(Scene(url, beds="abcd")) as scene:
        first = scene.admit("a").id
        scene.lie("supine", 600, hot=PELVIS + HEELS)
        scene.lie("supine", 600)
        scene.wait(600)
        scene.lie("left", 600)
        scene.get_up(600)
        scene.do(admissions.transfer, first, "d")
        scene.lie("right", 600, bed="d")
        second = scene.admit("a", "Simulated patient 2").id
        scene.lie("supine", 600)
        scene.wait(0)
    with Ward(folder, stages=(), database_url=url) as ward:
        yield ward, first, second


def moment(seconds):
    return datetime.fromtimestamp(START + seconds, UTC).isoformat()


def minute(text):
    return round((datetime.fromisoformat(text).timestamp() - START) / 60) if text else None


def download(ward, path, /, **query):
    response = ward.viewer.get(f"/api/v1/{path}", params=query)
    assert response.status_code == 200, response.text
    assert "Simulated patient" not in response.text
    return list(csv.DictReader(response.content.decode("utf-8-sig").splitlines()))


def of_site(rows, site):
    spans = [(r["state"], minute(r["start"]), minute(r["end"])) for r in rows if r["site"] == site]
    return [span for span in spans if span[1] != span[2]]


def test_a_stays_sites_follow_it_from_mat_to_mat(night):
    ward, first, _ = night
    rows = download(ward, f"stays/{first}/sites.csv")
    assert of_site(rows, "left_heel")[:3] == [
        ("loaded", 0, 10),
        ("free", 10, 20),
        ("unseen", 20, 30),
    ]
    assert ("loaded", 30, 40) in of_site(rows, "left_hip")
    assert of_site(rows, "right_hip")[-2:] == [("loaded", 50, 60), ("unseen", 60, None)]
    for site in SITES:
        theirs = [row for row in rows if row["site"] == site]
        assert [row["start"] for row in theirs[1:]] == [row["end"] for row in theirs[:-1]]


def test_the_pages_of_sites_add_up_to_the_file(night):
    ward, first, _ = night
    span = {"from": moment(300), "to": moment(3500)}
    items, cursor = [], ""
    while cursor is not None:
        page = ward.get(f"stays/{first}/sites", limit=17, cursor=cursor, **span)
        items, cursor = items + page["items"], page["next"]
    assert items == download(ward, f"stays/{first}/sites.csv", **span)
    assert of_site(items, "sacrum")[0] == ("loaded", 5, 20)


def test_a_wards_export_has_each_stay_for_the_time_that_it_was_there(night):
    ward, first, second = night
    query = {"ward": "East", "from": moment(300), "to": moment(4080)}
    episodes = download(ward, "export/episodes.csv", **query)
    assert [
        (row["stay_id"], row["gap"] or row["posture"], minute(row["start"]), minute(row["end"]))
        for row in episodes
        if minute(row["start"]) != minute(row["end"])
    ] == [
        (first, "supine", 5, 20),
        (first, "no_signal", 20, 30),
        (first, "left", 30, 40),
        (first, "empty", 40, 50),
        (second, "supine", 60, 68),
    ]
    sacrum = of_site(download(ward, "export/sites.csv", **query), "sacrum")
    assert sacrum == [("loaded", 5, 20), ("unseen", 20, 30), ("free", 30, 50), ("loaded", 60, 68)]
    poses = download(ward, "export/poses.csv", **query)
    assert {(row["stay_id"], row["bed"]) for row in poses} == {(first, "a"), (second, "a")}
    assert minute(poses[0]["time"]) in (5, 6)
    assert poses[0]["site_sacrum_state"] == "loaded"
    assert {row["bed"] for row in download(ward, "export/poses.csv")} == {"a", "d"}


def test_an_export_is_in_the_audit_log_of_each_stay_in_it(night):
    ward, first, second = night
    download(ward, "export/sites.csv", ward="West")
    for stay, count in (first, 1), (second, 0):
        details = [entry["detail"] for entry in ward.get("audit", stay=stay)["items"]]
        assert details.count("sites of West") == count


def test_an_export_keeps_the_history_of_a_bed_that_has_been_retired(tmp_path):
    def beds(**query):
        return {row["bed"] for row in download(ward, "export/episodes.csv", **query)}

    with Ward(tmp_path, stages=()) as ward:
        assert ward.admin.post("/api/v1/beds", json={"id": "e", "ward": "West"}).is_success
        ward.post(f"stays/{ward.admit('e')['id']}/discharge")
        assert beds() == {"e"}
        assert ward.admin.delete("/api/v1/beds/e").is_success
        assert beds() == beds(ward="West") == {"e"}
        assert beds(ward="East") == beds(mine=True) == set()


def test_the_sites_of_long_stays_are_worked_out_one_at_a_time(ward, monkeypatch):
    """Each busy thread takes its share of the interpreter from the frames."""
    busy, overlaps = threading.Lock(), []

    def slowly(*_, **__):
        overlaps.append(busy.locked())
        with busy:
            time.sleep(0.2)
        return Page([], None)

    monkeypatch.setattr(exports, "sites_of_stay", slowly)
    paths = ["/api/v1/beds/a/sites", "/api/v1/beds/a/sites.csv"] * 2
    with ThreadPoolExecutor(len(paths)) as pool:
        assert all(answer.is_success for answer in pool.map(ward.viewer.get, paths))
    assert overlaps == [False] * len(paths)
