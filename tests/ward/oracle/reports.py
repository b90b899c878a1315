"""Promises 3, 4 and 5: what the board and the reports say."""

from collections import defaultdict

from tests.ward.oracle import excuses
from tests.ward.oracle.terms import SILENT, SURFACE, WITHIN_S, Breach
from tests.ward.spans import Spans

_WOUND_UNDER = {"supine": "sacrum", "left": "left_hip", "right": "right_hip"}


def is_true(patient, report):
    """Promises 4 and 5, once every entry has been put right."""
    person, about = patient.person, (patient.person,)
    vague = excuses.undated_move(patient).widened(WITHIN_S, WITHIN_S)
    for time, number in report.poses:
        if number != person.number and time not in vague:
            yield Breach(4, time, about, f"a picture of patient {number} is under this one")
            break
    if others := {note for note in report.notes if note != person.name}:
        yield Breach(4, report.end, about, f"entries about {others} are under this one")
    observed = defaultdict(Spans)
    for start, end, posture in report.timeline:
        observed[posture] |= Spans([(start, end)])
    watched = Spans(span for posture in SURFACE for span in observed[posture])
    seems_out = excuses.in_bed_unnoticed(patient) | excuses.said_to_be_out(patient)
    free = {site: Spans(spans) - seems_out for site, spans in report.free.items()}
    untrue = {
        (4, f"the report has {posture}, which they were not"): observed[posture]
        - person.body.when(lambda b, posture=posture: b.posture == posture)
        for posture in SURFACE
    } | {
        (5, "time that no mat saw is reported as observed"): watched & patient.blind,
        (5, "time in bed is reported as out of it"): observed["empty"] & patient.in_bed - seems_out,
        (5, "a loaded sacrum is reported as free"): free["sacrum"] & patient.on("back"),
        (5, "a loaded heel is reported as free"): free["left_heel"] & patient.on_heels,
    }
    for (promise, words), spans in untrue.items():
        for start, _ in (spans - vague).longer_than(WITHIN_S):
            yield Breach(promise, start, about, words)


def cards_are_true(ward, boards):
    """What the board said at some moments: stale never looks live, and advice heeds the plan."""
    truth = ward.truth
    silent = {m: f.of(*SILENT).widened(-WITHIN_S) for m, f in truth.faults.items()}
    for at, bed, person, is_live, turn_to, wounds_named in boards:
        ward.counts["checked: a bed's card"] += 1
        mat = truth.mat_on_record[bed].at(at)
        if is_live and (mat is None or at in silent[mat]):
            yield Breach(1, at, (bed,), "a mat that is dead or frozen is shown as live")
        if person and turn_to and at not in Spans(person.withheld):
            orders, wound = person.orders.at(at), _WOUND_UNDER.get(turn_to)
            is_unnamed = wound in orders.wounds and wound not in wounds_named
            if turn_to in orders.forbidden or is_unnamed:
                yield Breach(1, at, (person, bed), f"the advice is {turn_to}, against the plan")


def parts_add_up(seen):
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


def same_as(right, seen, end):
    """Promise 3."""
    for person, report in seen.reports.items():
        for name in ("timeline", "parts", "clocks"):
            ours, theirs = getattr(report, name), getattr(right.reports[person], name)
            if differing := [(a, b) for a, b in zip(ours, theirs, strict=False) if a != b]:
                at = differing[0][0][0] if name == "timeline" else end
                words = "the {} has {}, but {} if entered rightly".format(name, *differing[0])
                yield Breach(3, at, (person,), words)
                break
