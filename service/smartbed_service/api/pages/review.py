"""Finding a patient, and the review of a stay that may have ended."""

import time
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from msgspec import structs
from sqlalchemy import Connection
from starlette.concurrency import run_in_threadpool

from smartbed_core.settings import Settings
from smartbed_core.sites import SITE_INDEX, SITES
from smartbed_service.actions import exports, reports
from smartbed_service.api.dependencies import ACTIVITY, UNAUDITED, CurrentSettings, Db
from smartbed_service.api.long_reads import read_long
from smartbed_service.api.pages.rendering import render, ward_zone
from smartbed_service.api.queries import LONGEST_REPORT_DAYS, Span, known_stay
from smartbed_service.care.records import Handover, Stay
from smartbed_service.care.site_totals import SiteTotals, site_totals
from smartbed_service.care.skin import AT_RISK
from smartbed_service.store import history

router = APIRouter(dependencies=[ACTIVITY])

_SHORTEST_S = 60


@router.get("/find", dependencies=[UNAUDITED])
def open_search(request: Request) -> Response:
    """The search. What it then finds is audited."""
    return render(request, "find.html")


def _stay(stay_id: Annotated[str, Depends(known_stay)], db: Db) -> Stay:
    return history.stay(db, stay_id)


@router.get("/stays/{stay}")
async def open_review(
    request: Request, found: Annotated[Stay, Depends(_stay)], settings: CurrentSettings, span: Span
) -> Response:
    """A period, moved and cut to lie within the stay. By default it is the whole stay."""
    first, last = found.start, found.end or time.time()
    start, end = span["start"] or first, span["end"] or last
    length_s = min(max(end - start, _SHORTEST_S), LONGEST_REPORT_DAYS * 86400)
    start = max(min(start, last - length_s), first)
    end = min(start + length_s, last)
    read = partial(_read, settings=settings, stay_id=found.id, start=start, end=end)
    handover, sites = await read_long(request, read, (end - start) / 86400 * len(SITES))
    at_risk = {*AT_RISK, *found.plan.wounds}.union(*(alert.sites for alert in handover.alerts))
    lanes = [totals for totals in sites if totals.site in at_risk]
    grids = {block.mat.grid for block in settings.mats_by_id.values()}
    shown = {
        "handover": handover,
        "is_whole": length_s >= last - first,
        "site_lanes": sorted(lanes, key=lambda totals: SITE_INDEX[totals.site]),
        "other_sites": [each for each in sites if each.site not in at_risk and each.loaded_s],
        "mats": [structs.asdict(grid) for grid in grids],
        "all_beds": settings.beds,
    }
    return await run_in_threadpool(render, request, "stay.html", 200, **shown)


def _read(
    db: Connection, settings: Settings, stay_id: str, start: float, end: float
) -> tuple[Handover, list[SiteTotals]]:
    handover = reports.handover(db, settings, stay_id, start=start, end=end)
    periods = exports.sites_of_stay(db, settings, stay_id, start=start, end=end).items
    return handover, site_totals(periods, start, end, ward_zone(settings))
