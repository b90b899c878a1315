"""`smartbed model`: train, evaluate, export and describe the pose model."""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from smartbed_core.errors import ModelError
from smartbed_ingest.recordings import ReadOptions
from smartbed_service.cli.model.ablate import ablate
from smartbed_service.cli.model.adapt import adapt
from smartbed_service.cli.model.training_extra import require_training_extra
from smartbed_service.cli.option_groups import with_option_groups
from smartbed_service.cli.recording_options import FileOptions

if TYPE_CHECKING:
    from smartbed_training.datasets import Clip

app = typer.Typer(help="Train, evaluate and export the pose model.", no_args_is_help=True)

Data = Annotated[
    Path | None,
    typer.Option(envvar="SMARTBED_DATA", help="The folder of the public data sets."),
]
Frames = Annotated[Path | None, typer.Option(help="A recording of your own, or a folder of them.")]
Labels = Annotated[Path | None, typer.Option(help="COCO keypoints for its pictures.")]
ModelFile = Annotated[
    Path | None, typer.Option("--model", help="An ONNX file, in place of the shipped one.")
]


def _own_clips(frames: Path | None, labels: Path | None, options: ReadOptions) -> list["Clip"]:
    if frames is None and labels is None:
        return []
    if frames is None or labels is None:
        raise ModelError("frames of your own need both --frames and --labels")
    from smartbed_training.coco import labelled_clips

    return labelled_clips(frames, options, labels)


@app.command()
@with_option_groups
def train(
    reading: FileOptions,
    out: Annotated[Path, typer.Option(help="The run's folder. Name it again to resume.")],
    recipe: Annotated[Path | None, typer.Option(help="A TOML file, or `paper`.")] = None,
    phase: Annotated[
        list[str] | None, typer.Option(help="Train this phase, not the last. May be repeated.")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="In place of the recipe's.")] = None,
    data: Data = None,
    frames: Frames = None,
    labels: Labels = None,
) -> None:
    """Train the shipped model from nothing, or tune it on frames that you have labelled."""
    require_training_extra()
    from msgspec.structs import replace

    from smartbed_training.recipe import load_recipe
    from smartbed_training.train import Run

    own = _own_clips(frames, labels, reading.for_reading())
    chosen = load_recipe(recipe or Path("own-frames" if own else "shipped"))
    if seed is not None:
        chosen = replace(chosen, seed=seed)
    run = Run(chosen, out, data, own)
    trained = [run.train(each) for each in phase or list(chosen.phases)[-1:]]
    export(trained[-1], out)


@app.command()
def export(
    weights: Annotated[Path, typer.Argument(help="A phase's .pt file, or a float ONNX file.")],
    out: Annotated[Path, typer.Option(help="The folder to write to.")],
) -> None:
    """Write a network as a float and an int8 ONNX file."""
    require_training_extra()
    from smartbed_training.train import export_both
    from smartbed_training.weights import load_network

    for path in export_both(load_network(weights), out):
        typer.echo(f"Wrote {path}")


@app.command()
@with_option_groups
def evaluate(
    reading: FileOptions,
    model: ModelFile = None,
    data: Data = None,
    simulated: Annotated[int, typer.Option(min=0, help="How many simulated frames.")] = 4000,
    sheets: Annotated[Path | None, typer.Option(help="A folder for the worst frames.")] = None,
    frames: Frames = None,
    labels: Labels = None,
) -> None:
    """Measure a model through the serving code, on public, simulated and your own frames."""
    from rich.console import Console

    from smartbed_core.settings.model import ModelSettings
    from smartbed_models.reader import PoseReader
    from smartbed_training.evaluate import Report

    own = _own_clips(frames, labels, reading.for_reading())
    report = Report(PoseReader(ModelSettings(path=model)), Console(), sheets)
    if own:
        report.labelled("Your frames", own)
    if data:
        report.public_data(data)
    else:
        typer.echo("No --data was given, so the public recordings are left out.")
    if simulated:
        report.simulated(simulated)


@app.command()
@with_option_groups
def pictures(
    reading: FileOptions,
    recording: Annotated[
        Path, typer.Argument(help="A recording of your own, or a folder of them.")
    ],
    out: Annotated[Path, typer.Option(help="The folder to write to.")],
    every: Annotated[int, typer.Option(min=1, help="Write one frame in so many.")] = 10,
) -> None:
    """Write a recording's frames as pictures, to be labelled with COCO keypoints."""
    from smartbed_training.coco import write_pictures

    count = write_pictures(recording, reading.for_reading(), out, every)
    typer.echo(f"Wrote {count} pictures to {out}")


@app.command()
def info(
    model: ModelFile = None,
    preset: Annotated[str | None, typer.Option(help="Count a preset's parameters.")] = None,
) -> None:
    """Check a model and say what it is and where it would run."""
    if preset:
        _describe_preset(preset)
        return
    from smartbed_core.settings.model import ModelSettings
    from smartbed_models.estimator import Estimator

    estimator = Estimator(ModelSettings(path=model))
    content = estimator.path.read_bytes()
    facts = {
        "file": estimator.path,
        "size": f"{len(content) / 1e6:.1f} MB",
        "sha256": hashlib.sha256(content).hexdigest(),
        "runs on": estimator.provider,
    } | {key: estimator.notes[key] for key in ("preset", "parameters") if key in estimator.notes}
    for name, value in facts.items():
        typer.echo(f"{name:<12}{value}")


app.command()(adapt)
app.command()(ablate)


def _describe_preset(name: str) -> None:
    require_training_extra()
    from smartbed_training.networks.blocks import count_parameters
    from smartbed_training.networks.pose_network import PoseNetwork
    from smartbed_training.networks.presets import PRESETS

    network = PoseNetwork(name)
    parts = [(part, "") for part in (network.polish, network.estimator, network.heads)]
    if (with_cpn := f"{name}-cpn") in PRESETS:
        parts.append((PoseNetwork(with_cpn).estimator, f", in place of OpenPose in {with_cpn}"))
    for part, note in parts:
        if count := count_parameters(part):
            typer.echo(f"{type(part).__name__:<12}{count:>12,} parameters{note}")
