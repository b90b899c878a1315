import numpy as np
import pytest
from scipy.ndimage import median_filter

from smartbed_core.canvas import placement
from smartbed_core.mat import GRID_27X64, GRID_32X64, grid_for
from smartbed_ingest.preparing import prepare_recording, prepare_stills


@pytest.mark.parametrize("grid", [GRID_32X64, GRID_27X64])
def test_a_standard_mat_has_the_exact_median_and_values_filtered_in_time_alone(grid):
    frames = np.random.default_rng(0).random((5, *grid.shape), np.float32)
    made = prepare_recording(frames, grid)
    assert np.array_equal(made.values, median_filter(frames, 3, mode="nearest"))
    assert np.array_equal(made.sharp, median_filter(frames, (3, 1, 1), mode="nearest"))


@pytest.mark.parametrize("grid", [grid_for(11, 30, 60), grid_for(9, 22, 80)])
def test_a_heel_on_one_cell_of_a_coarse_mat_reaches_the_model_where_it_lies(grid):
    frame = np.full((1, *grid.shape), 45, np.float32)
    frame[0, 4:12, 2:7] = frame[0, 19, 3] = 245
    made = prepare_stills(frame, grid)
    x, y = placement(grid).points_to_canvas(np.float32([3, 19])).round().astype(int)
    assert made.images[0, y, x, 1] > 150
    assert np.array_equal(made.values, frame)
    assert made.unloaded[0] == pytest.approx(45)


def test_a_spike_in_one_frame_of_a_coarse_mat_is_filtered_out():
    grid = grid_for(11, 30, 60)
    frames = np.zeros((3, *grid.shape), np.float32)
    frames[:, 4:12, 2:7] = 200
    frames[1, 22, 8] = 4095
    made = prepare_recording(frames, grid)
    assert np.array_equal(made.images[1], made.images[0])
    assert made.values.max() == 200
