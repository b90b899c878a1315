"""A ward's history across stays."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Literal

from fastapi import APIRouter, Request
from sqlalchemy import Connection

from smartbed_core.sites import sites_json
from smartbed_service.actions.reporting import exports
from smartbed_service.api import audit
from smartbed_service.api.auth.ward_limits import visible_beds
from smartbed_service.api.dependencies import Caller, CurrentService, Db
from smartbed_service.api.queries import LARGEST_PAGE, ChosenBeds, Span, SpanQuery
from smartbed_service.api.schemas import care
from smartbed_service.api.schemas.base import Output
from smartbed_service.api.service import Service
from smartbed_service.api.spreadsheets import (
    CsvResponse,
    every_page,
    pose_row,
    spreadsheet,
)
from smartbed_service.care.poses.pictures import Snapshot
from smartbed_service.care.records import Occupancy
from smartbed_service.csv_rows import POSE_COLUMNS, SITE_COLUMNS
from smartbed_service.store import poses
from smartbed_service.store.paging import Page
from smartbed_service.store.people import present_beds

router = APIRouter(tags=["history"])

_WHOSE = "stay_id", "bed"
_Rows = Iterator[list[dict[str, Any]]]


@router.get("/export/{table}.csv", response_class=CsvResponse)
def export_ward(
    request: Request,
    table: Literal["poses", "episodes", "sites"],
    db: Db,
    service: CurrentService,
    beds: ChosenBeds,
    span: Span,
    caller: Caller,
    ward: str | None = None,
    mine: bool = False,
) -> CsvResponse:
    """The history of everyone who was in these beds, as one CSV file. It names no patient."""
    retired = {} if mine else exports.retired_beds(db, service.settings)
    of_ward = [bed for bed, its in retired.items() if caller.sees(its) and (ward or its) == its]
    occupied = exports.occupied(db, [*beds, *of_ward], **span)
    if (visible := visible_beds(request)) is not None:
        not_moved_on = present_beds.stays_within(db, visible)
        occupied = [each for each in occupied if each.stay_id in not_moved_on]
    audit.note(request, detail=f"{table} of {ward or 'all beds'}")
    audit.note_seen(request, (each.stay_id for each in occupied))
    if table == "poses":
        columns = *_WHOSE, "time", *POSE_COLUMNS, *SITE_COLUMNS
        return spreadsheet(table, columns, _poses(service, occupied, span))
    schema: type[Output] = care.Episode if table == "episodes" else care.SitePeriod
    read = exports.episodes if table == "episodes" else exports.sites
    fields = list(dict.fromkeys([*_WHOSE, *schema.model_fields]))
    return spreadsheet(table, fields, _records(service, occupied, schema, read))


def _poses(service: Service, occupied: list[Occupancy], span: SpanQuery) -> _Rows:
    beds = {each.bed for each in occupied}

    def fetch(stay_id: str, db: Connection, cursor: str | None) -> Page[Snapshot]:
        return poses.poses(db, stay_id, cursor=cursor, limit=LARGEST_PAGE, **span)

    for stay_id in dict.fromkeys(each.stay_id for each in occupied):
        for snapshots in every_page(service.store, partial(fetch, stay_id)):
            here = (snapshot for snapshot in snapshots if snapshot.bed in beds)
            yield [pose_row(each, sites=sites_json(each.pose.sites)) for each in here]


def _records(
    service: Service, occupied: list[Occupancy], schema: type[Output], read: Callable[..., Any]
) -> _Rows:
    for each in occupied:
        with service.store.reading() as db:
            records = read(db, service.settings, each)
        whose = {"stay_id": each.stay_id, "bed": each.bed}
        yield [schema.model_validate(item).model_dump(mode="json") | whose for item in records]
