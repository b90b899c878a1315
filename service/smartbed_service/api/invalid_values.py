"""What was wrong with a request's values, in plain words. No value is shown: one may be secret."""

from collections.abc import Mapping, Sequence
from typing import Any

from fastapi.exceptions import ValidationException

from smartbed_core.errors import reason_of

_MOST_PROBLEMS = 10
_LONGEST_FIELD = 100
# Where a value may take several forms, pydantic puts each in the path as if it were a field.
_FORMS = ("constrained-", "tuple[")
_KEY = "[key]"

_SENTENCES = {
    "missing": "is needed",
    "extra_forbidden": "is not a field of this request",
    "greater_than": "must be more than {gt:,.10g}",
    "greater_than_equal": "must be at least {ge:,.10g}",
    "less_than": "must be less than {lt:,.10g}",
    "less_than_equal": "must be at most {le:,.10g}",
    "string_too_short": "needs at least {min_length:,} characters",
    "string_too_long": "may have at most {max_length:,} characters",
    "string_pattern_mismatch": "has a character that is not allowed in it",
    "too_long": "may have at most {max_length:,} items",
    "enum": "must be {expected}",
    "literal_error": "must be {expected}",
    "string_type": "must be text",
    "list_type": "must be a list",
    "json_invalid": "is not valid JSON",
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "must be a whole number"),
    **dict.fromkeys(("float_type", "float_parsing", "finite_number"), "must be a number"),
    **dict.fromkeys(("bool_type", "bool_parsing"), "must be true or false"),
    **dict.fromkeys(("model_attributes_type", "model_type", "dict_type"), "must be a JSON object"),
}
_LABELS = {
    "expires_in_days": "the number of days until it expires",
    "turn_every_s": "the turn interval in seconds",
    "duration_s": "the duration in seconds",
    "to_bed": "the bed to move to",
    "id": "the name",
}


def problems_in(error: ValidationException) -> list[dict[str, str]]:
    """For each bad value, its `field` for a program and a `message` for a person."""
    return [_described(problem) for problem in _in_one_form(error.errors())[:_MOST_PROBLEMS]]


def _in_one_form(problems: Sequence[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    """A value that may take several forms fails as each. Only the form that it has is told."""
    told: dict[tuple[str | int, ...], Mapping[str, Any]] = {}
    for problem in problems:
        path = problem["loc"]
        at = next((i for i, part in enumerate(path) if str(part).startswith(_FORMS)), None)
        if at is None or problem["type"] == "extra_forbidden":
            told[path] = problem
        elif path[:at] not in told or not problem["type"].endswith("_type"):
            told[path[:at]] = {**problem, "loc": path[:at] + path[at + 1 :]}
    return list(told.values())


def _described(problem: Mapping[str, Any]) -> dict[str, str]:
    path = ["body"] if problem["type"] == "json_invalid" else problem["loc"][1:] or problem["loc"]
    field, context = ".".join(map(str, path))[:_LONGEST_FIELD], problem.get("ctx", {})
    label = f'"{field}"' if problem["type"] == "extra_forbidden" else _label(path)
    is_empty = context.get("min_length") == 1
    if sentence := "must not be empty" if is_empty else _SENTENCES.get(problem["type"]):
        message = f"{label[0].upper()}{label[1:]} {sentence.format(**context)}."
    else:
        reason, name = reason_of(problem), _name(path)
        label = _LABELS.get(name, name.replace("_", " "))
        message = f"{reason}." if name == "body" else f"{label}: {reason}."
    return {"field": field, "message": message}


def _label(path: Sequence[str | int]) -> str:
    if path[-1] == _KEY:
        return f"a key of {_name(path[:-2]).replace('_', ' ')}"
    return _LABELS.get(name := _name(path)) or f"the value of {name.replace('_', ' ')}"


def _name(path: Sequence[str | int]) -> str:
    return next((part for part in reversed(path) if isinstance(part, str)), "body")[:_LONGEST_FIELD]
