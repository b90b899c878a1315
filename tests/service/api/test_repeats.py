"""A change that is sent twice, or is made from an older copy."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select, update

from smartbed_service.api import idempotency
from smartbed_service.store.people.tables import requests
from tests.service.api.ward import PASSWORD, Ward, ok, sign_in

CHECK = {"kind": "skin_checked"}


def post(client, path, key, body=None):
    return client.post(f"/api/v1/{path}", json=body, headers={"Idempotency-Key": key})


def test_requests_that_race_through_two_servers_make_one_entry(tmp_path, database_url):
    (tmp_path / "other").mkdir()
    with (
        Ward(tmp_path, stages=(), database_url=database_url) as one,
        Ward(tmp_path / "other", stages=(), database_url=database_url) as other,
    ):
        token = one.token("nurse", "racing")
        clients = [ward.client(token) for ward in (one, other) for _ in range(3)]

        def race(path, body):
            with ThreadPoolExecutor(len(clients)) as pool:
                answers = list(pool.map(lambda each: post(each, path, path, body), clients))
            assert len({(answer.status_code, answer.text) for answer in answers}) == 1
            return ok(answers[0])

        stay = race("beds/a/admit", {"patient": {"name": "Test patient"}})["id"]
        entry = race(f"stays/{stay}/charted", CHECK)
        assert [each["id"] for each in one.get(f"stays/{stay}/charted")["items"]] == [entry["id"]]
        other.stop("serve")
        actions = [each["action"] for each in one.get("audit", actor="racing")["items"]]
        assert actions == ["chart", "admit"]


def test_a_key_is_one_callers_and_for_one_request(ward):
    path = f"stays/{ward.admit('a')['id']}/charted"
    assert post(ward.nurse, path, "k", {"kind": "no such"}).status_code == 422
    first = ok(post(ward.nurse, path, "k", CHECK))
    assert ok(post(ward.admin, path, "k", CHECK))["id"] != first["id"]
    other = post(ward.nurse, path, "k", CHECK | {"note": "more"})
    assert (other.status_code, "another request" in other.text) == (422, True)
    assert post(ward.nurse, path, "k" * 256, CHECK).status_code == 400
    assert post(ward.nurse, path, "large", {"note": "x" * 70_000}).status_code == 413
    assert len(ward.get(path)["items"]) == 2


def test_a_repeat_changes_nothing_even_when_the_first_answer_cannot_be_given(ward, monkeypatch):
    monkeypatch.setattr(idempotency, "_WAIT_FOR_ANSWER_S", 0)
    path, browser = f"stays/{ward.admit('b')['id']}/charted", ward.signed_in("taps twice")
    ok(post(browser, path, "lost", CHECK))
    with ward.store.writing() as db:
        db.execute(update(requests).values(encrypted_answer=None))
    assert post(browser, path, "lost", CHECK).status_code == 409

    ok(post(browser, path, "signed out", CHECK))
    ward.sign_in_again(browser, "taps twice")
    assert post(browser, path, "signed out", CHECK).status_code == 409
    assert len(ward.get(path)["items"]) == 2


def test_a_new_token_is_given_again_but_not_stored_and_old_keys_go(ward):
    ok(post(ward.admin, "users", "old", {"name": "old", "role": "nurse", "password": PASSWORD}))
    with ward.store.writing() as db:
        db.execute(update(requests).values(time=time.time() - 86401))
    new = {"name": "records", "role": "viewer"}
    first, again = (ok(post(ward.admin, "tokens", "t", new)) for _ in range(2))
    assert first == again
    with ward.store.reading() as db:
        [row] = db.execute(select(requests))
    assert first["token"] not in repr(tuple(row))


@pytest.mark.parametrize(
    ("bed", "part", "mine", "hers"),
    [
        ("c", "plan", {"fall_risk": True}, {"turn_every_s": 3600}),
        ("d", "patient", {"name": "Corrected"}, {"name": "Test patient", "record_number": "9"}),
    ],
)
def test_the_second_of_two_edits_of_a_stay_is_shown_the_first(ward, bed, part, mine, hers):
    path = f"/api/v1/stays/{ward.admit(bed)['id']}"
    read = ward.nurse.get(path)
    assert read.headers["etag"] == ward.get(f"beds/{bed}")["stay"]["etag"]
    assert read.headers["cache-control"] == "no-store"
    opened = {"If-Match": read.headers["etag"]}
    saved = ward.nurse.put(f"{path}/{part}", json=mine, headers=opened)
    refused = ward.admin.put(f"{path}/{part}", json=hers, headers=opened)
    assert refused.status_code == 412
    assert refused.json()["current"] == ok(saved)
    assert ok(ward.nurse.get(path))[part] == ok(saved)[part]
    ok(ward.admin.put(f"{path}/{part}", json=hers, headers={"If-Match": saved.headers["etag"]}))
    ok(ward.admin.put(f"{path}/{part}", json=mine))


def test_the_schema_offers_if_match_for_an_admission(ward):
    admit = ok(ward.admin.get("/openapi.json"))["paths"]["/api/v1/beds/{bed}/admit"]["post"]
    assert "If-Match" in [each["name"] for each in admit["parameters"]]


def test_an_old_copy_of_a_user_does_not_enable_a_leaver(ward):
    path = f"/api/v1/users/{ward.add_user('leaver').id}"
    opened = {"If-Match": ward.admin.get(path).headers["etag"]}
    ok(ward.admin.patch(path, json={"disabled": True}, headers=opened))
    change = {"role": "viewer", "disabled": False}
    assert ward.admin.patch(path, json=change, headers=opened).status_code == 412
    assert sign_in(ward.client(), "leaver").status_code == 401
