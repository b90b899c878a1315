import logging
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from websockets.exceptions import ConnectionClosed

from smartbed_service.api.auth.links import sign_in_link
from smartbed_service.store.people import users
from tests.service.api.ward import HTML, PASSWORD, Ward, csrf_token, first, messages, ok, sign_in
from tests.support.waiting import wait_for


def is_signed_in(browser):
    return browser.get("/api/v1/me").status_code == 200


def close_code(socket):
    with pytest.raises(ConnectionClosed) as closed:
        first(messages(socket), type="never sent")
    return closed.value.rcvd.code


def test_signing_in_leads_back_to_the_page_with_a_new_private_cookie(ward):
    ward.add_user("Night Nurse")
    browser = ward.client()
    page = browser.get("/handover?ward=East", headers=HTML, follow_redirects=True)
    assert 'value="/handover?ward=East"' in page.text
    before = "chosen_by_somebody_else"
    browser.cookies.set("smartbed_session", before, "127.0.0.1")
    response = sign_in(browser, " night nurse", next="/handover?ward=East")
    assert response.headers["location"] == "/handover?ward=East"
    assert re.search("HttpOnly.*SameSite=lax", response.headers["set-cookie"])
    assert browser.cookies["smartbed_session"] != before
    assert ok(browser.get("/api/v1/me")) == {"name": "Night Nurse", "role": "nurse"}


@pytest.mark.parametrize("away", ["//else.example", "https://else.example", "/\\else", "/\t/else"])
def test_signing_in_never_leads_to_another_site(ward, away):
    assert 'name="next" value="/"' in ward.client().get("/sign-in", params={"next": away}).text


def test_a_wrong_password_and_a_wrong_name_look_alike_and_neither_is_recorded(ward):
    ward.add_user("forgetful")
    pages = [sign_in(ward.client(), name, "my secret words") for name in ("forgetful", "hunter2\0")]
    assert [page.status_code for page in pages] == [401, 401]
    assert all("do not match" in page.text for page in pages)
    log = ward.admin.get("/api/v1/audit.csv").text
    assert re.search('"forgetful".*"wrong password"', log)
    assert "hunter2" not in log
    assert "secret words" not in log


def test_the_form_needs_its_csrf_token(ward):
    ward.add_user("no token")
    form = {"name": "no token", "password": PASSWORD}
    assert ward.client().post("/sign-in", data=form).status_code == 403


def test_guessing_is_throttled_even_all_at_once_but_locks_nobody_else_out(ward):
    ward.add_user("guessed at")
    elsewhere = {"X-Forwarded-For": "192.0.2.7"}
    browsers = [ward.client(**elsewhere) for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        guesses = pool.map(lambda each: sign_in(each, "guessed at", "guess"), browsers)
    assert sorted(guess.status_code for guess in guesses) == [401] * 5 + [429] * 3
    refused = sign_in(browsers[0], "guessed at")
    assert refused.status_code == 429
    assert 0 < int(refused.headers["retry-after"]) <= 300
    assert sign_in(ward.client(), "guessed at").status_code == 303


def test_signing_out_ends_the_session_and_its_socket_but_not_a_wall_display(ward):
    browser = ward.signed_in("leaving")
    browser.get("/wall")
    copy = ward.client()
    copy.cookies.update(dict(browser.cookies))
    with ward.socket(browser) as socket:
        browser.post("/sign-out", data={"csrf_token": browser.headers["X-CSRF-Token"]})
        assert close_code(socket) == 4401
    assert not is_signed_in(copy)
    assert browser.get("/wall/beds").status_code == 200


def test_a_wall_display_can_outlast_signing_out_but_not_revoking(ward):
    browser = ward.signed_in("hangs the screen")
    form = {"csrf_token": csrf_token(browser.get("/wall")), "keep_wall": "1"}
    assert browser.post("/sign-out", data=form).headers["location"] == "/wall"
    assert not is_signed_in(browser)
    assert browser.get("/wall").status_code == 200
    [display] = [each for each in ward.get("displays")["items"] if "hangs" in each["name"]]
    with ward.socket(browser, "/wall/live") as socket:
        ok(ward.admin.delete(f"/api/v1/displays/{display['id']}"))
        assert close_code(socket) == 4401


def test_a_display_outlasts_whoever_set_it_up_and_is_seen_only_while_connected(ward):
    def display():
        [found] = [each for each in ward.get("displays")["items"] if each["name"] == "a leaver"]
        return found

    browser = ward.signed_in("a leaver")
    browser.get("/wall?ward=West")
    ok(ward.admin.patch(ward.user_path("a leaver"), json={"disabled": True}))
    assert browser.get("/static/js/rest.js").status_code == 200
    ok(ward.admin.patch(f"/api/v1/displays/{display()['id']}", json={"place": "By the door"}))
    ward.get("audit")
    shown = {"place": "By the door", "ward": "West", "address": "127.0.0.1", "last_used_at": None}
    assert shown.items() <= display().items()
    with ward.socket(browser, "/wall/live?ward=West"):
        wait_for(lambda: display()["last_used_at"])
    assert "On now" in ward.admin.get("/people").text
    assert browser.get("/wall?ward=Renamed").status_code == 200
    assert "No longer exists" in ward.admin.get("/people").text


def test_a_locked_session_opens_only_the_wall_until_it_is_signed_out(ward):
    browser = ward.signed_in("locks")
    assert 1790 < ok(browser.get("/api/v1/me/session"))["locks_in_s"] <= 1800
    with ward.socket(browser) as named, ward.socket(browser, "/wall/live") as nameless:
        ward.leave_idle("locks")
        assert close_code(named) == 4401
        assert browser.post("/api/v1/me/activity").status_code == 401
        moved = browser.get("/handover?ward=East", headers=HTML).headers["location"]
        assert moved == "/wall?ward=East&next=%2Fhandover%3Fward%3DEast"
        assert browser.get(moved).status_code == 200
        assert "smartbed_display" not in browser.cookies
        assert nameless.ping().wait(30)
        browser.post("/sign-out", data={"csrf_token": browser.headers["X-CSRF-Token"]})
        assert close_code(nameless) == 4401


def test_a_value_out_of_range_is_refused_in_plain_words(ward):
    token = {"name": "for ever", "role": "viewer", "expires_in_days": 99999}
    refusal = ward.admin.post("/api/v1/tokens", json=token).json()
    assert refusal["detail"] == "The number of days until it expires must be at most 3,650."
    assert refusal["errors"][0]["field"] == "expires_in_days"


def test_a_revoked_token_ends_its_socket(ward):
    made = ok(ward.admin.post("/api/v1/tokens", json={"name": "short-lived", "role": "viewer"}))
    client = ward.client(made["token"])
    assert made["token"] not in ward.admin.get("/api/v1/tokens").text
    with ward.socket(client) as socket:
        ok(ward.admin.delete(f"/api/v1/tokens/{made['id']}"))
        assert not is_signed_in(client)
        assert close_code(socket) == 4401


@pytest.mark.parametrize("change", [{"disabled": True}, {"role": "viewer"}, {"password": "x" * 12}])
def test_a_change_to_a_user_signs_them_out(ward, change):
    name = f"changed {change}"
    browser = ward.signed_in(name)
    ok(ward.admin.patch(ward.user_path(name), json=change))
    assert not is_signed_in(browser)
    assert sign_in(browser, name).status_code == (303 if "role" in change else 401)


def test_a_new_password_needs_the_old_and_ends_only_other_sessions(ward):
    here, there = ward.signed_in("two screens"), ward.client()
    sign_in(there, "two screens")
    change = {"current_password": "wrong", "password": "a better passphrase"}
    assert here.put("/api/v1/me/password", json=change).status_code == 403
    ok(here.put("/api/v1/me/password", json=change | {"current_password": PASSWORD}))
    assert (is_signed_in(here), is_signed_in(there)) == (True, False)
    assert sign_in(there, "two screens", "a better passphrase").status_code == 303


def test_a_printed_link_signs_a_browser_in(ward):
    link = sign_in_link(ward.settings, "Demo nurse", "nurse")
    browser = ward.client()
    assert browser.get(link + "x").status_code == 401
    assert ward.client().get(link).status_code == 303, "a link preview does not use it up"
    assert browser.get(link, follow_redirects=True).url.path == "/"
    assert ok(browser.get("/api/v1/me"))["name"] == "Demo nurse"


def test_the_first_admin_needs_the_link_in_the_log_which_works_once(tmp_path, caplog):
    with caplog.at_level(logging.WARNING), Ward(tmp_path, stages=()) as ward:
        link, code = re.search(r"http\S+code=(\S+)", caplog.text).group(0, 1)
        browser = ward.client()
        form = {"name": "First", "password": PASSWORD, "password_again": PASSWORD}
        form["csrf_token"] = csrf_token(browser.get(link))
        assert browser.post("/sign-in/setup", data=form).status_code == 401
        short = form | {"code": code, "password": "short", "password_again": "short"}
        assert "12 to 256 characters" in browser.post("/sign-in/setup", data=short).text
        assert browser.post("/sign-in/setup", data=form | {"code": code}).status_code == 303
        assert ok(browser.get("/api/v1/me")) == {"name": "First", "role": "admin"}
        assert ward.client().get(link).status_code == 401
        with ward.store.reading() as db:
            assert users.named(db, "First").password_hash.startswith("$argon2id$")


def test_an_idle_session_ends_despite_polling_while_a_busy_one_and_the_wall_go_on(tmp_path):
    with Ward(tmp_path, stages=(), server={"sign_out_after": "4s"}) as ward:
        busy = ward.signed_in("busy")
        idle = ward.signed_in("idle")
        ok(busy.post("/api/v1/me/activity"))
        idle.get("/wall")
        began = time.monotonic()

        def polling_stops():
            ok(busy.post("/api/v1/me/activity"))
            idle.get("/beds/a/history")
            return idle.get("/api/v1/beds").status_code == 401

        with ward.socket(idle) as socket, ward.socket(idle, "/wall/live") as wall:
            wait_for(polling_stops)
            assert time.monotonic() - began > 1
            assert close_code(socket) == 4401
            assert is_signed_in(busy)
            assert wall.ping().wait(30)
        assert idle.get("/wall/beds").status_code == 200


def test_behind_a_tls_proxy_cookies_are_secure_and_the_public_origin_is_ours(tmp_path):
    public = "https://beds.example"
    with Ward(tmp_path, stages=(), server={"public_url": public}) as ward:
        page = ward.client().get("/sign-in")
        assert "Secure" in page.headers["set-cookie"]
        for origin, status in ((public, 204), ("http://beds.example", 403)):
            response = ward.nurse.post("/api/v1/me/activity", headers={"Origin": origin})
            assert response.status_code == status
        with ward.socket(ward.nurse, origin=public) as socket:
            assert next(messages(socket))["type"] == "status"
        assert sign_in_link(ward.settings, "x", "viewer").startswith(f"{public}/sign-in/link?")
