"""Each kind of alert but the turn's, and pauses."""

import numpy as np
import pytest

from smartbed_core.dead_lines import offer
from smartbed_core.pose import Movement
from smartbed_service.actions import admissions, alert_answers, corrections, pausing
from smartbed_service.care.errors import ConflictError, InvalidError
from smartbed_service.care.records import PauseReason
from smartbed_service.store import alerts
from tests.service.care.scenes import HEELS, HOUR, MIN, PELVIS, START


class TestSiteNotRelieved:
    def test_heels_that_stay_down_through_tilts_raise_one_alert_that_names_them(self, scene):
        scene.lie("supine", 90 * MIN, hot=PELVIS + HEELS)
        scene.lie("left", 90 * MIN, hot=HEELS, roll_deg=30)
        scene.lie("right", 59 * MIN, hot=HEELS, roll_deg=-30)
        assert scene.open() == {}
        scene.lie("right", 5 * MIN, hot=HEELS, roll_deg=-30)
        alert = scene.open()["site_not_relieved"]
        assert (alert.sites, alert.priority) == (("left_heel", "right_heel"), "low")
        assert alert.detail.startswith("Left heel, right heel: under load for over 4 h")
        scene.lie("right", 5 * MIN, hot=(), roll_deg=-30)
        assert scene.open() == {}

    def test_a_site_is_relieved_as_a_surface_is(self, scene):
        scene.lie("supine", HOUR)
        scene.lie("left", 10 * MIN)
        scene.lie("supine", HOUR)
        assert scene.state().sites["sacrum"].loaded_s == pytest.approx(2 * HOUR, abs=10)
        scene.lie("left", 16 * MIN)
        assert "sacrum" not in scene.state().sites

    def test_with_no_turn_there_is_only_the_turns_alert(self, scene):
        scene.lie("left", 20 * MIN)
        scene.lie("supine", 5 * HOUR, hot=PELVIS + HEELS)
        assert list(scene.open()) == ["prolonged_posture"]


def test_a_forbidden_posture_alerts_and_is_no_turn_though_it_relieves(scene):
    scene.admit(forbidden=("left",))
    scene.lie("supine", HOUR)
    scene.lie("left", 40)
    assert scene.open() == {}
    scene.lie("left", 20 * MIN - 40)
    assert scene.open()["restricted_posture"].priority == "medium"
    totals = scene.handover().totals
    assert (totals.sensed_turns, totals.restricted_s) == (0, 20 * MIN)
    scene.lie("supine", MIN)
    assert (scene.open(), scene.due()) == ({}, 200 * MIN)


def test_striking_a_chair_out_where_no_mat_sees_makes_no_second_alert(scene):
    stay = scene.admit()
    scene.wait(110 * MIN)
    pause = scene.do(pausing.pause, stay.id, PauseReason.IN_CHAIR, duration_s=2 * HOUR)
    scene.wait(30 * MIN)
    alert = scene.open()["prolonged_posture"]
    scene.do(pausing.correct_pause, pause.id, struck=True)
    scene.wait(MIN)
    assert scene.open()["prolonged_posture"].id == alert.id


class TestBedExit:
    @pytest.fixture
    def at_risk(self, scene):
        scene.admit(fall_risk=True)
        scene.lie("supine", 100)
        return scene

    def test_the_edge_after_sitting_up_takes_two_frames(self, at_risk):
        at_risk.lie("sitting", 3)
        at_risk.lie("edge", 2)
        assert at_risk.open()["bed_exit"].priority == "high"

    def test_leaving_is_earlier_still(self, at_risk):
        at_risk.lie("sitting", 3, movement=Movement.SITTING_UP)
        at_risk.lie("sitting", 2, movement=Movement.LEAVING)
        assert "bed_exit" in at_risk.open()

    def test_a_fall_straight_out_of_bed_takes_three(self, at_risk):
        at_risk.lie("empty", 3)
        assert "bed_exit" in at_risk.open()

    @pytest.mark.parametrize("garbage", ["empty", "edge", "unknown"])
    def test_two_bad_frames_and_the_movement_that_they_spoil_are_no_exit(self, at_risk, garbage):
        at_risk.lie(garbage, 2)
        at_risk.lie("supine", 4, movement=Movement.LEAVING)
        at_risk.lie("supine", 10)
        assert at_risk.alerts("bed_exit") == []

    def test_it_stays_until_a_person_resolves_it(self, at_risk):
        at_risk.lie("empty", 10)
        at_risk.lie("supine", 40 * MIN)
        alert = at_risk.open()["bed_exit"]
        assert alert.escalated_at == alert.raised_at + 30 * MIN
        at_risk.do(alert_answers.acknowledge, alert.id)
        at_risk.lie("edge", 5)
        assert at_risk.open()["bed_exit"].state == "active", "a second exit is heard"
        assert at_risk.do(alert_answers.resolve, alert.id).resolved_by == "Nurse"
        at_risk.lie("empty", MIN)
        assert at_risk.open() == {}
        at_risk.lie("supine", 10)
        at_risk.lie("empty", 3)
        assert len(at_risk.alerts("bed_exit")) == 2

    def test_an_exit_during_a_restart_is_seen_after_it(self, at_risk):
        at_risk.restart(30)
        at_risk.lie("empty", 3)
        assert "bed_exit" in at_risk.open()

    @pytest.mark.parametrize(("was_silent", "exits"), [(True, 1), (False, 0)])
    def test_a_mat_that_is_back_needs_only_a_glimpse_of_the_patient(self, scene, was_silent, exits):
        scene.lie("empty", 100)
        scene.admit(fall_risk=True)
        scene.wait(HOUR * was_silent)
        scene.lie("sitting", 4)
        scene.get_up(20)
        assert len(scene.alerts("bed_exit")) == exits

    def test_only_for_a_fall_risk(self, scene):
        scene.admit()
        scene.lie("supine", 100)
        scene.get_up(100)
        assert scene.open() == {}

    def test_a_slow_mat_is_pointed_out(self, at_risk):
        assert not at_risk.state().too_slow_for_exit
        at_risk.lie("supine", 10, 2)
        assert at_risk.state().too_slow_for_exit


class TestTechnical:
    @pytest.mark.parametrize(("fall_risk", "priority"), [(False, "low"), (True, "medium")])
    def test_no_signal_comes_after_ten_seconds(self, scene, fall_risk, priority):
        scene.admit(fall_risk=fall_risk)
        scene.lie("supine", 100)
        scene.wait(9)
        assert (scene.state().status, scene.open()) == ("live", {})
        scene.wait(1)
        assert (scene.state().status, scene.open()["no_signal"].priority) == ("no_signal", priority)

    def test_a_mat_that_comes_and_goes_has_one_alert(self, scene):
        for _ in range(5):
            scene.lie("supine", MIN)
            scene.wait(MIN)
        (alert,) = scene.alerts("no_signal")
        with pytest.raises(ConflictError, match="resolves itself"):
            scene.do(alert_answers.resolve, alert.id)

    def test_a_restart_raises_none_for_a_mat_that_kept_sending(self, scene):
        scene.lie("supine", 100)
        scene.restart(5 * MIN)
        scene.lie("supine", 5)
        assert scene.alerts("no_signal") == []
        assert scene.episodes() == [
            ("supine", 0, 100),
            ("no_signal", 100, 400),
            ("supine", 400, None),
        ]

    def test_a_fault_that_comes_and_goes_is_one_alert(self, scene):
        for _ in range(5):
            scene.lie("supine", 10, faults=("row 12 is dead",))
            scene.lie("supine", 10)
        alert = scene.open()["mat_fault"]
        assert (alert.detail, len(scene.changes(alert))) == ("Row 12 is dead.", 1)
        scene.lie("supine", MIN)
        assert scene.open() == {}

    def test_a_fault_that_has_just_changed_must_still_be_gone_for_a_minute(self, scene):
        scene.lie("supine", 10, faults=("12 cells are stuck",))
        scene.lie("supine", 55, faults=("13 cells are stuck",))
        scene.lie("supine", 55)
        assert scene.open().keys() == {"mat_fault"}
        scene.lie("supine", 10)
        assert scene.open() == {}

    @pytest.mark.parametrize(("dead_row", "is_accepted"), [(12, True), (40, False)])
    def test_an_accepted_line_ends_its_fault_at_once(self, scene, dead_row, is_accepted):
        scene.lie("supine", 10, faults=(f"Row 12 is dead{offer('dead_rows', [12])}.",))
        assert scene.open()["mat_fault"].detail == "Row 12 is dead."
        untrusted = np.zeros((64, 32), bool)
        untrusted[dead_row] = True
        scene.lie("supine", 10, mat={"untrusted": untrusted})
        assert (scene.open() == {}) is is_accepted

    def test_a_mat_that_says_it_cannot_see_is_shown_so_at_once(self, scene):
        scene.lie("supine", 5 * MIN)
        scene.lie("unknown", 10, faults=("Rows 32 to 63 are dead.",), mat={"unreadable": True})
        state = scene.state()
        assert (state.observed, state.gap, state.turn_state) == (False, "unreadable", "ok")

    def test_a_head_that_stays_at_the_foot_end_is_a_fault(self, scene):
        scene.lie("supine", 50, upside_down=0.9)
        scene.lie("supine", 10)
        scene.lie("supine", 50, upside_down=0.9)
        assert scene.open() == {}
        scene.lie("supine", 20, upside_down=0.9)
        assert "wrong way round" in scene.open()["mat_fault"].detail


class TestReopening:
    def test_a_mat_that_drops_out_again_is_silent_for_the_rest_of_its_acknowledgement(self, scene):
        scene.lie("supine", MIN)
        scene.wait(MIN)
        alert = scene.do(alert_answers.acknowledge, scene.open()["no_signal"].id)
        scene.lie("supine", MIN)
        scene.restart()
        scene.wait(MIN)
        again = scene.open()["no_signal"]
        assert (again.id, again.state, again.acknowledged_by) == (alert.id, "acknowledged", "Nurse")
        scene.wait(14 * MIN)
        assert scene.changes(alert)[-1] == ("silence_over", 17 * MIN)

    @pytest.mark.parametrize(("away_min", "state"), [(5, "acknowledged"), (14, "active")])
    def test_a_return_to_an_overdue_side_sounds_once_that_has_run_out(self, scene, away_min, state):
        scene.lie("supine", 121 * MIN)
        alert = scene.do(alert_answers.acknowledge, scene.open()["prolonged_posture"].id)
        scene.lie("supine", MIN)
        scene.lie("left", away_min * MIN)
        scene.lie("supine", 2 * MIN)
        again = scene.open()["prolonged_posture"]
        assert (again.id, again.state) == (alert.id, state)

    @pytest.mark.parametrize("posture", ["left", "empty"])
    def test_a_new_forbidden_posture_or_a_new_fall_sounds_at_once(self, scene, posture):
        scene.admit(forbidden=("left",))
        scene.lie("supine", 2 * MIN)
        scene.lie(posture, 2 * MIN)
        (alert,) = scene.open().values()
        scene.do(alert_answers.acknowledge, alert.id)
        scene.lie("supine", 2 * MIN)
        scene.lie(posture, 2 * MIN)
        assert (scene.changes(alert)[-1][0], scene.open()[alert.kind].state) == (
            "reopened",
            "active",
        )


class TestPauses:
    def test_alerts_wait_for_its_end_while_the_clocks_go_on(self, scene):
        stay = scene.admit(fall_risk=True)
        scene.lie("supine", 90 * MIN)
        scene.do(pausing.pause, stay.id, PauseReason.PROCEDURE)
        scene.lie("edge", 59 * MIN)
        assert (scene.open(), scene.state().turn_state) == ({}, "overdue")
        scene.lie("supine", 2 * MIN)
        (alert,) = scene.open().values()
        assert (alert.raised_at, alert.priority) == (START + 150 * MIN, "medium")

    def test_it_silences_open_patient_alerts_but_no_technical_one(self, scene):
        stay = scene.admit()
        scene.lie("supine", 125 * MIN, faults=("row 12 is dead",))
        scene.do(pausing.pause, stay.id, PauseReason.PROCEDURE)
        scene.do(pausing.pause, stay.id, PauseReason.PROCEDURE, duration_s=10 * MIN)
        found = scene.open()
        assert found["prolonged_posture"].silenced_until == START + 135 * MIN
        assert found["mat_fault"].state == "active"
        scene.do(pausing.resume, stay.id)
        assert scene.open()["prolonged_posture"].state == "active"
        with pytest.raises(ConflictError, match="not paused"):
            scene.do(pausing.resume, stay.id)

    def test_off_the_ward_ends_when_the_patient_is_back(self, scene):
        stay = scene.admit(fall_risk=True)
        scene.lie("supine", 5 * MIN)
        scene.do(pausing.pause, stay.id, PauseReason.OFF_WARD, duration_s=8 * HOUR)
        scene.lie("empty", 30 * MIN)
        scene.lie("supine", 5 * MIN)
        assert (scene.state().pause, scene.open()) == (None, {})
        scene.lie("empty", 3)
        assert "bed_exit" in scene.open()

    def test_it_lasts_at_most_eight_hours(self, scene):
        stay = scene.admit()
        with pytest.raises(InvalidError, match="at most 8 h"):
            scene.do(pausing.pause, stay.id, PauseReason.OFF_WARD, duration_s=8 * HOUR + 1)


class TestAMatsAlertGoesWithIt:
    @pytest.mark.parametrize("late_s", [0, 3 * MIN])
    def test_on_a_transfer_it_stays_one_alert_and_keeps_its_acknowledgement(self, scene, late_s):
        stay = scene.admit()
        scene.lie("supine", 2 * MIN)
        scene.wait(2 * MIN)
        alert = scene.do(alert_answers.acknowledge, scene.open()["no_signal"].id)
        displaced = scene.open("b")["no_signal"]
        time = START + scene.t - late_s
        scene.do(admissions.transfer, stay.id, "b", with_mat=True, time=time)
        scene.wait(MIN)
        (moved,) = scene.open("b").values()
        assert (moved.id, moved.state, scene.open()) == (alert.id, "acknowledged", {})
        assert scene.changes(displaced)[-1] == ("resolved", 4 * MIN)
        assert alert.id in [each.id for each in scene.read(alerts.of_mat, "a", None, 10)]
        counted = scene.read(alerts.raised_between, [], ["a"], START, START + scene.t)
        assert [(bed, raised_at) for bed, _, raised_at, *_ in counted] == [("a", alert.raised_at)]

    def test_it_comes_back_if_the_transfer_is_struck_out(self, scene):
        stay = scene.admit()
        scene.lie("supine", 2 * MIN, b="empty")
        scene.do(admissions.transfer, stay.id, "b", with_mat=True)
        scene.lie("empty", MIN, bed="b")
        alert = scene.open("b")["no_signal"]
        scene.do(corrections.cancel_transfer, stay.id)
        scene.lie("empty", 5, bed="b")
        assert (scene.open()["no_signal"].id, scene.open("b")) == (alert.id, {})


@pytest.mark.parametrize("restarted", [False, True])
def test_an_exit_just_before_the_mat_fails_is_one_page_until_staff_are_asked_again(
    scene, restarted
):
    scene.admit(fall_risk=True)
    scene.lie("supine", 5 * MIN)
    scene.get_up(15)
    scene.wait(5 * MIN)
    scene.do(alert_answers.resolve, scene.open()["bed_exit"].id)
    scene.restart(5) if restarted else scene.wait(5)
    scene.lie("empty", 2 * MIN)
    assert not scene.open()
    scene.lie("empty", 30 * MIN)
    assert "load_vanished" in scene.open()
    scene.lie("supine", 20)
    assert "bed_exit" not in scene.open()
    scene.get_up(10)
    assert "bed_exit" in scene.open(), "a body that is seen again can leave again"
