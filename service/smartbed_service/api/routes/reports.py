"""The handover of many beds, and the ward report."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request
from sqlalchemy import Connection

from smartbed_core.pose import Posture
from smartbed_core.settings import Settings
from smartbed_service.actions import board, reports
from smartbed_service.api import audit, queries
from smartbed_service.api.dependencies import BULK_READING, CurrentSettings, Db
from smartbed_service.api.long_reads import read_long
from smartbed_service.api.queries import LONGEST_REPORT_DAYS, ChosenBeds, Span, SpanQuery
from smartbed_service.api.schemas.base import Listing
from smartbed_service.api.schemas.reports import Handover, Totals, WardReport
from smartbed_service.api.spreadsheets import CsvResponse, spreadsheet
from smartbed_service.care import records

router = APIRouter(tags=["reports"])

_WEEK_S = 7 * 86400


def handovers_of(
    request: Request, db: Connection, settings: Settings, beds: Sequence[str], span: SpanQuery
) -> list[records.Handover]:
    """The handover of each of these beds that has a patient or a body in it."""
    states = board.bed_states(db, settings, beds)
    stays = [state.stay.id for state in states if state.stay.patient or state.occupied]
    audit.note_seen(request, stays)
    return reports.handovers(db, settings, stays, **queries.shift(settings, span))


async def ward_report_of(
    request: Request, settings: Settings, beds: Sequence[str], start: float, end: float
) -> records.WardReport:
    """The report of these beds, however long it takes."""
    read = partial(reports.ward_report, settings=settings, start=start, end=end, beds=beds)
    return await read_long(request, read, bed_days=len(beds) * (end - start) / 86400)


async def _report(
    request: Request, settings: CurrentSettings, beds: ChosenBeds, span: Span
) -> WardReport:
    start, end = queries.bounded(span, _WEEK_S, LONGEST_REPORT_DAYS)
    return WardReport.model_validate(await ward_report_of(request, settings, beds, start, end))


_Report = Annotated[WardReport, Depends(_report)]


@router.get("/handovers", dependencies=[BULK_READING])
def list_handovers(
    request: Request, db: Db, settings: CurrentSettings, beds: ChosenBeds, span: Span
) -> Listing[Handover]:
    """The handover of each occupied bed, by default for the last shift."""
    return Listing[Handover].model_validate(
        {"items": handovers_of(request, db, settings, beds, span)}
    )


@router.get("/report")
async def read_ward_report(report: _Report) -> WardReport:
    """Time within the plan and alerts per patient-day, by default for the last week."""
    return report


@router.get("/report.csv", response_class=CsvResponse)
def download_ward_report(report: _Report) -> CsvResponse:
    """The ward report as CSV: a row for each bed, then one for all of them."""
    rows = [_row(bed, totals) for bed, totals in (*report.beds.items(), ("(all)", report.totals))]
    return spreadsheet("report", list(rows[0]), [rows])


def _row(bed: str, totals: Totals) -> dict[str, Any]:
    no_mat = totals.model_dump(include={"no_mat_s", "no_mat_overdue_s"})
    return {
        "bed": bed,
        **totals.model_dump(exclude={"posture_s", "alerts", *no_mat}),
        **{f"{posture}_s": totals.posture_s.get(posture, 0) for posture in Posture},
        **{f"{kind}_alerts": totals.alerts.get(kind, 0) for kind in records.AlertKind},
        **no_mat,
    }
