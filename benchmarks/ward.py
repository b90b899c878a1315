"""Whether the care rules keep their six promises on a simulated ward.

    python -m benchmarks.ward --days 2000
    python -m benchmarks.ward --seed 100123 --days 1    # one seed again

Each seed is two days of three patients in four beds. It prints the story of each broken promise,
and exits with 1 if there is one.
"""

import gc
import math
import sys
import time

from benchmarks.tally import Result, day_options, tally
from tests.ward.oracle.terms import MOST_NEEDLESS_A_DAY
from tests.ward.simulation import simulate
from tests.ward.world import make_world

_TWIN_EVERY = 4
"""Every so many seeds also run the twin ward, which doubles their time."""


def run_seed(seed: int) -> Result:
    """One seed's counts, with the stories of its needless alerts."""
    gc.set_threshold(100_000)  # A seed holds all its frames, and collecting took a tenth of it.
    began = time.process_time()
    counts, broken, needless = simulate(seed, twin=seed % _TWIN_EVERY == 0)
    for story in broken:
        print(story, flush=True)
    counts["broken promises"] = len(broken)
    counts["CPU ms"] = math.ceil(1000 * (time.process_time() - began))
    return Result(counts, needless)


def main() -> int:
    """Run seeds from `--seed` on, until they come to `--days` patient-days."""
    options = day_options(__doc__, days=2000)
    seeds, days = [], 0.0
    while days < options.days:
        seeds.append(options.seed + len(seeds))
        days += make_world(seeds[-1]).patient_days
    totals = tally(f"seeds {seeds[0]} to {seeds[-1]}", run_seed, seeds, options)
    needless = totals["alerts: needless"] / days
    print(f"{days:.0f} patient-days, with {needless:.3f} needless alerts in each")
    return int(totals["broken promises"] > 0 or needless > MOST_NEEDLESS_A_DAY)


if __name__ == "__main__":
    sys.exit(main())
