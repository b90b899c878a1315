"""Alerts to nurses' phones, and to receivers that are added while the service runs."""

from datetime import timedelta

import pytest
from standardwebhooks import Webhook as Verifier

from smartbed_core.settings.server import Role
from smartbed_service.actions import admissions
from smartbed_service.care.records import Patient
from smartbed_service.store.files.stored_secrets import key_file
from smartbed_service.store.people import credentials, my_patients, phones, users
from smartbed_service.workers.delivery import web_push
from tests.service.api.ward import Ward, ok, sign_in
from tests.service.integrations.site import event_of, new_alert, wait_until_following
from tests.support.breakages import locked
from tests.support.push_service import PushService
from tests.support.service import smartbed
from tests.support.waiting import wait_for
from tests.support.webhooks import Webhook

EXIT = "Bed exit, bed {}".format


@pytest.fixture(scope="module")
def push():
    with PushService() as push:
        yield push


@pytest.fixture(scope="module")
def ward(tmp_path_factory, push):
    stages = ("care", "infer", "ingest", "integrations")
    integrations = {"push": {"services": [push.origin], "ward_after": "1s"}}
    with Ward(tmp_path_factory.mktemp("ward"), stages, integrations=integrations) as ward:
        for bed in "abcd":
            ward.lying[bed] = "supine"
        for bed in "abcd":
            ward.lie(bed, "supine")
            ward.admit(bed, "Zebedee", fall_risk=True)
        yield ward


@pytest.fixture
def on_shift(ward, push):
    browsers = []

    def on_shift(name, ward_name, *beds):
        browsers.append(browser := ward.signed_in(name))
        for bed in beds:
            ok(browser.put(f"/api/v1/me/beds/{bed}"))
        subscription = push.subscribe(name, ok(browser.post("/api/v1/me/shift/key"))["key"])
        ok(browser.put("/api/v1/me/shift", json={"ward": ward_name, "hours": 8, **subscription}))
        return browser

    yield on_shift
    for browser in browsers:
        browser.delete("/api/v1/me/shift")


def test_an_alert_goes_to_its_nurse_and_then_to_her_ward(ward, push, on_shift):
    on_shift("own", "East", "a")
    on_shift("elsewhere", "West")
    colleague = on_shift("colleague", "East")
    ward.lying["a"] = "empty"
    wait_for(lambda: push.titles("colleague"))
    assert push.titles("own")[0] == EXIT("a")
    assert push.titles("colleague") == [f"Not acknowledged: {EXIT('a')}"]

    ward.leave_idle("colleague")
    [message] = push.messages["colleague"]
    ok(colleague.post(f"/phone/alerts/{message['alert_id']}/acknowledge"))
    assert ward.get(f"alerts/{message['alert_id']}")["acknowledged_by"] == "colleague"
    assert colleague.get("/api/v1/beds").status_code == 401
    wait_for(lambda: push.messages["own"][-1]["all_clear"])
    assert not push.messages["elsewhere"]
    assert "Zebedee" not in str(push.messages)

    # The next nurse on that phone does not acknowledge in her name.
    assert sign_in(colleague, "own").status_code == 303
    assert colleague.post(f"/phone/alerts/{message['alert_id']}/acknowledge").status_code == 401


def test_the_patient_of_a_phone_that_is_gone_falls_to_the_ward(ward, push, on_shift):
    on_shift("lost", "East", "b")
    on_shift("left", "East")
    push.statuses["lost"] = 410
    ward.lying["b"] = "empty"
    wait_for(lambda: EXIT("b") in push.titles("left"))
    wait_for(lambda: ">lost<" not in ward.admin.get("/receivers").text)


def test_a_subscription_must_be_at_a_known_service_and_have_real_keys(ward, push):
    browser = ward.signed_in("wrong")
    shift = {"ward": "East", "hours": 1, **push.subscribe("wrong", "")}
    for wrong in (
        {"endpoint": shift["endpoint"].replace("127.0.0.1", "localhost")},
        {"keys": shift["keys"] | {"p256dh": "A" * 87}},
    ):
        assert browser.put("/api/v1/me/shift", json=shift | wrong).status_code == 422


def test_a_receiver_is_added_tested_and_removed_with_no_restart(ward):
    with Webhook() as hook:
        new = {"name": "west", "type": "webhook", "address": hook.url, "wards": ["West"]}
        refused = ward.admin.post("/api/v1/receivers", json=new | {"address": "no address"})
        assert "https://host/path" in refused.json()["detail"]
        secret = ok(ward.admin.post("/api/v1/receivers", json=new))["secret"]
        assert ward.admin.post("/api/v1/receivers", json=new).status_code == 409
        for path in ("/api/v1/receivers", "/receivers", "/api/v1/audit"):
            text = ward.admin.get(path).text
            assert ("west" in text, secret in text, "path-is-secret" in text) == (
                True,
                False,
                False,
            )

        ward.lying |= {"c": "empty", "d": "empty"}
        assert wait_for(hook.changes) == [("d", "raised")]
        headers, data = hook.attempts[0]
        assert "patient" not in Verifier(secret).verify(data, dict(headers))
        ok(ward.admin.post("/api/v1/receivers/west/test"))
        assert hook.bodies[-1]["type"] == "test"
    assert "cannot be reached" in ward.admin.post("/api/v1/receivers/west/test").json()["detail"]

    spool = ward.settings.state_folder("integrations") / "deliveries-west.db"
    assert spool.exists()
    ok(ward.admin.delete("/api/v1/receivers/west"))
    wait_for(lambda: not spool.exists())
    assert ward.get("receivers")["items"] == []


def test_a_backup_has_no_secret_and_says_what_a_lost_key_costs(ward, push, tmp_path):
    with Webhook() as hook:
        new = {"name": "kept", "type": "webhook", "address": hook.url, "wards": ["West"]}
        secret = ok(ward.admin.post("/api/v1/receivers", json=new))["secret"]
        old_key = ok(ward.signed_in("keyed").post("/api/v1/me/shift/key"))
        backup, key = tmp_path / "backup.db", key_file(ward.settings)
        assert str(key) in smartbed("backup", backup, "--config", ward.config).stdout
        ok(ward.admin.delete("/api/v1/receivers/kept"))
        for clear in (secret, "path-is-secret", "PRIVATE KEY", key.read_text().strip()):
            assert clear.encode() not in backup.read_bytes()
        assert key.stat().st_mode & 0o077 == 0

        assert "kept will get no alerts" in smartbed("restore", backup, cwd=tmp_path).stderr
        stages = ("care", "infer", "ingest", "integrations")
        with Ward(tmp_path, stages, secret_key=key.read_text().strip()) as with_key:
            ok(with_key.admin.post("/api/v1/receivers/kept/test"))
            assert ok(with_key.signed_in("one").post("/api/v1/me/shift/key")) == old_key
        with Ward(tmp_path, stages) as without:
            wait_for(lambda: "deliveries_failing" in str(without.get("status")))
            assert "a key that this machine lacks" in without.admin.get("/receivers").text
            assert ok(without.signed_in("two").post("/api/v1/me/shift/key")) != old_key
            ok(without.admin.delete("/api/v1/receivers/kept"))
            wait_for(lambda: "deliveries_failing" not in str(without.get("status")))


def test_a_phone_is_told_of_its_own_wards_even_with_the_database_locked(site, push):
    site.configure(push={"services": [push.origin]})
    with site.staff_transaction() as act:
        stay_id, db = admissions.admit(act, "icu-1", Patient("Zebedee")).id, act.db
        key = web_push.public_key(phones.make_signing_key(db, act.settings))
        for name in ("ICU", "East"):
            user = users.add(db, name, Role.NURSE)
            my_patients.mark(db, user.id, "icu-1", stay_id)
            who = {"user_id": user.id, "wards": (name,), "lifetime": timedelta(hours=1)}
            phone, _ = credentials.issue(db, credentials.Kind.PHONE, name, user.role, **who)
            address = push.subscribe(name, key)
            phones.add(db, phone.id, name, endpoint=address["endpoint"], **address["keys"])
    with site.worker() as stage:
        wait_until_following(stage)
        with locked(site.store.engine.url.database):
            site.tell_unstored(event_of(new_alert(stay_id=stay_id, kind="bed_exit"), "raised"))
            assert wait_for(lambda: push.titles("ICU"), 10) == [EXIT("icu-1")]
    assert not push.messages["East"]
