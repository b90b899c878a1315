"""An adaptation from start to end. Nothing is written unless the result is better."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Table

from smartbed_core.errors import ModelError
from smartbed_core.pose import LYING
from smartbed_ingest.recordings import ReadOptions
from smartbed_models.contract import SHIPPED_FLOAT, SHIPPED_INT8
from smartbed_training.adapting.people import Position, Split, split
from smartbed_training.adapting.positions import read_positions
from smartbed_training.adapting.tuning import tuned
from smartbed_training.adapting.verdict import Marks, check_orientation, marks_of, objection
from smartbed_training.export import export_float
from smartbed_training.networks.pose_network import PoseNetwork
from smartbed_training.train import export_both
from smartbed_training.weights import load_network


def adapt(
    recordings: Path, options: ReadOptions, start: Path, out: Path, steps: int, console: Console
) -> tuple[Path, Path]:
    """Tune `start` on the recordings, and write its float and int8 files to the folder `out`."""
    _check_free(out)
    network = load_network(start)
    positions = read_positions(recordings, options, console.print)
    parts = split(positions)
    console.print(_described(parts))

    with tempfile.TemporaryDirectory() as folder:
        if start.suffix != ".onnx":
            start = Path(folder, "start.onnx")
            export_float(network, start)
        check_orientation(start, positions)
        before = marks_of(start, parts.held_out)

        def attempt(learnt: Sequence[Position]) -> tuple[PoseNetwork, Marks]:
            result, path = tuned(network, learnt, steps), Path(folder, "attempt.onnx")
            export_float(result, path)
            return result, marks_of(path, parts.held_out)

        kept, after = attempt(parts.tuning)
        console.print(_compared(before, after), *_cautions(parts, before, after), sep="\n")
        if reason := objection(before, after):
            raise ModelError(
                f"the adapted model was not kept: {reason}. Keep the one that you have"
            )
        if parts.people:
            on_everyone, marks = attempt(positions)
            if not objection(before, marks):
                kept = on_everyone
                console.print("It was then tuned afresh on everyone. The figures are from before.")
        files = export_both(kept, Path(folder))
        out.mkdir(parents=True, exist_ok=True)
        float_file, int8_file = (Path(shutil.copy(file, out)) for file in files)
    return float_file, int8_file


def _check_free(out: Path) -> None:
    """A model there may be the one in service, and a bad folder should not cost a whole run."""
    for name in (SHIPPED_FLOAT.name, SHIPPED_INT8.name):
        if (out / name).exists():
            raise ModelError(f"{out / name} exists already; choose another folder")
    nearest = next(each for each in (out, *out.absolute().parents) if each.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise ModelError(f"cannot write to {out}: {error.strerror}") from error


def _counted(positions: Sequence[Position]) -> str:
    counts = Counter(position[0].posture for position in positions)
    return ", ".join(f"{count} {posture}" for posture, count in counts.items())


def _described(parts: Split) -> str:
    names = " and ".join(each or "the top folder" for each in parts.people)
    held_out = f"Held out, all of {names}" if names else "Held out"
    return (
        f"Positions to tune on: {_counted(parts.tuning)}. {held_out}: {_counted(parts.held_out)}."
    )


def _cautions(parts: Split, before: Marks, after: Marks) -> list[str]:
    """What the held-out figure does not show."""
    notes = []
    if not parts.people:
        notes.append(
            "The held-out positions are of someone who was also tuned on, so other people will "
            "probably do worse. To measure that, put each person's recordings in their own folder."
        )
    if before.accuracy < after.accuracy and after.interval[0] <= before.accuracy:
        notes.append("The gain is within the interval: too little was held out to prove it.")
    if missing := LYING - {position[0].posture for position in parts.held_out}:
        notes.append(f"Nothing was measured on your mat for: {', '.join(sorted(missing))}.")
    return notes


def _compared(before: Marks, after: Marks) -> Table:
    def cells(marks: Marks) -> dict[str, str]:
        recall = marks.simulated_recall
        return {
            "Held out: posture right": f"{marks.accuracy:.1%}",
            "Held out: its 95% interval": "{:.0%} to {:.0%}".format(*marks.interval),
            "Held out: confidence in the right posture": f"{marks.confidence:.1%}",
            **{f"Simulated: {posture} right": f"{recall[posture]:.1%}" for posture in recall},
            "Simulated: joint error": f"{marks.simulated_joint_error_mm:.0f} mm",
        }

    table = Table("", "Before", "After")
    for (name, first), second in zip(cells(before).items(), cells(after).values(), strict=True):
        table.add_row(name, first, second)
    return table
