"""A shift that is entered late, wrongly and twice, then corrected, equals one entered rightly."""

import random
from collections import deque
from contextlib import closing, suppress

import msgspec
import pytest
from sqlalchemy import delete, func, select

from smartbed_service.actions import (
    admissions,
    board,
    caches,
    charting,
    corrections,
    pausing,
    plans,
)
from smartbed_service.actions.reporting import bed_days, reports
from smartbed_service.care.errors import ConflictError, InvalidError
from smartbed_service.care.limits import limits_of
from smartbed_service.care.records import ChartKind, Patient, PauseReason, Plan
from smartbed_service.store import history, poses, tables
from tests.service.care.scenes import HEELS, MIN, PELVIS, START, Scene, observation

BEDS, EVERY_S = "abcd", 10
CARE = {"turn_every": "20m", "relief_after": "5m", "stale_after": "25s"}
LYING = ("supine", "left", "right")


def random_plan(chance):
    return Plan(chance.choice([None, 600, 2400]), chance.choice([(), (), ("left",), ("supine",)]))


class Shift:
    """What truly happens: the frames of each mat, and the entries that are due."""

    def __init__(self, seed, steps):
        self.chance = random.Random(seed)
        self.t, self.frames, self.entries, self.people = 0, [], [], 0
        self.mat_on = {bed: bed for bed in BEDS}
        self.felt = dict.fromkeys(BEDS, "empty")
        self.bed_of, self.dead = {}, set()
        self.run(2 * MIN)
        for _ in range(steps):
            free = [bed for bed in BEDS if bed not in self.bed_of.values()]
            if free and (len(self.bed_of) < 2 or self.chance.random() < 0.1):
                self.admit(self.chance.choice(free))
            else:
                self.happen(self.chance.choice(list(self.bed_of)), free)
            self.run(self.chance.choice([1, 2, 7, 25]) * MIN)

    def run(self, seconds):
        for _ in range(seconds // EVERY_S):
            self.t += EVERY_S
            self.frames += [
                observation(felt, START + self.t, mat, hot=PELVIS + HEELS, interval_s=EVERY_S)
                for mat, felt in self.felt.items()
                if mat not in self.dead
            ]

    def feel(self, beds, felt, seconds=0):
        self.felt.update((self.mat_on[bed], felt) for bed in beds if self.mat_on[bed])
        self.run(seconds)

    def get_up(self, *beds):
        self.feel(beds, "edge", 20)
        self.feel(beds, "empty", self.chance.choice([30, 120]))

    def enter(self, what, who, **details):
        self.entries.append((self.t, what, who, details))

    def lie_down(self, who, bed):
        self.bed_of[who] = bed
        self.feel([bed], self.chance.choice(LYING))

    def admit(self, bed):
        self.people += 1
        self.enter("admit", self.people, bed=bed, plan=random_plan(self.chance))
        self.lie_down(self.people, bed)

    def happen(self, who, free):
        chance, bed = self.chance, self.bed_of[who]
        what = chance.choice(
            ["turn", "turn", "move", "wheel", "swap", "go", "plan", "chair", "mat"]
        )
        if what == "turn":
            self.feel([bed], posture := chance.choice(LYING))
            self.enter("chart", who, posture=posture)
        elif what == "move" and free:
            self.get_up(bed)
            self.enter("transfer", who, to_bed=(to_bed := chance.choice(free)))
            self.lie_down(who, to_bed)
        elif what == "wheel" and free and self.mat_on[bed]:
            self.bed_of[who] = to_bed = chance.choice(free)
            self.mat_on[to_bed], self.mat_on[bed] = self.mat_on[bed], None
            self.enter("transfer", who, to_bed=to_bed, with_mat=True)
        elif what == "swap":
            other = chance.choice([each for each in self.bed_of if each != who])
            self.get_up(bed, to_bed := self.bed_of[other])
            self.enter("transfer", who, to_bed=to_bed, swap=True)
            self.lie_down(who, to_bed)
            self.lie_down(other, bed)
        elif what == "go":
            self.get_up(self.bed_of.pop(who))
            self.enter("discharge", who)
        elif what == "plan":
            self.enter("plan", who, plan=random_plan(chance))
        elif what == "chair":
            self.get_up(bed)
            self.enter("pause", who)
            self.run(10 * MIN)
            self.lie_down(who, bed)
        elif what == "mat":
            self.dead ^= {self.mat_on[bed]}


def fill_cache(scene):
    scene.wait(0)
    while bed_days.fill(scene.store, scene.settings, START + scene.t):
        pass


class CarefulWard:
    """It enters everything as it happens."""

    def __init__(self, scene, shift):
        self.scene, self.stays, self._frames = scene, {}, deque(shift.frames)
        for t, what, who, details in shift.entries:
            self.play_until(self.entered_at(t))
            self.enter(what, who, START + t, details)
        self.play_until(max(shift.t, scene.t))

    def entered_at(self, t):
        return t

    def play_until(self, t):
        frames = []
        while self._frames and self._frames[0].reading.time <= START + t:
            frames.append(self._frames.popleft())
        self.scene.past.observe(frames)
        self.scene.t = t

    def enter(self, what, who, time, details):
        do, stay_id = self.scene.do, self.stays.get(who)
        if what == "admit":
            patient = Patient(f"Simulated patient {who}", str(who))
            stay = do(admissions.admit, details["bed"], patient, details["plan"], time=time)
            self.stays[who] = stay.id
            return stay
        if what == "chart":
            return do(charting.chart, stay_id, ChartKind.TURNED, time=time, **details)
        if what == "pause":
            return do(pausing.pause, stay_id, PauseReason.IN_CHAIR, time=time)
        action = plans.change_plan if what == "plan" else getattr(admissions, what)
        return do(action, stay_id, time=time, **details)


class HurriedWard(CarefulWard):
    """It enters things late, and often wrongly or twice. It finds each mistake in the end."""

    def __init__(self, scene, shift):
        self._chance, self._end, self._corrections = random.Random(shift.t), shift.t, []
        self.mistakes = 0
        super().__init__(scene, shift)
        self.correct()

    def entered_at(self, t):
        return min(
            max(t + self._chance.choice([0, 30, 5 * MIN, 45 * MIN]), self.scene.t), self._end
        )

    def correct(self):
        while self._corrections:
            self._corrections.pop()()

    def enter(self, what, who, time, details):
        # One wrong move is found before the next is entered. Other mistakes can wait.
        if what not in ("chart", "pause") or self._chance.random() < 0.3:
            self.correct()
        try:
            self._enter_badly(what, who, time, details)
        except (ConflictError, InvalidError):
            self.correct()
            super().enter(what, who, time, details)
        if what != "discharge" and self._chance.random() < 0.15:
            with suppress(ConflictError):
                self._later(
                    corrections.reopen, self.scene.do(admissions.discharge, self.stays[who]).id
                )
        if what == "transfer" and self._chance.random() < 0.3:
            self.correct()
            with pytest.raises(ConflictError):
                super().enter(what, who, time, details)

    def _enter_badly(self, what, who, time, details):
        chance, enter = self._chance, super().enter
        wrong_time = min(time + chance.choice([-600, -70, 0, 70, 600]), START + self.scene.t)
        if what == "chart":
            first = enter(what, who, wrong_time, {"posture": chance.choice(LYING)})
            self._later(charting.correct, first.id, ChartKind.TURNED, time=time, **details)
            self._later(charting.correct, enter(what, who, wrong_time, details).id, None)
        elif what == "plan":
            enter(what, who, time, {"plan": random_plan(chance)})
            self._later(plans.change_plan, self.stays[who], details["plan"], time)
        elif what == "pause":
            self._pause_badly(who, time, wrong_time)
        else:
            self._move_badly(what, who, time, wrong_time, details)

    def _pause_badly(self, who, time, wrong_time):
        first, second = (
            self.scene.do(
                pausing.pause, self.stays[who], reason, time=wrong_time, duration_s=5 * MIN
            )
            for reason in self._chance.sample([*PauseReason], 2)
        )
        right = {"reason": PauseReason.IN_CHAIR, "time": time, "duration_s": 60 * MIN}
        self._later(pausing.correct_pause, first.id, **right)
        self._later(pausing.correct_pause, second.id, struck=True)

    def _move_badly(self, what, who, time, wrong_time, details):
        wrong, right = dict(details), {"time": time}
        key = {"admit": "bed", "transfer": "to_bed"}.get(what)
        if key and not details.get("swap") and self._chance.random() < 0.4:
            wrong[key], right["to_bed"] = self._chance.choice(BEDS), details[key]
        if details.get("with_mat") and self._chance.random() < 0.5:
            wrong["with_mat"], right["with_mat"] = False, True
        super().enter(what, who, wrong_time, wrong)
        move = self.scene.read(history.stay_moves, self.stays[who])[-1]
        self._later(self._correct_move, move, right, details)

    def _correct_move(self, act, move, right, details):
        try:
            with act.db.begin_nested():
                corrections.correct_move(act, move.id, **right)
        except ConflictError:
            assert move.swap, "only a swap of the wrong two patients must be entered again"
            corrections.correct_move(act, move.id, struck=True)
            admissions.transfer(act, move.stay_id, time=right["time"], **details)

    def _later(self, action, *arguments, **options):
        self.mistakes += 1
        self._corrections.append(lambda: self.scene.do(action, *arguments, **options))


def answers(ward):
    """All that depends on the facts. What staff were told meanwhile is history, and differs."""
    scene, now = ward.scene, START + ward.scene.t
    found = {
        "board": scene.read(board.bed_states, scene.settings, None, now),
        "report": scene.read(reports.ward_report, scene.settings, START, now),
    }
    for who, stay_id in ward.stays.items():
        handover = scene.read(reports.handover, scene.settings, stay_id, start=START, end=now)
        found[who] = {
            "handover": [handover.stay, handover.timeline, handover.totals, handover.pauses],
            "outcomes": [handover.turns, handover.shear],
            "episodes": scene.read(history.episodes, stay_id, limit=1000).items,
            "beds": scene.read(history.occupancies, stay_id),
        }
    return without_ids(msgspec.to_builtins(found))


def without_ids(value):
    if isinstance(value, dict):
        left_out = ("id", "stay_id", "alerts", "revision", "recorded_at", "corrects")
        left_out += ("vacant_alerts", "no_mat_alerts", "answered_alerts", "answer_s")
        left_out += ("unrelieved_s",)
        return {key: without_ids(item) for key, item in value.items() if key not in left_out}
    return [without_ids(item) for item in value] if isinstance(value, list | tuple) else value


def delete_every_cache(scene):
    with scene.store.writing() as db:
        periods = tables.episodes, tables.turns, tables.shear
        for cache in (
            tables.folds,
            *periods,
            tables.bed_days,
            tables.occupancies,
            tables.placements,
        ):
            db.execute(delete(cache))
        db.execute(tables.pauses.update().values(lapsed_at=None))
        db.execute(tables.beds.update().values(stay_id="", mat=None))
        db.execute(tables.stays.update().values(bed="", body_seen=False))
    caches.restore(scene.store, limits_of(scene.settings.care), START + scene.t)


def check_shift(seed, careful_url, hurried_url):
    shift = Shift(seed, steps=24)
    with (
        closing(Scene(careful_url, BEDS, **CARE)) as one,
        closing(Scene(hurried_url, BEDS, **CARE)) as other,
    ):
        careful, hurried = CarefulWard(one, shift), HurriedWard(other, shift)
        right = answers(careful)
        assert hurried.mistakes > 3
        assert answers(hurried) == right
        for stay_id in hurried.stays.values():
            beds = other.read(history.occupancies, stay_id)
            for pose in other.read(poses.poses, stay_id, limit=1000).items:
                assert any(
                    o.bed == pose.bed and o.start <= pose.time < (o.end or 2e9) for o in beds
                )
        delete_every_cache(other)
        assert answers(hurried) == right
        correct_a_day_later(hurried)


def correct_a_day_later(ward):
    """By then the shift's dates are cached."""
    scene = ward.scene
    scene.wait(86400 + 3600)

    def report():
        return scene.read(reports.ward_report, scene.settings, START - 86400, START + scene.t)

    before = report()
    for stay_id in ward.stays.values():
        fill_cache(scene)
        assert scene.read(lambda db: db.scalar(select(func.count()).select_from(tables.bed_days)))
        move = [each for each in scene.read(history.stay_moves, stay_id) if each.stands][-1]
        scene.do(corrections.correct_move, move.id, time=move.time + 5)
    cached = report()
    delete_every_cache(scene)
    assert before != cached == report()


@pytest.mark.parametrize("seed", range(4))
def test_corrections_give_the_record_of_a_careful_ward(seed, tmp_path):
    check_shift(seed, *(f"sqlite:///{tmp_path / name}" for name in ("careful", "hurried")))


def test_on_postgresql_too(tmp_path, postgres):
    check_shift(4, f"sqlite:///{tmp_path / 'careful'}", postgres.new_database())


@pytest.mark.parametrize("beds", ["bca", "acb", "cab"])
def test_moves_at_one_instant_keep_their_order_with_or_without_the_caches(tmp_path, beds):
    with closing(Scene(f"sqlite:///{tmp_path / 'ward'}", BEDS, **CARE)) as scene:
        stay = scene.admit(beds[0])
        for bed in beds[1:]:
            scene.do(admissions.transfer, stay.id, bed, time=START)
        scene.do(admissions.discharge, stay.id, time=START)
        for _ in range(2):
            assert "".join(o.bed for o in scene.read(history.occupancies, stay.id)) == beds
            assert scene.read(history.stay, stay.id).bed == beds[-1]
            delete_every_cache(scene)
