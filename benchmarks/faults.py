"""The long fault run: every fault, in a random order and at random moments, on both databases.

    python -m benchmarks.faults

Filling a disk needs root, and stepping the clock needs libfaketime.
"""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from tests.support.faults import FAULTS, FAULTS_OF, FaultRun

EXIT_WITHIN_S = 5.0


def main(rounds: int = 1, seed: int = 0, only: str = "") -> None:
    """It stops with the service's log at the first thing that is lost, doubled or reset.

    `--only` keeps the faults whose names match a regular expression.
    """
    delays_s = []
    for database, own_faults in FAULTS_OF.items():
        faults = [fault for fault in (*FAULTS, *own_faults) if re.search(only, fault)] * rounds
        if not faults:
            continue
        with TemporaryDirectory() as folder, FaultRun(Path(folder), database, seed) as run:
            run.random.shuffle(faults)
            for fault in faults:
                print(f"{database}: {fault}: ", end="", flush=True)
                print(f"all well after {run.survive(fault):.0f} s")
            delays_s += run.exit_delays_s
    if delays_s:
        print(
            f"{len(delays_s)} bed exits with the database away reached the webhook in "
            f"{min(delays_s):.1f} to {max(delays_s):.1f} s"
        )
        raise typer.Exit(int(max(delays_s) > EXIT_WITHIN_S))


if __name__ == "__main__":
    typer.run(main)
