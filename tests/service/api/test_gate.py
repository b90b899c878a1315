"""Every route, as nobody, as a wall display and as each role."""

import re

import pytest
from fastapi.routing import iter_route_contexts
from websockets.exceptions import InvalidStatus

from smartbed_service.api.app import create_app
from tests.service.api.ward import HTML, first, messages

OPEN = {"/healthz", "/sign-out", "/service-worker.js"}
FOR_ADMINS = ("/api/v1/users", "/api/v1/tokens", "/api/v1/displays", "/api/v1/audit")
FOR_ADMINS += ("/api/v1/deliveries/", "/api/v1/receivers", "/people", "/audit", "/receivers")
FOR_ADMINS += ("/api/v1/senders", "/api/v1/probes", "/mats/add")
EMERGENCY = ("POST", "/api/v1/me/emergency-access")
SOCKETS = ["/api/v1/live", "/wall/live"]


def routes():
    """(method, path) of every HTTP route, from the app itself so that none can be left out."""
    found = [
        (method, route.path.replace(":path", ""))
        for route in iter_route_contexts(create_app(None).routes)
        for method in sorted(route.methods or ())
        if method != "HEAD"
    ]
    assert len(found) > 60
    return [(m, path) for m, path in found if path not in OPEN and not path.startswith("/sign-in")]


def needed_role(method, path):
    sets_up = method != "GET" and re.fullmatch(r"/api/v1/(beds(/{bed})?|mats.*|wards.*)", path)
    if path.endswith(("/probes/{probe_id}", "{mat_id}/probes", "{mat_id}/check", "/orientation")):
        return "nurse"
    if path.startswith(FOR_ADMINS) or sets_up or path.endswith("{stay}/release"):
        return "admin"
    if path.startswith(("/api/v1/me/shift", "/shift")) or (method, path) == EMERGENCY:
        return "nurse"
    reads = method == "GET" or path.startswith(("/api/v1/me/", "/api/v1/stays/search", "/fhir/"))
    return "viewer" if reads else "nurse"


def filled(path):
    known = {"bed": "a", "table": "episodes", "kind": "Patient"}
    return re.sub(r"{(\w+)}", lambda name: known.get(name[1], "unknown"), path)


def test_the_list_of_sockets_is_whole():
    contexts = iter_route_contexts(create_app(None).routes)
    assert [each.path for each in contexts if each.endpoint and not each.methods] == SOCKETS


@pytest.mark.parametrize("token", [None, "sb_not_a_token"])
def test_a_stranger_gets_nothing(ward, token):
    stranger = ward.client(token)
    files = [("GET", path) for path in ("/static/js/rest.js", "/docs/swagger/swagger-ui.css")]
    for method, path in [*routes(), *files, ("GET", "/nowhere")]:
        response = stranger.request(method, filled(path))
        assert response.status_code == (303 if path == "/" else 401), path
        page = stranger.request(method, filled(path), headers=HTML)
        assert page.status_code == 401 or page.headers["location"].startswith("/sign-in"), path
    for path in SOCKETS:
        with pytest.raises(InvalidStatus, match="401"), ward.socket(stranger, path):
            pass


def test_a_stranger_can_load_the_sign_in_page_and_no_other_files(ward):
    page = ward.stranger.get("/sign-in")
    files = re.findall(r'(?:href|src)="(/static/[^"]+)"', page.text)
    assert {ward.stranger.get(path).status_code for path in files} == {200}
    assert "East" not in page.text
    assert ward.stranger.get("/static/public/%2e%2e/js/rest.js").status_code == 404


@pytest.mark.parametrize("role", ["viewer", "nurse", "admin"])
def test_each_role_may_do_its_own_and_no_more(ward, role):
    order = ["viewer", "nurse", "admin"]
    browser = ward.signed_in(f"walking {role}", role)
    for client in (browser, getattr(ward, role)):
        for method, path in routes():
            if client is not browser and method != "GET" and path.startswith("/api/v1/me/"):
                continue
            status = client.request(method, filled(path)).status_code
            if path.startswith("/phone/") and client is browser:
                assert status == 401, "only a phone's own cookie opens it"
                continue
            if order.index(role) >= order.index(needed_role(method, path)):
                assert status in (200, 204, 404, 409, 422), (method, path, status)
            else:
                assert status == 403, (method, path)
        for path in SOCKETS:
            with ward.socket(client, path) as socket:
                assert first(messages(socket), type="status")["time"]


def test_a_wall_display_opens_only_the_wall(ward):
    display = ward.signed_in("sets up the wall", "admin")
    display.get("/wall")
    del display.cookies["smartbed_session"]
    for method, path in routes():
        status = display.request(method, filled(path)).status_code
        assert status == {"/": 303, "/wall": 200, "/wall/beds": 200}.get(path, 401), path
    with pytest.raises(InvalidStatus, match="401"), ward.socket(display):
        pass
    as_token = ward.client(display.cookies["smartbed_display"])
    assert as_token.get("/api/v1/beds").status_code == 401


def test_a_change_by_a_browser_needs_its_csrf_token_and_our_origin(ward):
    browser = ward.signed_in("csrf")
    others = ward.signed_in("csrf of another").headers["X-CSRF-Token"]
    path = "/api/v1/me/beds/a"
    for headers in (
        {"X-CSRF-Token": ""},
        {"X-CSRF-Token": others},
        {"Origin": "https://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ):
        assert browser.put(path, headers=headers).status_code == 403
    assert browser.post("/sign-out").status_code == 403
    assert browser.get("/api/v1/me/beds").json()["items"] == []
    assert browser.put(path, headers={"Origin": ward.url}).status_code == 204


def test_a_socket_from_another_site_is_not_accepted(ward):
    browser = ward.signed_in("origin")
    elsewhere = "https://elsewhere.example"
    for client in (browser, ward.admin):
        with pytest.raises(InvalidStatus, match="403"), ward.socket(client, origin=elsewhere):
            pass
    with ward.socket(browser, origin=ward.url) as socket:
        assert next(messages(socket))["type"] == "status"


def test_pages_have_a_strict_policy_and_no_inline_script(ward):
    for path in ("/sign-in", "/", "/beds/a", "/wall", "/people", "/docs", "/nowhere"):
        page = ward.admin.get(path, headers=HTML)
        policy = page.headers["content-security-policy"]
        assert "script-src 'self';" in policy
        assert "unsafe" not in policy
        assert page.headers["cache-control"] == "no-store"
        for script in re.findall(r"<script[^>]*>", page.text):
            assert 'src="/' in script or 'type="application/json"' in script, path
