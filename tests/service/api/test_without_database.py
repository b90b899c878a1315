"""Staff can watch while the database is away, and can change nothing."""

import pytest

from tests.service.api.ward import HTML, Ward, first, messages, ok
from tests.support.proxy import Proxy
from tests.support.waiting import wait_for


@pytest.fixture
def away(tmp_path, postgres):
    """A ward, and the proxy through which it reaches its database."""
    with (
        Proxy(postgres) as proxy,
        Ward(tmp_path, database_url=proxy.url(postgres.new_database())) as ward,
    ):
        yield ward, proxy
        proxy.mend()
        proxy.hang_up()


def test_a_new_page_connects_and_shows_a_bed_exit_even_after_a_restart(away):
    ward, proxy = away
    ward.admit("a", fall_risk=True)
    ward.lie("a", "supine")
    nurse = ward.signed_in("Nurse one")
    made = ok(ward.admin.post("/api/v1/tokens", json={"name": "old", "role": "viewer"}))
    revoked = ward.client(made["token"])
    ok(revoked.get("/api/v1/me"))
    ok(ward.admin.delete(f"/api/v1/tokens/{made['id']}"))
    proxy.swallow()
    proxy.hang_up()
    ward.stop("serve")
    ward.start("serve")
    wait_for(ward.answers)
    ward.lying["a"] = "empty"

    for page in ("/", "/beds/a", "/wall", "/static/js/rest.js"):
        assert nurse.get(page, headers=HTML).status_code == 200
    for client, path in ((ward.viewer, "/api/v1/live"), (nurse, "/wall/live")):
        with ward.socket(client, path) as socket:
            first(messages(socket), type="alert", kind="bed_exit")
    wait_for(lambda: ward.viewer.get("/api/v1/beds/a").is_success)
    assert 'smartbed_problem{code="database_down"} 1' in ward.viewer.get("/metrics").text
    for outsider in (revoked, ward.client("sb_never_issued")):
        assert outsider.get("/api/v1/status").status_code == 503
    assert ward.nurse.post("/api/v1/beds/b/admit", json={}).status_code == 503

    proxy.mend()
    wait_for(lambda: revoked.get("/api/v1/status").status_code == 401)
    assert ward.open_alert("a", "bed_exit")
