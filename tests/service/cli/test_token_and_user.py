import pytest
from typer.testing import CliRunner

from smartbed_core.errors import SmartbedError
from smartbed_core.settings.server import Role
from smartbed_service.cli.main import build_app
from smartbed_service.store.people import users
from tests.service.api.ward import PASSWORD, Ward, ok, sign_in


@pytest.fixture(scope="module")
def ward(tmp_path_factory):
    with Ward(tmp_path_factory.mktemp("ward"), stages=()) as ward:
        yield ward


def smartbed(ward, *arguments, typed=None):
    command = [*arguments, "--config", str(ward.config)]
    result = CliRunner().invoke(build_app(arguments[0]), command, typed, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def test_a_token_works_at_once_and_until_it_is_revoked(ward):
    secret = smartbed(ward, "token", "create", "[b]pager", "--role", "nurse").splitlines()[-1]
    client = ward.client(secret)
    assert ok(client.get("/api/v1/me")) == {"name": "[b]pager", "role": "nurse"}
    listed = smartbed(ward, "token", "list")
    assert "[b]pager" in listed
    assert secret not in listed
    smartbed(ward, "token", "revoke", "[b]pager")
    assert client.get("/api/v1/me").status_code == 401
    done = [entry["action"] for entry in ward.get("audit", actor="command line")["items"]]
    assert done == ["revoke token", "list tokens", "create token"]


def test_a_name_that_two_tokens_share_revokes_neither(ward):
    for _ in range(2):
        smartbed(ward, "token", "create", "twin")
    with pytest.raises(SmartbedError, match="2 tokens are named twin; give an id"):
        smartbed(ward, "token", "revoke", "twin")


def test_a_role_that_the_next_single_sign_on_would_undo_is_refused(ward):
    with ward.store.writing() as db:
        users.add(db, "From the provider", Role.NURSE, sso_subject="1")
    with pytest.raises(SmartbedError, match="groups at the provider"):
        smartbed(ward, "user", "role", "From the provider", "viewer")


def test_a_user_is_added_changed_and_disabled(ward):
    smartbed(ward, "user", "add", "Night nurse", "--role", "nurse", typed="an old password\r\n")
    assert sign_in(ward.client(), "Night nurse", "an old password").status_code == 303
    smartbed(ward, "user", "password", "night nurse", typed=f"{PASSWORD}\n")
    smartbed(ward, "user", "role", "night nurse", "viewer")
    browser = ward.client()
    sign_in(browser, "Night nurse")
    assert ok(browser.get("/api/v1/me"))["role"] == "viewer"
    smartbed(ward, "user", "disable", "night nurse")
    assert browser.get("/api/v1/me").status_code == 401
    assert "disabled" in smartbed(ward, "user", "list")
