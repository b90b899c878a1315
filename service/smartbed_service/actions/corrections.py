"""Correcting a move, or taking it back."""

from smartbed_service.actions import arrivals, claims, plans, watching
from smartbed_service.actions.move_effects import add_moves
from smartbed_service.actions.moving import (
    check_free,
    check_identified,
    check_not_admitted,
    correction_of,
    giving_way,
    new_move,
)
from smartbed_service.actions.transaction import Act
from smartbed_service.care.errors import ConflictError, InvalidError
from smartbed_service.care.records import Move, MoveKind, Stay
from smartbed_service.store import entries, history, moves
from smartbed_service.store.people import my_patients


def reopen(act: Act, stay_id: str, to_bed: str | None = None) -> Stay:
    """Undo a discharge, as if it had never been. If the bed has been used since, admit again."""
    stay, theirs = act.recorded_stay(stay_id), act.standing_moves(stay_id)
    if stay.end is None:
        raise ConflictError("that stay has not ended")
    if not theirs or stay.patient is None:
        raise ConflictError("nobody was admitted to that stay")
    check_not_admitted(act, stay_id, stay.patient, another_patient=True)
    check_identified(act, act.monitor(stay.bed), leaver=stay_id)
    bed = act.known_bed(to_bed or stay.bed)
    since = moves.occupancies_in(act.db, [bed], stay.end)[bed]
    there = act.recorded_stay(since[-1].stay_id)
    check_free(there)
    my_patients.pass_on(act.db, bed, stay_id)
    if any(not o.anonymous and (o.end or act.now) > stay.end for o in since):
        is_there = watching.is_their_body(act, stay, bed, act.now)
        again = new_move(act, stay_id, MoveKind.ADMITTED, bed, act.now, same_body=is_there)
        add_moves(act, [*giving_way(act, there, act.now), again], act.now)
        if is_there:
            plans.carry_changes(act, there.id, stay_id, stay.end)
        return act.stay(stay_id)
    nameless = [occupancy.stay_id for occupancy in since if occupancy.anonymous]
    if bed == stay.bed:
        undone = correction_of(act, theirs[-1], struck=True)
    else:
        at = arrivals.moved_after_discharge(act, theirs[-1], stay.bed, bed)
        is_there = watching.is_their_body(act, stay, bed, at)
        if is_there is None and watching.is_their_body(act, stay, stay.bed, act.now):
            is_there = False
        moved = {"kind": MoveKind.TRANSFERRED, "bed": bed, "time": at, "same_body": is_there}
        undone = correction_of(act, theirs[-1], **moved)
        nameless += [undone.opens] * (at > stay.end)
    add_moves(act, [undone], stay.end)
    watching.end_watch(act, theirs[-1], nameless)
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
    _check_correction(old, to_bed, with_mat, struck)
    if struck and old.kind in _STRIKING:
        return _STRIKING[old.kind](act, old)
    stay = act.recorded_stay(old.stay_id)
    if struck and old.kind is MoveKind.DISCHARGED and stay.patient:
        check_not_admitted(act, stay.id, stay.patient, another_patient=True)
    bed = act.known_bed(to_bed) if to_bed else old.bed
    is_elsewhere = bed != old.bed and (old.kind is MoveKind.ADMITTED or old.same_body)
    is_disowned = (struck or is_elsewhere or same_body is False) and claims.is_claim(act, old)
    at = old.time if time is None else act.time_of(time)
    if is_disowned:
        claims.disinherit(act, old, stay)
        at = claims.entered_at(act, old) if time is None and not struck else at
    claim = old.same_body if same_body is None and bed == old.bed else same_body
    if bed and not (struck or old.swap or old.with_mat or with_mat):
        if time is None:
            at = _dated_by_body(act, old, bed, at, same_body)
        if same_body is None and (claim is None or claims.was_of_another_body(act, old, at)):
            claim = watching.is_their_body(act, stay, bed, at)
    shared = {
        "time": at,
        "with_mat": old.with_mat if with_mat is None else with_mat,
        "struck": struck,
    }
    new = [correction_of(act, old, **shared, bed=bed, same_body=claim)]
    for half in act.standing_moves(old.swapped_with) if old.swapped_with else ():
        if (half.swapped_with, half.time) == (old.stay_id, old.time):
            new.append(correction_of(act, half, **shared))
    is_claimed = same_body and not struck and old.kind is MoveKind.ADMITTED and at <= old.time
    nameless = claims.nameless_from(act, new[0]) if is_claimed else None
    add_moves(act, new, min(at, old.time), was_not_there=[stay.id] * bool(is_disowned))
    if nameless and act.recorded_stay(stay.id).start == at:
        claims.inherit(act, stay.id, nameless, at)
    _follow_marks(act, old, new[0])
    if struck and old.kind is MoveKind.DISCHARGED:
        watching.end_watch(act, old)
    made = [next(m for m in history.stay_moves(act.db, n.stay_id) if m.id == n.id) for n in new]
    if len(made) > 1 and not struck and [m.bed for m in made] != [m.from_bed for m in made[::-1]]:
        raise ConflictError(
            "others were in those beds then; strike the swap out, and enter it again"
        )
    return made[0]


def _check_correction(old: Move, to_bed: str | None, with_mat: bool | None, struck: bool) -> None:
    if not old.stands:
        raise ConflictError("that move has been corrected already; correct the correction")
    if old.kind is MoveKind.IDENTIFIED and not struck:
        raise InvalidError("an answer to who is in a bed can only be struck out")
    if to_bed not in (None, old.bed) and (old.bed is None or old.swap):
        raise InvalidError("a discharge or a swap has no bed to correct; strike it out")
    if with_mat and old.kind is not MoveKind.TRANSFERRED:
        raise InvalidError("only a transfer can take the mat along")


def _strike_admission(act: Act, admission: Move) -> Move:
    """The patient never came, so their discharge goes too, and their name."""
    stay_id, theirs = admission.stay_id, act.standing_moves(admission.stay_id)
    if [move.kind for move in theirs[1:]] not in ([], [MoveKind.DISCHARGED]):
        raise ConflictError("that patient has been moved since; strike those moves out first")
    if entries.has_charting(act.db, stay_id, nameless=False):
        raise ConflictError(
            "care has been charted for that patient; strike it out first, or correct the bed"
        )
    new = [correction_of(act, move, struck=True) for move in theirs]
    add_moves(act, new, admission.time, left_in_bed=stay_id, was_not_there=[stay_id])
    entries.set_patient(act.db, stay_id, None)
    my_patients.leave_behind(act.db, admission.bed or "", stay_id)
    return new[0]


def _strike_identification(act: Act, old: Move) -> Move:
    """The bed asks again who is in it."""
    new = correction_of(act, old, struck=True)
    add_moves(act, [new], old.time)
    act.beds.add(old.bed or "")
    return new


_STRIKING = {MoveKind.ADMITTED: _strike_admission, MoveKind.IDENTIFIED: _strike_identification}


def _follow_marks(act: Act, old: Move, new: Move) -> None:
    """Nurses' stars go where they would have gone, had the move been entered rightly."""
    was_wrong_bed = old.kind is MoveKind.ADMITTED and new.bed != old.bed
    if was_wrong_bed and old.bed:
        my_patients.leave_behind(act.db, old.bed, old.stay_id)
    stay = act.recorded_stay(old.stay_id)
    if stay.end is None and (was_wrong_bed or old.kind is MoveKind.DISCHARGED):
        my_patients.pass_on(act.db, stay.bed, stay.id)


def _dated_by_body(act: Act, old: Move, bed: str, at: float, same_body: bool | None) -> float:
    """The body in the bed keeps its time, as it would have at a right entry."""
    is_transfer = old.kind is MoveKind.TRANSFERRED
    if is_transfer and (not same_body or (old.same_body and bed == old.bed)):
        return at
    patient, there = act.recorded_stay(old.stay_id).patient, act.monitor(bed)
    if bed == old.bed:
        since = _lain_unnamed_since(act, bed, at) if same_body else at
    elif patient and not there.stay.patient:
        since = min(at, arrivals.admitted_at(there, patient, same_body, act.now))
    else:
        since = at
    earlier = (m.time for m in act.standing_moves(old.stay_id) if m.time < old.time)
    return max([since, *earlier])


def _lain_unnamed_since(act: Act, bed: str, admitted_at: float) -> float:
    """Since when the body that is still in the bed had lain there before the admission."""
    sensor = act.monitor(bed).sensor
    since = min((sensor and sensor.body_since) or admitted_at, admitted_at)
    before = moves.occupancies_in(act.db, [bed], since)[bed]
    unnamed = (max(since, o.start) for o in before if o.anonymous and o.end == admitted_at)
    return next(unnamed, admitted_at)


def cancel_transfer(act: Act, stay_id: str) -> Stay:
    """Take a stay's last transfer back."""
    theirs = act.standing_moves(act.current_stay(stay_id).id)
    if not theirs or theirs[-1].kind is not MoveKind.TRANSFERRED:
        raise ConflictError("that stay has not been transferred")
    correct_move(act, theirs[-1].id, struck=True)
    return act.stay(stay_id)
