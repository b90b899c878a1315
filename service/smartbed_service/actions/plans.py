"""Changing a care plan."""

from collections.abc import Iterable

from msgspec.structs import replace

from smartbed_service.actions.transaction import Act
from smartbed_service.care.errors import InvalidError
from smartbed_service.care.records import SURFACE_OF, Plan, PlanVersion, Stay
from smartbed_service.care.skin.assessments import check_risk, holding_plans, risk_in
from smartbed_service.store import entries, facts

_LONGEST_INTERVAL_S = 7 * 86400


def change_plan(act: Act, stay_id: str, plan: Plan, time: float | None = None) -> Stay:
    """Replace the plan from now on, or from an earlier time to correct it. No clock is reset."""
    stay = act.current_stay(stay_id)
    start, versions = act.time_within(stay, time), facts.plans(act.db, [stay_id])[stay_id]
    is_repeat = versions and versions[-1].plan == plan and versions[-1].start <= start
    if not is_repeat:
        add_plan(act, stay_id, plan, start)
    return act.stay(stay_id)


def carry_changes(act: Act, nameless_id: str, stay_id: str, since: float) -> None:
    """Give a patient what staff changed in the plan while their body had no name."""
    versions = facts.plans(act.db, [nameless_id])[nameless_id]
    copied = (i for i, version in enumerate(versions) if version.start <= since or not version.by)
    last = max(copied, default=-1)
    repeat_changes(act, stay_id, versions[last].plan if last >= 0 else Plan(), versions[last + 1 :])


def holding(act: Act, stay: Stay) -> list[PlanVersion]:
    """The versions that no later entry has replaced, oldest first."""
    return holding_plans(facts.plans(act.db, [stay.id])[stay.id], stay.start)


def repeat_changes(act: Act, stay_id: str, before: Plan, versions: Iterable[PlanVersion]) -> None:
    """Make in a stay's plan the changes that these versions made in another."""
    plan = act.recorded_stay(stay_id).plan
    for version in versions:
        if (changed := plan.with_changes(before, version.plan)) != plan:
            plan = changed
            if _has_crossed_limits(plan):  # The later word on the bed's head holds whole.
                least, most = version.plan.head_least_deg, version.plan.head_most_deg
                plan = replace(plan, head_least_deg=least, head_most_deg=most)
            entries.add_plan(act.db, replace(version, stay_id=stay_id, plan=plan))
            act.changed([stay_id], version.start)
        before = version.plan


def add_plan(act: Act, stay_id: str, plan: Plan, start: float, *, is_copy: bool = False) -> None:
    """Append a version. One that only passes between a patient and their body has no author."""
    if plan.turn_every_s is not None and not 0 < plan.turn_every_s <= _LONGEST_INTERVAL_S:
        raise InvalidError("the turn interval must be more than zero, and at most 7 days")
    if not SURFACE_OF.keys() >= set(plan.forbidden):
        raise InvalidError("a plan can forbid only a posture of a body in the bed")
    if _has_crossed_limits(plan):
        raise InvalidError("the bed head's least angle must not be above its greatest")
    # A total that version 0.1 took must not stand in the way of another change.
    if (risk := risk_in(plan)) and risk != risk_in(act.recorded_stay(stay_id).plan):
        check_risk(risk)
    entries.add_plan(act.db, PlanVersion(stay_id, start, act.now, "" if is_copy else act.by, plan))
    act.changed([stay_id], start)


def _has_crossed_limits(plan: Plan) -> bool:
    return (plan.head_least_deg or 0) > (90 if plan.head_most_deg is None else plan.head_most_deg)
