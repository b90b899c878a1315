"""`smartbed user`: the people who sign in. Whoever can run it on the machine is trusted."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from smartbed_core.errors import SmartbedError
from smartbed_core.settings.server import Role
from smartbed_service.cli.options import DEFAULT_CONFIG, Config, service_settings
from smartbed_service.cli.people import OnlyWards, changing_people, chosen_wards, print_people

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from smartbed_service.store.people.users import User

app = typer.Typer(help="Add and change the people who sign in.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="The name that the user signs in with.")]


@app.command()
def add(
    name: Name,
    role: Annotated[Role, typer.Option(help="What the user may do.")] = Role.VIEWER,
    wards: OnlyWards = None,
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Add a user. The password is asked for, or read from a pipe."""
    from smartbed_service.store.people import users

    only, words = chosen_wards(config, wards)
    password_hash = _new_password_hash()
    with changing_people(config, "add user", f"{name}, {role}, {words}") as db:
        users.add(db, name, role, password_hash, wards=only)
    typer.echo(f"Added {name} as {role}.")


@app.command()
def password(name: Name, config: Config = DEFAULT_CONFIG) -> None:
    """Give a user a new password, and sign them out everywhere."""
    from smartbed_service.store.people import users

    password_hash = _new_password_hash()
    with changing_people(config, "change user", f"{name}, new password") as db:
        users.set_password(db, _named(db, name).id, password_hash)
    typer.echo(f"{name} has a new password.")


@app.command()
def rename(name: Name, new_name: str, config: Config = DEFAULT_CONFIG) -> None:
    """Give a user another name. What they have recorded keeps the old one."""
    from smartbed_service.store.people import users

    with changing_people(config, "change user", f"{name}: renamed to {new_name}") as db:
        users.rename(db, _named(db, name).id, new_name)
    typer.echo(f"{name} is now {new_name}.")


@app.command("role")
def change_role(name: Name, role: Role, config: Config = DEFAULT_CONFIG) -> None:
    """Change a user's role."""
    _change(config, name, role.value, role=role)


@app.command("wards")
def change_wards(name: Name, wards: OnlyWards = None, config: Config = DEFAULT_CONFIG) -> None:
    """Change which wards a user may see."""
    from smartbed_service.store.people import users

    only, words = chosen_wards(config, wards)
    with changing_people(config, "change user", f"{name}, {words}") as db:
        user = _named(db, name)
        users.check_not_the_providers(service_settings(config), user, has_new_wards=True)
        users.change(db, user.id, wards=only)
    typer.echo(f"{name} now has these {words}.")


@app.command()
def disable(name: Name, config: Config = DEFAULT_CONFIG) -> None:
    """Sign a user out and keep them out."""
    _change(config, name, "disabled", disabled=True)


@app.command()
def enable(name: Name, config: Config = DEFAULT_CONFIG) -> None:
    """Let a disabled user sign in again."""
    _change(config, name, "enabled", disabled=False)


@app.command("list")
def list_users(config: Config = DEFAULT_CONFIG) -> None:
    """List the users."""
    from smartbed_service.store.people import credentials, users

    with changing_people(config, "list users") as db:
        everyone = users.all_users(db)
    print_people(
        ["name", "role", "signs in", "wards"],
        [
            [
                u.name,
                u.role,
                "disabled" if u.disabled else "provider" if u.sso else "password",
                credentials.wards_in_words(u.wards),
            ]
            for u in everyone
        ],
    )


def _change(
    config: Path, name: str, words: str, role: Role | None = None, disabled: bool | None = None
) -> None:
    from smartbed_service.store.people import users

    with changing_people(config, "change user", f"{name}, {words}") as db:
        user = _named(db, name)
        users.check_not_the_providers(service_settings(config), user, role)
        users.change(db, user.id, role=role, disabled=disabled)
    typer.echo(f"{name} is now {words}.")


def _named(db: "Connection", name: str) -> "User":
    from smartbed_service.store.people import users

    if user := users.named(db, name):
        return user
    raise SmartbedError(f"there is no user named {name}; see `smartbed user list`")


def _new_password_hash() -> str:
    """A password is never an argument, since arguments show in the list of processes."""
    from smartbed_service.store.people.passwords import hash_password

    if sys.stdin.isatty():
        return hash_password(typer.prompt("Password", hide_input=True, confirmation_prompt=True))
    return hash_password(sys.stdin.readline().rstrip("\r\n"))
