"""Trains and measures the movement classifier: `python -m smartbed_training.movement --help`."""

import math
import time
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from numpy.typing import NDArray

from smartbed_core.pose import MOVEMENTS, Movement
from smartbed_core.settings.model import ModelSettings
from smartbed_models.movement import SHIPPED_MOVEMENT, MovementReader, SkeletonWindow
from smartbed_models.reader import PoseReader
from smartbed_training.datasets import Split, load_dataset
from smartbed_training.movement_classifier import train_classifier, windows_of
from smartbed_training.movement_sequences import (
    TESTING,
    TRAINING,
    Played,
    simulated_sequences,
)
from smartbed_training.playback import read_recording

app = typer.Typer(add_completion=False)
Data = Annotated[Path, typer.Option(envvar="SMARTBED_DATA", help="The folder with pmatdata.zip.")]

# Each rate, and its share of the patients. A fast mat gives many more windows for each.
_TRAINING_RATES_HZ = {0.5: 0.06, 1.0: 0.66, 2.0: 0.18, 10.0: 0.1}
_TEST_RATES_HZ = (1.0, 10.0)
_STILL = MOVEMENTS.index(Movement.STILL)


def still_recordings(
    reader: PoseReader, data: Path, split: Split, rate_hz: float
) -> Iterator[Played]:
    """Real people who were asked to lie still. They were recorded at 1 Hz, whatever the rate."""
    for clip in load_dataset(data, "pmat-i", split):
        frames, poses = read_recording(reader, clip.frames[clip.settled_from :], clip.grid, rate_hz)
        yield Played(frames, poses, np.full(len(poses), _STILL))


def training_sequences(
    reader: PoseReader, data: Path, patients: int, seed: int
) -> Iterator[Played]:
    """Simulated patients at several rates, and the real training people lying still."""
    simulated = (
        simulated_sequences(reader, round(share * patients), rate_hz, (TRAINING, seed))
        for rate_hz, share in _TRAINING_RATES_HZ.items()
    )
    real = (still_recordings(reader, data, "train", rate_hz) for rate_hz in _TEST_RATES_HZ)
    return chain(*simulated, *real)


def confusion(sequences: list[Played]) -> NDArray[np.int64]:
    """Counts by true and served movement. No movement, as on an empty bed, counts as still."""
    counts = np.zeros((len(MOVEMENTS), len(MOVEMENTS)), np.int64)
    for played in sequences:
        found = [MOVEMENTS.index(pose.movement or Movement.STILL) for pose in played.poses]
        np.add.at(counts, (played.movements, np.array(found)), 1)
    return counts


def f1_scores(counts: NDArray[np.int64]) -> NDArray[np.float64]:
    """Each movement's F1."""
    return np.asarray(2 * counts.diagonal() / (counts.sum(0) + counts.sum(1)).clip(1))


def _cost_us(played: Played, beds: int = 128) -> float:
    """CPU time for each frame of many restless beds."""
    reader, windows = MovementReader(), [SkeletonWindow() for _ in range(beds)]
    started = time.process_time()
    for frame, pose in zip(played.frames, played.poses, strict=True):
        reader.read(windows, [frame] * beds, [pose] * beds)
    return 1e6 * (time.process_time() - started) / (beds * len(played.poses))


@app.command()
def train(
    data: Data,
    out: Path = SHIPPED_MOVEMENT,
    patients: int = 800,
    steps: int = 6000,
    seed: int = 0,
) -> None:
    """Train on the skeletons that the shipped pose model reads."""
    sequences = training_sequences(PoseReader(ModelSettings()), data, patients, seed)
    train_classifier(windows_of(sequences), out, steps, seed)


@app.command()
def evaluate(data: Data, patients: int = 200, seed: int = 0) -> None:
    """Measure the shipped classifier through the serving code, with fewer patients at 10 Hz."""
    reader = PoseReader(ModelSettings())
    for rate_hz in _TEST_RATES_HZ:
        count = math.ceil(patients / math.sqrt(rate_hz))
        sequences = list(simulated_sequences(reader, count, rate_hz, (TESTING, seed)))
        counts = confusion(sequences)
        scores = f1_scores(counts)
        typer.echo(f"{rate_hz:g} Hz, {counts.sum()} simulated frames: macro F1 {scores.mean():.3f}")
        for movement, score, row in zip(MOVEMENTS, scores, counts, strict=True):
            typer.echo(f"  {movement:14} F1 {score:.3f}  read as {row}")
        real = confusion(list(still_recordings(reader, data, "test", rate_hz)))[_STILL]
        typer.echo(f"  real test people: still in {real[_STILL] / real.sum():.2%} of {real.sum()}")
    typer.echo(f"{_cost_us(sequences[0]):.1f} microseconds of CPU time a frame, in batches of 128")


if __name__ == "__main__":
    app()
