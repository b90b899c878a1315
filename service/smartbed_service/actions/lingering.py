"""Keeping a transferred patient on the old bed's mat for as long as it feels them."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from math import nextafter

from msgspec.structs import replace
from sqlalchemy import Connection

from smartbed_service.care.folding.fold import fold
from smartbed_service.care.folding.stay_facts import segments_of
from smartbed_service.care.limits import Limits
from smartbed_service.care.lingering import lingers_until, may_linger
from smartbed_service.care.records import NEVER, Occupancy
from smartbed_service.store import bed_days, facts, folds, left_behind, mats, moves


def follow_lingering(
    db: Connection, changed_from: Mapping[str, float], limits: Limits, now: float
) -> dict[str, float]:
    """Work it out again for the transfers that these stays' news bears on.

    It gives the stays that now lie on another mat than they did, each with the time from when.
    """
    leavers, moved = left_behind.leavers(db, changed_from, _reach_s(limits)), dict[str, float]()
    for id_, theirs in facts.occupancies(db, leavers).items() if leavers else ():
        for old, new in _changes(db, theirs, leavers[id_], limits):
            if old != new:
                left_behind.set_lingering(db, new)
                at = min(each.lingers_until or each.start for each in (old, new))
                folds.drop_checkpoints(db, [new.stay_id], at - limits.settled_s)
                moved[new.stay_id] = min(at, moved.get(new.stay_id, at))
    if moved:
        moves.follow_poses(db, moved)
        bed_days.forget_stays(db, moved, now)
    return moved


def _reach_s(limits: Limits) -> float:
    """News can change the end of a lingering up to this long before it."""
    return 2 * limits.settled_s


def _changes(
    db: Connection, theirs: list[Occupancy], changed_from: float, limits: Limits
) -> Iterator[tuple[Occupancy, Occupancy]]:
    """Both occupancies that each move of one stay began, as they are and as they should be."""
    mat, until = None, -NEVER
    for index, (left, came) in enumerate(pairwise(theirs), 1):
        had_left = until <= came.start
        if had_left and (came.lingers_until or came.start) < changed_from - _reach_s(limits):
            mat, until = came.lingers_on, came.lingers_until or -NEVER
            continue
        vacancy = left_behind.vacancy_after(db, left)
        if had_left and vacancy and vacancy.leftover and left.end == came.start:
            mat, until = _lingering(db, vacancy, theirs[index:], changed_from, limits)
        for each in filter(None, (came, vacancy)):
            lingers = until > came.start and (had_left or each is came)
            wanted = replace(each, lingers_on=mat, lingers_until=until)
            yield each, wanted if lingers else each.on_paper


def _lingering(
    db: Connection, vacancy: Occupancy, later: list[Occupancy], changed_from: float, limits: Limits
) -> tuple[str | None, float]:
    """The mat that a transfer left, and until when the patient lay on it."""
    at, came = vacancy.start, later[0]
    placed = moves.all_placements(db, {each.bed for each in (vacancy, *later)})
    there = next(segments_of([vacancy.on_paper], placed), None)
    if there is None or there.mat is None:
        return None, at
    last = min(there.end, _said_to_have_left(later))
    new = [
        stretch
        for _, mat, start, end in segments_of([each.on_paper for each in later], placed)
        if mat and start < last
        for stretch in mats.stretches_between(db, mat, start, min(end, last))
    ]
    old = mats.stretches_between(db, there.mat, at, last)
    until = min(last, lingers_until(at, old, new, limits.ward_rules(at)))
    is_known = vacancy.lingers_on and at < changed_from - _reach_s(limits)
    if until > at and not is_known:
        id_, just_before = came.stay_id, nextafter(at, 0)
        theirs = facts.stay_facts(db, [id_], limits, {id_: min(changed_from, just_before)})[id_]
        before, rivals = fold(theirs, just_before).state, [] if came.same_body is False else new
        if before.mat != there.mat or not may_linger(before, rivals, at):
            return None, at
    return there.mat, until


def _said_to_have_left(later: list[Occupancy]) -> float:
    """When staff first have the patient in another bed's body, or off the ward."""
    for this, following in zip(later, [*later[1:], None], strict=True):
        if this.same_body:
            return this.start
        if this.end and (following is None or following.start > this.end):
            return this.end
    return NEVER
