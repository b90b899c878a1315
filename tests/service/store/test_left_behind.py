"""A patient who has left a bed only on paper, and the plan that a patient leaves in one."""

import pytest
from msgspec.structs import replace

from smartbed_service.actions import admissions, charting, corrections, mats, pausing, plans
from smartbed_service.care.records import ChartKind, Patient, PauseReason, Plan, WoundEntry
from smartbed_service.store import alerts, history
from tests.service.care.scenes import HOUR, MIN, START


def beds_of(scene, stay):
    return [place.bed for place in scene.read(history.occupancies, stay.id)]


class TestAfterAnEarlyTransfer:
    @pytest.fixture
    def stay(self, scene):
        stay = scene.admit(forbidden=("left",))
        scene.lie("supine", HOUR, 20, b="empty")
        scene.do(admissions.transfer, stay.id, "b")
        scene.lie("supine", 5 * MIN, 20, b="empty")
        return stay

    @pytest.mark.parametrize("scene", ["sqlite", "postgresql"], indirect=True)
    def test_the_old_bed_names_the_patient_until_they_leave_it(self, scene, stay):
        assert (scene.state().not_moved.id, scene.state().not_moved.bed) == (stay.id, "b")
        scene.get_up(2 * MIN, b="empty")
        scene.lie("empty", 2 * MIN, b="supine")
        scene.wait(0)
        scene.lie("left", 2 * MIN, b="supine")
        assert (scene.state().not_moved, scene.kinds("a")) == (None, set())

    def test_a_forbidden_side_there_alerts(self, scene, stay):
        scene.lie("left", 2 * MIN, b="empty")
        assert (scene.kinds("a"), scene.state().must_turn_now) == (set(), True)
        assert scene.open("b")["restricted_posture"].detail.endswith("still in bed a.")
        scene.do(plans.change_plan, stay.id, Plan())
        assert (scene.kinds("b"), scene.state().must_turn_now) == (set(), False)

    def test_a_side_from_before_it_has_one_alert(self, scene, stay):
        scene.do(plans.change_plan, stay.id, Plan(forbidden=("supine",)))
        assert (scene.kinds("a"), scene.kinds("b")) == (set(), {"restricted_posture"})

    def test_a_fall_risk_that_is_set_afterwards_holds_there(self, scene, stay):
        scene.do(plans.change_plan, stay.id, Plan(fall_risk=True))
        scene.get_up(10, b="empty")
        assert scene.kinds("a") == {"bed_exit"}

    def test_a_turn_that_is_charted_there_is_the_patients(self, scene, stay):
        entry = scene.do(charting.chart, scene.state().stay.id, ChartKind.TURNED, posture="right")
        assert entry.stay_id == stay.id

    def test_an_overdue_turn_has_one_alert_and_shows_in_both_beds(self, scene, stay):
        scene.lie("supine", HOUR, 20, b="empty")
        assert [scene.due(bed) for bed in "ab"] == [2 * HOUR, 2 * HOUR]
        assert ["prolonged_posture" in scene.kinds(bed) for bed in "ab"] == [False, True]

    def test_somebody_who_sits_on_the_new_bed_ends_no_alert(self, scene, stay):
        scene.lie("supine", HOUR, 20, b="empty")
        for posture, seconds in (("unknown", 20), ("edge", 5 * MIN), ("empty", 20 * MIN)):
            scene.lie("supine", seconds, b=posture)
            assert scene.open("b")["prolonged_posture"].raised_at == START + 2 * HOUR
        assert scene.open("b")["prolonged_posture"].detail.endswith("are still in bed a.")
        assert (scene.due("b"), scene.state().not_moved.id) == (2 * HOUR, stay.id)

    def test_a_body_that_comes_later_is_only_perhaps_the_patient(self, scene, stay):
        scene.get_up(3 * MIN, b="empty")
        scene.lie("supine", 2 * MIN, b="empty")
        assert (scene.state().not_moved.id, scene.state().leftover) == (stay.id, False)
        there = scene.state().stay.id
        assert scene.do(charting.chart, there, ChartKind.REFUSED).stay_id == there

    def test_a_short_stop_brings_no_second_alert(self, scene, stay):
        scene.lie("supine", HOUR, 20, b="empty")
        scene.restart(after_s=MIN)
        scene.lie("supine", 2 * MIN, b="empty")
        assert [
            alert.bed for alert in scene.read(alerts.alerts, kind="prolonged_posture").items
        ] == ["b"]
        assert scene.state().not_moved.id == stay.id

    def test_another_mat_on_that_bed_does_not_know_the_patient(self, scene, stay):
        scene.do(mats.place_mat, "a", "c")
        scene.lie("supine", 2 * MIN, bed="c", b="empty")
        there = scene.state().stay.id
        assert scene.do(charting.chart, there, ChartKind.REFUSED).stay_id == there

    @pytest.mark.parametrize("charted_in", "ab")
    @pytest.mark.parametrize("is_made", [False, True])
    def test_a_charted_turn_ends_it_only_if_that_mat_sees_one(
        self, scene, stay, charted_in, is_made
    ):
        scene.lie("supine", HOUR, 20, b="empty")
        scene.lie("right" if is_made else "supine", 2 * MIN, b="empty")
        scene.do(charting.chart, scene.state(charted_in).stay.id, ChartKind.TURNED, posture="right")
        scene.lie("right" if is_made else "supine", 2 * MIN, b="empty")
        assert ("prolonged_posture" in scene.kinds("a") | scene.kinds("b")) != is_made

    @pytest.mark.parametrize("paused_in", "ab")
    def test_a_pause_is_the_patients_and_loses_no_exit(self, scene, stay, paused_in):
        scene.do(plans.change_plan, stay.id, Plan(fall_risk=True))
        there = scene.state(paused_in).stay.id
        assert scene.do(pausing.pause, there, PauseReason.PROCEDURE).stay_id == stay.id
        scene.get_up(3 * MIN, b="empty")
        assert scene.kinds("a") == set()
        scene.do(pausing.resume, there)
        scene.lie("empty", 5, b="empty")
        assert (scene.kinds("a"), scene.state("b").pause) == ({"bed_exit"}, None)

    def test_their_pause_does_not_pass_to_the_next_body(self, scene, stay):
        scene.do(pausing.pause, stay.id, PauseReason.PROCEDURE)
        scene.get_up(3 * MIN, b="empty")
        scene.lie("supine", 2 * MIN, b="empty")
        assert scene.state().pause is None

    def test_their_forbidden_sides_hold_there_until_another_mat_feels_them(self, scene, stay):
        wound = WoundEntry(site="left_hip", stage="stage_2", present_on_admission=False)
        scene.do(charting.chart, stay.id, ChartKind.WOUND, wound=wound)
        assert [each.site for each in scene.state().wounds] == ["left_hip"]
        scene.get_up(3 * MIN, b="empty")
        scene.lie("left", 2 * MIN, b="empty")
        assert (scene.kinds("a"), scene.state().wounds) == ({"restricted_posture"}, ())
        scene.lie("left", 2 * MIN, b="supine")
        scene.wait(0)
        assert scene.kinds("a") == set()

    def test_a_transfer_back_gives_the_patient_all_that_the_mat_saw(self, scene, stay):
        turned_at = scene.t
        scene.lie("right", 20 * MIN, 20, b="empty")
        scene.do(admissions.transfer, stay.id, "a")
        assert (beds_of(scene, stay), scene.state().gap) == (["a"], None)
        assert scene.due() == turned_at + 2 * HOUR

    def test_a_transfer_back_is_a_move_once_the_patient_has_moved(self, scene, stay):
        scene.get_up(2 * MIN, b="empty")
        scene.lie("empty", 10 * MIN, 20, b="supine")
        scene.do(admissions.transfer, stay.id, "a")
        assert beds_of(scene, stay) == ["a", "b", "a"]


def test_a_discharge_that_is_undone_into_another_bed_has_one_overdue_alert(scene):
    stay = scene.admit()
    scene.lie("supine", 125 * MIN, 20, b="empty")
    scene.do(admissions.discharge, stay.id, keep_watching=True)
    scene.lie("supine", 2 * MIN, b="empty")
    scene.do(corrections.reopen, stay.id, "b")
    scene.lie("supine", 2 * MIN, b="empty")
    assert sum("prolonged_posture" in scene.kinds(bed) for bed in "ab") == 1


def test_the_body_in_the_old_bed_is_not_a_patient_who_was_seen_in_the_new_one(scene):
    stay = scene.admit(forbidden=("left",))
    scene.lie("supine", HOUR, 20, b="empty")
    scene.get_up(2 * MIN, b="empty")
    scene.lie("supine", 2 * MIN, b="empty")
    moved_at = START + scene.t
    scene.lie("supine", 5 * MIN, b="supine")
    scene.do(admissions.transfer, stay.id, "b", time=moved_at)
    scene.lie("left", 2 * MIN, b="supine")
    entry = scene.do(charting.chart, scene.state().stay.id, ChartKind.REFUSED)
    assert (scene.state().not_moved, scene.kinds("a")) == (None, set())
    assert entry.stay_id != stay.id


class TestAfterAWrongSwap:
    @pytest.fixture(params=[False, True], ids=["one fall risk", "two"])
    def stays(self, request, scene):
        one = scene.admit(fall_risk=True, forbidden=("right",))
        other = scene.admit("b", "Simulated patient 2", fall_risk=request.param)
        scene.lie("supine", HOUR, 20, b="left")
        scene.do(admissions.transfer, one.id, "b", swap=True)
        scene.lie("supine", 5 * MIN, 20, b="left")
        return one, other

    def exits(self, scene):
        found = {bed: scene.open(bed).get("bed_exit") for bed in "abc"}
        return {bed: alert.stay_id for bed, alert in found.items() if alert}

    def test_a_forbidden_side_alerts_for_its_patient_and_says_where(self, scene, stays):
        scene.lie("right", 2 * MIN, b="left")
        assert scene.kinds("a") == set()
        assert scene.open("b")["restricted_posture"].detail.endswith("still in bed a.")

    @pytest.mark.parametrize("entered_for", [0, 1])
    @pytest.mark.parametrize("is_dated", [False, True])
    def test_swapping_back_undoes_it(self, scene, stays, entered_for, is_dated):
        scene.get_up(2 * MIN, b="left")
        stay, time = stays[entered_for], START + scene.t - 5 if is_dated else None
        scene.do(admissions.transfer, stay.id, stay.bed, swap=True, time=time)
        assert self.exits(scene) == {"a": stays[0].id}
        assert [beds_of(scene, stay) for stay in stays] == [["a"], ["b"]]
        assert (scene.state("b").gap, scene.due("b")) == (None, 2 * HOUR)

    @pytest.mark.parametrize("then", ["swapped back", "moved on", "discharged"])
    def test_an_exit_never_leaves_with_the_patient_who_had_not_come(self, scene, stays, then):
        one, other = stays
        scene.get_up(2 * MIN)  # The other mat falls silent, so it proves nothing.
        if then == "discharged":
            scene.do(admissions.discharge, other.id)
        else:
            is_back = then == "swapped back"
            scene.do(admissions.transfer, other.id, "b" if is_back else "c", swap=is_back)
        assert list(self.exits(scene).values()) == [one.id]


class TestThePlanThatADischargeLeaves:
    @pytest.fixture
    def left(self, scene):
        stay = scene.admit(turn_every_s=4 * HOUR, forbidden=("left",), wounds=("sacrum",))
        scene.lie("supine", 10 * MIN, 20)
        scene.do(admissions.discharge, stay.id, keep_watching=True)
        scene.lie("supine", 10 * MIN, 20)

    def change(self, scene, **fields):
        stay = scene.state().stay
        scene.do(plans.change_plan, stay.id, replace(stay.plan, **fields))

    def exchange_bodies(self, scene):
        scene.get_up(5 * MIN)
        scene.lie("supine", 5 * MIN, 20)

    def test_is_not_the_newcomers(self, scene, left):
        assert scene.state().newcomer.plan == Plan()
        self.change(scene, notes="Of the first")
        self.exchange_bodies(scene)
        assert scene.state().newcomer.plan == Plan()

    def test_its_long_interval_is_not_in_force_for_the_newcomer(self, scene, left):
        self.exchange_bodies(scene)
        assert scene.state().plan_in_force.turn_every_s is None

    def test_but_what_staff_set_for_the_newcomer_is(self, scene, left):
        self.exchange_bodies(scene)
        self.change(scene, fall_risk=True, notes="Of the second")
        own = Plan(fall_risk=True, notes="Of the second")
        assert scene.state().newcomer.plan == own
        assert scene.do(admissions.admit, "a", Patient("Simulated patient 2")).plan == own

    def test_also_if_the_mat_saw_nobody_leave(self, scene, left):
        self.change(scene, fall_risk=True)
        assert scene.state().newcomer.plan == Plan(fall_risk=True)


def test_head_limits_that_are_carried_to_a_patient_never_cross(scene):
    stay = scene.admit(head_most_deg=30)
    scene.do(admissions.discharge, stay.id)
    scene.lie("supine", 2 * MIN)
    scene.do(plans.change_plan, scene.state().stay.id, Plan(head_least_deg=40))
    assert scene.do(corrections.reopen, stay.id).plan == Plan(head_least_deg=40)
