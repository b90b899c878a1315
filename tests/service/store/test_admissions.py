"""Admitting, moving and discharging."""

import pytest
from msgspec.structs import replace

from smartbed_service.actions import (
    admissions,
    board,
    charting,
    corrections,
    housekeeping,
    mats,
    pausing,
    plans,
)
from smartbed_service.actions.reporting import reports
from smartbed_service.care.errors import ConflictError, InvalidError, NotFoundError
from smartbed_service.care.records import (
    ChartKind,
    Patient,
    PauseReason,
    Plan,
    RiskEntry,
    WoundEntry,
)
from smartbed_service.store import alerts, history, poses
from tests.service.care.scenes import HOUR, MIN, START

on_both = pytest.mark.parametrize("scene", ["sqlite", "postgresql"], indirect=True)


def overdue_patient(scene):
    stay = scene.admit(number="17", fall_risk=True)
    scene.lie("supine", 125 * MIN, 20, b="empty")
    scene.do(charting.chart, stay.id, ChartKind.REFUSED)
    return stay


def test_history_clocks_and_alerts_follow_a_transfer_and_leave_nothing_behind(scene):
    stay = overdue_patient(scene)
    alert = scene.open()["prolonged_posture"]
    scene.do(admissions.transfer, stay.id, "b")
    assert (scene.due("b"), scene.open("b")["prolonged_posture"].id) == (2 * HOUR, alert.id)
    scene.lie("empty", 10, b="empty")
    scene.lie("empty", 2 * MIN, b="supine")
    assert (scene.due("b"), list(scene.open("b"))) == (2 * HOUR, ["prolonged_posture"])
    assert [episode[0] for episode in scene.episodes("b")] == ["supine", "awaited", "supine"]
    assert [placed.bed for placed in scene.read(history.occupancies, stay.id)] == ["a", "b"]
    left = scene.handover("a")
    assert (left.stay.patient, left.charted, left.state.sites) == (None, (), {})
    assert (left.alerts, scene.open()["bed_exit"].stay_id) == ((), stay.id)


def test_a_transfer_recorded_late_takes_up_the_time_in_the_new_bed(scene):
    stay = scene.admit()
    scene.lie("supine", HOUR, 20, b="empty")
    scene.get_up(2 * MIN, b="empty")
    scene.lie("empty", 40 * MIN, 20, b="supine")
    scene.do(admissions.transfer, stay.id, "b")
    assert scene.due("b") == 122 * MIN - 5
    assert scene.episodes("b") == [
        ("supine", 0, 3605),
        ("empty", 3605, 3720),
        ("supine", 3720, None),
    ]
    assert scene.handover("b").totals.within_plan_s == scene.t


def test_a_body_that_was_in_the_new_bed_before_is_someone_else(scene):
    stay = scene.admit()
    scene.lie("supine", HOUR, 20, b="left")
    scene.do(admissions.transfer, stay.id, "b")
    assert (scene.episodes("b"), list(scene.state("b").surfaces)) == (
        [("supine", 0, 3600), ("supine", 3600, None)],
        ["back"],
    )
    scene.get_up(2 * MIN, b="left")
    assert (scene.episodes("b")[-1], scene.due("b")) == (("awaited", 3605, None), 2 * HOUR)


@on_both
def test_the_next_occupant_has_nothing_of_the_last(scene):
    stay = overdue_patient(scene)
    scene.do(pausing.pause, stay.id, PauseReason.PROCEDURE)
    scene.do(admissions.discharge, stay.id)
    scene.lie("supine", 10 * MIN, 20)  # Still waiting for transport.
    scene.lie("empty", HOUR, 20)
    arrived = scene.t
    scene.lie("left", 10 * MIN, 20)
    new = scene.admit(name="Simulated patient 2")
    report = scene.handover()
    assert (new.start, scene.episodes()) == (START + arrived, [("left", arrived, None)])
    assert (report.alerts, report.charted, report.pauses, report.state.pause) == ((), (), (), None)
    assert scene.due() == arrived + 2 * HOUR
    pictured = [pose.pose.posture for pose in scene.read(poses.poses, new.id).items]
    assert ("left" in pictured, "supine" in pictured) == (True, False)
    assert [a.state for a in scene.read(alerts.alerts, stay_id=stay.id).items] == ["resolved"]
    names = [s.patient and s.patient.name for s in scene.read(history.stays, bed="a").items]
    assert names == ["Simulated patient 2", None, "Simulated patient 1"]


def test_admitting_a_body_that_is_there_keeps_its_clock_and_its_alert(scene):
    scene.lie("supine", 125 * MIN, 20)
    alert = scene.open()["prolonged_posture"]
    scene.do(plans.change_plan, alert.stay_id, Plan(fall_risk=True))
    stay = scene.admit()
    assert stay.plan.fall_risk
    scene.lie("supine", MIN)
    assert (scene.due(), scene.episodes()) == (2 * HOUR, [("supine", 0, None)])
    assert [(a.id, a.stay_id) for a in scene.alerts("prolonged_posture")] == [(alert.id, stay.id)]


def test_a_swap_exchanges_clocks(scene):
    first, second = scene.admit(turn_every_s=4 * HOUR), scene.admit("b", "Simulated patient 2")
    scene.lie("supine", HOUR, 20, b="left")
    scene.do(admissions.transfer, first.id, "b", swap=True)
    scene.lie("left", 2 * MIN, b="supine")
    assert (scene.state("a").stay.id, scene.due("a")) == (second.id, 2 * HOUR)
    assert (scene.state("b").stay.id, scene.due("b")) == (first.id, 4 * HOUR)


@on_both
def test_cancellations_undo_their_actions(scene):
    stay = overdue_patient(scene)
    scene.do(admissions.transfer, stay.id, "b")
    assert scene.do(corrections.cancel_transfer, stay.id).bed == "a"
    scene.lie("supine", 2 * MIN)
    scene.do(admissions.discharge, stay.id)
    scene.lie("supine", 30 * MIN, 20)
    back = scene.do(corrections.reopen, stay.id)
    assert (back.end, back.plan.fall_risk, scene.due()) == (None, True, 2 * HOUR)
    assert "prolonged_posture" in scene.open()
    scene.do(admissions.cancel_admission, stay.id)
    assert (scene.state().stay.patient, scene.due()) == (None, 2 * HOUR)


def test_what_does_not_fit_is_refused_and_changes_nothing(scene):
    stay, other = scene.admit(number="17"), scene.admit("b", "Simulated patient 2")
    scene.do(admissions.discharge, other.id)
    for error, action, *arguments in [
        (NotFoundError, admissions.admit, "z", Patient("Simulated patient 3")),
        (NotFoundError, admissions.discharge, "nobody"),
        (ConflictError, admissions.admit, "a", Patient("Simulated patient 3")),
        (ConflictError, admissions.admit, "b", Patient("Simulated patient 1", "17")),
        (ConflictError, admissions.transfer, stay.id, "a"),
        (ConflictError, admissions.transfer, other.id, "a"),
        (ConflictError, corrections.cancel_transfer, stay.id),
        (ConflictError, corrections.reopen, other.id, "a"),
        (ConflictError, charting.chart, other.id, ChartKind.TURNED),
        (InvalidError, plans.change_plan, stay.id, Plan(turn_every_s=0)),
        (InvalidError, plans.change_plan, stay.id, Plan(forbidden=("empty",))),
    ]:
        with pytest.raises(error) as raised:
            scene.do(action, *arguments)
        assert "Simulated" not in str(raised.value)
    assert scene.read(history.stays, current=True).items == [stay]


@on_both
def test_an_anonymous_stay_ends_once_its_bed_has_long_been_vacant(scene):
    scene.lie("supine", 5 * MIN, b="supine")
    admitted, anonymous = scene.admit("b"), scene.state().stay
    scene.get_up(5 * MIN, b="empty")
    scene.wait(0)
    for hours, same in ((3, True), (5, False)):
        housekeeping.tidy(scene.store, scene.settings, None, "ab", START + hours * HOUR)
        assert (scene.read(board.current_stay_id, scene.settings, "a") == anonymous.id) is same
    assert scene.read(board.current_stay_id, scene.settings, "b") == admitted.id


@pytest.mark.parametrize(("by_message", "bed"), [(False, "a"), (True, "a"), (False, "b")])
def test_an_undone_discharge_keeps_what_was_changed_in_the_plan_meanwhile(scene, by_message, bed):
    stay = scene.admit(forbidden=("left",), notes="Two staff to turn")
    scene.lie("supine", 5 * MIN, 20)
    scene.do(admissions.discharge, stay.id, keep_watching=by_message)
    scene.lie("supine", 5 * MIN, 20, bed=bed)
    nameless = scene.state(bed).stay
    scene.do(plans.change_plan, nameless.id, replace(nameless.plan, fall_risk=True))

    back = scene.do(corrections.reopen, stay.id, bed)

    assert back.plan == replace(stay.plan, fall_risk=True)


def test_a_patient_admitted_as_the_last_is_discharged_gets_none_of_her_clocks(scene):
    stay = scene.admit(number="17")
    scene.lie("supine", 100 * MIN, 20)
    scene.do(admissions.discharge, stay.id, keep_watching=True)
    scene.do(admissions.admit, "a", Patient("Simulated patient 2", "18"), time=START + scene.t)
    scene.lie("supine", 2 * MIN, 20)
    assert scene.due() == pytest.approx(220 * MIN, abs=30)


@pytest.mark.parametrize("number", ["17", "18"])
@pytest.mark.parametrize("entered", [Plan(), Plan(notes="Two staff to turn")])
def test_a_kept_patient_who_is_admitted_again_keeps_their_plan(scene, number, entered):
    stay = scene.admit(number="17", turn_every_s=HOUR, forbidden=("right",))
    scene.lie("supine", 10 * MIN, 20)
    scene.do(admissions.discharge, stay.id, keep_watching=True)
    scene.lie("supine", 2 * MIN, 20)
    new = scene.do(admissions.admit, "a", Patient("Simulated", number), entered, same_body=True)
    assert (new.plan, scene.due()) == (replace(stay.plan, notes=entered.notes), HOUR)


def test_an_admission_can_take_back_what_was_planned_for_the_body(scene):
    scene.lie("supine", 5 * MIN, 20)
    scene.do(plans.change_plan, scene.state().stay.id, Plan(turn_every_s=6 * HOUR))
    assert scene.do(admissions.admit, "a", Patient("Simulated"), Plan()).plan == Plan()


def test_a_discharge_from_before_the_mat_was_laid_still_keeps_watch(scene):
    scene.do(mats.place_mat, "a", None)
    stay = scene.admit(fall_risk=True)
    scene.wait(3 * HOUR)
    scene.do(mats.place_mat, "a", "a")
    scene.lie("supine", 2 * MIN)
    scene.do(admissions.discharge, stay.id, time=START + scene.t - 5 * MIN, keep_watching=True)
    scene.lie("supine", 10)
    assert "prolonged_posture" in scene.open()
    scene.get_up(10)
    assert "bed_exit" in scene.open()


def test_a_discharge_from_before_the_bed_was_set_up_still_keeps_watch(scene):
    scene.lie("supine", 2 * MIN)
    plan, came = Plan(fall_risk=True), START - 3 * HOUR
    stay = scene.do(admissions.admit, "a", Patient("Simulated"), plan, time=came, same_body=True)
    scene.do(admissions.discharge, stay.id, time=START - 5 * MIN, keep_watching=True)
    scene.lie("supine", 10)
    assert (scene.due(), scene.state().stay.plan) == (-HOUR, plan)
    scene.get_up(10)
    assert "bed_exit" in scene.open()


def test_an_exit_stays_with_its_bed_when_a_wrong_swap_is_struck_out(scene):
    stay = scene.admit(fall_risk=True)
    scene.admit("b", "Simulated patient 2")
    scene.lie("supine", 10 * MIN, 20, b="left")
    scene.do(admissions.transfer, stay.id, "b", swap=True)
    scene.lie("supine", MIN, b="left")
    scene.get_up(MIN, b="left")
    raised = scene.open()["bed_exit"]
    scene.do(corrections.cancel_transfer, stay.id)
    scene.lie("empty", MIN, b="left")
    kept = scene.open()["bed_exit"]
    assert (kept.id, kept.stay_id, scene.open("b")) == (raised.id, stay.id, {})


def test_a_discharged_patients_sheet_has_the_wounds_and_score_that_were_charted(scene):
    stay = scene.admit(risk_scale="Braden", risk_score=18)
    scene.lie("supine", 5 * MIN, 20)
    scene.do(charting.chart, stay.id, ChartKind.WOUND, wound=WoundEntry("left_heel", "stage_2"))
    scene.do(charting.chart, stay.id, ChartKind.RISK_SCORED, risk=RiskEntry("Braden", 9))
    scene.do(admissions.discharge, stay.id)
    sheet = scene.read(reports.handover, scene.settings, stay.id, end=START + scene.t)
    assert ([wound.site for wound in sheet.wounds], sheet.risk.score) == (["left_heel"], 9)
