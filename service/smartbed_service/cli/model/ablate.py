"""`smartbed model ablate`: run one of the papers' comparisons again."""

from typing import Annotated, Literal

import typer

from smartbed_service.cli.model.training_extra import require_training_extra


def ablate(
    table: Annotated[
        Literal["openpose", "cpn", "colours", "views"], typer.Argument(help="Which comparison.")
    ],
    steps: Annotated[int, typer.Option(min=1, help="Training steps for each network.")] = 300,
    batch: Annotated[int, typer.Option(min=2, help="Frames in each step.")] = 32,
    frames: Annotated[int, typer.Option(min=16, help="How many beds to simulate.")] = 10_000,
    seed: Annotated[int, typer.Option(min=0, help="For the bodies and the weights.")] = 0,
) -> None:
    """Train small networks on simulated bodies, and print a table of their errors in Markdown."""
    require_training_extra()
    from smartbed_training.ablations.tables import TABLES, markdown, new_study

    for line in markdown(TABLES[table](new_study(frames, steps, batch, seed))):
        typer.echo(line)
