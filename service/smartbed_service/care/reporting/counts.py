"""Totals as rows of numbers, so that a year of them adds up in one call."""

from enum import StrEnum
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from smartbed_service.care.records import Totals, WardTotals

Counts = NDArray[np.float64]
"""The last axis is that of `COLUMNS`."""

_HINTS = {name: get_type_hints(WardTotals)[name] for name in WardTotals.__struct_fields__}

COLUMNS: dict[tuple[str, StrEnum | None], type] = {
    (name, key): get_args(hint)[1] if key else hint
    for name, hint in _HINTS.items()
    for key in (get_args(hint)[0] if get_origin(hint) is dict else [None])
}
"""Each field of `WardTotals`, or each key of one that is a dict, with its type."""

_INDEX = {column: index for index, column in enumerate(COLUMNS)}


def column(name: str, key: StrEnum | None = None) -> int:
    """Where a field is in a row."""
    return _INDEX[name, key]


def as_counts(totals: Totals) -> list[float]:
    """The row of these totals."""
    row = [0.0] * len(COLUMNS)
    for name in totals.__struct_fields__:
        value = getattr(totals, name)
        for key, amount in value.items() if isinstance(value, dict) else [(None, value)]:
            row[_INDEX[name, key]] = amount
    return row


def as_totals(row: Counts) -> WardTotals:
    """The totals of one row."""
    fields: dict[str, Any] = {}
    for ((name, key), kind), amount in zip(COLUMNS.items(), row.tolist(), strict=True):
        if amount and key:
            fields.setdefault(name, {})[key] = kind(amount)
        elif amount:
            fields[name] = kind(amount)
    return WardTotals(**fields)
