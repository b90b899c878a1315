"""FHIR's kinds of search parameter, as conditions in SQL."""

import re
from collections.abc import Callable
from datetime import MAXYEAR, MINYEAR, UTC, datetime, timedelta
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, false, func, true

from smartbed_core.settings import Settings
from smartbed_service.care.errors import InvalidError
from smartbed_service.store.clock import recorded_in_sql

Condition = ColumnElement[bool]

_DATE = re.compile(
    r"(?P<prefix>eq|ne|gt|lt|ge|le|sa|eb)?(?P<year>\d{4})(-(?P<month>\d\d)(-(?P<day>\d\d)"
    r"(T(?P<clock>\d\d:\d\d(?P<seconds>:\d\d(?P<fraction>\.\d{1,6})?)?)"
    r"(?P<zone>Z|[-+ ]\d\d:\d\d)?)?)?)?",
    re.ASCII,
)
_NEVER_S = 1e12


class Parameter(NamedTuple):
    """One search parameter: its type, and the condition that one of its values makes."""

    type: Literal["token", "reference", "date"]
    matches: Callable[[str, Settings], Condition]


def code_in(value: str, system: str | None) -> str | None:
    """The code of `code` or `system|code`: "" for any code, and None for another system's."""
    given, bar, code = value.rpartition("|")
    return code if not bar or system is None or given == system else None


def token(column: ColumnElement[Any], system: str | None = None) -> Parameter:
    """A code that a column holds."""
    return Parameter("token", lambda value, _: has_code(column, value, system))


def has_code(column: ColumnElement[Any], value: str, system: str | None) -> Condition:
    """Whether a column holds what a token asks for."""
    if (code := code_in(value, system)) is None:
        return false()
    return column == code if code else column != ""


def fixed_token(system: str, code: str) -> Parameter:
    """A code that every resource of a type has."""
    return Parameter(
        "token", lambda value, _: true() if code_in(value, system) in (code, "") else false()
    )


def id_in(reference: str, kind: str) -> str:
    """The id of `id`, `Kind/id` or a whole URL. A reference to another kind finds nothing."""
    return reference.rpartition(f"{kind}/")[2]


def period(start: ColumnElement[Any], end: ColumnElement[Any]) -> Parameter:
    """A stretch of time, whose end is NULL while it lasts."""

    def matches(value: str, settings: Settings) -> Condition:
        prefix, *covered = _read_date(value, settings)
        low, high = map(recorded_in_sql, covered)
        last = func.coalesce(end, _NEVER_S)
        inside = (start >= low) & (last < high)
        conditions: dict[str, Condition] = {
            "eq": inside,
            "ne": ~inside,
            "gt": last >= high,
            "lt": start < low,
            "ge": last >= low,
            "le": start < high,
            "sa": start >= high,
            "eb": last < low,
        }
        return conditions[prefix]

    return Parameter("date", matches)


def _read_date(value: str, settings: Settings) -> tuple[str, float, float]:
    """A prefix, and the time that the date covers: `2030-01` is all of that month."""
    try:
        if (part := _DATE.fullmatch(value)) is None:
            raise ValueError(value)
        day = f"{part['year']}-{part['month'] or '01'}-{part['day'] or '01'}"
        zone = (part["zone"] or "").replace(" ", "+")  # An unescaped + arrives as a space.
        first = datetime.fromisoformat(f"{day}T{part['clock'] or '00:00'}{zone}")
        # Searches use the first and last years for "any time", and those would overflow.
        first = first.replace(year=min(max(first.year, MINYEAR + 1), MAXYEAR - 2))
        if first.tzinfo is None:
            first = first.replace(tzinfo=settings.care.time_zone)
        low, high = (time.astimezone(UTC).timestamp() for time in (first, _after(first, part)))
    except (ValueError, OverflowError):
        raise InvalidError("write a date like 2030-01-31 or ge2030-01-31T08:00:00Z") from None
    return part["prefix"] or "eq", low, high


def _after(first: datetime, part: re.Match[str]) -> datetime:
    if part["fraction"]:
        return first + timedelta(seconds=10 ** (1 - len(part["fraction"])))
    if part["clock"]:
        return first + timedelta(seconds=1 if part["seconds"] else 60)
    if part["day"]:
        return first + timedelta(days=1)
    if part["month"]:
        return (first + timedelta(days=31)).replace(day=1)
    return first.replace(year=first.year + 1)
