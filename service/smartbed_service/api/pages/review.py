"""Finding a patient, and the review of a stay that may have ended."""

import time

from fastapi import APIRouter, Depends, Request, Response
from msgspec import structs

from smartbed_core.sites import SITE_INDEX
from smartbed_service.actions import exports, reports
from smartbed_service.api.dependencies import ACTIVITY, UNAUDITED, CurrentSettings, Db
from smartbed_service.api.pages.rendering import render, ward_zone
from smartbed_service.api.queries import LONGEST_REPORT_DAYS, Span, known_stay
from smartbed_service.care.site_totals import site_totals
from smartbed_service.care.skin import AT_RISK
from smartbed_service.store import history

router = APIRouter(dependencies=[ACTIVITY])

_SHORTEST_S = 60


@router.get("/find", dependencies=[UNAUDITED])
def open_search(request: Request) -> Response:
    """The search. What it then finds is audited."""
    return render(request, "find.html")


@router.get("/stays/{stay}", dependencies=[Depends(known_stay)])
def open_review(
    request: Request, stay: str, db: Db, settings: CurrentSettings, span: Span
) -> Response:
    """A period, moved and cut to lie within the stay. By default it is the whole stay."""
    found = history.stay(db, stay)
    first, last = found.start, found.end or time.time()
    start, end = span["start"] or first, span["end"] or last
    length_s = min(max(end - start, _SHORTEST_S), LONGEST_REPORT_DAYS * 86400)
    start = max(min(start, last - length_s), first)
    end = min(start + length_s, last)
    handover = reports.handover(db, settings, stay, start=start, end=end)
    periods = exports.sites_of_stay(db, settings, stay, start=start, end=end).items
    sites = site_totals(periods, start, end, ward_zone(settings))
    at_risk = {*AT_RISK, *found.plan.wounds}.union(*(a.sites for a in handover.alerts))
    return render(
        request,
        "stay.html",
        handover=handover,
        is_whole=length_s >= last - first,
        other_sites=[each for each in sites if each.site not in at_risk and each.loaded_s],
        site_lanes=sorted(
            (totals for totals in sites if totals.site in at_risk),
            key=lambda totals: SITE_INDEX[totals.site],
        ),
        mats=[structs.asdict(grid) for grid in {bed.mat.grid for bed in settings.beds}],
        all_beds=settings.beds,
    )
