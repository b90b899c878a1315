"""`smartbed doctor`, with real servers and without them."""

import json
import os
import pty
import time
import tty
from contextlib import closing
from functools import partial

import pytest
import tomli_w

from smartbed_core.errors import SmartbedError
from smartbed_core.settings import load_settings
from smartbed_service.cli.doctor.mats import check_mats
from smartbed_service.cli.doctor.servers import check_broker, check_clock
from smartbed_service.store import open_store
from smartbed_service.store.messages import audience
from smartbed_service.store.people import audit
from tests.support.mats import Mats, lying, publisher
from tests.support.service import Service, mqtt_bed, smartbed
from tests.support.waiting import free_port, wait_for
from tests.support.webhooks import Webhook

FRAME = {"pressure": [0] * 2048}


def doctor(tmp_path, *options, **settings):
    (config := tmp_path / "smartbed.toml").write_text(tomli_w.dumps(settings))
    done = smartbed("doctor", "--config", config, *options)
    assert done.stderr == ""
    return done.returncode, [" ".join(line.split()) for line in done.stdout.splitlines()]


def test_all_is_well(tmp_path, mosquitto, redis_server, postgres):
    with Webhook() as hook, publisher(mosquitto) as publish, Mats(publish) as mats:
        mats.play("a", [json.dumps(FRAME)])
        status, lines = doctor(
            tmp_path,
            "--send-test",
            beds=[mqtt_bed("a")],
            mqtt={"url": mosquitto.url},
            redis_url=redis_server.url,
            database_url=postgres.new_database(),
            integrations={"receivers": {"desk": hook.settings()}},
        )
    assert status == 0, lines
    assert {"ok mats 1 of 1 send frames", "ok receivers desk took a test"} <= set(lines)
    assert [body["type"] for body in hook.bodies] == ["test"]
    assert any(line.startswith("warn receivers no heartbeat") for line in lines)


def test_each_bad_mat_is_named_and_nothing_is_created(tmp_path, mosquitto):
    beds = [mqtt_bed("small"), mqtt_bed("silent"), mqtt_bed("slow"), mqtt_bed("unplugged")]
    beds[-1]["source"] = {"type": "serial", "port": str(tmp_path / "ttyUSB9")}
    with publisher(mosquitto) as publish, Mats(publish) as mats:
        mats.play("small", [json.dumps({"pressure": [0] * 1728})])
        mats.play("slow", [json.dumps(FRAME | {"time": "2020-01-01T00:00:00Z"})])
        status, lines = doctor(
            tmp_path, beds=beds, mqtt={"url": mosquitto.url}, care={"stale_after": "3s"}
        )
    small, silent, slow, unplugged = lines[-4:]
    assert status == 1
    assert small.startswith("FAIL mats bed small: got 1728 values")
    assert silent.startswith("FAIL mats bed silent: nothing came from topic smartbed/silent/frames")
    assert slow.startswith("warn mats bed slow: its clock is off")
    assert unplugged.startswith("FAIL mats bed unplugged:")
    assert "ttyUSB9" in unplugged
    assert not (tmp_path / "data").exists()


def test_a_port_that_the_service_reads_is_left_alone_while_its_mat_is_on_no_bed(tmp_path, request):
    controller, device = pty.openpty()
    for end in (controller, device):
        request.addfinalizer(partial(os.close, end))
    tty.setraw(device)
    bed = mqtt_bed("a", source={"type": "serial", "port": os.ttyname(device), "format": "text"})
    lines = [" ".join(f"{value:.0f}" for value in frame.ravel()) for frame in lying("empty")]
    with Service(tmp_path, beds=[bed]) as service:
        service.start()
        service.wait_until_ready()
        with Mats(lambda _, line: os.write(controller, f"{line}\n".encode())) as mats:
            mats.play("a", lines)
            service.api.put("/api/v1/beds/a/mat", json={"mat": None}).raise_for_status()
            wait_for(lambda: service.items("mats")[0]["live"])
            assert list(check_mats(load_settings(service.config))) == [("ok", "1 of 1 send frames")]


def test_each_server_that_is_down_is_a_failure_and_no_password_is_shown(tmp_path):
    nowhere = f"user:hunter2@127.0.0.1:{free_port()}"
    with Webhook(up=False) as hook:
        status, lines = doctor(
            tmp_path,
            "--send-test",
            beds=[mqtt_bed("a")],
            mqtt={"url": f"mqtt://{nowhere}"},
            redis_url=f"redis://{nowhere}",
            database_url=f"postgresql://{nowhere}/smartbed",
            model={"path": "missing.onnx"},
            care={"stale_after": "1s"},
            integrations={"receivers": {"desk": hook.settings(wards=["Wadr"])}},
        )
    failed = [line.split()[1] for line in lines if line.startswith("FAIL")]
    assert failed == ["database", "Redis", "broker", "model,", "receivers", "receivers", "mats"]
    assert status == 1
    assert not any("hunter2" in line or "path-is-secret" in line for line in lines)


def test_the_broker_is_checked_for_a_receiver_that_an_admin_added(tmp_path):
    down = {"mqtt": {"url": f"mqtt://127.0.0.1:{free_port()}"}}
    (config := tmp_path / "smartbed.toml").write_text(tomli_w.dumps(down))
    settings = load_settings(config)
    with closing(open_store(settings)) as store, store.writing() as db:
        audience.add_receiver(db, settings, "desk", {"type": "mqtt", "topic": "alerts"})
    with pytest.raises(SmartbedError):
        list(check_broker(settings))


def test_a_wrong_setting_is_named(tmp_path):
    status, [line] = doctor(tmp_path, care={"turn_evry": "2h"})
    assert (status, line.startswith("FAIL settings"), "turn_evry" in line) == (1, True, True)


def test_a_clock_behind_the_newest_record_is_a_failure(tmp_path, database_url):
    (config := tmp_path / "smartbed.toml").write_text(tomli_w.dumps({"database_url": database_url}))
    settings = load_settings(config)
    with closing(open_store(settings)) as store:
        assert [finding.verdict for finding in check_clock(settings)] == ["ok"]
        with store.writing() as db:
            audit.write(db, [audit.Entry(time.time() + 3600, "A nurse", None, "cli", "read")])
    assert [finding.verdict for finding in check_clock(settings)] == ["FAIL"]
