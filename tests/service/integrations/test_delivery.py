"""The worker, with real receivers."""

import io
import json
import logging
import queue
import ssl
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from standardwebhooks import Webhook as Verifier

from smartbed_core.errors import SettingsError
from smartbed_core.mqtt import connected_client
from smartbed_core.stage import living_workers
from smartbed_service.actions import admissions
from smartbed_service.care.records import Patient
from smartbed_service.store.messages import outbox
from tests.service.integrations.site import Site, new_alert, wait_until_following
from tests.support.servers import Mosquitto, program
from tests.support.waiting import wait_for
from tests.support.webhooks import SECRET, Webhook, is_signed

NAME = "Simulated patient Ω"

pytestmark = pytest.mark.filterwarnings("ignore:'imghdr' is deprecated")  # Apprise imports it.


@pytest.fixture
def logged(caplog):
    """All that would reach the service's log at its most talkative."""
    caplog.set_level(logging.DEBUG)
    handler = logging.StreamHandler(io.StringIO())
    logging.root.addHandler(handler)
    yield handler.stream
    logging.root.removeHandler(handler)


def admit(site):
    with site.staff_transaction() as act:
        return admissions.admit(act, "icu-1", Patient(NAME, "MRN-77")).id


def test_a_webhook_is_signed_and_names_the_patient_only_if_asked(site, hook):
    with Webhook() as trusted:
        site.configure(
            receivers={"a": hook.settings(), "b": trusted.settings(include_patient=True)}
        )
        alert = site.record(new_alert(stay_id=admit(site)))
        with site.worker() as stage:
            wait_until_following(stage)
            site.record(alert, "acknowledged", acknowledged_by="A nurse")
            wait_for(lambda: stage.status.counters.get("deliveries_sent") == 4)

    assert hook.changes() == [("icu-1", "raised"), ("icu-1", "acknowledged")]
    for headers, data in hook.attempts:
        assert is_signed(headers, data)
        assert Verifier(SECRET).verify(data, dict(headers))["id"] == headers["webhook-id"]
        assert not any(word in data.decode() for word in (NAME, "MRN-77", "A nurse"))
    assert hook.bodies[0]["alert"].items() >= {"id": alert.id, "ward": "ICU"}.items()
    assert trusted.bodies[0]["patient"] == {"name": NAME, "record_number": "MRN-77"}


def test_https_needs_a_certificate_that_is_trusted(site, tmp_path):
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=a -addext subjectAltName=IP:127.0.0.1"
    command = [program("openssl"), *request.split(), "-keyout", "key.pem", "-out", "cert.pem"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    with Webhook(up=False) as hook:
        hook.start(tls)
        wary = hook.settings(url=hook.url.replace("http", "https"))
        site.configure(receivers={"wary": wary, "trusting": wary | {"ca_file": "cert.pem"}})
        site.record(new_alert())
        with site.worker():
            wait_for(lambda: hook.bodies)
            [refused] = wait_for(lambda: site.deliveries(failing=True))
    assert (refused.receiver, len(hook.bodies)) == ("wary", 1)
    assert "certificate verify failed" in refused.error


def test_failure_is_visible_and_retries_keep_their_id_and_order(
    site_on_each_database, hook, logged
):
    site = site_on_each_database.configure(receivers={"desk": hook.settings()})
    hook.answer = lambda _: 503
    with site.worker() as stage:
        wait_until_following(stage)
        site.record(site.record(new_alert()), "resolved")
        wait_for(site.failing)
    assert [d.error for d in site.deliveries(failing=True)] == ["it answered HTTP 503"]

    hook.answer = lambda _: 200
    with site.worker("after a restart"):
        wait_for(lambda: len(hook.bodies) == 2)
    assert hook.changes() == [("icu-1", "raised"), ("icu-1", "resolved")]
    assert len({data for _, data in hook.attempts}) == 2 < len(hook.attempts)
    assert site.failing() == 0
    assert "desk missed an alert" in logged.getvalue()
    assert "path-is-secret" not in logged.getvalue()


def test_several_workers_and_writers_neither_lose_nor_double(site_on_each_database, hook):
    site = site_on_each_database.configure(receivers={"desk": hook.settings()})

    def raise_and_resolve(number):
        return site.record(site.record(new_alert(f"bed-{number}")), "resolved").id

    with ExitStack() as stack:
        for stage in [stack.enter_context(site.worker(name)) for name in "abc"]:
            wait_until_following(stage)
        wait_for(lambda: sorted(len(w.claims) for w in living_workers(site.bus)) == [5, 5, 6])
        with ThreadPoolExecutor(4) as writers:
            raised = list(writers.map(raise_and_resolve, range(20)))
        wait_for(lambda: [d.state for d in site.deliveries()] == ["delivered"] * 40, 60)
    assert len(hook.attempts) == len({body["id"] for body in hook.bodies}) == 40
    for alert in raised:
        types = [body["type"] for body in hook.bodies if body["alert"]["id"] == alert]
        assert types == ["alert.raised", "alert.resolved"]


def test_a_hung_receiver_delays_no_other(site, hook):
    released = threading.Event()
    with Webhook(lambda _: released.wait(60) and 200) as hung:
        site.configure(receivers={"hung": hung.settings(), "well": hook.settings()})
        with site.worker() as stage:
            wait_until_following(stage)
            site.record(new_alert("icu-1"))
            wait_for(lambda: hung.attempts)
            site.record(new_alert("icu-2"))
            wait_for(lambda: len(hook.bodies) == 2)
            wait_for(lambda: [d.error for d in site.deliveries(receiver="hung")] == [None, None])
            assert not hung.bodies
            released.set()
            wait_for(lambda: len(hung.bodies) == 2)


def test_the_most_urgent_goes_first_and_a_refused_one_blocks_no_other(site, hook):
    hook.answer = lambda body: 400 if body["alert"]["bed"] == "icu-2" else 200
    site.configure(receivers={"desk": hook.settings()})
    for bed, priority in (("icu-1", "low"), ("icu-2", "high"), ("east-1", "medium")):
        site.record(new_alert(bed, priority))
    with site.worker():
        wait_for(lambda: len(hook.bodies) == 2)
    assert hook.changes() == [("east-1", "raised"), ("icu-1", "raised")]
    assert site.failing() == 1


def test_what_was_given_up_stays_visible_and_can_be_tried_again(site):
    with Webhook(up=False) as hook:
        site.configure(receivers={"desk": hook.settings()}, give_up_after="1s")
        site.record(new_alert())
        with site.worker() as stage:
            wait_for(lambda: stage.status.counters.get("deliveries_given_up"))
            [failed] = wait_for(lambda: site.deliveries(failing=True))
            assert (failed.state, site.failing()) == ("failed", 1)
            assert "cannot be reached" in failed.error
            hook.start()
            with site.store.writing() as db:
                assert outbox.retry_failed(db, time.time()) == 1
            wait_for(lambda: hook.bodies)
    assert hook.bodies[0]["id"] == failed.id


def test_a_pager_gets_a_few_lines_through_apprise_and_its_url_stays_secret(site, hook, logged):
    statuses = iter([500])
    hook.answer = lambda _: next(statuses, 200)
    site.configure(
        receivers={"pager": {"type": "apprise", "url": hook.url.replace("http", "json")}}
    )
    site.record(new_alert(priority="high", stay_id=admit(site)))
    with site.worker():
        [page] = wait_for(lambda: hook.bodies)
    assert (page["title"], page["type"]) == ("Turn overdue, bed icu-1", "failure")
    assert "ICU, high priority" in page["message"]
    assert NAME not in json.dumps(page, ensure_ascii=False)
    assert "pager missed an alert" in logged.getvalue()
    assert "path-is-secret" not in logged.getvalue()


def test_mqtt_delivers_and_a_topic_that_the_broker_forbids_shows_as_failed(tmp_path):
    (acl := tmp_path / "acl").write_text("topic readwrite smartbed/#\n")
    routes = {"good": {"type": "mqtt"}, "barred": {"type": "mqtt", "topic": "other/{bed}"}}
    heard = queue.Queue()
    with (
        Mosquitto(f"allow_anonymous true\nacl_file {acl}") as broker,
        Site(tmp_path, mqtt={"url": broker.url}) as site,
        connected_client(site.settings.mqtt, "test") as client,
    ):
        client.on_subscribe = lambda *_: heard.put("subscribed")
        client.on_message = lambda _client, _data, message: heard.put(message)
        client.subscribe("smartbed/#")
        assert heard.get(timeout=30) == "subscribed"
        alert = site.configure(receivers=routes).record(new_alert())
        with site.worker():
            message = heard.get(timeout=30)
            [refused] = wait_for(lambda: site.deliveries(failing=True))
    assert message.topic == "smartbed/icu-1/alerts"
    assert json.loads(message.payload)["alert"]["id"] == alert.id
    assert (refused.receiver, "Not authorized" in refused.error) == ("barred", True)


@pytest.mark.parametrize(
    ("receiver", "problem"),
    [
        ({"type": "webhook", "url": "https://a.example"}, "openssl rand"),
        ({"type": "webhook", "url": "https://a.example", "secret": "hunter2"}, "openssl rand"),
        ({"type": "webhook", "url": "a.example/hunter2", "secret": SECRET}, "https://host/path"),
        ({"type": "mqtt", "topic": "alerts/#"}, "no + or #"),
        ({"type": "mqtt", "ward": "ICU"}, "ward: unknown key"),
        ({"type": "apprise", "url": "nonsense://hunter2"}, "not an address that Apprise knows"),
    ],
)
def test_a_bad_receiver_is_refused_by_name_without_its_secret(site, receiver, problem):
    with (
        pytest.raises(SettingsError, match=r"integrations\.receivers\.desk") as refusal,
        site.configure(receivers={"desk": receiver}).worker(),
    ):
        pass
    assert problem in str(refusal.value)
    assert "hunter2" not in str(refusal.value)


def test_a_variable_can_hold_a_receivers_secret(site, monkeypatch):
    monkeypatch.setenv("SMARTBED_INTEGRATIONS__RECEIVERS__NURSE_CALL__SECRET", SECRET)
    site.configure(receivers={"nurse_call": {"type": "webhook", "url": "https://a.example"}})
    assert site.settings.integrations.receivers["nurse_call"].secret.get_secret_value() == SECRET
