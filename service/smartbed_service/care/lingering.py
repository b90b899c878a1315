"""How long a patient who was transferred on paper went on lying in the old bed."""

from collections.abc import Sequence
from itertools import pairwise

from smartbed_service.care.folding.evidence import LATEST_SWAP_S, long_s
from smartbed_service.care.folding.stay_state import StayState
from smartbed_service.care.records import IN_BED, NEVER, Occupancy, Stretch, WardRules


def may_have_moved(
    before: StayState, new: Sequence[Stretch], at: float, is_swap: bool, was_blind: bool
) -> bool:
    """Whether a transfer may have been made already, so that the old bed has somebody else.

    That body must have taken the patient's place, at about the time when the `new` mat got one.
    In a swap it is enough that it came lately, unless the other mat shows that nobody left it.
    The patient's first body is no proof if the mat `was_blind` until it found that one.
    """
    came_at, moment_s = before.body_since or 0, long_s(before.rules)
    arrived_by = before.entered_at + (moment_s if before.came_from else 0)
    own_by = before.entered_at + moment_s if was_blind else before.first_body_at or 0
    if came_at <= max(own_by, arrived_by):
        return False
    bodies = (each.body_since or 0 for each in new if each.end > at and _lies(each))
    there = [since for since in bodies if since <= at + moment_s]
    if any(abs(since - came_at) <= LATEST_SWAP_S for since in there):
        return True
    return is_swap and came_at > at - LATEST_SWAP_S and not there


def may_be_next(left: Occupancy, old: Sequence[Stretch], at: float) -> bool:
    """Whether the body in a bed that was `left` can be that of a patient who came `at` on paper."""
    came_at = next((s.body_since for s in old if s.body_since and s.end > (left.end or 0)), 0)
    return came_at > max(left.start, at - LATEST_SWAP_S)


def exchanged_at(
    at: float, old: Sequence[Stretch], new: Sequence[Stretch], rules: WardRules
) -> float:
    """When each mat got the other's posture, by a swap that was too quick to empty them."""
    ours, theirs = (
        [(a, b) for a, b in pairwise(lane) if _lies(a) and _lies(b)] for lane in (old, new)
    )
    times = (
        max(now.start, their_now.start)
        for was, now in ours
        for their_was, their_now in theirs
        if was.posture is their_now.posture is not now.posture is their_was.posture
        and abs(now.start - their_now.start) <= rules.confirm_after_s / 2
    )
    return next((max(time, at) for time in times if time > at - long_s(rules)), NEVER)


def lingers_until(
    at: float, old: Sequence[Stretch], new: Sequence[Stretch], rules: WardRules
) -> float:
    """When the body that lay on the old mat at that time left it, which may be `at` or NEVER.

    A mat that loses sight of it keeps it for a moment, unless a body comes to the new mat.
    """
    felt_until, gone_at = at, NEVER
    for stretch in (each for each in old if each.end > at and not each.gap):
        if stretch.start > felt_until + long_s(rules) or (stretch.body_since or NEVER) >= at:
            gone_at = stretch.start
            break
        felt_until = stretch.end
    if felt_until == at:
        return at
    bodies = (each.body_since or 0 for each in new if _lies(each))
    came = [since for since in bodies if since >= felt_until - rules.confirm_after_s]
    return max(felt_until, min(gone_at, felt_until + long_s(rules), *came))


def _lies(stretch: Stretch) -> bool:
    return not stretch.gap and stretch.posture in IN_BED
