"""What mat health and the model make of sound recordings, and of the same with a fault put in.

SMARTBED_DATA=/path/to/recordings python -m benchmarks.mat_health [--split train] [PART ...]
"""

import argparse
import os
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.simulated_day import reader
from smartbed_core.mat import GRID_27X64, GRID_32X64, Grid
from smartbed_core.pose import Posture
from smartbed_ingest.filter import Frames
from smartbed_simulator.bed import Clip as SimulatedClip
from smartbed_simulator.bed import SimulatedBed
from smartbed_simulator.script import Step
from smartbed_simulator.variants import POSTURES_OF, Variant
from smartbed_training.datasets import Clip, Split, load_dataset
from smartbed_training.playback import coarsened, read_recording

SOUND_S, FAULTY_S = 20, 70
CONFIRMED_FRAMES = 48
"""Care confirms a posture that is seen in 80% of a minute."""
SIMULATED_BEDS = 60
STEP_S = 60

Spoiler = Callable[[Frames], Frames]


def watch(frames: Frames, grid: Grid) -> tuple[list[Posture], set[str]]:
    """The postures of frames at 1 Hz through the serving code, and every fault that is named."""
    made, poses = read_recording(reader(), frames, grid)
    faults = {fault for frame in made for fault in frame.reading.faults}
    return [pose.posture for pose in poses], faults


def lengthened(clip: Clip) -> Frames:
    """A clip of one length. A short one is repeated, with noise so that it is not frozen."""
    frames = clip.frames[clip.settled_from :]
    repeated = np.resize(frames, (SOUND_S + FAULTY_S, *clip.grid.shape))
    if len(frames) < SOUND_S:
        repeated *= np.random.default_rng(0).normal(1, 0.01, repeated.shape)
    return repeated


def dying(rows: tuple[float, float], columns: tuple[float, float], frames: Frames) -> Frames:
    """These shares of the rows and columns read zero."""
    (top, bottom), (left, right) = np.rint(np.array([rows, columns]).T * frames.shape[1:]).T
    spoilt = frames.copy()
    spoilt[:, int(top) : int(bottom), int(left) : int(right)] = 0
    return spoilt


def put(where: object, value: float, frames: Frames) -> Frames:
    """Some cells are held at a value."""
    spoilt = frames.copy()
    spoilt[where] = value  # type: ignore[index]
    return spoilt


def _bands(share: float) -> list[Spoiler]:
    ends, whole = ((0, share), (1 - share, 1)), (0, 1)
    return [partial(dying, *shares) for end in ends for shares in ((end, whole), (whole, end))]


_HALVES = (0, 0.5), (0.5, 1)
GRAVE: dict[str, list[Spoiler]] = {
    "a half dead": _bands(1 / 2),
    "a third dead": _bands(1 / 3),
    "a quarter of the lines dead": _bands(1 / 4),
    "a corner quarter dead": [partial(dying, a, b) for a in _HALVES for b in _HALVES],
    "alternate lines dead": [partial(put, at, 0) for at in (np.s_[:, ::2], np.s_[:, :, 1::2])],
    "six columns or all saturated": [partial(put, at, 4095) for at in (np.s_[:, :, :6], np.s_[:])],
}
RESCALED: dict[str, list[Spoiler]] = {
    "scale changed 20 or 170 times": [
        lambda frames: frames * 20,
        lambda frames: frames * 170,
        lambda frames: np.rint(frames / 20),
        lambda frames: frames / 170,
    ]
}
SLIGHT: dict[str, list[Spoiler]] = {
    "row 30 or column 15 dead": [partial(put, at, 0) for at in (np.s_[:, 30], np.s_[:, :, 15])],
    "stuck cells": [partial(put, np.s_[:, 5::12, 2::13], 4095)],
    "spikes": [lambda f: np.where(np.random.default_rng(0).random(f.shape) < 0.05, 4095, f)],
    "a raised baseline": [lambda frames: frames + np.quantile(frames[0], 0.99)],
    "frozen, or a loop of 2": [lambda f, n=n: np.resize(f[:n], f.shape) for n in (1, 2)],  # type: ignore[misc]
}


def spoil(clips: list[Clip], faults: dict[str, list[Spoiler]], sound_s: int, every: int) -> None:
    """Print how often a fault is named, and how often a wrong posture would be confirmed."""
    usual = [Counter(watch(lengthened(clip), clip.grid)[0]).most_common()[0][0] for clip in clips]
    for name, spoilers in faults.items():
        counts: Counter[str] = Counter()
        for number, (clip, seen) in enumerate(zip(clips, usual, strict=True)):
            frames = lengthened(clip)
            for spoiler in (spoilers * every)[number % every :: every][
                : len(spoilers) // every or 1
            ]:
                spoilt = np.concatenate([frames[:sound_s], spoiler(frames[sound_s:])], dtype="f4")
                postures, named = watch(spoilt, clip.grid)
                wrong = Counter(p for p in postures if p not in (clip.posture, seen, "unknown"))
                is_confirmed = max(wrong.values(), default=0) >= CONFIRMED_FRAMES
                if is_confirmed:
                    print(f"    {clip.name} read as {wrong.most_common(1)[0][0]}: {spoiler}")
                counts.update(runs=1, named=bool(named), confirmed=is_confirmed)
        print(
            f"  {name}: named in {counts['named']} of {counts['runs']}, "
            f"another posture confirmed in {counts['confirmed']}",
            flush=True,
        )


def simulated(first_seed: int) -> Iterator[tuple[SimulatedClip, Grid]]:
    """Sound mats under patients who take every posture in every way, with bags and visitors."""
    postures = [posture for posture in Posture if posture is not Posture.UNKNOWN]
    for seed in range(first_seed, first_seed + SIMULATED_BEDS):
        rng = np.random.default_rng(seed)
        steps = [Step(STEP_S, Posture.SUPINE)]
        for posture in [postures[at] for at in rng.permutation(len(postures))]:
            variants = [None, *(each for each in Variant if posture in POSTURES_OF[each])]
            steps.append(
                Step(
                    STEP_S,
                    posture,
                    variant=variants[rng.integers(len(variants))],
                    propped=rng.random() < 0.5,
                    visitor=rng.random() < 0.25,
                    objects=rng.random() < 0.5,
                    lifts_per_hour=20,
                    fidgets_per_hour=60,
                )
            )
        grid = (GRID_32X64, GRID_27X64, Grid(13, 30, 60, 60))[seed % 3]
        bed = SimulatedBed(steps, seed, grid, alternating_s=120 if seed % 4 == 0 else None)
        yield bed.at(np.arange(STEP_S * len(steps))), grid


def report_simulated(first_seed: int) -> None:
    """Print the faults that are named, and how often `empty` is wrong either way."""
    found: list[set[str]] = []
    counts: Counter[str] = Counter()
    for clip, grid in simulated(first_seed):
        postures, faults = watch(clip.frames, grid)
        found.append(faults)
        is_empty = np.array([posture is Posture.EMPTY for posture in postures])
        for name, frames in ("on", clip.patient_share >= 0.5), ("off", clip.patient_share == 0):
            counts.update({name: int(frames.sum()), f"empty {name}": int(is_empty[frames].sum())})
    report_sound("simulated", found)
    print(
        f"  with half the patient on the mat: {counts['empty on']} of {counts['on']} frames empty"
    )
    print(f"  with the patient off it: {counts['empty off']} of {counts['off']} frames empty")


def report_sound(name: str, found: list[set[str]]) -> None:
    """Print in how many recordings a fault is named, and which."""
    named = Counter(fault.partition(";")[0] for faults in found for fault in faults)
    print(f"{name}: a fault in {sum(map(bool, found))} of {len(found)} {dict(named)}", flush=True)


def main() -> None:
    """Print the counts."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="sound, simulated, later, from-start or slight")
    parser.add_argument("--split", choices=["train", "test"], default="test")
    parser.add_argument("--every", type=int, default=1, help="take one in so many of the runs")
    parser.add_argument("--seed", type=int, default=1000, help="of the first simulated bed")
    parser.add_argument("--pitch", type=float, help="average the real frames down to these cells")
    options = parser.parse_args()
    parts = options.parts or ["sound", "simulated", "later", "from-start", "slight"]
    split: Split = options.split
    data = Path(os.environ["SMARTBED_DATA"])
    sets = {name: load_dataset(data, name, split) for name in ("pmat-i", "pmat-ii", "popu")}
    if options.pitch:
        sets = {name: [coarsened(c, options.pitch) for c in each] for name, each in sets.items()}
    clips = [clip for each in sets.values() for clip in each if clip.posture != Posture.EMPTY]
    if "sound" in parts:
        for name, each in sets.items():
            whole = [clip.frames if name == "pmat-i" else lengthened(clip) for clip in each]
            report_sound(name, [watch(frames, each[0].grid)[1] for frames in whole])
    if "simulated" in parts:
        report_simulated(options.seed)
    for part, faults, sound_s in (
        ("later", GRAVE | RESCALED, SOUND_S),
        ("from-start", GRAVE, 0),
        ("slight", SLIGHT, SOUND_S),
    ):
        if part in parts:
            print(f"{part}:")
            spoil(clips, faults, sound_s, options.every)


if __name__ == "__main__":
    main()
