import json
import subprocess
from contextlib import closing

import pytest

from smartbed_core.errors import SettingsError
from smartbed_core.mqtt import BrokerError
from smartbed_core.settings import Settings
from smartbed_ingest.sources.receiver import Receiver
from tests.support.servers import Mosquitto, program
from tests.support.waiting import wait_for

BED = {"a": {"type": "mqtt", "topic": "a"}}
PASSWORD = "p@ss/word"


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """A ward's authority, and its certificates for the broker and for us."""
    folder = tmp_path_factory.mktemp("keys")
    signed = "-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE"
    for name, options in [
        ("ca", "-addext keyUsage=keyCertSign"),
        ("broker", f"{signed} -addext subjectAltName=IP:127.0.0.1"),
        ("client", signed),
    ]:
        request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        arguments = f"{request} -subj /CN={name} -keyout {name}.key -out {name}.crt {options}"
        subprocess.run(
            [program("openssl"), *arguments.split()], cwd=folder, check=True, capture_output=True
        )
    command = [program("mosquitto_passwd"), "-b", "-c", "passwords", "ward", PASSWORD]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture(scope="module")
def mqtt(keys):
    """The settings for a broker that wants TLS, a client certificate and a password."""
    config = (
        f"cafile {keys}/ca.crt\ncertfile {keys}/broker.crt\nkeyfile {keys}/broker.key\n"
        f"require_certificate true\nallow_anonymous false\npassword_file {keys}/passwords"
    )
    with Mosquitto(config) as broker:
        yield {
            "url": f"mqtts://127.0.0.1:{broker.port}",
            "username": "ward",
            "password": PASSWORD,
            "ca_file": f"{keys}/ca.crt",
            "cert_file": f"{keys}/client.crt",
            "key_file": f"{keys}/client.key",
        }


def test_frames_come_over_tls_with_a_certificate_and_a_password(mqtt, ingest, mat_client):
    ingest.start(BED, mqtt=mqtt)
    url = mqtt["url"].replace("//", "//ward:p%40ss%2Fword@")
    client = mat_client(**{**mqtt, "url": url, "username": None, "password": None})
    for level in range(10):
        client.publish("a", json.dumps({"pressure": [level] * 2048}))
    wait_for(lambda: ingest.levels("a") == list(range(9)))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"password": "wrong-secret"}, "mqtt.password"),
        ({"ca_file": None}, "is not trusted"),
        ({"cert_file": None, "key_file": None}, "certificate"),
    ],
)
def test_a_refused_connection_says_why_and_shows_no_password(mqtt, ingest, caplog, changes, cause):
    ingest.start(BED, mqtt={key: value for key, value in (mqtt | changes).items() if value})
    wait_for(lambda: cause in ingest.problem("a"), what=ingest.problem("a"))
    assert PASSWORD not in caplog.text
    assert "wrong-secret" not in caplog.text


def test_the_brokers_name_must_be_the_one_in_its_certificate(mqtt, mat_client):
    with pytest.raises(BrokerError, match="Hostname mismatch"):
        mat_client(**{**mqtt, "url": mqtt["url"].replace("127.0.0.1", "localhost")})


def test_a_missing_certificate_file_names_its_key(mqtt, mat_client, tmp_path):
    with pytest.raises(SettingsError, match=r"mqtt\.cert_file"):
        mat_client(**{**mqtt, "cert_file": tmp_path / "none.crt"})


def test_a_first_mqtt_mat_with_a_bad_certificate_file_stops_no_serial_mat(tmp_path):
    mat = {"size": "32x64", "seen_from": "above"}
    sources = {
        "a": {"type": "serial", "port": str(tmp_path / "port")},
        "b": {"type": "mqtt", "topic": "b"},
    }
    settings = Settings(
        mqtt={"url": "mqtts://127.0.0.1:1", "ca_file": str(tmp_path / "missing.crt")},
        beds=[{"id": id_, "mat": mat, "source": source} for id_, source in sources.items()],
    )
    serial, added = settings.mats_by_id.values()
    with closing(Receiver(settings.mqtt)) as receiver:
        receiver.follow([serial])
        receiver.follow([serial, added])
        assert "mqtt.ca_file" in receiver.problem_of(added)
