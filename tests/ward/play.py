"""Playing a world through the real rules, actions and store, and noting what they show."""

import tempfile
from bisect import bisect_right
from collections import defaultdict
from contextlib import closing
from math import inf
from typing import NamedTuple

from smartbed_service.actions import board
from smartbed_service.actions.reporting import exports, reports
from smartbed_service.actions.transaction import staff_transaction
from smartbed_service.care import board_view
from smartbed_service.store import alerts, poses
from smartbed_service.workers.care.backfill import Backfill
from tests.service.care.scenes import START, Scene
from tests.ward import mats
from tests.ward.oracle.terms import Told
from tests.ward.staff import Staff
from tests.ward.truth import DAY, HOUR, MIN

_LOOK_EVERY_S = 20 * MIN


class Report(NamedTuple):
    """A whole stay's handover, in the world's times and plain values."""

    start: float
    end: float
    timeline: list
    parts: tuple
    clocks: list
    notes: list
    poses: list
    free: dict
    """When the history calls the sacrum, and a heel, free."""


class Seen(NamedTuple):
    told: list
    boards: list
    reports: dict
    replans: list


def play(truth, entries):
    with tempfile.TemporaryDirectory() as folder:
        url = f"sqlite:///{folder}/smartbed.db"
        with closing(Scene(url, truth.beds, stale_after=f"{2 * mats.SLOW_S + 5}s")) as scene:
            return _Run(truth, scene).play(entries)


class _Run:
    def __init__(self, truth, scene):
        self.truth, self.store, self.settings = truth, scene.store, scene.settings
        self.past, self.staff = scene.past, Staff()
        self.frames = {mat: list(mats.observations(truth, mat)) for mat in truth.beds}
        self.boards, self.replans = [], []

    def play(self, entries):
        truth = self.truth
        steps = [(entry.at, self.enter, entry) for entry in entries if entry.at < truth.end]
        steps += [(start, self.stop, end) for start, end in truth.outages]
        steps += [(at, self.look, None) for at in range(0, truth.end, _LOOK_EVERY_S)]
        running_from = 0
        for at, step, argument in sorted(steps, key=lambda step: step[0]):
            if at >= running_from:
                self.feed(at)
                running_from = step(at, argument) or running_from
            elif step == self.enter:
                step(at, argument)
        self.feed(truth.end)
        self.past.finish(START + truth.end)
        with self.store.reading() as db:
            stays = self.staff.stay_ids.items()
            reported = {person: self.report(db, stay_id) for person, stay_id in stays}
            return Seen(self.told(db), self.boards, reported, self.replans)

    def feed(self, until):
        if isinstance(self.past, _Stopped):
            self.past = Backfill(self.store, self.settings, START + self.past.until)
        due = []
        for frames in self.frames.values():
            count = bisect_right(frames, until, key=lambda seen: seen.reading.seq)
            due += frames[:count]
            del frames[:count]
        self.past.observe(due)

    def stop(self, at, until):
        self.past.finish(START + at)
        self.past = _Stopped(self.store, self.settings, until)
        return until

    def enter(self, at, entry):
        if entry.what == "answer_alerts":
            if not isinstance(self.past, _Stopped) and any(s.alerts for s in self.states(at)):
                self.staff.enter(self.past, entry)
        elif entry.what == "change_plan" and "time" not in entry.details:
            if not isinstance(self.past, _Stopped):
                self.past.finish(START + at)
            before = self.earlier_hours(entry.who, at)
            self.staff.enter(self.past, entry)
            self.replans.append((at, entry.who, before, self.earlier_hours(entry.who, at)))
        else:
            self.staff.enter(self.past, entry)

    def states(self, at):
        for monitor in self.past.watched.beds.values():
            monitor.advance(START + at)
            yield board_view.bed_state(monitor, "", START + at)

    def look(self, at, _):
        for state in self.states(at):
            person, is_live = self.person_of(state.stay.id), state.status == "live"
            self.boards.append((at, state.id, person, is_live, state.turn_to, state.turn_to_wounds))

    def person_of(self, stay_id):
        return next((who for who, id_ in self.staff.stay_ids.items() if id_ == stay_id), None)

    def earlier_hours(self, person, at):
        period = {"start": START + at - 6 * HOUR, "end": START + at}
        with self.store.reading() as db:
            (report,) = reports.handovers(
                db, self.settings, [self.staff.stay_ids[person]], **period
            )
        return _parts(report.totals)

    def report(self, db, stay_id):
        end = START + self.truth.end
        (report,) = reports.handovers(db, self.settings, [stay_id], start=START - DAY, end=end)
        clocks = []
        if report.stay.end is None:
            state = board.bed_state(db, self.settings, report.stay.bed, end)
            clocks = [state.id, state.turn_due_at, state.surfaces, state.sites]
        timeline = [(e.start - START, e.end - START, e.gap or e.posture) for e in report.timeline]
        kept = poses.poses(db, stay_id, limit=10**6).items
        free = {"sacrum": [], "left_heel": []}
        for each in exports.sites_of_stay(db, self.settings, stay_id, end=end).items:
            if each.state == "free" and each.site in free:
                free[each.site].append((each.start - START, each.end - START))
        return Report(
            report.start - START,
            report.end - START,
            timeline,
            _parts(report.totals),
            clocks,
            [entry.note for entry in report.charted if entry.kind],
            [(seen.time - START, number) for seen in kept if (number := mats.whose(seen.pose))],
            free,
        )

    def told(self, db):
        by_alert, found = defaultdict(list), []
        for event in alerts.alert_events(db, 0, limit=10**6):
            by_alert[event.alert.id].append(event)
        for events in by_alert.values():
            for event, end in zip(events, [*(e.time for e in events[1:]), inf], strict=True):
                if (alert := event.alert).resolved_at is None:
                    span = event.time - START, end - START
                    about = (
                        alert.kind.value,
                        alert.priority,
                        alert.bed,
                        self.person_of(alert.stay_id),
                    )
                    found.append(Told(*span, *about, paged=event.change == "raised"))
        return sorted(found, key=lambda told: told.start)


class _Stopped(NamedTuple):
    """No care worker runs, but staff can still act."""

    store: object
    settings: object
    until: float

    def staff_transaction(self, at, by):
        return staff_transaction(self.store, self.settings, None, by, now=at)


def _parts(totals):
    parts = totals.within_plan_s, totals.overdue_s, totals.restricted_s, totals.unobserved_s
    return tuple(round(part, 3) for part in parts)
