"""The worker when the database or the system clock fails it."""

import sqlite3
import time
from contextlib import closing

import pytest
from sqlalchemy import Engine, event

from smartbed_core.bus import MemoryBus
from smartbed_service.actions import admissions, pausing
from smartbed_service.actions.reporting import reports
from smartbed_service.care.records import Patient, PauseReason, Plan, Surface
from smartbed_service.store import alerts, poses
from smartbed_service.workers.care import syncing
from smartbed_service.workers.care.spooling import CareSpool
from tests.service.care.scenes import HOUR, MIN, START
from tests.service.care.workers import LiveWard
from tests.support.servers import Postgres
from tests.support.waiting import wait_for


def database(stage):
    return stage.status.details["database"]


def assert_heard_and_then_stored(ward, stage, mend):
    """With the database failing: an exit, a return on the other side, and then the repair."""
    ward.postures["a"] = "empty"
    (alert,) = wait_for(lambda: ward.heard_of("bed_exit", "raised"))
    wait_for(lambda: ward.hear().beds[-1].posture == "empty")
    ward.postures["a"] = "left"
    wait_for(lambda: ward.hear().beds[-1].posture == "left")
    wait_for(lambda: database(stage) != "ok")
    mend()
    wait_for(lambda: database(stage) == "ok" and ward.state().posture == "left", 60)
    assert [e.gap or e.posture for e in ward.episodes()] == ["supine", "vanished", "left"]
    assert [event.change for event in ward.read(alerts.alert_history, alert.id)] == ["raised"]


def test_nothing_is_lost_while_postgresql_is_down(tmp_path):
    with (
        Postgres() as server,
        LiveWard(tmp_path, server.new_database(), MemoryBus()) as ward,
        ward.worker() as stage,
    ):
        ward.do(admissions.admit, "a", Patient("Simulated patient 1"), Plan(fall_risk=True))
        ward.lie("supine")
        wait_for(lambda: ward.hear().beds[-1].stay.patient)
        server.stop()
        assert_heard_and_then_stored(ward, stage, server.start)


@pytest.fixture
def disk():
    """`disk["full"]` makes each SQLite write fail as it does when there is no room."""
    state = {"full": False}

    def refuse(cursor, statement, *_):
        if state["full"] and statement.startswith(("INSERT", "UPDATE", "DELETE")):
            time.sleep(state.pop("first_wait_s", 0))
            raise sqlite3.OperationalError("database or disk is full")

    for name in ("do_execute", "do_executemany"):
        event.listen(Engine, name, refuse)
    yield state
    for name in ("do_execute", "do_executemany"):
        event.remove(Engine, name, refuse)


def test_a_worker_that_starts_on_a_full_disk_follows_the_plan_and_loses_nothing(tmp_path, disk):
    with LiveWard(tmp_path, f"sqlite:///{tmp_path / 'ward.db'}", MemoryBus()) as ward:
        with ward.worker():
            ward.do(admissions.admit, "a", Patient("Simulated patient 1"), Plan(fall_risk=True))
            ward.lie("supine")
        disk["full"] = True
        with ward.worker() as stage:
            assert "disk is full" in database(stage)
            assert_heard_and_then_stored(ward, stage, lambda: disk.update(full=False))


@pytest.mark.parametrize("wait_s", [0, 0.6], ids=["full", "locked"])
def test_what_could_not_be_stored_outlasts_a_restart(tmp_path, disk, monkeypatch, wait_s):
    with LiveWard(tmp_path, f"sqlite:///{tmp_path / 'ward.db'}", MemoryBus()) as ward:
        with ward.worker():
            ward.lie("supine")
            disk["full"] = True
            ward.postures["a"] = "left"
            wait_for(lambda: ward.hear().beds[-1].posture == "left")
        ward.postures["a"] = "right"
        disk["first_wait_s"] = wait_s
        monkeypatch.setattr(syncing, "_SILENT_S", 0.3)
        with ward.worker() as stage:
            wait_for(lambda: "disk is full" in database(stage))
            heard = len(ward.hear().beds)
            wait_for(lambda: any(bed.posture == "right" for bed in ward.hear().beds[heard:]))
            assert Surface.LEFT in ward.heard.beds[-1].surfaces
            disk["full"] = False
            ward.lie("right")
        assert [e.posture for e in ward.episodes() if not e.gap] == ["supine", "left", "right"]


def test_a_worker_that_starts_with_no_database_carries_on_from_its_spool(tmp_path):
    path = tmp_path / "ward.db"
    with (
        LiveWard(tmp_path, f"sqlite:///{path}", MemoryBus()) as ward,
        closing(sqlite3.connect(path, isolation_level=None)) as db,
    ):
        with ward.worker():
            ward.do(admissions.admit, "a", Patient("Simulated patient 1"), Plan(fall_risk=True))
            due_at = ward.lie("supine").turn_due_at
            wait_for(lambda: ward.hear().beds[-1].stay.patient)
        db.execute("ALTER TABLE revision RENAME TO hidden")
        with ward.worker():
            ward.postures["a"] = "edge"
            (alert,) = wait_for(lambda: ward.heard_of("bed_exit", "raised"))
        db.execute("ALTER TABLE hidden RENAME TO revision")
        for _ in range(2):
            with ward.worker():
                assert ward.lie("edge").turn_due_at == due_at
        assert ward.alerts("bed_exit") == [alert]
        assert [event.change for event in ward.read(alerts.alert_history, alert.id)] == ["raised"]


def test_a_bed_that_is_gone_leaves_no_name_in_the_spool(tmp_path):
    def spooled_beds(ward):
        with closing(CareSpool(ward.settings, "reader")) as spool:
            return set(spool.read().beds)

    for beds in ("ab", "a"):
        with LiveWard(tmp_path, f"sqlite:///{tmp_path / 'ward.db'}", MemoryBus(), beds) as ward:
            with ward.worker():
                ward.lie("supine")
            assert spooled_beds(ward) == set(beds)


def test_a_worker_that_cannot_open_the_database_alerts_on_the_wards_defaults(tmp_path):
    path = tmp_path / "ward.db"
    with LiveWard(tmp_path, f"sqlite:///{path}", MemoryBus(), turn_every="1s") as ward:
        stay = ward.do(admissions.admit, "a", Patient("Simulated patient 1"), Plan(HOUR))
        with closing(sqlite3.connect(path, isolation_level=None)) as db:
            db.execute("ALTER TABLE revision RENAME TO hidden")
            ward.postures["a"] = "supine"
            with ward.worker() as stage:
                (alert,) = wait_for(lambda: ward.heard_of("prolonged_posture", "raised"))
                assert (database(stage) != "ok", ward.heard.beds) == (True, [])
                db.execute("ALTER TABLE hidden RENAME TO revision")
                assert ward.lie("supine").stay == stay
                withdrawn = wait_for(lambda: ward.heard_of("prolonged_posture", "resolved"))
        assert [each.id for each in withdrawn] == [alert.id]


@pytest.mark.parametrize("step_s", [3 * HOUR, -3 * HOUR])
def test_a_stepped_clock_changes_no_duration_running_or_stopped(tmp_path, monkeypatch, step_s):
    true_time, offset = time.time, [0]
    monkeypatch.setattr(time, "time", lambda: true_time() + offset[0])

    def times_left(ward):
        state = ward.state()
        ends = (
            state.turn_due_at,
            state.posture_since,
            state.pause.until,
            state.alerts[0].silenced_until,
        )
        return [end - offset[0] for end in ends]

    with LiveWard(tmp_path, f"sqlite:///{tmp_path / 'ward.db'}", MemoryBus(), "ab") as ward:
        with ward.worker() as stage:
            plan = Plan(forbidden=("supine",))
            stay = ward.do(admissions.admit, "a", Patient("Simulated patient 1"), plan)
            ward.lie("left")
            ward.lie("supine")
            wait_for(lambda: ward.state().alerts)
            ward.do(pausing.pause, stay.id, PauseReason.PROCEDURE, duration_s=30 * MIN)
            wait_for(lambda: any(bed.pause for bed in ward.hear().beds))
            before = pytest.approx(times_left(ward), abs=0.5)

            offset[0] += step_s
            assert times_left(ward) == before
            wait_for(lambda: abs(ward.episodes()[-1].start - time.time()) < HOUR)
            assert (times_left(ward), ward.state().status) == (before, "live")
        offset[0] += step_s
        assert times_left(ward) == before
        with ward.worker() as stage:
            wait_for(lambda: stage.status.counters.get("observations", 0) > 10)
        assert times_left(ward) == before
        assert [episode.posture for episode in ward.episodes()] == ["left", "supine"]
        lasted_s = pytest.approx(true_time() - stay.start, abs=5)
        shift = ward.read(reports.handover, ward.settings, stay.id).totals
        day = ward.read(reports.ward_report, ward.settings, time.time() - 9 * HOUR, time.time())
        assert (shift.patient_s, day.totals.patient_s) == (lasted_s, lasted_s)
        assert (shift.posture_s["left"] > 0, shift.alerts) == (True, {"restricted_posture": 1})
        assert [alert.kind for alert in ward.read(alerts.alerts).items] == ["restricted_posture"]


def test_old_poses_are_dropped_and_episodes_are_not(tmp_path, scene):
    scene.lie("supine", 10 * MIN)
    stay = scene.state().stay
    assert scene.read(poses.pose_at, stay.id).time > START
    with LiveWard(tmp_path, scene.store.engine.url, MemoryBus(), "ab") as ward, ward.worker():
        wait_for(lambda: ward.read(poses.pose_at, stay.id) is None)
        assert ward.episodes()[0].posture == "supine"
