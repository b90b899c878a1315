"""No order of fidgets, gaps, acknowledgements and restarts delays a due alert."""

from itertools import pairwise

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from smartbed_core.settings.care import CareSettings
from smartbed_service.care.alerts.changes import acknowledged
from smartbed_service.care.folding.fold import fold
from smartbed_service.care.limits import limits_of
from smartbed_service.care.monitor import BedMonitor, BedRecord
from smartbed_service.care.records import AlertKind, ChartedEvent, ChartKind, MatState, new_id
from smartbed_service.care.sensing.sensor import MatRecord, MatSensor
from smartbed_service.store.beds import unwritten_bed
from tests.service.care.scenes import START, observation

TURN_S, CONFIRM_S, RELIEF_S = 300, 20, 60
LIMITS = limits_of(
    CareSettings(
        turn_every=f"{TURN_S}s",
        confirm_after=f"{CONFIRM_S}s",
        relief_after=f"{RELIEF_S}s",
        silence_for="40s",
        medium_after="50s",
        escalate_after="100s",
    )
)


class Run:
    """One bed's rules. A restart keeps only what the store would."""

    def __init__(self):
        self.t, self.events = 0, []
        self.sensor = MatSensor(MatRecord(MatState("a", awaited_since=START)), LIMITS)
        self.monitor = BedMonitor(unwritten_bed("a", LIMITS, START), self.sensor, LIMITS, START)

    @property
    def now(self):
        return START + self.t

    def lie(self, posture, seconds):
        for _ in range(seconds):
            self.t += 1
            if posture:
                seen = observation(posture, self.now)
                self.sensor.see(seen.reading, seen.pose, self.now)
            if self.monitor.next_tick <= self.now:
                self.monitor.tick(self.now)
            self.events += [(self.t, event) for event in self.monitor.book.events]
            self.monitor.book.events = []

    def follow(self, **changes):
        record = replace(self.monitor.copied(), **changes)
        self.monitor = BedMonitor(record, self.sensor, LIMITS, self.now)

    def restart(self, down_s):
        stored = msgspec.msgpack.encode((self.sensor.record, self.monitor.copied()))
        mat, bed = msgspec.msgpack.decode(stored, type=tuple[MatRecord, BedRecord])
        self.t += down_s
        self.sensor = MatSensor(mat, LIMITS)
        self.sensor.listen(self.now)
        self.monitor = BedMonitor(bed, self.sensor, LIMITS, self.now)
        self.lie(None, 1)

    def acknowledge(self):
        self.follow(
            alerts=[
                a
                if a.resolved_at
                else acknowledged(a, self.now, "Nurse", LIMITS.silence_for_s).alert
                for a in self.monitor.book.alerts
            ]
        )

    def episodes(self):
        sensed = {"stretches": {"a": self.sensor.record.stretches}, "checkpoint": None}
        return fold(replace(self.monitor.record.facts, **sensed), self.now).episodes

    def chart_unseen_turn(self):
        """Between frames that show the patient as before."""
        self.lie("supine", 2 * CONFIRM_S)
        turn = ChartedEvent(
            new_id(), "stay", "a", ChartKind.TURNED, self.now - 1, self.now, "Nurse"
        )
        facts = self.monitor.record.facts
        self.follow(facts=replace(facts, charted=[*facts.charted, turn]))
        self.lie("supine", 2 * CONFIRM_S)

    def fidget(self, posture, seconds):
        self.lie("supine", CONFIRM_S)
        self.lie(posture, seconds)
        self.lie("supine", CONFIRM_S)

    def first(self, change):
        overdue = (
            t for t, e in self.events if e.alert.kind == "prolonged_posture" and e.change == change
        )
        return next(overdue)

    def due(self):
        due_at = self.monitor.folded.state.due_at
        return None if due_at is None else round(due_at - START)


POSTURES = st.sampled_from(["supine", "left", "right", "prone", "sitting", "empty", "unknown"])
UPSETS = st.one_of(
    st.tuples(st.just("lie"), st.sampled_from([None, "unknown"]), st.integers(1, 150)),
    st.tuples(st.just("restart"), st.integers(0, 40)),
    st.tuples(st.just("acknowledge")),
)
NO_TURNS = st.one_of(
    UPSETS,
    st.tuples(st.just("fidget"), POSTURES, st.integers(1, 15)),
    st.tuples(st.just("chart_unseen_turn")),
)


@settings(max_examples=100)
@given(st.lists(NO_TURNS, max_size=14))
def test_a_patient_who_is_not_turned_alerts_on_the_second(steps):
    run, downtimes = Run(), []
    run.lie("supine", CONFIRM_S)
    for name, *arguments in steps:
        began = run.t
        getattr(run, name)(*arguments)
        if name == "restart":
            downtimes.append((began, run.t))
        assert run.due() == TURN_S
    run.lie("supine", max(TURN_S + 150 - run.t, 50))

    def first_chance(t):
        return next((up for down, up in downtimes if down < t <= up), t)

    assert run.first("raised") == first_chance(TURN_S)
    assert run.first("escalated") == first_chance(TURN_S + 100)
    assert len({e.alert.id for _, e in run.events if e.alert.kind == "prolonged_posture"}) == 1
    alert = run.monitor.book.open[AlertKind.PROLONGED_POSTURE]
    assert (alert.state, alert.priority) == ("active", "medium")


def true_due(lying):
    """The rule, second by second, on the postures that the patient was really in."""
    loaded, rested = {}, {}
    for posture in lying:
        loaded[posture], rested[posture] = loaded.get(posture, 0) + 1, 0
        for other in loaded.keys() - {posture}:
            rested[other] += 1
            loaded[other] *= rested[other] < RELIEF_S
    return len(lying) + TURN_S - loaded[posture]


SIDES = st.sampled_from(["supine", "left", "right"])
STRETCHES = st.tuples(SIDES, st.integers(25, 120), st.integers(0, 24), st.lists(UPSETS, max_size=2))


@settings(max_examples=100)
@given(st.lists(STRETCHES, min_size=1, max_size=6))
def test_upsets_around_real_turns_never_make_a_clock_late(stretches):
    run, lying = Run(), ["supine"] * 30
    run.lie("supine", 30)
    for posture, seconds, before_upsets, upsets in stretches:
        run.lie(posture, before_upsets)
        for name, *arguments in upsets:
            getattr(run, name)(*arguments)
        run.lie(posture, seconds)
        lying += [posture] * (run.t - len(lying))
        assert run.due() <= true_due(lying) + 2, (
            stretches
        )  # Two bad frames before a turn count for nothing.
    if not any(upsets for *_, upsets in stretches):
        assert run.due() == true_due(lying)


ANYTHING = st.one_of(
    st.tuples(st.just("lie"), st.none() | POSTURES, st.integers(1, 130)),
    st.tuples(st.just("restart"), st.integers(0, 400)),
    st.tuples(st.just("acknowledge")),
)


@settings(max_examples=100)
@given(st.lists(ANYTHING, max_size=20))
def test_episodes_join_up_and_each_kind_has_one_open_alert(steps):
    run = Run()
    for name, *arguments in steps:
        getattr(run, name)(*arguments)
    for earlier, later in pairwise(run.episodes()):
        assert earlier.start <= earlier.end == later.start
        assert (earlier.posture, earlier.gap) != (later.posture, later.gap)
    open_ids = {}
    for _, event in run.events:
        kind = event.alert.kind
        assert (kind not in open_ids) == (event.change in ("raised", "reopened"))
        assert open_ids.setdefault(kind, event.alert.id) == event.alert.id
        if event.change == "resolved":
            del open_ids[kind]
