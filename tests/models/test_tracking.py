import numpy as np
import pytest

from smartbed_core.pose import Posture
from smartbed_models.tracking import choose_posture, given_somebody, may_be_upright, steadied


def probabilities(**given):
    return [given.get(posture.value, 0.0) for posture in Posture]


def postures_along(rolls_deg):
    before, postures = None, []
    for roll_deg in rolls_deg:
        left = 1 / (1 + np.exp((15 - roll_deg) / 2))
        before, _ = choose_posture(probabilities(supine=1 - left, left=left), roll_deg, before, 0.6)
        postures.append(before.value)
    return postures


def test_a_patient_near_the_line_does_not_flip_back_and_forth():
    assert set(postures_along([5, 14, 16, 13, 17, 15])) == {"supine"}
    assert set(postures_along([30, 16, 14, 17, 13, 15])) == {"left"}


def test_a_twenty_degree_tilt_counts_and_so_does_the_way_back():
    assert postures_along([0, 20, 10]) == ["supine", "left", "supine"]


def test_a_posture_in_doubt_is_unknown():
    for doubt in ({"supine": 0.55, "prone": 0.45}, {"empty": 0.4, "edge": 0.3, "sitting": 0.3}):
        assert choose_posture(probabilities(**doubt), 0, Posture.SUPINE, 0.6)[0] is Posture.UNKNOWN


def test_a_patients_weight_makes_a_sitter_of_a_bag_but_never_a_lying_body():
    sitter = given_somebody(probabilities(empty=0.8, edge=0.15, sitting=0.05))
    assert sitter == pytest.approx(probabilities(edge=0.75, sitting=0.25))
    assert may_be_upright(probabilities(empty=0.95, edge=0.05))
    assert not may_be_upright(probabilities(empty=0.7, left=0.3))


def test_noise_is_averaged_but_a_move_is_followed_at_once():
    before = np.zeros((14, 3), np.float32)
    latest = before + np.float32(0.1)
    latest[6, 0] = 5
    steady = steadied(before, latest, change=0.5)
    assert steady[0, 0] < 0.03
    assert steady[6, 0] == 5
    assert np.array_equal(steadied(before, latest, change=20), latest)
