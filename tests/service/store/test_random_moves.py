"""Whatever staff enter and correct, it is taken or refused in words, and the record holds."""

import random
from contextlib import closing, suppress

import pytest

from smartbed_service.actions import admissions, charting, corrections
from smartbed_service.actions.reporting.review import review
from smartbed_service.care.errors import ConflictError, InvalidError
from smartbed_service.care.records import ChartKind, Patient, Plan
from smartbed_service.store import alerts, history
from tests.service.care.scenes import MIN, START, Scene, observation

BEDS = "abc"
CARE = {"stale_after": "40s", "turn_every": "5m"}


def enter(scene, rng, stay_ids):
    bed, answer = rng.choice(BEDS), rng.choice([None, True, True, False])
    time = rng.choice([None, None, START + scene.t - rng.uniform(0, min(scene.t, 6 * MIN))])
    stay_id, roll = rng.choice([*stay_ids[-4:], scene.state(bed).stay.id]), rng.random()
    moves = [move for move in scene.read(history.stay_moves, stay_id) if move.stands]
    if roll < 0.25:
        plan = rng.choice([Plan(), Plan(fall_risk=True)])
        patient = Patient("Simulated patient", str(len(stay_ids)))
        stay = scene.do(admissions.admit, bed, patient, plan, time=time, same_body=answer)
        stay_ids.append(stay.id)
    elif roll < 0.4:
        scene.do(admissions.discharge, stay_id, time=time, keep_watching=rng.random() < 0.7)
    elif roll < 0.55:
        more = {name: rng.random() < 0.2 for name in ("swap", "with_mat")}
        scene.do(admissions.transfer, stay_id, bed, time=time, same_body=answer, **more)
    elif roll < 0.6:
        scene.do(corrections.reopen, stay_id, rng.choice([None, bed]))
    elif roll < 0.65:
        scene.do(charting.chart, stay_id, ChartKind.REFUSED, time=time)
    elif moves:
        ways = {"struck": True}, {"to_bed": bed}, {"same_body": answer}, {"time": time}
        scene.do(corrections.correct_move, rng.choice(moves).id, **rng.choice(ways))


@pytest.mark.parametrize("seed", range(2))
def test_every_open_alert_is_of_whoever_is_in_its_bed(tmp_path, seed):
    rng, stay_ids, lying = random.Random(seed), [], dict.fromkeys(BEDS, "supine")
    with closing(Scene(f"sqlite:///{tmp_path / 'ward.db'}", BEDS, **CARE)) as scene:
        for _ in range(50):
            lying[rng.choice(BEDS)] = rng.choice(["supine", "supine", "left", "edge", "empty"])
            for _ in range(rng.choice([1, 6])):
                scene.t += 20
                now = START + scene.t
                scene.past.observe([observation(lying[b], now, b, interval_s=20) for b in BEDS])
            with suppress(ConflictError, InvalidError):
                enter(scene, rng, stay_ids)
            theirs = [a for a in scene.read(alerts.open_alerts) if not a.kind.technical]
            assert all(alert.stay_id == scene.state(alert.bed).stay.id for alert in theirs)
            assert len({(alert.bed, alert.kind) for alert in theirs}) == len(theirs)
        for stay in (scene.read(history.stay, stay_id) for stay_id in stay_ids):
            times = stay.start, stay.end or now
            found = scene.read(review, scene.settings, stay.id, *times, in_detail=True)
            assert found.handover.stay == stay
