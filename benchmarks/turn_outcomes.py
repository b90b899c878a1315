"""Loaded hours, turns' verdicts and slides, through the filter, the model and the care rules.

SMARTBED_DATA=/path/to/recordings python -m benchmarks.turn_outcomes

The truth is worked out here from the simulator's own pressures, with none of the rules' code.
"""

import dataclasses
import os
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import groupby, pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.patient_days import HOUR_S, MINUTE_S, SAME_TIME_S, played
from benchmarks.simulated_day import DAY_S, START, Script, day_script, infer, simulated_day
from benchmarks.tally import Result, day_options, tally
from smartbed_core.mat import GRID_27X64, GRID_32X64
from smartbed_core.messages import Observation
from smartbed_core.pose import POSTURES, Posture
from smartbed_core.sites import SITE_INDEX, Site, SiteState
from smartbed_service.care.records import SURFACE_OF, Plan, ShearKind, Surface, Verdict
from smartbed_simulator.bed import SimulatedBed
from smartbed_simulator.render import Visibility
from smartbed_simulator.script import Step
from smartbed_simulator.site_truth import LOADED_FROM_MMHG
from smartbed_training.datasets import Clip as Recording
from smartbed_training.datasets import load_dataset

RELIEF_S = 15 * MINUTE_S
SITES = {"sacrum": [Site.SACRUM], "heels": [Site.LEFT_HEEL, Site.RIGHT_HEEL]}
_SURFACES = np.array([SURFACE_OF.get(posture, "") for posture in POSTURES])


def tilted_script(rng: np.random.Generator) -> list[Step]:
    """Half of the sides are tilts of 16 to 45 degrees, so many leave the sacrum loaded."""
    return [
        dataclasses.replace(step, tilt_deg=rng.uniform(16, 45), variant=None)
        if step.posture in (Posture.LEFT, Posture.RIGHT) and rng.random() < 0.5
        else step
        for step in day_script(rng)
    ]


def lasting_runs(values: NDArray[np.generic]) -> list[tuple[object, int, int]]:
    """Each value with its first second and its end. One of under a minute changes nothing."""
    starts: list[tuple[object, int]] = []
    second = 0
    for value, run in groupby(values.tolist()):
        length_s = len(list(run))
        if length_s >= MINUTE_S and (not starts or starts[-1][0] != value):
            starts.append((value, second))
        second += length_s
    return [(v, start, end) for (v, start), (_, end) in pairwise([*starts, (None, second)])]


def true_turns(
    postures: NDArray[np.int64], is_loaded: NDArray[np.bool]
) -> Iterator[tuple[object, int, bool]]:
    """Each turn's surface and second, and whether it worked, from each second's truth."""
    for (before, _, _), (surface, start, end) in pairwise(lasting_runs(_SURFACES[postures])):
        if before and surface and start < len(postures) - 2 * RELIEF_S:
            blocked = is_loaded[start:end] & (surface != Surface.BACK)
            free_s = [last - first for on, first, last in lasting_runs(blocked) if not on]
            yield surface, start, max(free_s, default=0) >= RELIEF_S


def patient_day(
    day: int, severity: float, seed: int, script: Script = day_script, length_s: int = DAY_S
) -> Result:
    """One patient on one mat."""
    clip, sources = simulated_day(day, severity, seed, MINUTE_S, script, length_s)
    course = played(infer(clip.frames, clip.grid), sources, Plan())
    is_loaded = (clip.sites[..., 2] >= LOADED_FROM_MMHG)[sources]
    is_felt = (clip.site_visibility == Visibility.LOADED)[sources]
    result, periods = Result(Counter(), []), course.site_periods()
    for name, sites in SITES.items():
        seconds: Counter[SiteState] = Counter()
        for period in periods:
            if period.site in sites:
                seconds[period.state] += round((period.end or 0) - period.start)
        columns = [SITE_INDEX[site] for site in sites]
        felt_s, true_s = int(is_felt[:, columns].sum()), int(is_loaded[:, columns].sum())
        given_s, doubt_s = seconds[SiteState.LOADED], seconds[SiteState.UNSEEN]
        is_near = abs(given_s - felt_s) <= 0.1 * felt_s
        result.counts.update(
            {
                f"{name}: seconds truly loaded": true_s,
                f"{name}: seconds truly loaded on the mat": felt_s,
                f"{name}: seconds given as loaded": given_s,
                f"{name}: seconds given as unseen": doubt_s,
                f"{name}: seconds of error on the mat": abs(given_s - felt_s),
                f"{name}: days within 10% of the load on the mat": is_near,
                f"{name}: days within 10% of all load": abs(given_s - true_s) <= 0.1 * true_s,
                f"{name}: days within 10% of all load, or with the rest unseen": (
                    given_s <= 1.1 * true_s and given_s + doubt_s >= 0.9 * true_s
                ),
            }
        )
        if not is_near:
            hours = f"{given_s / HOUR_S:.1f} h, unseen {doubt_s / HOUR_S:.1f} h"
            result.notes.append(f"day {day}: {name} {hours}, truly {felt_s / HOUR_S:.1f} h")
    turns, sacrum = course.folded().turns, is_loaded[:, SITE_INDEX[Site.SACRUM]]
    for surface, second, worked in true_turns(clip.posture[sources], sacrum):
        same = (t for t in turns if SURFACE_OF[t.posture] == surface)
        turn = next((t for t in same if abs(t.start - START - second) <= SAME_TIME_S), None)
        verdict = turn.verdict if turn else "no turn"
        # A tilt that is taken for no turn is not taken to have worked, and its clock runs on.
        is_right = verdict is not Verdict.UNSEEN and (verdict is Verdict.WORKED) == worked
        name = f"turns that {'worked' if worked else 'failed'}, called {verdict}"
        result.counts.update({name: 1, "turns": 1, "turns judged rightly": is_right})
        if not is_right:
            row = sources[second + MINUTE_S]
            mmhg = clip.sites[row, SITE_INDEX[Site.SACRUM], 2]
            truth = f"roll {clip.roll_deg[row]:.0f}, sacrum {mmhg:.0f} mmHg"
            result.notes.append(f"day {day}, {second} s: {name}; {truth}")
    return result


def shear_found(
    seen: list[Observation], sources: NDArray[np.int64], head_deg: float
) -> set[ShearKind]:
    """What is found under a plan that asks for exactly the bed head's true angle."""
    course = played(seen, sources, Plan(head_least_deg=head_deg, head_most_deg=head_deg))
    return {period.kind for period in course.folded().shear} - {ShearKind.BED_HEAD}


def sliding_hour(number: int, severity: float, seed: int, every_s: int = 1) -> Result:
    """The head is raised for a restless hour, in which every other patient slides 20 cm."""
    rng = np.random.default_rng([seed, number, 4])
    slide_mm, grid = 200 * (number % 2), (GRID_32X64, GRID_27X64)[number // 2 % 2]
    posture = (Posture.SUPINE, Posture.SUPINE, Posture.LEFT, Posture.RIGHT)[rng.integers(4)]
    head_deg = rng.uniform(20, 45 if posture is Posture.SUPINE else 30)
    step = Step(HOUR_S, posture, bed_head_deg=head_deg, fidgets_per_hour=4, slide_mm=slide_mm)
    bed = SimulatedBed([Step(5 * MINUTE_S, posture), step], [seed, number, 5], grid, severity)
    seconds = np.arange(5 * MINUTE_S + HOUR_S)
    seen = infer(bed.at(seconds[::every_s]).frames, grid)
    found = shear_found(seen, seconds // every_s, head_deg)
    name = f"slid {slide_mm} mm, {'found' if ShearKind.SLID in found else 'none found'}"
    is_wrong = (ShearKind.SLID in found) != bool(slide_mm)
    more = [f"falsely {kind}" for kind in found - {ShearKind.SLID}]
    more += ["on the back"] * (posture is Posture.SUPINE)
    return Result(Counter([name, *more]), [f"hour {number}: {name}; {posture}"] * is_wrong)


def lowered_head(number: int, severity: float, seed: int) -> Result:
    """The plan asks for at least 30 degrees, and the head is at 0, 10 or 30."""
    head_deg, grid = (0, 10, 30)[number % 3], (GRID_32X64, GRID_27X64)[number % 2]
    step = Step(13 * MINUTE_S, Posture.SUPINE, bed_head_deg=head_deg)
    frames = SimulatedBed([step], [seed, number, 6], grid, severity).at(np.arange(20)).frames
    found = shear_found(infer(frames, grid), np.arange(13 * MINUTE_S) % len(frames), 30)
    return Result(Counter({f"too low at {head_deg} degrees": ShearKind.HEAD_TOO_LOW in found}), [])


def still_recording(recording: Recording) -> Result:
    """One whole file, bad first frames included, looped for 13 minutes."""
    rows = np.arange(13 * MINUTE_S)
    seen = infer(recording.frames[rows % len(recording.frames)], recording.grid)
    false = [f"falsely {kind}" for kind in shear_found(seen, rows, recording.bed_head_deg or 0)]
    return Result(Counter(["recordings", *false]), [f"{recording.name}: {f}" for f in false])


def main() -> None:
    """Run each part."""
    options = day_options(__doc__, days=40)
    common = {"severity": options.severity, "seed": options.seed}
    if days := options.days:
        for name, script in (("usual", day_script), ("with many shallow tilts", tilted_script)):
            run = partial(patient_day, script=script, **common)
            totals = tally(f"{days} patient-days, {name}", run, range(days), options)
            print(f"  share judged rightly: {totals['turns judged rightly'] / totals['turns']:.1%}")
        tally(f"{2 * days} hours", partial(sliding_hour, **common), range(2 * days), options)
        tally(f"{4 * days} of each", partial(lowered_head, **common), range(12 * days), options)
    if data := os.environ.get("SMARTBED_DATA"):
        real = [c for split in ("train", "test") for c in load_dataset(Path(data), "pmat-i", split)]
        tally("Real people lying still", still_recording, real, options)
    else:
        print("The real recordings were left out: SMARTBED_DATA is not set")


if __name__ == "__main__":
    main()
