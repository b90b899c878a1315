"""A shift over REST, on each database."""

import csv
import io
import logging
from datetime import datetime

from smartbed_core.pose import JOINTS
from tests.service.api.ward import HTML, Ward, first, messages, ok
from tests.support.waiting import wait_for

NAME = "<script>Zebedee</script>"


def rows(response):
    assert response.headers["content-type"].startswith("text/csv")
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


def test_from_admission_to_discharge(tmp_path, database_url, caplog):
    caplog.set_level(logging.DEBUG, "smartbed_service")
    with Ward(tmp_path, database_url=database_url) as ward:
        stay = ward.admit("a", NAME, turn_every_s=1, wounds=["sacrum"], notes=NAME)["id"]
        nurse = ward.signed_in("Nurse")
        ok(nurse.put("/api/v1/me/beds/a"))
        ward.lie("a", "supine")
        turn_is_alerted_and_resolved(ward)
        history_is_paged_and_downloaded(ward, stay)
        charting_and_pausing(ward, stay)
        names_stay_text_and_off_the_wall(ward, nurse)

        del ward.lying["a"]
        assert ward.post(f"stays/{stay}/transfer", to_bed="b")["bed"] == "b"
        assert [each["bed"] for each in ward.get(f"stays/{stay}")["placements"]] == ["a", "b"]
        assert ok(nurse.get("/api/v1/me/beds"))["items"] == ["b"]
        assert [bed["id"] for bed in ok(nurse.get("/api/v1/beds?mine=true"))["items"]] == ["b"]

        assert ward.post(f"stays/{stay}/discharge")["end"]
        late = ward.nurse.post(f"/api/v1/stays/{stay}/charted", json={"kind": "turned"})
        assert late.status_code == 409
        ward.admit("b", "The next occupant")
        assert ward.get("beds/b")["pose"] is None
        assert ward.get("beds/b/charted")["items"] == ward.get("beds/b/poses")["items"] == []
        assert len(ward.get(f"stays/{stay}/charted")["items"]) == 2
        the_audit_log_has_it_all(ward, stay)
    assert "Zebedee" not in caplog.text


def turn_is_alerted_and_resolved(ward):
    bed = ward.get("beds/a")
    assert (bed["status"], bed["pose"]["posture"]) == ("live", "supine")
    assert list(bed["pose"]["keypoints"]) == list(JOINTS)
    since, due = (datetime.fromisoformat(bed[key]) for key in ("posture_since", "turn_due_at"))
    assert since.tzinfo
    assert abs(due - since).total_seconds() < 30

    alert = ward.open_alert("a", "prolonged_posture")
    acknowledged = ward.post(f"alerts/{alert['id']}/acknowledge")
    assert acknowledged["state"] == "acknowledged"
    assert acknowledged["acknowledged_by"] == "nurse token (API token)"
    assert ward.nurse.post(f"/api/v1/alerts/{alert['id']}/resolve").status_code == 409
    ward.lie("a", "left")
    changes = [event["change"] for event in ward.get(f"alerts/{alert['id']}/history")["items"]]
    assert [each for each in changes if each != "updated"] == ["raised", "acknowledged", "resolved"]


def history_is_paged_and_downloaded(ward, stay):
    episodes = [e for e in ward.get("beds/a/episodes")["items"] if e["posture"] != "unknown"]
    assert [(e["posture"], e["end"] is None) for e in episodes] == [
        ("supine", False),
        ("left", True),
    ]
    wait_for(lambda: len(ward.get("beds/a/poses")["items"]) >= 2)
    one = ward.get("beds/a/poses", limit=1)
    [second] = ward.get(f"stays/{stay}/poses", limit=1, cursor=one["next"])["items"]
    assert second["time"] > one["items"][0]["time"]
    assert ward.get("beds/a/poses", **{"from": second["time"]})["items"][0] == second
    frame = ward.get("beds/a/frame", time=second["time"])
    assert (frame["time"], frame["picture"]["rows"]) == (second["time"], 64)
    assert frame["sites"]["sacrum"].keys() >= {"x", "y", "load", "state"}

    pose = rows(ward.viewer.get("/api/v1/beds/a/poses.csv"))[0]
    assert (pose["posture"], pose["left_hip_x"]) == ("supine", "19.0")
    assert rows(ward.viewer.get("/api/v1/beds/a/episodes.csv"))[-1]["posture"] == "left"
    assert rows(ward.viewer.get("/api/v1/beds/a/alerts.csv"))[-1]["kind"] == "prolonged_posture"
    assert rows(ward.viewer.get("/api/v1/report.csv"))[-1]["sensed_turns"] == "1"
    assert ward.get("report", ward="East")["beds"]["a"]["sensed_turns"] == 1


def charting_and_pausing(ward, stay):
    entry = ward.post(f"stays/{stay}/charted", kind="turned", posture="left", note="=1+1")
    ward.post(f"charted/{entry['id']}/correct", kind="skin_checked", note=NAME)
    table = rows(ward.viewer.get(f"/api/v1/stays/{stay}/charted.csv"))
    assert {row["note"] for row in table} == {"'=1+1", NAME}

    too_long = {"reason": "procedure", "duration_s": 9 * 3600}
    assert ward.nurse.post(f"/api/v1/stays/{stay}/pause", json=too_long).status_code == 422
    ward.post(f"stays/{stay}/pause", reason="procedure", note=NAME)
    assert ward.get("beds/a")["pause"]["by"] == "nurse token (API token)"
    [handover] = ward.get("handovers")["items"]
    assert (len(handover["charted"]), len(handover["pauses"])) == (2, 1)


def names_stay_text_and_off_the_wall(ward, nurse):
    for path in ("/handover", "/handover?bed=a&hours=1", "/beds/a/history"):
        page = nurse.get(path, headers=HTML).text
        assert "&lt;script&gt;Zebedee" in page
        assert NAME not in page
    assert NAME not in nurse.get("/beds/a").text

    for path in ("/wall", "/wall/beds", "/report", "/metrics", "/api/v1/status"):
        response = nurse.get(path)
        assert response.status_code == 200
        assert "Zebedee" not in response.text
    with ward.socket(nurse, "/wall/live") as socket:
        bed = first(messages(socket), type="bed", id="a")
    assert bed["stay"]["admitted"]
    assert bed["pause"]["reason"] == "procedure"
    assert "Zebedee" not in str(bed)
    assert "nurse token" not in str(bed)


def the_audit_log_has_it_all(ward, stay):
    assert ward.viewer.post(f"/api/v1/stays/{stay}/resume").status_code == 403
    entries = ward.get("audit", stay=stay, limit=1000)["items"]
    done = {(entry["actor"], entry["action"], entry["refused"]) for entry in entries}
    changes = ("admit", "acknowledge alert", "chart", "pause", "transfer", "discharge")
    assert {("nurse token", action, False) for action in changes} <= done
    assert {
        ("Nurse", "open bed", False),
        ("viewer token", "download history", False),
        ("viewer token", "resume", True),
    } <= done
    assert sum(entry["action"] == "read bed" for entry in entries) <= 4, "polling is folded"
    assert "Zebedee" not in ward.admin.get("/api/v1/audit.csv").text
    older = ward.get("audit", stay=stay, cursor=ward.get("audit", stay=stay, limit=2)["next"])
    assert older["items"][0] == entries[2]
