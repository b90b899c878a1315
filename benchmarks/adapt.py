"""What `smartbed model adapt` gains on real people on a cheap mat, and in what time.

PmatData's frames are averaged down to 11 by 30 cells, and read by one crude simulated sensor. The
command adapts on three people. It is scored on the others, among whom are the test people.

    python -m benchmarks.adapt --data FOLDER
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from smartbed_core.mat import Grid
from smartbed_core.settings.model import ModelSettings
from smartbed_models.contract import SHIPPED_FLOAT, SHIPPED_INT8
from smartbed_models.reader import PoseReader
from smartbed_training.datasets import Clip, load_dataset, load_softline, normalised
from smartbed_training.playback import averaged_down
from smartbed_training.scoring import score
from smartbed_training.train import export_both
from smartbed_training.weights import load_network

ADAPTED_ON = ("S1", "S2", "S3")
CHEAP = Grid(11, 30, 812.8 / 11, 1625.6 / 30)
FRAMES_OF_A_CLIP = 5


def on_cheap_mat(clips: Sequence[Clip], wear: float) -> list[Clip]:
    """As a home-made mat of resistive film reads them: uneven, saturating, and leaky."""
    rng = np.random.default_rng(0)
    shapes = (CHEAP.shape, (CHEAP.rows, 1), CHEAP.columns)
    gain = np.exp(sum(rng.normal(0, 0.3 * wear, shape) for shape in shapes))
    preload = rng.exponential(0.05 * wear, CHEAP.shape)

    def read(clip: Clip) -> Clip:
        frames = normalised(clip.frames[clip.settled_from :][-FRAMES_OF_A_CLIP:])
        loads = averaged_down(replace(clip, frames=frames), CHEAP).frames
        signal = np.tanh(2 * loads) ** 1.5 * gain + preload
        # With no diodes, current sneaks from a loaded row to a loaded column.
        signal += 3 * signal.mean(1, keepdims=True) * signal.mean(2, keepdims=True)
        counts = np.rint(200 * signal * rng.normal(1, 0.03, signal.shape)).astype(np.float32)
        return replace(clip, grid=CHEAP, frames=counts, settled_from=0)

    return list(map(read, clips))


def write_recordings(clips: Sequence[Clip], folder: Path) -> None:
    """One file for each clip, in a folder for each person."""
    for number, clip in enumerate(clips):
        path = folder / clip.person / f"{clip.posture}-{number}.npy"
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, clip.frames)


def report(title: str, model: Path, groups: dict[str, list[Clip]], data: Path) -> None:
    """Print a model's figures on each group of recordings."""
    reader = PoseReader(ModelSettings(path=model, provider="cpu"))
    figures = [f"{name} {score(reader, clips).accuracy:.1%}" for name, clips in groups.items()]
    softline_mm = score(reader, load_softline(data)).joint_errors().mpjpe_mm()
    print(f"{title}: {'; '.join(figures)}; Softline {softline_mm:.0f} mm", flush=True)


def main() -> None:
    """Run the command as a user would, between two reports."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the public data sets")
    parser.add_argument("--model", type=Path, default=SHIPPED_FLOAT)
    parser.add_argument("--wear", type=float, default=2, help="how uneven the mat is; 0 is even")
    given = parser.parse_args()
    known, unseen = (load_dataset(given.data, "pmat-i", split) for split in ("train", "test"))
    cheap = on_cheap_mat([*known, *unseen], given.wear)
    groups = {
        "cheap mat, test people": cheap[len(known) :],
        "cheap mat, five others": [c for c in cheap[: len(known)] if c.person not in ADAPTED_ON],
        "their own mat, test people": unseen,
        "PoPu": load_dataset(given.data, "popu", "test"),
    }

    with tempfile.TemporaryDirectory() as name:
        recordings, before, after = (Path(name, each) for each in ("recordings", "before", "after"))
        write_recordings([clip for clip in cheap if clip.person in ADAPTED_ON], recordings)
        float_file, int8_file = export_both(load_network(given.model), before)
        report("Before", int8_file, groups, given.data)

        command = [Path(sys.executable).with_name("smartbed"), "model", "adapt", recordings]
        command += ["--pitch", f"{CHEAP.column_pitch_mm}x{CHEAP.row_pitch_mm}"]
        command += ["--seen-from", "above", "--model", float_file, "--out", after]
        started_s = time.monotonic()
        kept = subprocess.run(command, check=False).returncode == 0
        used = os.times()
        cpu_s = used.children_user + used.children_system
        print(f"It took {time.monotonic() - started_s:.0f} s, and {cpu_s:.0f} s of CPU time")
        if kept:
            report("After", after / SHIPPED_INT8.name, groups, given.data)


if __name__ == "__main__":
    main()
