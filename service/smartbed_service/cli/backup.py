"""`smartbed backup` and `smartbed restore`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from smartbed_core.settings import SettingsFile
from smartbed_service.cli.options import DEFAULT_CONFIG, Config, service_settings


def backup(
    file: Annotated[Path, typer.Argument(help="The new file to write.")],
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Copy the database into one file, while the service runs."""
    from smartbed_service.store.connecting.database import database_url
    from smartbed_service.store.files.backup import back_up
    from smartbed_service.store.files.stored_secrets import key_file

    settings = service_settings(config)
    back_up(database_url(settings), file)
    typer.echo(f"Wrote {file} ({file.stat().st_size / 1e6:.1f} MB). It holds patients' records.")
    if settings.secret_key is None and (key := key_file(settings)).exists():
        typer.echo(f"Its receivers' secrets need {key}. Keep a copy of that apart from backups.")


def restore(
    file: Annotated[Path, typer.Argument(help="A file that `smartbed backup` wrote.")],
    config: Config = DEFAULT_CONFIG,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace a database that exists, and keep a copy.")
    ] = False,
) -> None:
    """Put a backup in the database's place, while the service is stopped."""
    from smartbed_service.store import open_store
    from smartbed_service.store.connecting.database import database_url
    from smartbed_service.store.files import backup
    from smartbed_service.store.messages import audience

    settings = SettingsFile(config).current
    kept = backup.restore(file, database_url(settings), replace=replace, keep_in=settings.data_dir)
    if kept:
        typer.echo(f"What was there is kept in {kept}")
    typer.echo(f"Restored {file}")
    with closing(open_store(settings)) as store, store.reading() as db:
        for name in audience.read(db).unreadable(settings):
            typer.echo(f"The receiver {name} will get no alerts: {audience.OTHER_KEY}.", err=True)
