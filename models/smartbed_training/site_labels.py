"""What a real recording's posture says of its sites, though nobody measured them."""

import math

from smartbed_core.sites import SITES, Site
from smartbed_training.datasets import Clip

_FRONT = (Site.FACE, Site.CHEST, Site.LEFT_ILIAC_CREST, Site.RIGHT_ILIAC_CREST)
_LEFT, _RIGHT = (Site.LEFT_HIP, Site.LEFT_SHOULDER), (Site.RIGHT_HIP, Site.RIGHT_SHOULDER)


def nominal_loads(clip: Clip) -> list[float]:
    """For each site: 1 if the clip's angles must load it, 0 if they must free it, or else NaN."""
    roll_deg, loaded, free = clip.roll_deg, [], []
    if roll_deg == 0:
        loaded = [Site.SACRUM, *([Site.OCCIPUT] if not clip.bed_head_deg else [])]
        free = [*_FRONT, Site.LEFT_HIP, Site.RIGHT_HIP]
    elif roll_deg == 180:
        loaded, free = [Site.CHEST], [Site.SACRUM, Site.OCCIPUT, Site.LEFT_HEEL, Site.RIGHT_HEEL]
    elif roll_deg is not None:
        lower, upper = (_LEFT, _RIGHT) if roll_deg > 0 else (_RIGHT, _LEFT)
        loaded = [*lower] if abs(roll_deg) >= 90 else []
        # Relieving the sacrum is what a 30-degree tilt is for.
        free = [*upper, *([Site.SACRUM] if abs(roll_deg) >= 30 else [])]
    return [1.0 if site in loaded else 0.0 if site in free else math.nan for site in SITES]
