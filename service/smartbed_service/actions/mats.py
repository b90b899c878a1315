"""Putting a mat on a bed, taking it off, and finding that it lies the other way up."""

from sqlalchemy import Connection

from smartbed_core.settings import Settings
from smartbed_service.actions.declaring import declare_blocks
from smartbed_service.actions.move_effects import add_mat_moves
from smartbed_service.actions.transaction import Act
from smartbed_service.care.errors import ConflictError, NotFoundError
from smartbed_service.care.limits import LONG_WINDOWS
from smartbed_service.care.records import NEVER, MatMove, MatState, SideSwap
from smartbed_service.care.sensing.mirroring import mirrored_from
from smartbed_service.care.sensing.sensor import MatRecord
from smartbed_service.store import facts, history, mats, moves, tables
from smartbed_service.store.beds import stays_and_mats
from smartbed_service.store.rows import add


def beds_by_mat(db: Connection, settings: Settings) -> dict[str, str | None]:
    """Where each mat lies. A new block's is on its own bed, even before care has noted that."""
    stored = stays_and_mats(db, settings.beds_by_id)
    lying = {stored[bed][1] if bed in stored else bed: bed for bed in settings.beds_by_id}
    return {mat: lying.get(mat) for mat in settings.mats_by_id}


def place_mat(act: Act, bed: str, mat: str | None, time: float | None = None) -> None:
    """Put a mat in the place of the bed's own. It is never taken from under another patient."""
    at = act.time_of(time)
    act.known_bed(bed)
    if mat is not None:
        if mat not in act.settings.mats_by_id:
            raise NotFoundError("there is no such mat")
        declare_blocks(act.db, [block for block in act.settings.blocks if block.id == mat], act.now)
    lying = {p.bed: p.mat for p in moves.all_placements(act.db) if p.start <= at < (p.end or NEVER)}
    if lying.get(bed) == mat:
        return
    for other in (other for other, theirs in lying.items() if theirs == mat):
        stay_id, its_mat = stays_and_mats(act.db, [other])[other]
        if its_mat == mat and history.stay(act.db, stay_id).patient:
            raise ConflictError(f"that mat is under the patient in bed {other}; take it off first")
    move = (
        MatMove(mat, bed, at, act.now, act.by)
        if mat
        else MatMove(lying[bed], None, at, act.now, act.by)
    )
    add_mat_moves(act, [move])


def swap_sides(act: Act, mat: str) -> None:
    """The mat has been found to lie the other way up, so what it has sensed has the wrong sides.

    Left as it is, the change of its picture would count as a turn. Nobody can turn a mat over
    under a patient, so it has lain this way at least since it was last empty or was put on a bed.
    But one that has long been silent may have been exchanged, and its history is left alone.
    """
    if (posture_began := mats.posture_began(act.db, mat)) is None:
        return
    since = mats.mat_states(act.db, [mat])[mat].record.state.seen_at or posture_began
    short_s = max(LONG_WINDOWS * act.limits.confirm_after_s, act.limits.stale_after_s)
    if is_sure := act.now - since <= short_s:
        laid = [m.time for m in moves.standing_mat_moves(act.db) if m.mat == mat and not m.move_id]
        since = min(posture_began, max([*laid, mats.last_empty(act.db, mat) or 0]))
        stretches, sites = facts.sensed_since(act.db, {mat: since})
        record = MatRecord(MatState(mat), stretches[mat], sites[mat])
        mats.write_correction(act.db, mirrored_from(record, since))
    add(act.db, tables.side_swaps, [SideSwap(mat, since, act.now, act.by, is_sure)])
    lain_on = moves.segments_on(act.db, {mat: since})
    act.changed({segment.occupancy.stay_id for segment in lain_on}, since)
