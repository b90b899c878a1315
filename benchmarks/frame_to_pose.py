"""The cost of taking a raw frame to a pose on one core, with every frame inferred, three ways.

SMARTBED_DATA=... python -m benchmarks.frame_to_pose
"""

import statistics
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import typer
from matplotlib import colormaps
from scipy.ndimage import median_filter

from benchmarks import load
from smartbed_core.mat import GRID_32X64
from smartbed_core.settings.beds import MatSettings
from smartbed_core.settings.model import ModelSettings
from smartbed_ingest.colour import to_levels
from smartbed_ingest.frames import BedWindow, make_frames
from smartbed_models.estimator import Estimator
from smartbed_models.reader import PoseReader
from smartbed_training.export import export_float
from smartbed_training.networks.pose_network import PoseNetwork

Way = Callable[[int], int]
"""Does the nth second's work, and gives the number of frames in it."""

_ROUNDS = 7
_ROUND_S = 1.0


def ours(clips: list[np.ndarray], beds: int, provider: str) -> Way:
    """What ingest and inference do, with this many beds in a batch."""
    mat = MatSettings(size="32x64", seen_from="above")
    windows = [BedWindow(load.bed_id(bed), mat, stale_after_s=10) for bed in range(beds)]
    reader = PoseReader(ModelSettings(provider=provider, skip_unchanged=False))

    def step(second: int) -> int:
        frames = (clips[bed % len(clips)] for bed in range(beds))
        added = (
            window.add(clip[second % len(clip)], second, second)
            for window, clip in zip(windows, frames, strict=True)
        )
        return len(reader.read(make_frames([window for window in added if window])))

    return step


def plain(clips: list[np.ndarray], model: ModelSettings) -> Way:
    """Frame by frame: scipy's median, matplotlib's colour map, and fp32 at batch 1."""
    estimator = Estimator(model)

    def step(second: int) -> int:
        clip = clips[second % len(clips)]
        first = second % (len(clip) - 2)
        filtered = median_filter(clip[first : first + 3], size=3, mode="nearest")[1:2]
        image = colormaps["viridis"](to_levels(filtered, GRID_32X64), bytes=True)[..., :3]
        estimator.estimate(np.ascontiguousarray(image))
        return 1

    return step


def compare(clips: list[np.ndarray], provider: str) -> None:
    """The ways take turns, so that a change in the machine's speed touches all alike."""
    with TemporaryDirectory() as folder:
        export_float(PoseNetwork("paper"), paper := Path(folder, "paper.onnx"))
        ways = {
            "(a) paper-size networks": plain(clips, ModelSettings(path=paper, provider=provider)),
            "(b) the plain way": plain(clips, ModelSettings(int8=False, provider=provider)),
            **{f"smartbed, batch {n}": ours(clips, n, provider) for n in (1, 8, 32)},
        }
    seconds = dict.fromkeys(ways, 0)
    costs_ms: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(_ROUNDS):
        for name, step in ways.items():
            began_s, frames = time.perf_counter(), 0
            while (took_s := time.perf_counter() - began_s) < _ROUND_S:
                frames += step(seconds[name])
                seconds[name] += 1
            costs_ms[name].append(took_s / frames * 1000)
    medians = {name: statistics.median(costs) for name, costs in costs_ms.items()}
    paper_ms, plain_ms, *_ = medians.values()
    for name, cost_ms in medians.items():
        print(
            f"{name:25} {cost_ms:8.2f} ms a frame, "
            f"{paper_ms / cost_ms:6.0f} x (a), {plain_ms / cost_ms:5.1f} x (b)"
        )


def main(
    data: Annotated[Path, typer.Option(envvar="SMARTBED_DATA", help="The real recordings.")],
    provider: str = "cpu",
) -> None:
    """Print the median of seven rounds for each way."""
    compare(load.real_clips(data), provider)


if __name__ == "__main__":
    typer.run(main)
