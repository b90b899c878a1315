"""How often mat health names a fault: on untouched recordings, and with a fault put into them.

SMARTBED_DATA=/path/to/recordings python -m benchmarks.mat_health
"""

import os
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from smartbed_core.mat import GRID_27X64, GRID_32X64
from smartbed_core.pose import Posture
from smartbed_core.settings.beds import MatSettings
from smartbed_ingest.filter import Frames
from smartbed_ingest.frames import frames_of_recording
from smartbed_ingest.recordings import find_recordings, open_recording
from smartbed_simulator.bed import SimulatedBed
from smartbed_simulator.script import Step

SIMULATED_BEDS = 60
STEP_S = 90


def faults_in(frames: Frames, interval_s: float = 1.0) -> set[str]:
    """Every fault that is named at any time."""
    mat = MatSettings(size=f"{frames.shape[2]}x{frames.shape[1]}", seen_from="above")
    made = frames_of_recording([(frames, np.arange(len(frames)) * interval_s)], mat)
    return {fault for batch in made for frame in batch for fault in frame.reading.faults}


def recordings(path: Path) -> Iterable[Frames]:
    """Each recording, with short ones repeated so that they last long enough to be judged."""
    for found in find_recordings(path):
        with open_recording(found) as recording:
            frames = np.concatenate([chunk.frames for chunk in recording.chunks()])
        yield frames if len(frames) >= 55 else np.resize(frames, (55, *frames.shape[1:]))


def simulated() -> Iterable[Frames]:
    """Sound mats under patients who go through every posture, and leave things on the bed."""
    postures = [posture for posture in Posture if posture is not Posture.UNKNOWN]
    for seed in range(SIMULATED_BEDS):
        order = np.random.default_rng(seed).permutation(len(postures))
        steps = [Step(STEP_S, postures[at], objects=seed % 3 == 0) for at in order]
        bed = SimulatedBed(steps, seed=seed, grid=(GRID_32X64, GRID_27X64)[seed % 2])
        yield bed.at(np.arange(0.0, STEP_S * len(steps), 4)).frames


def put(where: object, value: float) -> Callable[[Frames], Frames]:
    """A fault that holds some cells at a value."""

    def spoil(frames: Frames) -> Frames:
        spoilt = frames.copy()
        spoilt[where] = value  # type: ignore[index]
        return spoilt

    return spoil


FAULTS: dict[str, Callable[[Frames], Frames]] = {
    "Row 30": put(np.s_[:, 30], 0),
    "Column 15": put(np.s_[:, :, 15], 0),
    "stuck": put(np.s_[:, 5::12, 2::13], 4095),
    "spiking": lambda f: np.where(np.random.default_rng(0).random(f.shape) < 0.05, 4095, f),
    "drifted": lambda f: f + 400 * (np.arange(len(f)) > 24)[:, None, None].astype(np.float32),
    "frozen": lambda f: np.repeat(f[20:21], 70, axis=0),
}


def main() -> None:
    """Print the counts."""
    data = Path(os.environ["SMARTBED_DATA"])
    first = list(recordings(data / "pmatdata.zip/experiment-i"))
    for name, sets, interval_s in [
        ("PmatData I", first, 1),
        ("PmatData II", recordings(data / "pmatdata.zip/experiment-ii"), 1),
        ("PoPu", recordings(data / "popu.zip/tactilus_data"), 1),
        ("simulated", simulated(), 4),
    ]:
        found = [faults_in(frames, interval_s) for frames in sets]
        named = dict(Counter(fault for faults in found for fault in faults))
        print(f"{name}: a fault in {sum(map(bool, found))} of {len(found)} {named}")
    for word, spoil in FAULTS.items():
        caught = sum(word in " ".join(faults_in(spoil(frames))) for frames in first)
        print(f"PmatData I with {word}: found in {caught} of {len(first)}")


if __name__ == "__main__":
    main()
