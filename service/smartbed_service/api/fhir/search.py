"""Running a search, a page at a time."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, Select, func, or_, select

from smartbed_core.settings import Settings
from smartbed_service.api.fhir.kinds import KINDS, Kind
from smartbed_service.care.errors import InvalidError
from smartbed_service.store.paging import page

CURSOR = "_cursor"
USUAL_PAGE = 100
LARGEST_PAGE = 1000

_MOST_VALUES = 100
_CONTROLS = (CURSOR, "_count", "_sort", "_summary", "_total", "_totalMethod", "_format", "_pretty")


class Found(NamedTuple):
    """One page. Only the first has the total, since counting reads every match."""

    rows: Sequence[Row[Any]]
    total: int | None
    next: str | None


def search(
    db: Connection,
    settings: Settings,
    name: str,
    query: Sequence[tuple[str, str]],
    beds: Collection[str] | None,
) -> Found:
    """The page of a type of resource that a query asks for, of the patients in these beds."""
    kind = KINDS[name]
    controls = {key: value for key, value in query if key in _CONTROLS}
    matches = _matching(kind, settings, name, [pair for pair in query if pair[0] not in _CONTROLS])
    if beds is not None:
        matches = matches.where(kind.in_beds(beds))
    size = _page_size(controls)
    total = None
    if CURSOR not in controls and controls.get("_total") != "none":
        total = db.scalar(select(func.count()).select_from(matches.subquery()))
    if size == 0:
        return Found([], total, None)

    order, backwards = _order(kind, controls.get("_sort"))
    found = page(db, matches, order, list, controls.get(CURSOR), size, descending=backwards)
    return Found(found.items, total, found.next)


def _matching(
    kind: Kind, settings: Settings, name: str, filters: Sequence[tuple[str, str]]
) -> Select[Any]:
    if sum(1 + text.count(",") for _, text in filters) > _MOST_VALUES:
        raise InvalidError(f"a search has at most {_MOST_VALUES} values")
    rows = kind.rows(settings)
    for key, text in filters:
        # FHIR lets a server ignore these, but that would answer with other patients' records.
        if (parameter := kind.parameters.get(key.replace(":Patient", ""))) is None:
            known = ", ".join(kind.parameters)
            raise InvalidError(f"{name} cannot be searched by {key[:50]!r}; use {known}")
        if not all(values := text.split(",")) or "\0" in text:
            raise InvalidError(f"{key} needs a value")
        rows = rows.where(or_(*(parameter.matches(value, settings) for value in values)))
    return rows


def _page_size(controls: dict[str, str]) -> int:
    summary, count = controls.get("_summary", "false"), controls.get("_count", str(USUAL_PAGE))
    if summary not in ("count", "data", "false"):
        raise InvalidError("_summary may be count, data or false")
    if not (count.isascii() and count.isdecimal() and len(count) < 10):
        raise InvalidError("_count is a whole number")
    return 0 if summary == "count" else min(int(count), LARGEST_PAGE)


def _order(kind: Kind, sort: str | None) -> tuple[list[ColumnElement[Any]], bool]:
    if sort is None:
        return [kind.key], False
    if kind.time is None or sort not in ("date", "-date"):
        raise InvalidError("_sort may be date or -date, for resources that have one")
    return [kind.time, kind.key], sort == "-date"
