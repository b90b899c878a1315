"""An adaptation from start to end. Nothing is written unless the result is better."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Table

from smartbed_core.errors import ModelError
from smartbed_ingest.recordings import ReadOptions
from smartbed_models.contract import SHIPPED_FLOAT, SHIPPED_INT8
from smartbed_training.adapting.positions import Position, read_positions, split
from smartbed_training.adapting.tuning import tuned
from smartbed_training.adapting.verdict import Marks, check_orientation, marks_of, objection
from smartbed_training.export import export_float
from smartbed_training.networks.polish import PolishNetU
from smartbed_training.train import export_both
from smartbed_training.weights import load_network


def adapt(
    recordings: Path, options: ReadOptions, start: Path, out: Path, steps: int, console: Console
) -> tuple[Path, Path]:
    """Tune `start` on the recordings, and write its float and int8 files to the folder `out`."""
    _check_free(out)
    network = load_network(start)
    if not isinstance(network.polish, PolishNetU):
        raise ModelError(f"{start} has no PolishNetU, which is the part that is tuned")
    positions = read_positions(recordings, options, console.print)
    tuning, held_out = split(positions)
    console.print(f"Positions to tune on: {_counted(tuning)}. Held out: {_counted(held_out)}.")

    with tempfile.TemporaryDirectory() as folder:
        if start.suffix != ".onnx":
            start = Path(folder, "start.onnx")
            export_float(network, start)
        check_orientation(start, positions)
        files = export_both(tuned(network, tuning, steps), Path(folder))
        before, after = marks_of(start, held_out), marks_of(files[0], held_out)
        console.print(_compared(before, after))
        if reason := objection(before, after):
            raise ModelError(
                f"the adapted model was not kept: {reason}. Keep the one that you have"
            )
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


def _compared(before: Marks, after: Marks) -> Table:
    def cells(marks: Marks) -> dict[str, str]:
        recall = marks.simulated_recall
        return {
            "Held out: posture right": f"{marks.accuracy:.1%}",
            "Held out: confidence in the right posture": f"{marks.confidence:.1%}",
            **{f"Simulated: {posture} right": f"{recall[posture]:.1%}" for posture in recall},
            "Simulated: joint error": f"{marks.simulated_joint_error_mm:.0f} mm",
        }

    table = Table("", "Before", "After")
    for (name, first), second in zip(cells(before).items(), cells(after).values(), strict=True):
        table.add_row(name, first, second)
    return table
