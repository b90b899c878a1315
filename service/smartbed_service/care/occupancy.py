"""Who and what was in which bed, worked out from the moves that stand."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

from msgspec.structs import replace

from smartbed_service.care.errors import ConflictError
from smartbed_service.care.records import (
    NEVER,
    MatMove,
    Move,
    MoveKind,
    Occupancy,
    Placement,
    id_of,
)


def in_order(moves: Iterable[Move]) -> list[Move]:
    """The moves that stand and put somebody in or out of a bed, as they happened."""
    found = (move for move in moves if move.stands and move.kind is not MoveKind.IDENTIFIED)
    return sorted(found, key=lambda move: (move.time, move.rank))


def check_moves(moves: Sequence[Move]) -> None:
    """ConflictError unless one stay's moves, in order, tell a possible story."""
    for first, then in pairwise(moves):
        if (first.kind, then.kind) == (MoveKind.DISCHARGED, MoveKind.TRANSFERRED):
            raise ConflictError(
                f"the discharge would come before the transfer to bed {then.bed}; correct the "
                "time of one of them"
            )
    bed = None
    for move in moves:
        if (move.kind is MoveKind.ADMITTED) != (bed is None):
            raise ConflictError(
                "a transfer or a discharge must come after the admission, and the discharge last"
            )
        if move.bed == bed:
            raise ConflictError(f"that patient is in bed {bed} already")
        bed = move.bed


def occupancies_of(bed: str, moves: Iterable[Move], checked_from: float) -> list[Occupancy]:
    """A bed's whole history, from every move of every stay that was ever in it.

    Anonymous stays fill the time between the others. Two patients in the bed at once are a
    ConflictError, unless that was before `checked_from`.
    """
    visits, taken = _visits(bed, moves)
    found: list[Occupancy] = []
    free_from, opener, left = -NEVER, None, None
    for come, go in visits:
        is_visit = come.kind is not MoveKind.CLEARED
        if come.time < free_from:
            if not is_visit:
                continue
            if min(free_from, go.time if go else NEVER) > checked_from:
                raise ConflictError(
                    f"bed {bed} has another patient at that time; record their transfer or "
                    "discharge first, or correct its time"
                )
        if opener and come.time > free_from:
            found.append(_after(left, _vacancy(bed, opener, come.time, taken)))
        if is_visit:
            visit = Occupancy(
                come.stay_id, bed, come.time, go.time if go else None, False, come.same_body
            )
            # Staff who admit a patient say that the body is theirs, unless another has just left.
            found.append(_after(left if come.time == free_from else None, visit))
        if is_visit or come.time > free_from:
            left = go if is_visit else come
        free_from, opener = max(free_from, go.time if go else NEVER), go
    if opener and free_from < NEVER:
        found.append(_after(left, _vacancy(bed, opener, None, taken)))
    return found


def placements_of(moves: Iterable[MatMove]) -> list[Placement]:
    """Every mat's time on every bed. A mat that is put on a bed takes the last one's place."""
    ended: list[Placement] = []
    on_bed: dict[str, Placement] = {}
    bed_of: dict[str, str] = {}
    for move in sorted(moves, key=lambda move: move.time):
        if bed_of.get(move.mat) == move.bed:
            if move.bed and move.same_body:
                on_bed[move.bed] = replace(on_bed[move.bed], same_body=True)
            continue
        for bed in (bed_of.get(move.mat), move.bed):
            if bed and (old := on_bed.pop(bed, None)):
                del bed_of[old.mat]
                if move.time > old.start:
                    ended.append(replace(old, end=move.time))
        if move.bed:
            on_bed[move.bed], bed_of[move.mat] = Placement(move.mat, move.bed, move.time), move.bed
    return [*ended, *on_bed.values()]


def _visits(bed: str, moves: Iterable[Move]) -> tuple[list[tuple[Move, Move | None]], set[str]]:
    """Each move into the bed with the move out of it, in order, and the stays that have moves."""
    by_stay: defaultdict[str, list[Move]] = defaultdict(list)
    visits: list[tuple[Move, Move | None]] = []
    for move in in_order(moves):
        if move.kind is not MoveKind.CLEARED:
            by_stay[move.stay_id].append(move)
        elif move.bed == bed:
            visits.append((move, move))
    for theirs in by_stay.values():
        visits += [(come, go) for come, go in pairwise([*theirs, None]) if come and come.bed == bed]
    visits.sort(key=lambda visit: (visit[0].time, visit[1].time if visit[1] else NEVER))
    return visits, set(by_stay)


def _vacancy(bed: str, opener: Move, end: float | None, taken: set[str]) -> Occupancy:
    stay_id = opener.opens
    while stay_id in taken:  # Staff have given the stay of that id to a patient.
        stay_id = id_of(stay_id)
    return Occupancy(stay_id, bed, opener.time, end, anonymous=True)


def _after(left: Move | None, occupancy: Occupancy) -> Occupancy:
    if left is None or left.with_mat or not left.stay_id:
        return occupancy
    return replace(occupancy, leftover=True)
