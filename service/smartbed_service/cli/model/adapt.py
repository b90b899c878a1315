"""`smartbed model adapt`: tune the model to a mat of your own."""

from pathlib import Path
from typing import Annotated

import typer

from smartbed_service.cli.model.training_extra import require_training_extra
from smartbed_service.cli.option_groups import with_option_groups
from smartbed_service.cli.recording_options import FileOptions


@with_option_groups
def adapt(
    recordings: Annotated[
        Path, typer.Argument(help="A folder or zip of recordings, named like p1/left-2.csv.")
    ],
    out: Annotated[Path, typer.Option(help="The folder for the adapted model.")],
    reading: FileOptions,
    model: Annotated[
        Path | None, typer.Option(help="A float ONNX or .pt file, in place of the shipped one.")
    ] = None,
    steps: Annotated[int, typer.Option(min=1, help="How long to tune.")] = 400,
) -> None:
    """Tune the model on postures recorded on your mat, and keep it only if it does better."""
    require_training_extra()
    from rich.console import Console

    from smartbed_models.contract import SHIPPED_FLOAT
    from smartbed_training.adapting import adapt as adapting

    console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
    for_gpu, for_cpu = adapting.adapt(
        recordings, reading.for_reading(), model or SHIPPED_FLOAT, out, steps, console
    )
    console.print(f"Kept. Set `path` under [model] to {for_cpu}, or on a GPU to {for_gpu}")
