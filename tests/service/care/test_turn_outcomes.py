"""Whether each turn worked, and what the nurse is told just after it."""

import random

import pytest
from sqlalchemy import delete

from smartbed_service.actions import admissions, caches, charting, registry
from smartbed_service.care.limits import limits_of
from smartbed_service.care.records import NEVER, ChartKind, OwnRules
from smartbed_service.store import outcomes, tables
from tests.service.care.scenes import MIN, START

SACRUM = ("sacrum",)


def turns(scene):
    return [(t.posture, t.roll_deg, t.sacrum, t.verdict) for t in scene.handover().turns]


def chart_turn(scene, stay, posture=None, ago_s=0):
    time = START + scene.t - ago_s
    return scene.do(charting.chart, stay.id, ChartKind.TURNED, posture=posture, time=time)


def test_a_nurse_is_told_to_tilt_further_and_the_turn_then_works(scene):
    scene.lie("supine", 5 * MIN)
    scene.lie("left", 80, roll_deg=20, pressed=SACRUM)
    assert scene.state().cues == ("sacrum_loaded",)
    assert not scene.open()
    scene.lie("left", MIN, roll_deg=35)
    assert scene.state().cues == ()
    assert scene.state().last_turn.verdict == "pending"
    scene.lie("left", 15 * MIN, roll_deg=35)
    scene.lie("supine", 16 * MIN)
    assert turns(scene) == [("left", 35, "free", "worked"), ("supine", 0, None, "worked")]
    first = scene.handover().turns[0]
    assert first.end - first.start == pytest.approx(17 * MIN + 20, abs=10)


def test_a_sacrum_that_comes_free_late_in_the_move_gives_no_cue(scene):
    scene.lie("supine", 5 * MIN)
    scene.lie("left", 10, pressed=SACRUM)
    for _ in range(12):
        scene.lie("left", 10)
        assert scene.state().cues == ()


@pytest.mark.parametrize(
    ("details", "minutes", "cues", "sacrum", "verdict"),
    [
        ({"pressed": SACRUM}, 20, ("sacrum_loaded",), "loaded", "sacrum_loaded"),
        ({"unseen": SACRUM}, 20, ("sacrum_unseen",), "unseen", "unseen"),
        ({}, 10, (), "free", "too_short"),
    ],
)
def test_a_turn_that_gave_no_relief_says_why(scene, details, minutes, cues, sacrum, verdict):
    scene.lie("supine", 5 * MIN)
    scene.lie("right", minutes * MIN, **details)
    assert scene.state().cues == cues
    scene.lie("supine", 2 * MIN)
    assert turns(scene)[0] == ("right", -90, sacrum, verdict)


def test_time_that_the_mat_did_not_see_makes_no_turn_work(scene):
    scene.lie("supine", 5 * MIN)
    scene.lie("left", 5 * MIN)
    scene.wait(30 * MIN)
    assert (scene.state().cues, scene.state().last_turn.verdict) == ((), "unseen")
    scene.lie("supine", 2 * MIN)
    left = scene.handover().turns[0]
    assert (left.verdict, left.end - left.start) == ("unseen", pytest.approx(5 * MIN, abs=10))


def test_a_wards_least_angle_judges_only_later_turns(scene):
    scene.lie("supine", 2 * MIN)
    scene.lie("left", 16 * MIN, roll_deg=20)
    scene.lie("supine", 2 * MIN)
    scene.do(registry.change_rules, "Ward", OwnRules(least_turn_deg=30))
    scene.lie("left", 16 * MIN, roll_deg=20)
    assert scene.state().cues == ("too_shallow",)
    scene.lie("right", 16 * MIN, roll_deg=-26)  # That is within the model's error.
    assert [turn[3] for turn in turns(scene)] == ["worked", "too_short", "too_shallow", "worked"]


def test_a_charted_tilt_that_is_too_slight_for_a_turn_is_cued_for_a_while(scene):
    stay = scene.admit()
    scene.lie("supine", 5 * MIN)
    chart_turn(scene, stay, "left")
    scene.lie("supine", 80)
    assert scene.state().cues == ("turn_not_seen",)
    scene.lie("supine", 80, roll_deg=10)
    assert scene.state().cues == ("sacrum_loaded",)
    scene.lie("supine", 15 * MIN, roll_deg=10)
    assert (scene.state().cues, turns(scene)) == ((), [])


def test_who_made_a_turn_follows_charting_however_late_and_its_corrections(scene):
    stay = scene.admit()
    scene.lie("supine", 5 * MIN)
    chart_turn(scene, stay)
    for posture in ("left", "supine", "right"):
        scene.lie(posture, 5 * MIN)
    scene.lie("right", 45 * MIN)

    def makers():
        return [turn.by for turn in scene.handover().turns]

    assert makers() == ["staff", "patient", "patient"]
    late = chart_turn(scene, stay, "right", ago_s=48 * MIN)
    assert makers() == ["staff", "patient", "staff"]
    scene.do(charting.correct, late.id, ChartKind.TURNED, posture="supine")
    assert makers() == ["staff", "staff", "patient"]


@pytest.mark.parametrize("seed", range(3))
def test_what_is_stored_bit_by_bit_is_what_a_fold_from_the_start_gives(scene, seed):
    chance, stay = random.Random(seed), scene.admit(head_most_deg=30)
    for _ in range(14):
        details = {
            "pressed": chance.choice([(), (), SACRUM]),
            "bed_head_deg": chance.choice([0, 45]),
        }
        posture = chance.choice(["supine", "left", "right"])
        for down_cells in (0, chance.choice([0, 5])):
            scene.lie(posture, chance.choice([2, 5, 11]) * MIN, 8, down_cells=down_cells, **details)
        if chance.random() < 0.4:
            chart_turn(scene, stay, ago_s=chance.uniform(0, 4 * MIN))
        scene.wait(chance.choice([0, 0, 0, 20 * MIN]))
    handover = scene.handover()
    assert len(handover.turns) == handover.totals.sensed_turns > 3
    scene.do(admissions.discharge, stay.id)

    def stored():
        lists = outcomes.turns_by_stay, outcomes.shear_by_stay
        return [scene.read(query, [stay.id], 0, NEVER, {})[stay.id] for query in lists]

    before = stored()
    assert all(periods and all(each.end for each in periods) for periods in before)
    with scene.store.writing() as db:
        for cache in (tables.folds, tables.turns, tables.shear):
            db.execute(delete(cache))
    caches.restore(scene.store, limits_of(scene.settings.care), START + scene.t)
    assert stored() == before
