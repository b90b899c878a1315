import numpy as np
import pytest

from smartbed_core.canvas import placement
from smartbed_core.mat import GRID_27X64, GRID_32X64, grid_for, orient
from smartbed_core.pose import JOINTS, MIRRORED_JOINTS, Posture


@pytest.mark.parametrize(
    ("seen_from", "head", "expected"),
    [
        ("above", "first-row", [[1, 2], [3, 4]]),
        ("below", "first-row", [[2, 1], [4, 3]]),
        ("above", "last-row", [[4, 3], [2, 1]]),
        ("below", "last-row", [[3, 4], [1, 2]]),
    ],
)
def test_orientation(seen_from, head, expected):
    assert orient(np.array([[1, 2], [3, 4]]), seen_from, head).tolist() == expected


def test_mirroring_swaps_sides_alone():
    assert JOINTS[MIRRORED_JOINTS[JOINTS.index("left_knee")]] == "right_knee"
    assert JOINTS[MIRRORED_JOINTS[JOINTS.index("neck")]] == "neck"
    assert Posture.RIGHT.mirrored is Posture.LEFT
    assert Posture.PRONE.mirrored is Posture.PRONE


@pytest.mark.parametrize(
    "grid",
    [
        GRID_32X64,
        GRID_27X64,
        grid_for(48, 118, 15.9),
        grid_for(16, 40, (50, 45)),
        grid_for(13, 24, 75),
        grid_for(40, 24, (20, 62)),
    ],
)
def test_a_press_is_found_where_it_was_made(grid):
    frame = np.zeros((1, *grid.shape), np.float32)
    frame[0, 20:23, 9:12] = 1
    canvas = placement(grid).to_canvas(frame)[0]
    rows, columns = np.indices(canvas.shape)
    centre = np.float32([np.average(columns, weights=canvas), np.average(rows, weights=canvas)])
    np.testing.assert_allclose(placement(grid).points_to_mat(centre), [10, 21], atol=0.15)
    np.testing.assert_allclose(
        placement(grid).points_to_canvas(np.float32([10, 21])), centre, atol=0.15
    )


@pytest.mark.parametrize(
    ("columns", "rows", "pitch_mm", "reason"),
    [
        (6, 12, 150, "too coarse"),
        (100, 256, 7, "limit is 255"),
        (32, 32, 25.4, "too short"),
        (10, 64, 25.4, "too narrow"),
        (48, 118, None, "needs pitch_mm"),
        (64, 32, None, "is it 32x64"),
    ],
)
def test_a_mat_that_cannot_show_a_body_is_refused(columns, rows, pitch_mm, reason):
    with pytest.raises(ValueError, match=reason):
        grid_for(columns, rows, pitch_mm)
