"""The `smartbed` command."""

import os
import sys
from pkgutil import resolve_name
from typing import Annotated, Any

import typer

from smartbed_core.errors import SmartbedError

# A command's module is imported only when it is asked for, so that each starts quickly.
_COMMANDS = {
    "Try it": {
        "demo": "demo.command:demo",
        "analyze": "analyze:analyze",
        "data": "data:app",
    },
    "Run it": {
        "run": "stages:run",
        "ingest": "stages:ingest",
        "infer": "stages:infer",
        "care": "stages:care",
        "serve": "stages:serve",
    },
    "Connect a mat": {
        "probe": "probe:probe",
        "record": "record:record",
        "replay": "replay:replay",
        "simulate": "demo.simulate:simulate",
    },
    "Look after it": {
        "doctor": "doctor.command:doctor",
        "user": "user:app",
        "token": "token:app",
        "backup": "backup:backup",
        "restore": "backup:restore",
        "model": "model.commands:app",
    },
}


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"smartbed {version('smartbed')}")
        raise typer.Exit


def _smartbed(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """In-bed pose monitoring and turn alerts from a pressure mat."""


def build_app(wanted: str | None = None) -> typer.Typer:
    """The command line: only the wanted command if there is such a one, else all of them."""
    app = typer.Typer(
        callback=_smartbed,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    known = any(wanted in commands for commands in _COMMANDS.values())
    for panel, commands in _COMMANDS.items():
        for name, source in commands.items():
            if known and name != wanted:
                continue
            command: Any = resolve_name(f"smartbed_service.cli.{source}")
            if isinstance(command, typer.Typer):
                app.add_typer(command, name=name, rich_help_panel=panel)
            else:
                app.command(name, rich_help_panel=panel)(command)
    return app


def main() -> None:
    """Run the command line. An error that a user can act on is printed without a traceback."""
    # Our matrices are tiny, and BLAS's idle threads would spin on cores that the stages need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        build_app(next(iter(sys.argv[1:]), None))(prog_name="smartbed")
    except (SmartbedError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
