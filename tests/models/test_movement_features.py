import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from smartbed_core.mat import GRID_27X64, GRID_32X64
from smartbed_core.pose import JOINT_INDEX, Pose, Posture
from smartbed_models.movement_features import (
    HEIGHT,
    X,
    Y,
    features,
    hip_transform,
    scale_limbs,
    skeleton_of,
    stride,
    theta_transform,
)
from smartbed_models.movement_loads import CHANGE_SIZE, GAINED, LOST, load_changes


def random_joints(seed):
    joints = np.random.default_rng(seed).normal(0, 0.3, (1, 3, 14)).astype(np.float32)
    joints[:, 1, JOINT_INDEX["neck"]] -= 2
    return joints


def normalised(joints):
    return scale_limbs(theta_transform(hip_transform(joints)[0])[0])


@given(st.integers(0, 1000), st.floats(-3, 3), st.floats(0.7, 1.3), st.floats(-1, 1))
def test_the_transforms_take_out_place_direction_and_size(seed, angle, size, shift):
    joints = random_joints(seed)
    sine, cosine = np.sin(angle), np.cos(angle)
    turn = np.array([[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]])
    moved = (size * turn @ joints + shift).astype(np.float32)
    assert normalised(moved) == pytest.approx(normalised(joints), abs=1e-3)


def test_limb_scaling_sets_a_bones_length_and_keeps_its_direction():
    joints = hip_transform(random_joints(0))[0]
    knee, ankle = JOINT_INDEX["left_knee"], JOINT_INDEX["left_ankle"]
    before, after = (each[0, :, ankle] - each[0, :, knee] for each in (joints, scale_limbs(joints)))
    assert after == pytest.approx(0.415 * before / np.linalg.norm(before), abs=1e-4)


@pytest.mark.parametrize("grid", [GRID_32X64, GRID_27X64])
def test_a_skeleton_is_in_metres_from_the_middle_of_any_mat(grid):
    place = [(grid.columns - 1) / 2 + 200 / grid.column_pitch_mm, 31.5, 1]
    keypoints = np.tile(np.float32(place), (14, 1))
    row = skeleton_of(Pose(Posture.SUPINE, 1, keypoints, np.full(14, 50, np.float32), 0), grid)
    assert [row[part][0] for part in (X, Y, HEIGHT)] == pytest.approx([0.2, 0, 0.05], abs=1e-6)


def test_a_window_with_no_body_gives_finite_features():
    empty = skeleton_of(Pose(Posture.EMPTY, 1, np.zeros((14, 3), np.float32)), GRID_32X64)
    assert np.isfinite(features(np.tile(empty, (1, 5, 1)), np.ones(1, np.float32))).all()


@pytest.mark.parametrize(("interval_s", "frames"), [(5, 1), (1, 1), (0.1, 5), (0.02, 25), (0, 50)])
def test_a_fast_mats_skeletons_are_half_a_second_apart(interval_s, frames):
    assert stride(interval_s) == frames


@pytest.mark.parametrize("grid", [GRID_32X64, GRID_27X64])
def test_a_load_that_moves_shows_at_its_joint_in_any_unit(grid):
    pair = np.zeros((1, 2, *grid.shape), np.float32)
    pair[..., 10:20, 10:18] = pair[0, 0, 50:54, 2:5] = pair[0, 1, 30:34, 2:5] = 40
    joints_m = np.full((1, 2, 14), 0.35, np.float32)
    joints_m[0, :, 3], joints_m[0, :, 5] = (-0.3, 0), (-0.3, 0.54)
    plain, other = (
        load_changes(pair * unit + floor, np.float32([floor]), joints_m, grid)[0]
        for unit, floor in ((1, 0), (64, 512))
    )
    assert (plain[GAINED].argmax(), plain[LOST].argmax(), len(plain)) == (3, 5, CHANGE_SIZE)
    assert other == pytest.approx(plain, abs=0.02)


def test_an_unloaded_mat_gives_a_finite_change():
    nothing = np.zeros((1, 2, 64, 32), np.float32)
    assert np.isfinite(
        load_changes(nothing, nothing[0, 0, 0, :1], nothing[:, :, 0, :14], GRID_32X64)
    ).all()
