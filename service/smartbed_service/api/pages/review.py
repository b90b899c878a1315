"""Finding a patient, and the review of a stay that may have ended."""

import time
from functools import partial

from fastapi import APIRouter, Request, Response
from msgspec import structs
from starlette.concurrency import run_in_threadpool

from smartbed_service.actions.reporting.review import review
from smartbed_service.api import audit
from smartbed_service.api.dependencies import ACTIVITY, UNAUDITED, CurrentSettings
from smartbed_service.api.long_reads import read_in_thread, read_long
from smartbed_service.api.pages.rendering import render
from smartbed_service.api.queries import LONGEST_REPORT_DAYS, Span
from smartbed_service.store import history

router = APIRouter(dependencies=[ACTIVITY])

_SHORTEST_S = 60
_DETAILED_DAYS = 7
_EFFORT_OF_A_DAY = 3
"""A review reads its sites too, so each day costs it as much as this many cost a report."""


@router.get("/find", dependencies=[UNAUDITED])
def open_search(request: Request) -> Response:
    """The search. What it then finds is audited."""
    return render(request, "find.html")


@router.get("/stays/{stay}")
async def open_review(
    request: Request, stay: str, settings: CurrentSettings, span: Span, everything: bool = False
) -> Response:
    """A period, cut to the stay. By default it is the whole stay.

    A long one lists each turn, alert and entry only if `everything` is asked for.
    """
    found = await read_in_thread(request, partial(history.stay, stay_id=stay))
    audit.note(request, bed=found.bed, stay_id=found.id)
    first, last = found.start, found.end or time.time()
    start, end = max(span["start"] or first, first), min(span["end"] or last, last)
    if is_outside := start > end:
        start, end = first, last
    end = min(max(end, start + _SHORTEST_S), last)
    start = max(min(start, end - _SHORTEST_S), end - LONGEST_REPORT_DAYS * 86400, first)
    days = (end - start) / 86400
    is_long = round(days, 1) > _DETAILED_DAYS
    in_detail = everything or not is_long
    read = partial(
        review, settings=settings, stay_id=found.id, start=start, end=end, in_detail=in_detail
    )
    grids = {block.mat.grid for block in settings.mats_by_id.values()}
    is_whole = end - start > last - first - 1
    is_idle = {
        "earlier": start < first + 1,
        "later": end > last - (1 if found.end else _SHORTEST_S),
        "in": end - start < _SHORTEST_S + 1,
        "out": is_whole,
    }
    shown = {
        "review": await read_long(request, read, days * _EFFORT_OF_A_DAY),
        "is_whole": is_whole,
        "is_idle": is_idle,
        "is_outside": is_outside,
        "is_long": is_long,
        "in_detail": in_detail,
        "everything": everything,
        "mats": [structs.asdict(grid) for grid in grids],
        "all_beds": settings.beds,
    }
    return await run_in_threadpool(render, request, "stay.html", 200, **shown)
