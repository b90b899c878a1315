import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from smartbed_core.mat import GRID_32X64, Grid
from smartbed_core.pose import JOINT_INDEX, MIRRORED_JOINTS, POSTURES, Posture
from smartbed_simulator.anatomy import random_bodies
from smartbed_simulator.bedding import GRAVITY, random_bedding
from smartbed_simulator.postures import random_stances
from smartbed_simulator.render import Visibility, render

WHOLE_BED = Grid(60, 100, 25.0, 25.0)
IN_BED = [Posture.SUPINE, Posture.LEFT, Posture.RIGHT, Posture.PRONE, Posture.SITTING]
NEWTONS_PER_MMHG_MM2 = 133.322e-6


def scene(posture, seed=0, count=48, grid=WHOLE_BED, tilted=False):
    rng = np.random.default_rng(seed)
    body = random_bodies(count, rng, amputees=0)
    stance = random_stances(posture, body, grid, rng, tilted)
    return body, stance, random_bedding(count, grid, rng), grid


def pressure_near(made, joint):
    x, y = made.joints[:, JOINT_INDEX[joint], :2].round().astype(int).T
    return np.array(
        [
            frame[max(row - 3, 0) : row + 4, max(column - 3, 0) : column + 4].sum()
            for frame, row, column in zip(made.pressure_mmhg, y, x, strict=True)
        ]
    )


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.sampled_from(IN_BED), st.integers(0, 10_000), st.booleans())
def test_the_mattress_carries_the_patients_weight(posture, seed, tilted):
    body, stance, bedding, grid = scene(posture, seed, tilted=tilted)
    made = render(body, stance, bedding, grid)
    carried_n = made.pressure_mmhg.sum((1, 2)) * 25.0**2 * NEWTONS_PER_MMHG_MM2
    flat = stance.bed_head_deg == 0
    share = (carried_n / (body.weight_kg * GRAVITY))[flat & (stance.pillow == 0)]
    assert np.median(share) == pytest.approx(1, abs=0.01)
    # An arm may reach past even this mat.
    assert share == pytest.approx(1, abs=0.12)
    assert (made.posture == POSTURES.index(posture)).all()


def test_a_body_sinks_further_and_touches_more_on_soft_foam():
    body, stance, bedding, grid = scene(Posture.SUPINE)
    made = []
    for firmness_kpa in (1.5, 7.0):
        bedding.firmness_kpa[:] = firmness_kpa
        made.append(render(body, stance, bedding, grid))
    soft, hard = made
    hip = JOINT_INDEX["left_hip"]
    assert (soft.joints[:, hip, 2] < hard.joints[:, hip, 2] - 10).all()
    assert (soft.pressure_mmhg > 4).sum() > 1.2 * (hard.pressure_mmhg > 4).sum()


@pytest.mark.parametrize(("posture", "sign"), [(Posture.SUPINE, 1), (Posture.PRONE, -1)])
def test_the_patients_left_is_at_the_higher_column_unless_prone(posture, sign):
    joints = render(*scene(posture)).joints
    for part in ("shoulder", "hip"):
        left, right = (joints[:, JOINT_INDEX[f"{side}_{part}"], 0] for side in ("left", "right"))
        assert (sign * (left - right) > 0).all()


@pytest.mark.parametrize("tilted", [False, True])
def test_on_the_left_side_the_left_hip_is_down_and_the_roll_is_positive(tilted):
    made = render(*scene(Posture.LEFT, tilted=tilted))
    heights = made.joints[..., 2]
    assert (heights[:, JOINT_INDEX["left_hip"]] < heights[:, JOINT_INDEX["right_hip"]]).all()
    assert (made.roll_deg >= 15).all()


def test_a_mirrored_stance_gives_the_mirrored_skeleton():
    body, stance, bedding, grid = scene(Posture.LEFT)
    joints = render(body, stance, bedding, grid).joints
    stance.mirror(np.ones(len(body), bool))
    mirror = render(body, stance, bedding, grid).joints[:, MIRRORED_JOINTS]
    assert grid.columns - 1 - mirror[..., 0] == pytest.approx(joints[..., 0], abs=0.01)
    assert mirror[..., 1] == pytest.approx(joints[..., 1], abs=0.01)


def test_a_raised_bed_head_moves_load_from_the_shoulders_to_the_seat():
    body, stance, bedding, grid = scene(Posture.SUPINE)
    made = []
    for angle_deg in (0, 60):
        stance.bed_head_deg[:] = angle_deg
        made.append(render(body, stance, bedding, grid))
    flat, raised = made
    assert pressure_near(raised, "neck").sum() < 0.8 * pressure_near(flat, "neck").sum()
    assert pressure_near(raised, "left_hip").sum() > 1.15 * pressure_near(flat, "left_hip").sum()
    assert (raised.posture == POSTURES.index(Posture.SUPINE)).all()


@pytest.mark.parametrize("visibility", [Visibility.LIFTED, Visibility.MISSING])
def test_a_lifted_or_missing_foot_is_labelled_so_and_leaves_no_mark(visibility):
    body, stance, bedding, grid = scene(Posture.SUPINE)
    stance.yaw_deg[:] = stance.x_mm[:] = stance.leg_pillow[:] = stance.lift_mm[:] = 0
    stance.heading_deg[:, 2:] = [[10, 10], [-10, -10]]
    if visibility is Visibility.LIFTED:
        stance.lift_mm[:, 2] = 200, 300
    else:
        body.limb_kept[:, 2] = 1.2
    made = render(body, stance, bedding, grid)
    assert (made.visibility[:, JOINT_INDEX["left_ankle"]] == visibility).all()
    assert (made.visibility[:, JOINT_INDEX["right_ankle"]] == Visibility.LOADED).all()
    assert pressure_near(made, "left_ankle").sum() < 0.01 * pressure_near(made, "right_ankle").sum()


def test_sitting_on_the_edge_loads_one_side_of_the_mat():
    made = render(*scene(Posture.EDGE, grid=GRID_32X64))
    columns = made.pressure_mmhg.sum(1)
    centres = columns @ np.arange(32) / columns.sum(1)
    assert (np.abs(centres - 15.5) > 4).all()
    assert centres.min() < 15.5 < centres.max()


def test_an_empty_bed_has_no_pressure_and_no_joints():
    made = render(*scene(Posture.EMPTY))
    assert not made.pressure_mmhg.any()
    assert (made.visibility == Visibility.MISSING).all()
