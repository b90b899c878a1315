"""When the bed's head is outside the plan, and when a patient has slid down the bed."""

from smartbed_service.care.records import Plan, ShearKind, ShearPeriod, WardRules

SLID_MM = 100

_SLID_BACK_MM = 60
"""A patient who has slid counts as that until they are this near to where they were."""
_ERROR_DEG = 12
"""The model reads a steep head to within this."""
_SHOWS_FROM_DEG, _FLAT_DEG = 30, 4
"""A head that is raised by less can load the mat just as a flat one does."""
_LASTING_WINDOWS = 10

_Measures = tuple[float | None, float | None]
"""A period's `bed_head_deg` and `slid_mm`."""


def lasts_from(period: ShearPeriod, rules: WardRules) -> float:
    """When a period has lasted long enough to count. A sip of water is no breach of the plan."""
    is_outside = period.kind in (ShearKind.HEAD_TOO_HIGH, ShearKind.HEAD_TOO_LOW)
    return period.start + is_outside * _LASTING_WINDOWS * rules.confirm_after_s


def holding(
    head_deg: float | None, slid_mm: float, plan: Plan, before: dict[ShearKind, ShearPeriod]
) -> dict[ShearKind, _Measures]:
    """The periods that hold for a patient who is seen like this, given those that did before."""
    found: dict[ShearKind, _Measures] = {}
    if head_deg is not None:
        found[ShearKind.BED_HEAD] = head_deg, None
        if plan.head_most_deg is not None and head_deg > plan.head_most_deg + _ERROR_DEG:
            high = before.get(ShearKind.HEAD_TOO_HIGH)
            found[ShearKind.HEAD_TOO_HIGH] = max(head_deg, (high and high.bed_head_deg) or 0), None
        if plan.head_least_deg is not None and head_deg < _lowest_reading(plan.head_least_deg):
            low = before.get(ShearKind.HEAD_TOO_LOW)
            lowest_deg = min(head_deg, low.bed_head_deg or 0) if low else head_deg
            found[ShearKind.HEAD_TOO_LOW] = lowest_deg, None
    slid = before.get(ShearKind.SLID)
    if slid_mm >= (_SLID_BACK_MM if slid else SLID_MM):
        found[ShearKind.SLID] = None, max(slid_mm, (slid and slid.slid_mm) or 0)
    return found


def is_head_in_doubt(head_deg: float | None, plan: Plan) -> bool:
    """Whether the plan limits the head, and the mat shows it neither within nor outside that."""
    least_deg = plan.head_least_deg
    if head_deg is None:
        return (least_deg, plan.head_most_deg) != (None, None)
    return least_deg is not None and _lowest_reading(least_deg) <= head_deg < least_deg - _ERROR_DEG


def _lowest_reading(true_deg: float) -> float:
    """At most about one head in ten at that angle reads lower."""
    if true_deg < _SHOWS_FROM_DEG:
        return 0
    return min(_FLAT_DEG + 2 * (true_deg - _SHOWS_FROM_DEG), true_deg - _ERROR_DEG)
