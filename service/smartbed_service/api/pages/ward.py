"""The ward's pages: the board, a bed, the handover and the report."""

import time
from datetime import datetime, timedelta
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from smartbed_service.actions.reporting import outcomes, reports
from smartbed_service.actions.reporting.dates import ward_zone
from smartbed_service.api import queries
from smartbed_service.api.auth.ward_limits import visible_beds
from smartbed_service.api.dependencies import (
    ACTIVITY,
    BULK_READING,
    UNAUDITED,
    CurrentSettings,
    Db,
)
from smartbed_service.api.pages.rendering import render
from smartbed_service.api.queries import ChosenBeds, SpanQuery, StayInBed
from smartbed_service.api.routes.reports import ReportScope, handovers_of, ward_report_of
from smartbed_service.care.records import NEVER
from smartbed_service.care.reporting.ward_calendar import midnight

router = APIRouter()

_UNAIDED_DAYS = 7
_Hours = Annotated[float | None, Query(ge=0.01, le=queries.LONGEST_HANDOVER_DAYS * 24)]


@router.get("/", dependencies=[ACTIVITY, UNAUDITED])
def open_board(
    request: Request, settings: CurrentSettings, ward: str = "", mine: bool = False
) -> Response:
    """The ward board. What it then fetches is audited, and says so if the ward is gone."""
    has_hl7 = settings.integrations.hl7.enabled
    return render(request, "board.html", ward=ward or None, mine=mine, has_hl7=has_hl7)


@router.get("/beds/{bed}", dependencies=[ACTIVITY, Depends(queries.audit_bed)])
def open_bed(request: Request, bed: str, settings: CurrentSettings) -> Response:
    """One bed."""
    return render(request, "bed.html", bed_id=bed, all_beds=settings.beds)


@router.get("/beds/{bed}/history")
def open_bed_history(
    request: Request, stay_id: StayInBed, db: Db, settings: CurrentSettings, hours: _Hours = None
) -> Response:
    """The part of the bed's page that it fetches again and again."""
    handover = reports.handover(db, settings, stay_id, **queries.shift(settings, _last(hours)))
    wounds, scores = outcomes.assessments(db, stay_id)
    days = outcomes.unaided(db, settings, stay_id, ward_zone(settings), _UNAIDED_DAYS)
    skin = {"wounds": wounds, "scores": scores, "days": days}
    return render(request, "history.html", handover=handover, skin=skin)


@router.get("/handover", dependencies=[ACTIVITY, BULK_READING])
def open_handover(
    request: Request,
    db: Db,
    settings: CurrentSettings,
    beds: ChosenBeds,
    ward: str = "",
    mine: bool = False,
    bed: str = "",
    hours: _Hours = None,
) -> Response:
    """The printable handover of one bed, or of all who were patients in the shift."""
    if bed:
        stay_id = queries.stay_in_bed(request, db, settings, bed)
        shift = queries.shift(settings, _last(hours))
        handovers = [reports.handover(db, settings, stay_id, **shift)]
    else:
        handovers = handovers_of(request, db, settings, beds, _last(hours))
    hours = hours or settings.care.shift.total_seconds() / 3600
    chosen = {"ward": ward or None, "mine": mine, "bed": bed or None}
    shown_hours = int(hours) if hours.is_integer() else hours
    return render(request, "handover.html", 200, handovers=handovers, hours=shown_hours, **chosen)


@router.get("/report", dependencies=[ACTIVITY])
async def open_ward_report(
    request: Request,
    settings: CurrentSettings,
    scope: ReportScope,
    days: Annotated[int, Query(ge=1, le=queries.LONGEST_REPORT_DAYS)] = 7,
) -> Response:
    """The ward report, by default of today and the days before it."""
    zone = ward_zone(settings)
    today = datetime.now(zone).date()
    is_dated = scope.span != {"start": None, "end": None}
    if not is_dated:
        scope.span["start"] = midnight(today - timedelta(days=days - 1), zone)
    last_day = datetime.fromtimestamp(min(scope.span["end"] or NEVER, time.time()) - 1, zone).date()
    earliest = midnight(last_day - timedelta(days=queries.LONGEST_REPORT_DAYS - 1), zone)
    if is_cut := (scope.span["start"] or NEVER) < earliest:
        scope.span["start"] = earliest
    report = await ward_report_of(request, settings, scope)
    shown = {
        "is_cut": is_cut,
        "report": report,
        "ward": scope.ward,
        "days": None if is_dated else days,
        "linked_beds": visible_beds(request) or settings.beds_by_id,
    }
    return await run_in_threadpool(render, request, "report.html", 200, **shown)


def _last(hours: float | None) -> SpanQuery:
    now = time.time()
    return {"start": now - hours * 3600 if hours else None, "end": now}
