"""A simulated patient's day, and what ingest and the model read of it."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from smartbed_core.mat import GRID_27X64, GRID_32X64, Grid
from smartbed_core.messages import Observation
from smartbed_core.pose import MOVEMENTS, Movement, Posture
from smartbed_core.settings.model import ModelSettings
from smartbed_models.reader import PoseReader
from smartbed_simulator.bed import Clip, SimulatedBed
from smartbed_simulator.script import Step
from smartbed_simulator.variants import lasting_variant
from smartbed_training.playback import read_recording

Script = Callable[[np.random.Generator], list[Step]]

START = 1_800_000_000.0
DAY_S = 86_400
SETTLING_S = 5
GARBAGE_SHARE = 1 / 2000

POSTURE_SHARES = {
    Posture.SUPINE: 0.34,
    Posture.LEFT: 0.24,
    Posture.RIGHT: 0.24,
    Posture.PRONE: 0.03,
    Posture.SITTING: 0.07,
    Posture.EDGE: 0.03,
    Posture.EMPTY: 0.05,
}
UP_FOR_S = {Posture.SITTING: (300, 2400), Posture.EDGE: (60, 600), Posture.EMPTY: (300, 3600)}


def day_script(rng: np.random.Generator) -> list[Step]:
    """A day of turns, of which one in five comes late, with some time sitting and out of bed."""
    postures, shares = list(POSTURE_SHARES), list(POSTURE_SHARES.values())
    script: list[Step] = []
    while sum(step.duration_s for step in script) < DAY_S:
        posture = postures[rng.choice(len(postures), p=shares)]
        if script and posture is script[-1].posture:
            continue
        lying_s = (7800, 12_600) if rng.random() < 0.2 else (2400, 6900)
        most_raised_deg = {Posture.SUPINE: 60, Posture.LEFT: 30, Posture.RIGHT: 30}.get(posture, 0)
        bed_head_deg = rng.uniform(0, most_raised_deg) * (rng.random() < 0.4)
        step = Step(
            duration_s=rng.uniform(*UP_FOR_S.get(posture, lying_s)),
            posture=posture,
            tilt_deg=rng.uniform(20, 60) if rng.random() < 0.4 else None,
            bed_head_deg=bed_head_deg,
            heels_floated=rng.random() < 0.15,
            fidgets_per_hour=2.5,
            half_turns_per_hour=0.5,
            objects=rng.random() < 0.4,
            variant=lasting_variant(posture, 0.2 if most_raised_deg else 0.5, rng),
            propped=rng.random() < 0.4,
            lifts_per_hour=0.5,
            slide_mm=rng.uniform(0, 150) * (bed_head_deg > 20),
            visitor=rng.random() < 0.1,
        )
        script.append(step)
    return script


def simulated_day(
    day: int,
    severity: float,
    seed: int,
    rest_s: int,
    script: Script = day_script,
    length_s: int = DAY_S,
) -> tuple[Clip, NDArray[np.int64]]:
    """One patient's frames at 1 Hz with each rest cut to `rest_s`, a few of them garbage.

    Also gives, for each second of the whole day, the row of the frame that stands for it.
    """
    rng = np.random.default_rng([seed, day, 1])
    grid = (GRID_32X64, GRID_27X64)[day % 2]
    bed = SimulatedBed(script(rng), [seed, day], grid, severity)
    seconds = np.arange(length_s)
    changes_s = np.union1d(bed.changes_s, bed.visits_s)
    began = np.ceil(changes_s[np.searchsorted(changes_s, seconds, "right") - 1])
    settled = began.astype(np.int64) + SETTLING_S
    repeats = (bed.movement_at(seconds) == MOVEMENTS.index(Movement.STILL)) & (seconds > settled)
    shown, rows = np.unique(
        np.where(repeats, settled + (seconds - settled) % rest_s, seconds), return_inverse=True
    )
    clip = bed.at(shown)
    garbage = rng.random(len(shown)) < GARBAGE_SHARE
    clip.frames[garbage] = rng.uniform(0, 4 * clip.frames.max(), (garbage.sum(), *grid.shape))
    return clip, rows


@cache
def reader() -> PoseReader:
    """This process's pose reader."""
    return PoseReader(ModelSettings())


def infer(frames: NDArray[np.float32], grid: Grid) -> list[Observation]:
    """Frames at 1 Hz through ingest and the model, as from a mat that was never seen before."""
    made, poses = read_recording(reader(), frames, grid, start=START)
    return [Observation(frame.reading, pose) for frame, pose in zip(made, poses, strict=True)]
