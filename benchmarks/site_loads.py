"""How the sites of real people are called, by their nominal roll.

SMARTBED_DATA=/path/to/recordings python -m benchmarks.site_loads [train|test] [--model FILE]
"""

import argparse
import os
from collections import defaultdict
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from smartbed_core.settings.model import ModelSettings
from smartbed_core.sites import SITE_STATES, SITES, Site
from smartbed_models.reader import PoseReader
from smartbed_training.datasets import Clip, Split, load_dataset
from smartbed_training.scoring import score

WHEN_FLAT = ("occiput", "sacrum", "heel", "hip")
WHEN_TURNED = ("sacrum", "lower shoulder", "lower hip", "upper hip", "lower knee", "upper knee")


def group_of(site: Site, clip: Clip) -> tuple[str, str] | None:
    """How the person lies and what the site is called there, if it is one that is shown."""
    side, _, part = site.rpartition("_")
    if not clip.roll_deg:
        return ("raised" if clip.bed_head_deg else "flat", part) if part in WHEN_FLAT else None
    is_lower = (side == "left") == (clip.roll_deg > 0)
    name = f"{'lower' if is_lower else 'upper'} {part}" if side else part
    return (f"{abs(clip.roll_deg):g} degrees", name) if name in WHEN_TURNED else None


def gather(reader: PoseReader, split: Split) -> dict[tuple[str, str], list[NDArray[np.float16]]]:
    """The load and state of each site in each frame, by group."""
    data, found = Path(os.environ["SMARTBED_DATA"]), defaultdict(list)
    clips = load_dataset(data, "pmat-i", split) + load_dataset(data, "pmat-ii", split)
    for clip, _, pose in score(reader, clips).frames:
        for site, row in zip(SITES, () if pose.sites is None else pose.sites, strict=False):
            if group := group_of(site, clip):
                found[group].append(row[2:])
    return found


def main() -> None:
    """Print a table in Markdown."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("split", choices=["train", "test"], nargs="?", default="train")
    parser.add_argument("--model", type=Path)
    options = parser.parse_args()
    found = gather(PoseReader(ModelSettings(path=options.model)), options.split)
    print("| lying | site | readings | median load |", " | ".join(SITE_STATES), "|")
    print("| --- " * (4 + len(SITE_STATES)) + "|")
    for (lying, site), rows in sorted(found.items()):
        loads, codes = np.array(rows, float).T
        shares = " | ".join(f"{np.mean(codes == code):.1%}" for code in range(len(SITE_STATES)))
        print(f"| {lying} | {site} | {len(rows)} | {np.median(loads):.2f} | {shares} |")


if __name__ == "__main__":
    main()
