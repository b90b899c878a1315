"""Keeping the clocks and the plan of a discharged patient whose body is still in a bed."""

from collections.abc import Collection

from smartbed_service.actions import plans
from smartbed_service.actions.transaction import Act
from smartbed_service.care.folding.openings import opening_of
from smartbed_service.care.folding.stay_state import StayState
from smartbed_service.care.records import Gap, Move, Patient, Plan, Stay, id_of
from smartbed_service.store import entries, history
from smartbed_service.store.watches import Watch, watch_on


def beds_to_watch(act: Act, stay: Stay, state: StayState) -> list[str]:
    """The free beds in which a patient who is being discharged may still lie."""
    bed = act.monitor(stay.bed)
    is_anothers = (state.lingers or not state.is_on_mat) and _watch_in(act, stay.bed)
    if state.lingers and state.came_from:
        is_free = not act.standing_moves(act.monitor(state.came_from).stay.id)
        is_known = is_anothers or (bed.transit and bed.transit.has_body)
        has_body = bed.sensor and bed.sensor.body_since and not is_known
        return [state.came_from] * is_free + [stay.bed] * bool(has_body)
    if is_anothers:
        return []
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
    plan, held = stay.plan.nameless(wounds), plans.holding(act, watched)
    if [version.plan for version in held if not version.by][-1:] == [plan]:
        act.changed([watched.id], at)  # Staff may have changed it since.
    else:
        plans.add_plan(act, watched.id, plan, at, is_copy=True)


def is_their_body(act: Act, stay: Stay, bed: str, at: float) -> bool | None:
    """Whether the kept patient who then lay in a bed is this one. None if none lay there."""
    watch = watch_on(act.db, bed, act.mat_of(bed), act.limits, at)
    return _is_of(watch, stay) if watch and watch.is_kept else None


def has_discharged_other(act: Act, bed: str, patient: Patient) -> bool:
    """Whether the mat still has another patient who was discharged, be they kept or not."""
    watch = watch_on(act.db, bed, act.mat_of(bed), act.limits)
    return bool(watch and not _is_of(watch, Stay("", bed, act.now, patient=patient)))


def resume_watches(act: Act, beds: Collection[str]) -> None:
    """A discharged patient gets their clocks back in a bed that moves have left free of any."""
    for bed in beds:
        present = act.occupant(bed, act.now)
        if act.standing_moves(present.id) or entries.has_opening(act.db, present.id):
            continue
        if (watch := _watch_in(act, bed)) and not act.state_at(present.id, act.now).is_lent:
            keep_watch(act, watch.stay, watch.state, bed, max(watch.at, present.start))


def end_watch(act: Act, undone: Move, nameless: Collection[str] = ()) -> None:
    """Give a patient back what staff changed in their plan, and take their clocks from the beds.

    The `nameless` stays are those that had their place on record since the undone discharge.
    """
    state = act.state_at(undone.stay_id, act.now)
    if not (state.lingers and state.came_from):
        for id_ in nameless:
            plans.carry_changes(act, id_, undone.stay_id, undone.time)
        return
    there = act.occupant(state.came_from, act.now)
    for watched in history.recorded_stays(act.db, {there.id, undone.opens}).values():
        is_anothers = watched.id != there.id and _watch_in(act, watched.bed)
        if watched.patient or is_anothers:
            continue
        if entries.drop_opening(act.db, watched.id, undone.time):
            if watched.id == there.id:
                plans.carry_changes(act, watched.id, undone.stay_id, undone.time)
            plans.add_plan(act, watched.id, Plan(), watched.start, is_copy=True)


def _is_of(watch: Watch, stay: Stay) -> bool:
    return watch.stay.id == stay.id or watch.stay.has_patient_of(stay)


def _watch_in(act: Act, bed: str) -> Watch | None:
    watch = watch_on(act.db, bed, act.mat_of(bed), act.limits)
    return watch if watch and watch.is_kept and watch.is_felt else None
