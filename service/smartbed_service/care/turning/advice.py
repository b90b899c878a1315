"""The posture to turn a patient to next."""

from collections.abc import Sequence

from smartbed_core.pose import Posture
from smartbed_core.sites import Site
from smartbed_service.care.records import SURFACE_OF, Load, Plan, Surface, Wound
from smartbed_service.care.turning.weight import Weight

_SIDE = ("ear", "shoulder", "elbow", "hip", "knee", "ankle")
_BACK = ("shoulder_blade", "heel")
_LIES_ON = {
    Posture.LEFT: {Site(f"left_{part}") for part in _SIDE},
    Posture.RIGHT: {Site(f"right_{part}") for part in _SIDE},
    Posture.SUPINE: {
        Site.OCCIPUT,
        Site.SACRUM,
        *(Site(f"{side}_{part}") for side in ("left", "right") for part in _BACK),
    },
}


def wounds_under(posture: Posture | None, wounds: Sequence[Wound]) -> tuple[Site, ...]:
    """The recorded wounds that the posture loads."""
    return tuple(wound.site for wound in wounds if posture and wound.site in _LIES_ON[posture])


def turn_to(
    weight: Weight, loads: dict[Surface, Load], plan: Plan, wounds: Sequence[Wound]
) -> Posture | None:
    """The allowed posture that spares wounds, and whose surface is the most rested."""
    if weight.surface is None:
        return None

    def cost(posture: Posture) -> tuple[bool, float, float]:
        surface = SURFACE_OF[posture]
        return (
            bool(wounds_under(posture, wounds)),
            loads[surface].loaded_s if surface in loads else 0,
            weight.last_left.get(surface, 0),
        )

    allowed = (posture for posture in _LIES_ON if posture not in plan.forbidden)
    others = (posture for posture in allowed if SURFACE_OF[posture] is not weight.surface)
    return min(others, key=cost, default=None)
