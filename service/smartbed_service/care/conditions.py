"""When each kind of alert is needed, and what it says."""

from smartbed_core.pose import Posture
from smartbed_core.sites import Site
from smartbed_service.care.alert_book import Moment, Need
from smartbed_service.care.limits import Limits, in_words
from smartbed_service.care.mat import MatWatch
from smartbed_service.care.records import Plan, Priority, Surface
from smartbed_service.care.skin import AT_RISK
from smartbed_service.care.state import StayMemory
from smartbed_service.care.turns import Turns

BED_EXIT = Need(Priority.HIGH, "A patient at risk of falling is at the edge or out of bed.")

_ON = {
    Surface.BACK: "On the back",
    Surface.LEFT: "On the left side",
    Surface.RIGHT: "On the right side",
    Surface.FRONT: "On the front",
    Surface.UNKNOWN: "No turn seen",
}
_LYING = {
    Posture.SUPINE: "Lying on the back",
    Posture.LEFT: "Lying on the left side",
    Posture.RIGHT: "Lying on the right side",
    Posture.PRONE: "Lying face down",
    Posture.SITTING: "Sitting up",
    Posture.EDGE: "Sitting on the edge",
}


def prolonged_posture(turns: Turns, plan: Plan, limits: Limits, moment: Moment) -> Need | None:
    """The running clock has reached the interval."""
    surface, due_at = turns.weight.surface, turns.due_at(plan, limits)
    if surface is None or due_at is None or not moment.reached(due_at):
        return None
    if turns.seated_at is None:
        detail = f"{_ON[surface]} for longer than {in_words(limits.interval_s(plan))}."
    else:
        detail = "In the chair, and due for a change of position."
    return Need(
        Priority.MEDIUM if moment.reached(due_at + limits.medium_after_s) else Priority.LOW,
        detail,
        reopens_from=turns.weight.clocks.of[surface].began,
        escalated=moment.reached(due_at + limits.escalate_after_s),
        surface=surface,
    )


def site_not_relieved(
    memory: StayMemory, named: tuple[Site, ...], plan: Plan, limits: Limits, moment: Moment
) -> Need | None:
    """A site has stayed loaded through a turn. While the mat is blind, only `named` ones count."""
    turns, limit_s = memory.turns, limits.site_intervals * limits.interval_s(plan)
    if turns.last_turn_at is None or turns.weight.surface is None:
        return None
    # A site that the last turn itself put under load has not stayed loaded through it.
    before_turn = turns.last_turn_at - limits.confirm_after_s
    sites = tuple(
        site
        for site in (AT_RISK if turns.blind_since is None else named)
        if (clock := memory.sites.of.get(site))
        and clock.began < before_turn
        and moment.reached(clock.reaches(limit_s))
    )
    if not sites:
        return None
    names = ", ".join(site.replace("_", " ") for site in sites).capitalize()
    detail = f"{names}: under load for over {in_words(limit_s)}, although the patient has turned."
    return Need(Priority.LOW, detail, moment.now - limits.reopen_within_s, sites=sites)


def restricted_posture(turns: Turns, plan: Plan, limits: Limits, moment: Moment) -> Need | None:
    """The confirmed posture is one that the plan forbids."""
    if turns.posture not in plan.forbidden or turns.posture not in _LYING:
        return None
    if turns.blind_since is not None and (turns.stand_ins or turns.seated_at):
        return None
    detail = f"{_LYING[turns.posture]}, which the plan forbids."
    return Need(Priority.MEDIUM, detail, moment.now - limits.reopen_within_s)


def no_signal(
    mat: MatWatch, not_before: float, plan: Plan, limits: Limits, moment: Moment
) -> Need | None:
    """No usable frame has come for `stale_after`."""
    if mat.live or not moment.reached(not_before):
        return None
    detail = "No signal from the mat." + (" A bed exit would not be seen." * plan.fall_risk)
    priority = Priority.MEDIUM if plan.fall_risk else Priority.LOW
    return Need(priority, detail, moment.now - limits.reopen_within_s)


def mat_fault(mat: MatWatch, limits: Limits, moment: Moment) -> Need | None:
    """The mat sends, but something is wrong with it."""
    if not mat.faults:
        return None
    detail = " ".join(f"{fault[:1].upper()}{fault[1:].rstrip('.')}." for fault in mat.faults)
    return Need(Priority.LOW, detail, moment.now - limits.reopen_within_s)
