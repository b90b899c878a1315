"""`smartbed.simulate`: frames to try things on."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from smartbed_core.errors import SettingsError
from smartbed_core.pose import Posture
from smartbed_simulator.bed import SimulatedBed
from smartbed_simulator.script import Step


def simulate(steps: Sequence[tuple[str, float]], seed: int = 0) -> NDArray[np.float32]:
    """A simulated patient who takes each (posture, seconds) in turn.

    It gives a frame for each second, (N, 64, 32), seen from above. The seed picks the patient.
    """
    try:
        bed = SimulatedBed([Step(seconds, Posture(posture)) for posture, seconds in steps], seed)
    except ValueError as error:
        raise SettingsError(str(error)) from None
    return bed.at(np.arange(bed.duration_s)).frames
