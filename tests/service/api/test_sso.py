"""Single sign-on against a local OpenID Connect provider."""

from urllib.parse import parse_qs, urlsplit

import pytest
from pydantic import ValidationError

from smartbed_core.settings.server import OidcSettings
from tests.service.api.provider import CLIENT, Provider, new_key
from tests.service.api.ward import Ward, ok
from tests.support.waiting import free_port

ROLES = {"ward-staff": "nurse", "ward-leads": "admin"}
STAFF = {"groups": ["ward-staff"]}


@pytest.fixture(scope="module")
def provider():
    with Provider() as provider:
        yield provider


def oidc(issuer):
    return {"oidc": {"issuer": issuer, "roles": ROLES, **CLIENT}}


@pytest.fixture(scope="module")
def ward(tmp_path_factory, provider):
    with Ward(tmp_path_factory.mktemp("sso"), stages=(), server=oidc(provider.issuer)) as ward:
        yield ward


def callback_for(browser, provider, **claims):
    start = browser.get("/sign-in/sso", params={"next": "/report?days=1"})
    return provider.authorize(start.headers["location"], **claims)


@pytest.fixture
def sign_on(ward, provider):
    def sign_on(subject, **claims):
        browser = ward.client()
        return browser, browser.get(callback_for(browser, provider, sub=subject, **claims))

    return sign_on


def test_groups_give_the_highest_role_and_are_read_afresh_each_time(ward, sign_on):
    assert "/sign-in/sso" in ward.stranger.get("/sign-in").text
    first, response = sign_on("1", name="Lead", groups=["ward-staff", "ward-leads"])
    assert response.headers["location"] == "/report?days=1"
    assert ok(first.get("/api/v1/me")) == {"name": "Lead", "role": "admin"}

    second, _ = sign_on("1", name="Lead", userinfo={"groups": "ward-staff"})
    assert ok(second.get("/api/v1/me"))["role"] == "nurse"
    assert first.get("/api/v1/me").status_code == 401

    third, response = sign_on("1", name="Lead", groups=["canteen"])
    assert response.status_code == 403
    assert [each.get("/api/v1/me").status_code for each in (second, third)] == [401, 401]


def test_the_same_name_does_not_open_a_local_account(ward, sign_on):
    ward.add_user("Chief", "admin")
    browser, _ = sign_on("2", name="Chief", **STAFF)
    me = ok(browser.get("/api/v1/me"))
    assert me["role"] == "nurse"
    assert me["name"].startswith("Chief (")


def test_too_many_groups_to_list_is_said_and_ends_nothing(sign_on):
    before, _ = sign_on("7", **STAFF)
    _, response = sign_on("7", _claim_names={"groups": "src1"})
    assert (response.status_code, "too many groups" in response.text) == (403, True)
    assert ok(before.get("/api/v1/me"))["role"] == "nurse"


def test_a_disabled_user_stays_out(ward, sign_on):
    sign_on("3", name="Left us", **STAFF)
    ok(ward.admin.patch(ward.user_path("Left us"), json={"disabled": True}))
    assert sign_on("3", name="Left us", **STAFF)[1].status_code == 403


@pytest.mark.parametrize("wrong", ["key", "aud", "iss", "nonce", "exp", "auth_time"])
def test_a_bad_id_token_signs_nobody_in(sign_on, wrong):
    value = new_key() if wrong == "key" else 1 if wrong in ("exp", "auth_time") else "another"
    browser, response = sign_on("4", **STAFF, **{wrong: value})
    assert "Single sign-on failed" in response.text
    assert browser.get("/api/v1/me").status_code == 401


def test_a_callback_works_only_in_the_browser_that_began_it(ward, provider):
    callback = callback_for(ward.client(), provider, sub="5", **STAFF)
    other = ward.client()
    assert other.get(callback).status_code == 400
    own = callback_for(other, provider, sub="6", **STAFF)
    query = parse_qs(urlsplit(own).query) | {"code": parse_qs(urlsplit(callback).query)["code"]}
    assert "Single sign-on failed" in other.get("/sign-in/sso/callback", params=query).text
    assert other.get("/api/v1/me").status_code == 401


def test_with_the_provider_down_the_page_says_so_and_passwords_work(tmp_path):
    with Ward(tmp_path, stages=(), server=oidc(f"http://127.0.0.1:{free_port()}")) as ward:
        page = ward.stranger.get("/sign-in/sso")
        assert page.status_code == 503
        assert "Single sign-on failed" in page.text
        assert ok(ward.signed_in("local").get("/api/v1/me"))["name"] == "local"


def test_groups_can_give_wards_which_an_admin_then_cannot(tmp_path, provider):
    server = oidc(provider.issuer)
    server["oidc"]["wards"] = {"west-staff": ["West"]}
    with Ward(tmp_path, stages=(), server=server) as ward:
        for groups, beds in ((["ward-staff", "west-staff"], 1), (["ward-staff"], 0)):
            browser = ward.client()
            browser.get(callback_for(browser, provider, sub="8", groups=groups))
            assert len(ok(browser.get("/api/v1/beds"))["items"]) == beds
        path = f"/api/v1/users/{ward.get('users')['items'][0]['id']}"
        assert ward.admin.patch(path, json={"wards": ["East"]}).status_code == 409
        assert ok(ward.admin.patch(path, json={"name": "Renamed", "wards": []}))["wards"] == []


def test_a_provider_elsewhere_needs_tls():
    with pytest.raises(ValidationError, match="must start with https"):
        OidcSettings(issuer="http://id.example", client_id="beds", roles=ROLES)
