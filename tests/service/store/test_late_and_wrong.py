"""Plans, pauses, mats and other entries that are made late, early, wrongly or twice."""

import pytest

from smartbed_core.pose import Posture
from smartbed_service.actions import (
    admissions,
    alert_answers,
    charting,
    corrections,
    housekeeping,
    mats,
    pausing,
    plans,
)
from smartbed_service.care.errors import ConflictError, InvalidError, QuestionError
from smartbed_service.care.records import ChartKind, Patient, PauseReason, Plan
from smartbed_service.store import history, poses
from tests.service.care.scenes import HOUR, MIN, START, settings_for


def test_a_stricter_plan_makes_no_earlier_hour_overdue(scene):
    stay = scene.admit(turn_every_s=4 * HOUR)
    scene.lie("supine", 210 * MIN, 20)
    scene.do(plans.change_plan, stay.id, Plan(2 * HOUR))
    scene.lie("supine", 5 * MIN, 20)
    alert = scene.open()["prolonged_posture"]
    assert (alert.priority, alert.escalated_at, scene.due()) == ("low", None, 210 * MIN)
    scene.lie("left", 5 * MIN, 20)
    assert scene.handover().totals.overdue_s == 5 * MIN
    versions = scene.read(history.plans, stay.id)
    assert [(v.start - START, v.by, v.plan.turn_every_s) for v in versions] == [
        (0, "Nurse", 4 * HOUR),
        (210 * MIN, "Nurse", 2 * HOUR),
    ]


def test_new_settings_change_no_earlier_hour_either(scene):
    scene.admit()
    scene.lie("supine", 90 * MIN, 20)
    scene.wait(0)
    scene.settings = settings_for(
        str(scene.store.engine.url), "abc", stale_after="40s", turn_every="1h"
    )
    scene.restart()
    scene.lie("supine", 5 * MIN, 20)
    assert (scene.handover().totals.overdue_s, scene.due()) == (5 * MIN, 90 * MIN)


def test_forbidden_time_counts_from_when_it_is_forbidden_until_it_is_allowed(scene):
    stay = scene.admit()
    scene.lie("left", 30 * MIN, 20)
    scene.do(plans.change_plan, stay.id, Plan(forbidden=("left",)))
    scene.lie("left", 10 * MIN, 20)
    assert (scene.handover().state.must_turn_now, scene.kinds("a")) == (
        True,
        {"restricted_posture"},
    )
    scene.do(plans.change_plan, stay.id, Plan())
    scene.lie("left", 20 * MIN, 20)
    sheet = scene.handover()
    assert (sheet.totals.restricted_s, sheet.totals.within_plan_s) == (10 * MIN, 50 * MIN)
    assert (sheet.state.must_turn_now, sheet.state.posture_since) == (False, START)


def test_the_log_has_each_move_plan_answer_and_correction_with_its_author(scene):
    stay = scene.admit()
    scene.lie("supine", 125 * MIN, 20, b="empty")
    for _ in range(2):
        scene.do(alert_answers.acknowledge, scene.open()["prolonged_posture"].id)
        scene.wait(1)
    turn = scene.do(charting.chart, stay.id, ChartKind.TURNED, posture="left", note="With a wedge")
    fixed = scene.do(charting.correct, turn.id, ChartKind.TURNED, time=START + HOUR)
    scene.do(admissions.transfer, stay.id, "c", time=START + 2 * HOUR)
    wrong = scene.read(history.stay_moves, stay.id)[-1]
    scene.do(corrections.correct_move, wrong.id, to_bed="b")
    sheet = scene.handover("b")
    assert (fixed.note, fixed.posture, fixed.late, turn.late) == (
        "With a wedge",
        "left",
        True,
        False,
    )
    assert [(m.kind, m.from_bed, m.bed, m.late, m.stands) for m in sheet.moves] == [
        ("admitted", None, "a", False, True),
        ("transferred", "a", "c", True, False),
        ("transferred", "a", "b", True, True),
    ]
    assert [(event.change, event.by) for event in sheet.answers] == [("acknowledged", "Nurse")] * 2
    assert (len(sheet.plans), scene.state("c").stay.patient) == (1, None)


def test_a_record_number_much_like_one_in_a_bed_is_a_question(scene):
    scene.admit(number="MRN-9")
    alike = Patient("Simulated patient 2", "mrn 9")
    with pytest.raises(QuestionError, match="bed a"):
        scene.do(admissions.admit, "b", alike)
    assert scene.do(admissions.admit, "b", alike, another_patient=True).bed == "b"
    with pytest.raises(ConflictError, match="already"):
        scene.do(admissions.admit, "c", alike, another_patient=True)


class TestWhoseBody:
    @pytest.fixture(autouse=True)
    def body(self, scene):
        scene.lie("empty", 10 * MIN, 20)
        scene.lie("left", HOUR, 20)
        scene.lie("supine", HOUR, 20)

    def admit(self, scene, **said):
        return scene.do(admissions.admit, "a", Patient("Simulated patient 1"), **said)

    def test_by_default_it_is_the_patient_since_it_got_in(self, scene):
        assert (self.admit(scene).start, scene.due()) == (START + 10 * MIN, 190 * MIN)

    def test_staff_can_say_since_when(self, scene):
        self.admit(scene, time=START + 100 * MIN, same_body=True)
        assert (scene.episodes(), scene.due()) == ([("supine", 100 * MIN, None)], 220 * MIN)

    def test_or_that_it_is_somebody_else(self, scene):
        scene.wait(1)
        stay = self.admit(scene, same_body=False)
        scene.lie("right", 10 * MIN, 20)
        assert (scene.state().gap, scene.read(poses.pose_at, stay.id)) == ("awaited", None)
        scene.get_up(5 * MIN)
        scene.lie("left", 2 * MIN)
        assert [name for name, *_ in scene.episodes()] == ["awaited", "empty", "left"]


def test_a_time_that_does_not_fit_is_refused(scene):
    first = scene.admit()
    scene.lie("supine", HOUR, 20)
    scene.do(admissions.discharge, first.id)
    scene.wait(HOUR)
    patient, (admitted, discharged) = (
        Patient("Simulated patient 2"),
        scene.read(history.stay_moves, first.id),
    )
    for error, action, *arguments, time in [
        (ConflictError, admissions.admit, "a", patient, START + 30 * MIN),
        (InvalidError, admissions.admit, "a", patient, START + 3 * HOUR),
        (InvalidError, charting.chart, first.id, ChartKind.TURNED, START + 90 * MIN),
        (ConflictError, corrections.correct_move, admitted.id, START + 90 * MIN),
        (ConflictError, corrections.correct_move, discharged.id, START - MIN),
    ]:
        with pytest.raises(error):
            scene.do(action, *arguments, time=time)
    assert scene.do(charting.chart, first.id, ChartKind.TURNED, time=START + MIN).late


def test_a_mat_stays_where_staff_put_it_until_its_block_is_edited(scene):
    scene.admit()
    scene.lie("supine", HOUR, 20, b="empty")
    with pytest.raises(ConflictError, match="under the patient"):
        scene.do(mats.place_mat, "c", "a")
    scene.do(mats.place_mat, "a", "b")
    scene.restart()
    scene.lie("empty", 2 * MIN, b="empty")
    assert (scene.state().mat_id, scene.state().gap, scene.due()) == ("b", "awaited", 2 * HOUR)
    blocks = [block.model_copy(update={"ward": "West"}) for block in scene.settings.beds]
    edited = scene.settings.with_beds(tuple(blocks), scene.settings.registry)
    housekeeping.follow_settings(scene.store, edited, None, START + scene.t)
    assert [scene.state(bed).mat_id for bed in "abc"] == ["a", "b", "c"]


def test_a_pause_of_the_wrong_patient_is_struck_out_and_the_alert_sounds_again(scene):
    stay = scene.admit(turn_every_s=10 * MIN)
    scene.lie("supine", 12 * MIN, 20)
    wrong = scene.do(pausing.pause, stay.id, PauseReason.OFF_WARD, duration_s=4 * HOUR)
    scene.lie("supine", 30 * MIN, 20)
    assert scene.open()["prolonged_posture"].state == "acknowledged"

    struck = scene.do(pausing.correct_pause, wrong.id, struck=True)

    assert (scene.open()["prolonged_posture"].state, scene.state().pause) == ("active", None)
    scene.lie("supine", MIN, 20)
    assert scene.open()["prolonged_posture"].state == "active"
    handover = scene.handover()
    assert handover.pauses == ()
    assert {(p.id, p.corrected_by) for p in handover.corrected_pauses} == {
        (wrong.id, struck.id),
        (struck.id, None),
    }
    with pytest.raises(ConflictError, match="corrected already"):
        scene.do(pausing.correct_pause, wrong.id, reason=PauseReason.PROCEDURE)


def test_a_resume_can_be_redated_or_taken_back_and_an_ended_stays_pause_corrected(scene):
    stay = scene.admit()
    scene.lie("supine", 2 * MIN, 20)
    pause = scene.do(pausing.pause, stay.id, PauseReason.PROCEDURE, note="Dressing")
    scene.lie("supine", 10 * MIN, 20)
    scene.do(pausing.resume, stay.id)

    pause = scene.do(pausing.correct_pause, pause.id, ended_at=START + 5 * MIN)
    assert (pause.ended_at - START, pause.note) == (5 * MIN, "Dressing")
    with pytest.raises(InvalidError, match="before it began"):
        scene.do(pausing.correct_pause, pause.id, time=START + 6 * MIN)
    pause = scene.do(pausing.correct_pause, pause.id, ended_at=None)
    assert scene.state().pause.until - START == 62 * MIN

    scene.do(admissions.discharge, stay.id)
    scene.do(pausing.correct_pause, pause.id, reason=PauseReason.OFF_WARD)
    assert scene.state().pause is None
    assert scene.read(history.pauses, stay.id).items[-1].reason == "off_ward"


@pytest.mark.parametrize(("found", "due"), [("left", 5 * HOUR), ("right", 2 * HOUR)])
def test_a_turn_charted_on_a_patient_never_seen_counts_only_if_it_is_borne_out(scene, found, due):
    stay = scene.admit()
    scene.wait(3 * HOUR)
    scene.do(charting.chart, stay.id, ChartKind.TURNED, posture=Posture.LEFT)
    scene.wait(20 * MIN)
    scene.lie(found, 2 * MIN)
    assert scene.due() == due


def test_a_chair_that_is_recorded_unseen_just_before_the_patient_gets_up_holds(scene):
    stay = scene.admit()
    scene.lie("right", 10 * MIN, 20)
    scene.wait(10 * MIN)
    scene.do(pausing.pause, stay.id, PauseReason.IN_CHAIR)
    scene.wait(30)
    scene.lie("right", 2 * MIN)
    scene.get_up(2 * MIN)
    assert scene.state().in_chair
