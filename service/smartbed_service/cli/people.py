"""What `smartbed user` and `smartbed token` share."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from smartbed_service.cli.options import service_settings

if TYPE_CHECKING:
    from sqlalchemy import Connection

OnlyWards = Annotated[
    list[str] | None,
    typer.Option("--ward", help="The only ward to be seen. It may be repeated. With none, all."),
]


@contextmanager
def changing_people(config: Path, action: str, detail: str = "") -> Iterator["Connection"]:
    """A transaction that ends with its entry in the audit log."""
    from smartbed_service.store import open_store
    from smartbed_service.store.people import audit

    with closing(open_store(service_settings(config))) as store, store.writing() as db:
        yield db
        entry = audit.Entry(time.time(), "command line", None, "cli", action, detail=detail)
        audit.write(db, [entry])


def chosen_wards(config: Path, wards: list[str] | None) -> tuple[tuple[str, ...] | None, str]:
    """The wards that `--ward` gave, or None for all, and the same in words."""
    from smartbed_service.store.people.credentials import existing_wards, wards_in_words

    only = existing_wards(service_settings(config), wards)
    return only, f"wards: {wards_in_words(only)}"


def print_people(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Print a table, with names as plain text."""
    from rich.console import Console
    from rich.table import Table

    table = Table(*headings, box=None)
    for row in rows:
        table.add_row(*row)
    Console(markup=False, emoji=False).print(table)
