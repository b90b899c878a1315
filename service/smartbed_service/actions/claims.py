"""Taking back what a patient got from a body that turns out to be somebody else's."""

from smartbed_service.actions import plans
from smartbed_service.actions.transaction import Act
from smartbed_service.care.records import Move, MoveKind, Plan, Stay
from smartbed_service.store import entries, facts, mats, moves


def is_claim(act: Act, move: Move) -> bool:
    """Whether a move got its time from a body that was in the bed already."""
    if move.bed is None or move.swap or move.with_mat or move.same_body is False:
        return False
    for occupancy, mat, start, _ in moves.segments_of_stays(act.db, [move.stay_id], move.time):
        if mat and (occupancy.bed, start) == (move.bed, move.time):
            stretches = facts.sensed_since(act.db, {mat: start}, move.recorded_at)[0][mat]
            is_taken_over = occupancy.leftover and bool(move.same_body)
            return is_taken_over or any(each.body_since == start for each in stretches)
    return False


def was_of_another_body(act: Act, move: Move, at: float) -> bool:
    """Whether a move disowned a body, and a later one had come by the time that it now gets."""
    mat = move.same_body is False and move.bed and act.monitor(move.bed).record.mat
    felt = mats.stretches_between(act.db, mat, move.time, at) if mat else []
    return any(move.time < (each.body_since or 0) <= at for each in felt)


def entered_at(act: Act, move: Move) -> float:
    """The time that the move would have had with no such body."""
    theirs = moves.of_stays(act.db, [move.stay_id])[move.stay_id]
    first = min(each.recorded_at for each in theirs if each.opens == move.opens)
    later = (m.time for m in theirs if m.stands and (m.time, m.rank) > (move.time, move.rank))
    return min([first, *later])


def disinherit(act: Act, move: Move, stay: Stay) -> None:
    """Drop the clocks and the plan that an admission took over from the bed's last patient."""
    last = _discharged_for(act, move)
    if last is None or stay.patient is None or move.kind is not MoveKind.ADMITTED:
        return
    is_back = stay.has_patient_of(act.recorded_stay(last.stay_id))
    if not is_back and entries.drop_opening(act.db, stay.id, move.time):
        first, *later = facts.plans(act.db, [stay.id])[stay.id]
        if first.plan == act.recorded_stay(last.opens).plan:
            plans.add_plan(act, stay.id, Plan(), 0)
            plans.repeat_changes(act, stay.id, first.plan, later)


def _discharged_for(act: Act, move: Move) -> Move | None:
    """The discharge from the same bed at the very time of this move."""
    there = moves.occupancies_in(act.db, [move.bed or ""], move.time)[move.bed or ""]
    left = (m for o in there if o.end == move.time for m in act.standing_moves(o.stay_id))
    return next((m for m in left if (m.kind, m.time) == (MoveKind.DISCHARGED, move.time)), None)
