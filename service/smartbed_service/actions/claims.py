"""What a patient gets from a body that staff say is theirs, and gives back if it is not."""

from smartbed_service.actions import plans
from smartbed_service.actions.transaction import Act
from smartbed_service.care.occupancy import in_order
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
    mat = move.same_body is False and move.bed and act.mat_of(move.bed)
    felt = mats.stretches_between(act.db, mat, move.time, at) if mat else []
    return any(move.time < (each.body_since or 0) <= at for each in felt)


def entered_at(act: Act, move: Move) -> float:
    """The time that the move would have had with no such body."""
    theirs = moves.of_stays(act.db, [move.stay_id])[move.stay_id]
    first = min(each.recorded_at for each in theirs if each.opens == move.opens)
    later = (m.time for m in in_order(theirs) if (m.time, m.rank) > (move.time, move.rank))
    return min([first, *later])


def nameless_from(act: Act, move: Move) -> str | None:
    """The stay that a body had with no name, from the time to which a move is being put back."""
    there = moves.occupancies_in(act.db, [move.bed or ""], move.time)[move.bed or ""]
    nameless = (each.stay_id for each in there if each.anonymous and each.start == move.time)
    last = _discharged_for(act, move)
    return next(nameless, last.opens if last else None)


def inherit(act: Act, stay_id: str, nameless_id: str, at: float) -> None:
    """Give a patient who was admitted then the clocks and the plan that a discharge had kept.

    What staff have put in the patient's own plan holds over it.
    """
    kept = facts.stay_facts(act.db, [nameless_id], act.limits).get(nameless_id)
    if not (kept and kept.opening) or kept.opening.at != at or kept.opening.episode:
        return
    stay, plan = act.recorded_stay(stay_id), kept.stay.plan
    if plan.with_changes(Plan(), stay.plan) != stay.plan:
        own = plans.holding(act, stay)
        plans.add_plan(act, stay_id, plan, 0)
        plans.repeat_changes(act, stay_id, Plan(), own)
    entries.set_opening(act.db, stay_id, kept.opening)
    act.changed([stay_id], at)


def disinherit(act: Act, move: Move, stay: Stay) -> None:
    """Drop the clocks and the plan that an admission took over from the bed's last patient."""
    last = _discharged_for(act, move)
    if last is None or stay.patient is None or move.kind is not MoveKind.ADMITTED:
        return
    is_back = stay.has_patient_of(act.recorded_stay(last.stay_id))
    if not is_back and entries.drop_opening(act.db, stay.id, move.time):
        versions, kept = facts.plans(act.db, [stay.id])[stay.id], act.recorded_stay(last.opens).plan
        taken = [i for i, v in enumerate(versions) if v.plan == kept and v.start <= stay.start]
        if taken:
            plans.add_plan(act, stay.id, Plan(), 0)
            plans.repeat_changes(act, stay.id, kept, versions[taken[-1] + 1 :])


def _discharged_for(act: Act, move: Move) -> Move | None:
    """The discharge from the same bed at the very time of this move."""
    there = moves.occupancies_in(act.db, [move.bed or ""], move.time)[move.bed or ""]
    left = (m for o in there if o.end == move.time for m in act.standing_moves(o.stay_id))
    return next((m for m in left if (m.kind, m.time) == (MoveKind.DISCHARGED, move.time)), None)
