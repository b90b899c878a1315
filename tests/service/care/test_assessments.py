"""Skin checks, wounds and risk scores."""

import pytest
from msgspec.structs import replace

from smartbed_core.sites import Site
from smartbed_service.actions import admissions, charting, plans, registry
from smartbed_service.care.errors import ConflictError, InvalidError
from smartbed_service.care.records import (
    ChartKind,
    OwnRules,
    Plan,
    RiskEntry,
    Stage,
    Wound,
    WoundEntry,
)
from smartbed_service.store import outcomes
from tests.service.care.scenes import HEELS, HOUR, MIN, START


def chart_wound(scene, stay, site, stage, on_admission=None, **more):
    wound = WoundEntry(Site(site), Stage(stage), on_admission)
    return scene.do(charting.chart, stay.id, ChartKind.WOUND, wound=wound, **more)


def score(scene, stay, scale, total, **more):
    risk = RiskEntry(scale, total)
    return scene.do(charting.chart, stay.id, ChartKind.RISK_SCORED, risk=risk, **more)


def history(scene, stay):
    return scene.read(outcomes.assessments_by_stay, [stay])[stay.id]


def wounds(scene, stay):
    """The board must have those that are open."""
    found = history(scene, stay)[0]
    assert [*scene.state().wounds] == [wound for wound in found if not wound.healed_at]
    return [replace(wound, stagings=()) for wound in found]


def test_a_wound_is_found_staged_again_and_heals_and_is_spared_meanwhile(scene):
    stay = scene.admit(wounds=(Site.SACRUM,))
    scene.lie("supine", 2 * MIN)
    assert scene.state().turn_to == "left"
    chart_wound(scene, stay, "left_hip", "stage_1", False)
    assert scene.state().turn_to == "right"
    scene.lie("supine", 2 * MIN)
    chart_wound(scene, stay, "left_hip", "stage_2")
    chart_wound(scene, stay, "sacrum", "stage_3")
    scene.lie("supine", 2 * MIN)
    chart_wound(scene, stay, "left_hip", "healed")
    sacral = Wound(Site.SACRUM, START, Stage.STAGE_3, True)
    healed = Wound(Site.LEFT_HIP, START + 2 * MIN, Stage.STAGE_2, False, START + 6 * MIN)
    assert wounds(scene, stay) == [sacral, healed]
    stages = [staging.stage for staging in history(scene, stay)[0][1].stagings]
    assert (stages, scene.state().turn_to) == (["stage_1", "stage_2", "healed"], "left")


def test_a_wound_that_is_entered_late_and_wrongly_can_be_put_right(scene):
    stay = scene.admit()
    scene.wait(3 * HOUR)
    wrong = chart_wound(scene, stay, "left_heel", "stage_2", False, time=START + HOUR)
    moved = scene.do(charting.correct, wrong.id, ChartKind.WOUND, time=START + 2 * HOUR)
    assert moved.wound == wrong.wound
    right = WoundEntry(Site.RIGHT_HEEL, Stage.STAGE_2, True)
    last = scene.do(charting.correct, moved.id, ChartKind.WOUND, wound=right)
    wound = Wound(Site.RIGHT_HEEL, START + 2 * HOUR, Stage.STAGE_2, True)
    assert wounds(scene, stay) == [wound]
    scene.do(charting.correct, last.id, None)
    assert wounds(scene, stay) == []


def test_correcting_a_wounds_first_entry_moves_the_whole_wound(scene):
    stay = scene.admit()
    first = chart_wound(scene, stay, "left_heel", "stage_2", False)
    for stage in ("stage_3", "healed"):
        scene.wait(HOUR)
        chart_wound(scene, stay, "left_heel", stage, False)
    right = WoundEntry(Site.RIGHT_HEEL, Stage.STAGE_2, True)
    scene.do(charting.correct, first.id, ChartKind.WOUND, wound=right)
    assert wounds(scene, stay) == [Wound(right.site, START, Stage.STAGE_3, True, START + 2 * HOUR)]


@pytest.mark.parametrize("was_there", [True, False])
def test_only_its_first_entry_changes_whether_a_wound_is_new(scene, was_there):
    stay = scene.admit()
    chart_wound(scene, stay, "sacrum", "stage_2", was_there)
    scene.wait(HOUR)
    other = chart_wound(scene, stay, "left_heel", "stage_3", not was_there)
    before = wounds(scene, stay)
    with pytest.raises(ConflictError, match="correct its first entry"):
        chart_wound(scene, stay, "sacrum", "stage_2", not was_there)
    moved = replace(other.wound, site=Site.SACRUM)
    with pytest.raises(ConflictError, match="correct its first entry"):
        scene.do(charting.correct, other.id, ChartKind.WOUND, wound=moved)
    assert wounds(scene, stay) == before


def test_an_old_and_a_new_wound_are_not_joined_by_striking_out_the_healing(scene):
    stay, entries = scene.admit(), []
    for stage, was_there in ("stage_1", True), ("healed", True), ("stage_2", False):
        entries.append(chart_wound(scene, stay, "sacrum", stage, was_there))
        scene.wait(HOUR)
    with pytest.raises(ConflictError, match="both present on admission and new"):
        scene.do(charting.correct, entries[1].id, None)
    old = replace(entries[2].wound, present_on_admission=True)
    scene.do(charting.correct, entries[2].id, ChartKind.WOUND, wound=old)
    scene.do(charting.correct, entries[1].id, None)
    assert wounds(scene, stay) == [Wound(Site.SACRUM, START, Stage.STAGE_2, True)]


def test_a_wound_of_the_admissions_plan_is_new_only_once_that_is_corrected(scene):
    stay = scene.admit(wounds=(Site.SACRUM,))
    scene.wait(HOUR)
    with pytest.raises(ConflictError, match="the admission's plan"):
        chart_wound(scene, stay, "sacrum", "stage_2", False)
    scene.do(plans.change_plan, stay.id, Plan(), START)
    chart_wound(scene, stay, "sacrum", "stage_2", False)
    assert wounds(scene, stay) == [Wound(Site.SACRUM, START + HOUR, Stage.STAGE_2, False)]


def test_a_finding_stands_until_its_site_is_given_another(scene):
    stay = scene.admit()
    for findings, standing in (
        ({"sacrum": "non_blanching", "left_heel": "normal"}, ["sacrum"]),
        (None, ["sacrum"]),
        ({"left_heel": "blister"}, ["sacrum", "left_heel"]),
        ({"sacrum": "normal"}, ["left_heel"]),
    ):
        scene.do(charting.chart, stay.id, ChartKind.SKIN_CHECKED, findings=findings)
        assert [found.site for found in scene.state().skin_findings] == standing


def test_heels_that_are_charted_as_floated_and_still_press_are_cued(scene):
    stay = scene.admit()
    scene.lie("supine", 5 * MIN, hot=HEELS)
    scene.do(charting.chart, stay.id, ChartKind.HEELS_FLOATED)
    scene.lie("supine", 80, hot=HEELS)
    assert scene.state().cues == ("heel_loaded",)
    scene.lie("supine", MIN, hot=())
    assert scene.state().cues == ()


def test_a_wound_is_still_spared_after_a_discharge_that_nobody_saw(scene):
    stay = scene.admit()
    scene.lie("supine", 2 * MIN)
    chart_wound(scene, stay, "left_hip", "stage_2", False)
    scene.do(admissions.discharge, stay.id, keep_watching=True)
    scene.lie("supine", MIN)
    assert (scene.state().stay.patient, scene.state().turn_to) == (None, "right")


def test_a_wound_that_a_later_plan_names_is_of_unknown_origin(scene):
    stay = scene.admit()
    scene.wait(HOUR)
    scene.do(plans.change_plan, stay.id, Plan(wounds=(Site.SACRUM,)))
    scene.wait(HOUR)
    scene.do(plans.change_plan, stay.id, Plan())
    assert history(scene, stay)[0] == [
        Wound(Site.SACRUM, START + HOUR, None, None, START + 2 * HOUR)
    ]


def test_scores_keep_their_history_and_come_due_again(scene):
    stay = scene.admit(risk_scale="Braden", risk_score=14)
    scene.wait(23 * HOUR)
    scene.do(plans.change_plan, stay.id, Plan(4 * HOUR, risk_scale="Braden", risk_score=14))
    assert scene.state().cues == ()
    scene.wait(2 * HOUR)
    assert scene.state().cues == ("risk_due",)
    score(scene, stay, "Braden", 14)
    score(scene, stay, "Braden", 12, time=START + 10 * HOUR)
    assert (scene.state().cues, scene.state().risk_due_at) == ((), START + 49 * HOUR)
    scores = history(scene, stay)[1]
    assert [(s.score, (s.time - START) / HOUR) for s in scores] == [(14, 0), (12, 10), (14, 25)]
    assert [each.has_risen for each in scores] == [False, True, False]
    assert scores[-1] == scene.state().risk
    scene.do(registry.change_rules, "Ward", OwnRules(rescore_every_s=12 * HOUR))
    assert scene.state().risk_due_at == START + 37 * HOUR


@pytest.mark.parametrize(
    ("scale", "total"),
    [("Braden", 99), ("braden scale", 5), ("Braden-Q", 6), ("NORTON", 21), ("Bradn", 99)],
)
def test_a_total_outside_its_scale_is_refused(scene, scale, total):
    with pytest.raises(InvalidError, match=f"total is from .* not {total}"):
        scene.admit(risk_scale=scale, risk_score=total)
    stay = scene.admit(risk_scale="Modified Norton", risk_score=total)
    with pytest.raises(InvalidError, match=f"total is from .* not {total}"):
        score(scene, stay, scale, total)


def test_a_skin_check_answers_only_for_the_sites_that_were_looked_at(scene):
    stay = scene.admit()
    scene.lie("supine", 5 * MIN, hot=HEELS)
    scene.lie("supine", 5 * MIN, hot=(), unseen=("left_heel", "right_heel"))
    scene.do(charting.chart, stay.id, ChartKind.SKIN_CHECKED, findings={"left_heel": "blanching"})
    state = scene.state()
    assert state.skin_checked_at == START + 10 * MIN
    assert [round(state.sites[f"{side}_heel"].loaded_s / MIN) for side in ("left", "right")] == [
        0,
        10,
    ]


def test_a_score_entered_at_the_desk_does_not_answer_for_a_vanished_load(scene):
    stay = scene.admit()
    scene.lie("supine", 2 * MIN)
    scene.lie("empty", 3 * MIN)
    score(scene, stay, "Braden", 12)
    scene.lie("empty", 5)
    assert "load_vanished" in scene.open()
