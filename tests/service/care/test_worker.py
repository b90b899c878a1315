"""The worker with a real bus and real databases."""

import time
from itertools import groupby, pairwise

import pytest

from smartbed_core.bus import MemoryBus
from smartbed_core.bus.redis import RedisBus
from smartbed_core.sites import sites_json
from smartbed_service.actions import admissions, alert_answers
from smartbed_service.care.records import NEVER, Patient, Plan
from smartbed_service.store import alerts, poses
from smartbed_service.workers.care import syncing
from tests.service.care.scenes import observation
from tests.service.care.workers import LiveWard
from tests.support.waiting import wait_for


@pytest.fixture
def sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path / 'ward.db'}"


def test_a_long_posture_alerts_and_the_turn_resolves_it(tmp_path, database_url, monkeypatch):
    # On a busy machine, staff would rightly be told before a slow write has ended.
    monkeypatch.setattr(syncing, "_SLOW_S", 60)
    monkeypatch.setattr(syncing, "_SILENT_S", 60)
    with LiveWard(tmp_path, database_url, MemoryBus(), turn_every="1.5s") as ward, ward.worker():
        ward.lie("supine")
        (alert,) = wait_for(lambda: ward.heard_of("prolonged_posture", "raised"))
        assert ward.read(alerts.alert, alert.id).state == "active", "it is stored when it is heard"

        ward.lie("left")
        wait_for(lambda: ward.heard_of("prolonged_posture", "resolved"))
        assert ward.read(alerts.alert, alert.id).state == "resolved"
        first, second = ward.episodes()
        assert (first.posture, second.posture, second.end) == ("supine", "left", None)
        assert first.end == second.start

        live = ward.hear().poses[-1]
        assert (live.pose.posture, live.stay_id) == ("left", first.stay_id)
        assert max(live.picture.levels) == 255
        assert sites_json(live.pose.sites)["left_hip"]["state"] == "loaded"
        wait_for(lambda: ward.read(poses.pose_at, first.stay_id).pose.posture == "left")
        assert ward.read(poses.poses, first.stay_id).items[0].pose.posture == "supine"


def test_a_bed_that_never_sent_alerts_and_recovers(tmp_path, sqlite_url):
    with LiveWard(tmp_path, sqlite_url, MemoryBus(), stale_after="1s") as ward, ward.worker():
        (alert,) = wait_for(lambda: ward.alerts("no_signal"))
        assert ward.state().status == "no_signal"
        ward.lie("empty")
        wait_for(lambda: ward.read(alerts.alert, alert.id).state == "resolved")


def test_stale_repeated_and_late_observations_are_dropped(tmp_path, sqlite_url):
    now = time.time()
    stale = observation("left", now - 40, seq=1)
    stale.reading.age_s = 40
    fresh = [observation("supine", now + seq / 10, seq=seq) for seq in (5, 6, 6, 4, 7)]
    after_ingest_restarts = observation("supine", now + 2, seq=0)
    with LiveWard(tmp_path, sqlite_url, MemoryBus()) as ward, ward.worker() as stage:
        ward.send(stale, *fresh, after_ingest_restarts)
        wait_for(lambda: len(ward.hear().poses) >= 4)
        assert [round(pose.time - now, 1) for pose in ward.heard.poses] == [0.5, 0.6, 0.7, 2]
        assert stage.status.counters["observations_stale"] == 1
        assert stage.status.counters["observations_repeated"] == 2


def test_frames_that_come_before_the_store_is_read_are_not_lost(tmp_path, sqlite_url):
    with LiveWard(tmp_path, sqlite_url, MemoryBus()) as ward:
        ward.send(*(observation("supine", time.time(), seq=seq) for seq in range(5)))
        with ward.worker():
            wait_for(lambda: len(ward.hear().poses) == 5)


def test_a_restart_resets_no_clock_and_doubles_nothing(tmp_path, sqlite_url):
    with LiveWard(tmp_path, sqlite_url, MemoryBus(), turn_every="1s") as ward:
        with ward.worker():
            before = ward.lie("supine")
            (alert,) = wait_for(lambda: ward.alerts("prolonged_posture"))
        ward.do(alert_answers.acknowledge, alert.id)
        with ward.worker() as stage:
            wait_for(lambda: stage.status.counters.get("observations", 0) > 20)
        after = ward.state()
        assert (after.turn_due_at, after.posture_since) == (
            before.turn_due_at,
            before.posture_since,
        )
        assert [(a.id, a.state) for a in ward.alerts("prolonged_posture")] == [
            (alert.id, "acknowledged")
        ]
        assert len(ward.episodes()) == 1


def test_with_no_worker_a_bed_is_not_live_and_the_time_becomes_a_gap(tmp_path, sqlite_url):
    with LiveWard(tmp_path, sqlite_url, MemoryBus(), stale_after="2s") as ward:
        with ward.worker():
            before = ward.lie("supine")
            del ward.postures["a"]
        wait_for(lambda: not ward.state().monitored)
        assert (ward.state().status, ward.state().observed) == ("no_signal", False)
        with ward.worker():
            assert ward.lie("supine").turn_due_at == before.turn_due_at
        assert [episode.gap for episode in ward.episodes()][-3:] == [None, "no_signal", None]


def test_the_worker_finds_staff_actions_with_no_broadcast(tmp_path, sqlite_url):
    with LiveWard(tmp_path, sqlite_url, MemoryBus(), "ab") as ward, ward.worker():
        since = ward.lie("supine").posture_since
        stay = ward.do(admissions.admit, "a", Patient("Simulated patient 1"), Plan(turn_every_s=1))
        assert ward.state().turn_due_at == pytest.approx(since + 1)
        (alert,) = wait_for(lambda: ward.alerts("prolonged_posture"))

        ward.do(admissions.transfer, stay.id, "b")
        ward.lie("empty")
        ward.lie("left", "b")
        wait_for(lambda: ward.read(alerts.alert, alert.id).state == "resolved")
        # The time until the new mat first sees him is a gap, if it lasts long enough.
        seen = [each.posture for each in ward.episodes("b") if not each.gap]
        assert list(dict.fromkeys(seen)) == ["supine", "left"]
        assert not ward.alerts("prolonged_posture", "a")


def test_beds_come_and_go_and_keep_their_history(tmp_path, sqlite_url):
    with LiveWard(tmp_path, sqlite_url, MemoryBus(), turn_every="1s") as ward, ward.worker():
        before = ward.lie("supine")
        (alert,) = wait_for(lambda: ward.alerts("prolonged_posture"))
        ward.set_beds("b")
        ward.lie("left", "b")
        wait_for(lambda: ward.read(alerts.alert, alert.id).state == "resolved")
        ward.set_beds("ab")
        after = ward.lie("supine")
        assert (after.stay.id, after.turn_due_at) == (before.stay.id, before.turn_due_at)
        wait_for(lambda: ward.state().alerts)


def test_alerts_come_on_time_with_the_bus_down(tmp_path, sqlite_url, redis_server):
    bus = RedisBus(redis_server.url)
    with LiveWard(tmp_path, sqlite_url, bus, turn_every="2s") as ward, ward.worker():
        ward.lie("supine")
        redis_server.stop()
        wait_for(lambda: ward.alerts("prolonged_posture"))
        redis_server.start()
        ward.lie("left")
    bus.close()


def test_two_workers_that_both_own_a_bed_double_nothing(tmp_path, database_url):
    """Each has a bus of its own, so neither knows of the other."""

    def postures_seen():
        return [posture for posture, _ in groupby(e.posture for e in one.episodes() if not e.gap)]

    def on_the_back():
        return [alert for alert in one.alerts("prolonged_posture") if alert.surface == "back"]

    (tmp_path / "other").mkdir()
    with (
        LiveWard(tmp_path, database_url, MemoryBus(), turn_every="1.5s") as one,
        LiveWard(tmp_path / "other", database_url, MemoryBus(), turn_every="1.5s") as other,
        one.worker(),
        other.worker(),
    ):
        other.postures = one.postures
        one.lie("supine")
        wait_for(lambda: one.alerts("prolonged_posture"))
        one.lie("left")
        # A worker that is refused reads the mat again. That can make a gap, and part an alert.
        wait_for(lambda: postures_seen() == ["supine", "left"])
        wait_for(lambda: {alert.state for alert in on_the_back()} == {"resolved"})
    assert postures_seen() in (["supine"], ["supine", "left"])
    assert all(earlier.end <= later.start for earlier, later in pairwise(one.episodes()))
    spans = sorted((alert.raised_at, alert.resolved_at or NEVER) for alert in on_the_back())
    assert all(earlier[1] <= later[0] for earlier, later in pairwise(spans))
    one.store.close()
