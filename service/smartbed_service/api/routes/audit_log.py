"""Reading the audit log."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Query
from sqlalchemy import Connection

from smartbed_core.errors import StoreError
from smartbed_service.actions.reporting.dates import ward_zone
from smartbed_service.api.dependencies import ADMINS_ONLY, CurrentService, CurrentStore
from smartbed_service.api.queries import LARGEST_PAGE, Day, Paging, Span, number_in, with_days
from smartbed_service.api.schemas.base import Listing
from smartbed_service.api.schemas.people import AuditEntry
from smartbed_service.api.spreadsheets import CsvResponse, every_page, spreadsheet_of
from smartbed_service.store.paging import Page
from smartbed_service.store.people import audit

router = APIRouter(tags=["people"], dependencies=[ADMINS_ONLY])

MOST_STAYS = 50


@dataclass
class AuditFilter:
    """`actor` and `bed` match in any letter case, and by a part if nothing is just that."""

    actor: str = ""
    bed: str = ""
    stay: Annotated[tuple[str, ...], Query(max_length=MOST_STAYS)] = ()
    first_day: Day = None
    last_day: Day = None


Filter = Annotated[AuditFilter, Depends()]
_Search = Callable[[Connection, str | None, int], Page[audit.Entry]]


def _search(service: CurrentService, span: Span, wanted: Filter) -> _Search:
    with suppress(StoreError):
        service.audit_writer.flush()
    span = with_days(span, wanted.first_day, wanted.last_day, ward_zone(service.settings))
    stay_ids = [stay for stay in wanted.stay if stay]
    matching = partial(audit.entries, actor=wanted.actor, bed=wanted.bed, stay_ids=stay_ids, **span)

    def search(db: Connection, cursor: str | None, limit: int) -> Page[audit.Entry]:
        found = matching(db, before=number_in(cursor), limit=limit + 1)
        return Page(found[:limit], str(found[limit - 1].seq) if len(found) > limit else None)

    return search


def _page(
    search: Annotated[_Search, Depends(_search)], store: CurrentStore, paging: Paging
) -> Page[audit.Entry]:
    with store.reading() as db:
        return search(db, paging["cursor"], paging["limit"])


AuditPage = Annotated[Page[audit.Entry], Depends(_page)]


@router.get("/audit")
def read_audit_log(page: AuditPage) -> Listing[AuditEntry]:
    """Who saw and changed what, newest first."""
    return Listing[AuditEntry].model_validate(page)


@router.get("/audit.csv", response_class=CsvResponse)
def download_audit_log(
    search: Annotated[_Search, Depends(_search)], store: CurrentStore
) -> CsvResponse:
    """The audit log as CSV."""
    pages = every_page(store, lambda db, cursor: search(db, cursor, LARGEST_PAGE))
    return spreadsheet_of("audit", AuditEntry, pages)
