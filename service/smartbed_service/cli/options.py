"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_CONFIG = Path("smartbed.toml")

Config = Annotated[
    Path, typer.Option("--config", "-c", envvar="SMARTBED_CONFIG", help="The settings file.")
]
OptionalConfig = Annotated[
    Path | None,
    typer.Option(
        "--config",
        "-c",
        help="The settings file. Unless set, SMARTBED_CONFIG, or smartbed.toml if there is one.",
    ),
]
