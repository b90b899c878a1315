"""Staff actions on who is in which bed."""

from msgspec.structs import replace
from sqlalchemy import select, update

from smartbed_service.actions import moves
from smartbed_service.actions.transaction import Act
from smartbed_service.care.errors import ConflictError, InvalidError
from smartbed_service.care.records import SURFACE_OF, Patient, Plan, Stay, new_id
from smartbed_service.store import board, history
from smartbed_service.store.memories import stay_memory
from smartbed_service.store.rows import stay_row
from smartbed_service.store.tables import stays

_LONGEST_INTERVAL_S = 7 * 86400
_DEFAULT_PLAN = Plan()


def admit(act: Act, bed: str, patient: Patient, plan: Plan = _DEFAULT_PLAN) -> Stay:
    """Begin a stay. A body that is already in the bed keeps its clocks and its history."""
    board.bed_settings(act.settings, bed)
    _check_plan(plan)
    stay = Stay(new_id(), bed, act.now, None, patient, plan)
    _check_not_admitted(act, stay)
    return moves.move_in(act, stay, None)


def name_stay(act: Act, stay_id: str, patient: Patient) -> Stay:
    """Give a whole stay to a patient, or correct the name or record number on it."""
    stay = replace(act.stay(stay_id), patient=patient)
    if stay.end is None:
        _check_not_admitted(act, stay)
    return _rewrite(act, stay)


def change_plan(act: Act, stay_id: str, plan: Plan) -> Stay:
    """Replace the plan. No clock is reset."""
    _check_plan(plan)
    return _rewrite(act, replace(act.current_stay(stay_id), plan=plan))


def transfer(act: Act, stay_id: str, to_bed: str) -> Stay:
    """Move a stay to a bed with no patient. Its history, clocks and open alerts go with it."""
    stay = act.current_stay(stay_id)
    if board.bed_settings(act.settings, to_bed).id == stay.bed:
        raise ConflictError(f"that stay is in bed {to_bed} already")
    moves.check_free(act, to_bed)
    departure = moves.take_out(act, stay.bed)
    moves.vacate(act, departure)
    return moves.move_in(act, replace(stay, bed=to_bed), departure)


def swap(act: Act, bed_a: str, bed_b: str) -> tuple[Stay, Stay]:
    """Exchange two beds' stays. It gives the one that was in `bed_a` first."""
    if board.bed_settings(act.settings, bed_a) is board.bed_settings(act.settings, bed_b):
        raise ConflictError("a swap needs two different beds")
    from_a, from_b = moves.take_out(act, bed_a), moves.take_out(act, bed_b)
    return moves.put_in(act, from_a, bed_b), moves.put_in(act, from_b, bed_a)


def discharge(act: Act, stay_id: str) -> Stay:
    """End a stay. The bed starts afresh, with nothing of it."""
    departure = moves.take_out(act, act.current_stay(stay_id).bed)
    stay = moves.end_stay(act, departure, act.now)
    moves.vacate(act, departure)
    return stay


def cancel_admission(act: Act, stay_id: str) -> Stay:
    """Take the patient off a stay. A body that is in the bed is still monitored."""
    stay = act.current_stay(stay_id)
    if stay.patient is None:
        raise ConflictError("nobody is admitted to that stay")
    stay = _rewrite(act, replace(stay, patient=None, plan=_DEFAULT_PLAN))
    occupied = act.bed(stay.bed).memory.turns.arrived_at is not None
    return stay if occupied else discharge(act, stay_id)


def cancel_transfer(act: Act, stay_id: str) -> Stay:
    """Move a stay back to the bed that it came from."""
    stay = act.current_stay(stay_id)
    earlier = [
        placed.bed for placed in history.placements(act.db, stay_id) if placed.bed != stay.bed
    ]
    if not earlier:
        raise ConflictError("that stay has not been transferred")
    return transfer(act, stay_id, earlier[-1])


def cancel_discharge(act: Act, stay_id: str, bed: str | None = None) -> Stay:
    """Open an ended stay again, by default in its last bed. Its clocks have run on meanwhile."""
    stay = act.stay(stay_id)
    if stay.end is None:
        raise ConflictError("that stay has not ended")
    _check_not_admitted(act, stay)
    stay = replace(stay, bed=board.bed_settings(act.settings, bed or stay.bed).id)
    data = act.db.scalar(select(stays.c.checkpoint).where(stays.c.id == stay_id))
    memory, _ = stay_memory(data, stay, act.stamp)
    departure = moves.Departure(stay, memory, last_seen_in_bed=memory.turns.blind_since or act.now)
    return moves.move_in(act, stay, departure)


def _rewrite(act: Act, stay: Stay) -> Stay:
    act.db.execute(update(stays).where(stays.c.id == stay.id).values(stay_row(stay)))
    return stay


def _check_not_admitted(act: Act, stay: Stay) -> None:
    if stay.patient and (number := stay.patient.record_number):
        others = stays.c.record_number == number, stays.c.end.is_(None), stays.c.id != stay.id
        if bed := act.db.scalar(select(stays.c.bed).where(*others)):
            raise ConflictError(f"that record number is admitted to bed {bed} already")


def _check_plan(plan: Plan) -> None:
    if plan.turn_every_s is not None and not 0 < plan.turn_every_s <= _LONGEST_INTERVAL_S:
        raise InvalidError("the turn interval must be more than zero, and at most 7 days")
    if not SURFACE_OF.keys() >= set(plan.forbidden):
        raise InvalidError("a plan can forbid only a posture of a body in the bed")
