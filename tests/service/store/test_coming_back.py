"""A discharged patient gets up and back in, while the next one has their bed on record."""

from functools import partial

import pytest

from smartbed_service.actions import (
    admissions,
    alert_answers,
    charting,
    corrections,
    identifying,
    pausing,
)
from smartbed_service.care.errors import ConflictError, InvalidError
from smartbed_service.care.records import ChartKind, Patient, PauseReason
from smartbed_service.store import history
from tests.service.care.scenes import HOUR, MIN, START

BOTH_DATABASES = pytest.mark.parametrize("scene", ["sqlite", "postgresql"], indirect=True)


@pytest.fixture
def kept(scene):
    stay = scene.admit(forbidden=("left",), fall_risk=True)
    scene.lie("supine", 10 * MIN, 20)
    scene.do(admissions.discharge, stay.id, keep_watching=True)
    scene.lie("supine", 2 * MIN, 20)
    return stay


def admit_next(scene, bed="a", **how):
    return scene.do(admissions.admit, bed, Patient("Simulated patient 2", "2"), **how)


def go_out(scene, seconds):
    scene.get_up(MIN)
    scene.do(alert_answers.resolve, scene.open()["bed_exit"].id)
    scene.lie("empty", seconds - MIN, 20)


def come_back(scene, when="before", away_s=5 * MIN):
    """The next patient gets the bed on record before, during or after the absence."""
    stay = admit_next(scene) if when == "before" else None
    go_out(scene, away_s)
    stay = admit_next(scene) if when == "during" else stay
    scene.lie("supine", 2 * MIN, 20)
    stay = stay or admit_next(scene)
    scene.lie("supine", MIN, 20)
    return stay


def in_doubt(scene):
    state = scene.state()
    assert bool(state.in_doubt_since) == bool(state.not_moved)
    return state.not_moved and state.not_moved.id


@BOTH_DATABASES
@pytest.mark.parametrize("when", ["before", "during", "after"])
def test_their_limits_hold_for_a_body_that_may_be_theirs(scene, kept, when):
    come_back(scene, when)
    assert (in_doubt(scene), scene.kinds()) == (kept.id, set())
    assert scene.state().turn_to == "right"
    scene.restart()
    scene.lie("left", 2 * MIN, 20)
    assert "Say who is in it. Lying on the left" in scene.open()["patient_away"].detail
    scene.get_up(MIN)
    assert "may not be this bed's patient" in scene.open()["bed_exit"].detail


@BOTH_DATABASES
@pytest.mark.parametrize("when", ["before", "during", "after"])
def test_a_body_that_comes_once_the_bed_has_stood_empty_is_the_next_patient(scene, kept, when):
    come_back(scene, when, away_s=32 * MIN)
    assert not in_doubt(scene)
    scene.restart()
    scene.lie("left", 35 * MIN, 20)
    scene.get_up(MIN)
    assert (in_doubt(scene), scene.kinds()) == (None, set())


@pytest.mark.parametrize("restarts", [False, True])
def test_staff_are_asked_and_only_their_answer_ends_the_doubt(scene, kept, restarts):
    come_back(scene)
    scene.lie("supine", 28 * MIN, 20)
    assert scene.open()["patient_away"].priority == "low"
    go_out(scene, HOUR)
    if restarts:
        scene.restart()
    scene.lie("supine", 2 * MIN, 20)
    assert in_doubt(scene) == kept.id
    assert "Say who is in it" in scene.open()["patient_away"].detail


def test_a_trip_out_of_bed_makes_no_second_page_of_the_question(scene, kept):
    come_back(scene)
    scene.lie("supine", 30 * MIN, 20)
    go_out(scene, 20 * MIN)
    scene.lie("supine", 2 * MIN, 20)
    assert [alert.state for alert in scene.alerts("patient_away")] == ["active"]


def test_an_unanswered_exit_keeps_the_doubt_however_long_it_lasts(scene, kept):
    admit_next(scene)
    scene.get_up(MIN)
    scene.lie("empty", 40 * MIN, 20)
    scene.restart()
    scene.lie("empty", MIN, 20)
    assert scene.state().not_moved.id == kept.id
    assert "is not this bed's patient" in scene.open()["bed_exit"].detail
    scene.lie("supine", 2 * MIN, 20)
    assert in_doubt(scene) == kept.id


def test_a_long_silence_does_not_make_them_the_next_patient(scene, kept):
    admit_next(scene)
    scene.lie("supine", 2 * HOUR, 20)
    scene.wait(10 * MIN)
    scene.lie("supine", 2 * MIN, 20)
    assert in_doubt(scene) == kept.id
    (alert,) = scene.alerts("patient_away")
    assert "resolved" not in scene.changes(alert)


def test_the_next_patients_pause_does_not_silence_that_body(scene, kept):
    scene.do(pausing.pause, come_back(scene).id, PauseReason.OFF_WARD)
    scene.get_up(MIN)
    assert scene.open()["bed_exit"].state == "active"


@BOTH_DATABASES
@pytest.mark.parametrize("when", ["before", "during", "after"])
def test_saying_that_it_is_the_next_patient_changes_nothing_of_their_record(scene, kept, when):
    stay = come_back(scene, when)
    before = scene.state().stay, scene.due(), scene.episodes(stay_id=stay.id)
    scene.do(identifying.claim_body, "a")
    assert (scene.state().stay, scene.due(), scene.episodes(stay_id=stay.id)) == before
    scene.lie("left", 35 * MIN, 20)
    scene.get_up(MIN)
    assert (in_doubt(scene), scene.kinds()) == (None, set())


def test_nor_does_it_need_the_bed_that_they_came_from(scene, kept):
    scene.do(admissions.transfer, admit_next(scene, "c").id, "a")
    scene.admit("c", "Simulated patient 3")
    go_out(scene, 5 * MIN)
    scene.lie("supine", 2 * MIN, 20)
    assert in_doubt(scene) == kept.id
    scene.do(identifying.claim_body, "a")
    assert not in_doubt(scene)


def test_with_a_time_the_next_patient_has_nothing_from_before_it(scene, kept):
    stay = come_back(scene)
    go_out(scene, 5 * MIN)
    came_at = START + scene.t
    scene.lie("right", 2 * MIN, 20)
    scene.do(identifying.claim_body, "a", came_at)
    assert not in_doubt(scene)
    assert "supine" not in {posture for posture, *_ in scene.episodes(stay_id=stay.id)}


@pytest.mark.parametrize("when", ["before", "during", "after"])
def test_saying_that_they_came_back_gives_them_that_time_and_their_clock(scene, kept, when):
    stay = come_back(scene, when)
    scene.lie("right", 20 * MIN, 20)
    due = scene.due()
    scene.do(identifying.disown_body, "a")
    scene.lie("right", 2 * MIN, 20)
    state = scene.state()
    assert (state.gap, state.not_moved.id, state.in_doubt_since) == ("awaited", kept.id, None)
    assert "right" in {posture for posture, *_ in scene.episodes(stay_id=kept.id)}
    assert {gap for gap, *_ in scene.episodes(stay_id=stay.id)} == {"awaited"}
    scene.lie("right", due - MIN - scene.t, 20)
    assert scene.open()["patient_away"].priority == "low"
    scene.lie("right", 2 * MIN, 20)
    assert scene.open()["patient_away"].priority == "medium"
    (*_, admission) = scene.read(history.stay_moves, stay.id)
    scene.do(corrections.correct_move, admission.id, struck=True)
    scene.lie("right", MIN, 20)
    assert (scene.due(), scene.state().stay.plan.fall_risk) == (due, True)


@pytest.mark.parametrize("same_body", [False, True])
def test_a_nurse_who_admits_and_says_whose_body_it_is_leaves_no_doubt(scene, kept, same_body):
    go_out(scene, 5 * MIN)
    scene.lie("supine", 2 * MIN, 20)
    admit_next(scene, same_body=same_body)
    scene.lie("supine", MIN, 20)
    state = scene.state()
    assert (state.in_doubt_since, bool(state.not_moved)) == (None, not same_body)
    with pytest.raises(ConflictError, match="does not ask who is in it"):
        scene.do(identifying.disown_body, "a")


def has_their_limits(scene, beds="a"):
    scene.lie("left", 2 * MIN, 20)
    said = [alert.detail for bed in beds for alert in scene.open(bed).values()]
    scene.get_up(MIN)
    return any("Lying on the left" in each for each in said) and "bed_exit" in scene.kinds()


@BOTH_DATABASES
def test_the_answer_is_in_the_log_and_striking_it_out_asks_again(scene, kept):
    stay = come_back(scene)
    scene.do(identifying.confirm_body, "a")
    _, answer = scene.read(history.stay_moves, stay.id)
    assert (answer.kind, in_doubt(scene)) == ("identified", None)
    with pytest.raises(InvalidError, match="only be struck out"):
        scene.do(corrections.correct_move, answer.id, to_bed="b")
    scene.do(corrections.correct_move, answer.id, struck=True)
    assert in_doubt(scene) == kept.id
    assert has_their_limits(scene)


def test_the_answer_goes_with_an_admission_that_is_struck_out(scene, kept):
    stay = come_back(scene)
    scene.do(identifying.confirm_body, "a")
    admission, _ = scene.read(history.stay_moves, stay.id)
    scene.do(corrections.correct_move, admission.id, struck=True)
    scene.do(admissions.admit, "a", Patient("Simulated patient 3", "3"))
    assert in_doubt(scene) == kept.id


@pytest.mark.parametrize("first", [identifying.confirm_body, identifying.disown_body])
@pytest.mark.parametrize("second", [identifying.confirm_body, identifying.disown_body])
def test_a_second_nurses_answer_is_refused(scene, kept, first, second):
    come_back(scene)
    scene.do(first, "a")
    with pytest.raises(ConflictError, match="somebody may have said already"):
        scene.do(second, "a")


@BOTH_DATABASES
@pytest.mark.parametrize("when", ["before", "during", "after"])
def test_a_wrong_answer_that_they_came_back_is_taken_back_whole(scene, kept, when):
    stay = come_back(scene, when)
    scene.do(charting.chart, stay.id, ChartKind.SKIN_CHECKED)

    def record():
        ends = [(each.start, each.end) for each in scene.read(history.stays).items if each.patient]
        charted = scene.read(history.charted_by_stay, [kept.id, stay.id], 0, 2 * START)
        return ends, scene.due(), {id_: len(theirs) for id_, theirs in charted.items()}

    before = record()
    scene.lie("supine", MIN, 20)
    scene.do(identifying.disown_body, "a")
    assert record()[2] == {kept.id: 1}
    scene.lie("supine", 2 * MIN, 20)
    scene.do(identifying.claim_body, "a")
    assert (record(), in_doubt(scene)) == (before, None)


@pytest.mark.parametrize("move", ["transfer", "swap", "discharge", "cancel", "undo"])
def test_no_move_takes_their_limits_away_while_it_is_not_said(scene, kept, move):
    stay, other = come_back(scene), scene.admit("b", "Simulated patient 3")
    action, *given = {
        "transfer": (admissions.transfer, stay.id, "c"),
        "swap": (partial(admissions.transfer, swap=True), other.id, "a"),
        "discharge": (admissions.discharge, stay.id),
        "cancel": (admissions.cancel_admission, stay.id),
        "undo": (corrections.reopen, kept.id, "c"),
    }[move]
    with pytest.raises(ConflictError, match="first say who is in it"):
        scene.do(action, *given)
    scene.do(identifying.disown_body, "a")
    scene.lie("supine", MIN, 20)
    scene.do(action, *given)
    scene.lie("supine", MIN, 20)
    assert has_their_limits(scene, "abc")


def test_undoing_a_discharge_whose_time_was_put_later_keeps_the_whole_stay(scene, kept):
    come_back(scene)
    scene.do(identifying.disown_body, "a")
    stay = scene.do(corrections.reopen, kept.id, "c")
    scene.lie("supine", 2 * MIN, 20)
    assert (stay.start, scene.state("c").still_in) == (kept.start, "a")


def test_a_move_waits_for_the_answer_until_the_bed_has_long_stood_empty(scene, kept):
    stay = come_back(scene)
    go_out(scene, 20 * MIN)
    with pytest.raises(ConflictError, match="first say who is in it"):
        scene.do(admissions.discharge, stay.id)
    scene.lie("empty", 15 * MIN, 20)
    assert scene.do(admissions.discharge, stay.id).end
