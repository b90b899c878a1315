"""What inference would make of each simulated mat."""

from functools import cache
from itertools import pairwise
from math import inf

import numpy as np

from smartbed_core.mat import Grid
from smartbed_core.messages import Observation, Reading
from smartbed_core.pose import JOINTS, Movement, Pose, Posture
from smartbed_core.sites import SITES, STATE_CODE, SiteState
from smartbed_ingest.health.repeats import Repeats
from tests.service.care.scenes import START
from tests.ward.spans import Spans
from tests.ward.truth import MIN

SLOW_S = 20
"""Frames are this far apart, so that a day is cheap, but 1 s for a moment after each change."""
_QUICK_FRAMES = 8
_GRID = Grid(8, 16, 100, 120)
_VALUES = np.ones(_GRID.shape, np.float32)
_HEALTH = {
    "frozen": {"frozen": True, "faults": ("the picture is frozen",)},
    "saturated": {"unreadable": True, "faults": ("the mat is saturated",)},
}
_FRAMES_IN_LOOP = {"frozen": 1, "looping": 2}
_HEELS = {"free": SiteState.FREE, "down": SiteState.LOADED, "beyond": SiteState.UNSEEN}
_NOBODY = Pose(Posture.EMPTY, 1.0, np.zeros((len(JOINTS), 3), np.float32))
_UNREADABLE = Pose(Posture.UNKNOWN, 0.0, _NOBODY.keypoints)


def whose(pose):
    """The number of the patient in a pose, or 0."""
    return int(pose.keypoints[0, 0])


def observations(truth, mat):
    """All that reaches care from one mat, in order."""
    changes = {0, truth.end, *truth.faults[mat].times, *(t for o in truth.outages for t in o)}
    for steps in (*truth.mat_on.values(), *(person.body for person in truth.people)):
        changes.update(steps.times)
    stuck = [(start, kind) for start, _, kind in truth.faults[mat] if kind in _FRAMES_IN_LOOP]
    noticed_at = {start: start + _noticed_after_s(kind) for start, kind in stuck}
    changes.update(noticed_at.values())
    stopped, runs = Spans(truth.outages), []
    for at in sorted(time for time in changes if 0 <= time < truth.end):
        fault = truth.faults[mat].at(at)
        if at in stopped or fault == "dead":
            shown = None
        elif fault in _FRAMES_IN_LOOP:
            since = max(start for start in noticed_at if start <= at)
            shown = _pose_on(truth, mat, since), "frozen" if at >= noticed_at[since] else None
        else:
            pose = {"zeros": _NOBODY, "saturated": _UNREADABLE}.get(fault)
            shown = pose or _pose_on(truth, mat, at), fault
        if not runs or _identity(shown) != _identity(runs[-1][1]):
            runs.append((at, shown))
    for (start, shown), (end, _) in pairwise([*runs, (truth.end, None)]):
        if shown:
            pose, health = shown[0], _HEALTH.get(shown[1], {})
            slow_from = min(start + _QUICK_FRAMES, end)
            for step_s, first, last in ((1, start, slow_from), (SLOW_S, slow_from, end)):
                for at in range(first + step_s, last + 1, step_s):
                    # Just before the second, so that no frame has the very time of an entry.
                    reading = Reading(mat, at, START + at - 0.25, _GRID, _VALUES, step_s, **health)
                    yield Observation(reading, pose)


def _noticed_after_s(fault):
    """How long ingest's own check takes to notice it, at one frame a second."""
    repeats, frames = Repeats(), _FRAMES_IN_LOOP[fault]
    return next((at for at in range(10 * MIN) if repeats.see(1 + at % frames, at)), inf)


def _identity(shown):
    return shown and (id(shown[0]), shown[1])


def _pose_on(truth, mat, at):
    for person in truth.people:
        body = person.body.at(at)
        if body.place == "bed" and truth.mat_on[body.bed].at(at) == mat:
            return _pose(person.number, body.posture, body.heels)
    return _NOBODY


@cache
def _pose(number, posture, heels):
    """Every keypoint lies at the patient's number, so a stored pose says whose it is."""
    roll_deg = {"left": 90.0, "right": -90.0}.get(posture, 0.0)
    keypoints = np.full((len(JOINTS), 3), number, np.float32)
    pose = Pose(Posture(posture), 0.99, keypoints, roll_deg=roll_deg, movement=Movement.STILL)
    states = dict.fromkeys(("left_heel", "right_heel"), _HEELS[heels])
    states[f"{posture}_hip" if roll_deg else "sacrum"] = SiteState.LOADED
    rows = [(4, 8, 1, STATE_CODE[states.get(site, SiteState.FREE)]) for site in SITES]
    pose.set_sites(np.array(rows, np.float16))
    return pose
