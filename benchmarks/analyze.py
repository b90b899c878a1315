"""How long `smartbed analyze` takes on a night and on a folder, and in how much memory.

python -m benchmarks.analyze [--against FOLDER]

The night is PmatData's S9, another recording each hour, played forwards and backwards.
`--against` names another checkout, whose runs then take turns with this one's.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.checkouts import ROOT, environment_of
from tests.support.mats import pmat

RECORDINGS = 1, 2, 8, 3, 9, 4, 15, 6
RUNS = 3


def write_night(data: Path, path: Path, hours: int) -> None:
    """A text file at a frame a second."""
    with path.open("w") as file:
        for hour in range(hours):
            frames = pmat(data, f"experiment-i/S9/{RECORDINGS[hour % len(RECORDINGS)]}.txt")[3:]
            frames = np.concatenate([frames, frames[-2:0:-1]]).astype(int)
            lines = ["\t".join(map(str, frame.tolist())) + "\n" for frame in frames]
            file.writelines(lines[second % len(lines)] for second in range(3600))


def measure(checkout: Path, arguments: list[str]) -> tuple[float, float, float]:
    """Seconds on the clock and of CPU, and the megabytes of the largest process."""
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *arguments], env=environment_of(checkout), stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert not status, arguments
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    """Print the best of a few runs of each case."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path)
    checkouts = [ROOT, *filter(None, [parser.parse_args().against])]
    data = Path(os.environ["SMARTBED_DATA"])
    print(
        f"import smartbed, with Python's start: {measure(ROOT, ['-c', 'import smartbed'])[0]:.3f} s"
    )
    with tempfile.TemporaryDirectory() as scratch:
        hour, night = Path(scratch, "hour.txt"), Path(scratch, "night.txt")
        write_night(data, hour, 1)
        write_night(data, night, 12)
        cases = {
            "1 hour": [hour],
            "12 hours": [night],
            "12 hours, --json": [night, "--json"],
            "a folder of 170": [data / "pmatdata.zip/experiment-i"],
        }
        for case, given in cases.items():
            command = [
                "-m",
                "smartbed_service",
                "analyze",
                *map(str, given),
                "--seen-from",
                "below",
            ]
            runs = [[measure(checkout, command) for checkout in checkouts] for _ in range(RUNS)]
            for checkout, (wall_s, cpu_s, mb) in zip(checkouts, np.min(runs, axis=0), strict=True):
                print(f"{case:18}{checkout.name:12}{wall_s:6.2f} s, CPU {cpu_s:.2f} s, {mb:.0f} MB")


if __name__ == "__main__":
    main()
