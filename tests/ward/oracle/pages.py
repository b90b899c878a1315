"""Promise 6: few alerts are needless, and one cause makes one page."""

from itertools import pairwise
from math import inf

from tests.ward.oracle.needed_alerts import overdue
from tests.ward.oracle.terms import (
    AWAY_S,
    CHAIR_S,
    EVIDENT,
    EXIT_WITHIN_S,
    LOOK,
    RELIEF_S,
    SITE_INTERVALS,
    SURFACES,
    TECHNICAL,
    WITHIN_S,
    Breach,
)
from tests.ward.spans import Spans
from tests.ward.truth import MIN


def one_for_a_fault(ward):
    """A fault is one cause for as long as its mat is on any bed."""
    truth = ward.truth
    for mat, faults in truth.faults.items():
        in_use = Spans(s for on in truth.mat_on_record.values() for s in on.of(mat))
        for start, end in faults.of(*EVIDENT) & in_use:
            following = min((t for t in faults.times if t > end), default=inf)
            then = ward.pages(TECHNICAL, start, min(end + WITHIN_S, following - 1))
            for page in [t for t in then if ward.mat_of(t) == mat][1:2]:
                yield Breach(6, page.start, (page.bed,), "a second page for one broken mat")


def one_for_a_cause(patient):
    """One time on a surface is raised once, and so is one absence."""
    for surface in SURFACES:
        for first, second in _pairs(patient, ("prolonged_posture",), overdue(patient, surface)):
            yield _doubled(patient, first, second)
    absences = (patient.out | patient.zeros).widened(20, WITHIN_S)
    back = (patient.in_bed - patient.blind).widened(-EXIT_WITHIN_S, -EXIT_WITHIN_S)
    seen_out = patient.out.widened(20) - patient.zeros
    changed = patient.paused | patient.moving | patient.misrecorded
    changed |= Spans((start - 1, start) for start, _ in patient.at_risk)
    for first, second in _pairs(patient, LOOK, absences - back):
        # It is a new question after half an hour, or once staff have changed the record.
        asks_again = second.kind != "bed_exit" and second.start - first.start >= AWAY_S
        # The first was of a mat at zeros, which has mended in time to see them really go.
        really_left = first.start in patient.in_bed and second.start in seen_out
        if not (asks_again or really_left or changed.meets(first.start, second.start)):
            yield _doubled(patient, first, second)


def _pairs(patient, kinds, causes):
    for start, end in causes:
        then = patient.ward.pages(kinds, start, end)
        yield from pairwise(told for told in then if told.person is patient.person)


def _doubled(patient, first, second):
    words = f"{second.kind} after {first.kind}, for one cause"
    return Breach(6, second.start, (patient.person, second.bed), words)


def cause_of(ward, told):
    """`true` if it is so, `in doubt` if it may be for all that can be known, or `needless`."""
    # A turn that has just freed a site must not be answered with an alert about that site.
    lately = told.start - (0 if told.kind == "site_not_relieved" else WITHIN_S), told.start
    if told.kind in TECHNICAL:
        faults = ward.truth.faults.get(ward.mat_of(told))
        return "true" if faults and faults.when(bool).meets(*lately) else "needless"
    meant = [
        p for p in ward.patients if p.person is told.person or p.lies_in[told.bed].meets(*lately)
    ]
    if any(_warrants(patient, told.kind, Spans()).meets(*lately) for patient in meant):
        return "true"
    may_be = (_warrants(patient, told.kind, _hidden(patient, told.kind)) for patient in meant)
    return "in doubt" if any(spans.meets(*lately) for spans in may_be) else "needless"


def _hidden(patient, kind):
    """When the mats or the record hid where the patient's weight was."""
    body = patient.person.body
    lifted = Spans(span for span in patient.out if body.at(span[0] - 1).posture != "edge")
    hidden = patient.blind | patient.misrecorded | patient.moving | lifted
    if kind == "site_not_relieved":
        hidden |= Spans(span for span in patient.out if patient.paused.meets(*span))
    return hidden.widened(MIN, MIN)


def _warrants(patient, kind, hidden):
    """When an alert of this kind says what is so, if the worst is true of the hidden times."""
    body, orders = patient.person.body, patient.person.orders
    chair = body.when(lambda b: b.place == "chair")
    loads = [patient.on(surface) for surface in SURFACES]
    loads[0] |= chair

    def beyond(loads, intervals):
        slack = {"rest_s": RELIEF_S + WITHIN_S, "early_s": WITHIN_S}
        each = (patient.beyond_plan(load | hidden, intervals, **slack) for load in loads)
        return Spans(pair for spans in each for pair in spans)

    if kind == "prolonged_posture":
        seated = Spans(span for span in chair | hidden if chair.meets(*span))
        return beyond(loads, 1) | seated.widened(WITHIN_S - CHAIR_S)
    if kind == "site_not_relieved":
        return beyond([*loads, patient.on_heels], SITE_INTERVALS)
    if kind == "restricted_posture":
        return hidden | Spans(
            (max(start, since), min(end, until))
            for since, until, plan in orders
            for start, end in body.when(lambda b, plan=plan: b.posture in plan.forbidden)
        )
    gone = ~patient.in_bed | body.when(lambda b: b.posture == "edge") | hidden
    if kind == "bed_exit":
        return gone & (patient.at_risk | hidden & patient.misrecorded)
    if kind == "load_vanished":
        return gone
    return gone.widened(WITHIN_S - AWAY_S) | Spans(patient.person.overstays) | hidden
