"""Lists of options that several commands share, which typer has no way to declare."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show each field of the command's dataclass parameters as an option of its own."""
    groups: dict[str, Any] = {}
    shown: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        if dataclasses.is_dataclass(kind := parameter.annotation):
            groups[name] = kind
            shown += inspect.signature(groups[name]).parameters.values()
        else:
            shown.append(parameter)

    @functools.wraps(command)
    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{f.name: given.pop(f.name) for f in dataclasses.fields(group)})
        command(**given)

    by_name = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in shown]
    vars(run)["__signature__"] = inspect.Signature(by_name)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in shown}
    return run
