"""Busy simulated patients, and the poses that the serving code reads from them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from smartbed_core.mat import GRID_27X64, GRID_32X64
from smartbed_core.messages import Frame
from smartbed_core.pose import Pose, Posture
from smartbed_models.movement_features import stride
from smartbed_models.reader import PoseReader
from smartbed_simulator.bed import SimulatedBed
from smartbed_simulator.script import Step
from smartbed_simulator.variants import lasting_variant
from smartbed_training.playback import read_recording

TRAINING, TESTING = 11, 12
"""The first part of every seed, which keeps the test's patients out of training."""

_POSTURE_SHARES = {
    Posture.SUPINE: 0.3,
    Posture.LEFT: 0.11,
    Posture.RIGHT: 0.11,
    Posture.PRONE: 0.05,
    Posture.SITTING: 0.22,
    Posture.EDGE: 0.11,
    Posture.EMPTY: 0.1,
}
_STEPS = 6
_SEVERITY = 0.5


class Played(NamedTuple):
    """One bed's frames after the serving code, and what really happened."""

    frames: list[Frame]
    poses: list[Pose]
    movements: NDArray[np.int64]
    """Indices into MOVEMENTS: the movement under way between a window's last two skeletons."""


def _busy_script(rng: np.random.Generator) -> list[Step]:
    postures, shares = list(_POSTURE_SHARES), list(_POSTURE_SHARES.values())
    script: list[Step] = []
    while len(script) < _STEPS:
        posture = postures[rng.choice(len(postures), p=shares)]
        if script and posture is script[-1].posture:
            continue
        lying = posture in (Posture.SUPINE, Posture.LEFT, Posture.RIGHT)
        step = Step(
            duration_s=rng.uniform(12, 32),
            posture=posture,
            tilt_deg=rng.uniform(20, 60) if rng.random() < 0.35 else None,
            bed_head_deg=rng.uniform(10, 45) * (lying and rng.random() < 0.25),
            fidgets_per_hour=900,
            objects=rng.random() < 0.3,
            variant=lasting_variant(posture, 0.2 if lying else 0.5, rng),
            propped=rng.random() < 0.4,
            lifts_per_hour=600 * (rng.random() < 0.4),
            visitor=rng.random() < 0.05,
        )
        script.append(step)
    return script


def simulated_sequences(
    reader: PoseReader, patients: int, rate_hz: float, seed: tuple[int, ...]
) -> Iterator[Played]:
    """About two minutes of each patient, on both standard mats in turn."""
    for patient in range(patients):
        own_seed = [*seed, round(10 * rate_hz), patient]
        grid = (GRID_32X64, GRID_27X64)[patient % 2]
        script = _busy_script(np.random.default_rng([*own_seed, 1]))
        bed = SimulatedBed(script, own_seed, grid, _SEVERITY)
        times_s = np.arange(0, bed.duration_s, 1 / rate_hz)
        spacing_s = stride(1 / rate_hz) / rate_hz
        frames, poses = read_recording(reader, bed.at(times_s).frames, grid, rate_hz)
        yield Played(frames, poses, bed.movement_at(times_s - spacing_s / 2))
