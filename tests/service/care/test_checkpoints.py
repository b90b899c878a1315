"""A restless patient's news is folded from a recent checkpoint, with the same answers."""

import random

import pytest
from msgspec.structs import replace

from smartbed_service.actions import caches, charting
from smartbed_service.care.folding.fold import fold
from smartbed_service.care.limits import limits_of
from smartbed_service.care.records import NEVER, ChartKind
from smartbed_service.store import facts
from tests.service.care.scenes import HEELS, MIN, PELVIS, START


@pytest.mark.parametrize("seed", range(2))
def test_folding_from_a_recent_checkpoint_changes_no_answer(scene, seed):
    rng, stay, limits = random.Random(seed), scene.admit(), limits_of(scene.settings.care)
    folded_s = []
    for _ in range(50):
        posture = rng.choice(["supine", "left", "right", "unknown", "empty"])
        scene.lie(posture, rng.choice([20, 70, 200]), 5, hot=rng.choice([PELVIS, HEELS]))
        scene.wait(rng.choice([0, 0, 0, 4 * MIN]))
        if rng.random() < 0.1:
            scene.do(charting.chart, stay.id, ChartKind.TURNED, time=START + scene.t * 0.9)
        now, watched = START + scene.t, scene.past.watched.beds["a"]
        watched.tick(now)
        everything = scene.read(facts.stay_facts, [stay.id], limits, {stay.id: -NEVER})[stay.id]
        assert replace(watched.folded.state, at=0) == replace(fold(everything, now).state, at=0)
        folded_s.append(now - watched.folded.facts_from)

    stored = scene.episodes(), scene.handover().turns
    with scene.store.writing() as db:
        caches.refold(db, {stay.id: -NEVER}, limits, now)
    assert (scene.episodes(), scene.handover().turns) == stored
    assert sorted(folded_s)[25] < 5 * MIN
