"""Out of bed, the sites' clocks and their history say the same, and only evidence frees a site."""

import random
from contextlib import suppress
from functools import partial

import pytest

from smartbed_service.actions import charting, pausing
from smartbed_service.actions.reporting import exports
from smartbed_service.care.errors import ConflictError
from smartbed_service.care.records import ChartKind, PauseReason
from tests.service.care.scenes import HEELS, HOUR, MIN, PELVIS, START


@pytest.fixture
def stay(scene):
    stay = scene.admit()
    scene.lie("supine", 10 * MIN, hot=PELVIS + HEELS)
    return stay


def history_now(scene, stay):
    now = START + scene.t
    span = {"start": now - 1, "end": now}
    periods = scene.read(exports.sites_of_stay, scene.settings, stay.id, **span).items
    return {period.site: period.state for period in periods}


def test_a_patient_who_is_seen_to_get_up_is_relieved(scene, stay):
    scene.get_up(16 * MIN)
    assert (scene.state().sites, set(history_now(scene, stay).values())) == ({}, {"free"})


@pytest.mark.parametrize("reason", [PauseReason.OFF_WARD, PauseReason.PROCEDURE])
@pytest.mark.parametrize("ending", ["lasts", "runs out", "resumed"])
def test_time_on_a_trolley_is_no_relief(scene, stay, reason, ending):
    duration_s = 5 * MIN if ending == "runs out" else HOUR
    scene.do(pausing.pause, stay.id, reason, duration_s=duration_s)
    scene.get_up(2 * MIN)
    if ending == "resumed":
        scene.do(pausing.resume, stay.id)
    scene.lie("empty", 28 * MIN, 5)
    assert set(history_now(scene, stay).values()) == {"unseen"}
    scene.lie("supine", 2 * MIN, hot=PELVIS + HEELS)
    assert scene.state().sites["left_heel"].loaded_s == pytest.approx(42 * MIN, abs=30)


def test_a_pause_that_is_entered_after_they_got_up_breaks_the_rest(scene, stay):
    scene.get_up(4 * MIN)
    scene.do(pausing.pause, stay.id, PauseReason.OFF_WARD)
    scene.lie("empty", 30 * MIN, 5)
    assert scene.state().sites["sacrum"].loaded_s == pytest.approx(10 * MIN, abs=30)


def test_a_patient_who_was_not_seen_to_get_up_is_relieved_by_no_entry(scene, stay):
    scene.lie("empty", 2 * MIN)
    scene.do(charting.chart, stay.id, ChartKind.OUT_OF_BED)
    scene.lie("empty", 20 * MIN, 5)
    assert (scene.due(), scene.state().sites["sacrum"].state) == (None, "unseen")
    assert history_now(scene, stay)["sacrum"] == "unseen"


def test_a_chair_loads_the_sacrum_until_they_are_back_even_after_resuming(scene, stay):
    scene.do(pausing.pause, stay.id, PauseReason.IN_CHAIR)
    scene.get_up(2 * MIN)
    scene.do(pausing.resume, stay.id)
    scene.lie("empty", 2 * MIN)
    found = history_now(scene, stay)
    assert [found[site] for site in ("sacrum", "left_heel", "left_hip")] == [
        "loaded",
        "unseen",
        "free",
    ]


def test_an_overstay_asks_where_they_are_and_not_also_about_their_heels(scene):
    stay = scene.admit(turn_every_s=10 * MIN)
    scene.lie("supine", 6 * MIN, hot=PELVIS + HEELS)
    scene.lie("left", 6 * MIN, hot=HEELS)
    scene.do(pausing.pause, stay.id, PauseReason.OFF_WARD, duration_s=10 * MIN)
    scene.lie("empty", 12 * MIN)
    assert list(scene.open()) == ["patient_away"]
    scene.lie("left", 2 * MIN, hot=HEELS)
    assert list(scene.open()) == ["site_not_relieved"]


def test_the_clocks_and_the_history_agree_whatever_happens(scene, stay):
    chance, compared = random.Random(1), set()
    entries = [
        *(partial(pausing.pause, reason=reason, duration_s=150) for reason in PauseReason),
        pausing.resume,
        partial(charting.chart, kind=ChartKind.OUT_OF_BED),
    ]
    for _ in range(40):
        if chance.random() < 0.6:
            with suppress(ConflictError):
                scene.do(chance.choice(entries), stay.id)
        match chance.choice(["supine", "left", "empty", "gets up", "dead"]):
            case "gets up":
                scene.get_up(80)
            case "dead":
                scene.wait(80)
            case posture:
                scene.lie(posture, 80, hot=PELVIS + HEELS)
        history = history_now(scene, stay)
        for site, load in scene.state().sites.items():
            assert load.state == history[site]
            compared.add(load.state)
    assert compared == {"loaded", "free", "unseen"}


def test_heels_that_stay_loaded_over_a_trip_alert_though_no_turn_was_seen(scene, stay):
    scene.lie("supine", 3 * HOUR, 10, hot=PELVIS + HEELS)
    scene.do(pausing.pause, stay.id, PauseReason.OFF_WARD, duration_s=HOUR)
    scene.get_up(45 * MIN)
    scene.lie("supine", 20 * MIN, hot=HEELS)
    assert "prolonged_posture" not in scene.open()
    assert {"left_heel", "right_heel"} <= set(scene.open()["site_not_relieved"].sites)
