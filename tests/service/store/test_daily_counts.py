"""The cache of daily counts follows every fact, and losing it loses nothing."""

from contextlib import closing
from datetime import timedelta

import pytest
from sqlalchemy import delete, func, select

from smartbed_core.bus.memory import MemoryBus
from smartbed_core.settings import Settings
from smartbed_core.settings.beds import Bed
from smartbed_core.sites import Site
from smartbed_service.actions import (
    admissions,
    alert_answers,
    charting,
    corrections,
    holds,
    registry,
)
from smartbed_service.actions.reporting import bed_days, reports
from smartbed_service.care.records import ChartKind, Stage, WoundEntry
from smartbed_service.store import history, open_store, outcomes, poses, tables
from smartbed_service.workers.care.database_trips import DatabaseTrips, Trip
from smartbed_service.workers.care.loading import Share
from smartbed_service.workers.care.saving import Batch
from tests.service.care.scenes import HOUR, MIN, START, Scene
from tests.service.worked_case import END, SETTINGS, WorkedCase, at
from tests.service.worked_case import START as SATURDAY

MIDNIGHT_S = 6400
"""From a scene's start, in UTC."""


def cached_rows(store):
    with store.reading() as db:
        return db.scalar(select(func.count()).select_from(tables.bed_days))


def report_of(store, settings, start, end, **chosen):
    """It is the same with the cache as without."""
    with store.writing() as db:
        report = reports.ward_report(db, settings, start, end, **chosen)
        with db.begin_nested() as for_now:
            db.execute(delete(tables.bed_days))
            assert reports.ward_report(db, settings, start, end, **chosen) == report
            for_now.rollback()
    return report


def test_a_fact_of_days_ago_changes_the_report_at_once(database_url):
    settings = Settings(database_url=database_url, **SETTINGS)
    with closing(open_store(settings)) as store:
        case = WorkedCase(store, settings)

        def after(action, *arguments, **options):
            case.fill_cache()
            assert cached_rows(store) == 9
            case.do(76, action, *arguments, **options)
            return report_of(store, settings, SATURDAY, END)

        late_turn = after(charting.chart, case.second, ChartKind.TURNED, time=at(67.5))
        assert late_turn.totals.charted_turns == 4

        with store.reading() as db:
            transfer = history.stay_moves(db, case.first)[1]
        moved = after(corrections.correct_move, transfer.id, struck=True)
        assert (moved.beds["d"].patient_s, moved.wards["East"].totals.new_injuries) == (0, 1)
        assert moved.beds["a"].alerts["prolonged_posture"] == 4

        was_there = WoundEntry(Site.LEFT_HEEL, Stage.STAGE_2, present_on_admission=True)
        with store.reading() as db:
            found, _ = outcomes.assessments_by_stay(db, [history.stay(db, case.first)])[case.first]
        (first,) = next(wound.stagings for wound in found if wound.site is Site.LEFT_HEEL)
        corrected = after(charting.correct, first.id, ChartKind.WOUND, wound=was_there)
        assert corrected.totals.new_injuries == 0

        part = report_of(store, settings, at(10.5), at(50.5), wards=["East"])
        assert [day.totals.overdue_s / HOUR for day in part.dates] == [0.5, 1.5, 0.5]
        raised_before = report_of(store, settings, at(30), at(31)).totals
        assert (raised_before.unrelieved_s, raised_before.alerts) == (HOUR, {})

        care = settings.care.model_copy(update={"charted_turn_within": timedelta(seconds=1)})
        case.settings = settings = settings.model_copy(update={"care": care})
        report_of(store, settings, SATURDAY, END)
        case.fill_cache()
        assert cached_rows(store) == 9


@pytest.fixture
def scene(tmp_path):
    with closing(Scene(f"sqlite:///{tmp_path / 'ward.db'}", time_zone="UTC")) as scene:
        yield scene


def so_far(scene, **chosen):
    scene.wait(0)
    report = report_of(scene.store, scene.settings, START - 86400, START + scene.t, **chosen)
    while bed_days.fill(scene.store, scene.settings, START + scene.t):
        pass
    return report


def test_an_open_alert_stays_where_it_was_raised_and_counts_once_it_is_answered(scene):
    stay = scene.admit(turn_every_s=HOUR)
    scene.lie("supine", 3 * HOUR, b="empty")
    assert so_far(scene).totals.mean_answer_s is None
    assert cached_rows(scene.store) == 2

    scene.do(alert_answers.acknowledge, scene.open()["prolonged_posture"].id)
    assert so_far(scene).totals.mean_answer_s == 2 * HOUR

    scene.do(admissions.transfer, stay.id, "b", with_mat=True)
    assert "prolonged_posture" in scene.open("b")
    beds = so_far(scene).beds
    assert ["prolonged_posture" in beds[bed].alerts for bed in "ab"] == [True, False]


def test_a_turn_that_is_put_right_after_midnight_counts_for_the_day_before(scene):
    scene.admit()
    scene.lie("supine", MIDNIGHT_S - 5 * MIN)
    scene.lie("left", HOUR, unseen=("sacrum",))
    assert so_far(scene).totals.turns == {"unseen": 1}
    assert cached_rows(scene.store) == 2

    scene.lie("left", 20 * MIN)
    scene.lie("supine", 2 * MIN)
    assert [day.totals.turns_worked for day in so_far(scene).dates] == [0, 1, 0]


def test_a_body_under_a_dead_mat_is_a_patient_after_midnight_too(scene):
    scene.lie("supine", HOUR)
    scene.wait(3 * HOUR)
    totals = so_far(scene).beds["a"]
    assert (totals.patient_s, totals.unobserved_s) == pytest.approx((4 * HOUR, 3 * HOUR))
    assert (totals.overdue_s, totals.unobserved_overdue_s) == pytest.approx((0, 2 * HOUR))
    times = {"start": START + 2 * HOUR, "end": START + 4 * HOUR}
    sheet = scene.read(reports.handover, scene.settings, scene.state().stay.id, **times)
    assert sheet.totals.unobserved_overdue_s == 2 * HOUR


def test_a_ward_keeps_the_history_of_a_bed_that_has_left_it(scene):
    for ward in ("North", "South"):
        scene.do(registry.add_ward, ward)
    scene.do(registry.add_bed, Bed(id="n", ward="North"))
    stay = scene.admit("n")
    scene.wait(3 * HOUR)
    scene.do(registry.change_bed, "n", Bed(id="n", ward="South"))
    scene.wait(HOUR)
    scene.do(admissions.discharge, stay.id)
    scene.do(registry.retire_bed, "n")

    hours = [so_far(scene, wards=[ward]).beds["n"].no_mat_s for ward in ("North", "South")]
    assert hours == [MIDNIGHT_S, 4 * HOUR - MIDNIGHT_S]


def test_the_care_workers_tidying_fills_the_cache_and_purges_all_but_held_poses(scene):
    held, other = scene.admit("a"), scene.admit("b")
    scene.lie("supine", 5 * MIN, b="left")
    scene.do(holds.hold, held.id)
    scene.wait(80 * 86400)
    now, trips = START + scene.t, DatabaseTrips(MemoryBus(), "watcher")

    def tidy(keep_s):
        share, batch = Share(scene.settings, frozenset()), Batch(now, [], {}, [], [])
        while trips.make(
            Trip(share, batch, frozenset(), drop_poses_before=now - keep_s)
        ).more_to_tidy:
            pass
        return [bool(scene.read(poses.first_time, stay.id)) for stay in (held, other)]

    with closing(trips):
        assert tidy(keep_s=30 * 86400) == [True, False]
        assert cached_rows(scene.store) == 2 * 80
        scene.do(holds.release, held.id)
        assert tidy(keep_s=29 * 86400) == [False, False]
