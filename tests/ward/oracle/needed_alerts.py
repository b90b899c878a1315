"""Promises 1 and 2: the alerts that must be open."""

from math import inf

from tests.ward.oracle import excuses
from tests.ward.oracle.terms import (
    AWAY_S,
    EXIT_WITHIN_S,
    LOOK,
    SITE_INTERVALS,
    SURFACES,
    TECHNICAL,
    WITHIN_S,
    Breach,
)
from tests.ward.spans import Spans
from tests.ward.truth import MIN


def missing(patient):
    excused = excuses.nobody_could_tell(patient) | excuses.discharged_on_zeros(patient)
    for promise, words, needed, given, within_s in (
        *_for_load(patient),
        *_for_absence(patient),
        *_for_mats(patient),
        *_for_exits(patient),
    ):
        needed -= excused
        patient.ward.counts[f"checked: {words}"] += len(needed.longer_than(within_s).pairs)
        for start, _ in (needed - given).longer_than(within_s):
            about = patient.person, patient.person.body.at(start).bed
            yield Breach(promise, start + within_s, about, f"no alert for {words}")


def overdue(patient, surface):
    """When they have been on that surface for longer than the plan allows."""
    unknowable = excuses.in_bed_unnoticed(patient) | excuses.in_bed_unrecorded(patient)
    mistaken = excuses.undated_swap(patient)
    loaded = patient.on(surface) - unknowable - mistaken
    # A few seconds on the edge, on the way out of bed, do not break a rest.
    known = loaded.longer_than(MIN) - excuses.never_seen_there(patient, loaded)
    with_earlier_load = patient.beyond_plan(known, cleared_by=mistaken)
    with_earlier_load -= excuses.unseen_since_return(patient, loaded)
    return patient.beyond_plan(loaded, rest_s=0) | with_earlier_load


def _for_load(patient):
    quiet = patient.paused | excuses.falsely_turned(patient)
    turn = patient.alerted("prolonged_posture")
    late = Spans(span for surface in SURFACES for span in overdue(patient, surface))
    yield 1, "an overdue turn", late - quiet, turn, WITHIN_S

    pressed = patient.on_heels - excuses.heels_unseen(patient)
    heels = patient.beyond_plan(pressed, SITE_INTERVALS, rest_s=0) & patient.in_bed
    # With no turn known, the turn's alert is the one page for the heels too.
    told = turn | patient.alerted("site_not_relieved")
    yield 1, "unrelieved heels", heels - quiet, told, WITHIN_S


def _for_absence(patient):
    """An unrecorded chair loads the sacrum, and nothing can see it. So staff must be asked."""
    asked = patient.alerted(*LOOK, "prolonged_posture")
    # Staff who close a `bed_exit` have looked, so the half hour starts again.
    asked |= patient.alerted("bed_exit").widened(0, AWAY_S)
    # While the mat is broken they may be in bed, and staff must be told that instead.
    asked |= patient.alerted(*TECHNICAL) & (patient.broken | patient.zeros).widened(0, WITHIN_S)
    unnoticed = excuses.in_bed_unnoticed(patient) - excuses.unnamed(patient)
    never_seen = excuses.never_seen(patient)
    unseen_for_long = patient.beyond_plan(unnoticed & never_seen, rest_s=0) - patient.paused
    yield 1, "a patient who never showed", unseen_for_long, asked, WITHIN_S
    unexplained = (patient.out | unnoticed) - never_seen - patient.paused
    unexplained -= excuses.seated_for_all_that_is_known(patient)
    alone = patient.person.orders.when(lambda orders: orders.walks_alone)
    yield 1, "a long absence", unexplained.widened(-AWAY_S) - alone, asked, WITHIN_S
    yield 1, "a pause that ran out", Spans(patient.person.overstays), asked, WITHIN_S


def _for_mats(patient):
    """A mat that cannot see is no excuse for silence, and for a fall risk none for a low alert."""
    unwatched = patient.broken & patient.in_bed
    yield 1, "a broken mat", unwatched, patient.alerted(*TECHNICAL), WITHIN_S
    loud = patient.alerted(*TECHNICAL, "bed_exit", priorities=("medium", "high"))
    at_risk = patient.at_risk - excuses.unnamed(patient)
    yield 2, "a fall risk whom no mat sees", unwatched & at_risk, loud, WITHIN_S


def _for_exits(patient):
    exits = patient.alerted("bed_exit")
    noticeable = patient.at_risk - patient.paused - patient.broken - patient.ward.stopped
    noticeable -= excuses.unnamed(patient)
    for start, end in patient.out:
        if since := excuses.last_seen_in_bed(patient, start, EXIT_WITHIN_S):
            had = Spans((a, inf) for a, b in exits if b > since - EXIT_WITHIN_S)
            needed = Spans([(start, end)]) & noticeable
            yield 2, "a fall risk out of bed", needed, had, EXIT_WITHIN_S
