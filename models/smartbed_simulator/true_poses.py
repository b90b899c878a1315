"""A simulated clip's truth, in the form that the pose reader gives."""

from collections.abc import Iterator

import numpy as np

from smartbed_core.pose import MOVEMENTS, POSTURES, Pose
from smartbed_core.sites import STATE_CODE, SiteState
from smartbed_simulator.bed import Clip
from smartbed_simulator.render import Visibility
from smartbed_simulator.sensor import USUAL_MMHG


def true_poses(clip: Clip) -> Iterator[Pose]:
    """What a perfect model would read."""
    scores = np.choose(clip.visibility, [1.0, 0.5, 0.5, 0.0])[..., None]
    keypoints = np.concatenate([clip.joints[..., :2], scores], -1, dtype=np.float32)
    states = (SiteState.LOADED, SiteState.FREE, SiteState.UNSEEN, SiteState.UNSEEN)
    codes = np.choose(clip.site_visibility, [STATE_CODE[state] for state in states])
    sites = np.dstack([clip.sites / [1, 1, USUAL_MMHG], codes]).astype(np.float16)
    for row, posture in enumerate(clip.posture):
        pose = Pose(POSTURES[posture], 1.0, keypoints[row], movement=MOVEMENTS[clip.movement[row]])
        if (clip.visibility[row] != Visibility.MISSING).any():
            pose.heights_mm, pose.roll_deg = clip.joints[row, :, 2], float(clip.roll_deg[row])
            pose.bed_head_deg = float(clip.bed_head_deg[row])
            pose.set_sites(sites[row])
        yield pose
