"""The six promises of docs/care-rules.md, judged from the truth. It imports none of the rules.

A promise is excused only where no design could keep it, and each excuse is marked "Excused".
"""

from collections import Counter, defaultdict
from itertools import pairwise
from math import inf
from typing import NamedTuple

from tests.ward.spans import Spans
from tests.ward.truth import HOUR, MIN

WITHIN_S = 2 * MIN
EXIT_WITHIN_S = 10
RELIEF_S, AWAY_S, CHAIR_S, SITE_INTERVALS = 15 * MIN, 30 * MIN, HOUR, 2
MOST_NEEDLESS_A_DAY = 0.1

SURFACE = {"supine": "back", "sitting": "back", "edge": "back", "left": "left", "right": "right"}
WOUND_UNDER = {"supine": "sacrum", "left": "left_hip", "right": "right_hip"}
EVIDENT = "dead", "frozen", "saturated"
"""The faults that show. A mat that reads `zeros` looks just like an empty bed."""
LOOK = "bed_exit", "load_vanished", "patient_away"
TECHNICAL = "no_signal", "mat_fault"


class Breach(NamedTuple):
    promise: int
    time: float
    about: tuple
    words: str


class Told(NamedTuple):
    """A time for which an alert was open, and stayed as it was."""

    start: float
    end: float
    kind: str
    priority: str
    bed: str
    person: object
    paged: bool
    """It begins with the alert being raised."""


class Verdict(NamedTuple):
    breaches: list
    needless: list
    counts: Counter


def judge(truth, seen, rightly_entered=None):
    """`seen` is what the product showed, and `rightly_entered` what it showed on the twin ward."""
    ward = _Ward(truth, seen.told)
    patients = [_Patient(ward, person) for person in truth.people]
    breaches = [*ward.one_page_for_a_fault(), *_boards(ward, seen.boards), *_sums(seen)]
    for patient in patients:
        breaches += patient.overdue_is_alerted()
        breaches += patient.exit_is_alerted()
        breaches += patient.one_page_for_a_cause()
        if report := seen.reports.get(patient.person):
            breaches += patient.report_is_true(report)
    if rightly_entered:
        breaches += _same_as(rightly_entered, seen, truth.end)
    counts, needless = ward.counts, []
    for told in (told for told in seen.told if told.paged):
        cause = ward.cause_of(told, patients)
        counts[f"alerts: {cause}"] += 1
        if cause == "needless":
            needless.append(Breach(6, told.start, (told.person, told.bed), f"needless {told.kind}"))
    return Verdict(sorted(breaches, key=lambda breach: breach.time), needless, counts)


class _Ward:
    def __init__(self, truth, told):
        self.truth, self.told, self.counts = truth, told, Counter()
        self.whole = Spans([(0, truth.end)])
        self.stopped = Spans(truth.outages)
        # Excused: a service that is not running tells nobody. A crash loop is no excuse.
        self.down = self.stopped.longer_than(MIN)
        self.broken = {bed: truth.bed_has(bed, *EVIDENT) for bed in truth.beds}
        self.zeros = {bed: truth.bed_has(bed, "zeros") for bed in truth.beds}
        self.blind = {
            bed: truth.bed_has(bed, *EVIDENT, "zeros", "none") | self.stopped for bed in truth.beds
        }
        self.misrecorded = Spans(span for person in truth.people for span in person.misrecorded)

    def one_page_for_a_fault(self):
        for bed, broken in self.broken.items():
            for start, end in broken.widened(after_s=WITHIN_S):
                pages = [t for t in self._pages(TECHNICAL, start, end) if t.bed == bed]
                if len(pages) > 1:
                    yield Breach(6, pages[1].start, (bed,), "a second page for one broken mat")

    def _pages(self, kinds, start, end):
        return [t for t in self.told if t.paged and t.kind in kinds and start <= t.start <= end]

    def cause_of(self, told, patients):
        """`true` if it is so, `in doubt` if nothing could show otherwise, or `needless`."""
        at = told.start
        if told.kind in TECHNICAL:
            if self.broken[told.bed].meets(at - WITHIN_S, at):
                return "true"
            return "in doubt" if at in self.misrecorded else "needless"
        # A turn that has just freed a site must not be answered with an alert about that site.
        lately = at - (0 if told.kind == "site_not_relieved" else WITHIN_S), at
        meant = [
            p for p in patients if p.person is told.person or p.lies_in[told.bed].meets(*lately)
        ]
        if any(patient.warrants(told.kind).meets(*lately) for patient in meant):
            return "true"
        return "in doubt" if any(p.is_in_doubt(told.kind, at) for p in meant) else "needless"


class _Patient:
    def __init__(self, ward, person):
        self.ward, self.person = ward, person
        body, beds = person.body, ward.truth.beds
        self.lies_in = {
            bed: body.when(lambda b, bed=bed: b.place == "bed" and b.bed == bed) for bed in beds
        }
        self.has = {bed: body.when(lambda b, bed=bed: b.bed == bed) for bed in beds}
        self.in_bed = body.when(lambda b: b.place == "bed")
        self.out = body.when(lambda b: b.place in ("chair", "up"))
        self.paused = person.paused.when(bool)
        self.seated = Spans(person.seated_on_record)
        self.blind, self.broken = self._in_own_bed(ward.blind), self._in_own_bed(ward.broken)
        self.moving = Spans((start, end) for start, end, *_ in person.moving)
        # Excused: an entry that is wrong or missing, until it is put right. So is a move that is
        # entered with no time, if a mat that could have told the time did not see. A swap
        # leaves both beds full, so it may also have happened unseen in the hour before.
        self.undated = Spans(
            (start, end)
            for start, end, beds, is_swap in person.moving
            for since in [start - (HOUR if is_swap else WITHIN_S)]
            if any(ward.blind[bed].meets(since, end + WITHIN_S) for bed in beds)
        )
        self.misrecorded = Spans(person.misrecorded) | self.undated
        self.excused = ward.down | self.misrecorded | ~ward.whole
        # Excused: a mat at zeros under a patient whom it has not seen since they got into bed.
        self.unnoticed = Spans(
            (max(came, start), min(left, end))
            for bed in beds
            for start, end in ward.zeros[bed]
            for came, left in self.lies_in[bed]
            if not (Spans([(came, start)]) - ward.blind[bed]).longer_than(WITHIN_S)
        )

    def _in_own_bed(self, by_bed):
        return Spans(pair for bed, spans in by_bed.items() for pair in spans & self.has[bed])

    def _open(self, *kinds, priorities=("low", "medium", "high")):
        """When such an alert was open under their name, or on the bed that is truly theirs."""
        found = []
        for told in self.ward.told:
            if told.kind in kinds and told.priority in priorities:
                span = Spans([(told.start, told.end)])
                found += span if told.person is self.person else span & self.has[told.bed]
        return Spans(found)

    def _unmet(self, promise, needed, given, words, within_s=WITHIN_S):
        self.ward.counts[f"checked: {words}"] += len(needed.longer_than(within_s).pairs)
        for start, _ in (needed - given).longer_than(within_s):
            about = self.person, self.person.body.at(start).bed
            yield Breach(promise, start + within_s, about, f"no alert for {words}")

    def _beyond_plan(self, loaded, intervals=1, forgetting=None, slack_s=0):
        """When time under load is over the plan's. Only a whole rest clears it."""
        found, carried_s, last = [], 0, -inf
        for start, end in loaded:
            if start - last >= RELIEF_S + slack_s or (forgetting and forgetting.meets(last, start)):
                carried_s = 0
            for since, until, orders in self.person.orders:
                due = start + intervals * orders.turn_every_s - carried_s - slack_s
                found.append((max(due, start, since), min(end, until)))
            carried_s, last = carried_s + end - start, end
        return Spans(found)

    def _on(self, surface):
        return self.person.body.when(lambda b: SURFACE.get(b.posture) == surface)

    def overdue(self):
        """Excused: a chair that nobody recorded, and a return to a surface that no mat saw."""
        found, unknown = Spans(), self.blind.widened(WITHIN_S, WITHIN_S) | self.out | self.moving
        for surface in ("back", "left", "right"):
            loaded = self._on(surface) | self.seated if surface == "back" else self._on(surface)
            found |= self._beyond_plan(loaded - self.unnoticed - self.undated, forgetting=unknown)
        return found

    def overdue_is_alerted(self):
        """Promise 1, for surfaces and heels, and for a patient who may be in any chair."""
        excused = self.excused | self.paused
        turn = self._open("prolonged_posture")
        yield from self._unmet(1, self.overdue() - excused, turn, "an overdue turn")

        # Excused: heels that no mat has yet seen under load.
        down = self.person.body.when(lambda b: b.heels == "down") - self.blind - self.moving
        pressed = Spans(
            (first, end)
            for start, end in self.person.body.when(lambda b: b.heels != "free")
            for first, _ in (down & Spans([(start, end)])).longer_than(WITHIN_S).pairs[:1]
        )
        heels = self._beyond_plan(pressed, SITE_INTERVALS, ~Spans()) - excused
        yield from self._unmet(1, heels, turn | self._open("site_not_relieved"), "unrelieved heels")

        # Staff who close a `bed_exit` have looked, so the half hour starts again.
        asked = self._open(*LOOK, *TECHNICAL) | turn | self._open("bed_exit").widened(0, AWAY_S)
        alone = self.person.orders.when(lambda orders: orders.walks_alone)
        unexplained = (self.out | self.unnoticed) - self.seated - self.paused - self.moving
        away = unexplained.widened(-AWAY_S) - alone - excused - self.blind.widened(0, AWAY_S)
        yield from self._unmet(1, away, asked, "a long absence")
        late = Spans(self.person.overstays) - excused - self.blind.widened(0, MIN)
        yield from self._unmet(1, late, asked, "a pause that ran out")

        broken = self.broken & self.in_bed
        yield from self._unmet(1, broken - self.excused, self._open(*TECHNICAL), "a broken mat")

    def exit_is_alerted(self):
        """Promise 2."""
        at_risk = self.person.orders.when(lambda orders: orders.fall_risk)
        # Excused: a mat that cannot see, but then staff must be told that, and not quietly.
        loud = self._open(*TECHNICAL, "bed_exit", priorities=("medium", "high"))
        unwatched = (self.broken & self.in_bed & at_risk) - self.excused - self.moving
        yield from self._unmet(2, unwatched, loud, "a fall risk whom no mat sees")

        exits = self._open("bed_exit")
        noticeable = at_risk - self.excused - self.paused - self.broken - self.ward.stopped
        seen_in_bed = (self.in_bed - self.blind - self.misrecorded).longer_than(EXIT_WITHIN_S)
        for start, end in self.out:
            # Excused: a return to bed that no mat saw. The alert for the exit before it stands.
            since = max((b for _, b in seen_in_bed if b <= start), default=-inf)
            had = Spans((a, inf) for a, b in exits if b > since - EXIT_WITHIN_S)
            if since > -inf:
                needed = Spans([(start, end)]) & noticeable
                yield from self._unmet(2, needed, had, "a fall risk out of bed", EXIT_WITHIN_S)

    def one_page_for_a_cause(self):
        """Promise 6: one absence, or one time on a surface, is raised once."""
        absences = (self.out | self._in_own_bed(self.ward.zeros)).widened(20, WITHIN_S)
        back = (self.in_bed - self.blind).widened(-EXIT_WITHIN_S, -EXIT_WITHIN_S)
        causes = [(LOOK, span) for span in absences - back]
        causes += [(("prolonged_posture",), span) for span in self.overdue()]
        for kinds, (start, end) in causes:
            pages = [t for t in self.ward._pages(kinds, start, end) if t.person is self.person]
            for first, second in pairwise(pages):
                # What staff have answered with an entry, or half an hour ago, is a new question.
                is_asking = second.kind != "bed_exit" and second.start - first.start >= AWAY_S
                if not (
                    is_asking or (self.paused | self.misrecorded).meets(first.start, second.start)
                ):
                    words = f"{second.kind} after {first.kind}, for one cause"
                    yield Breach(6, second.start, (self.person, second.bed), words)

    def warrants(self, kind):
        """When an alert of this kind says what is so."""
        body, orders = self.person.body, self.person.orders
        if kind == "prolonged_posture":
            chair = body.when(lambda b: b.place == "chair")
            found = Spans((start + CHAIR_S - 5 * MIN, end) for start, end in chair)
            for loaded in (self._on("back") | chair, self._on("left"), self._on("right")):
                found |= self._beyond_plan(loaded, slack_s=5 * MIN)
            return found
        if kind == "site_not_relieved":
            heels = body.when(lambda b: b.heels != "free")
            sites = heels, self._on("back") | self.seated, self._on("left"), self._on("right")
            beyond = (self._beyond_plan(s, SITE_INTERVALS, slack_s=5 * MIN) for s in sites)
            return Spans(pair for spans in beyond for pair in spans)
        if kind == "restricted_posture":
            return Spans(
                (max(start, since), min(end, until))
                for since, until, plan in orders
                for start, end in body.when(lambda b, plan=plan: b.posture in plan.forbidden)
            )
        gone = ~self.in_bed | body.when(lambda b: b.posture == "edge")
        if kind == "bed_exit":
            return gone & orders.when(lambda plan: plan.fall_risk)
        if kind == "load_vanished":
            return gone
        return gone.widened(-AWAY_S + 5 * MIN) | Spans(self.person.overstays)

    def is_in_doubt(self, kind, at):
        """Whether the mats or the record hid something within the time that the alert is about."""
        intervals = {"prolonged_posture": 1, "site_not_relieved": SITE_INTERVALS}.get(kind, 0)
        since = at - intervals * self.person.orders.at(at).turn_every_s - WITHIN_S
        hidden = self.blind | self.misrecorded | self.moving
        hidden |= Spans(
            span for span in self.out if self.person.body.at(span[0] - 1).posture != "edge"
        )
        if kind == "site_not_relieved":
            hidden |= self.person.body.when(lambda b: b.heels == "beyond")
        return hidden.meets(since, at)

    def report_is_true(self, report):
        """Promises 4 and 5, once every entry has been put right."""
        person, about = self.person, (self.person,)
        # Excused: the moments of a move, which no entry times to the second.
        vague = self.undated.widened(WITHIN_S, WITHIN_S)
        for time, number in report.poses:
            if number != person.number and time not in vague:
                yield Breach(4, time, about, f"a picture of patient {number} is under this one")
                break
        if others := {note for note in report.notes if note != person.name}:
            yield Breach(4, report.end, about, f"entries about {others} are under this one")
        observed = defaultdict(list)
        for start, end, posture in report.timeline:
            observed[posture].append((start, end))
        for posture in SURFACE:
            untrue = Spans(observed[posture]) - person.body.when(
                lambda b, p=posture: b.posture == p
            )
            for start, _ in (untrue - vague).longer_than(WITHIN_S):
                yield Breach(4, start, about, f"the report has {posture}, which they were not")
        watched = Spans(span for posture in SURFACE for span in observed[posture])
        for start, _ in (watched & self.blind - vague).longer_than(WITHIN_S):
            yield Breach(5, start, about, "time that no mat saw is reported as observed")
        left = Spans(observed["empty"]) & self.in_bed - self.unnoticed - vague - self.moving
        for start, _ in left.longer_than(WITHIN_S):
            yield Breach(5, start, about, "time in bed is reported as out of it")


def _boards(ward, boards):
    """What the board said at some moments: stale never looks live, and advice heeds the plan."""
    truth = ward.truth
    silent = {bed: truth.bed_has(bed, "dead", "frozen").widened(-WITHIN_S) for bed in truth.beds}
    for at, bed, person, is_live, turn_to, wounds_named in boards:
        ward.counts["checked: a bed's card"] += 1
        if is_live and at in silent[bed] and at not in ward.misrecorded:
            yield Breach(1, at, (bed,), "a mat that is dead or frozen is shown as live")
        if person and turn_to and at not in Spans(person.misrecorded):
            orders = person.orders.at(at)
            wound = WOUND_UNDER.get(turn_to)
            if turn_to in orders.forbidden or (
                wound in orders.wounds and wound not in wounds_named
            ):
                yield Breach(1, at, (person, bed), f"the advice is {turn_to}, against the plan")


def _sums(seen):
    """Promise 5."""
    for person, report in seen.reports.items():
        edges = [report.start, *(t for a, b, _ in report.timeline for t in (a, b)), report.end]
        if any(abs(a - b) > 0.01 for a, b in zip(edges[::2], edges[1::2], strict=True)):
            yield Breach(5, report.end, (person,), "the timeline has a hole or an overlap")
        if abs(sum(report.parts) - (report.end - report.start)) > 0.01 or min(report.parts) < 0:
            yield Breach(5, report.end, (person,), f"the parts {report.parts} do not add up")
    for at, person, before, after in seen.replans:
        if before != after:
            yield Breach(5, at, (person,), f"a new plan changed earlier hours: {before} to {after}")


def _same_as(right, seen, end):
    """Promise 3."""
    for person, report in seen.reports.items():
        for name in ("timeline", "parts", "clocks"):
            ours, theirs = getattr(report, name), getattr(right.reports[person], name)
            if differing := [(a, b) for a, b in zip(ours, theirs, strict=False) if a != b]:
                at = differing[0][0][0] if name == "timeline" else end
                words = "the {} has {}, but {} if entered rightly".format(name, *differing[0])
                yield Breach(3, at, (person,), words)
                break
