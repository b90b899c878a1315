"""Admissions, transfers, swaps and discharges that are entered late, early or wrongly."""

import pytest

from smartbed_core.settings.server import Role
from smartbed_service.actions import (
    admissions,
    alert_answers,
    charting,
    corrections,
    identifying,
    mats,
)
from smartbed_service.care.errors import ConflictError
from smartbed_service.care.limits import limits_of
from smartbed_service.care.observing import observe
from smartbed_service.care.records import ChartKind, Patient
from smartbed_service.store import history, poses
from smartbed_service.store.people import my_patients, users
from smartbed_service.workers.care.saving import Batch, save
from tests.service.care.scenes import HOUR, MIN, SATURATED, START, observation


class TestAnOverduePatientIsTransferred:
    @pytest.fixture
    def stay(self, scene):
        stay = scene.admit(fall_risk=True, forbidden=("left",))
        scene.lie("supine", 125 * MIN, 20, b="empty")
        return stay

    def assert_still_overdue(self, scene, stay):
        state = scene.state("b")
        assert (state.stay.plan, state.turn_state, scene.due("b")) == (
            stay.plan,
            "overdue",
            2 * HOUR,
        )
        assert scene.kinds("b") == {"prolonged_posture"}
        assert scene.handover("b").totals.within_plan_s == 2 * HOUR

    def test_before_he_is_moved(self, scene, stay):
        scene.do(admissions.transfer, stay.id, "b")
        scene.lie("supine", 20 * MIN, 20, b="empty")
        self.assert_still_overdue(scene, stay)
        assert (scene.state("b").gap, scene.state("b").posture) == ("awaited", "supine")
        scene.get_up(10, b="empty")
        assert scene.kinds("a") == {"bed_exit"}, "he is a fall risk in his old bed too"

    def test_with_his_bed_and_its_mat(self, scene, stay):
        scene.do(admissions.transfer, stay.id, "b", with_mat=True)
        scene.lie("supine", 20 * MIN, 20, b="empty")
        self.assert_still_overdue(scene, stay)
        assert (scene.state("b").mat_id, scene.state("b").observed) == ("a", True)
        assert (scene.state("a").status, scene.open("a")) == ("no_mat", {})
        scene.get_up(10, b="empty")
        assert "bed_exit" in scene.kinds("b")

    def test_with_the_mat_forgotten_and_then_corrected(self, scene, stay):
        scene.do(admissions.transfer, stay.id, "b")
        scene.lie("supine", 10 * MIN, 20, b="empty")
        scene.lie("right", 10 * MIN, 20, b="empty")
        move = scene.read(history.stay_moves, stay.id)[-1]
        scene.do(corrections.correct_move, move.id, with_mat=True)
        assert (scene.state("b").posture, scene.kinds("b")) == ("right", set())
        assert scene.read(poses.pose_at, stay.id).pose.posture == "right"


@pytest.mark.parametrize("late_s", [30, 5 * MIN])
@pytest.mark.parametrize("between_s", [0, 15, 90])
def test_two_patients_who_change_beds_keep_their_own_history(scene, late_s, between_s):
    one, other = scene.admit(), scene.admit("b", "Simulated patient 2")
    scene.lie("supine", HOUR, 20, b="left")
    scene.lie("empty", between_s, b="empty")
    scene.lie("left", late_s, 1, b="supine")
    scene.do(admissions.transfer, one.id, "b", swap=True)
    scene.lie("left", 5 * MIN, b="supine")
    for bed, stay, posture in (("b", one, "supine"), ("a", other, "left")):
        sheet = scene.handover(bed)
        assert (sheet.stay.id, scene.state(bed).observed, sheet.totals.sensed_turns) == (
            stay.id,
            True,
            0,
        )
        assert {piece.posture for piece in sheet.timeline if not piece.gap} == {posture}
        assert scene.due(bed) == 2 * HOUR


def test_a_swap_recorded_early_shows_doubt_until_the_patients_have_moved(scene):
    one, _ = scene.admit(), scene.admit("b", "Simulated patient 2")
    scene.lie("supine", HOUR, 20, b="left")
    scene.do(admissions.transfer, one.id, "b", swap=True)
    scene.lie("supine", 2 * MIN, b="left")
    scene.lie("supine", 5 * MIN, b="right")
    assert (scene.state("b").gap, scene.handover("b").totals.sensed_turns) == ("awaited", 0)
    scene.lie("empty", 20, b="empty")
    scene.lie("right", 2 * MIN, b="supine")
    assert (scene.state("b").gap, scene.due("b")) == (None, 2 * HOUR)


@pytest.mark.parametrize("entered_for_awaited", [False, True])
def test_a_swap_with_a_patient_who_was_awaited_dates_from_the_move(scene, entered_for_awaited):
    awaited, other = scene.admit("c"), scene.admit("b", "Simulated patient 2")
    scene.lie("supine", 10 * MIN, 20, bed="c", b="left")
    scene.do(admissions.transfer, awaited.id, "a")
    scene.lie("empty", 10 * MIN, 20, b="left")
    scene.lie("empty", 5, b="edge")
    scene.lie("empty", 2 * MIN, b="empty")
    moved_at = START + scene.t
    scene.lie("left", 3 * MIN, b="supine")
    stay, to_bed = (awaited, "b") if entered_for_awaited else (other, "a")
    scene.do(admissions.transfer, stay.id, to_bed, swap=True)
    assert scene.read(history.stay_moves, stay.id)[-1].time == moved_at
    assert {piece.posture for piece in scene.handover("b").timeline if not piece.gap} == {"supine"}


@pytest.mark.parametrize("is_back", [False, True])
def test_a_swap_dates_from_the_move_though_one_mat_has_been_silent_since(scene, is_back):
    one, _ = scene.admit(), scene.admit("b", "Simulated patient 2")
    scene.lie("supine", 10 * MIN, 20, b="left")
    scene.lie("empty", 2 * MIN, b="empty")
    moved_at = START + scene.t
    scene.lie("left", 3 * MIN, b="supine")
    scene.lie("left", 10 * MIN, 20)
    scene.lie("left", 10 * MIN, 20, b="supine" if is_back else None)
    scene.do(admissions.transfer, one.id, "b", swap=True)
    assert scene.read(history.stay_moves, one.id)[-1].time == moved_at
    assert scene.state().gap is None


def test_a_message_keeps_the_alert_of_an_awaited_patient_who_may_be_the_body_there(scene):
    stay = scene.admit()
    scene.lie("supine", 125 * MIN, 20, b="left")
    scene.do(admissions.transfer, stay.id, "b")
    assert scene.state("b").gap == "awaited"
    scene.do(admissions.discharge, stay.id, keep_watching=True)
    scene.lie("empty", 2 * MIN, b="left")
    assert "prolonged_posture" in scene.kinds("b")


def test_a_discharged_patients_long_interval_does_not_pass_to_the_next_body(scene):
    stay = scene.admit(turn_every_s=6 * HOUR)
    scene.lie("supine", 10 * MIN, 20)
    scene.do(admissions.discharge, stay.id, keep_watching=True)
    scene.lie("supine", 10 * MIN, 20)
    assert scene.due() == 6 * HOUR
    scene.get_up(20 * MIN)
    came_at = scene.t
    scene.lie("supine", 2 * MIN)
    assert scene.due() == came_at + 2 * HOUR


def test_a_swap_back_does_not_date_from_the_swap_before_it(scene):
    one, _ = scene.admit(), scene.admit("b", "Simulated patient 2")
    scene.lie("supine", 10 * MIN, 20, b="left")
    scene.do(admissions.transfer, one.id, "b", swap=True)
    scene.lie("empty", 2 * MIN, b="empty")
    scene.lie("left", 20 * MIN, 20, b="supine")
    scene.do(admissions.transfer, one.id, "a", swap=True)
    assert scene.read(history.stay_moves, one.id)[-1].time == START + scene.t


@pytest.mark.parametrize("restarted", [False, True])
@pytest.mark.parametrize("posture", ["left", "supine"])
def test_a_body_on_a_mat_that_was_long_saturated_is_not_the_last_patient(scene, posture, restarted):
    first = scene.admit()
    scene.lie("supine", 10 * MIN, 20)
    scene.lie("unknown", 10 * MIN, 20, **SATURATED)
    scene.do(admissions.discharge, first.id, keep_watching=True)
    scene.lie("unknown", 10 * MIN, 20, **SATURATED)
    if restarted:
        scene.restart()
    recovered_at = scene.t
    scene.lie(posture, 30 * MIN, 20)
    stay = scene.admit(name="Simulated patient 2")
    assert (stay.start - START, scene.due()) == (recovered_at, recovered_at + 2 * HOUR)


def test_a_body_that_outlasted_a_long_stop_and_then_went_is_not_the_next_patient(scene):
    first = scene.admit()
    scene.lie("supine", 10 * MIN, 20)
    scene.do(admissions.discharge, first.id, keep_watching=True)
    scene.restart(after_s=HOUR)
    scene.lie("supine", 30 * MIN, 20)
    scene.lie("empty", 10 * MIN, 20)
    assert scene.admit(name="Simulated patient 2").start == START + scene.t


@pytest.mark.parametrize("answered", [False, True])
def test_an_undone_discharge_brings_back_a_bed_exit_that_nobody_had_closed(scene, answered):
    stay = scene.admit(fall_risk=True)
    scene.lie("supine", 2 * MIN)
    scene.get_up(MIN)
    alert = scene.open()["bed_exit"]
    if answered:
        scene.do(alert_answers.resolve, alert.id)
    scene.lie("empty", 5)
    scene.do(admissions.discharge, stay.id)
    scene.lie("empty", 5)
    scene.do(corrections.correct_move, scene.read(history.stay_moves, stay.id)[-1].id)
    scene.lie("empty", 5)
    scene.do(corrections.reopen, stay.id)
    assert [each.id for each in scene.open().values()] == ([] if answered else [alert.id])


def test_an_admission_that_is_put_in_the_right_bed_keeps_the_clock_of_the_body_there(scene):
    scene.lie("empty", 30 * MIN, 20, b="left")
    stay = scene.admit("a")
    scene.lie("empty", MIN, b="left")
    due = scene.due("b")
    scene.do(corrections.correct_move, scene.read(history.stay_moves, stay.id)[0].id, to_bed="b")
    assert (scene.state("b").stay.id, scene.due("b")) == (stay.id, due)


def test_a_body_that_was_wrongly_called_somebody_else_gets_its_clock_back(scene):
    scene.lie("left", 30 * MIN, 20)
    due = scene.due()
    stay = scene.do(admissions.admit, "a", Patient("Simulated patient 1", ""), same_body=False)
    scene.lie("left", 2 * MIN)
    assert scene.state().gap == "awaited"
    [admission] = scene.read(history.stay_moves, stay.id)
    scene.do(corrections.correct_move, admission.id, same_body=True)
    assert (scene.state().gap, scene.due()) == (None, due)


@pytest.mark.parametrize("scene", ["sqlite", "postgresql"], indirect=True)
def test_a_stay_has_no_picture_of_a_body_that_is_somebody_else(scene):
    def pictured(stay):
        return [round(each.time - START) for each in scene.read(poses.poses, stay.id).items]

    scene.lie("left", 30 * MIN)
    now = START + scene.t
    moved = scene.past.watched.mats["a"], observation("supine", now), now
    _, [sampled] = observe([moved])
    patient = Patient("Simulated patient 1", "")
    stay = scene.do(admissions.admit, "a", patient, time=START + 20 * MIN, same_body=False)
    assert (scene.state().gap, pictured(stay)) == ("awaited", [])

    for _ in range(2):  # A worker has not heard of the admission, and then loses a reply.
        with scene.store.writing() as db:
            save(db, Batch(now, [], {"a": ""}, [], [sampled]), limits_of(scene.settings.care))
        assert pictured(stay) == []

    [admission] = scene.read(history.stay_moves, stay.id)
    scene.do(corrections.correct_move, admission.id, time=admission.time, same_body=True)
    assert len(set(pictured(stay))) == len(pictured(stay)) >= 9


@pytest.mark.parametrize("by_striking", [False, True])
def test_a_star_comes_back_with_a_patient_whose_bed_was_given_away_by_mistake(scene, by_striking):
    first = scene.admit()
    with scene.store.writing() as db:
        nurse = users.add(db, "Nurse", Role.NURSE, None).id
        my_patients.mark(db, nurse, "a", first.id)
    scene.wait(MIN)
    scene.do(admissions.discharge, first.id)
    scene.wait(MIN)
    second = scene.admit(name="Simulated patient 2")
    scene.do(corrections.correct_move, scene.read(history.stay_moves, second.id)[0].id, to_bed="b")
    assert scene.read(my_patients.my_beds, nurse) == {"a"}

    if by_striking:
        discharge = scene.read(history.stay_moves, first.id)[-1]
        scene.do(corrections.correct_move, discharge.id, struck=True)
    else:
        scene.do(corrections.reopen, first.id)
    scene.do(admissions.transfer, first.id, "c")
    assert scene.read(my_patients.my_beds, nurse) == {"c"}


def test_a_discharge_by_mistake_is_undone_with_all_that_happened_since(scene):
    stay = scene.admit(number="17", forbidden=("right",))
    scene.lie("supine", 125 * MIN, 20)
    alert = scene.open()["prolonged_posture"]
    scene.do(admissions.discharge, stay.id)
    assert (scene.open(), scene.state().last_discharge.stay_id) == ({}, stay.id)
    scene.lie("supine", 10 * MIN, 20)
    scene.do(charting.chart, scene.state().stay.id, ChartKind.REFUSED)
    assert scene.do(corrections.reopen, stay.id) == stay
    assert (scene.due(), scene.state().turn_to) == (2 * HOUR, "left")
    assert (scene.open()["prolonged_posture"].id, scene.episodes()) == (
        alert.id,
        [("supine", 0, None)],
    )
    assert [entry.kind for entry in scene.handover().charted] == ["refused"]


@pytest.mark.parametrize("plugged_in_first", [False, True])
@pytest.mark.parametrize("posture", ["left", "supine"])
def test_the_next_patient_on_an_unplugged_mat_has_a_clean_record(scene, plugged_in_first, posture):
    first = scene.admit()
    scene.lie("supine", HOUR, 20)
    scene.do(admissions.discharge, first.id)
    scene.lie("supine", 10 * MIN, 20)
    scene.do(charting.chart, scene.state().stay.id, ChartKind.SKIN_CHECKED, note="Of the first")
    scene.lie("supine", MIN)
    scene.wait(3 * MIN)
    unplugged_until = scene.t
    scene.lie(posture, 2 * MIN * plugged_in_first)
    stay = scene.admit(name="Simulated patient 2")
    scene.lie(posture, 5 * MIN)
    sheet = scene.handover()
    assert stay.start >= START + unplugged_until
    assert (sheet.charted, sheet.totals.sensed_turns, list(sheet.state.surfaces)) == (
        (),
        0,
        [sheet.state.surface],
    )
    assert sheet.state.turn_due_at == stay.start + 2 * HOUR


@pytest.mark.parametrize("is_admitted", [True, False])
def test_mats_that_were_entered_on_each_others_beds_are_put_right(scene, is_admitted):
    if is_admitted:
        scene.admit("a")
    scene.lie("supine", 30 * MIN, 20, b="left")
    with pytest.raises(ConflictError, match="nobody who is in doubt"):
        scene.do(identifying.claim_body, "a")
    scene.do(mats.place_mat, "a", "b")
    scene.lie("supine", 5 * MIN, 20, b="left")
    assert (scene.state("a").gap, scene.state("a").is_in_use) == ("awaited", True)

    scene.do(identifying.claim_body, "a")
    scene.lie("supine", MIN, 20, b="left")

    assert (scene.state("a").gap, scene.state("a").posture) == (None, "left")
    assert scene.due("a") == pytest.approx(2 * HOUR, abs=MIN), "the move is no turn"
