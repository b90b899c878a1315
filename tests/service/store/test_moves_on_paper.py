"""Two patients never leave their mats, whatever staff enter. Each must keep what is theirs."""

from contextlib import suppress
from functools import partial
from random import Random

import pytest
from msgspec.structs import replace

from smartbed_service.actions import (
    admissions,
    alert_answers,
    corrections,
    identifying,
    pausing,
    plans,
    watching,
)
from smartbed_service.care.errors import ConflictError, InvalidError
from smartbed_service.care.records import Patient, PauseReason, Plan
from smartbed_service.store import history
from tests.service.care.scenes import HOUR, MIN, START

FORBIDDEN = {"a": ("left",), "b": ("right",)}
DUE = {"a": 2 * HOUR, "b": 2 * HOUR + 10 * MIN}


@pytest.fixture
def stays(scene):
    """By the bed in which they really lie."""
    one = scene.admit(forbidden=FORBIDDEN["a"], fall_risk=True)
    scene.lie("supine", 10 * MIN, 20, b="empty")
    other = scene.admit("b", "Simulated patient 2", forbidden=FORBIDDEN["b"])
    lie(scene, 10 * MIN)
    return {"a": one.id, "b": other.id}


def lie(scene, seconds, a="supine", b="supine"):
    scene.lie(a, seconds, 20, b=b)


def is_free(scene, bed):
    return not scene.read(history.stay_moves, scene.state(bed).stay.id)


def check(scene, stays):
    for bed, id_ in stays.items():
        stay, there = scene.read(history.recorded_stays, [id_])[id_], scene.state(bed)
        assert stay.plan.forbidden == FORBIDDEN[bed]
        if stay.end is None:
            shown = scene.state(stay.bed)
            assert scene.due(stay.bed) == DUE[bed]
            assert stay.bed == bed or not shown.observed
        elif is_free(scene, bed):
            plan = there.plan_in_force or there.stay.plan
            assert (scene.due(bed), plan.forbidden[:1]) == (DUE[bed], FORBIDDEN[bed])
    assert not is_free(scene, "c") or scene.due("c") is None


def check_that_each_is_alerted_on(scene, stays, words):
    for bed, id_ in stays.items():
        stay = scene.read(history.recorded_stays, [id_])[id_]
        places = [each for each in "abc" if bed in (each, scene.state(each).still_in)]
        found = (
            a
            for each in {*places, bed if stay.end else stay.bed}
            for a in scene.open(each).values()
        )
        assert any(word in alert.detail for alert in found for word in words), bed


def random_entry(random, stays):
    stay_id, bed = random.choice([*stays.values()]), random.choice("abc")
    transfer = partial(admissions.transfer, stay_id=stay_id, to_bed=bed)
    return random.choice(
        [
            transfer,
            partial(transfer, swap=True),
            *[partial(admissions.discharge, stay_id=stay_id, keep_watching=True)] * 2,
            partial(corrections.reopen, stay_id=stay_id),
            partial(corrections.reopen, stay_id=stay_id, to_bed=bed),
            partial(corrections.cancel_transfer, stay_id=stay_id),
        ]
    )


@pytest.mark.parametrize("seed", [*range(10), 19, 41, 52, 94, 262])
def test_no_entry_loses_or_exchanges_a_clock_or_a_plan(scene, stays, seed):
    random = Random(seed)
    for _ in range(12):
        with suppress(ConflictError, InvalidError):
            scene.do(random_entry(random, stays))
            lie(scene, 2 * MIN)
            check(scene, stays)
    lie(scene, DUE["b"] + MIN - scene.t)
    check_that_each_is_alerted_on(scene, stays, ["longer than", "is due"])
    lie(scene, 3 * MIN, a="left", b="right")
    check_that_each_is_alerted_on(scene, stays, ["forbid"])


def swap_and_discharge_both(scene, stays):
    scene.do(admissions.transfer, stays["a"], "b", swap=True)
    for id_ in stays.values():
        lie(scene, 2 * MIN)
        scene.do(admissions.discharge, id_, keep_watching=True)
    lie(scene, 2 * MIN)


@pytest.mark.parametrize("to_bed", "abc")
def test_an_undone_discharge_brings_back_only_what_was_changed_for_them(scene, stays, to_bed):
    swap_and_discharge_both(scene, stays)
    for bed, note in {"a": "Theirs", "b": "The other's"}.items():
        nameless = scene.state(bed).stay
        scene.do(plans.change_plan, nameless.id, replace(nameless.plan, notes=note))
    back = scene.do(corrections.reopen, stays["a"], to_bed)
    lie(scene, 2 * MIN)
    assert back.plan == Plan(forbidden=FORBIDDEN["a"], fall_risk=True, notes="Theirs")
    assert to_bed == "b" or scene.state("b").plan_in_force is None
    check(scene, stays)
    assert scene.state(to_bed).observed == (to_bed == "a")


@pytest.mark.parametrize("same_body", [False, None])
def test_a_kept_patient_is_alerted_on_once_the_next_one_has_their_bed(scene, stays, same_body):
    scene.do(admissions.discharge, stays["a"], keep_watching=True)
    lie(scene, 2 * MIN)
    scene.do(admissions.admit, "a", Patient("Simulated patient 3"), same_body=same_body)
    lie(scene, 20 * MIN)
    assert scene.kinds("a") == set()
    lie(scene, 10 * MIN)
    assert scene.open("a")["patient_away"].priority == "low"
    lie(scene, 2 * HOUR + MIN - scene.t)
    assert scene.open("a")["patient_away"].priority == "medium"
    scene.get_up(2 * MIN, b="supine")
    assert scene.kinds("a") == {"bed_exit"}
    assert "not this bed's patient" in scene.open("a")["bed_exit"].detail


def admit_next(scene, bed="a", **how):
    return scene.do(admissions.admit, bed, Patient("Simulated patient 3", "3"), **how)


def transfer_next(scene):
    return scene.do(admissions.transfer, admit_next(scene, "c").id, "a")


def correct_the_bed_of_next(scene):
    stay = admit_next(scene, "c")
    (admission,) = scene.read(history.stay_moves, stay.id)
    scene.do(corrections.correct_move, admission.id, to_bed="a")
    return stay


def reopen_next(scene):
    stay = admit_next(scene, "c")
    scene.do(admissions.discharge, stay.id)
    return scene.do(corrections.reopen, stay.id, "a")


def admit_next_in_a_silence(scene):
    scene.wait(30)
    return admit_next(scene)


def postures_of(scene, stay):
    return {posture for posture, *_ in scene.episodes(stay_id=stay.id)} & {"supine", "left"}


@pytest.mark.parametrize(
    "enter",
    [admit_next, transfer_next, correct_the_bed_of_next, reopen_next, admit_next_in_a_silence],
)
def test_the_next_patient_has_nothing_of_a_kept_one_who_is_still_there(scene, stays, enter):
    scene.do(admissions.discharge, stays["a"], keep_watching=True)
    lie(scene, 2 * MIN)
    stay = enter(scene)
    lie(scene, 5 * MIN)
    assert (scene.state().gap, postures_of(scene, stay)) == ("awaited", set())
    scene.get_up(2 * MIN, b="supine")
    lie(scene, 2 * MIN, a="left")
    assert (scene.state().gap, postures_of(scene, stay)) == (None, {"left"})


@pytest.mark.parametrize("silent_s", [0, HOUR])
def test_a_body_is_the_discharged_one_only_while_the_mat_has_kept_it(scene, stays, silent_s):
    scene.do(admissions.discharge, stays["a"])
    scene.wait(silent_s)
    scene.lie("left", 20)
    is_there = scene.do(watching.has_discharged_other, "a", Patient("Simulated patient 3"))
    assert is_there == (not silent_s)


@pytest.mark.parametrize("is_corrected", [False, True])
def test_nor_if_their_admission_is_dated_to_before_that_one_went(scene, stays, is_corrected):
    scene.do(admissions.discharge, stays["a"], keep_watching=True)
    lie(scene, 2 * MIN)
    came = START + scene.t
    lie(scene, 5 * MIN)
    scene.get_up(2 * MIN, b="supine")
    lie(scene, 2 * MIN, a="left")
    stay = admit_next(scene, time=None if is_corrected else came)
    if is_corrected:
        (admission,) = scene.read(history.stay_moves, stay.id)
        scene.do(corrections.correct_move, admission.id, time=came)
    assert postures_of(scene, stay) == {"left"}


def test_one_that_is_corrected_to_after_they_went_has_the_new_body(scene, stays):
    scene.do(admissions.discharge, stays["a"], keep_watching=True)
    lie(scene, 2 * MIN)
    stay = admit_next(scene)
    scene.get_up(2 * MIN, b="supine")
    lie(scene, 5 * MIN, a="left")
    (admission,) = scene.read(history.stay_moves, stay.id)
    scene.do(corrections.correct_move, admission.id, time=START + scene.t - MIN)
    assert (scene.state().gap, postures_of(scene, stay)) == (None, {"left"})


def test_that_alert_ends_once_staff_say_that_the_body_is_the_next_patient(scene, stays):
    scene.do(admissions.discharge, stays["a"], keep_watching=True)
    lie(scene, 2 * MIN)
    stay = scene.do(admissions.admit, "a", Patient("Simulated patient 3"))
    lie(scene, 32 * MIN)
    assert scene.kinds("a") == {"patient_away"}
    (admission,) = scene.read(history.stay_moves, stay.id)
    scene.do(corrections.correct_move, admission.id, same_body=True)
    lie(scene, 2 * MIN)
    assert scene.kinds("a") == set()


@pytest.mark.parametrize("after_s", [0, 2 * MIN])
def test_saying_so_gives_them_the_clock_and_the_plan_until_it_is_taken_back(scene, stays, after_s):
    scene.do(admissions.discharge, stays["a"], keep_watching=True)
    lie(scene, after_s)
    stay, own = admit_next(scene, plan=Plan(notes="Theirs")), Plan(notes="Theirs")
    lie(scene, 2 * MIN)
    scene.do(identifying.claim_body, "a")
    lie(scene, 2 * MIN)
    both = replace(own, forbidden=FORBIDDEN["a"], fall_risk=True)
    assert (scene.state().stay.plan, scene.due(), scene.state().not_moved) == (both, DUE["a"], None)
    claim = scene.read(history.stay_moves, stay.id)[-1]
    scene.do(corrections.correct_move, claim.id, same_body=False)
    lie(scene, 2 * MIN)
    assert (scene.state().stay.plan, scene.state().not_moved.id) == (own, stays["a"])


@pytest.mark.parametrize("reason", PauseReason)
def test_the_next_patients_pause_silences_nothing_of_a_kept_one(scene, stays, reason):
    scene.do(admissions.discharge, stays["a"], keep_watching=True)
    lie(scene, 2 * MIN)
    scene.do(pausing.pause, admit_next(scene).id, reason)
    lie(scene, 2 * MIN, a="left")
    assert scene.open("a")["patient_away"].state == "active"
    scene.get_up(2 * MIN, b="supine")
    scene.restart()
    lie(scene, 2 * MIN, a="empty")
    assert scene.open("a")["bed_exit"].state == "active"
    assert scene.state().not_moved.id == stays["a"]


def test_the_next_patients_own_exit_is_not_put_down_to_a_kept_one(scene, stays):
    scene.do(admissions.discharge, stays["a"], keep_watching=True)
    lie(scene, 2 * MIN)
    admit_next(scene, plan=Plan(fall_risk=True))
    scene.get_up(2 * MIN, b="supine")
    scene.do(alert_answers.resolve, scene.open("a")["bed_exit"].id)
    lie(scene, 30 * MIN, a="empty")
    lie(scene, 5 * MIN, a="left")
    scene.get_up(2 * MIN, b="supine")
    assert (scene.kinds("a"), scene.state().not_moved) == ({"bed_exit"}, None)


def test_that_alert_outlasts_a_restart_while_the_mat_is_silent(scene, stays):
    scene.do(admissions.discharge, stays["a"], keep_watching=True)
    lie(scene, 2 * MIN)
    scene.do(admissions.admit, "a", Patient("Simulated patient 3"), same_body=False)
    lie(scene, 32 * MIN)
    scene.wait(2 * MIN)
    scene.restart()
    lie(scene, 3 * MIN)
    assert "were discharged" in scene.open("a")["patient_away"].detail


def test_a_nameless_body_that_was_moved_and_then_admitted_is_nobody_else(scene):
    scene.lie("supine", 10 * MIN, 20, b="empty")
    scene.get_up(2 * MIN, b="empty")
    scene.lie("empty", 5 * MIN, b="supine")
    scene.do(admissions.transfer, scene.state().stay.id, "b", time=START + scene.t - MIN)
    admit_next(scene, "b")
    scene.lie("empty", 35 * MIN, b="supine")
    assert (scene.kinds("b"), scene.state("b").not_moved) == (set(), None)


def test_a_bed_that_staff_started_afresh_gets_no_watch_back(scene, stays):
    scene.do(admissions.discharge, stays["a"], keep_watching=True)
    lie(scene, 2 * MIN)
    scene.do(admissions.discharge, scene.state().stay.id)
    lie(scene, 2 * MIN)
    assert (scene.state().clocks_kept, scene.state().stay.plan) == (False, Plan())
