"""The long fault run: every fault, in a random order and at random moments, on both databases.

    python -m benchmarks.faults --rounds 3

Filling a disk needs root, and stepping the clock needs libfaketime.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from tests.support.faults import FAULTS, FAULTS_OF, FaultRun


def main(rounds: int = 3, seed: int = 0) -> None:
    """It stops with the service's log at the first thing that is lost, doubled or reset."""
    for database, own_faults in FAULTS_OF.items():
        with TemporaryDirectory() as folder, FaultRun(Path(folder), database, seed) as run:
            faults = [*FAULTS, *own_faults] * rounds
            run.random.shuffle(faults)
            for fault in faults:
                print(f"{database}: {fault}: all well after {run.survive(fault):.0f} s", flush=True)


if __name__ == "__main__":
    typer.run(main)
