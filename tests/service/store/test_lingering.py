"""A patient who is transferred early stays on the old bed's mat until they leave it."""

from contextlib import suppress
from functools import partial
from itertools import pairwise
from random import Random

import pytest

from smartbed_service.actions import (
    admissions,
    alert_answers,
    charting,
    corrections,
    identifying,
    mats,
    pausing,
    plans,
)
from smartbed_service.actions.reporting import exports, reports
from smartbed_service.care.errors import ConflictError, InvalidError
from smartbed_service.care.records import ChartKind, Patient, PauseReason, Plan
from smartbed_service.store import alerts, history, moves, poses, registry
from tests.service.care.scenes import HOUR, MIN, START, observation
from tests.service.store.test_corrected_shifts import delete_every_cache

on_both = pytest.mark.parametrize("scene", ["sqlite", "postgresql"], indirect=True)


@pytest.fixture
def stay(scene):
    """Overdue on the back in bed a, and in bed b on paper for the last five minutes."""
    stay = scene.admit(forbidden=("left",))
    scene.lie("supine", 125 * MIN, 20, b="empty")
    scene.do(admissions.transfer, stay.id, "b")
    scene.lie("supine", 5 * MIN, 20, b="empty")
    return stay


def move(scene, posture="supine"):
    scene.get_up(2 * MIN, b="empty")
    scene.lie("empty", 3 * MIN, b=posture)


def overdue_alerts(scene):
    found = scene.read(alerts.alerts, kind="prolonged_posture").items
    return [[change for change, _ in scene.changes(alert)] for alert in found]


def test_both_beds_say_where_the_patient_is(scene, stay):
    old, new = scene.state("a"), scene.state("b")
    assert (new.stay.id, new.still_in, new.gap, new.observed) == (stay.id, "a", "awaited", False)
    assert (old.not_moved.id, old.posture, old.observed) == (stay.id, "supine", True)
    assert (old.turn_due_at, old.turn_state) == (new.turn_due_at, "overdue")
    move(scene)
    assert (scene.state("b").still_in, scene.state("b").observed) == (None, True)


@on_both
def test_a_turn_that_nobody_charts_ends_the_alert_and_is_in_their_history(scene, stay):
    turned_at = scene.t
    scene.lie("right", 20 * MIN, 20, b="empty")
    assert (scene.kinds("b"), scene.due("b")) == (set(), turned_at + 2 * HOUR)
    assert scene.episodes("b")[-1] == ("right", turned_at, None)
    kept = scene.read(poses.poses, stay.id, start=START + turned_at + 1).items
    assert {each.pose.posture for each in kept} == {"right"}
    sites = scene.read(exports.sites_of_stay, scene.settings, stay.id, end=START + scene.t).items
    assert ("right_hip", "loaded") in {(each.site, each.state) for each in sites}


def test_the_old_bed_has_no_history_of_that_body(scene, stay):
    nameless = scene.state().stay.id
    scene.lie("right", 20 * MIN, 20, b="empty")
    move(scene, "right")
    assert [posture for posture, _, _ in scene.episodes()] == ["empty"]
    assert {each.pose.posture for each in scene.read(poses.poses, nameless).items} <= {"empty"}
    counted = scene.read(exports.occupied, ["a", "b"], START, START + scene.t)
    assert {each.stay_id for each in counted} == {stay.id}


def test_it_gives_the_clocks_and_totals_of_a_transfer_at_the_right_time(scene, stay):
    scene.lie("right", 20 * MIN, 20, b="empty")
    left_at = scene.t + 5
    move(scene, "right")

    def outcome():
        report = scene.read(reports.handover, scene.settings, stay.id, end=START + scene.t)
        return scene.due("b"), scene.state("b").surfaces, scene.state("b").sites, report.totals

    early = outcome()
    transfer = scene.read(history.stay_moves, stay.id)[-1]
    scene.do(corrections.correct_move, transfer.id, time=START + left_at)
    assert outcome() == early


@on_both
def test_deleting_every_cache_changes_nothing(scene, stay):
    scene.lie("right", 20 * MIN, 20, b="empty")
    for _ in ("while they linger", "and after"):
        before = [(scene.episodes(bed), scene.due(bed)) for bed in "ab"]
        delete_every_cache(scene)
        scene.restart()
        assert [(scene.episodes(bed), scene.due(bed)) for bed in "ab"] == before
        move(scene)


class TestSomebodyElseInTheNewBed:
    @pytest.mark.parametrize("posture", ["supine", "right"])
    def test_ends_no_alert_and_is_asked_about(self, scene, stay, posture):
        scene.lie("supine", 3 * MIN, b=posture)
        assert (scene.due("b"), scene.state().not_moved.id) == (2 * HOUR, stay.id)
        assert scene.open("b")["patient_away"].detail.startswith("Somebody else seems to lie")
        scene.get_up(2 * MIN, b=posture)
        assert scene.kinds("b") == {"prolonged_posture", "patient_away"}
        assert (scene.state("b").gap, len(overdue_alerts(scene))) == ("awaited", 1)

    def test_is_no_longer_asked_about_once_they_go(self, scene, stay):
        scene.lie("supine", 3 * MIN, b="right")
        scene.lie("supine", 3 * MIN, b="empty")
        assert scene.kinds("b") == {"prolonged_posture"}

    def test_is_still_not_the_patient_after_a_short_stop(self, scene, stay):
        scene.lie("supine", 3 * MIN, b="right")
        scene.restart(after_s=2 * MIN)
        scene.lie("supine", 10 * MIN, b="right")
        assert (scene.state("b").still_in, scene.due("b")) == ("a", 2 * HOUR)
        assert "resolved" not in overdue_alerts(scene)[0]

    def test_is_the_patient_if_staff_say_so(self, scene, stay):
        scene.lie("supine", 3 * MIN, b="right")
        scene.do(identifying.claim_body, "b")
        assert (scene.state("b").posture, scene.kinds("b")) == ("right", set())
        assert (scene.state().not_moved, scene.state().occupied) == (None, True)


class TestALoadThatGoesFromTheOldBed:
    def test_is_asked_about_if_the_patient_does_not_come(self, scene, stay):
        scene.lie("empty", 4 * MIN, b="empty")
        assert scene.kinds("b") == {"prolonged_posture"}
        scene.lie("empty", 2 * MIN, b="empty")
        assert "went from bed a" in scene.open("b")["load_vanished"].detail
        scene.lie("empty", 30 * MIN, 20, b="empty")
        assert scene.kinds("b") == {"prolonged_posture", "load_vanished"}
        scene.lie("empty", 2 * MIN, b="supine")
        assert scene.kinds("b") == {"prolonged_posture"}

    def test_is_not_if_they_got_up(self, scene, stay):
        scene.get_up(10 * MIN, b="empty")
        assert scene.kinds("b") == {"prolonged_posture"}

    def test_is_not_if_staff_have_them_off_the_ward(self, scene, stay):
        scene.do(pausing.pause, stay.id, PauseReason.OFF_WARD)
        scene.lie("empty", 10 * MIN, b="empty")
        assert "load_vanished" not in scene.kinds("b")

    def test_is_asked_about_though_the_new_beds_last_patient_was_a_fall_risk(self, scene):
        one, other = scene.admit(), scene.admit("b", "Simulated patient 2", fall_risk=True)
        scene.lie("supine", 2 * HOUR, 20, b="right")
        scene.do(admissions.transfer, one.id, "b", swap=True, swap_with=other.id)
        scene.lie("supine", 5 * MIN, 20, b="right")
        scene.lie("empty", 10 * MIN, 20)
        assert "went from bed a" in scene.open("b")["load_vanished"].detail

    def test_makes_one_page_for_a_fall_risk(self, scene, stay):
        scene.do(plans.change_plan, stay.id, Plan(fall_risk=True))
        scene.lie("empty", 10 * MIN, b="empty")
        assert (scene.kinds("a"), scene.kinds("b")) == ({"bed_exit"}, {"prolonged_posture"})


class TestAnExitFromTheOldBed:
    @pytest.fixture
    def alert(self, scene, stay):
        scene.do(plans.change_plan, stay.id, Plan(fall_risk=True))
        scene.get_up(2 * MIN, b="empty")
        return scene.open("a")["bed_exit"]

    def test_sounds_there_and_is_in_their_record(self, scene, stay, alert):
        assert (alert.stay_id, scene.state().not_moved.id) == (stay.id, stay.id)
        assert scene.alerts("bed_exit") == [alert]
        scene.lie("empty", 3 * MIN, b="supine")
        assert (scene.open("a")["bed_exit"].id, scene.kinds("b")) == (
            alert.id,
            {"prolonged_posture"},
        )
        assert alert.id in [each.id for each in scene.handover("b").alerts]

    def test_does_not_come_again_once_it_is_resolved(self, scene, alert):
        scene.do(alert_answers.resolve, alert.id)
        scene.restart()
        scene.lie("empty", 2 * MIN, b="empty")
        assert [each.id for each in scene.read(alerts.alerts, kind="bed_exit").items] == [alert.id]

    def test_nor_beside_a_later_exit_from_the_new_bed(self, scene, alert):
        scene.do(alert_answers.resolve, alert.id)
        scene.lie("empty", 10 * MIN, b="empty")
        scene.lie("empty", 20, b="supine")
        scene.lie("empty", 2 * MIN, b="empty")
        scene.restart()
        scene.lie("empty", MIN, b="empty")
        assert ("bed_exit" in scene.kinds("b"), "bed_exit" in scene.kinds("a")) == (True, False)


def test_a_first_body_that_a_mended_mat_finds_may_be_from_a_swap_that_is_entered_late(scene):
    one, other = scene.admit(), scene.admit("b", "Simulated patient 2")
    scene.lie("supine", 2 * HOUR, 20, bed="b")
    scene.get_up(2 * MIN, bed="b")
    scene.lie("right", 20 * MIN, 20, bed="b")
    scene.lie("left", 5 * MIN, 20, b="right")
    scene.do(admissions.transfer, one.id, "b", swap=True, swap_with=other.id)
    scene.lie("left", 5 * MIN, 20, b="right")
    assert (scene.state("a").still_in, scene.state("b").still_in) == (None, None)


def test_a_discharge_keeps_watch_on_a_silent_mat_that_they_may_be_back_on_from_a_chair(scene):
    stay = scene.admit()
    scene.lie("supine", 10 * MIN, 20)
    scene.get_up(2 * MIN)
    scene.do(pausing.pause, stay.id, PauseReason.IN_CHAIR, duration_s=30 * MIN)
    scene.lie("empty", 5 * MIN, 20)
    scene.wait(3 * HOUR)
    scene.do(admissions.discharge, stay.id, keep_watching=True)
    scene.wait(MIN)
    assert "prolonged_posture" in scene.kinds()


@pytest.mark.parametrize("is_swap", [True, False], ids=["swap", "one takes the other's bed"])
class TestTwoPatientsWhoHaveNotMoved:
    @pytest.fixture
    def stays(self, scene, is_swap):
        """The first lies on the back in bed a, and the second on the left in b."""
        one = scene.admit(fall_risk=True, forbidden=("left",))
        other = scene.admit("b", "Simulated patient 2")
        scene.lie("supine", HOUR, 20, b="left")
        scene.do(admissions.transfer, one.id, "b" if is_swap else "c", swap=is_swap)
        if not is_swap:
            scene.do(admissions.transfer, other.id, "a")
        return one, other

    def alerts(self, scene):
        found = (each for bed in "abc" for each in scene.state(bed).alerts)
        return [(a.kind, a.stay_id) for a in found if not a.kind.technical]

    def test_each_keeps_their_own_turns_and_alerts(self, scene, stays):
        one, other = stays
        scene.lie("left", 2 * MIN, b="left")
        assert self.alerts(scene) == [("restricted_posture", one.id)]
        assert [scene.episodes(stay_id=each.id)[-1][:2] for each in stays] == [("left", HOUR)] * 2
        assert (scene.state().stay.id, scene.state().still_in) == (other.id, "b")
        kept = scene.read(poses.poses, one.id, start=START + HOUR + 1).items
        assert {each.pose.posture for each in kept} == {"left"}

    def test_an_exit_is_of_the_one_who_got_up_whatever_the_others_pause(self, scene, stays):
        one, other = stays
        scene.do(pausing.pause, other.id, PauseReason.PROCEDURE)
        scene.get_up(2 * MIN, b="left")
        assert self.alerts(scene) == [("bed_exit", one.id)]
        assert scene.open("a")["bed_exit"].state == "active"

    def test_one_who_gets_up_and_returns_is_still_watched(self, scene, stays):
        scene.get_up(2 * MIN, b="left")
        scene.lie("left", 2 * MIN, b="left")
        scene.do(alert_answers.resolve, scene.open("a")["bed_exit"].id)
        assert "forbidden" in scene.open("a")["patient_away"].detail
        scene.get_up(10, b="left")
        assert ("bed_exit", stays[0].id) in self.alerts(scene)

    def test_a_discharge_alerts_where_they_lie_and_leaves_no_clock_elsewhere(self, scene, stays):
        paper_bed = scene.do(admissions.discharge, stays[0].id, keep_watching=True).bed
        scene.lie("supine", 2 * MIN, b="left")
        asked = scene.open("a")["patient_away"]
        assert ("were discharged" in asked.detail, asked.priority) == (True, "low")
        assert (scene.state(paper_bed).clocks_kept, scene.kinds("b")) == (False, set())
        scene.lie("supine", HOUR, 20, b="right")
        due = scene.open("a")["patient_away"]
        assert (due.id, due.priority, "a turn is due" in due.detail) == (asked.id, "medium", True)
        assert "prolonged_posture" not in scene.kinds(paper_bed)
        scene.get_up(10, b="right")
        assert "not this bed's patient" in scene.open("a")["bed_exit"].detail

    @pytest.mark.parametrize("freed_by", ["undoing the move", "a transfer", "a discharge"])
    def test_one_who_was_discharged_has_their_clocks_once_that_bed_is_free(
        self, scene, stays, freed_by
    ):
        one, other = stays
        scene.lie("supine", 2 * MIN, b="left")
        scene.do(admissions.discharge, one.id, keep_watching=True)
        scene.lie("supine", 10 * MIN, b="left")
        if freed_by == "undoing the move":
            scene.do(corrections.cancel_transfer, other.id)
        elif freed_by == "a transfer":
            scene.do(admissions.transfer, other.id, "c")
        else:
            scene.do(admissions.discharge, other.id, keep_watching=True)
        scene.lie("supine", 2 * MIN, b="left")
        bed = scene.state()
        assert (bed.stay.patient, bed.posture, bed.observed) == (None, "supine", True)
        assert (scene.due(), bed.stay.plan.forbidden) == (2 * HOUR, ("left",))
        assert scene.state("b").posture == "left"

    def test_an_undone_discharge_leaves_no_clock_behind(self, scene, stays, is_swap):
        one, other = stays
        scene.do(plans.change_plan, one.id, Plan(MIN))
        scene.do(admissions.discharge, one.id, keep_watching=True)
        scene.lie("supine", 2 * MIN, b="left")
        scene.do(admissions.discharge, other.id, keep_watching=True)
        scene.lie("supine", 2 * MIN, b="left")
        scene.do(corrections.reopen, one.id, "c")
        scene.lie("supine", 2 * MIN, b="left")
        assert self.alerts(scene) == [("prolonged_posture", one.id)]
        assert (scene.state("c").still_in, scene.state().clocks_kept) == ("a", False)

    def test_the_ward_where_one_lies_hears_that_they_are_due(self, scene, stays):
        scene.do(lambda act: registry.note_wards(act.db, dict.fromkeys("bc", "West"), act.now))
        scene.do(plans.change_plan, stays[0].id, Plan(turn_every_s=MIN))
        assert "due for a turn" in scene.open("a")["patient_away"].detail
        assert scene.state().not_moved.id == stays[0].id

    def test_one_who_is_no_fall_risk_gets_up_with_no_alarm(self, scene, stays):
        scene.lie("supine", 5, b="edge")
        scene.lie("supine", 2 * MIN, b="empty")
        assert self.alerts(scene) == []


def test_the_next_patients_turn_is_never_to_a_side_forbidden_to_the_one_in_the_bed(scene, stay):
    scene.do(admissions.admit, "a", Patient("Simulated patient 2"), same_body=False)
    scene.lie("supine", 2 * MIN, b="empty")
    assert (scene.state("b").still_in, scene.state().turn_to) == ("a", "right")


def test_a_swap_that_is_too_quick_to_empty_the_mats_is_followed(scene):
    one, _ = scene.admit(), scene.admit("b", "Simulated patient 2")
    scene.lie("supine", HOUR, 20, b="left")
    scene.do(admissions.transfer, one.id, "b", swap=True)
    scene.lie("supine", 10 * MIN, b="left")
    scene.lie("left", 3 * MIN, b="supine")
    states = [scene.state(bed) for bed in "ab"]
    assert [(s.posture, s.observed, s.last_turn_at) for s in states] == [
        ("left", True, None),
        ("supine", True, None),
    ]


def test_a_swap_that_one_mat_may_have_missed_follows_neither_body(scene):
    one, _ = scene.admit(), scene.admit("b", "Simulated patient 2")
    scene.lie("supine", 2 * HOUR, 20, b="left")
    scene.get_up(2 * MIN)
    scene.lie("left", 10 * MIN)
    scene.do(admissions.transfer, one.id, "b", swap=True)
    scene.lie("right", 2 * MIN)
    assert (scene.state("b").still_in, scene.episodes("b")[-1][0]) == (None, "no_signal")


def test_the_ward_where_they_lie_is_alerted_too(scene, stay):
    scene.do(lambda act: registry.note_wards(act.db, {"b": "West"}, act.now))
    scene.do(plans.change_plan, stay.id, Plan(forbidden=("supine",)))
    scene.lie("supine", MIN, b="empty")
    assert scene.kinds("a") == scene.kinds("b") == {"prolonged_posture", "restricted_posture"}
    move(scene)
    assert scene.kinds("a") == set()


def test_that_ward_is_still_alerted_once_the_next_patient_is_admitted(scene, stay):
    scene.do(lambda act: registry.note_wards(act.db, {"b": "West"}, act.now))
    scene.lie("left", 2 * MIN, b="empty")
    scene.do(admissions.admit, "a", Patient("Simulated patient 2"), same_body=False)
    assert "forbidden" in scene.open("a")["patient_away"].detail


def test_a_fall_risk_who_only_sits_on_the_new_bed_and_goes_has_an_alarm(scene, stay):
    scene.do(plans.change_plan, stay.id, Plan(fall_risk=True))
    scene.get_up(2 * MIN, b="empty")
    scene.lie("empty", 3 * MIN, b="edge")
    assert "bed_exit" not in scene.kinds("b")
    scene.lie("empty", 2 * MIN, b="empty")
    assert "bed_exit" in scene.kinds("b")


def test_a_mat_that_is_unplugged_for_the_move_lets_the_patient_go(scene, stay):
    scene.lie("right", 2 * MIN, bed="b")
    assert (scene.state("b").posture, scene.state("b").observed) == ("right", True)


def test_a_silent_mat_keeps_the_patient_only_for_a_moment(scene, stay):
    scene.lie("empty", 4 * MIN, bed="b")
    assert scene.state("b").still_in == "a"
    scene.lie("empty", 2 * MIN, bed="b")
    assert (scene.state("b").still_in, scene.state("b").gap) == (None, "awaited")


def test_a_second_transfer_leaves_them_on_the_same_mat(scene, stay):
    scene.do(admissions.transfer, stay.id, "c")
    scene.lie("left", 2 * MIN, b="supine")
    assert (scene.state("c").still_in, scene.kinds("c")) == ("a", {"restricted_posture"})
    assert (scene.kinds("a"), scene.state("b").occupied) == (set(), True)


def test_the_mat_can_follow_them_to_the_new_bed(scene, stay):
    scene.do(mats.place_mat, "b", "a")
    scene.lie("supine", 2 * MIN)
    assert (scene.state("b").observed, scene.due("b")) == (True, 2 * HOUR)


def test_an_admission_of_that_body_takes_back_what_the_mat_gave_them(scene, stay):
    scene.lie("right", 20 * MIN, 20, b="empty")
    scene.do(admissions.admit, "a", Patient("Simulated patient 2"), same_body=True)
    assert (scene.episodes("b")[-1], scene.due("b")) == (("awaited", 7500, None), 2 * HOUR)
    assert [posture for posture, _, _ in scene.episodes()] == ["supine", "right"]


def test_an_admission_that_does_not_claim_the_body_leaves_it_theirs(scene, stay):
    scene.do(plans.change_plan, stay.id, Plan(fall_risk=True))
    scene.admit(name="Simulated patient 2")
    scene.lie("right", 2 * MIN, b="empty")
    assert (scene.episodes("b")[-1][0], scene.episodes()[-1][0]) == ("right", "awaited")
    scene.get_up(2 * MIN, b="empty")
    assert scene.open()["bed_exit"].stay_id == stay.id
    scene.lie("left", 2 * MIN, b="empty")
    assert (scene.state().posture, scene.state().observed) == ("left", True)


def test_a_newcomer_in_the_old_bed_has_a_clock_of_its_own(scene, stay):
    scene.do(plans.change_plan, stay.id, Plan(turn_every_s=HOUR))
    scene.get_up(3 * MIN, b="empty")
    came_at = scene.t
    scene.lie("supine", 2 * MIN, b="empty")
    assert (scene.due(), scene.due("b")) == (came_at + 2 * HOUR, 2 * HOUR)


def test_a_body_that_may_be_theirs_is_not_to_be_turned_to_their_forbidden_side(scene, stay):
    scene.get_up(3 * MIN, b="empty")
    scene.lie("supine", 2 * MIN, b="empty")
    assert (scene.state().turn_to, scene.state().plan_in_force.forbidden) == ("right", ("left",))


def test_a_transfer_back_gives_one_who_returned_what_was_charted_there(scene, stay):
    scene.get_up(3 * MIN, b="empty")
    scene.lie("supine", 2 * MIN, b="empty")
    scene.do(charting.chart, scene.state().stay.id, ChartKind.REFUSED)
    scene.do(admissions.transfer, stay.id, "a")
    assert [entry.kind for entry in scene.handover().charted] == ["refused"]


def test_a_discharge_leaves_their_clocks_where_they_lie_and_can_be_undone(scene, stay):
    scene.do(admissions.discharge, stay.id, keep_watching=True)
    scene.lie("supine", 2 * MIN, b="empty")
    assert (scene.kinds("a"), scene.kinds("b")) == ({"prolonged_posture"}, set())
    assert (scene.due(), scene.state().leftover) == (2 * HOUR, True)
    scene.do(corrections.reopen, stay.id)
    scene.lie("supine", 2 * MIN, b="empty")
    assert (scene.kinds("a"), scene.kinds("b")) == (set(), {"prolonged_posture"})
    assert (scene.state("b").still_in, scene.state().leftover) == ("a", True)
    scene.lie("left", 2 * MIN, b="empty")
    assert (scene.kinds("a"), scene.kinds("b")) == (set(), {"restricted_posture"})
    assert scene.state().stay.plan == Plan()


def test_an_undone_discharge_takes_their_clocks_from_a_stranger_in_the_new_bed(scene, stay):
    scene.lie("supine", 3 * MIN, b="right")
    scene.do(admissions.discharge, stay.id, keep_watching=True)
    assert [scene.state(bed).clocks_kept for bed in "ab"] == [True, True]
    scene.do(corrections.reopen, stay.id, "c")
    scene.lie("supine", 2 * MIN, b="right")
    assert [scene.state(bed).clocks_kept for bed in "ab"] == [False, False]
    assert (scene.kinds("a"), scene.kinds("b")) == (set(), set())


def test_a_body_that_lately_replaced_them_is_not_followed(scene):
    stay = scene.admit()
    scene.lie("supine", HOUR, 20, b="empty")
    scene.get_up(2 * MIN, b="empty")
    scene.lie("left", 2 * MIN, b="empty")
    scene.do(admissions.transfer, stay.id, "b")
    scene.lie("left", 3 * MIN, b="right")
    assert (scene.state("b").posture, scene.state().not_moved) == ("right", None)


def random_step(scene, random, lying, stays):
    """Each mat may change, time passes, and staff may enter any move."""
    for mat in random.sample("abc", random.randint(0, 2)):
        lying[mat] = random.choice(["supine", "left", "edge", "empty", "empty", "unknown", None])
    frames = []
    for _ in range(random.choice([0, 0, 2, 8, 30, 90])):
        scene.t += 5
        sending = ((mat, posture) for mat, posture in lying.items() if posture)
        frames += [observation(how, START + scene.t, mat, interval_s=5) for mat, how in sending]
    scene.past.observe(frames)
    stay_id, bed = random.choice(stays), random.choice("abc")
    time = random.choice([None, None, START + scene.t - random.randint(1, 600)])
    same_body = random.choice([None, None, None, True, False])
    last_move = scene.read(history.stay_moves, stay_id)[-1].id
    transfer = partial(admissions.transfer, stay_id=stay_id, to_bed=bed, time=time)
    actions = [
        *[partial(transfer, same_body=same_body)] * 6,
        partial(transfer, swap=True),
        partial(transfer, with_mat=True),
        partial(admissions.discharge, stay_id=stay_id, time=time, keep_watching=True),
        partial(corrections.reopen, stay_id=stay_id),
        partial(corrections.correct_move, move_id=last_move, time=time, same_body=same_body),
        partial(corrections.cancel_transfer, stay_id=stay_id),
        partial(identifying.claim_body, bed=bed),
        partial(mats.place_mat, bed=bed, mat=random.choice("abc")),
    ]
    if random.random() < 0.5:
        with suppress(ConflictError, InvalidError):
            scene.do(random.choice(actions))


@pytest.mark.parametrize("seed", range(8))
def test_random_moves_give_a_mat_to_one_stay_and_need_no_cache(scene, seed):
    random, lying = Random(seed), {"a": "supine", "b": "empty", "c": "empty"}
    stays = [
        scene.admit().id,
        *(scene.admit("c", "Simulated patient 2").id for _ in range(seed % 2)),
    ]
    scene.lie("supine", 10 * MIN, b="empty")
    for _ in range(15):
        random_step(scene, random, lying, stays)
        lain_on = scene.read(moves.segments_on, dict.fromkeys("abc", START))
        owned = sorted((s.mat, s.start, s.end) for s in lain_on if not s.is_lent)
        assert all(one[0] != then[0] or one[2] <= then[1] for one, then in pairwise(owned))
        lent = {(s.mat, s.occupancy.lent_until) for s in lain_on if s.is_lent}
        assert lent <= {(s.mat, s.occupancy.lingers_until) for s in lain_on if s.lingers}

    def answers():
        return [scene.episodes(stay_id=id_) for id_ in stays], [scene.due(bed) for bed in "abc"]

    scene.restart()
    before = answers()
    delete_every_cache(scene)
    scene.restart()
    assert answers() == before
