"""A worker's writes against another worker's, and against staff's."""

from contextlib import closing

import pytest

from smartbed_core.settings.care import CareSettings
from smartbed_core.stage import PARTITIONS
from smartbed_service.actions import admissions, alert_answers, board
from smartbed_service.actions.transaction import staff_transaction
from smartbed_service.care.limits import limits_of
from smartbed_service.care.observing import observe
from smartbed_service.store import alerts, history, poses
from smartbed_service.workers.care import saving
from smartbed_service.workers.care.loading import Share, load
from smartbed_service.workers.care.watched import Watched
from tests.service.care.scenes import MIN, START, Scene, observation

LIMITS = limits_of(CareSettings())


@pytest.fixture
def scene(tmp_path):
    """Bed `a` has a patient who is a minute short of overdue."""
    with closing(Scene(f"sqlite:///{tmp_path / 'ward.db'}")) as scene:
        scene.stay = scene.admit(fall_risk=True)
        scene.lie("supine", 119 * MIN)
        scene.wait(0)
        yield scene


class Worker:
    """Bed `a` in one worker's memory, which writes only when told."""

    def __init__(self, scene):
        self.scene, self.now = scene, START + scene.t
        self.watched, share = (
            Watched(LIMITS, "worker"),
            Share(scene.settings, frozenset(range(PARTITIONS))),
        )
        with scene.store.reading() as db:
            self.watched.take(load(db, share, ["a"], (), LIMITS, self.now), self.now)

    def lie(self, posture, seconds):
        frames = [observation(posture, self.now + second + 1) for second in range(seconds)]
        self.now += seconds
        sightings = [(self.watched.mats["a"], frame, frame.reading.time) for frame in frames]
        return observe(sightings, replaying=True)[1]

    def batch(self):
        self.watched.tick(self.watched.beds["a"], self.now)
        return self.watched.batch(self.now, [], ["a"])

    def save(self, batch=None):
        batch = batch or self.batch()
        with self.scene.store.writing() as db:
            saved = saving.save(db, batch, LIMITS)
        self.watched.saved(batch)
        return saved

    def staff(self, action, *arguments):
        with staff_transaction(
            self.scene.store, self.scene.settings, None, "Nurse", self.now
        ) as act:
            return action(act, *arguments)

    def stored(self):
        with self.scene.store.reading() as db:
            found = [a for a in alerts.alerts(db).items[::-1] if not a.kind.technical]
            episodes = history.episodes(db, self.scene.stay.id).items
        return found, [(e.posture, e.end and e.end - START) for e in episodes]


def test_the_second_of_two_workers_is_refused(scene):
    one, other = Worker(scene), Worker(scene)
    for worker in (one, other):
        worker.lie("supine", 2 * MIN)
        worker.lie("left", MIN)
    assert (one.save().refused_mats, other.save().refused_mats) == (set(), {"a"})
    found, episodes = one.stored()
    assert (len(found), episodes) == (1, [("supine", 121 * MIN), ("left", None)])


def test_a_batch_whose_reply_was_lost_can_be_saved_again(scene):
    worker = Worker(scene)
    worker.lie("supine", 2 * MIN)
    batch = worker.batch()
    assert len(worker.save(batch).events) == 1
    assert worker.save(batch) == saving.Saved(events=[], void=[])
    worker.lie("left", MIN)
    assert [event.change for event in worker.save().events] == ["resolved"]


def test_its_poses_are_kept_once_though_the_patient_has_moved_since(scene):
    worker = Worker(scene)
    kept = worker.lie("left", 2 * MIN)
    batch = worker.batch()._replace(poses=kept)
    worker.save(batch)
    worker.now += 1
    worker.staff(admissions.transfer, scene.stay.id, "b")
    worker.save(batch)
    with scene.store.reading() as db:
        stored = poses.poses(db, scene.stay.id, start=kept[0].time).items
    assert [pose.time for pose in stored] == [pose.time for pose in kept]


def test_an_acknowledgement_survives_a_write_by_a_worker_that_has_not_heard_of_it(scene):
    worker = Worker(scene)
    worker.lie("supine", 15 * MIN)
    (raised,) = worker.save().events
    worker.staff(alert_answers.acknowledge, raised.alert.id)
    worker.lie("supine", 2 * MIN)
    worker.save()
    ((alert,), _) = worker.stored()
    assert (alert.priority, alert.state, alert.acknowledged_by) == (
        "medium",
        "acknowledged",
        "Nurse",
    )


def test_a_late_write_after_a_discharge_keeps_what_came_before_it_and_no_more(scene):
    worker = Worker(scene)
    worker.lie("supine", 2 * MIN)
    worker.lie("edge", 5)
    worker.lie("empty", MIN - 5)
    worker.staff(admissions.discharge, scene.stay.id)
    worker.lie("left", 2 * MIN)
    worker.save()
    found, episodes = worker.stored()
    assert episodes == [("supine", 121 * MIN + 5), ("empty", 122 * MIN)]
    assert [(a.kind, a.state) for a in found] == [
        ("prolonged_posture", "resolved"),
        ("bed_exit", "resolved"),
    ]
    with scene.store.reading() as db:
        state = board.bed_state(db, scene.settings, "a", worker.now)
    assert (list(state.surfaces), state.alerts) == (["left"], ())


def test_the_old_beds_worker_cannot_resolve_an_alert_that_left_with_its_patient(scene):
    worker = Worker(scene)
    worker.lie("supine", 2 * MIN)
    worker.save()
    worker.lie("left", MIN)
    worker.staff(admissions.transfer, scene.stay.id, "b")
    worker.save()
    assert [(alert.bed, alert.state) for alert in worker.stored()[0]] == [("b", "active")]


def test_alerts_that_a_refused_worker_had_shown_are_kept_once(scene):
    loser, winner = Worker(scene), Worker(scene)
    loser.lie("supine", 2 * MIN)
    loser.lie("edge", 5)
    winner.lie("supine", 3 * MIN)
    winner.save()
    batch = loser.batch()
    for _ in range(2):
        assert loser.save(batch).refused_mats == {"a"}
    assert [alert.kind for alert in winner.stored()[0]] == ["prolonged_posture", "bed_exit"]
