"""`smartbed data`: the public recordings."""

from pathlib import Path
from typing import Annotated

import typer

from smartbed_core.errors import RecordingError

app = typer.Typer(help="Get the public recordings behind our figures.", no_args_is_help=True)


@app.command()
def fetch(
    names: Annotated[
        list[str] | None, typer.Argument(help="pmatdata or popu. Both, unless named.")
    ] = None,
    data: Annotated[
        Path, typer.Option(envvar="SMARTBED_DATA", help="The folder to put them in.")
    ] = Path("public-data"),
    mirror: Annotated[
        str | None,
        typer.Option(metavar="URL", help="A web folder that holds pmatdata.zip and popu.zip."),
    ] = None,
) -> None:
    """Download PmatData and PoPu's preview from their publishers, and check them."""
    from smartbed import public_data

    if unknown := set(names or ()) - public_data.DATA_SETS.keys():
        raise typer.BadParameter(f"{min(unknown)} is not {' or '.join(public_data.DATA_SETS)}")
    failures = []
    for name in names or public_data.DATA_SETS:
        data_set = public_data.DATA_SETS[name]
        typer.echo(data_set.credit)
        try:
            is_new = public_data.fetch(data_set, data, mirror)
        except RecordingError as error:
            failures.append(str(error))
        else:
            done = "was downloaded" if is_new else "is already there"
            typer.echo(f"{data / data_set.file} {done}, and its checksum is right.\n")
    if failures:
        raise RecordingError("\n".join(failures))
