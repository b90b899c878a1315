"""The turn clock, rule by rule, at the ward's default times."""

from contextlib import closing

import pytest

from smartbed_service.actions import admissions, alert_answers, charting, pausing, plans
from smartbed_service.care.records import ChartKind, Patient, PauseReason, Plan
from tests.service.care.scenes import HOUR, MIN, START, Scene

TURNED = ChartKind.TURNED


class TestConfirming:
    def test_a_posture_is_confirmed_at_80_percent_and_dates_from_its_start(self, scene):
        scene.lie("supine", 100)
        scene.lie("left", 47)
        assert scene.state().posture == "supine"
        scene.lie("left", 1)
        assert (scene.state().posture, scene.state().posture_since) == ("left", START + 100)
        assert scene.episodes() == [("supine", 0, 100), ("left", 100, None)]

    def test_misread_frames_do_not_stop_a_turn_from_counting(self, scene):
        scene.lie("supine", 100)
        for _ in range(6):
            scene.lie("left", 9)
            scene.lie("supine", 1)
        assert scene.episodes() == [("supine", 0, 100), ("left", 100, None)]

    def test_fidgets_change_nothing(self, scene):
        scene.lie("supine", 100)
        for fidget in ("left", "empty", "unknown", "right") * 3:
            scene.lie(fidget, 45)
            scene.lie("supine", 20)
        assert scene.episodes() == [("supine", 0, None)]
        assert scene.due() == 2 * HOUR

    @pytest.mark.parametrize("garbage", ["unknown", "empty", "left"])
    def test_two_bad_frames_make_no_episode_however_short_the_window(self, tmp_path, garbage):
        with closing(Scene(f"sqlite:///{tmp_path / 'db'}", confirm_after="1s")) as scene:
            for _ in range(20):
                scene.lie(garbage, 2)
                scene.lie("supine", 3)
            assert scene.episodes() == [("supine", 0, None)]

    @pytest.mark.parametrize("every_s", [0.05, 5])
    def test_fast_and_slow_mats_confirm_alike(self, scene, every_s):
        scene.lie("supine", 60, every_s)
        scene.lie("right", 50, every_s)
        assert scene.episodes() == [("supine", 0, 60), ("right", 60, None)]

    def test_a_patient_who_never_settles_is_unobserved_not_fine(self, scene):
        scene.lie("left", 100)
        for _ in range(10):
            scene.lie("supine", 20)
            scene.lie("right", 20)
        assert scene.episodes() == [("left", 0, 100), ("unreadable", 100, None)]
        assert scene.due() == 2 * HOUR

    @pytest.mark.parametrize(("roll_deg", "shallow"), [(2, False), (11, True), (-11, True)])
    def test_a_tilt_under_15_degrees_is_shown_as_too_shallow(self, scene, roll_deg, shallow):
        scene.lie("supine", 100)
        scene.lie("supine", 100, roll_deg=roll_deg)
        assert (scene.state().shallow_tilt, scene.due()) == (shallow, 2 * HOUR)


class TestSurfaces:
    def test_sitting_and_the_edge_load_the_back(self, scene):
        for posture in ("supine", "sitting", "edge"):
            scene.lie(posture, 30 * MIN)
        assert scene.due() == 2 * HOUR
        assert scene.handover().totals.sensed_turns == 0

    @pytest.mark.parametrize(("off_s", "due"), [(895, 2 * HOUR + 895), (900, 3 * HOUR + 900)])
    def test_only_15_minutes_off_a_surface_clear_its_clock(self, scene, off_s, due):
        scene.lie("supine", HOUR)
        scene.lie("prone", off_s)
        scene.lie("supine", 100)
        assert scene.due() == due

    def test_relief_adds_up_over_other_surfaces_but_not_across_a_gap(self, scene):
        scene.lie("supine", HOUR)
        scene.lie("left", 10 * MIN)
        scene.lie("right", 10 * MIN)
        assert set(scene.state().surfaces) == {"left", "right"}
        scene.wait(MIN)
        scene.lie("right", 10 * MIN)
        assert set(scene.state().surfaces) == {"left", "right"}

    def test_the_next_side_is_the_most_rested_that_the_plan_allows(self, scene):
        stay = scene.admit()
        scene.lie("left", HOUR)
        scene.lie("supine", HOUR)
        assert scene.state().turn_to == "right"
        scene.do(plans.change_plan, stay.id, Plan(wounds=("right_hip",)))
        assert scene.state().turn_to == "left"
        scene.do(plans.change_plan, stay.id, Plan(forbidden=("left", "right")))
        assert scene.state().turn_to is None


class TestProlongedPosture:
    def test_it_is_cued_then_low_then_medium_then_escalated(self, scene):
        scene.lie("supine", 104 * MIN)
        assert scene.state().turn_state == "ok"
        scene.lie("supine", 10 * MIN)
        assert (scene.state().turn_state, scene.open()) == ("due_soon", {})
        scene.lie("supine", HOUR)
        scene.lie("left", 48)
        (alert,) = scene.alerts("prolonged_posture")
        assert (alert.priority, alert.detail) == ("medium", "On the back for longer than 2 h.")
        assert scene.changes(alert) == [
            ("raised", 120 * MIN),
            ("priority_changed", 135 * MIN),
            ("escalated", 150 * MIN),
            ("resolved", 174 * MIN + 48),
        ]

    def test_a_return_before_relief_reopens_it_at_its_priority(self, scene):
        scene.lie("supine", 140 * MIN)
        alert = scene.open()["prolonged_posture"]
        scene.lie("left", 10 * MIN)
        assert scene.open() == {}
        scene.lie("supine", 48)
        again = scene.open()["prolonged_posture"]
        assert (again.id, again.priority, again.state) == (alert.id, "medium", "active")

    def test_after_relief_the_next_is_a_new_one(self, scene):
        scene.lie("supine", 140 * MIN)
        scene.lie("left", 20 * MIN)
        scene.lie("supine", 121 * MIN)
        assert [a.priority for a in scene.alerts("prolonged_posture")] == ["medium", "low"]

    @pytest.mark.parametrize(("kept_min", "due_min"), [(5, 120), (20, 175)])
    def test_a_longer_interval_that_is_put_straight_back_allowed_nothing(
        self, scene, kept_min, due_min
    ):
        stay = scene.admit()
        scene.lie("supine", 155 * MIN)
        alert = scene.open()["prolonged_posture"]
        scene.do(plans.change_plan, stay.id, Plan(4 * HOUR))
        scene.lie("supine", kept_min * MIN)
        scene.do(plans.change_plan, stay.id, Plan())
        scene.lie("supine", 5 * MIN)
        again = scene.open()["prolonged_posture"]
        assert scene.due() == due_min * MIN
        is_same = again.id == alert.id and again.priority == "medium" and bool(again.escalated_at)
        assert is_same == (kept_min == 5)
        assert scene.handover().totals.within_plan_s == (120 + kept_min) * MIN

    def test_the_plan_sets_the_interval_and_a_change_resets_no_clock(self, scene):
        stay = scene.admit(turn_every_s=4 * HOUR)
        scene.lie("supine", 3 * HOUR)
        assert (scene.due(), scene.open()) == (4 * HOUR, {})
        scene.do(plans.change_plan, stay.id, Plan())
        assert (scene.due(), scene.open()["prolonged_posture"].priority) == (3 * HOUR, "low")
        scene.do(plans.change_plan, stay.id, Plan(turn_every_s=6 * HOUR))
        assert (scene.due(), scene.open()) == (6 * HOUR, {})
        scene.lie("supine", 3 * HOUR)
        assert scene.open()["prolonged_posture"].priority == "low"


class TestStaffResetNoClock:
    def test_an_acknowledgement_silences_for_15_minutes(self, scene):
        scene.lie("supine", 125 * MIN)
        alert = scene.do(alert_answers.acknowledge, scene.open()["prolonged_posture"].id)
        scene.lie("supine", 14 * MIN)
        assert scene.open()["prolonged_posture"].state == "acknowledged"
        scene.lie("supine", 5 * MIN)
        assert (scene.open()["prolonged_posture"].state, scene.due()) == ("active", 2 * HOUR)
        assert scene.changes(alert)[1:] == [
            ("acknowledged", 125 * MIN),
            ("priority_changed", 135 * MIN),
            ("silence_over", 140 * MIN),
        ]

    def test_a_charted_turn_that_the_mat_did_not_see_is_shown_as_such(self, scene):
        stay = scene.admit()
        scene.lie("supine", HOUR)
        scene.do(charting.chart, stay.id, TURNED, posture="left")
        scene.lie("supine", 30 * MIN)
        assert scene.due() == 2 * HOUR
        scene.lie("left", 5 * MIN)
        scene.do(charting.chart, stay.id, TURNED)
        assert [event.sensed for event in scene.handover().charted] == ["not_seen", "seen"]

    def test_charted_turns_stand_in_while_the_mat_cannot_see(self, scene):
        stay = scene.admit()
        scene.lie("supine", HOUR)
        scene.wait(70 * MIN)
        assert "prolonged_posture" in scene.open()
        for posture in ("left", "supine", None, None):
            scene.do(charting.chart, stay.id, TURNED, posture=posture)
            assert (scene.due(), list(scene.open())) == (scene.t + 2 * HOUR, ["no_signal"])
            scene.wait(HOUR)
        assert {event.sensed for event in scene.handover().charted} == {"unobserved"}

    def test_striking_out_a_stand_in_puts_the_clock_back(self, scene):
        stay = scene.admit()
        scene.lie("supine", HOUR)
        scene.wait(30 * MIN)
        turn = scene.do(charting.chart, stay.id, TURNED, posture="left")
        scene.restart(10 * MIN)
        scene.do(charting.correct, turn.id, None, note="Wrong bed")
        assert scene.due() == 2 * HOUR

    def test_a_stand_in_that_the_mat_then_contradicts_relieves_nothing(self, scene):
        stay = scene.admit()
        scene.lie("supine", HOUR)
        scene.wait(10 * MIN)
        scene.do(charting.chart, stay.id, TURNED, posture="left")
        scene.wait(30 * MIN)
        scene.lie("supine", MIN)
        assert scene.due() == 2 * HOUR


GAPS = {
    "no signal": lambda scene, seconds: scene.wait(seconds),
    "unknown": lambda scene, seconds: scene.lie("unknown", seconds),
    "restart": lambda scene, seconds: scene.restart(seconds),
}


@pytest.mark.parametrize("gap", GAPS.values(), ids=GAPS)
class TestGaps:
    def test_the_clock_runs_on_and_the_time_is_unobserved(self, scene, gap):
        scene.lie("supine", HOUR)
        gap(scene, 30 * MIN)
        scene.lie("supine", 31 * MIN)
        assert (scene.due(), scene.state().posture_since) == (2 * HOUR, START)
        assert "prolonged_posture" in scene.open()
        totals = scene.handover().totals
        assert (totals.unobserved_s, totals.within_plan_s, totals.overdue_s) == (1800, 5400, 60)

    def test_nothing_is_relieved(self, scene, gap):
        scene.lie("supine", HOUR)
        scene.lie("left", 10 * MIN)
        gap(scene, HOUR)
        scene.lie("left", 10 * MIN)
        assert scene.state().surfaces["back"].loaded_s == HOUR

    def test_the_gap_is_charged_to_the_posture_that_follows_too(self, scene, gap):
        scene.lie("supine", HOUR)
        gap(scene, 30 * MIN)
        scene.lie("right", MIN)
        assert 3 * HOUR - MIN <= scene.due() <= 3 * HOUR
        assert scene.state().surfaces["back"].loaded_s == 90 * MIN


class TestArriving:
    def test_an_unreadable_body_has_a_clock_that_carries_into_its_first_posture(self, scene):
        scene.lie("empty", 10 * MIN)
        scene.lie("unknown", 3)
        assert scene.due() == 130 * MIN
        scene.lie("unknown", 125 * MIN)
        alert = scene.open()["prolonged_posture"]
        scene.lie("left", MIN)
        assert (scene.due(), scene.open()["prolonged_posture"].id) == (130 * MIN, alert.id)

    def test_so_has_a_restless_one(self, scene):
        for posture in ("left", "supine", "right") * 4:
            scene.lie(posture, 15)
        assert (scene.state().posture, scene.due()) == ("unknown", 2 * HOUR)
        scene.lie("prone", MIN)
        assert (scene.state().posture, scene.due()) == ("prone", 2 * HOUR)

    def test_leaning_on_an_empty_bed_leaves_no_trace(self, scene):
        scene.lie("empty", 5 * MIN)
        scene.lie("edge", 20)
        scene.lie("empty", MIN)
        assert (scene.episodes(), scene.due()) == ([("empty", 0, None)], None)
        assert not scene.state().occupied

    def test_an_admitted_patient_has_a_clock_even_on_a_dead_mat(self, scene):
        scene.wait(HOUR)
        scene.admit()
        scene.wait(2 * HOUR)
        assert set(scene.open()) == {"prolonged_posture", "no_signal"}


class TestEmpty:
    def test_it_has_no_clock_and_relieves_every_surface(self, scene):
        scene.lie("supine", 130 * MIN)
        scene.get_up(20 * MIN)
        state = scene.state()
        assert (state.turn_due_at, state.surfaces, state.sites, state.alerts) == (None, {}, {}, ())

    def test_with_nobody_there_the_only_alerts_are_technical(self, scene):
        scene.lie("empty", 10 * MIN)
        scene.wait(5 * HOUR)
        assert (list(scene.open("a")), list(scene.open("b"))) == (["no_signal"], ["no_signal"])
        scene.lie("supine", MIN)
        assert scene.due() == 7 * HOUR + 10 * MIN

    @pytest.mark.parametrize(("posture", "due_min"), [("left", 150), ("supine", 120)])
    def test_a_chair_comes_due_after_an_hour_or_with_the_back(self, scene, posture, due_min):
        stay = scene.admit()
        scene.lie(posture, 90 * MIN)
        scene.do(pausing.pause, stay.id, PauseReason.IN_CHAIR, duration_s=2 * HOUR)
        scene.lie("empty", 65 * MIN)
        assert scene.open()["prolonged_posture"].raised_at == START + due_min * MIN
        assert scene.state().sites["sacrum"].loaded

    def test_a_chair_outlasts_its_pause_until_the_patient_is_back_in_bed(self, scene):
        stay = scene.admit()
        scene.lie("left", 10 * MIN)
        scene.get_up(5 * MIN)
        scene.do(pausing.pause, stay.id, PauseReason.IN_CHAIR)
        scene.lie("empty", 90 * MIN)
        assert scene.state().in_chair
        scene.lie("supine", 5 * MIN)
        assert (scene.state().pause, scene.due()) == (None, 135 * MIN)

    def test_a_chair_that_was_never_sat_in_does_not_load_a_later_absence(self, scene):
        stay = scene.admit()
        scene.do(pausing.pause, stay.id, PauseReason.IN_CHAIR)
        scene.lie("left", 70 * MIN)
        scene.get_up(5 * MIN)
        assert scene.due() is None


def test_an_occupied_bed_with_nobody_admitted_is_monitored_and_named_later(scene):
    scene.lie("supine", 121 * MIN)
    alert, stay = scene.open()["prolonged_posture"], scene.state().stay
    assert stay.patient is None
    scene.do(admissions.name_stay, stay.id, Patient("Simulated patient 1"))
    state = scene.state()
    assert (state.stay.id, state.stay.patient.name) == (stay.id, "Simulated patient 1")
    assert (scene.due(), state.alerts) == (2 * HOUR, (alert,))
