"""What one frame costs in the pose reader: both networks, flip test, decoding and movement.

python -m benchmarks.inference [--provider cuda]
"""

import argparse
import time

from smartbed_core.mat import GRID_32X64
from smartbed_core.messages import Frame, Reading
from smartbed_core.settings.model import ModelSettings
from smartbed_ingest.preparing import prepare_stills
from smartbed_models.reader import PoseReader
from smartbed_simulator.sampling import sample

BEDS = 128
ROUNDS = 15


def milliseconds_a_frame(settings: ModelSettings, frames: list[Frame], batch: int) -> float:
    """The median over the rounds: of processor time on the CPU, and of elapsed time on a GPU."""
    reader = PoseReader(settings)
    clock = time.process_time if settings.provider == "cpu" else time.perf_counter
    rounds = []
    for _ in range(ROUNDS):
        started = clock()
        for first in range(0, len(frames), batch):
            reader.read(frames[first : first + batch])
        rounds.append((clock() - started) / len(frames) * 1000)
    return sorted(rounds)[ROUNDS // 2]


def main() -> None:
    """Print a table in Markdown."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--provider", choices=["cpu", "cuda"], default="cpu")
    provider = parser.parse_args().provider

    raw = sample(BEDS, seed=0, severity=0).frames
    made = prepare_stills(raw, GRID_32X64)
    frames = [
        Frame(Reading(f"bed-{i}", 0, 0, GRID_32X64, made.values[i]), image, made.sharp[i])
        for i, image in enumerate(made.images)
    ]
    cases = {"inferred": ModelSettings(provider=provider, skip_unchanged=False)}
    if provider == "cpu":
        cases["inferred, float"] = ModelSettings(provider="cpu", skip_unchanged=False, int8=False)
    cases["skipped"] = ModelSettings(provider=provider)

    batches = (1, 8, 32, 128)
    print("| ms a frame, in a batch of |", " | ".join(map(str, batches)), "|")
    print("| --- " * (len(batches) + 1) + "|")
    for name, settings in cases.items():
        costs = (milliseconds_a_frame(settings, frames, batch) for batch in batches)
        print(f"| {name} |", " | ".join(f"{cost:.2f}" for cost in costs), "|")


if __name__ == "__main__":
    main()
