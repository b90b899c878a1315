import numpy as np
import pytest

from smartbed_core.mat import GRID_32X64
from smartbed_core.messages import Reading
from smartbed_core.pose import Posture
from smartbed_models.tracking import LoadWatch, choose_posture, steadied

BODY = np.zeros((64, 32), np.float32)
BODY[10:50, 10:22] = 300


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


def test_noise_is_averaged_but_a_move_is_followed_at_once():
    before = np.zeros((14, 3), np.float32)
    latest = before + np.float32(0.1)
    latest[6, 0] = 5
    steady = steadied(before, latest, change=0.5)
    assert steady[0, 0] < 0.03
    assert steady[6, 0] == 5
    assert np.array_equal(steadied(before, latest, change=20), latest)


class Bed:
    def __init__(self):
        self.watch, self.time = LoadWatch(), 0

    def sees(self, posture, values, frames=1):
        for _ in range(frames):
            self.time += 1
            reading = Reading("b", 0, self.time, GRID_32X64, values)
            checked = self.watch.checked(posture, 0.99, reading)
        return checked


@pytest.fixture
def occupied():
    bed = Bed()
    assert bed.sees(Posture.SUPINE, BODY + 45, frames=20) is Posture.SUPINE
    return bed


def test_the_imprint_of_a_patient_who_has_left_is_an_empty_bed(occupied):
    assert occupied.sees(Posture.SUPINE, BODY * 0.03 + 45, frames=60) is Posture.EMPTY
    assert occupied.sees(Posture.LEFT, BODY + 45) is Posture.LEFT


def test_a_much_lighter_patient_is_no_imprint(occupied):
    assert occupied.sees(Posture.SUPINE, BODY * 0.25 + 45) is Posture.SUPINE


def test_a_mat_that_saturates_under_a_patient_is_not_empty(occupied):
    assert occupied.sees(Posture.EMPTY, np.full_like(BODY, 4095)) is Posture.UNKNOWN
    assert occupied.sees(Posture.EMPTY, np.full_like(BODY, 45)) is Posture.EMPTY


@pytest.mark.parametrize("before", [0, 20])
def test_a_burst_of_huge_values_does_not_make_the_patient_an_imprint(before):
    bed = Bed()
    if before:
        bed.sees(Posture.SUPINE, BODY, before)
    bed.sees(Posture.SUPINE, BODY * 40, frames=3)
    assert bed.sees(Posture.SUPINE, BODY, frames=10) is Posture.SUPINE
