"""Staff actions on who is in which bed."""

from msgspec.structs import replace

from smartbed_service.actions import arrivals, claims, corrections, plans, watching
from smartbed_service.actions.declaring import clearing
from smartbed_service.actions.move_effects import add_moves
from smartbed_service.actions.moving import (
    check_free,
    check_identified,
    check_not_admitted,
    giving_way,
    new_move,
    take_onto_record,
)
from smartbed_service.actions.transaction import Act
from smartbed_service.care.errors import ConflictError
from smartbed_service.care.monitor import BedMonitor
from smartbed_service.care.records import MoveKind, Patient, Plan, Stay, new_id
from smartbed_service.store import entries
from smartbed_service.store.people import my_patients

_DEFAULT_PLAN = Plan()


def admit(
    act: Act,
    bed: str,
    patient: Patient,
    plan: Plan | None = None,
    *,
    time: float | None = None,
    same_body: bool | None = None,
    another_patient: bool = False,
) -> Stay:
    """Begin a stay. A body that is already in the bed keeps its clocks and its history.

    With no `plan`, as from another system, it also keeps the plan that staff made for it.
    """
    there, stay_id = act.monitor(act.known_bed(bed)), new_id()
    check_free(there.stay)
    check_not_admitted(act, stay_id, patient, another_patient)
    at = act.time_of(time)
    if same_body is None:
        same_body = watching.is_their_body(act, Stay(stay_id, bed, at, patient=patient), bed, at)
    if time is None:
        at = arrivals.admitted_at(there, patient, same_body, act.now)
    entries.add_stay(act.db, stay_id, bed, at)
    entries.set_patient(act.db, stay_id, patient)
    my_patients.pass_on(act.db, bed, stay_id)
    opening = there.record.facts.opening
    is_back = arrivals.is_back(there, patient)
    is_same = bool(same_body or is_back)
    # The form is blank for a patient who is admitted again in place of undoing their discharge.
    has_none = plan is None or (is_back and plan == _DEFAULT_PLAN)
    if has_none and at < act.now and _is_plan_of_body(there, at):
        is_last_patient = is_same and opening and opening.at == at
        plan = (there.stay if is_last_patient or is_back else there.newcomer).plan
    # It holds from the admission, whenever that turns out to be.
    plans.add_plan(act, stay_id, plan or _DEFAULT_PLAN, 0)
    admission = new_move(act, stay_id, MoveKind.ADMITTED, bed, at, same_body=same_body)
    add_moves(act, [*giving_way(act, there.stay, at), admission], at)
    if is_same:
        claims.inherit(act, stay_id, there.stay.id, at)
    return act.stay(stay_id)


def name_stay(act: Act, stay_id: str, patient: Patient, another_patient: bool = False) -> Stay:
    """Give a whole stay to a patient, or correct the name or record number on it."""
    stay = act.recorded_stay(stay_id)
    if stay.end is None:
        known = stay.patient and stay.patient.record_number == patient.record_number
        check_not_admitted(act, stay_id, patient, another_patient or bool(known))
    entries.set_patient(act.db, stay_id, patient)
    take_onto_record(act, stay)
    act.changed([stay_id], act.now if stay.patient else stay.start, keep_opening=True)
    return act.stay(stay_id)


def transfer(
    act: Act,
    stay_id: str,
    to_bed: str,
    *,
    time: float | None = None,
    with_mat: bool = False,
    swap: bool = False,
    swap_with: str | None = None,
    from_bed: str | None = None,
    same_body: bool | None = None,
) -> Stay:
    """Move a stay, with its history, clocks and open alerts. A swap moves the other one back.

    Moving back a patient who never left strikes out the move that said so.
    """
    stay = act.recorded_stay(stay_id)
    at = act.time_within(stay, time)
    there = act.monitor(act.known_bed(to_bed))
    if time is None and to_bed == stay.bed:
        raise ConflictError(f"that patient is in bed {to_bed} already")
    other = act.occupant(to_bed, at)
    if not swap:
        check_free(other)
    elif swap_with not in (None, other.id):
        raise ConflictError(f"that patient was not in bed {to_bed} then; close this and look again")
    if from_bed not in (None, stay.bed):
        raise ConflictError(f"that patient has left bed {from_bed}; close this and look again")
    here = act.monitor(stay.bed)
    for bed in (here, there) if stay.end is None else ():
        check_identified(act, bed)
    # There is nobody to move the other way from a bed that is free and empty.
    swap = swap and bool(act.standing_moves(other.id) or act.state_at(other.id, at).first_body_at)
    is_plain = not with_mat and same_body is not False and stay.end is None
    if is_plain and (last := arrivals.never_made(act, here, there, at)):
        corrections.correct_move(act, last.id, struck=True)
        return act.stay(stay_id)
    if same_body is None and not (swap or with_mat):
        same_body = watching.is_their_body(act, stay, to_bed, at)
    if time is None and not with_mat:
        if swap:
            at = arrivals.swapped_at(act, here, there)
        else:
            at = arrivals.transferred_at(here, there, same_body, act.now)
    take_onto_record(act, stay)
    how = {"same_body": same_body, "with_mat": with_mat}
    move = new_move(act, stay_id, MoveKind.TRANSFERRED, to_bed, at, **how)
    if swap and other.id != stay_id:
        take_onto_record(act, other)
        left = _bed_at(act, stay_id, at)
        back = new_move(act, other.id, MoveKind.TRANSFERRED, left, at, swapped_with=stay_id, **how)
        add_moves(act, [replace(move, swapped_with=other.id), back], at)
    else:
        add_moves(act, [*giving_way(act, other, at), move], at)
    return act.stay(stay_id)


def discharge(
    act: Act, stay_id: str, *, time: float | None = None, keep_watching: bool = False
) -> Stay:
    """End a stay. The bed starts afresh, with nothing of it.

    With `keep_watching`, the patient may not have gone: a body that is still in the bed keeps
    its clocks, its plan and its alerts, with no name.
    """
    stay = act.current_stay(stay_id)
    at = act.time_within(stay, time)
    if not act.standing_moves(stay_id):
        add_moves(act, [clearing(stay.bed, at, act.now, act.by, new_id(), stay_id)], at)
        return act.stay(stay_id)
    check_identified(act, act.monitor(stay.bed))
    state = act.state_at(stay_id, at)
    is_there = (keep_watching and state.is_on_mat) or None
    move = new_move(act, stay_id, MoveKind.DISCHARGED, None, at, same_body=is_there)
    watched = watching.beds_to_watch(act, stay, state) if keep_watching else []
    add_moves(act, [move], at, left_in_bed=stay_id if stay.bed in watched else None)
    for bed in watched:
        watching.keep_watch(act, stay, state, bed, at)
    return act.stay(stay_id)


def cancel_admission(act: Act, stay_id: str) -> Stay:
    """Take the patient off a stay. A body that is in the bed is still monitored."""
    stay = act.current_stay(stay_id)
    if stay.patient is None:
        raise ConflictError("nobody is admitted to that stay")
    check_identified(act, act.monitor(stay.bed))
    entries.set_patient(act.db, stay_id, None)
    plans.add_plan(act, stay_id, _DEFAULT_PLAN, act.now)
    act.changed([stay_id], stay.start, keep_opening=True)
    is_occupied = act.monitor(stay.bed).folded.state.body_since is not None
    return act.stay(stay_id) if is_occupied else discharge(act, stay_id)


def _is_plan_of_body(bed: BedMonitor, at: float) -> bool:
    """Whether the bed's anonymous stay has its plan for the body that was in it from then."""
    versions, first_body_at = bed.record.facts.plans, bed.folded.state.first_body_at
    return bool(versions) and (versions[-1].start >= at or (first_body_at or at) >= at)


def _bed_at(act: Act, stay_id: str, at: float) -> str | None:
    return [move.bed for move in act.standing_moves(stay_id) if move.time <= at][-1]
