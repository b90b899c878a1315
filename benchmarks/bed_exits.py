"""Whether simulated patients who prop, bridge and sit deep are ever called gone.

    python -m benchmarks.bed_exits

Each day is one continuous recording with all of its movements, and with its rests cut short. It
goes through ingest, the shipped model and the care rules, for a patient at risk of falling.
"""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.stats import chi2

from benchmarks.simulated_day import START, infer, simulated_day
from benchmarks.tally import Result, day_options, tally
from smartbed_core.messages import Observation
from smartbed_core.pose import MOVEMENTS, POSTURES, Movement, Posture
from smartbed_core.settings.care import CareSettings
from smartbed_service.care.offline import Course
from smartbed_service.care.records import AlertKind, Plan

REST_S = 25
FRAMES_AT_ONCE = 8
LATE_S = 15
"""An alert belongs to an exit until this long after the patient is back."""


def exit_alerts(seen: Sequence[Observation]) -> list[int]:
    """The frames at which `bed_exit` was raised. It stands until resolved, so each ends a stay."""
    raised: list[int] = []
    course = None
    for at in range(0, len(seen), FRAMES_AT_ONCE):
        course = course or Course(CareSettings(), START + at, plan=Plan(fall_risk=True))
        course.observe(seen[at : at + FRAMES_AT_ONCE])
        if exits := [alert for alert in course.alerts if alert.kind is AlertKind.BED_EXIT]:
            raised.append(round(exits[0].raised_at - START))
            course = None
    return raised


def stretches(flags: NDArray[np.bool_]) -> list[range]:
    """The runs of True."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return [range(start, end) for start, end in edges.reshape(-1, 2)]


def one_day(day: int, severity: float, seed: int) -> Result:
    """Count the day's movements, its frames read as `empty`, and its exits."""
    clip, _ = simulated_day(day, severity, seed, REST_S)
    seen = infer(clip.frames, clip.grid)
    bearing = clip.patient_share >= 0.5
    reads_empty = np.array([each.pose.posture is Posture.EMPTY for each in seen])
    called_empty, vacant = bearing & reads_empty, clip.posture == POSTURES.index(Posture.EMPTY)
    out = np.isin(clip.posture, [POSTURES.index(Posture.EDGE), POSTURES.index(Posture.EMPTY)])
    away = stretches(out | (clip.movement == MOVEMENTS.index(Movement.LEAVING)))
    exits = [range(each.start, each.stop + LATE_S) for each in away]
    alerts = exit_alerts(seen)
    failures = {
        "of them read as empty": np.flatnonzero(called_empty).tolist(),
        "needless bed exits": [at for at in alerts if not any(at in each for each in exits)],
        # A day that begins out of bed has no exit to see.
        "exits missed": [
            each.start for each in exits if each.start and not set(alerts) & set(each)
        ],
    }
    counts = Counter({name: len(rows) for name, rows in failures.items()})
    counts["frames that bear half the patient's weight"] = int(bearing.sum())
    counts["frames of an empty bed"] = int(vacant.sum())
    counts["frames of an empty bed not read as empty"] = int((vacant & ~reads_empty).sum())
    counts["exits"] = sum(each.start > 0 for each in exits)
    counts["movements of the trunk in bed"] = len(
        stretches(clip.movement == MOVEMENTS.index(Movement.TURNING))
    )
    notes = [
        f"day {day}, frame {row}: {name}; {POSTURES[clip.posture[row]]} and "
        f"{MOVEMENTS[clip.movement[row]]}, with {clip.patient_share[row]:.0%} of the weight, read "
        f"as {seen[row].pose.posture} and {seen[row].pose.movement}"
        for name, rows in failures.items()
        for row in rows
    ]
    return Result(counts, notes)


def main() -> None:
    """Print the totals, and the rate of needless exits with its upper bound."""
    options = day_options(__doc__, days=300)
    run = partial(one_day, severity=options.severity, seed=options.seed)
    totals = tally(f"{options.days} simulated patient-days", run, range(options.days), options)
    needless = totals["needless bed exits"]
    most = chi2.ppf(0.95, 2 * needless + 2) / 2
    print(
        f"  needless exits a patient-day: {needless / options.days:.3f}, "
        f"and under {most / options.days:.3f} with 95% confidence"
    )


if __name__ == "__main__":
    main()
