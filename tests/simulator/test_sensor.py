import numpy as np
import pytest

from smartbed_core.mat import GRID_32X64
from smartbed_simulator.sensor import Sensor

MATS = 400
EVEN_LOAD = np.full((MATS, *GRID_32X64.shape), 30, np.float32)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def one_mat(rng, **faults):
    sensor = Sensor.random(1, GRID_32X64, rng, severity=0)
    for name, value in ({"baseline": 0, "gamma": 1} | faults).items():
        getattr(sensor, name)[:] = value
    return sensor


@pytest.mark.parametrize(("severity", "any_dead"), [(0, False), (1, True)])
def test_only_worn_mats_have_dead_rows(rng, severity, any_dead):
    frames = Sensor.random(MATS, GRID_32X64, rng, severity).read(EVEN_LOAD, rng)
    assert (frames == 0).all(2).any() == any_dead


def test_mats_differ_in_unit_by_orders_of_magnitude(rng):
    levels = np.median(Sensor.random(MATS, GRID_32X64, rng).read(EVEN_LOAD, rng), (1, 2))
    assert np.quantile(levels, 0.99) > 1000 * np.quantile(levels, 0.01)


def test_a_dead_band_hides_a_light_load_and_a_ceiling_flattens_a_heavy_one(rng):
    sensor = one_mat(rng, dead_band=0.6, ceiling=2)
    assert not sensor.read(EVEN_LOAD[:1] / 10, rng).any()
    assert len(np.unique(sensor.read(EVEN_LOAD[:1] * 10, rng))) == 1


def test_a_lasting_load_creeps_up(rng):
    sensor = one_mat(rng, creep=0.1)
    early, late = sensor.digitise(sensor.respond(EVEN_LOAD[:2]), rng, np.array([0.0, 7200.0]))
    assert late.sum() / early.sum() == pytest.approx(1.1, abs=0.02)
