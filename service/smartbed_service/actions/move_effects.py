"""Adding moves to the record, and letting all else follow: beds, entries, poses and alerts."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from smartbed_service.actions import watching
from smartbed_service.actions.move_alerts import follow_alerts, undone_times
from smartbed_service.actions.transaction import Act
from smartbed_service.care.alerts.changes import resolved
from smartbed_service.care.errors import ConflictError
from smartbed_service.care.occupancy import check_moves, in_order, occupancies_of, placements_of
from smartbed_service.care.records import (
    NEVER,
    AlertEvent,
    Change,
    MatMove,
    Move,
    Occupancy,
    Placement,
)
from smartbed_service.store import alerts, entries, history, holds, moves, tables
from smartbed_service.store.rows import add


def add_moves(
    act: Act,
    new: Sequence[Move],
    since: float,
    *,
    left_in_bed: str | None = None,
    keep_opening: bool = False,
    was_not_there: Collection[str] = (),
) -> None:
    """Append moves and corrections, none of which changes anything before `since`.

    The open alerts of a stay that ends are resolved, unless its body is `left_in_bed`. A stay
    that `was_not_there` leaves the bed's past alerts behind.
    """
    db, stay_ids = act.db, {move.stay_id for move in new}
    old = [move for theirs in moves.of_stays(db, stay_ids).values() for move in theirs]
    add(db, tables.moves, new)
    for theirs in moves.of_stays(db, stay_ids).values():
        check_moves(in_order(theirs))
    beds = {move.bed for move in (*old, *new) if move.bed}
    before, history_of_beds = moves.occupancies_in(db, beds, since), moves.through_beds(db, beds)
    changed: set[Occupancy] = set()
    after: list[Occupancy] = []
    for bed in sorted(beds):
        found = [
            _as_felt(occupancy, before[bed], since)
            for occupancy in occupancies_of(bed, history_of_beds, since)
            if (occupancy.end or NEVER) >= since
        ]
        if found != before[bed]:
            moves.replace_occupancies(db, bed, since, found)
            changed |= set(found) ^ set(before[bed])
            after += found
            act.beds.add(bed)
    touched = {occupancy.stay_id for occupancy in changed}
    moves.follow_occupancies(db, touched)
    anonymous = {o.stay_id for theirs in before.values() for o in theirs if o.anonymous}
    entries.follow_occupants(db, after, [*anonymous, *was_not_there])
    if any(move.with_mat for move in (*old, *new)):
        _carry_mats(act, new)
        touched |= _place_mats(act, since)
    moves.follow_poses(act.db, dict.fromkeys(touched, since))
    _follow_holds(act, [o for theirs in before.values() for o in theirs if o.anonymous], after)
    follow_alerts(act, touched | stay_ids, anonymous, left_in_bed, undone_times(old, new))
    act.changed(touched, since, keep_opening=keep_opening)
    watching.resume_watches(act, beds)


def add_mat_moves(act: Act, new: Sequence[MatMove]) -> None:
    """Append moves of mats."""
    since = min(move.time for move in new)
    add(act.db, tables.mat_moves, new)
    touched = _place_mats(act, since)
    moves.follow_poses(act.db, dict.fromkeys(touched, since))
    act.changed(touched, since)


def _as_felt(new: Occupancy, before: Sequence[Occupancy], since: float) -> Occupancy:
    """With what the mats have said of its start, until that is worked out again."""
    old = next((o for o in before if (o.stay_id, o.start) == (new.stay_id, new.start)), new)
    if old.lent_from and old.lent_from < since:  # A later transfer may be gone.
        new = replace(new, lent_from=old.lent_from, lent_until=old.lent_until)
    return replace(new, lingers_on=old.lingers_on, lingers_until=old.lingers_until)


def _carry_mats(act: Act, new: Sequence[Move]) -> None:
    """A transfer with the mat takes the one that lay under the patient until then."""
    placed, carried = placements_of(moves.standing_mat_moves(act.db)), []
    for move in (move for move in new if move.with_mat and not move.struck):
        theirs = history.with_origins(moves.of_stays(act.db, [move.stay_id])[move.stay_id])
        bed = next(each.from_bed for each in theirs if each.id == move.id)
        there = [p for p in placed if p.bed == bed and p.start <= move.time < (p.end or NEVER)]
        if not there:
            raise ConflictError(f"bed {bed} had no mat to take along")
        carried.append(MatMove(there[0].mat, move.bed, move.time, act.now, act.by, move.id))
    add(act.db, tables.mat_moves, carried)


def _place_mats(act: Act, since: float) -> set[str]:
    """Work the placements out again. It gives the stays that lay where they have changed."""
    placed = placements_of(moves.standing_mat_moves(act.db))
    before = moves.all_placements(act.db)
    beds = {placement.bed for placement in set(placed) ^ set(before)}
    moves.replace_placements(act.db, beds, placed)
    _follow_mats_alerts(act, beds, before, placed)
    act.beds |= beds
    occupied = moves.occupancies_in(act.db, beds, since)
    return {occupancy.stay_id for theirs in occupied.values() for occupancy in theirs}


def _follow_mats_alerts(
    act: Act, beds: Collection[str], before: Sequence[Placement], after: Sequence[Placement]
) -> None:
    """A mat's open alerts go where it goes, so that one fault makes one page."""
    mat_was_on = {p.bed: p.mat for p in before if p.end is None}
    bed_of = {p.mat: p.bed for p in after if p.end is None}
    events = []
    for bed, theirs in alerts.open_in_beds(act.db, beds).items():
        to_bed = bed_of.get(mat_was_on.get(bed, ""))
        for alert in (alert for alert in theirs if alert.kind.technical and to_bed != bed):
            if to_bed:
                events.append(AlertEvent(Change.MOVED, act.now, replace(alert, bed=to_bed), act.by))
            else:
                events.append(resolved(alert, act.now, act.by))
    act.record(events)


def _follow_holds(act: Act, unnamed: Sequence[Occupancy], after: Sequence[Occupancy]) -> None:
    """Whoever gets the held pictures of a body with no name gets the hold, or they would go."""
    held = holds.standing(act.db, {each.stay_id for each in (*unnamed, *after)})
    for old in (each for each in unnamed if each.stay_id in held):
        for new in (each for each in after if each.bed == old.bed and each.stay_id not in held):
            if max(old.start, new.start) < min(old.end or act.now, new.end or act.now):
                held[new.stay_id] = replace(held[old.stay_id], stay_id=new.stay_id)
                add(act.db, tables.holds, [held[new.stay_id]])
