"""Keeping the clocks and the plan of a discharged patient whose body is still in a bed."""

from collections.abc import Collection, Mapping

from smartbed_service.actions import plans
from smartbed_service.actions.transaction import Act
from smartbed_service.care.folding.openings import opening_of
from smartbed_service.care.folding.stay_state import StayState
from smartbed_service.care.records import Gap, Move, Plan, Stay, id_of
from smartbed_service.store import entries, history, left_behind


def beds_to_watch(act: Act, stay: Stay, state: StayState) -> list[str]:
    """The free beds in which a patient who is being discharged may still lie."""
    bed = act.monitor(stay.bed)
    if state.lingers and state.came_from:
        is_free = not act.standing_moves(act.monitor(state.came_from).stay.id)
        is_anothers = bed.transit and bed.transit.has_body
        has_body = bed.sensor and bed.sensor.body_since and not is_anothers
        return [state.came_from] * is_free + [stay.bed] * bool(has_body)
    # A mat that has been laid since cannot have seen them leave.
    latest = bed.folded.state if state.gap is Gap.NO_MAT else state
    return [stay.bed] * latest.may_be_on_mat


def keep_watch(act: Act, stay: Stay, state: StayState, bed: str, at: float) -> None:
    """Give the body that a discharge leaves in the bed its clocks and its plan."""
    watched = act.occupant(bed, at)
    if (present := act.occupant(bed, act.now)).id == id_of(bed):
        watched, at = present, present.start  # The bed has only been set up since then.
    entries.set_opening(act.db, watched.id, opening_of(state, at))
    wounds = tuple(wound.site for wound in state.assessments.open_wounds)
    plans.add_plan(act, watched.id, stay.plan.nameless(wounds), at)


def unwatched(act: Act, beds: Collection[str]) -> dict[str, Stay]:
    """By bed, the discharged patient who still lies in it while it is another's on record."""
    left = left_behind.last_transfers(act.db, beds)
    found = {bed: act.monitor(bed).transit for bed, last in left.items() if last.stay.end}
    return {
        bed: t.last.stay for bed, t in found.items() if t and t.is_left_behind and not t.is_free
    }


def resume_watch(act: Act, patients: Mapping[str, Stay]) -> None:
    """Those who were `unwatched` get their clocks back in a bed that has become free."""
    for bed, stay in patients.items():
        present, end = act.occupant(bed, act.now), act.recorded_stay(stay.id).end
        if end and not act.standing_moves(present.id):
            keep_watch(act, stay, act.state_at(stay.id, end), bed, max(end, present.start))


def end_watch(act: Act, undone: Move) -> None:
    """Take back what an undone discharge left in any bed, if its patient lingers in an old one."""
    state = act.state_at(undone.stay_id, act.now)
    if not (state.lingers and state.came_from):
        return
    there = act.occupant(state.came_from, act.now)
    for watched in history.recorded_stays(act.db, {there.id, undone.opens}).values():
        if not watched.patient and (at := entries.drop_opening(act.db, watched.id, undone.time)):
            if watched.id == there.id:
                plans.carry_changes(act, watched.id, undone.stay_id, at)
            plans.add_plan(act, watched.id, Plan(), watched.start)
