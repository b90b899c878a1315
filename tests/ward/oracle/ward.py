"""A ward's truth and its alerts as sets of times."""

from collections import Counter
from math import inf

from tests.ward.oracle.terms import EVIDENT, RELIEF_S, SURFACE, TECHNICAL
from tests.ward.spans import Spans


class Ward:
    def __init__(self, truth, told):
        self.truth, self.told, self.counts = truth, told, Counter()
        self.stopped = Spans(truth.outages)
        self.broken = {bed: truth.bed_has(bed, *EVIDENT) for bed in truth.beds}
        self.zeros = {bed: truth.bed_has(bed, "zeros") for bed in truth.beds}
        self.blind = {
            bed: truth.bed_has(bed, *EVIDENT, "zeros", "none") | self.stopped for bed in truth.beds
        }
        self.patients = [Patient(self, person) for person in truth.people]

    def mat_of(self, told):
        return self.truth.mat_on_record[told.bed].at(told.start)

    def pages(self, kinds, start, end):
        return [t for t in self.told if t.paged and t.kind in kinds and start <= t.start <= end]


class Patient:
    def __init__(self, ward, person):
        self.ward, self.person = ward, person
        body, beds = person.body, ward.truth.beds
        self.has = {bed: body.when(lambda b, bed=bed: b.bed == bed) for bed in beds}
        self._has_mat = {
            mat: Spans(s for bed in beds for s in ward.truth.mat_on[bed].of(mat) & self.has[bed])
            for mat in ward.truth.faults
        }
        self.in_bed = body.when(lambda b: b.place == "bed")
        self.lies_in = {bed: self.has[bed] & self.in_bed for bed in beds}
        self.out = body.when(lambda b: b.place in ("chair", "up"))
        self.on_heels = body.when(lambda b: b.heels != "free")
        self.at_risk = person.orders.when(lambda orders: orders.fall_risk)
        self.paused = person.paused.when(bool)
        self.seated = Spans(person.seated_on_record)
        self.misplaced = Spans(person.misplaced)
        wrong = *person.withheld, *person.false_turns, *person.false_moves, *person.misrecorded
        self.misrecorded = self.misplaced | Spans(wrong)
        self.moving = Spans((start, end) for start, end, *_ in person.moving)
        self.blind, self.broken, self.zeros = (
            Spans(pair for bed in beds for pair in by_bed[bed] & self.has[bed])
            for by_bed in (ward.blind, ward.broken, ward.zeros)
        )

    def on(self, surface):
        """When they are on it in bed, or for the back, in a chair that staff have recorded."""
        lying = self.person.body.when(lambda b: SURFACE.get(b.posture) == surface)
        return lying | self.seated if surface == "back" else lying

    def alerted(self, *kinds, priorities=("low", "medium", "high")):
        """When such an alert was open under their name, or for their true bed or mat."""
        found = []
        for told in self.ward.told:
            if told.kind in kinds and told.priority in priorities:
                span = Spans([(told.start, told.end)])
                if told.kind in TECHNICAL:
                    found += span & self._has_mat.get(self.ward.mat_of(told), Spans())
                else:
                    found += span if told.person is self.person else span & self.has[told.bed]
        return Spans(found)

    def beyond_plan(self, loaded, intervals=1, rest_s=RELIEF_S, early_s=0, cleared_by=()):
        """When time under load is over the plan's. A rest of `rest_s` clears it."""
        found, carried_s, last = [], 0, -inf
        for start, end in loaded:
            if start - last >= rest_s or Spans(cleared_by).meets(last, start):
                carried_s = 0
            for since, until, orders in self.person.orders:
                due = start + intervals * orders.turn_every_s - carried_s - early_s
                found.append((max(due, start, since), min(end, until)))
            carried_s, last = carried_s + end - start, end
        return Spans(found)
