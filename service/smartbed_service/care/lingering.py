"""How long a patient who was transferred on paper went on lying in the old bed."""

from collections.abc import Sequence

from smartbed_service.care.folding.evidence import LATEST_SWAP_S, long_s
from smartbed_service.care.folding.stay_state import StayState
from smartbed_service.care.records import IN_BED, NEVER, Stretch, WardRules


def may_linger(before: StayState, new: Sequence[Stretch], at: float) -> bool:
    """Whether the body on the old mat at a transfer is the patient, and none on the `new` one.

    A body that has only lately got into the old bed may be the next patient's.
    """
    if not before.is_on_mat:
        return False
    is_replacement = (before.body_since or 0) > max(before.first_here_at or 0, at - LATEST_SWAP_S)
    lately = at - LATEST_SWAP_S, at + long_s(before.rules)
    there = (each.body_since for each in new if each.end > at and _lies(each))
    return not (is_replacement and any(lately[0] < (since or 0) <= lately[1] for since in there))


def lingers_until(
    at: float, old: Sequence[Stretch], new: Sequence[Stretch], rules: WardRules
) -> float:
    """When the body that lay on the old mat at that time left it, which may be `at` or NEVER.

    A mat that loses sight of it keeps it for a moment, unless a body comes to the new mat.
    """
    felt_until, gone_at = at, NEVER
    for stretch in (each for each in old if each.end > at and not each.gap):
        if stretch.start > felt_until + long_s(rules) or (stretch.body_since or NEVER) > at:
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
