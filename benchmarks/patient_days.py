"""Whole days of simulated patients through the filter, the model and the care rules.

SMARTBED_DATA=/path/to/recordings python -m benchmarks.patient_days

Each day is run through the rules twice: on what the model read, and on the true poses. A still
stretch repeats a minute of its own inferred frames. Then each recording of the real test people
is looped for an hour, which must give no turn.
"""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from benchmarks.simulated_day import DAY_S, START, infer, simulated_day
from benchmarks.tally import Result, day_options, tally
from smartbed_core.messages import Observation
from smartbed_core.pose import Posture
from smartbed_core.settings.care import CareSettings
from smartbed_service.care.offline import Course
from smartbed_service.care.records import SURFACE_OF, Alert, AlertKind, Episode, Plan
from smartbed_simulator.true_poses import true_poses
from smartbed_training.datasets import Clip as Recording
from smartbed_training.datasets import load_dataset

HOUR_S, MINUTE_S = 3600, 60
SAME_TIME_S = 120.0
"""Two runs' turns or alerts are the same one if they are this close."""
OUTAGES_A_DAY = 2
CHUNK = 256
CARE = CareSettings()


class Run(NamedTuple):
    """What the rules made of one day."""

    turns: list[Episode]
    alerts: list[Alert]


def played(seen: Sequence[Observation], sources: NDArray[np.int64], plan: Plan) -> Course:
    """`sources` holds an index into `seen` for each second, or -1 where the mat sent nothing."""
    course = Course(CARE, START, plan=plan)
    batch, after_gap = [], True
    for second, source in enumerate(sources.tolist()):
        if source >= 0:
            reading, pose = seen[source].reading, seen[source].pose
            reading = replace(reading, seq=second, time=START + second, after_gap=after_gap)
            batch.append(Observation(reading, pose))
        after_gap = source < 0
        if len(batch) == CHUNK:
            course.observe(batch)
            batch = []
    course.observe(batch)
    return course


def run_rules(seen: Sequence[Observation], sources: NDArray[np.int64], plan: Plan) -> Run:
    """The turns and the alerts of those frames."""
    course = played(seen, sources, plan)
    return Run([episode for episode in course.episodes if episode.turn], course.alerts)


def same_turn(one: Episode, other: Episode) -> bool:
    """Whether two runs saw the same turn."""
    same_surface = SURFACE_OF[one.posture] is SURFACE_OF[other.posture]
    return same_surface and abs(one.start - other.start) <= SAME_TIME_S


def overlap(one: Alert, other: Alert) -> bool:
    """Whether two alerts of one kind, and about one surface, stood at about the same time."""
    first_end = min(alert.resolved_at or np.inf for alert in (one, other))
    in_time = max(one.raised_at, other.raised_at) <= first_end + SAME_TIME_S
    return one.kind is other.kind and one.surface is other.surface and in_time


def is_doubt(alert: Alert) -> bool:
    """Whether a site's alert claims no more than that the mat could not tell."""
    return "perhaps under load" in alert.detail and ": under load" not in alert.detail


def compare(model: Run, truth: Run) -> Iterator[tuple[str, float | None]]:
    """Each thing to count, with its time if it is a failure."""
    for turn in truth.turns:
        yield "turns", None
        if not any(same_turn(turn, other) for other in model.turns):
            yield "turns not credited", turn.start
    for turn in model.turns:
        if not any(same_turn(turn, other) for other in truth.turns):
            yield "turns credited falsely or late", turn.start
    for alert in truth.alerts:
        raised = [other.raised_at for other in model.alerts if overlap(alert, other)]
        if alert.kind is AlertKind.SITE_NOT_RELIEVED:
            name = "unrelieved sites" + " beyond the mat" * is_doubt(alert)
            yield name, None
            if not raised:
                yield f"{name} missed", alert.raised_at
        elif alert.kind is AlertKind.PROLONGED_POSTURE:
            yield "overdue episodes", None
            if min(raised, default=np.inf) > alert.raised_at + SAME_TIME_S:
                yield "overdue episodes missed", alert.raised_at
    for alert in model.alerts:
        if not any(overlap(alert, other) for other in truth.alerts):
            yield f"false {alert.kind}" + ", told as doubt" * is_doubt(alert), alert.raised_at


def patient_day(day: int, severity: float, seed: int) -> Result:
    """One patient on one mat for a day. A fifth of the patients have a forbidden side."""
    clip, sources = simulated_day(day, severity, seed, MINUTE_S)
    rng = np.random.default_rng([seed, day, 2])
    for lost_at in rng.integers(DAY_S, size=OUTAGES_A_DAY):
        sources[lost_at : lost_at + rng.integers(20, 600)] = -1

    seen = infer(clip.frames, clip.grid)
    readings = [each.reading for each in seen]
    if not severity:
        readings = [replace(each, faults=(), untrusted=None, unreadable=False) for each in readings]
    true = [Observation(*pair) for pair in zip(readings, true_poses(clip), strict=True)]
    plan = Plan(forbidden=(Posture.LEFT,) if day % 5 == 0 else ())
    runs = run_rules(seen, sources, plan), run_rules(true, sources, plan)
    result = Result(Counter(frames=len(seen)), [])
    for name, at in compare(*runs):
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


def main() -> None:
    """Run both parts."""
    options = day_options(__doc__, days=100)
    if options.days:
        run = partial(patient_day, severity=options.severity, seed=options.seed)
        totals = tally(f"{options.days} simulated patient-days", run, range(options.days), options)
        false = sum(count for name, count in totals.items() if name.startswith("false"))
        print(f"  turns credited: {1 - totals['turns not credited'] / totals['turns']:.2%}")
        print(f"  false alerts a patient-day: {false / options.days:.2f}")
    if data := os.environ.get("SMARTBED_DATA"):
        # Experiment II's files are single frames, and a loop of one is a frozen picture.
        real = load_dataset(Path(data), "pmat-i", "test")
        tally("The test people, looped for an hour", looped_hour, real, options)
    else:
        print("The real recordings were left out: SMARTBED_DATA is not set")


if __name__ == "__main__":
    main()
