"""Staff say whose the body in a bed is."""

from smartbed_service.actions.corrections import correct_move
from smartbed_service.actions.move_effects import add_mat_moves, add_moves
from smartbed_service.actions.moving import correction_of, new_move
from smartbed_service.actions.transaction import Act
from smartbed_service.care.errors import ConflictError, InvalidError
from smartbed_service.care.monitor import BedMonitor
from smartbed_service.care.records import Gap, MatMove, Move, MoveKind
from smartbed_service.care.transit import Transit
from smartbed_service.store import moves


def claim_body(act: Act, bed: str, time: float | None = None) -> None:
    """The body that the mat feels is the bed's occupant, though it seemed to be somebody else."""
    _take_back_disowning(act, act.monitor(act.known_bed(bed)))
    there = act.monitor(bed)
    if there.in_doubt_since:
        confirm_body(act, bed, time)
        return
    state = there.folded.state
    is_awaited = state.lingers or (state.gap is Gap.AWAITED and not state.is_lent)
    if not (is_awaited and there.sensor and there.sensor.body_since):
        raise ConflictError(f"the mat of bed {bed} feels nobody who is in doubt")
    _claim(act, there, time)


def confirm_body(act: Act, bed: str, time: float | None = None) -> None:
    """A body that may have been a discharged patient who came back is the bed's own patient."""
    there, _, came_at = _in_doubt(act, bed)
    if time is not None:
        _claim(act, there, time)
        return
    at = max(came_at, there.folded.state.placed_at)
    add_moves(act, [new_move(act, there.stay.id, MoveKind.IDENTIFIED, bed, at)], at)
    act.beds.add(bed)


def disown_body(act: Act, bed: str) -> None:
    """It is the discharged patient who came back. The bed was theirs until now."""
    there, transit, _ = _in_doubt(act, bed)
    if not (there.sensor and there.sensor.body_since):
        raise ConflictError(f"the mat of bed {bed} feels nobody now; say so once they are in it")
    arrival, discharge = _last_moves(act, there, transit)
    correct_move(act, arrival.id, time=act.now, same_body=False)
    correct_move(act, discharge.id, time=act.now)


def _in_doubt(act: Act, bed: str) -> tuple[BedMonitor, Transit, float]:
    there = act.monitor(act.known_bed(bed))
    if not (there.transit and there.in_doubt_since):
        raise ConflictError(
            f"bed {bed} does not ask who is in it, so somebody may have said already; "
            "close this and look again"
        )
    return there, there.transit, there.in_doubt_since


def _last_moves(act: Act, there: BedMonitor, transit: Transit) -> tuple[Move, Move]:
    return act.standing_moves(there.stay.id)[-1], act.standing_moves(transit.last.stay.id)[-1]


def _take_back_disowning(act: Act, there: BedMonitor) -> None:
    """If that is why the body seems to be another's, both moves become as they were."""
    if not (there.transit and there.transit.last.kept and there.transit.has_body):
        return
    both = _last_moves(act, there, there.transit)
    is_one_act = len({time for move in both for time in (move.time, move.recorded_at)}) == 1
    earlier = [moves.move(act.db, move.corrects) for move in both if move.corrects and is_one_act]
    if len(earlier) == len(both):
        new = [
            correction_of(act, move, time=was.time, same_body=was.same_body)
            for move, was in zip(both, earlier, strict=True)
        ]
        add_moves(act, new, min(move.time for move in new))


def _claim(act: Act, there: BedMonitor, time: float | None) -> None:
    state = there.folded.state
    for move in act.standing_moves(there.stay.id):
        if move.bed and move.time == state.placed_at:
            correct_move(act, move.id, time=time, same_body=True)
            return
    if time is not None:
        raise InvalidError("it was the mat that came to this bed, so leave the time as it is")
    laid = (p for p in moves.all_placements(act.db) if p.mat == state.mat)
    last = max((p for p in laid if p.start <= state.entered_at), key=lambda p: p.start)
    add_mat_moves(act, [MatMove(last.mat, last.bed, last.start, act.now, act.by, same_body=True)])
