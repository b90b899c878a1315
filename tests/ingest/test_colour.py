import matplotlib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from smartbed_core.mat import GRID_27X64, GRID_32X64, Grid
from smartbed_ingest.colour import colour_table, to_images, to_levels


def loads(seed, grid, count=3):
    return np.random.default_rng(seed).gamma(0.5, 100, (count, *grid.shape)).astype(np.float32)


def test_every_colour_equals_matplotlibs_viridis():
    viridis = matplotlib.colormaps["viridis"]
    assert np.array_equal(colour_table(), viridis(np.arange(256), bytes=True)[:, :3])


@pytest.mark.parametrize("grid", [GRID_32X64, GRID_27X64, Grid(16, 32, 50, 55)])
def test_an_image_is_the_viridis_of_the_levels(grid):
    frames = loads(0, grid)
    expected = matplotlib.colormaps["viridis"](to_levels(frames, grid), bytes=True)[..., :3]
    assert expected.shape == (3, 64, 32, 3)
    assert np.array_equal(to_images(frames, grid), expected)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.floats(1e-4, 1e4), st.floats(-100, 100))
def test_unit_and_baseline_do_not_matter(seed, unit, baseline):
    frames = loads(seed, GRID_27X64)
    changed = ((frames + baseline) * unit).astype(np.float32)
    difference = to_levels(frames, GRID_27X64).astype(int) - to_levels(changed, GRID_27X64)
    assert np.abs(difference).max() <= 1


@pytest.mark.parametrize("value", [0, 45, 4095])
def test_a_flat_frame_is_dark(value):
    assert not to_levels(np.full((1, 64, 32), value, np.float32), GRID_32X64).any()


def test_the_frames_are_left_as_they_were():
    frames = loads(1, GRID_32X64)
    to_images(frames, GRID_32X64)
    assert np.array_equal(frames, loads(1, GRID_32X64))
