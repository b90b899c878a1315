"""Keeping a transferred patient on the old bed's mat for as long as it feels them."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from math import nextafter

from msgspec.structs import replace
from sqlalchemy import Connection

from smartbed_service.care.folding.evidence import long_s
from smartbed_service.care.folding.fold import fold
from smartbed_service.care.folding.stay_facts import segments_of
from smartbed_service.care.limits import Limits
from smartbed_service.care.lingering import exchanged_at, lingers_until, may_be_next, may_have_moved
from smartbed_service.care.records import NEVER, Occupancy, WardRules
from smartbed_service.store import bed_days, facts, folds, left_behind, mats, moves

_LONGEST_CHAIN = 10
"""One patient's lingering bears on that of whoever has their bed, and so on."""


def follow_lingering(
    db: Connection, changed_from: Mapping[str, float], limits: Limits, now: float
) -> dict[str, float]:
    """Work it out again for the transfers that these stays' news bears on.

    It gives the stays that now lie on another mat than they did, each with the time from when.
    """
    moved, news = dict[str, float](), dict(changed_from)
    for _ in range(_LONGEST_CHAIN):
        if not (leavers := left_behind.leavers(db, news, _reach_s(limits))):
            break
        news = {}
        for id_, theirs in facts.occupancies(db, leavers).items():
            for old, new in _changes(db, theirs, leavers[id_], limits):
                if old != new:
                    left_behind.change_occupancy(db, old, new)
                    at = min(_differs_from(old, new), moved.get(new.stay_id, NEVER))
                    folds.drop_checkpoints(db, [new.stay_id], at - limits.settled_s)
                    moved[new.stay_id] = news[new.stay_id] = at
    if moved:
        moves.follow_poses(db, moved)
        bed_days.forget_stays(db, moved, now)
    return moved


def _reach_s(limits: Limits) -> float:
    """News can change the end of a lingering up to this long before it."""
    return 2 * limits.settled_s


def _differs_from(old: Occupancy, new: Occupancy) -> float:
    ends = (old.lingers_until, new.lingers_until), (old.lent_until, new.lent_until)
    differing = (end or new.start for both in ends if both[0] != both[1] for end in both)
    return min(differing, default=new.start)


def _changes(
    db: Connection, theirs: list[Occupancy], changed_from: float, limits: Limits
) -> Iterator[tuple[Occupancy, Occupancy]]:
    """The occupancies that each move of one stay bears on, as they are and as they should be."""
    mat, until = None, -NEVER
    for index, (left, came) in enumerate(pairwise(theirs), 1):
        at, had_left = came.start, until <= came.start
        if had_left and (came.lingers_until or at) < changed_from - _reach_s(limits):
            mat, until = came.lingers_on, came.lingers_until or -NEVER
            continue
        there = moves.occupancies_in(db, [left.bed], at)[left.bed] if left.start < at else []
        hosts = [each for each in there if each.start >= at and each.end != at]
        if had_left and left.end == at and hosts and hosts[0].leftover:
            mat, until = _lingering(db, left, theirs[index:], hosts, changed_from, limits)
        lingers = {"lingers_on": mat, "lingers_until": until}
        yield came, replace(came, **(lingers if until > at else dict.fromkeys(lingers)))
        for host in hosts:
            if had_left and host.start < until:
                yield host, replace(host, lent_from=at, lent_until=until)
            elif host.lent_from == at:
                yield host, replace(host, lent_from=None, lent_until=None)


def _lingering(
    db: Connection,
    left: Occupancy,
    later: list[Occupancy],
    hosts: list[Occupancy],
    changed_from: float,
    limits: Limits,
) -> tuple[str | None, float]:
    """The mat that a transfer left, and until when the patient lay on it."""
    came, at, rules = later[0], later[0].start, limits.ward_rules(0)
    placed = moves.all_placements(db, {each.bed for each in (left, *later)})
    there = next((p for p in placed if p.bed == left.bed and p.start < at < (p.end or NEVER)), None)
    if there is None:
        return None, at
    claimed = (each.start for each in hosts if each.same_body or each.stay_id == came.stay_id)
    last = min(there.end or NEVER, _said_to_have_left(later), *claimed)
    old = mats.stretches_between(db, there.mat, at - long_s(rules), last)
    new = [
        stretch
        for _, mat, start, end in segments_of([each.on_paper for each in later], placed)
        if mat and start < last
        for stretch in mats.stretches_between(db, mat, start - long_s(rules), min(end, last))
    ]
    unsaid = (o.start for o in hosts if not (o.anonymous or o.lingers_on) and o.same_body is None)
    taken = [start for start in unsaid if start > at and may_be_next(left, old, start)]
    until = min(last, lingers_until(at, old, new, rules), exchanged_at(at, old, new, rules), *taken)
    is_known = came.lingers_on and at < changed_from - _reach_s(limits)
    if until > at and not is_known:
        id_, just_before = came.stay_id, nextafter(at, 0)
        theirs = facts.stay_facts(db, [id_], limits, {id_: min(changed_from, just_before)})[id_]
        before, is_swap = fold(theirs, just_before).state, not hosts[0].anonymous
        was_blind = _was_blind(db, there.mat, before.body_since or at, rules)
        is_doubt = came.same_body is None and may_have_moved(before, new, at, is_swap, was_blind)
        if is_doubt or before.mat != there.mat or not before.is_on_mat:
            return None, at
    return there.mat, until


def _was_blind(db: Connection, mat: str, until: float, rules: WardRules) -> bool:
    felt = mats.stretches_between(db, mat, until - rules.confirm_after_s, until)
    return not any(stretch.is_empty for stretch in felt)


def _said_to_have_left(later: list[Occupancy]) -> float:
    """When staff first have the patient in another bed's body, or off the ward."""
    for this, following in zip(later, [*later[1:], None], strict=True):
        if this.same_body:
            return this.start
        if this.end and (following is None or following.start > this.end):
            return this.end
    return NEVER
