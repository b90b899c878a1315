"""Body sites: their names, their order, and what the mat can say of each."""

from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smartbed_core.sides import other_side


class Site(StrEnum):
    """A bony place where pressure injuries form. Stored poses and masks keep this order."""

    OCCIPUT = "occiput"
    LEFT_SHOULDER_BLADE = "left_shoulder_blade"
    RIGHT_SHOULDER_BLADE = "right_shoulder_blade"
    LEFT_SHOULDER = "left_shoulder"
    RIGHT_SHOULDER = "right_shoulder"
    LEFT_ELBOW = "left_elbow"
    RIGHT_ELBOW = "right_elbow"
    SACRUM = "sacrum"
    LEFT_HIP = "left_hip"
    RIGHT_HIP = "right_hip"
    LEFT_KNEE = "left_knee"
    RIGHT_KNEE = "right_knee"
    LEFT_ANKLE = "left_ankle"
    RIGHT_ANKLE = "right_ankle"
    LEFT_HEEL = "left_heel"
    RIGHT_HEEL = "right_heel"
    LEFT_EAR = "left_ear"
    RIGHT_EAR = "right_ear"
    FACE = "face"
    CHEST = "chest"
    LEFT_ILIAC_CREST = "left_iliac_crest"
    RIGHT_ILIAC_CREST = "right_iliac_crest"
    LEFT_TOES = "left_toes"
    RIGHT_TOES = "right_toes"


class SiteState(StrEnum):
    """Whether a site bears weight. `unseen` is no evidence either way."""

    FREE = "free"
    LOADED = "loaded"
    UNSEEN = "unseen"


SITES = tuple(Site)
SITE_INDEX = {site: index for index, site in enumerate(SITES)}
SITE_BIT = {site: 1 << index for index, site in enumerate(SITES)}
"""A set of sites is a mask of these."""
ALL_SITES = sum(SITE_BIT.values())
SITE_BITS = np.array(list(SITE_BIT.values()))

MIRRORED_SITES = tuple(SITES.index(Site(other_side(site))) for site in SITES)

SITE_STATES = tuple(SiteState)
STATE_CODE = {state: code for code, state in enumerate(SITE_STATES)}

SiteRows = NDArray[np.float16]
"""(sites, 4) in SITES order: x and y in the mat's cells, the load as a multiple of the body's mean
contact pressure, and the STATE_CODE. A pose stored by version 0.1 has only the first 16 rows."""


def mask_of(sites: SiteRows, state: SiteState) -> int:
    """The sites in that state, as a mask of SITE_BIT."""
    return int((sites[:, 3] == STATE_CODE[state]) @ SITE_BITS[: len(sites)])


def mirrored_mask(mask: int) -> int:
    """The same sites on the body's other side."""
    return sum(1 << other for index, other in enumerate(MIRRORED_SITES) if mask >> index & 1)


def sites_json(sites: SiteRows | None) -> dict[str, dict[str, Any]]:
    """The public form of a pose's sites. It is empty when there is no body to read."""
    rows = [] if sites is None else sites.astype(np.float64).round(2).tolist()
    return {
        site.value: {"x": x, "y": y, "load": load, "state": SITE_STATES[int(code)].value}
        for site, (x, y, load, code) in zip(SITES, rows, strict=False)
    }
