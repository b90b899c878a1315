"""Whatever staff do, in whatever order, the records stay whole."""

import random
from collections import Counter
from contextlib import closing, suppress
from functools import partial
from itertools import pairwise

import pytest

from smartbed_core.pose import Posture
from smartbed_service.actions import (
    admissions,
    alert_answers,
    board,
    charting,
    corrections,
    pausing,
    plans,
)
from smartbed_service.care.errors import ConflictError
from smartbed_service.care.records import ChartKind, Patient, PauseReason, Plan
from smartbed_service.store import alerts, history
from tests.service.care.scenes import Scene


def act_at_random(act, chance, beds):
    """One action that a nurse or an admissions system might take, whether it fits or not."""
    bed, other = chance.sample(beds, 2)
    stay_id = board.current_stay_id(act.db, act.settings, bed)
    plan = Plan(forbidden=chance.choice([(), ("left",)]), fall_risk=chance.random() < 0.5)
    ended = history.stays(act.db, current=False, admitted=True, limit=1).items
    choices = [
        (admissions.admit, bed, Patient("Simulated patient"), plan),
        (admissions.transfer, stay_id, other),
        (partial(admissions.transfer, swap=True), stay_id, other),
        (admissions.discharge, stay_id),
        (plans.change_plan, stay_id, plan),
        (admissions.cancel_admission, stay_id),
        (corrections.cancel_transfer, stay_id),
        (charting.chart, stay_id, ChartKind.TURNED),
        (pausing.pause, stay_id, chance.choice(list(PauseReason))),
        (pausing.resume, stay_id),
        *((corrections.reopen, stay.id, bed) for stay in ended),
        *(
            (chance.choice([alert_answers.acknowledge, alert_answers.resolve]), alert.id)
            for alert in alerts.open_alerts(act.db)[:2]
        ),
    ]
    action, *arguments = chance.choice(choices)
    action(act, *arguments)


def assert_whole(db, states):
    """Every open record is of a stay that is in its bed, and none is doubled."""
    current = {state.id: state.stay.id for state in states}
    open_alerts = alerts.open_alerts(db)
    assert set(Counter((alert.bed, alert.kind) for alert in open_alerts).values()) <= {1}
    for alert in open_alerts:  # An exit stays in the bed that its patient got up from.
        whose = current.values() if alert.kind == "bed_exit" else (None, current[alert.bed])
        assert alert.stay_id in whose
    episodes = history.episodes(db, None, limit=100_000).items
    for stay_id in {episode.stay_id for episode in episodes}:
        theirs = [episode for episode in episodes if episode.stay_id == stay_id]
        for earlier, later in pairwise(theirs):
            assert earlier.start <= earlier.end <= later.start
        assert theirs[-1].end or current[theirs[-1].bed] == stay_id
        for earlier, later in pairwise(history.occupancies(db, stay_id)):
            assert earlier.end <= later.start
    for state in states:
        if state.turn_state == "overdue" and not state.pause:
            left = state.not_moved and state.not_moved.bed
            theirs = [alert.kind for alert in open_alerts if alert.bed in (state.id, left)]
            assert "prolonged_posture" in theirs


@pytest.mark.parametrize("seed", range(2))
def test_a_random_shift(tmp_path, seed):
    chance, postures = random.Random(seed), [*Posture, Posture.EMPTY, Posture.SUPINE]
    care = {"turn_every": "40s", "confirm_after": "5s", "relief_after": "20s", "pause_for": "30s"}
    with closing(Scene(f"sqlite:///{tmp_path / 'ward.db'}", **care)) as scene:
        for _ in range(60):
            seconds = chance.choice([1, 4, 15, 60])
            if chance.random() < 0.15:
                chance.choice([scene.wait, scene.restart])(seconds)
            else:
                scene.lie(chance.choice(postures), seconds, b=chance.choice([*postures, None]))
            with suppress(ConflictError):
                scene.do(act_at_random, chance, ["a", "b"])
            scene.read(assert_whole, [scene.state("a"), scene.state("b")])
