import itertools
import json
import socket as sockets
import struct

import numpy as np
import pytest
from msgspec.structs import replace
from websockets.exceptions import InvalidStatus

from smartbed_service.actions import alert_answers, board
from smartbed_service.actions.transaction import staff_transaction
from smartbed_service.api.live import client, hub
from smartbed_service.api.live.latest import Latest
from smartbed_service.care.poses.pictures import Picture, Snapshot
from smartbed_service.care.records import Alert, AlertKind, AlertState, Priority
from smartbed_service.live import Live, announce
from tests.service.api.ward import Ward, first, messages, observation
from tests.support.waiting import wait_for


def snapshot(bed, number):
    picture = Picture(32, 64, 2.5, bytes(range(256)) * 8)
    return Snapshot(bed, "stay", 1e9 + number, observation(bed, "left").pose, picture)


def poses(stream):
    return (message for message in stream if message["type"] == "pose")


def test_a_client_gets_a_pose_for_each_frame_of_its_own_beds(ward):
    with ward.socket(ward.viewer, "/api/v1/live?beds=c,d") as socket:
        assert socket.protocol.extensions == []
        announce(ward.bus, Live([snapshot(bed, n) for n in range(50) for bed in "bc"]))
        got = list(itertools.islice(poses(messages(socket)), 50))
    assert {pose["bed"] for pose in got} == {"c"}
    assert [pose["time"][-3:-1] for pose in got] == [f"{(40 + n) % 60:02}" for n in range(50)]
    assert got[0]["posture"] == "left"
    assert got[0]["keypoints"]["head"] == {"x": 16, "y": 4, "score": 0.9}


def test_pictures_and_batches_come_on_request(ward):
    with ward.socket(ward.viewer, "/api/v1/live?ward=West&pictures=true&batch=true") as socket:
        announce(ward.bus, Live([snapshot("c", 0), snapshot("d", 1)]))
        record = next(data for data in socket if isinstance(data, bytes))
        batch = json.loads(socket.recv(30))
    assert struct.unpack_from("<B1sBBf", record) == (1, b"d", 32, 64, 2.5)
    assert record[8:] == snapshot("d", 1).picture.levels
    assert "sites" in first(batch, type="pose", bed="d")


@pytest.mark.parametrize(
    ("query", "status"), [("beds=a,z", 404), ("ward=z", 404), ("batch=z", 422)]
)
def test_a_bad_query_is_refused_before_accepting(ward, query, status):
    path = f"/api/v1/live?{query}"
    with pytest.raises(InvalidStatus, match=str(status)), ward.socket(ward.viewer, path):
        pass


def test_each_change_to_an_alert_comes_once_even_if_the_bus_lost_it(ward):
    ward.admit("a", turn_every_s=0.5)
    ward.lie("a", "supine")
    alert = ward.open_alert("a", "prolonged_posture")["id"]
    with ward.socket(ward.viewer, "/api/v1/live?beds=a&poses=false&states=true") as socket:
        stream = messages(socket)
        assert first(stream, type="alert", id=alert)["state"] == "active"
        with staff_transaction(ward.store, ward.settings, None, by="unheard") as act:
            alert_answers.acknowledge(act, alert)
        assert first(stream, type="alert", change="acknowledged")["acknowledged_by"] == "unheard"
        ward.post(f"alerts/{alert}/acknowledge")
        beats = itertools.count()
        later = list(
            itertools.takewhile(lambda m: m["type"] != "status" or next(beats) < 2, stream)
        )
    repeats = [m["acknowledged_by"] for m in later if m.get("change") == "acknowledged"]
    assert repeats == ["nurse token (API token)"]
    assert [m for m in later if m["type"] == "bed"][-1]["alerts"][0]["state"] == "acknowledged"


def test_stalled_clients_hold_nobody_up_and_are_cut_off(ward, monkeypatch):
    monkeypatch.setattr(client, "DEADLINE_S", 3.0)
    hundred = Live([snapshot("c", number) for number in range(100)])
    with sockets.create_connection(("127.0.0.1", ward.port)) as stalled:
        stalled.sendall(
            b"GET /api/v1/live?pictures=true HTTP/1.1\r\nHost: here\r\nUpgrade: websocket\r\n"
            b"Connection: Upgrade\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n"
            b"Sec-WebSocket-Version: 13\r\nAuthorization: %b\r\n\r\n"
            % ward.viewer.headers["Authorization"].encode()
        )
        assert b" 101 " in stalled.recv(20)
        with ward.socket(ward.viewer, "/api/v1/live?beds=c") as socket:
            stream = poses(messages(socket, within_s=120))
            counters = ward.stages["serve"].status.counters
            while "websockets_cut_off" not in counters:
                announce(ward.bus, hundred)
                assert len(list(itertools.islice(stream, 100))) == 100
    assert counters["websockets_cut_off"] == 1


def test_a_bed_is_not_live_once_the_care_worker_is_dead(tmp_path):
    with Ward(tmp_path, care={"stale_after": "2s"}) as ward:
        ward.lying["a"] = "supine"
        with ward.socket(ward.viewer, "/api/v1/live?states=true&poses=false") as socket:
            stream = messages(socket)
            first(stream, type="bed", id="a", status="live")
            ward.stop("care")
            assert first(stream, type="status", ok=False)["problems"][0]["code"] == "care_down"
            assert not first(stream, type="bed", id="a", status="no_signal")["observed"]
            assert ward.get("beds/a")["status"] == "no_signal"

            ward.table["beds"].pop()
            ward.write_settings()
            first(stream, type="bed_removed", id="d")


def test_a_client_outlasts_a_restart_of_redis(tmp_path, redis_server):
    with Ward(tmp_path, redis_url=redis_server.url) as ward, ward.socket(ward.viewer) as socket:
        stream = messages(socket, within_s=60)
        ward.lying["a"] = "supine"
        first(stream, type="pose")
        redis_server.stop()
        assert first(stream, type="status", ok=False)["problems"][0]["code"] == "bus_down"
        assert ward.stranger.get("/healthz").json()["missing"] == ["bus"]
        ward.lying["a"] = "left"
        redis_server.start()
        first(stream, type="pose", posture="left")
        wait_for(ward.is_ready)


def test_an_alert_that_cannot_be_stored_reaches_a_client_that_connects_later(tmp_path):
    with Ward(tmp_path) as ward:
        ward.admit("a", forbidden=["prone"])
        ward.lie("a", "supine")
        with ward.store.writing() as db:
            db.exec_driver_sql(
                "CREATE TRIGGER broken BEFORE INSERT ON alerts BEGIN DELETE FROM nowhere; END"
            )
        ward.lying["a"] = "prone"
        wait_for(lambda: ward.get("beds/a")["alerts"])
        assert ward.get("alerts", bed="a")["items"] == []
        with ward.socket(ward.viewer, "/api/v1/live?beds=a") as socket:
            stream = messages(socket)
            assert next(stream)["problems"][0]["code"] == "database_down"
            assert next(stream)["kind"] == "restricted_posture"


def test_a_screen_gets_a_bed_that_joins_its_ward_between_heartbeats(tmp_path, monkeypatch):
    monkeypatch.setattr(hub, "HEARTBEAT_S", 60)
    path = "/api/v1/live?ward=West&states=true"
    with Ward(tmp_path, stages=()) as ward, ward.socket(ward.viewer, path) as socket:
        announce(ward.bus, Live([snapshot("c", 0), snapshot("d", 0)]))
        stream = messages(socket, within_s=10)
        first(stream, type="pose")
        ward.table["beds"][2]["ward"] = "West"
        ward.write_settings()
        first(stream, type="bed", id="c", ward="West")


def test_a_removed_beds_alerts_do_not_come_back_when_the_database_goes(ward):
    with ward.store.reading() as db:
        state = board.bed_state(db, ward.settings, "d")
    alert = Alert("1", "gone", None, AlertKind.NO_SIGNAL, Priority.LOW, AlertState.ACTIVE, 0)
    latest = Latest()
    latest.add(Live(beds=[replace(state, id="gone", alerts=(alert,))]))
    assert latest.open_alerts(None) == [alert]
    latest.keep_only(ward.settings)
    assert latest.open_alerts(None) == []


def test_a_body_map_is_never_that_of_the_beds_last_patient(ward):
    latest, theirs, ours = Latest(), snapshot("c", 0), snapshot("c", 1)
    theirs.pose.body_map = np.zeros(1)
    latest.add(Live([theirs, ours]))
    assert latest.mapped(ward.settings, "c") is theirs
    latest.add(Live([replace(ours, stay_id="the next")]))
    assert latest.mapped(ward.settings, "c") is None
