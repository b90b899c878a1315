"""Receivers are told while the database is down, silent or locked, and are told once."""

from contextlib import closing

import pytest

from smartbed_core.bus.redis import RedisBus
from smartbed_service.actions import admissions, board
from smartbed_service.care.records import Patient
from smartbed_service.store.connecting import transactions
from tests.service.integrations.site import Site, event_of, new_alert, wait_until_following
from tests.support.breakages import locked
from tests.support.proxy import Proxy
from tests.support.waiting import free_port, wait_for
from tests.support.webhooks import Webhook


def wait_until_recorded(site, count):
    wait_for(lambda: [d.state for d in site.deliveries()] == ["delivered"] * count)


@pytest.fixture
def cut_off(tmp_path, postgres):
    """A site whose workers reach PostgreSQL through a proxy. The test's own store does not."""
    with Proxy(postgres) as proxy, Site(tmp_path, url := postgres.new_database()) as site:
        site.table["database_url"] = proxy.url(url)
        yield site, proxy


def test_with_the_file_locked_and_the_bus_down_a_receiver_is_told_once(site, hook):
    site.bus = site.enter_context(closing(RedisBus(f"redis://127.0.0.1:{free_port()}")))
    with site.staff_transaction() as act:
        stay = admissions.admit(act, "icu-1", Patient("Simulated patient", "7"))
        states = board.bed_states(act.db, site.settings, ["icu-1"])
    site.configure(receivers={"desk": hook.settings(include_patient=True)})
    raised = event_of(new_alert(stay_id=stay.id, kind="bed_exit"), "raised")
    with site.worker() as stage:
        wait_until_following(stage)
        with locked(site.store.engine.url.database):
            for _ in range(2):
                site.tell_unstored(raised, beds=states)
            [body] = wait_for(lambda: hook.bodies, 10)
        site.store_events([raised])
        site.record(raised.alert, "resolved")
        wait_until_recorded(site, 2)
    assert body["patient"]["name"] == "Simulated patient"
    assert hook.changes() == [("icu-1", "raised"), ("icu-1", "resolved")]


def test_a_message_outlives_restarts_while_receiver_and_database_are_both_away(cut_off):
    site, proxy = cut_off
    proxy.swallow()
    raised = event_of(new_alert(), "raised")
    with Webhook(lambda _: 503) as hook:
        site.configure(receivers={"desk": hook.settings()})
        with site.worker() as stage:
            wait_for(lambda: stage.has_run)
            site.tell_unstored(raised)
            wait_for(lambda: stage.status.details.get("receivers") == "failing: desk")
        hook.answer = lambda _: 200
        with site.worker():
            wait_for(lambda: hook.bodies)
        site.store_events([raised])
        proxy.mend()
        with site.worker():
            wait_until_recorded(site, 1)
    assert len(hook.bodies) == 1
    assert {headers["webhook-id"] for headers, _ in hook.attempts} == {site.deliveries()[0].id}


def test_what_was_stored_or_held_just_before_the_database_went_silent_goes_out(
    cut_off, hook, monkeypatch
):
    monkeypatch.setattr(transactions, "DEADLINE_S", 4)
    site, proxy = cut_off
    site.configure(receivers={"charge": hook.settings(unacknowledged_for="2s")})
    with site.worker() as stage:
        wait_until_following(stage)
        site.record(new_alert("icu-1"))
        wait_for(site.deliveries)
        proxy.swallow()
        with site.staff_transaction(site.bus) as act:
            act.record([event_of(new_alert("icu-2"), "raised")])
        wait_for(lambda: len(hook.bodies) == 2)
        proxy.mend()
        wait_until_recorded(site, 2)
    assert sorted(hook.changes()) == [("icu-1", "unacknowledged"), ("icu-2", "unacknowledged")]


def test_a_spool_that_cannot_be_written_stops_no_alert(tmp_path, hook, caplog):
    (tmp_path / "taken").touch()
    with Site(tmp_path, state_dir="taken") as site:
        site.configure(receivers={"desk": hook.settings()})
        with site.worker() as stage:
            wait_until_following(stage)
            site.tell_unstored(event_of(new_alert(), "raised"))
    assert hook.changes() == [("icu-1", "raised")]
    assert "a restart may lose" in caplog.text
