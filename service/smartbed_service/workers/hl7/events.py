"""What each ADT event does. One that says how things already stand changes nothing."""

from collections.abc import Callable, Iterator
from functools import partial

from msgspec.structs import replace

from smartbed_service.actions import admissions, arrivals, corrections, watching
from smartbed_service.care.records import MoveKind, Patient, Plan
from smartbed_service.workers.hl7.cases import Case, Context
from smartbed_service.workers.hl7.faults import AdtError, Fault
from smartbed_service.workers.hl7.identity import Match, has_no_bed
from smartbed_service.workers.hl7.message import Visit

AUTHOR = "HL7"

Step = Callable[[], str | None]
"""It gives why there was nothing to do, if that is worth saying, or raises DoubtError."""

_NOT_OUR_BED = "PV1-3 is not a monitored bed"
_NOT_OUR_PATIENT = "the patient is not in a monitored bed"
ANOTHER_VISIT = "it is about another visit of the patient"
_ELSEWHERE = "it has the patient in a place that is not this bed"


def is_acted_on(event: str) -> bool:
    """Whether messages of this event can change anything here."""
    return event == "A17" or event in _HANDLERS or event in _MERGES


def says_where(event: str, visit: Visit) -> bool:
    """Whether it makes every earlier message about the patient's bed out of date."""
    return (event == "A17" or event in _MOVES) and not has_no_bed(visit)


def steps_of(context: Context) -> Iterator[Step]:
    """What there is to do for a message, in parts that staff can be asked about one by one."""
    event, visits = context.adt.event, context.adt.visits
    if not visits:
        raise AdtError(Fault.MISSING_FIELD, "the message has no PID segment")
    if event == "A17":
        yield partial(_swap, context)
    elif event in _MERGES:
        yield from (partial(_MERGES[event], context, visit) for visit in visits)
    else:
        yield lambda: _HANDLERS[event](Case(context, visits[0]))


def _admit(case: Case) -> str | None:
    """An admission never ends a stay by itself: it may be only `locations` that is wrong."""
    if case.bed is None:
        if case.stay is None or has_no_bed(case.visit):
            return _NOT_OUR_BED
        case.doubt(_ELSEWHERE)
    return _place(case)


def _transfer(case: Case) -> str | None:
    """Back from theatre, a patient is still a fall risk. A long interval is not carried over."""
    if case.stay and not _moves_them(case):
        return ANOTHER_VISIT
    plan = case.just_ended_stay.plan if case.just_ended_stay else Plan()
    if plan.turn_every_s and (bed := case.bed):
        wards_s = case.act.monitor(bed).folded.state.rules.turn_every_s
        plan = replace(plan, turn_every_s=None) if plan.turn_every_s > wards_s else plan
    return _place(case, None if plan == Plan() else plan)


def _moves_them(case: Case) -> bool:
    """A move to a bed of ours needs no more proof, unless it names another visit."""
    if case.bed and not (case.visit.number and case.known_patient.visit_number):
        return True
    if case.bed and case.visit_match is Match.NO:
        case.doubt("it puts the patient in another bed, on another visit")
        return True
    return case.is_their_visit()


def _place(case: Case, plan: Plan | None = None) -> str | None:
    if (bed := case.bed) is None:
        _end_stay(case)
        return _NOT_OUR_BED
    act, there = case.act, case.act.monitor(bed)
    if arrivals.ends_a_watch(there, case.patient):
        case.context.to_look_at.append(case.visit)
    # Nobody has looked at the bed, so a body that is no longer watched is not this patient either.
    body = False if watching.has_discharged_other(act, bed, case.patient) else None
    if case.stay is None:
        admissions.admit(act, bed, case.patient, plan, time=case.context.time, same_body=body)
    elif case.stay.bed != bed:
        admissions.transfer(act, case.stay.id, bed, time=_time_of_move(case), same_body=body)
    _rename(case, case.patient)
    return None


def _discharge(case: Case) -> str | None:
    if case.stay is None:
        return _NOT_OUR_PATIENT
    if not case.is_their_visit():
        return ANOTHER_VISIT
    _end_stay(case)
    return None


def _end_stay(case: Case) -> None:
    """The hospital's system does not see the bed. A body that is still in it keeps its clocks."""
    if case.stay:
        admissions.discharge(case.act, case.stay.id, time=_time_of_move(case), keep_watching=True)


def _time_of_move(case: Case) -> float | None:
    time, last = case.context.time, case.last_move
    if time is None or last is None or time >= last.time:
        return time
    if last.by != AUTHOR:
        case.doubt("it is older than the move that staff last recorded")
    return None


def _become_outpatient(case: Case) -> str | None:
    """One who stays in a bed of ours is still watched."""
    return (
        _transfer(case)
        if case.stay and case.visit.place.location and case.bed
        else _discharge(case)
    )


def _update(case: Case) -> str | None:
    """Some systems tell of a new bed only here. Others repeat an old one in every update."""
    visit, stay = case.visit, case.stay
    has_a_place = bool(visit.place.location) and not visit.has_ended and not has_no_bed(visit)
    if stay is None:
        if not (has_a_place and case.last_stay is None and case.bed):
            return _NOT_OUR_PATIENT
        case.doubt("it has a patient in this bed who was never admitted to it")
        return _place(case)
    is_theirs = case.visit_match is Match.YES
    is_in_their_bed = has_a_place and case.bed == stay.bed
    _rename(case, case.patient if is_theirs and is_in_their_bed else case.person)
    if not (has_a_place and is_theirs) or is_in_their_bed:
        return None
    if case.bed is None or (case.last_move and case.last_move.by != AUTHOR):
        case.doubt(_ELSEWHERE)
    return _place(case)


def _update_person(case: Case) -> str | None:
    _rename(case, case.person)
    return None if case.stay else _NOT_OUR_PATIENT


def _rename(case: Case, patient: Patient) -> None:
    if case.stay and case.stay.patient != patient:
        admissions.name_stay(case.act, case.stay.id, patient)


def _cancel_admission(case: Case) -> str | None:
    if case.stay is None:
        return _NOT_OUR_PATIENT
    if not case.is_their_visit():
        return ANOTHER_VISIT
    admissions.cancel_admission(case.act, case.stay.id)
    return None


def _put_back(case: Case) -> str | None:
    """PV1-3 is where the patient was before the transfer or the discharge."""
    if case.stay and not _moves_them(case):
        return ANOTHER_VISIT
    ended, last, bed = case.just_ended_stay, case.last_move, case.bed
    if bed and ended and case.visit_match is not Match.NO and _has_no_other_number(case):
        corrections.reopen(case.act, ended.id, bed)
    elif case.stay and last and last.kind is MoveKind.TRANSFERRED and last.from_bed == bed:
        corrections.cancel_transfer(case.act, case.stay.id)
    else:
        return _place(case)
    return None


def _has_no_other_number(case: Case) -> bool:
    return len({case.visit.number, case.known_patient.visit_number} - {""}) < 2


def _swap(context: Context) -> None:
    """Each PV1-3 is that patient's new bed."""
    if len(context.adt.visits) != 2:
        raise AdtError(Fault.MISSING_FIELD, "A17 needs two PID segments, each with its PV1")
    cases = [Case(context, visit) for visit in context.adt.visits]
    moved = [case for case in cases if case.stay is None or _moves_them(case)]
    times = [_time_of_move(case) for case in moved]
    one, other = cases
    old_beds = [case.stay.bed for case in moved if case.stay]
    if one.stay and old_beds == [other.bed, one.bed]:
        time = times[0] if all(times) else None
        admissions.transfer(context.act, one.stay.id, old_beds[1], time=time, swap=True)
        return
    # Whoever leaves our beds goes first, and whoever comes to them last.
    for case in sorted(moved, key=lambda case: (case.stay is None, case.bed is not None)):
        _transfer(case)


def _merge_patients(context: Context, visit: Visit) -> str | None:
    case = _prior_case(context, visit)
    if case.stay is None:
        _update_person(Case(context, visit))
    # An ended stay too, since the patient may come back to it under the new number.
    if case.last_stay is None:
        return _NOT_OUR_PATIENT
    person = case.person
    if visit.number and visit.prior_number == person.visit_number != "":
        person = case.patient
    admissions.name_stay(context.act, case.last_stay.id, person)
    return None


def _move_visit(context: Context, visit: Visit) -> str | None:
    """One visit gets another number, or goes to another patient."""
    case = _prior_case(context, visit) if visit.prior_record_numbers else Case(context, visit)
    if case.stay is None:
        return _NOT_OUR_PATIENT
    known, named = case.known_patient.visit_number, visit.prior_number or visit.number
    if known and named and known != named:
        return ANOTHER_VISIT
    if not (known and named) and case.person.record_number != case.known_patient.record_number:
        case.doubt("it gives a visit to another record number, and may mean this one")
    _rename(case, case.patient if known == named else case.person)
    return None


def _prior_case(context: Context, visit: Visit) -> Case:
    """The patient under MRG-1. A number with no authority has that of PID-3."""
    authority = visit.record_numbers[0].authority if visit.record_numbers else ()
    numbers = (replace(n, authority=n.authority or authority) for n in visit.prior_record_numbers)
    return Case(context, visit, tuple(numbers))


_MOVES: dict[str, Callable[[Case], str | None]] = {
    "A01": _admit,
    "A02": _transfer,
    "A03": _discharge,
    "A06": _admit,
    "A07": _become_outpatient,
    "A11": _cancel_admission,
    "A12": _put_back,
    "A13": _put_back,
}
_HANDLERS = {**_MOVES, "A08": _update, "A31": _update_person}
_MERGES: dict[str, Callable[[Context, Visit], str | None]] = {
    **dict.fromkeys(
        ("A18", "A30", "A34", "A36", "A39", "A40", "A43", "A46", "A47"), _merge_patients
    ),
    **dict.fromkeys(("A42", "A44", "A45", "A50"), _move_visit),
}
