"""The command reference, from the same declarations as `--help`."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import typer

from scripts.reference.markdown import table
from smartbed_service.cli.main import build_app

_INTRODUCTION = """# Commands

Each command starts with `smartbed`. Add `--help` to one for the values that its options take."""
_EVERYWHERE = "config"
"""The introduction to the settings explains this option, which nearly every command has."""


def page() -> str:
    """The whole page. An option that several commands have is explained once."""
    commands = dict(_leaves(typer.main.get_command(build_app()), ()))
    users: dict[str, list[str]] = defaultdict(list)
    for name, command in commands.items():
        for option in _params(command, "option"):
            if option.name != _EVERYWHERE:
                users[_item(option)].append(f"`{name}`")
    groups: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for item, names in users.items():
        groups[tuple(names)].append(item)

    summaries = (_summary(name, command) for name, command in commands.items())
    parts = [_INTRODUCTION, table(("command", "does"), summaries)]
    parts.append("## Options\n\nMost commands take `--config`, the [settings file](settings.md).")
    for group, items in groups.items():
        parts += [f"### {', '.join(group)}", "\n".join(items)]
    return "\n\n".join(parts) + "\n"


def _leaves(command: Any, words: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    if not hasattr(command, "commands"):
        yield " ".join(words), command
        return
    for word, inner in command.commands.items():
        yield from _leaves(inner, (*words, word))


def _params(command: Any, kind: str) -> list[Any]:
    return [param for param in command.params if param.param_type_name == kind]


def _summary(name: str, command: Any) -> tuple[str, str]:
    arguments = [
        argument.name.upper() if argument.required else f"[{argument.name.upper()}]"
        for argument in _params(command, "argument")
    ]
    return f"`{' '.join([name, *arguments])}`", command.help.split("\n\n")[0]


def _item(option: Any) -> str:
    sentences = [option.help]
    if option.required:
        sentences.append("It is required.")
    if option.envvar:
        sentences.append(f"`{option.envvar}` also sets it.")
    if option.default is not None and option.default is not False:
        sentences.append(f"The default is `{option.default}`.")
    flags = ", ".join(f"`{flag}`" for flag in option.opts)
    return f"- {flags}: {' '.join(sentences)}"
