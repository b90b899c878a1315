"""Keeping the caches true to the facts. Losing one loses nothing."""

from collections.abc import Mapping

from sqlalchemy import Connection

from smartbed_service.actions.lingering import follow_lingering
from smartbed_service.care.folding.fold import fold
from smartbed_service.care.limits import Limits
from smartbed_service.care.occupancy import occupancies_of, placements_of
from smartbed_service.care.records import NEVER, Gap
from smartbed_service.store import Store, bed_days, facts, folds, moves, poses
from smartbed_service.store.clock import clock_of
from smartbed_service.store.revision import lock_record

_STAYS_AT_ONCE = 50


def refold(
    db: Connection,
    changed_from: Mapping[str, float],
    limits: Limits,
    now: float,
    *,
    is_sensed: bool = False,
) -> None:
    """Work these stays out again, each from its time on. `is_sensed` news is from mats alone."""
    times = limits.checkpoint_times(now)
    recent = folds.settled_between(db, times.renew_before, changed_from) if is_sensed else set()
    results = {}
    for id_, theirs in facts.stay_facts(db, changed_from, limits, changed_from, recent).items():
        checkpoint_at = times.recent if id_ in recent else times.settled
        results[id_] = fold(theirs, now, min(checkpoint_at, theirs.stay.end or NEVER))
    turns = folds.write_folds(db, results, recent)
    for episode in (each for folded in results.values() for each in folded.episodes):
        if episode.gap is Gap.AWAITED:  # Whoever is on the mat is somebody else.
            poses.take_from_stays(db, [episode.stay_id], episode.start, episode.end or NEVER)
    # A turn counts on the date of its start, and its verdict can change for as long as it holds.
    since = dict(changed_from)
    for turn in turns:
        since[turn.stay_id] = min(turn.start, since[turn.stay_id])
    bed_days.forget_stays(db, since, now)


def restore(store: Store, limits: Limits, now: float | None = None) -> None:
    """Work out whatever is missing. It costs two queries when nothing is."""
    with store.reading() as db:
        is_whole = not (moves.unoccupied_beds(db) or folds.unfolded_stays(db, 1))
    while not is_whole:
        with store.writing() as db:
            lock_record(db)
            if beds := moves.unoccupied_beds(db):
                _restore_occupancies(db, beds)
            stay_ids = folds.unfolded_stays(db, _STAYS_AT_ONCE)
            whole, at = dict.fromkeys(stay_ids, -NEVER), now or clock_of(db).now()
            refold(db, follow_lingering(db, whole, limits, at) | whole, limits, at)
            is_whole = not stay_ids


def _restore_occupancies(db: Connection, beds: list[str]) -> None:
    stay_ids: set[str] = set()
    for bed in beds:
        found = occupancies_of(bed, moves.through_beds(db, [bed]), NEVER)
        moves.replace_occupancies(db, bed, -NEVER, found)
        stay_ids.update(occupancy.stay_id for occupancy in found)
    moves.follow_occupancies(db, stay_ids)
    moves.replace_placements(db, beds, placements_of(moves.standing_mat_moves(db)))
