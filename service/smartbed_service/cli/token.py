"""`smartbed token`: bearer tokens for other programs."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

import typer

from smartbed_core.errors import SmartbedError
from smartbed_core.settings.server import Role
from smartbed_service.cli.options import DEFAULT_CONFIG, Config
from smartbed_service.cli.people import OnlyWards, changing_people, chosen_wards, print_people

app = typer.Typer(help="Make, list and revoke bearer tokens for the API.", no_args_is_help=True)


@app.command()
def create(
    name: Annotated[str, typer.Argument(help="What the audit log and the chart will call it.")],
    role: Annotated[Role, typer.Option(help="What it may do.")] = Role.VIEWER,
    wards: OnlyWards = None,
    days: Annotated[
        int | None, typer.Option(min=1, max=3650, help="Let it expire after this many days.")
    ] = None,
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Make a token and print it. It cannot be shown again."""
    from smartbed_service.store.people import credentials

    lifetime = timedelta(days=days) if days else None
    only, words = chosen_wards(config, wards)
    with changing_people(config, "create token", f"{name}, {role}, {words}") as db:
        _, secret = credentials.issue(
            db, credentials.Kind.TOKEN, name, role, wards=only, lifetime=lifetime
        )
    typer.echo(secret)


@app.command("list")
def list_tokens(config: Config = DEFAULT_CONFIG) -> None:
    """List the tokens, without their secrets."""
    from smartbed_service.store.people import credentials

    with changing_people(config, "list tokens") as db:
        tokens = credentials.of_kind(db, credentials.Kind.TOKEN)
    print_people(
        ["id", "name", "role", "last used", "expires"],
        [[t.id, t.name, t.role, _day(t.last_used_at), _day(t.expires_at)] for t in tokens],
    )


@app.command()
def revoke(
    name: Annotated[str, typer.Argument(help="The token's name or id.")],
    config: Config = DEFAULT_CONFIG,
) -> None:
    """End a token at once, with its open WebSockets."""
    from smartbed_service.store.people import credentials

    with changing_people(config, "revoke token", name) as db:
        tokens = credentials.of_kind(db, credentials.Kind.TOKEN)
        ids = [token.id for token in tokens if name in (token.id, token.name)]
        if not ids:
            raise SmartbedError(f"there is no token {name}; see `smartbed token list`")
        if len(ids) > 1:
            raise SmartbedError(f"{len(ids)} tokens are named {name}; give an id: {', '.join(ids)}")
        credentials.revoke(db, credentials.Kind.TOKEN, ids[0])
    typer.echo(f"Revoked {name}.")


def _day(time: float | None) -> str:
    return "never" if time is None else f"{datetime.fromtimestamp(time, UTC).astimezone():%F}"
