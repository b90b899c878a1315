"""Staff actions on who is in which bed."""

from typing import Any

from msgspec.structs import replace

from smartbed_service.actions import arrivals, plans
from smartbed_service.actions.declaring import clearing
from smartbed_service.actions.transaction import Act
from smartbed_service.actions.whereabouts import add_moves
from smartbed_service.care.errors import ConflictError, InvalidError, QuestionError
from smartbed_service.care.fold import fold
from smartbed_service.care.occupancy import in_order
from smartbed_service.care.openings import opening_of
from smartbed_service.care.records import Move, MoveKind, Patient, Plan, Stay, new_id
from smartbed_service.store import entries, facts, history, moves

_DEFAULT_PLAN = Plan()


def admit(
    act: Act,
    bed: str,
    patient: Patient,
    plan: Plan = _DEFAULT_PLAN,
    *,
    time: float | None = None,
    same_body: bool | None = None,
    another_patient: bool = False,
) -> Stay:
    """Begin a stay. A body that is already in the bed keeps its clocks and its history."""
    there, stay_id = act.monitor(act.known_bed(bed)), new_id()
    _check_free(there.stay)
    _check_not_admitted(act, stay_id, patient, another_patient)
    at = act.time_of(time)
    if time is None:
        at = arrivals.admitted_at(there, patient, same_body, act.now)
    entries.add_stay(act.db, stay_id, bed, at)
    entries.set_patient(act.db, stay_id, patient)
    known = there.record.facts
    if plan == _DEFAULT_PLAN and at < act.now and known.plans:
        # An admission from another system brings no plan, and must not undo a nurse's.
        is_theirs = known.plans[-1].start >= at or (there.folded.state.first_body_at or at) >= at
        plan = there.stay.plan if is_theirs else plan
    plans.add_plan(act, stay_id, plan, at)
    admission = _move(act, stay_id, MoveKind.ADMITTED, bed, at, same_body=same_body)
    add_moves(act, [*_ending(act, there.stay, at), admission], at)
    if known.opening and known.opening.at == at and not known.opening.episode:
        entries.set_opening(act.db, stay_id, known.opening)
    return act.stay(stay_id)


def name_stay(act: Act, stay_id: str, patient: Patient, another_patient: bool = False) -> Stay:
    """Give a whole stay to a patient, or correct the name or record number on it."""
    stay = act.recorded_stay(stay_id)
    if stay.end is None:
        known = stay.patient and stay.patient.record_number == patient.record_number
        _check_not_admitted(act, stay_id, patient, another_patient or bool(known))
    entries.set_patient(act.db, stay_id, patient)
    _take_onto_record(act, stay)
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
    same_body: bool | None = None,
) -> Stay:
    """Move a stay, with its history, clocks and open alerts. A swap moves the other one back."""
    stay = act.recorded_stay(stay_id)
    at = act.time_within(stay, time)
    there = act.monitor(act.known_bed(to_bed))
    if time is None and to_bed == stay.bed:
        raise ConflictError(f"that stay is in bed {to_bed} already")
    other = _occupant(act, to_bed, at)
    if not swap:
        _check_free(other)
    if time is None and not with_mat:
        here, lately_s = (
            act.monitor(stay.bed),
            act.settings.care.charted_turn_within.total_seconds(),
        )
        if swap:
            at = arrivals.swapped_at(here, there, lately_s, act.now)
        else:
            at = arrivals.transferred_at(here, there, same_body, act.now)
    _take_onto_record(act, stay)
    move = _move(act, stay_id, MoveKind.TRANSFERRED, to_bed, at, same_body=same_body)
    move = replace(move, with_mat=with_mat, fall_risk=stay.plan.fall_risk)
    if swap and other.id != stay_id:
        _take_onto_record(act, other)
        from_bed = _bed_at(act, stay_id, at)
        back = _move(act, other.id, MoveKind.TRANSFERRED, from_bed, at, same_body=same_body)
        back = replace(
            back, with_mat=with_mat, fall_risk=other.plan.fall_risk, swapped_with=stay_id
        )
        add_moves(act, [replace(move, swapped_with=other.id), back], at)
    else:
        add_moves(act, [*_ending(act, other, at), move], at)
    return act.stay(stay_id)


def discharge(
    act: Act, stay_id: str, *, time: float | None = None, keep_watching: bool = False
) -> Stay:
    """End a stay. The bed starts afresh, with nothing of it.

    With `keep_watching`, nobody has seen the patient go: a body that is still in the bed keeps
    its clocks, its plan and its alerts, with no name.
    """
    stay = act.current_stay(stay_id)
    at = act.time_within(stay, time)
    if not _moves(act, stay_id):
        add_moves(act, [clearing(stay.bed, at, act.now, act.by, new_id(), stay_id)], at)
        return act.stay(stay_id)
    move = _move(act, stay_id, MoveKind.DISCHARGED, None, at)
    state = fold(facts.stay_facts(act.db, [stay_id], act.limits, {stay_id: at})[stay_id], at).state
    is_there = keep_watching and state.body_since is not None and not state.is_awaited
    add_moves(act, [move], at, heirs={stay_id: move.opens} if is_there else None)
    if is_there:
        entries.set_opening(act.db, move.opens, opening_of(state, at))
        plans.add_plan(
            act, move.opens, replace(stay.plan, risk_scale="", risk_score=None, notes=""), at
        )
    return act.stay(stay_id)


def reopen(act: Act, stay_id: str, to_bed: str | None = None) -> Stay:
    """Undo a discharge, as if it had never been. If the bed has been used since, admit again."""
    stay, theirs = act.recorded_stay(stay_id), _moves(act, stay_id)
    if stay.end is None:
        raise ConflictError("that stay has not ended")
    if not theirs or stay.patient is None:
        raise ConflictError("nobody was admitted to that stay")
    _check_not_admitted(act, stay_id, stay.patient, another_patient=True)
    bed = act.known_bed(to_bed or stay.bed)
    since = moves.occupancies_in(act.db, [bed], stay.end)[bed]
    there = act.recorded_stay(since[-1].stay_id)
    _check_free(there)
    if any(not o.anonymous and (o.end or act.now) > stay.end for o in since):
        again = _move(act, stay_id, MoveKind.ADMITTED, bed, act.now)
        add_moves(act, [*_ending(act, there, act.now), again], act.now)
    elif bed == stay.bed:
        add_moves(act, [_correction(act, theirs[-1], struck=True)], stay.end)
    else:
        add_moves(act, [_correction(act, theirs[-1], kind=MoveKind.TRANSFERRED, bed=bed)], stay.end)
    return act.stay(stay_id)


def correct_move(
    act: Act,
    move_id: str,
    *,
    time: float | None = None,
    to_bed: str | None = None,
    with_mat: bool | None = None,
    same_body: bool | None = None,
    struck: bool = False,
) -> Move:
    """Add a move that replaces an earlier one. What is not given stays as it was."""
    old = moves.move(act.db, move_id)
    if not old.stands:
        raise ConflictError("that move has been corrected already; correct the correction")
    if struck and old.kind is MoveKind.ADMITTED:
        raise ConflictError("an admission cannot be struck out; correct it, or discharge")
    if to_bed not in (None, old.bed) and (old.bed is None or old.swap):
        raise InvalidError("a discharge or a swap has no bed to correct; strike it out")
    if with_mat and old.kind is not MoveKind.TRANSFERRED:
        raise InvalidError("only a transfer can take the mat along")
    stay = act.recorded_stay(old.stay_id)
    if struck and old.kind is MoveKind.DISCHARGED and stay.patient:
        _check_not_admitted(act, stay.id, stay.patient, another_patient=True)
    at = old.time if time is None else act.time_of(time)
    shared = {
        "time": at,
        "with_mat": old.with_mat if with_mat is None else with_mat,
        "struck": struck,
    }
    bed = act.known_bed(to_bed) if to_bed else old.bed
    claim = old.same_body if same_body is None and bed == old.bed else same_body
    new = [_correction(act, old, **shared, bed=bed, same_body=claim)]
    for half in _moves(act, old.swapped_with) if old.swapped_with else ():
        if (half.swapped_with, half.time) == (old.stay_id, old.time):
            new.append(_correction(act, half, **shared))
    add_moves(act, new, min(at, old.time))
    return next(m for m in history.stay_moves(act.db, old.stay_id) if m.id == new[0].id)


def cancel_admission(act: Act, stay_id: str) -> Stay:
    """Take the patient off a stay. A body that is in the bed is still monitored."""
    stay = act.current_stay(stay_id)
    if stay.patient is None:
        raise ConflictError("nobody is admitted to that stay")
    entries.set_patient(act.db, stay_id, None)
    plans.add_plan(act, stay_id, _DEFAULT_PLAN, act.now)
    act.changed([stay_id], stay.start, keep_opening=True)
    is_occupied = act.monitor(stay.bed).folded.state.body_since is not None
    return act.stay(stay_id) if is_occupied else discharge(act, stay_id)


def cancel_transfer(act: Act, stay_id: str) -> Stay:
    """Take a stay's last transfer back."""
    theirs = _moves(act, act.current_stay(stay_id).id)
    if not theirs or theirs[-1].kind is not MoveKind.TRANSFERRED:
        raise ConflictError("that stay has not been transferred")
    correct_move(act, theirs[-1].id, struck=True)
    return act.stay(stay_id)


def _moves(act: Act, stay_id: str) -> list[Move]:
    return in_order(moves.of_stays(act.db, [stay_id])[stay_id])


def _move(act: Act, stay_id: str, kind: MoveKind, bed: str | None, at: float, **more: Any) -> Move:
    rank = len(moves.of_stays(act.db, [stay_id])[stay_id]) + (kind is MoveKind.DISCHARGED)
    entered = {"recorded_at": act.now, "by": act.by, "rank": rank, **more}
    return Move(
        id=new_id(), stay_id=stay_id, kind=kind, bed=bed, time=at, opens=new_id(), **entered
    )


def _correction(act: Act, old: Move, **changes: Any) -> Move:
    return replace(old, id=new_id(), recorded_at=act.now, by=act.by, corrects=old.id, **changes)


def _take_onto_record(act: Act, stay: Stay) -> None:
    """An anonymous stay only fills a bed's free time, until it is named or moved."""
    if not _moves(act, stay.id):
        new = [_move(act, stay.id, MoveKind.ADMITTED, stay.bed, stay.start)]
        if stay.end is not None:
            new.append(_move(act, stay.id, MoveKind.DISCHARGED, None, stay.end))
        add_moves(act, new, stay.start, keep_opening=True)


def _ending(act: Act, stay: Stay, at: float) -> list[Move]:
    """A stay with moves but no patient gives way to a patient, as an anonymous one does."""
    if stay.patient or stay.end is not None or not (theirs := _moves(act, stay.id)):
        return []
    return [_move(act, stay.id, MoveKind.DISCHARGED, None, max(at, theirs[-1].time))]


def _occupant(act: Act, bed: str, at: float) -> Stay:
    since = moves.occupancies_in(act.db, [bed], at)[bed]
    return act.recorded_stay(next(o for o in since if o.end is None or o.end > at).stay_id)


def _bed_at(act: Act, stay_id: str, at: float) -> str | None:
    return [move.bed for move in _moves(act, stay_id) if move.time <= at][-1]


def _check_free(occupant: Stay) -> None:
    if occupant.patient:
        raise ConflictError(f"bed {occupant.bed} has a patient; transfer or discharge them first")


def _check_not_admitted(act: Act, stay_id: str, patient: Patient, another_patient: bool) -> None:
    def plain(number: str) -> str:
        return "".join(filter(str.isalnum, number.casefold()))

    for other in entries.admitted_stays(act.db) if patient.record_number else ():
        theirs = other.patient
        if (
            other.id == stay_id
            or not theirs
            or plain(theirs.record_number) != plain(patient.record_number)
        ):
            continue
        if patient.authority and theirs.authority not in ("", patient.authority):
            continue
        if theirs.record_number == patient.record_number:
            raise ConflictError(f"that record number is admitted to bed {other.bed} already")
        if not another_patient:
            raise QuestionError(
                f"the patient in bed {other.bed} has the same record number, but for its case or "
                "punctuation; is this another patient?",
                "similar_record_number",
            )
