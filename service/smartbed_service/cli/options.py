"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_CONFIG = Path("smartbed.toml")

Config = Annotated[
    Path, typer.Option("--config", "-c", envvar="SMARTBED_CONFIG", help="The settings file.")
]
