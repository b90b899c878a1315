import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from smartbed_core.mat import GRID_27X64, GRID_32X64, Grid
from smartbed_core.pose import JOINT_INDEX, POSTURES, Posture
from smartbed_simulator.render import Visibility
from smartbed_simulator.sampling import sample
from smartbed_simulator.views import under_mattress_sheet


@settings(max_examples=20, deadline=None, derandomize=True)
@given(
    st.integers(1, 40),
    st.integers(0, 2**32),
    st.sampled_from([GRID_32X64, GRID_27X64, Grid(16, 32, 50, 55), Grid(48, 96, 18, 20)]),
)
def test_any_count_and_grid_give_finite_repeatable_samples(count, seed, grid):
    made = sample(count, seed, grid)
    assert made.frames.shape == made.pressure_mmhg.shape == (count, *grid.shape)
    for array in (made.frames, made.pressure_mmhg, made.joints, made.roll_deg):
        assert np.isfinite(array).all()
    assert (made.frames >= 0).all()
    assert np.array_equal(made.frames, sample(count, seed, grid).frames)
    assert not np.array_equal(made.joints, sample(count, seed + 1, grid).joints)


def test_samples_cover_every_posture_and_visibility_and_agree_with_their_roll():
    made = sample(1500, 0)
    postures = np.array(POSTURES)[made.posture]
    assert set(postures) == set(Posture) - {Posture.UNKNOWN}
    assert set(made.visibility[postures != Posture.EMPTY].ravel()) == set(Visibility)
    assert (np.abs(made.roll_deg[postures == Posture.SUPINE]) < 15).all()
    assert (made.roll_deg[postures == Posture.RIGHT] <= -15).all()
    assert made.bed_head_deg[postures == Posture.SUPINE].max() > 55
    loaded = made.pressure_mmhg[postures == Posture.EMPTY].any((1, 2))
    assert 0 < loaded.mean() < 1


def test_the_second_views_are_aligned_with_the_mat_and_change_nothing_else():
    made = sample(300, 1, with_depth=True)
    assert np.array_equal(made.frames, sample(300, 1).frames)
    lying = made.take(made.posture == POSTURES.index(Posture.LEFT))
    x, y = lying.joints[:, JOINT_INDEX["left_hip"], :2].round().astype(int).T
    for view in lying.depth_mm, under_mattress_sheet(lying.pressure_mmhg, np.random.default_rng(0)):
        at_hip = view[np.arange(len(x)), y, x.clip(0, 31)]
        assert np.median(at_hip / view.mean((1, 2))) > 2
