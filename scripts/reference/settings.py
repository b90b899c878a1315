"""The settings reference, from each field's default, constraints and docstring."""

import ast
import inspect
import json
from collections.abc import Iterator
from datetime import timedelta
from itertools import pairwise
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel, SecretStr
from pydantic.fields import FieldInfo

from scripts.reference.markdown import table
from smartbed_core.settings import Settings, beds, integrations, sources
from smartbed_core.settings.base import DurationRange, Section

_INTRODUCTION = """# Settings reference

[Settings](settings.md) has an example file. A duration has a unit, as in `"500ms"`, `"1h30m"` or
`"30d"`, and is from 1s to 24h unless its row says otherwise. Brackets hold a key's choices or
its range."""

# Tables that are simply fields of another are found from `Settings`. These need a heading.
_HEADINGS: dict[type[BaseModel], str] = {
    beds.Bed: "`[[beds]]`",
    beds.MatSettings: "A bed's `mat`",
    sources.CellSettings: "Every `source`",
    sources.FormatSettings: "An MQTT or serial `source`",
    sources.MqttSource: 'A source with `type = "mqtt"`',
    sources.SerialSource: 'A source with `type = "serial"`',
    sources.BodiTrakSource: 'A source with `type = "boditrak"`',
    integrations.Route: "`[integrations.receivers.NAME]`",
    integrations.WebhookReceiver: 'A receiver with `type = "webhook"`',
    integrations.MqttReceiver: 'A receiver with `type = "mqtt"`',
    integrations.AppriseReceiver: 'A receiver with `type = "apprise"`',
}
_USUAL_RANGE = DurationRange("1s", "24h")
_BOUNDS = {"gt": ">", "ge": "≥", "le": "≤"}
_UNITS = {"d": timedelta(days=1), "h": timedelta(hours=1), "m": timedelta(minutes=1)}


def page() -> str:
    """The whole page. A field with no docstring is an error."""
    parts = [_INTRODUCTION]
    for model, heading in [*_tables(Settings, ()), *_HEADINGS.items()]:
        parts += [f"## {heading}", table(("key", "default", "meaning"), rows(model))]
    return "\n\n".join(parts) + "\n"


def _tables(model: type[BaseModel], path: tuple[str, ...]) -> Iterator[tuple[type[BaseModel], str]]:
    yield model, f"`[{'.'.join(path)}]`" if path else "Top-level keys"
    for name, field in model.model_fields.items():
        for inner in _sections(field):
            if inner not in _HEADINGS:
                yield from _tables(inner, (*path, name))


def rows(model: type[BaseModel]) -> Iterator[tuple[str, str, str]]:
    """A row for each key that the class itself declares, apart from tables and `type`."""
    meanings = _docstrings(model)
    for name in inspect.get_annotations(model):
        field = model.model_fields.get(name)
        if field is None or name == "type" or _sections(field):
            continue
        if name not in meanings:
            raise LookupError(f"{model.__name__}.{name} needs a docstring that says what it means")
        yield f"`{name}`", _default(field), f"{meanings[name]}{_allowed(field)}"


def _docstrings(model: type[BaseModel]) -> dict[str, str]:
    """Pydantic can read these too, but every command would then parse the source as it starts."""
    (definition,) = ast.parse(inspect.getsource(model)).body
    return {
        ast.unparse(field.target): ast.literal_eval(text.value)
        for field, text in pairwise(ast.iter_child_nodes(definition))
        if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr)
    }


def _parts(annotation: Any) -> Iterator[Any]:
    yield annotation
    for argument in get_args(annotation):
        yield from _parts(argument)


def _sections(field: FieldInfo) -> list[type[Section]]:
    parts = _parts(field.annotation)
    return [part for part in parts if isinstance(part, type) and issubclass(part, Section)]


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if value in (None, (), {}, "", b"") or isinstance(value, SecretStr):
        return ""
    return f"`{json.dumps(value, default=_as_text)}`"


def _as_text(value: object) -> str:
    if not isinstance(value, timedelta):
        return str(value)
    for unit, length in _UNITS.items():
        if not value % length:
            return f"{value // length}{unit}"
    return f"{value.total_seconds():g}s"


def _allowed(field: FieldInfo) -> str:
    """The choices or the range, in brackets."""
    choices = [part for part in _parts(field.annotation) if get_origin(part) is Literal]
    found = [f"`{value}`" for part in choices for value in get_args(part)]
    for rule in field.metadata:
        span = getattr(rule, "func", None)
        if isinstance(span, DurationRange) and span != _USUAL_RANGE:
            found.append(f"{span.shortest} to {span.longest}")
        for key, sign in _BOUNDS.items():
            if hasattr(rule, key):
                found.append(f"{sign}{getattr(rule, key):g}")
    return f" ({', '.join(found)})" if found else ""
