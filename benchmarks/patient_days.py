"""Whole days of simulated patients through the filter, the model and the care rules.

SMARTBED_DATA=/path/to/recordings python -m benchmarks.patient_days

Each day is run through the rules twice: on what the model read, and on the true poses. A still
stretch repeats a minute of its own inferred frames. Then each recording of the real test people
is looped for an hour, which must give no turn.
"""

import argparse
import os
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import pairwise
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from smartbed_core.mat import GRID_27X64, GRID_32X64, Grid
from smartbed_core.messages import Observation
from smartbed_core.pose import Movement, Pose, Posture
from smartbed_core.settings.beds import MatSettings
from smartbed_core.settings.care import CareSettings
from smartbed_core.settings.model import ModelSettings
from smartbed_ingest.frames import frames_of_recording
from smartbed_models.reader import PoseReader
from smartbed_service.care.exits import ExitWatch
from smartbed_service.care.offline import Course
from smartbed_service.care.records import SURFACE_OF, Alert, AlertKind, Episode, Plan
from smartbed_simulator.bed import MOVEMENTS, Clip, SimulatedBed
from smartbed_simulator.render import POSTURES, Visibility
from smartbed_simulator.script import Step
from smartbed_training.datasets import Clip as Recording
from smartbed_training.datasets import load_dataset

START = 1_800_000_000.0
HOUR_S, DAY_S = 3600, 86_400
SETTLING_S, MINUTE_S = 5, 60
SAME_TIME_S = 120.0
"""Two runs' turns or alerts are the same one if they are this close."""
SAME_EXIT_S = 30.0
GARBAGE_SHARE = 1 / 2000
OUTAGES_A_DAY = 2
CHUNK = 256
CARE = CareSettings()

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


class Result(NamedTuple):
    """What one day or one recording came to, and a line on each thing that went wrong."""

    counts: Counter[str]
    notes: list[str]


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
        step = Step(
            duration_s=rng.uniform(*UP_FOR_S.get(posture, lying_s)),
            posture=posture,
            tilt_deg=rng.uniform(20, 60) if rng.random() < 0.4 else None,
            bed_head_deg=rng.uniform(0, most_raised_deg) * (rng.random() < 0.4),
            heels_floated=rng.random() < 0.15,
            fidgets_per_hour=2.5,
            half_turns_per_hour=0.5,
            objects=rng.random() < 0.4,
        )
        script.append(step)
    return script


def source_seconds(bed: SimulatedBed) -> NDArray[np.int64]:
    """For each second of the day, the second whose frame stands for it."""
    seconds = np.arange(DAY_S)
    began = np.ceil(bed.changes_s[np.searchsorted(bed.changes_s, seconds, "right") - 1])
    settled = began.astype(np.int64) + SETTLING_S
    repeats = (bed.movement_at(seconds) == MOVEMENTS.index(Movement.STILL)) & (seconds > settled)
    return np.where(repeats, settled + (seconds - settled) % MINUTE_S, seconds)


@cache
def reader() -> PoseReader:
    """This process's pose reader."""
    return PoseReader(ModelSettings())


def infer(frames: NDArray[np.float32], grid: Grid) -> list[Observation]:
    """Frames at 1 Hz through ingest and the model."""
    mat = MatSettings(size=grid.size, seen_from="above")
    times = START + np.arange(len(frames))
    chunks = (
        (frames[at : at + CHUNK], times[at : at + CHUNK]) for at in range(0, len(frames), CHUNK)
    )
    return [
        Observation(frame.reading, pose)
        for batch in frames_of_recording(chunks, mat)
        for frame, pose in zip(batch, reader().read(batch), strict=True)
    ]


def true_poses(clip: Clip) -> Iterator[Pose]:
    """What a perfect model would read."""
    scores = np.choose(clip.visibility, [1.0, 0.5, 0.5, 0.0])[..., None]
    keypoints = np.concatenate([clip.joints[..., :2], scores], -1, dtype=np.float32)
    for row, posture in enumerate(clip.posture):
        pose = Pose(POSTURES[posture], 1.0, keypoints[row], movement=MOVEMENTS[clip.movement[row]])
        if (clip.visibility[row] != Visibility.MISSING).any():
            pose.heights_mm, pose.roll_deg = clip.joints[row, :, 2], float(clip.roll_deg[row])
            pose.bed_head_deg = float(clip.bed_head_deg[row])
        yield pose


class Run(NamedTuple):
    """What the rules made of one day."""

    turns: list[Episode]
    alerts: list[Alert]
    exits_at: list[float]


def run_rules(seen: Sequence[Observation], sources: NDArray[np.int64], plan: Plan) -> Run:
    """`sources` holds an index into `seen` for each second, or -1 where the mat sent nothing."""
    course = Course(CARE, START, plan=plan)
    # A `bed_exit` alert stands until a person resolves it, and would hide every later exit.
    exits, exits_at = ExitWatch(CARE.exit_after.total_seconds(), in_bed=False), []
    batch, after_gap = [], True
    for second, source in enumerate(sources.tolist()):
        if source >= 0:
            reading, pose = seen[source].reading, seen[source].pose
            reading = replace(reading, seq=second, time=START + second, after_gap=after_gap)
            batch.append(Observation(reading, pose))
            if exits.see(pose, 1.0):
                exits_at.append(reading.time)
        after_gap = source < 0
        if len(batch) == CHUNK:
            course.observe(batch)
            batch = []
    course.observe(batch)
    return Run([episode for episode in course.episodes if episode.turn], course.alerts, exits_at)


def same_turn(one: Episode, other: Episode) -> bool:
    """Whether two runs saw the same turn."""
    same_surface = SURFACE_OF[one.posture] is SURFACE_OF[other.posture]
    return same_surface and abs(one.start - other.start) <= SAME_TIME_S


def overlap(one: Alert, other: Alert) -> bool:
    """Whether two alerts of one kind, and about one surface, stood at about the same time."""
    first_end = min(alert.resolved_at or np.inf for alert in (one, other))
    in_time = max(one.raised_at, other.raised_at) <= first_end + SAME_TIME_S
    return one.kind is other.kind and one.surface is other.surface and in_time


def compare(model: Run, truth: Run, fall_risk: bool) -> Iterator[tuple[str, float | None]]:
    """Each thing to count, with its time if it is a failure."""
    for turn in truth.turns:
        yield "turns", None
        if not any(same_turn(turn, other) for other in model.turns):
            yield "turns not credited", turn.start
    for turn in model.turns:
        if not any(same_turn(turn, other) for other in truth.turns):
            yield "turns credited falsely or late", turn.start
    for alert in truth.alerts:
        if alert.kind is AlertKind.PROLONGED_POSTURE:
            yield "overdue episodes", None
            raised = [other.raised_at for other in model.alerts if overlap(alert, other)]
            if min(raised, default=np.inf) > alert.raised_at + SAME_TIME_S:
                yield "overdue episodes missed", alert.raised_at
    for alert in model.alerts:
        if not any(overlap(alert, other) for other in truth.alerts):
            yield f"false {alert.kind}", alert.raised_at
    if fall_risk:
        yield from compare_exits(model.exits_at, truth.exits_at)


def compare_exits(model: list[float], truth: list[float]) -> Iterator[tuple[str, float | None]]:
    """As `compare`, for bed exits."""
    yield from (("bed exits", None) for _ in truth)
    for name, ours, theirs in (
        ("bed exits missed", truth, model),
        ("false bed_exit", model, truth),
    ):
        yield from ((name, at) for at in ours if all(abs(at - t) > SAME_EXIT_S for t in theirs))


def patient_day(day: int, severity: float, seed: int) -> Result:
    """One patient on one mat for a day. Half are at risk of falling; a fifth have a banned side."""
    rng = np.random.default_rng([seed, day, 1])
    grid = (GRID_32X64, GRID_27X64)[day % 2]
    bed = SimulatedBed(day_script(rng), [seed, day], grid, severity)
    seconds, sources = np.unique(source_seconds(bed), return_inverse=True)
    clip = bed.at(seconds)
    garbage = rng.random(len(seconds)) < GARBAGE_SHARE
    clip.frames[garbage] = rng.uniform(0, 4 * clip.frames.max(), (garbage.sum(), *grid.shape))
    for lost_at in rng.integers(DAY_S, size=OUTAGES_A_DAY):
        sources[lost_at : lost_at + rng.integers(20, 600)] = -1

    seen = infer(clip.frames, grid)
    true = [
        Observation(each.reading, pose) for each, pose in zip(seen, true_poses(clip), strict=True)
    ]
    plan = Plan(forbidden=(Posture.LEFT,) if day % 5 == 0 else ())
    runs = run_rules(seen, sources, plan), run_rules(true, sources, plan)
    result = Result(Counter(frames=len(seen)), [])
    for name, at in compare(*runs, fall_risk=day % 4 < 2):
        result.counts[name] += 1
        if at is not None:
            row = sources[min(int(at - START) + 30, DAY_S - 1)]
            was, read = true[row].pose, seen[row].pose
            result.notes.append(
                f"day {day}, {at - START:.0f} s: {name}; 30 s later the patient was "
                f"{was.posture} (roll {was.roll_deg or 0:.0f}), read as {read.posture}"
            )
    return result


def looped_hour(recording: Recording) -> Result:
    """One whole file, bad first frames included, over and over with every frame inferred."""
    course = Course(CARE, START)
    seen = infer(recording.frames[np.arange(HOUR_S) % len(recording.frames)], recording.grid)
    for at in range(0, HOUR_S, CHUNK):
        course.observe(seen[at : at + CHUNK])
    postures = [each.posture for each in course.episodes if each.posture in SURFACE_OF]
    changes = sum(before is not after for before, after in pairwise(postures))
    wrong = set(postures) != {recording.posture}
    counts = Counter({"recordings": 1, "false turns": changes, "in a wrong posture": int(wrong)})
    return Result(counts, [f"{recording.name}: {', '.join(postures)}"] if wrong else [])


def report(title: str, results: Iterator[Result], verbose: bool) -> Counter[str]:
    """Print the totals."""
    totals: Counter[str] = Counter()
    for result in results:
        totals.update(result.counts)
        if verbose and result.notes:
            print(*result.notes, sep="\n", flush=True)
    print(title, *(f"  {name}: {count}" for name, count in sorted(totals.items())), sep="\n")
    return totals


def main() -> None:
    """Run both parts on all cores."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=100)
    parser.add_argument("--severity", type=float, default=1.0, help="0 for sound mats")
    parser.add_argument("--seed", type=int, default=21)
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--verbose", action="store_true", help="print a line on each failure")
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    started = time.monotonic()
    with ProcessPoolExecutor(options.workers, get_context("spawn")) as pool:
        if options.days:
            one_day = partial(patient_day, severity=options.severity, seed=options.seed)
            days = pool.map(one_day, range(options.days))
            totals = report(f"{options.days} simulated patient-days", days, options.verbose)
            false = sum(count for name, count in totals.items() if name.startswith("false"))
            print(f"  turns credited: {1 - totals['turns not credited'] / totals['turns']:.2%}")
            print(f"  false alerts a patient-day: {false / options.days:.2f}")
        if data := os.environ.get("SMARTBED_DATA"):
            real = [
                *load_dataset(Path(data), "pmat-i", "test"),
                *load_dataset(Path(data), "pmat-ii", "test"),
            ]
            report(
                "The test people, looped for an hour", pool.map(looped_hour, real), options.verbose
            )
        else:
            print("The real recordings were left out: SMARTBED_DATA is not set")
    print(f"{time.monotonic() - started:.0f} s")


if __name__ == "__main__":
    main()
