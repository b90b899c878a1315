"""What `smartbed model adapt` gains on a real mat that a model has never seen, and in what time.

It adapts on two people of PmatData's experiment II, and scores the other people.

    python benchmarks/adapt.py --data FOLDER --model base.pt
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

from smartbed_core.settings.model import ModelSettings
from smartbed_models.contract import SHIPPED_INT8
from smartbed_models.reader import PoseReader
from smartbed_training.ablations.views import new_mat
from smartbed_training.datasets import Clip, load_dataset, load_softline, normalised
from smartbed_training.scoring import score
from smartbed_training.train import export_both
from smartbed_training.weights import load_network

ADAPTED_ON = ("S1", "S2")
TOP_MMHG = 60


def on_ribbed_mat(clips: Sequence[Clip]) -> list[Clip]:
    """The real bodies, as the ablations' simulated new mat would have read them."""
    mat, rng = new_mat(clips[0].grid), np.random.default_rng(0)
    return [replace(c, frames=mat.read(normalised(c.frames) * TOP_MMHG, rng)) for c in clips]


def write_recordings(clips: Sequence[Clip], folder: Path) -> None:
    """One file for each clip, in a folder for each posture."""
    for number, clip in enumerate(clips):
        path = folder / str(clip.posture) / f"{number}.npy"
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, clip.frames)


def report(title: str, model: Path, others: Sequence[Clip], data: Path) -> None:
    """Print a model's figures on the new mat's other people, and on the other real mats."""
    reader = PoseReader(ModelSettings(path=model, provider="cpu"))
    new_mat = score(reader, others)
    right = sum(frame.is_right for frame in new_mat.frames)
    print(
        f"{title}: experiment II's other people {new_mat.accuracy:.1%} ({right} of {len(others)}), "
        f"their tilts {new_mat.tilts.accuracy:.1%}; "
        f"experiment I {score(reader, load_dataset(data, 'pmat-i', 'test')).accuracy:.1%}; "
        f"PoPu {score(reader, load_dataset(data, 'popu', 'test')).accuracy:.1%}; "
        f"Softline {score(reader, load_softline(data)).joint_errors().mpjpe_mm():.0f} mm",
        flush=True,
    )


def main() -> None:
    """Run the command as a user would, between two reports."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the public data sets")
    parser.add_argument("--model", type=Path, required=True, help="weights that saw no 27x64 mat")
    parser.add_argument("--ribbed", action="store_true", help="make the mat far less familiar")
    given = parser.parse_args()
    clips = [c for split in ("train", "test") for c in load_dataset(given.data, "pmat-ii", split)]
    if given.ribbed:
        clips = on_ribbed_mat(clips)
    others = [clip for clip in clips if clip.person not in ADAPTED_ON]

    with tempfile.TemporaryDirectory() as name:
        recordings, before, after = (Path(name, each) for each in ("recordings", "before", "after"))
        write_recordings([clip for clip in clips if clip.person in ADAPTED_ON], recordings)
        float_file, int8_file = export_both(load_network(given.model), before)
        report("Before", int8_file, others, given.data)

        command = [Path(sys.executable).with_name("smartbed"), "model", "adapt", recordings]
        command += ["--seen-from", "above", "--model", float_file, "--out", after]
        started_s = time.monotonic()
        kept = subprocess.run(command, check=False).returncode == 0
        used = os.times()
        cpu_s = used.children_user + used.children_system
        print(f"It took {time.monotonic() - started_s:.0f} s, and {cpu_s:.0f} s of CPU time")
        if kept:
            report("After", after / SHIPPED_INT8.name, others, given.data)


if __name__ == "__main__":
    main()
