"""The containers' files, and their commands and settings run as plain processes."""

import json
import os
import queue
import ssl
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest
from websockets.sync.client import connect

from smartbed_core.mqtt import BrokerError, connected_client
from smartbed_core.settings.ingest import MqttSettings
from tests.deploy.stack import ROOT, Stack, compose_config
from tests.support.servers import program
from tests.support.service import next_message
from tests.support.waiting import is_listening, wait_for

STAGES = ("ingest", "infer", "care", "serve")


def test_hadolint_finds_nothing(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    done = subprocess.run([program("hadolint"), "Dockerfile"], cwd=ROOT, capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"")


def test_only_tls_is_published_and_the_extras_fit():
    services = compose_config()["services"]
    published = {port["published"] for each in services.values() for port in each.get("ports", [])}
    assert published == {"8443", "8883"}
    assert {name for name, each in services.items() if "user" not in each} == {"postgres"}

    files = ("-f", "docker-compose.yml", "-f", "deploy/serial.yml", "-f", "deploy/hl7.yml")
    services = compose_config(*files, "--profile", "gpu")["services"]
    assert "devices" not in services["ingest"], "one that is missing would stop every bed"
    assert "c 188:* rw" in services["ingest"]["device_cgroup_rules"]
    assert {"/dev", "/var/lib/smartbed"} <= {
        each["target"] for each in services["ingest"]["volumes"]
    }
    assert services["care"]["ports"][0]["target"] == 2575
    assert f"AS {services['infer-gpu']['build']['target']}\n" in (ROOT / "Dockerfile").read_text()


@pytest.fixture(scope="module")
def stack(tmp_path_factory, postgres):
    with Stack(tmp_path_factory.mktemp("stack"), postgres.new_database()) as stack:
        prepared = stack.prepare()
        assert prepared.returncode == 0, prepared.stderr
        for name in ("redis", "mosquitto", "proxy"):
            stack.start(name)
        wait_for(lambda: all(is_listening(stack.ports[port]) for port in ("6379", "8443", "8883")))
        yield stack
        print(stack.logs())


def test_a_simulated_ward_is_served_over_tls(stack):
    for name in (*STAGES, "simulated-mats"):
        stack.start(name)
    made = stack.run("serve", "smartbed", "token", "create", "tester", "--role", "viewer")
    assert made.returncode == 0, made.stderr
    headers = {"Authorization": f"Bearer {made.stdout.splitlines()[-1]}"}
    trust = ssl.create_default_context(cafile=stack.volumes / "tls/cert.pem")
    address = f"localhost:{stack.ports['8443']}"
    with httpx2.Client(base_url=f"https://{address}", headers=headers, verify=trust) as api:
        wait_for(lambda: api.get("/healthz").status_code == 200, 120)
        wait_for(
            lambda: [b["status"] for b in api.get("/api/v1/beds").json()["items"]] == ["live"] * 4,
            120,
        )
        [link] = api.get("/fhir/Device").json()["link"]
        assert link["url"] == f"https://{address}/fhir/Device"
    with connect(f"wss://{address}/api/v1/live", ssl=trust, additional_headers=headers) as socket:
        assert next_message(socket, lambda message: message["type"] == "pose")["keypoints"]
    wait_for(lambda: all(stack.is_healthy(name) for name in (*STAGES, "redis")))


def test_a_stage_that_does_not_check_in_is_unhealthy(tmp_path):
    def is_healthy():
        check = ["sh", ROOT / "deploy/healthcheck"]
        env = os.environ | {"SMARTBED_HEARTBEAT_DIR": str(tmp_path)}
        return subprocess.run(check, env=env, capture_output=True).returncode == 0

    assert not is_healthy()
    for stage in ("care", "integrations"):
        (tmp_path / stage).touch()
    assert is_healthy()
    os.utime(tmp_path / "care", (0, 0))
    assert not is_healthy()


def test_a_mat_may_publish_to_its_own_bed_only(stack):
    password = json.loads((stack.volumes / "mats/accounts.json").read_text())["mat-bed-1"]
    url, certificate = f"mqtts://localhost:{stack.ports['8883']}", stack.volumes / "tls/cert.pem"
    mat = MqttSettings(url=url, ca_file=certificate, username="mat-bed-1", password=password)
    answers = queue.Queue()
    with connected_client(mat, "test") as client:
        client.on_publish = lambda _client, _data, _id, reason, _: answers.put(reason.is_failure)
        for bed in ("bed-1", "bed-2"):
            client.publish(f"smartbed/{bed}/frames", json.dumps({"pressure": [0] * 2048}), qos=1)
        assert [answers.get(timeout=30), answers.get(timeout=30)] == [False, True]
    for stranger in ({}, {"username": "mat-bed-2", "password": password}):
        with (
            pytest.raises(BrokerError, match="refused"),
            connected_client(MqttSettings(url=url, ca_file=certificate, **stranger), "test"),
        ):
            pass


def test_secrets_are_private_and_kept_and_a_real_ward_has_no_simulator(tmp_path):
    def secrets():
        files = [path for path in stack.volumes.rglob("*") if path.is_file()]
        assert all(path.stat().st_mode & 0o077 == 0 for path in files)
        return {str(path.relative_to(stack.volumes)): path.read_text() for path in files}

    stack = Stack(tmp_path, "")
    stack.prepare()
    first = secrets()
    assert f":{first['postgres/password']}@postgres" in first["smartbed/smartbed.env"]
    assert "user simulator" in first["mosquitto/acl"]

    stack.services["prepare"]["environment"] = {
        "SMARTBED_SIMULATED": "false",
        "SMARTBED_INTEGRATIONS__RECEIVERS__BUS__TYPE": "mqtt",
    }
    stack.prepare()
    second = secrets()
    for kept in ("smartbed/smartbed.env", "mats/mat-bed-1.password", "tls/key.pem"):
        assert second[kept] == first[kept]
    assert "simulator" not in second["mosquitto/acl"] + second["mosquitto/passwords"]
    assert "user alerts\ntopic read smartbed/+/alerts\n" in second["mosquitto/acl"]
