"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from smartbed_core.errors import SettingsError
from smartbed_core.settings import Settings, SettingsFile
from smartbed_core.settings.loading import USUAL_FILE

DEFAULT_CONFIG = USUAL_FILE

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


def service_settings(config: Path) -> Settings:
    """Those of the service that runs from this file or folder, with what admins have added."""
    settings = SettingsFile(config).current
    if not (config.exists() or settings.data_dir.exists()):
        raise SettingsError(f"there is no {config}, and smartbed has not run in this folder")
    return settings
