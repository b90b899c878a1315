"""Only evidence ends a clock or an alert."""

import pytest

from smartbed_core.pose import Posture
from smartbed_core.sites import Site
from smartbed_service.actions import admissions, alert_answers, charting, pausing
from smartbed_service.care.records import ChartKind, PauseReason
from tests.service.care.scenes import HEELS, HOUR, MIN, PELVIS, SATURATED, START


def overdue(scene, **plan):
    stay = scene.admit(turn_every_s=10 * MIN, **plan)
    scene.lie("supine", 12 * MIN)
    assert scene.open().keys() == {"prolonged_posture"}
    return stay


def heels_down_through_a_turn(scene):
    stay = scene.admit(turn_every_s=10 * MIN)
    scene.lie("supine", 9 * MIN, hot=PELVIS + HEELS)
    scene.lie("left", 9 * MIN, hot=HEELS)
    return stay


class TestPauses:
    def test_a_fall_risk_who_left_during_one_raises_bed_exit_at_its_end(self, scene):
        stay = scene.admit(fall_risk=True)
        scene.lie("supine", MIN)
        scene.do(pausing.pause, stay.id, PauseReason.PROCEDURE, duration_s=10 * MIN)
        scene.get_up(9 * MIN)
        assert scene.open() == {}
        scene.lie("empty", 2 * MIN)
        assert scene.open()["bed_exit"].raised_at == START + 11 * MIN

    def test_one_for_being_off_the_ward_that_runs_out_asks_where_the_patient_is(self, scene):
        stay = scene.admit(walks_alone=True)
        scene.lie("supine", MIN)
        scene.do(pausing.pause, stay.id, PauseReason.OFF_WARD, duration_s=10 * MIN)
        scene.lie("empty", 11 * MIN)
        assert scene.open().keys() == {"patient_away"}

    def test_resuming_gets_nobody_out_of_a_chair(self, scene):
        stay = overdue(scene)
        scene.do(pausing.pause, stay.id, PauseReason.IN_CHAIR)
        scene.get_up(2 * MIN)
        scene.do(pausing.resume, stay.id)
        scene.lie("empty", 2 * MIN)
        assert (scene.open().keys(), scene.due()) == ({"prolonged_posture"}, 10 * MIN)

    @pytest.mark.parametrize("dead_s", [5, 90])
    def test_a_chair_outlasts_a_mat_that_comes_back_just_before_they_get_up(self, scene, dead_s):
        stay = overdue(scene)
        scene.lie("empty", 2 * MIN)
        scene.do(pausing.pause, stay.id, PauseReason.IN_CHAIR)
        scene.lie("empty", dead_s)
        scene.lie("supine", 90)
        scene.get_up(2 * MIN)
        assert (scene.state().in_chair, scene.due()) == (True, 10 * MIN)

    def test_a_fall_risk_who_is_soon_back_from_a_chair_has_the_alarm_again(self, scene):
        stay = scene.admit(fall_risk=True)
        scene.lie("supine", MIN)
        scene.do(pausing.pause, stay.id, PauseReason.IN_CHAIR)
        scene.get_up(90)
        scene.lie("supine", 90)
        scene.get_up(2 * MIN)
        assert scene.open()["bed_exit"].state == "active"


class TestVanishedLoad:
    @pytest.mark.parametrize("saturated_first", [False, True])
    def test_the_clock_and_the_alert_go_on(self, scene, saturated_first):
        overdue(scene)
        if saturated_first:
            scene.lie("unknown", 2 * MIN, **SATURATED)
            scene.restart()
        scene.lie("empty", 20 * MIN)
        assert scene.open().keys() == {"prolonged_posture", "load_vanished"}
        assert scene.due() == 10 * MIN
        assert scene.handover().totals.within_plan_s == pytest.approx(10 * MIN, abs=5)

    def test_an_exit_is_seen_just_after_a_mat_at_zeros_has_mended(self, scene):
        scene.admit(fall_risk=True)
        scene.lie("supine", MIN)
        scene.lie("empty", 2 * MIN)
        scene.do(alert_answers.resolve, scene.open()["bed_exit"].id)
        scene.lie("empty", 2 * MIN)
        scene.lie("supine", 3)
        scene.get_up(10)
        assert "bed_exit" in scene.open()

    def test_a_closed_exit_with_nothing_charted_is_asked_about_again(self, scene):
        stay = scene.admit(fall_risk=True)
        scene.lie("supine", MIN)
        scene.lie("empty", 2 * MIN)
        (alert,) = scene.open().values()
        scene.do(alert_answers.resolve, alert.id)
        scene.lie("empty", 29 * MIN)
        assert scene.open() == {}
        scene.lie("empty", 2 * MIN)
        assert scene.open().keys() == {"load_vanished"}
        scene.do(charting.chart, stay.id, ChartKind.OUT_OF_BED)
        assert (scene.open(), scene.due()) == ({}, None)

    def test_a_discharge_by_message_accounts_for_it(self, scene):
        stay = overdue(scene, fall_risk=True)
        scene.lie("empty", 2 * MIN)
        scene.do(admissions.discharge, stay.id, keep_watching=True)
        scene.lie("empty", 2 * MIN)
        assert (scene.open(), scene.due()) == ({}, None)


class TestATurnOnAMatThatFeelsNobody:
    def test_after_an_exit_it_tells_that_a_fall_risk_is_not_watched(self, scene):
        stay = scene.admit(fall_risk=True)
        scene.lie("supine", MIN)
        scene.lie("empty", 2 * MIN)
        scene.do(alert_answers.resolve, scene.open()["bed_exit"].id)
        scene.do(charting.chart, stay.id, ChartKind.TURNED, posture=Posture.LEFT)
        (alert,) = scene.open().values()
        assert (alert.kind, alert.priority) == ("mat_fault", "medium")
        scene.lie("left", 2 * MIN)
        assert scene.open() == {}

    @pytest.mark.parametrize("seen_before", [False, True])
    def test_it_starts_a_clock_that_outlasts_a_restart_and_is_no_exit(self, scene, seen_before):
        stay = scene.admit(fall_risk=not seen_before)
        if seen_before:
            scene.lie("supine", 2 * MIN)
            scene.get_up(35 * MIN)
            assert scene.open().keys() == {"patient_away"}
        scene.lie("empty", 2 * MIN)
        scene.do(charting.chart, stay.id, ChartKind.TURNED, posture=Posture.LEFT)
        due = scene.t + 2 * HOUR
        scene.lie("empty", MIN)
        scene.restart(MIN)
        scene.lie("empty", 2 * MIN)
        assert (scene.open().keys(), scene.due()) == ({"mat_fault"}, due)
        scene.do(charting.chart, stay.id, ChartKind.OUT_OF_BED)
        assert (scene.open(), scene.due()) == ({}, None)

    def test_one_just_after_they_got_up_or_came_back_blames_no_mat(self, scene):
        stay = scene.admit()
        scene.lie("supine", 2 * MIN)
        scene.get_up(4 * MIN)
        scene.do(charting.chart, stay.id, ChartKind.TURNED)
        assert scene.due() is None
        scene.lie("supine", 2 * MIN)
        scene.lie("empty", 2 * MIN)
        scene.lie("left", 10)
        scene.do(charting.chart, stay.id, ChartKind.TURNED)
        assert scene.alerts("mat_fault") == []


@pytest.mark.parametrize("in_the_new_bed", ["empty", "left"])
def test_a_patient_who_was_transferred_and_never_came_is_asked_about(scene, in_the_new_bed):
    stay = scene.admit(walks_alone=True)
    scene.lie("supine", 10 * MIN, b=in_the_new_bed)
    scene.do(admissions.transfer, stay.id, "b")
    scene.lie("supine", 29 * MIN, b=in_the_new_bed)
    assert scene.open("b") == {}
    scene.lie("supine", 2 * MIN, b=in_the_new_bed)
    assert "Still in bed a, 30 min after" in scene.open("b")["patient_away"].detail
    scene.lie("empty", 2 * MIN, b="empty")
    scene.lie("empty", 2 * MIN, b="supine")
    assert scene.open("b") == {}


@pytest.mark.parametrize(("out_s", "is_overdue"), [(2 * MIN, True), (20 * MIN, False)])
def test_time_on_an_unknown_surface_is_cleared_only_by_a_rest(scene, out_s, is_overdue):
    stay = scene.admit()
    scene.wait(150 * MIN)
    scene.do(pausing.pause, stay.id, PauseReason.OFF_WARD)
    scene.lie("empty", out_s)
    scene.lie("supine", 2 * MIN)
    assert ("prolonged_posture" in scene.kinds()) == is_overdue


def test_an_overdue_turn_says_how_the_side_is_known(scene):
    stay = overdue(scene)
    scene.wait(MIN)
    assert scene.open()["prolonged_posture"].detail.startswith("Last seen on the back, with no")
    scene.do(charting.chart, stay.id, ChartKind.TURNED, posture=Posture.RIGHT)
    scene.wait(11 * MIN)
    assert scene.open()["prolonged_posture"].detail.startswith("Last charted on the right side")


class TestSites:
    def test_heels_that_leave_the_mat_stay_alerted_until_staff_float_them(self, scene):
        stay = heels_down_through_a_turn(scene)
        scene.lie("right", 5 * MIN, hot=HEELS)
        scene.lie("right", 3 * MIN, hot=(), unseen=("left_heel", "right_heel"))
        assert scene.open()["site_not_relieved"].detail.endswith("The mat cannot see there now.")
        scene.do(charting.chart, stay.id, ChartKind.HEELS_FLOATED)
        assert scene.open() == {}

    @pytest.mark.parametrize(("unseen_s", "is_doubt"), [(5 * MIN, False), (20 * MIN, True)])
    def test_a_heel_that_may_have_rested_unseen_is_told_as_doubt(self, scene, unseen_s, is_doubt):
        scene.lie("supine", 90 * MIN, hot=PELVIS + HEELS)
        scene.lie("left", unseen_s, hot=HEELS[:1], unseen=("right_heel",))
        scene.lie("left", 90 * MIN - unseen_s, hot=HEELS)
        scene.lie("right", 65 * MIN, hot=HEELS)
        detail = scene.open()["site_not_relieved"].detail
        assert detail.startswith("Left heel: under" if is_doubt else "Left heel, right heel: under")
        assert ("Right heel: perhaps under load" in detail) is is_doubt
        assert detail.endswith("The mat could not tell for part of that time.") is is_doubt
        assert scene.state().sites["right_heel"].may_have_rested is is_doubt

    def test_heels_come_due_while_the_mat_is_dead(self, scene):
        heels_down_through_a_turn(scene)
        scene.wait(3 * MIN)
        assert scene.open()["site_not_relieved"].sites == ("left_heel", "right_heel")

    def test_a_turn_raises_no_alert_for_the_site_that_it_frees(self, scene):
        overdue(scene)
        scene.lie("supine", 10 * MIN)
        scene.lie("left", 3 * MIN)
        assert scene.alerts("site_not_relieved") == []


class TestBlindMats:
    def test_a_frozen_picture_is_not_live_and_is_no_low_alert_for_a_fall_risk(self, scene):
        scene.admit(fall_risk=True)
        scene.lie("supine", MIN)
        scene.lie("supine", 4 * MIN, mat={"frozen": True})
        assert (scene.state().status, scene.state().gap) == ("no_signal", "frozen")
        assert scene.open()["no_signal"].priority == "medium"
        assert scene.handover().totals.unobserved_s == pytest.approx(4 * MIN, abs=2)

    def test_a_patient_admitted_to_an_empty_bed_has_a_clock_once_its_mat_dies(self, scene):
        scene.lie("empty", 2 * MIN)
        scene.admit()
        scene.lie("empty", MIN)
        assert scene.due() is None
        scene.wait(MIN)
        assert scene.due() == 3 * MIN + 2 * HOUR

    def test_a_patient_whom_a_mat_at_zeros_never_showed_is_asked_about_when_a_turn_is_due(
        self, scene
    ):
        scene.admit(turn_every_s=40 * MIN, walks_alone=True)
        scene.lie("empty", 39 * MIN)
        assert scene.open() == {}
        scene.lie("empty", 2 * MIN)
        assert scene.open()["patient_away"].detail.startswith("Not seen in this bed in the 40 min")

    def test_a_discharge_by_message_ends_no_clock_until_a_dead_mat_sees_the_bed_empty(self, scene):
        scene.wait(MIN)
        stay = scene.admit(turn_every_s=10 * MIN)
        scene.wait(5 * MIN)
        scene.do(admissions.discharge, stay.id, keep_watching=True)
        scene.wait(6 * MIN)
        assert scene.open().keys() == {"no_signal", "prolonged_posture"}
        scene.lie("empty", 2 * MIN)
        assert (scene.open(), scene.due()) == ({}, None)

    def test_a_saturated_mat_on_a_vacant_bed_is_nobody(self, scene):
        scene.lie("empty", 2 * MIN)
        scene.lie("unknown", 2 * MIN, **SATURATED)
        assert (scene.open().keys(), scene.due()) == ({"mat_fault"}, None)

    def test_no_signal_comes_in_a_crash_loop(self, scene):
        scene.lie("supine", MIN)
        for _ in range(4):
            scene.restart(after_s=2)
            scene.wait(4)
        assert scene.open().keys() == {"no_signal"}

    def test_a_turn_that_a_crash_loop_cannot_confirm_is_a_gap(self, scene):
        scene.lie("supine", 4 * MIN)
        for _ in range(6):
            scene.restart(after_s=2)
            scene.lie("left", 25)
        assert (scene.state().gap, scene.due()) == ("unconfirmed", 2 * HOUR)


def test_advice_that_loads_a_wound_says_so(scene):
    scene.admit(forbidden=(Posture.RIGHT,), wounds=(Site.SACRUM,))
    scene.lie("left", 2 * MIN)
    assert (scene.state().turn_to, scene.state().turn_to_wounds) == ("supine", ("sacrum",))


class TestSwaps:
    def swap(self, scene, late_s, **plan):
        """The first patient goes from their left in bed a to their back in bed b, at 180 s."""
        stay = scene.admit(**plan)
        scene.admit("b", "Simulated patient 2")
        scene.lie("left", 2 * MIN, b="right")
        scene.lie("empty", MIN, b="empty")
        scene.lie("left", late_s, b="supine")
        scene.do(admissions.transfer, stay.id, "b", swap=True)

    def test_one_that_is_entered_late_dates_from_when_the_bodies_changed(self, scene):
        self.swap(scene, 40 * MIN)
        assert "left" not in [posture for posture, start, _ in scene.episodes("b") if start > MIN]

    def test_one_that_is_made_and_entered_within_a_minute_dates_from_then_too(self, scene):
        stay = scene.admit()
        scene.admit("b", "Simulated patient 2")
        scene.lie("left", 2 * MIN, b="right")
        scene.lie("empty", 20, b="empty")
        scene.lie("supine", 30, b="supine")
        scene.do(admissions.transfer, stay.id, "b", swap=True)
        scene.lie("supine", MIN, b="supine")
        assert scene.episodes("b")[-1] == ("supine", 140, None)

    def test_one_that_is_too_late_to_date_makes_no_clock_late(self, scene):
        self.swap(scene, 70 * MIN)
        assert scene.due("b") <= 3 * MIN + 2 * HOUR

    def test_one_that_is_entered_early_does_not_take_a_body_that_lies_alike(self, scene):
        stay = scene.admit()
        scene.admit("b", "Simulated patient 2")
        scene.lie("supine", 10 * MIN, b="supine")
        scene.do(admissions.transfer, stay.id, "b", swap=True)
        scene.lie("supine", 2 * MIN, b="supine")
        scene.lie("supine", 20 * MIN, b="left")
        assert (scene.state("b").gap, scene.due("b")) == ("awaited", 2 * HOUR)

    def test_an_outage_is_not_taken_for_one(self, scene):
        stay = scene.admit()
        scene.admit("b", "Simulated patient 2")
        scene.lie("supine", MIN, b="left")
        scene.restart(after_s=10 * MIN)
        scene.lie("supine", 10 * MIN, b="left")
        scene.do(admissions.transfer, stay.id, "b", swap=True)
        assert scene.state("b").gap == "awaited"

    def test_the_other_patient_does_not_become_a_fall_risk(self, scene):
        self.swap(scene, 2 * MIN, fall_risk=True)
        scene.get_up(MIN, b="supine")
        assert "bed_exit" not in scene.open()


def test_an_admission_does_not_end_the_doubt_about_a_load_that_vanished(scene):
    scene.lie("supine", 10 * MIN)
    scene.lie("empty", 3 * MIN)
    scene.admit()
    scene.lie("empty", MIN)
    assert (list(scene.open()), scene.due()) == (["load_vanished"], 2 * HOUR)


def test_time_on_a_mat_that_never_saw_the_patient_counts_against_a_chair(scene):
    stay = scene.admit()
    scene.wait(100 * MIN)
    scene.do(pausing.pause, stay.id, PauseReason.IN_CHAIR)
    assert scene.due() == 2 * HOUR


@pytest.mark.parametrize(("charted", "due_min"), [(None, 122), (Posture.RIGHT, 162)])
def test_a_gap_before_a_chair_counts_against_it_unless_a_side_was_charted(scene, charted, due_min):
    stay = scene.admit()
    scene.lie("left", 2 * MIN)
    scene.wait(MIN)
    if charted:
        scene.do(charting.chart, stay.id, ChartKind.TURNED, posture=charted)
    scene.wait(99 * MIN)
    scene.do(pausing.pause, stay.id, PauseReason.IN_CHAIR)
    assert scene.due() == due_min * MIN


def test_a_long_stop_during_an_unconfirmed_turn_is_not_observed(scene):
    scene.admit()
    scene.lie("right", 10 * MIN)
    scene.lie("supine", 45)
    scene.restart(5)
    scene.lie("supine", 25)
    stopped_at = scene.t
    scene.restart(HOUR)
    scene.lie("supine", 2 * MIN)
    assert max(end for posture, _, end in scene.episodes() if posture == "right") <= stopped_at


@pytest.mark.parametrize(
    ("lost_by", "alert"), [("zeros", "load_vanished"), ("silence", "no_signal")]
)
def test_a_late_transfer_takes_up_a_body_that_the_new_mat_has_lost(scene, lost_by, alert):
    stay = scene.admit()
    scene.lie("left", 10 * MIN, b="empty")
    scene.get_up(2 * MIN, b="empty")
    scene.lie("empty", 20 * MIN, b="supine")
    scene.lie("empty", 5 * MIN, b="empty" if lost_by == "zeros" else None)
    scene.do(admissions.transfer, stay.id, "b")
    scene.wait(1)
    assert list(scene.open("b")) == [alert]
    assert scene.due("b") == pytest.approx(12 * MIN + 2 * HOUR, abs=5)


def test_a_turn_loads_its_sites_though_no_worker_lasts_long_enough_to_confirm_them(scene):
    scene.admit()
    scene.lie("left", 5 * MIN)
    turned_at = scene.t
    scene.lie("supine", 48)
    assert (scene.state().posture, Site.SACRUM in scene.state().sites) == ("supine", False)
    for _ in range(5):
        scene.restart(after_s=2)
        scene.lie("supine", 25)
    assert scene.state().sites[Site.SACRUM].loaded_s == scene.t - turned_at


def test_a_chair_that_the_mat_then_contradicts_brings_no_second_overdue_alert(scene):
    stay = scene.admit()
    scene.wait(100 * MIN)
    scene.do(pausing.pause, stay.id, PauseReason.IN_CHAIR, duration_s=2 * HOUR)
    scene.wait(25 * MIN)
    first = scene.open()["prolonged_posture"]
    scene.lie("right", 2 * MIN)
    assert [(each.id, each.surface) for each in scene.alerts("prolonged_posture")] == [
        (first.id, "right")
    ]


@pytest.mark.parametrize("is_restart", [False, True])
@pytest.mark.parametrize("away_s", [1, 20])
@pytest.mark.parametrize("has_left", [False, True])
def test_a_mat_knows_its_body_again_only_if_it_had_not_left(scene, is_restart, away_s, has_left):
    scene.admit()
    scene.lie("left", 2 * MIN)
    assert (before := scene.state().body_since)
    if has_left:
        scene.get_up(20)
    (scene.restart if is_restart else scene.wait)(away_s)
    scene.lie("left", 2 * MIN)
    assert (scene.state().body_since == before) == (not has_left)
