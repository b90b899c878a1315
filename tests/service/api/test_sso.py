"""Single sign-on against a local OpenID Connect provider."""

import warnings
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest
from pydantic import ValidationError

from smartbed_core.settings.server import OidcSettings
from tests.service.api.ward import Ward, ok
from tests.support.waiting import free_port

ROLES = {"ward-staff": "nurse", "ward-leads": "admin"}

# The provider uses parts of its own libraries that they have deprecated.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.fixture(scope="module")
def issuer():
    with warnings.catch_warnings(record=True), pytest.MonkeyPatch.context() as patch:
        from oidc_provider_mock import run_server_in_thread

        patch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
        with run_server_in_thread(require_nonce=True) as server:
            yield f"http://localhost:{server.server_port}"


def oidc(issuer):
    return {"oidc": {"issuer": issuer, "client_id": "beds", "client_secret": "s", "roles": ROLES}}


@pytest.fixture(scope="module")
def ward(tmp_path_factory, issuer):
    with Ward(tmp_path_factory.mktemp("sso"), stages=(), server=oidc(issuer)) as ward:
        yield ward


def callback_for(browser, issuer, subject, **claims):
    """Go to the provider and sign in there. The result is where it sends the browser back to."""
    httpx.put(f"{issuer}/users/{subject}", json=claims).raise_for_status()
    at_provider = browser.get("/sign-in/sso", params={"next": "/report?days=1"}).headers["location"]
    assert parse_qs(urlsplit(at_provider).query)["code_challenge_method"] == ["S256"]
    return httpx.post(at_provider, data={"sub": subject}).headers["location"]


def sign_on(ward, issuer, subject, **claims):
    browser = ward.client()
    return browser, browser.get(callback_for(browser, issuer, subject, **claims))


def test_groups_give_the_highest_role_and_are_read_afresh_each_time(ward, issuer):
    assert "/sign-in/sso" in ward.stranger.get("/sign-in").text
    first, response = sign_on(ward, issuer, "1", name="Lead", groups=["ward-staff", "ward-leads"])
    assert response.headers["location"] == "/report?days=1"
    assert ok(first.get("/api/v1/me")) == {"name": "Lead", "role": "admin"}

    second, _ = sign_on(ward, issuer, "1", name="Lead", groups="ward-staff")
    assert ok(second.get("/api/v1/me"))["role"] == "nurse"
    assert first.get("/api/v1/me").status_code == 401

    third, response = sign_on(ward, issuer, "1", name="Lead", groups=["canteen"])
    assert response.status_code == 403
    assert [each.get("/api/v1/me").status_code for each in (second, third)] == [401, 401]


def test_the_same_name_does_not_open_a_local_account(ward, issuer):
    ward.add_user("Chief", "admin")
    browser, _ = sign_on(ward, issuer, "2", name="Chief", groups=["ward-staff"])
    me = ok(browser.get("/api/v1/me"))
    assert me["role"] == "nurse"
    assert me["name"].startswith("Chief (")


def test_a_disabled_user_stays_out(ward, issuer):
    sign_on(ward, issuer, "3", name="Left us", groups=["ward-staff"])
    [user] = [user for user in ward.get("users")["items"] if user["name"] == "Left us"]
    ok(ward.admin.patch(f"/api/v1/users/{user['id']}", json={"disabled": True}))
    assert sign_on(ward, issuer, "3", name="Left us", groups=["ward-staff"])[1].status_code == 403


def test_a_callback_works_only_in_the_browser_that_began_it(ward, issuer):
    callback = callback_for(ward.client(), issuer, "4", groups=["ward-staff"])
    other = ward.client()
    assert other.get(callback).status_code == 400
    own = callback_for(other, issuer, "5", groups=["ward-staff"])
    # With the right state, the code's nonce still belongs to the first browser.
    query = parse_qs(urlsplit(own).query) | {"code": parse_qs(urlsplit(callback).query)["code"]}
    assert other.get("/sign-in/sso/callback", params=query).status_code == 503
    assert other.get("/api/v1/me").status_code == 401


def test_with_the_provider_down_the_page_says_so_and_passwords_work(tmp_path):
    with Ward(tmp_path, stages=(), server=oidc(f"http://127.0.0.1:{free_port()}")) as ward:
        page = ward.stranger.get("/sign-in/sso")
        assert page.status_code == 503
        assert "Single sign-on failed" in page.text
        assert ok(ward.signed_in("local").get("/api/v1/me"))["name"] == "local"


def test_a_provider_elsewhere_needs_tls():
    with pytest.raises(ValidationError, match="must start with https"):
        OidcSettings(issuer="http://id.example", client_id="beds", roles=ROLES)
