"""Where each body site truly is, and the pressure that it bears."""

from typing import NamedTuple

import numpy as np

from smartbed_core.regions import Region
from smartbed_core.sites import SITES
from smartbed_simulator.anatomy import SIDES, Body
from smartbed_simulator.batch import Floats, ramp
from smartbed_simulator.flesh import Flesh
from smartbed_simulator.region_map import Touches
from smartbed_simulator.skeleton import CHEST, HEAD, LIMB_NODES, PELVIS, Skeleton
from smartbed_simulator.stance import Stance

LOADED_FROM_MMHG = 4.0
"""Less than this is a graze."""
_UNDER_PILLOW = 0.4
"""The share of the pressure on the skin that is left under a pillow."""
_EDGE_DEG = 7.0
"""A site takes up its load over this much roll either side of the end of its span."""


class _Rule(NamedTuple):
    """A site bears the peak pressure in its region, while it faces the bed."""

    region: Region
    node: int
    faces_deg: float = 0
    """The roll of its part of the body at which it is underneath."""
    span_deg: float = 360
    """It can bear weight within this much roll of that."""
    reach_mm: float = np.inf
    """Only the cells this near count, in a region that is much larger than the site."""


def _one_side(side: int) -> dict[str, _Rule]:
    sign, name = SIDES[side], ("left", "right")[side]
    elbow, (knee, ankle) = LIMB_NODES[side, 0], LIMB_NODES[2 + side]
    rules = {
        "ear": _Rule(Region.HEAD, HEAD, 90 * sign, 48),
        "shoulder_blade": _Rule(Region.LEFT_SHOULDER_BLADE, CHEST, 15 * sign, 42, 90),
        "shoulder": _Rule(Region.LEFT_SHOULDER, CHEST, 90 * sign, 60),
        "elbow": _Rule(Region.LEFT_ELBOW, elbow),
        "hip": _Rule(Region.LEFT_HIP, PELVIS, 90 * sign, 46),
        "iliac_crest": _Rule(Region.LEFT_ILIAC_CREST, PELVIS, 160 * sign, 42),
        "knee": _Rule(Region.LEFT_KNEE, knee),
        "ankle": _Rule(Region.LEFT_ANKLE, ankle),
        "heel": _Rule(Region.LEFT_HEEL, ankle),
        "toes": _Rule(Region.LEFT_TOES, ankle, 180, 50),
    }
    return {
        f"{name}_{part}": rule._replace(region=Region(rule.region + side * (part != "ear")))
        for part, rule in rules.items()
    }


_BY_NAME = {
    "occiput": _Rule(Region.HEAD, HEAD, 0, 55),
    "face": _Rule(Region.HEAD, HEAD, 180, 72),
    "chest": _Rule(Region.CHEST, CHEST, 180, 55),
    "sacrum": _Rule(Region.SACRUM, PELVIS, 0, 22, 80),
    **_one_side(0),
    **_one_side(1),
}
_REGIONS, SITE_NODES, _FACES_DEG, _SPAN_DEG, _REACH_MM = map(
    np.array, zip(*(_BY_NAME[site] for site in SITES), strict=True)
)
# On the reference body, from the site's node: to the left, down and to the front, in millimetres.
_ON_TRUNK = {
    "sacrum": (0, -45, -112),
    "chest": (0, 130, 110),
    "left_shoulder_blade": (100, 75, -105),
    "right_shoulder_blade": (-100, 75, -105),
    "left_iliac_crest": (112, -90, 92),
    "right_iliac_crest": (-112, -90, 92),
}
_ON_HEAD = {
    "occiput": (0, 0, -90),
    "face": (0, 15, 90),
    "left_ear": (78, 10, 0),
    "right_ear": (-78, 10, 0),
}


def _places_mm(body: Body, skeleton: Skeleton, flesh: Flesh) -> Floats:
    """(N, sites, 3). An elbow, a knee and an ankle are at their own nodes."""
    places = dict(zip(map(str, SITES), skeleton.nodes[:, SITE_NODES].swapaxes(0, 1), strict=True))
    for name, offset in _ON_TRUNK.items():
        node = _BY_NAME[name].node
        width = body.hip_width if node == PELVIS else body.chest_width
        sized = np.stack([width, body.scale, body.trunk_depth], 1) * offset
        places[name] += np.einsum("ni,nij->nj", sized, skeleton.axes[:, node])
    for name, offset in _ON_HEAD.items():
        places[name] += body.scale[:, None] * (np.array(offset) @ skeleton.head_axes)
    for side, name in enumerate(("left", "right")):
        places[f"{name}_shoulder"] = skeleton.roots[:, side]
        places[f"{name}_hip"] = skeleton.trochanters[:, side]
        places[f"{name}_heel"] = flesh.centres[:, flesh.feet[side, 0]]
        places[f"{name}_toes"] = flesh.centres[:, flesh.feet[side, 2]]
    return np.stack(list(places.values()), 1)


def _facing(stance: Stance) -> Floats:
    """(N, sites): 1 where the site is turned towards the bed, 0 where it is turned away."""
    twist = np.select([SITE_NODES == PELVIS, SITE_NODES <= HEAD], [-0.5, 0.5])
    roll_deg = stance.roll_deg[:, None] + stance.twist_deg[:, None] * twist
    roll_deg += stance.head_turn_deg[:, None] * (SITE_NODES == HEAD)
    off_deg = np.abs((roll_deg - _FACES_DEG + 180) % 360 - 180)
    return 1 - ramp(off_deg, _SPAN_DEG - _EDGE_DEG, _SPAN_DEG + _EDGE_DEG)


def measure_sites(
    body: Body, stance: Stance, skeleton: Skeleton, flesh: Flesh, touches: Touches
) -> Floats:
    """(N, sites, 3): each site's x and y in mm, and its peak pressure."""
    sites = _places_mm(body, skeleton, flesh)
    # The head is one surface, so how it is turned alone says which of its sites bears it.
    regions = np.where(touches.regions == Region.FACE, Region.HEAD, touches.regions)
    peaks = np.zeros((len(body), len(SITES), 2), np.float32)
    for site in range(len(SITES)):
        own = np.flatnonzero(regions == _REGIONS[site])
        frames = touches.cells[0][own]
        away_mm = np.hypot(*(touches.places_mm[own, :2] - sites[frames, site, :2]).T)
        felt = touches.pressure_mmhg[own] * (away_mm < _REACH_MM[site] * body.hip_width[frames])
        np.maximum.at(peaks[:, site], (frames, touches.padded[own].astype(int)), felt)
    peaks[..., 1] /= _UNDER_PILLOW
    sites[..., 2] = peaks.max(2) * _facing(stance)
    return sites
