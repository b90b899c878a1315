"""How often the side that a patient lies on shows which way a mat lies.

SMARTBED_DATA=/path/to/recordings python -m benchmarks.orientation [--split train]
"""

import argparse
import os
from collections import Counter, defaultdict
from pathlib import Path
from typing import get_args

import numpy as np

from smartbed_core.mat import orient
from smartbed_core.pose import Posture
from smartbed_core.settings.model import ModelSettings
from smartbed_ingest.probing.finding import ORIENTATIONS, Finding
from smartbed_ingest.probing.lying import Estimate, LyingFinder
from smartbed_models.estimator import Estimator
from smartbed_training.datasets import Clip, DatasetName, Split, load_dataset

FRAMES = 15
SIDES = Posture.LEFT, Posture.RIGHT


def outcome(clip: Clip, number: int, estimate: Estimate) -> str:
    """The mat is laid each way in turn. Staff name the side that is lower, or else the left."""
    way = ORIENTATIONS[number % len(ORIENTATIONS)]
    finder = LyingFinder(SIDES[(clip.roll_deg or 0) < 0], clip.grid, estimate)
    frames = np.resize(clip.frames[clip.settled_from :], (FRAMES, *clip.grid.shape))
    found = next(filter(None, map(finder.see, orient(frames, *way))), None)
    return "none" if found is None else "right" if found == Finding(*way, False, False) else "wrong"


def main() -> None:
    """Print the outcomes by dataset and posture."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=get_args(Split), default="test")
    split, estimate = parser.parse_args().split, Estimator(ModelSettings()).estimate
    for name in get_args(DatasetName):
        counts = defaultdict[str, Counter[str]](Counter)
        for number, clip in enumerate(load_dataset(Path(os.environ["SMARTBED_DATA"]), name, split)):
            kind = (
                "tilt" if clip.is_tilt else "side" if clip.posture in SIDES else str(clip.posture)
            )
            counts[kind][outcome(clip, number, estimate)] += 1
        for kind, outcomes in sorted(counts.items()):
            print(f"{name}, {kind}: {dict(outcomes)}")


if __name__ == "__main__":
    main()
