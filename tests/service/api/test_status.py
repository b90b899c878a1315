import socket
import threading

import pytest
from prometheus_client.parser import text_string_to_metric_families

from smartbed_core.bus import MemoryBus
from smartbed_core.errors import SmartbedError
from smartbed_core.settings import SettingsFile
from smartbed_core.stage import Stage
from smartbed_service.api import health, server
from tests.service.api.ward import HTML, Ward, first, messages
from tests.support.waiting import wait_for


def test_healthz_names_what_is_missing_until_all_is_ready(tmp_path):
    with Ward(tmp_path, stages=()) as ward:

        def missing():
            return ward.stranger.get("/healthz").json()["missing"]

        wait_for(lambda: missing() == ["ingest", "infer", "care"])
        ward.start("ingest")
        ward.start("care")
        wait_for(lambda: missing() == ["infer"])
        assert ward.answers() == 503
        ward.start("infer")
        wait_for(ward.is_ready)
        ward.stages["ingest"].status.ready = False
        wait_for(lambda: missing() == ["ingest"])


def test_the_heartbeat_shows_overload_and_the_problems_of_silent_beds(ward):
    ward.lie("a", "supine")
    ingest = ward.stages["ingest"].status
    with ward.socket(ward.viewer, "/api/v1/live?ward=East&poses=false") as socket:
        stream = messages(socket)
        assert first(stream, type="status", ok=True)["provider"] == "CPUExecutionProvider"
        ingest.bed_problems = dict.fromkeys("abd", "got 1728 values")
        ingest.overloaded = True
        status = first(stream, type="status", overloaded=True)
    assert [problem["code"] for problem in status["problems"]] == ["overloaded"]
    assert status["bed_problems"] == {"b": "got 1728 values"}
    assert ward.get("status")["bed_problems"].keys() == {"b", "d"}


def test_a_mats_problem_shows_on_the_bed_that_it_lies_on(tmp_path):
    with Ward(tmp_path) as ward:
        ward.nurse.put("/api/v1/beds/a/mat", json={"mat": "b"}).raise_for_status()
        ward.stages["ingest"].status.bed_problems = {"a": "of mat a", "b": "of mat b"}
        wait_for(lambda: ward.get("status")["bed_problems"] == {"a": "of mat b"})
        assert ward.get("mats")["items"][0]["problem"] == "of mat a"


def test_the_status_names_a_broker_that_is_lost(ward):
    ward.stages["ingest"].status.details["broker"] = "the broker cannot be reached"
    wait_for(lambda: "broker_down" in [p["code"] for p in ward.get("status")["problems"]])


def test_metrics_show_every_workers_counters(ward):
    ward.stages["ingest"].count("frames_refused", 3, bed="b")
    ward.stages["infer"].count("frames_dropped", 2)

    def samples():
        return {
            (sample.name, sample.labels.get("stage"), sample.labels.get("bed")): sample.value
            for family in text_string_to_metric_families(ward.viewer.get("/metrics").text)
            for sample in family.samples
        }

    wanted = {
        ("smartbed_frames_refused_total", "ingest", "b"): 3,
        ("smartbed_frames_dropped_total", "infer", None): 2,
        ("smartbed_workers", "care", None): 1,
    }
    wait_for(lambda: wanted.items() <= samples().items())


def test_metrics_do_not_count_a_bed_with_no_mat_as_a_lost_signal(tmp_path):
    with Ward(tmp_path, stages=()) as ward:
        assert ward.admin.post("/api/v1/beds", json={"id": "e", "ward": "West"}).is_success
        lines = ward.viewer.get("/metrics").text.splitlines()
    assert 'smartbed_beds{status="no_signal"} 4.0' in lines
    assert 'smartbed_beds{status="no_mat"} 1.0' in lines


def test_a_database_that_is_down_is_a_503_and_shows_on_sockets(tmp_path, postgres, monkeypatch):
    monkeypatch.setattr(health, "_DATABASE_SILENCE_S", 2.0)

    def codes(message):
        return [problem["code"] for problem in message.get("problems", ())]

    with Ward(tmp_path, database_url=postgres.new_database()) as ward:
        with ward.socket(ward.viewer) as socket:
            statuses = (message for message in messages(socket, 90) if message["type"] == "status")
            postgres.stop()
            try:
                response = ward.viewer.get("/api/v1/stays")
                page = ward.viewer.get("/handover", headers=HTML)
                next(status for status in statuses if "database_down" in codes(status))
            finally:
                postgres.start()
            first(statuses, ok=True)
        assert (response.status_code, page.status_code) == (503, 503)
        assert "127.0.0.1" not in response.text
        assert "database is not answering" in page.text
        assert len(ward.get("beds")["items"]) == 4


def test_a_port_in_use_is_one_line(tmp_path):
    config = tmp_path / "smartbed.toml"
    with socket.create_server(("127.0.0.1", 0)) as taken:
        config.write_text(f"server.port = {taken.getsockname()[1]}")
        stage = Stage("serve", "serve", SettingsFile(config), MemoryBus(), threading.Event())
        with pytest.raises(
            SmartbedError, match=r"^cannot listen on .*already in use.*server.port$"
        ):
            server.run(stage)
