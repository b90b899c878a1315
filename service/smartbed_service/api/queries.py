"""Parameters that many routes share: paging, a stretch of time, a choice of beds, a stay."""

import time
from datetime import date, datetime, timedelta, tzinfo
from typing import Annotated, TypedDict

from fastapi import Depends, Query, Request

from smartbed_core.settings import Settings
from smartbed_service.actions import board
from smartbed_service.api import audit
from smartbed_service.api.auth.ward_limits import check_ward
from smartbed_service.api.dependencies import Caller, CurrentSettings, CurrentStore, Db, DbIfAble
from smartbed_service.api.schemas.base import TimeIn
from smartbed_service.care.errors import InvalidError, NotFoundError
from smartbed_service.care.reporting.ward_calendar import midnight
from smartbed_service.store import history
from smartbed_service.store.people.my_patients import my_beds

LARGEST_PAGE = 1000
LONGEST_HANDOVER_DAYS = 7
LONGEST_REPORT_DAYS = 366
_FIRST_YEAR = 1971


class PageQuery(TypedDict):
    """Keyword arguments for the store's paged queries."""

    cursor: str | None
    limit: int


class SpanQuery(TypedDict):
    """Keyword arguments for the store's queries by time."""

    start: float | None
    end: float | None


async def _paging(
    cursor: Annotated[str | None, Query(description="The last page's `next`.")] = None,
    limit: Annotated[int, Query(ge=1, description=f"No page has more than {LARGEST_PAGE}.")] = 100,
) -> PageQuery:
    return {"cursor": cursor or None, "limit": min(limit, LARGEST_PAGE)}


async def _span(
    start: Annotated[TimeIn | None, Query(alias="from")] = None,
    end: Annotated[TimeIn | None, Query(alias="to")] = None,
) -> SpanQuery:
    if start is not None and end is not None and start > end:
        raise InvalidError("`from` is later than `to`")
    return {"start": start, "end": end}


Paging = Annotated[PageQuery, Depends(_paging)]
Span = Annotated[SpanQuery, Depends(_span)]
Day = Annotated[date | None, Query(description="A whole day, in the ward's time zone.")]


def with_days(span: SpanQuery, first: date | None, last: date | None, zone: tzinfo) -> SpanQuery:
    """The span, or else that of whole days, in whichever order they were given."""
    if not (first or last):
        return span
    if span != {"start": None, "end": None}:
        raise InvalidError("give either days, or `from` and `to`")
    if any(day and day.year < _FIRST_YEAR for day in (first, last)):
        raise InvalidError(f"a day cannot be before {_FIRST_YEAR}")
    if first and last and first > last:
        first, last = last, first
    today = datetime.now(zone).date()
    return {
        "start": midnight(first, zone) if first else None,
        "end": midnight(min(last, today) + timedelta(days=1), zone) if last else None,
    }


def bounded(span: SpanQuery, usual_s: float, most_days: int) -> tuple[float, float]:
    """The start and end of a report, which by default ends now and has its usual length."""
    end = min(time.time(), float("inf") if span["end"] is None else span["end"])
    start = end - usual_s if span["start"] is None else span["start"]
    if start >= end:
        raise InvalidError("`from` must be in the past, and before `to`")
    # Whole dates may have an hour more, where the clocks went back.
    if end - start > max(most_days * 86400 + 3600, usual_s):
        raise InvalidError(f"this report covers at most {most_days} days")
    return start, end


def shift(settings: Settings, span: SpanQuery) -> SpanQuery:
    """The time that a handover covers."""
    start, end = bounded(span, settings.care.shift.total_seconds(), LONGEST_HANDOVER_DAYS)
    return {"start": start, "end": end}


def number_in(cursor: str | None) -> int | None:
    """The number in a cursor that is a place in a list."""
    if cursor is None:
        return None
    if not (cursor.isascii() and cursor.isdecimal() and len(cursor) < 19):
        raise InvalidError("this cursor is not one that we gave; pass a page's `next` as it is")
    return int(cursor)


class NoSuchWardError(NotFoundError):
    """A query names a ward that has no beds, perhaps because it has been renamed."""


def beds_of(settings: Settings, ward: str | None) -> list[str]:
    """The beds of one ward, or of all, in the order of the settings."""
    beds = list(settings.bed_ids_by_ward.get(ward, ()) if ward else settings.beds_by_id)
    if ward and not beds:
        raise NoSuchWardError("there is no such ward")
    return beds


def _chosen_beds(
    request: Request,
    store: CurrentStore,
    settings: CurrentSettings,
    caller: Caller,
    ward: str | None = None,
    mine: Annotated[bool, Query(description="Only the caller's own patients.")] = False,
) -> list[str]:
    beds = [bed for bed in beds_of(settings, ward) if caller.sees(settings.beds_by_id[bed].ward)]
    check_ward(request, ward)
    audit.note(request, detail="own patients" if mine else ward or "all beds")
    if not mine:
        return beds
    # Not the request's own transaction, which a long report would hold while it waits.
    with store.reading() as db:
        own = my_beds(db, caller.user_id)
    return [bed for bed in beds if bed in own]


def stay_in_bed(request: Request, db: Db, settings: CurrentSettings, bed: str) -> str:
    """The id of the bed's current stay, which also goes into the audit entry."""
    stay_id = board.current_stay_id(db, settings, bed)
    audit.note(request, bed=bed, stay_id=stay_id)
    return stay_id


def audit_bed(request: Request, db: DbIfAble, settings: CurrentSettings, bed: str) -> None:
    """Check that there is such a bed, and put it and its stay, if known, into the audit entry."""
    if db:
        stay_in_bed(request, db, settings, bed)
    else:
        audit.note(request, bed=board.bed_settings(settings, bed).id)


def known_stay(request: Request, db: Db, stay: str) -> str:
    """The id of a stay that exists, whose bed goes into the audit entry."""
    audit.note(request, bed=history.stay(db, stay).bed, stay_id=stay)
    return stay


ChosenBeds = Annotated[list[str], Depends(_chosen_beds)]
StayInBed = Annotated[str, Depends(stay_in_bed)]
