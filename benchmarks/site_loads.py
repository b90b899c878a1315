"""Site loads on the real recordings, for choosing and checking their thresholds.

SMARTBED_DATA=/path/to/recordings python -m benchmarks.site_loads [train|test]
"""

import os
import sys
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from smartbed_core.mat import GRID_32X64
from smartbed_core.pose import Posture
from smartbed_core.settings.care import CareSettings
from smartbed_core.settings.model import ModelSettings
from smartbed_core.sites import Site
from smartbed_models.reader import PoseReader
from smartbed_simulator.bed import SimulatedBed
from smartbed_simulator.script import Step
from smartbed_training.datasets import Clip, Split, load_dataset
from smartbed_training.playback import play

FRAMES_A_CLIP = 12
SIMULATED_BODIES = 40


def loads_of(clip: Clip, reader: PoseReader) -> dict[Site, float]:
    """Each site's median load over the start of a clip."""
    frames = clip.frames[clip.settled_from :][:FRAMES_A_CLIP]
    sites = np.array([pose.sites for pose in play(reader, frames, clip.grid)], np.float32)
    return dict(zip(Site, np.median(sites[..., 2], axis=0).tolist(), strict=True))


def gather(split: Split) -> dict[tuple[str, str, int], NDArray[np.float64]]:
    """Loads by data set, site and nominal roll."""
    reader, data = PoseReader(ModelSettings()), Path(os.environ["SMARTBED_DATA"])
    found: defaultdict[tuple[str, str, int], list[float]] = defaultdict(list)
    for name in ("pmat-i", "pmat-ii"):
        for clip in load_dataset(data, name, split):
            roll_deg, loads = round(clip.roll_deg or 0), loads_of(clip, reader)
            hips = [loads[Site.LEFT_HIP], loads[Site.RIGHT_HIP]]
            found[name, "sacrum", abs(roll_deg)].append(loads[Site.SACRUM])
            found[name, "lower hip", abs(roll_deg)].append(
                hips[roll_deg < 0] if roll_deg else max(hips)
            )
            found[name, "heel", abs(roll_deg)] += [loads[Site.LEFT_HEEL], loads[Site.RIGHT_HEEL]]
    for seed, floated in product(range(SIMULATED_BODIES), (False, True)):
        bed = SimulatedBed([Step(60, Posture.SUPINE, heels_floated=floated)], seed=seed)
        frames = bed.at(np.arange(30.0, 30 + FRAMES_A_CLIP)).frames
        loads = loads_of(Clip("", "", GRID_32X64, frames), reader)
        name = "simulated, heels floated" if floated else "simulated, heels down"
        found[name, "heel", 0] += [loads[Site.LEFT_HEEL], loads[Site.RIGHT_HEEL]]
    return {key: np.array(loads) for key, loads in sorted(found.items())}


def main() -> None:
    """Print each group's loads, and the share of it that the default threshold calls loaded."""
    care = CareSettings()
    found = gather("test" if sys.argv[1:] == ["test"] else "train")
    print(f"{'data':24} site       roll  count    5%   25%   50%   75%   95%  loaded")
    for (name, site, roll_deg), loads in found.items():
        threshold = care.heel_threshold if site == "heel" else care.site_threshold
        loaded = np.mean(loads >= threshold)
        spread = " ".join(f"{load:5.2f}" for load in np.percentile(loads, [5, 25, 50, 75, 95]))
        print(f"{name:24} {site:10} {roll_deg:4} {len(loads):6} {spread} {loaded:7.0%}")


if __name__ == "__main__":
    main()
