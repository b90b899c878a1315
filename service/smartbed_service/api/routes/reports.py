"""The handover of many beds, and the ward report."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter, Depends, Request
from sqlalchemy import Connection

from smartbed_core.settings import Settings
from smartbed_service.actions.reporting import reports
from smartbed_service.actions.reporting.dates import ward_zone
from smartbed_service.api import audit, queries
from smartbed_service.api.auth.ward_limits import visible_wards
from smartbed_service.api.dependencies import BULK_READING, Caller, CurrentSettings, Db
from smartbed_service.api.long_reads import read_in_thread, read_long
from smartbed_service.api.queries import LONGEST_REPORT_DAYS, ChosenBeds, Span, SpanQuery
from smartbed_service.api.report_csv import RowsBy, report_csv
from smartbed_service.api.schemas.base import Listing
from smartbed_service.api.schemas.reports import Handover, WardReport
from smartbed_service.api.spreadsheets import CsvResponse
from smartbed_service.care import records
from smartbed_service.store import history
from smartbed_service.store.beds import stays_and_mats

router = APIRouter(tags=["reports"])

_WEEK_S = 7 * 86400


class _Scope(NamedTuple):
    """What a report was asked to cover. None is all."""

    span: SpanQuery
    ward: str | None
    wards: list[str] | None
    beds: list[str] | None


async def _scope(
    request: Request,
    settings: CurrentSettings,
    caller: Caller,
    beds: ChosenBeds,
    span: Span,
    ward: str | None = None,
    mine: bool = False,
    first_day: queries.Day = None,
    last_day: queries.Day = None,
) -> _Scope:
    span = queries.with_days(span, first_day, last_day, ward_zone(settings))
    seen = None if caller.wards is None else visible_wards(request)
    return _Scope(span, ward or None, [ward] if ward else seen, beds if mine else None)


ReportScope = Annotated[_Scope, Depends(_scope)]


def handovers_of(
    request: Request, db: Connection, settings: Settings, beds: Sequence[str], span: SpanQuery
) -> list[records.Handover]:
    """Of each patient or body in these beds, and then of those discharged since the shift began."""
    shift = queries.shift(settings, span)
    present = stays_and_mats(db, beds)
    gone = sorted(history.discharged(db, beds, **shift), key=lambda stay: beds.index(stay.bed))
    stay_ids = [*(present[bed][0] for bed in beds if bed in present), *(stay.id for stay in gone)]
    found = reports.handovers(db, settings, stay_ids, **shift)
    found = [each for each in found if each.stay.patient or (each.state and each.state.is_in_use)]
    audit.note_seen(request, [each.stay.id for each in found])
    return found


async def ward_report_of(
    request: Request, settings: CurrentSettings, scope: ReportScope
) -> records.WardReport:
    """The report, however long it takes."""
    start, end = queries.bounded(scope.span, _WEEK_S, LONGEST_REPORT_DAYS)
    covered = {"start": start, "end": end, "beds": scope.beds, "wards": scope.wards}
    asked: dict[str, Any] = {"settings": settings, **covered}
    effort = await read_in_thread(request, partial(reports.report_effort, **asked))
    return await read_long(request, partial(reports.ward_report, **asked), effort)


_Report = Annotated[records.WardReport, Depends(ward_report_of)]


@router.get("/handovers", dependencies=[BULK_READING])
def list_handovers(
    request: Request, db: Db, settings: CurrentSettings, beds: ChosenBeds, span: Span
) -> Listing[Handover]:
    """The handover of each patient, also one who has left, by default for the last shift."""
    return Listing[Handover].model_validate(
        {"items": handovers_of(request, db, settings, beds, span)}
    )


@router.get("/report")
def read_ward_report(report: _Report) -> WardReport:
    """How care went, by default in the last week."""
    return WardReport.model_validate(report)


@router.get("/report.csv", response_class=CsvResponse)
def download_ward_report(
    report: _Report, settings: CurrentSettings, scope: ReportScope, by: RowsBy = "bed"
) -> CsvResponse:
    """The ward report as CSV: a row for each bed, ward or date, then one for all of them."""
    return report_csv(report, by, scope.ward, ward_zone(settings))
