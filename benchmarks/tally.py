"""Counting what goes right and wrong over many runs, on all cores."""

import argparse
import os
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import NamedTuple, TypeVar

_Job = TypeVar("_Job")


class Result(NamedTuple):
    """What one day or one recording came to, and a line on each thing that went wrong."""

    counts: Counter[str]
    notes: list[str]


def day_options(description: str | None, days: int) -> argparse.Namespace:
    """The command line of a benchmark of simulated days."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--days", type=int, default=days)
    parser.add_argument("--severity", type=float, default=1.0, help="0 for sound mats")
    parser.add_argument("--seed", type=int, default=21)
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--verbose", action="store_true", help="print a line on each failure")
    return parser.parse_args()


def tally(
    title: str, run: Callable[[_Job], Result], jobs: Iterable[_Job], options: argparse.Namespace
) -> Counter[str]:
    """Run the jobs, and print their totals."""
    os.environ["OMP_NUM_THREADS"] = "1"
    totals: Counter[str] = Counter()
    with ProcessPoolExecutor(options.workers, get_context("spawn")) as pool:
        for result in pool.map(run, jobs):
            totals.update(result.counts)
            if options.verbose and result.notes:
                print(*result.notes, sep="\n", flush=True)
    print(title, *(f"  {name}: {count}" for name, count in sorted(totals.items())), sep="\n")
    return totals
