import numpy as np
import pytest

from smartbed_core.pose import JOINT_INDEX
from smartbed_training.metrics import JointErrors, calibration_error


def head_errors(errors_mm, scores):
    true = np.zeros((len(errors_mm), 14, 2))
    true[:, JOINT_INDEX["right_hip"], 1] = 600
    true[:, JOINT_INDEX["neck"]] = np.nan
    estimated = np.nan_to_num(true)
    estimated[:, 0, 0] = errors_mm
    return JointErrors.between(estimated, np.tile(np.array(scores)[:, None], 14), true)


def test_figures_worked_out_by_hand():
    # 5% of the torso is 30 mm. In order of score: hit, miss, hit, miss.
    errors = head_errors([20, 200, 10, 50], [0.5, 0.2, 0.9, 0.7])
    assert errors.mpjpe_mm(["head"]) == 70
    assert errors.pck(["head"]) == 0.75
    assert errors.average_precision(["head"]) == pytest.approx((1 + 2 / 3) / 4)


def test_a_joint_without_a_label_does_not_count():
    errors = head_errors([130], [1])
    assert errors.mpjpe_mm() == 10
    assert "neck" not in errors.labelled_joints


def test_calibration_error():
    right = np.arange(10) < 8
    assert calibration_error(np.full(10, 0.8), right) == pytest.approx(0)
    assert calibration_error(np.ones(10), right) == pytest.approx(0.2)
