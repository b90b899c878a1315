"""A change to who was where takes along all that is theirs, and nothing else."""

from contextlib import closing

import pytest

from smartbed_core.settings.beds import Bed
from smartbed_core.sites import Site
from smartbed_service.actions import (
    admissions,
    charting,
    corrections,
    holds,
    mats,
    registry,
)
from smartbed_service.actions.reporting import reports
from smartbed_service.care.limits import limits_of
from smartbed_service.care.records import ChartKind, Patient, Plan, Stage, WoundEntry
from smartbed_service.store import alerts, facts, history, outcomes, poses
from smartbed_service.store import holds as stored_holds
from tests.service.care.scenes import HOUR, MIN, START, Scene


@pytest.fixture
def scene(tmp_path):
    with closing(Scene(f"sqlite:///{tmp_path / 'ward.db'}", stale_after="40s")) as scene:
        yield scene


def pose_times(scene, stay):
    return [pose.time for pose in scene.read(poses.poses, stay.id, limit=1000).items]


def ward_totals(scene):
    return scene.read(reports.ward_report, scene.settings, START, START + scene.t).totals


class TestAPatientKeepsThePicturesOfALaterBed:
    @pytest.fixture
    def stay(self, scene):
        first = scene.admit()
        scene.lie("left", 2 * MIN)
        scene.get_up(2 * MIN)
        scene.do(admissions.discharge, first.id)
        self.discharge = scene.read(history.stay_moves, first.id)[-1]
        stay = scene.admit(name="Simulated patient 2")
        scene.lie("supine", 2 * MIN)
        scene.get_up(10)
        scene.do(admissions.transfer, stay.id, "b")
        scene.lie("empty", 3 * MIN, b="supine")
        return stay

    def test_when_the_last_patients_discharge_is_redated(self, scene, stay):
        before = pose_times(scene, stay)
        scene.do(corrections.correct_move, self.discharge.id, time=START + 3 * MIN)
        assert pose_times(scene, stay) == before

    def test_when_the_first_beds_mat_turns_out_to_have_been_off(self, scene, stay):
        moved_at = scene.read(history.occupancies, stay.id)[-1].start
        later = [at for at in pose_times(scene, stay) if at >= moved_at]
        scene.do(mats.place_mat, "a", None, START + MIN)
        assert later
        assert pose_times(scene, stay) == later


class TestABedIsRenamed:
    @pytest.fixture
    def stay(self, scene):
        scene.do(registry.add_bed, Bed(id="old", ward="North"))
        scene.do(mats.place_mat, "old", "a")
        stay = scene.admit("old")
        scene.lie("supine", HOUR, 20)
        scene.wait(2 * MIN)
        self.alerts = ward_totals(scene).alerts
        scene.do(registry.change_bed, "old", Bed(id="new", ward="North"))
        return stay

    def test_its_patient_lies_and_turns_under_the_new_name(self, scene, stay):
        scene.lie("left", 2 * MIN)
        sheet = scene.handover("new")
        assert {each.bed for each in (*sheet.timeline, *sheet.turns)} == {"new"}

    def test_the_report_still_counts_its_mats_alerts(self, scene, stay):
        assert ward_totals(scene).alerts == self.alerts == {"no_signal": 2}


class TestAMessageDischargesAPatientWhoMayBeInBed:
    PLAN = Plan(forbidden=("left",), wounds=(Site.SACRUM,))

    @pytest.mark.parametrize(("number", "is_kept"), [("1", True), ("2", False)])
    @pytest.mark.parametrize("mat_works", [True, False])
    def test_only_that_patient_gets_the_plan_back(self, scene, mat_works, number, is_kept):
        scene.wait(MIN)
        stay = scene.do(admissions.admit, "a", Patient("Simulated patient 1", "1"), self.PLAN)
        scene.lie("supine", 2 * MIN) if mat_works else scene.wait(2 * MIN)
        scene.do(admissions.discharge, stay.id, keep_watching=True)
        at = START + scene.t + (0 if mat_works else HOUR)
        scene.wait(2 * HOUR)
        new = scene.do(admissions.admit, "a", Patient("Simulated patient", number), time=at)
        assert new.plan == (self.PLAN if is_kept else Plan())

    def test_its_alert_can_end_though_the_bed_was_cleared_after_that_time(self, scene):
        scene.lie("supine", 2 * MIN)
        scene.do(admissions.discharge, scene.state().stay.id)
        plan = Plan(turn_every_s=5 * MIN)
        stay = scene.do(admissions.admit, "a", Patient("Simulated patient 1"), plan, time=START)
        scene.lie("supine", 5 * MIN, b="empty")
        scene.do(admissions.discharge, stay.id, time=START + MIN, keep_watching=True)
        scene.get_up(2 * MIN, b="empty")
        assert scene.read(alerts.open_alerts) == []

    def test_an_alert_that_was_open_stays_in_the_patients_record(self, database_url, request):
        request.addfinalizer((scene := Scene(database_url)).close)
        stay = scene.admit(turn_every_s=10 * MIN)
        scene.lie("supine", 15 * MIN, b="empty")
        scene.do(admissions.discharge, stay.id, keep_watching=True)
        scene.get_up(2 * MIN, b="empty")
        sheet = scene.read(reports.handover, scene.settings, stay.id)
        assert sheet.totals.alerts == ward_totals(scene).alerts == {"prolonged_posture": 1}
        (listed,) = scene.read(alerts.alerts, stay_id=stay.id).items
        assert [listed.id] == [alert.id for alert in sheet.alerts]


def test_a_wound_outlasts_a_later_time_for_the_admission(scene):
    stay = scene.admit()
    wound = WoundEntry(Site.LEFT_HIP, Stage.STAGE_2, present_on_admission=True)
    scene.do(charting.chart, stay.id, ChartKind.WOUND, wound=wound)
    scene.lie("supine", 10 * MIN)
    (admission,) = scene.read(history.stay_moves, stay.id)
    scene.do(corrections.correct_move, admission.id, time=START + 5 * MIN)
    state = scene.state()
    assert ([each.site for each in state.wounds], state.turn_to) == (["left_hip"], "right")
    assert scene.read(outcomes.assessments_by_stay, [state.stay])[stay.id][0] == [*state.wounds]


def test_an_old_stay_is_worked_out_without_all_that_its_mat_has_sensed_since(scene):
    stay = scene.admit()
    scene.lie("supine", 2 * MIN)
    scene.do(admissions.discharge, stay.id)
    for posture in ("left", "right"):
        scene.lie(posture, 2 * MIN)
    limits = limits_of(scene.settings.care)
    theirs = scene.read(facts.stay_facts, [stay.id], limits, {stay.id: START})[stay.id]
    assert (
        max(each.start for each in (*theirs.stretches["a"], *theirs.sites["a"])) <= START + 2 * MIN
    )


@pytest.mark.parametrize(("wrong", "right"), ["ab", "ba"])
def test_a_patient_who_is_transferred_as_of_the_admission_is_still_watched(scene, wrong, right):
    scene.lie("supine", 5 * MIN, bed=right)
    stay = scene.admit(wrong, forbidden=("left",))
    scene.lie("supine", MIN, bed=right)
    scene.do(admissions.transfer, stay.id, right)
    scene.lie("left", 2 * MIN, bed=right)
    assert (scene.state(right).posture, [*scene.open(right)]) == ("left", ["restricted_posture"])
    assert [each.bed for each in scene.read(history.occupancies, stay.id)] == [wrong, right]


@pytest.mark.parametrize("same_body", [True, False])
def test_a_hold_on_a_body_with_no_name_passes_to_whoever_it_turns_out_to_be(scene, same_body):
    scene.lie("supine", 3 * MIN)
    scene.do(holds.hold, scene.state().stay.id, "Found on the floor")
    stay = scene.do(admissions.admit, "a", Patient("Simulated patient 1"), same_body=same_body)
    with scene.store.writing() as db:
        assert poses.drop_poses(db, START + HOUR, 100) == 0
    assert len(scene.read(stored_holds.of_stay, stay.id)) == same_body
