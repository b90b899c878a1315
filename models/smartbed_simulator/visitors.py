"""A second person, who sits on the edge of the patient's bed."""

import numpy as np

from smartbed_core.regions import Region
from smartbed_simulator.anatomy import random_bodies
from smartbed_simulator.batch import Rng
from smartbed_simulator.bedding import Bedding
from smartbed_simulator.contact import Ints
from smartbed_simulator.postures import left_edge
from smartbed_simulator.region_map import FELT_MMHG
from smartbed_simulator.render import Rendering, render
from smartbed_simulator.textures import Frames


def random_visitors(patients: Rendering, bedding: Bedding, rng: Rng) -> Frames:
    """The pressure under a visitor on each bed, on the side where the patient leaves more room."""
    count, grid = len(patients), patients.grid
    body = random_bodies(count, rng, amputees=0)
    stance = left_edge(body, grid, rng)
    stance.x_mm = grid.width_mm / 2 - rng.uniform(-30, 200, count)
    stance.y_mm = grid.length_mm * rng.uniform(0.22, 0.92, count)
    # A visitor often sits aslant to face the patient.
    stance.yaw_deg = rng.uniform(55, 135, count)
    stance.standing = rng.uniform(0.1, 0.5, count)
    bedding.objects = 0 * bedding.objects
    pressure = render(body, stance, bedding, grid).pressure_mmhg
    here, across = (
        (each * patients.outline).sum((1, 2)) for each in (pressure, pressure[..., ::-1])
    )
    mirrored = (across < here) | ((across == here) & (rng.random(count) < 0.5))
    return np.where(mirrored[:, None, None], pressure[..., ::-1], pressure)


def add_visitors(made: Rendering, rows: Ints, pressure_mmhg: Frames) -> None:
    """Add this pressure to these frames. All the other labels stay the patient's."""
    theirs = pressure_mmhg > np.maximum(made.pressure_mmhg[rows], FELT_MMHG)
    made.regions[rows] = np.where(theirs, Region.NOT_PATIENT, made.regions[rows])
    made.pressure_mmhg[rows] += pressure_mmhg
