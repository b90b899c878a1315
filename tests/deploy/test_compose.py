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

from smartbed_core.broker_accounts import CONTROL, role
from smartbed_core.mqtt import BrokerError, connected_client
from smartbed_core.settings.ingest import MqttSettings
from tests.deploy.stack import ROOT, Stack, compose_config
from tests.support.mats import Mats
from tests.support.servers import program
from tests.support.service import next_message
from tests.support.waiting import is_listening, wait_for
from tests.web.ward import press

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


@pytest.fixture(scope="module")
def api(stack):
    for name in (*STAGES, "simulated-mats"):
        stack.start(name)
    made = stack.run("serve", "smartbed", "token", "create", "tester", "--role", "admin")
    assert made.returncode == 0, made.stderr
    with httpx2.Client(
        base_url=f"https://localhost:{stack.ports['8443']}",
        headers={"Authorization": f"Bearer {made.stdout.splitlines()[-1]}"},
        verify=trust(stack),
        timeout=30,
    ) as api:
        wait_for(lambda: api.get("/healthz").status_code == 200, 120)
        yield api


def trust(stack):
    return ssl.create_default_context(cafile=stack.volumes / "tls/cert.pem")


def test_a_simulated_ward_is_served_over_tls(stack, api):
    wait_for(
        lambda: [b["status"] for b in api.get("/api/v1/beds").json()["items"]] == ["live"] * 4, 120
    )
    address = f"localhost:{stack.ports['8443']}"
    [link] = api.get("/fhir/Device").json()["link"]
    assert link["url"] == f"https://{address}/fhir/Device"
    options = {
        "ssl": trust(stack),
        "additional_headers": {"Authorization": api.headers["Authorization"]},
    }
    with connect(f"wss://{address}/api/v1/live", **options) as socket:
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


def as_mat(stack, **account):
    url, certificate = f"mqtts://localhost:{stack.ports['8883']}", stack.volumes / "tls/cert.pem"
    return connected_client(MqttSettings(url=url, ca_file=certificate, **account), "test")


def is_refused(stack, **account):
    try:
        with as_mat(stack, **account):
            return False
    except BrokerError as error:
        return "refused" in str(error)


def may_publish(client, topic):
    answers = queue.Queue()
    client.on_publish = lambda _client, _data, _id, reason, _: answers.put(reason.is_failure)
    client.publish(topic, json.dumps({"pressure": [0] * 2048}), qos=1)
    return not answers.get(timeout=30)


def file_account(stack, user):
    passwords = json.loads((stack.volumes / "mats/accounts.json").read_text())
    return {"username": user, "password": passwords[user]}


def test_a_mat_may_publish_to_its_own_bed_only(stack):
    account = file_account(stack, "mat-bed-1")
    with as_mat(stack, **account) as client:
        assert may_publish(client, "smartbed/bed-1/frames")
        assert not may_publish(client, "smartbed/bed-2/frames")
    assert is_refused(stack)
    assert is_refused(stack, **account | {"username": "mat-bed-2"})


def test_a_new_mat_gets_its_account_while_the_broker_runs(stack, api, chromium):
    browser = chromium.new_context(
        base_url=str(api.base_url),
        ignore_https_errors=True,
        extra_http_headers={"Authorization": api.headers["Authorization"]},
    )
    page = browser.new_page()

    def new_account(mat):
        page.goto("/mats/add")
        press(page, "Make its account")
        page.get_by_label("The mat's name").fill(mat)
        press(page, "Make it")
        page.get_by_label("User name").wait_for()
        shown = page.locator("#new-account input").all()
        made = {field.get_attribute("name"): field.input_value() for field in shown}
        return made.pop("topic"), made

    with as_mat(stack, **file_account(stack, "mat-bed-1")) as other:
        dropped = []
        other.on_disconnect = lambda *_: dropped.append(True)
        _, lost = new_account("m5")
        topic, account = new_account("m5")
        assert is_refused(stack, **lost)
        with as_mat(stack, **account) as client:
            assert not may_publish(client, "smartbed/bed-2/frames")
            assert not may_publish(client, CONTROL)
            with Mats(lambda _, __: may_publish(client, topic)) as mats:
                mats.play("m5", [None])
                press(page, "Done")
                page.get_by_label(topic).check()
                page.locator("#probe canvas").wait_for()
        browser.close()
        assert may_publish(other, "smartbed/bed-1/frames")
        assert not dropped

    assert stack.run("prepare", *stack.services["prepare"]["command"]).returncode == 0
    kept = json.loads((stack.volumes / "mosquitto/accounts.json").read_text())
    assert "mat-m5" in {each["username"] for each in kept["clients"]}
    assert "mat-m5" in {each["rolename"] for each in kept["roles"]}

    # It may be added under another name than its account has.
    mat = {"id": "five", "size": "32x64", "seen_from": "above"}
    source = {"type": "mqtt", "topic": topic}
    api.post("/api/v1/mats", json=mat | {"source": source}).raise_for_status()
    assert "reads topic" in api.post("/api/v1/mats/m5/broker-account").text
    api.delete("/api/v1/mats/five").raise_for_status()
    assert is_refused(stack, **account)


def test_secrets_are_private_and_kept_and_a_real_ward_has_no_simulator(tmp_path):
    def secrets():
        files = [path for path in stack.volumes.rglob("*") if path.is_file()]
        assert all(path.stat().st_mode & 0o077 == 0 for path in files)
        return {str(path.relative_to(stack.volumes)): path.read_text() for path in files}

    stack = Stack(tmp_path, "")
    stack.prepare()
    first = secrets()
    assert f":{first['postgres/password']}@postgres" in first["smartbed/smartbed.env"]
    assert "simulator" in first["mosquitto/accounts.json"]

    stack.services["prepare"]["environment"] = {
        "SMARTBED_SIMULATED": "false",
        "SMARTBED_INTEGRATIONS__RECEIVERS__BUS__TYPE": "mqtt",
    }
    stack.prepare()
    second = secrets()
    for kept in ("smartbed/smartbed.env", "mats/mat-bed-1.password", "tls/key.pem"):
        assert second[kept] == first[kept]
    assert "simulator" not in second["mosquitto/accounts.json"]
    assert (
        role("alerts", read=["smartbed/+/alerts"])
        in json.loads(second["mosquitto/accounts.json"])["roles"]
    )
