"""Frames in at one end of the real command, poses and alerts out at the other."""

import os
import pty
import tty
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest

from smartbed_core.mat import GRID_27X64, orient
from smartbed_core.pose import JOINTS, Posture
from smartbed_simulator.bed import SimulatedBed
from smartbed_simulator.script import Step
from tests.support.mats import Mats, as_json, lying, pmat, publisher
from tests.support.service import Service, mqtt_bed, next_message, smartbed
from tests.support.waiting import wait_for

QUICK = {"turn_every": "4s", "confirm_after": "1s", "relief_after": "3s", "stale_after": "4s"}


def pose(bed, posture):
    return lambda m: m["type"] == "pose" and (m["bed"], m["posture"]) == (bed, posture)


def alert(bed, kind, state):
    return lambda m: (
        m["type"] == "alert" and (m["bed"], m["kind"], m["state"]) == (bed, kind, state)
    )


def postures(service, bed):
    episodes = service.items(f"beds/{bed}/episodes")
    return [episode["posture"] for episode in episodes if episode["posture"] != "unknown"]


@pytest.fixture
def terminal():
    controller, device = pty.openpty()
    tty.setraw(device)
    yield controller, os.ttyname(device)
    os.close(controller)
    os.close(device)


@pytest.fixture
def recordings():
    """Supine and left on a 32x64 mat, and right on a 27x64 one, as PmatData's mats give them.

    They are PmatData's own if it is at hand, and otherwise simulated.
    """
    if folder := os.environ.get("SMARTBED_DATA"):
        names = "i/S9/1.txt", "i/S9/3.txt", "ii/S7/Sponge_Mat/Matrix_Sponge_C1.txt"
        return [pmat(Path(folder), f"experiment-{name}") for name in names]
    right = SimulatedBed([Step(60, Posture.RIGHT)], seed=2, grid=GRID_27X64).at([0]).frames
    wide = [orient(lying(posture), "below", "first-row") for posture in ("supine", "left")]
    return [*wide, orient(right, "below", "last-row")]


def test_recordings_through_mosquitto_redis_and_a_pty(
    tmp_path, recordings, mosquitto, redis_server, terminal
):
    on_back, on_left, on_right = recordings
    controller, port = terminal
    serial_bed = {
        "id": "icu-2",
        "mat": {"size": "27x64", "seen_from": "below", "head": "last-row"},
        "source": {"type": "serial", "port": port, "baud": 921600, "format": "text"},
    }
    still = on_right.ravel()
    noisy = still + np.random.default_rng(0).integers(0, 3, (10, still.size))
    lines = [" ".join(f"{value:.1f}" for value in frame).encode() + b"\r\n" for frame in noisy]
    with (
        Service(
            tmp_path,
            redis_url=redis_server.url,
            mqtt={"url": mosquitto.url},
            care=QUICK,
            beds=[mqtt_bed("icu-1", seen_from="below"), serial_bed],
        ) as service,
        publisher(mosquitto) as publish,
    ):
        service.start()
        service.wait_until_ready()
        with (
            service.live() as live,
            Mats(publish) as mqtt,
            Mats(lambda _, line: os.write(controller, line)) as serial,
        ):
            serial.play("icu-2", lines)
            next_message(live, pose("icu-2", "right"))

            # Each real file starts with an empty frame and garbage, and they are sent too.
            mqtt.play("icu-1", as_json(on_back))
            supine = next_message(live, pose("icu-1", "supine"))
            assert tuple(supine["keypoints"]) == JOINTS
            raised = next_message(live, alert("icu-1", "prolonged_posture", "active"))
            bed = service.get("beds/icu-1")
            assert (bed["status"], bed["posture"]) == ("live", "supine")
            points = bed["pose"]["keypoints"]
            assert points["left_hip"]["x"] > points["right_hip"]["x"]
            assert points["head"]["y"] < points["left_hip"]["y"] < points["left_ankle"]["y"]
            since, due = map(datetime.fromisoformat, (bed["posture_since"], bed["turn_due_at"]))
            assert (due - since).total_seconds() == pytest.approx(4, abs=1)

            mqtt.play("icu-1", as_json(on_left))
            next_message(live, pose("icu-1", "left"))
            resolved = next_message(live, alert("icu-1", "prolonged_posture", "resolved"))
            assert resolved["id"] == raised["id"]

            assert postures(service, "icu-1") == ["supine", "left"]
            assert postures(service, "icu-2") == ["right"]
            wait_for(lambda: service.items("beds/icu-1/poses")[-1]["posture"] == "left")
            assert "supine" in {item["posture"] for item in service.items("beds/icu-1/poses")}

            mqtt.unplug("icu-1")
            next_message(live, alert("icu-1", "no_signal", "active"))
            statuses = [bed["status"] for bed in service.items("beds")]
            assert statuses == ["no_signal", "live"]


def test_without_redis_bad_frames_disturb_no_other_bed_and_beds_can_be_added(tmp_path, mosquitto):
    beds = [mqtt_bed("good"), mqtt_bed("bad")]
    with (
        Service(tmp_path, mqtt={"url": mosquitto.url}, care=QUICK, beds=beds) as service,
        publisher(mosquitto) as publish,
        Mats(publish) as mats,
    ):
        process = service.start()
        service.wait_until_ready()
        mats.lay("good", "left")
        short, nan = as_json([np.ones(1728), np.full(2048, np.nan)])
        mats.play("bad", [short, nan, b"\xff\x00garbage"])
        wait_for(lambda: service.get("beds/good")["posture"] == "left")
        assert "bed bad: got 1728 values, but a 32x64 mat has 2048" in service.log
        wait_for(lambda: 'frames_refused_total{bed="bad"' in service.api.get("/metrics").text)

        service.settings["beds"].append(mqtt_bed("new"))
        service.write_settings()
        mats.lay("new", "right")
        wait_for(lambda: service.api.get("/api/v1/beds/new").json().get("posture") == "right")
        assert service.get("beds/bad")["status"] == "no_signal"
        assert [episode["posture"] for episode in service.items("beds/good/episodes")][-1] == "left"
        assert not [mapped for mapped in process.memory_maps() if "torch" in mapped.path]

        process.terminate()
        assert process.wait(30) == 0


@pytest.mark.parametrize("uses_redis", [False, True])
def test_a_stage_that_cannot_start_stops_the_service_with_its_reason(tmp_path, request, uses_redis):
    redis = {"redis_url": request.getfixturevalue("redis_server").url} if uses_redis else {}
    with Service(tmp_path, model={"path": "missing.onnx"}, **redis) as service:
        assert service.start().wait(60) == 1
        assert "missing.onnx" in service.log
        assert "Traceback" not in service.log


def test_a_lone_stage_asks_for_redis(tmp_path):
    (config := tmp_path / "smartbed.toml").touch()
    result = smartbed("infer", "--config", config)
    assert result.returncode == 1
    assert "needs redis_url" in result.stderr
