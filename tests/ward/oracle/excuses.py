"""The times at which no design could keep a promise, because nothing tells it the truth."""

from itertools import product
from math import inf

from tests.ward.oracle.terms import WITHIN_S
from tests.ward.spans import Spans
from tests.ward.truth import HOUR, MIN


def nobody_could_tell(patient):
    """The service is stopped, a plan has not been entered, or a nurse has said that they have gone.

    A stop of under a minute leaves time to alert, so a crash loop is no excuse.
    """
    ward = patient.ward
    over = ~Spans([(0, ward.truth.end)])
    return ward.stopped.longer_than(MIN) | Spans(patient.person.withheld) | over


def falsely_turned(patient):
    """Staff have charted a turn that they did not make, and no mat has been able to say so."""
    return Spans(
        (start, min(struck, end))
        for start, struck in patient.person.false_turns
        for since, end in patient.blind.widened(after_s=WITHIN_S)
        if since <= start < end
    )


def in_bed_unnoticed(patient):
    """A mat reads zeros, and has not seen the patient since they got in. The bed looks empty."""
    ward = patient.ward
    return Spans(
        (max(came, start), min(left, end))
        for bed, zeros in ward.zeros.items()
        for start, end in zeros
        for came, left in patient.lies_in[bed]
        if not (Spans([(came, start)]) - ward.blind[bed]).longer_than(WITHIN_S)
    )


def said_to_be_out(patient):
    """Staff say that they are out of bed, and a mat at zeros agrees."""
    return patient.paused & patient.zeros


def seated_for_all_that_is_known(patient):
    """Staff have recorded a chair, and no mat has said otherwise since. Its clock runs meanwhile.

    On a blind mat the entry holds even if staff resumed before the patient got up.
    """
    recorded = [
        entry.details.get("time", entry.at)
        for entry in patient.ward.truth.entries
        if entry.who is patient.person and entry.details.get("reason") == "in_chair"
    ]
    seated = patient.seated | Spans(
        (start, end)
        for start, end in patient.out
        if any(abs(at - start) <= 5 * MIN and patient.blind.meets(at, at + MIN) for at in recorded)
    )
    return seated | Spans(
        (back, end) for _, back in seated for start, end in patient.blind if start <= back < end
    )


def discharged_on_zeros(patient):
    """A message says that they have gone, and a mat at zeros agrees, until that is taken back."""
    found, entries = [], [e for e in patient.ward.truth.entries if e.who is patient.person]
    for said in (entry.at for entry in entries if entry.what == "discharge"):
        until = next((e.at for e in entries if e.what == "undo_discharge" and e.at > said), inf)
        zeros = patient.zeros.widened(0, MIN) & Spans([(said, until)])
        found += [(start, until) for start, _ in zeros]
    return Spans(found)


def in_bed_unrecorded(patient):
    """They lie in a bed before an entry that has no time, and until then its mat was once blind.

    A body from before the gap may be somebody else, so promise 4 forbids giving them its clock.
    """
    return Spans(
        (start, min(end, until))
        for start, end in patient.in_bed & patient.moving & patient.misplaced
        for since, until in patient.blind.widened(WITHIN_S, WITHIN_S)
        if since < end and start < until
    )


def unnamed(patient):
    """They are in a bed that the record does not have them in, so their plan is not known there.

    A bed that they have left only on paper still knows them, unless its mat has lost sight of them.
    """
    left_on_paper = patient.moving | Spans(patient.person.false_moves)
    lost = (
        (max(start, since), end)
        for start, end in left_on_paper
        for since, until in patient.blind.widened(0, WITHIN_S)
        if since < end and start < until
    )
    return patient.in_bed & patient.misplaced | Spans(lost)


def never_seen(patient):
    """No mat has seen them yet, so they may not have come. Nothing is due before the interval."""
    seen = (patient.in_bed - patient.blind).longer_than(WITHIN_S)
    return Spans([(-inf, min((start for start, _ in seen), default=inf))])


def undated_move(patient):
    """A move is entered with no time, and a mat that could have told the time did not see.

    A swap leaves both beds full, so it may also have happened unseen in the hour before.
    """
    blind = patient.ward.blind
    return _swap_seems_made(patient) | Spans(
        (start, end)
        for start, end, beds, is_swap in patient.person.moving
        for since in [start - (HOUR if is_swap else WITHIN_S)]
        if any(blind[bed].meets(since, end + WITHIN_S) for bed in beds)
    )


def _swap_seems_made(patient):
    """A swap is entered before it is made, and both patients lately got into bed together.

    That is just how a swap looks that is entered late.
    """

    def arrivals(bed, before):
        everyone = (at for each in patient.ward.patients for at, _ in each.lies_in[bed])
        return [at for at in everyone if before - HOUR <= at < before]

    return Spans(
        (min(one, other), end)
        for start, end, beds, is_swap in patient.person.moving
        if is_swap and not patient.misplaced.meets(start, end)
        for one, other in product(*(arrivals(bed, start) for bed in beds))
        if abs(one - other) <= 5 * MIN
    )


def undated_swap(patient):
    """The same for a swap, in which the other patient's body may then be taken for theirs."""
    swaps = Spans((start, end) for start, end, _, is_swap in patient.person.moving if is_swap)
    return swaps & undated_move(patient) | _swap_seems_made(patient)


def unseen_since_return(patient, loaded):
    """They have gone back to a surface, and no mat that is known to be theirs has seen it yet.

    Its earlier load cannot be added until then. The time since the return still counts.
    """
    unseen = (patient.blind | patient.misrecorded | patient.moving).widened(WITHIN_S, MIN)
    return Spans(
        (start, end) for start, _ in loaded for since, end in unseen if since <= start < end
    )


def never_seen_there(patient, loaded):
    """They came onto a surface and left it again while no mat saw, and nobody charted that.

    To add that load, the gap would have to be charged to every surface, and then no turn could end
    its alert. The time itself still counts.
    """
    charted = [
        entry.details.get("time") or entry.at
        for entry in patient.ward.truth.entries
        if entry.who is patient.person and entry.details.get("kind") == "turned"
    ]
    return Spans(
        (start, end)
        for start, end in loaded
        for since, until in patient.blind.widened(MIN, MIN)  # A posture takes that to confirm.
        if since <= start and end <= until and not any(start <= at < end for at in charted)
    )


def heels_unseen(patient):
    """The heels are pressed on, and no mat has yet seen that."""
    seen = patient.person.body.when(lambda b: b.heels == "down") - patient.blind
    firsts = [start for start, _ in seen.longer_than(WITHIN_S)]
    return Spans(
        (start, min([end, *(first for first in firsts if first >= start)]))
        for start, end in patient.on_heels
    )


def last_seen_in_bed(patient, before, for_s):
    """A return to bed that no mat saw cannot be left again, so the last exit's alert stands."""
    seen = (patient.in_bed - patient.blind).longer_than(for_s)
    return max((end for _, end in seen if end <= before), default=None)
