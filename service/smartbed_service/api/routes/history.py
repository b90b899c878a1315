"""History. A bed's is that of its current stay, so one router serves under both."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

import msgspec
from fastapi import APIRouter, Depends, Request, Response

from smartbed_service.actions.reporting import exports, reports
from smartbed_service.api import audit, queries
from smartbed_service.api.dependencies import BULK_READING, CurrentService, CurrentSettings, Db
from smartbed_service.api.queries import LARGEST_PAGE, Paging, Span
from smartbed_service.api.schemas import care
from smartbed_service.api.schemas.base import Listing, Output, TimeIn
from smartbed_service.api.schemas.poses import Frame, Pose, frame_json, pose_json
from smartbed_service.api.schemas.reports import Handover
from smartbed_service.api.spreadsheets import (
    CsvResponse,
    every_page,
    pose_row,
    spreadsheet,
    spreadsheet_of,
)
from smartbed_service.care.errors import NotFoundError
from smartbed_service.csv_rows import POSE_COLUMNS
from smartbed_service.store import alerts, history, poses

# Times go out rounded to a microsecond, and one that comes back must still find its pose.
_ROUNDING_S = 1e-6


def _router(find_stay: Callable[..., str]) -> APIRouter:
    router = APIRouter(tags=["history"])
    stay = Depends(find_stay)

    @router.get("/poses", response_model=Listing[Pose], dependencies=[BULK_READING])
    def list_poses(stay_id: Annotated[str, stay], db: Db, span: Span, paging: Paging) -> Response:
        """Stored poses, oldest first: one for each change, and a heartbeat."""
        page = poses.poses(db, stay_id, **_widened(span), **paging)
        return _json({"items": [pose_json(item) for item in page.items], "next": page.next})

    @router.get("/frames", response_model=Listing[Frame], dependencies=[BULK_READING])
    def list_frames(stay_id: Annotated[str, stay], db: Db, span: Span, paging: Paging) -> Response:
        """Stored poses with their body sites and pictures, oldest first."""
        page = poses.poses(db, stay_id, pictures=True, **_widened(span), **paging)
        return _json({"items": [frame_json(item) for item in page.items], "next": page.next})

    @router.get("/frame", response_model=Frame)
    def read_frame(stay_id: Annotated[str, stay], db: Db, time: TimeIn | None = None) -> Response:
        """The last stored frame at or before a time, by default now."""
        snapshot = poses.pose_at(db, stay_id, None if time is None else time + _ROUNDING_S)
        if snapshot is None:
            raise NotFoundError("no frame was stored by that time")
        return _json(frame_json(snapshot))

    @router.get("/episodes")
    def list_episodes(
        stay_id: Annotated[str, stay], db: Db, span: Span, paging: Paging
    ) -> Listing[care.Episode]:
        """Stretches of one confirmed posture, and gaps, oldest first."""
        return Listing[care.Episode].model_validate(history.episodes(db, stay_id, **span, **paging))

    @router.get("/charted")
    def list_charted(
        stay_id: Annotated[str, stay], db: Db, settings: CurrentSettings, span: Span, paging: Paging
    ) -> Listing[care.ChartedEvent]:
        """What staff recorded, oldest first."""
        page = history.charted(db, settings, stay_id, **span, **paging)
        return Listing[care.ChartedEvent].model_validate(page)

    @router.get("/pauses")
    def list_pauses(
        stay_id: Annotated[str, stay], db: Db, span: Span, paging: Paging
    ) -> Listing[care.Pause]:
        """Pauses, oldest first."""
        return Listing[care.Pause].model_validate(history.pauses(db, stay_id, **span, **paging))

    @router.get("/sites", dependencies=[BULK_READING])
    def list_sites(
        stay_id: Annotated[str, stay], db: Db, settings: CurrentSettings, span: Span, paging: Paging
    ) -> Listing[care.SitePeriod]:
        """Stretches in which a body site was loaded, free or unseen, oldest first."""
        page = exports.sites_of_stay(db, settings, stay_id, **span, **paging)
        return Listing[care.SitePeriod].model_validate(page)

    @router.get("/sites.csv", response_class=CsvResponse, dependencies=[BULK_READING])
    def download_sites(
        stay_id: Annotated[str, stay], db: Db, settings: CurrentSettings, span: Span
    ) -> CsvResponse:
        """All those stretches as CSV."""
        periods = exports.sites_of_stay(db, settings, stay_id, **span).items
        return spreadsheet_of(f"sites-{stay_id}", care.SitePeriod, [periods])

    @router.get("/handover")
    def read_handover(
        stay_id: Annotated[str, stay], db: Db, settings: CurrentSettings, span: Span
    ) -> Handover:
        """The timeline, totals, alerts and charting of a stretch of time, by default a shift."""
        shift = queries.shift(settings, span)
        return Handover.model_validate(reports.handover(db, settings, stay_id, **shift))

    router.get("/{table}.csv", response_class=CsvResponse)(_download(stay))
    return router


def _download(stay: Any) -> Callable[..., CsvResponse]:
    def download_history(
        request: Request,
        table: Literal["poses", "episodes", "charted", "pauses", "alerts"],
        stay_id: Annotated[str, stay],
        service: CurrentService,
        span: Span,
    ) -> CsvResponse:
        """A whole list as CSV."""
        audit.note(request, detail=table)
        settings = service.settings
        tables: dict[str, tuple[type[Output], Callable[..., Any]]] = {
            "poses": (Pose, poses.poses),
            "episodes": (care.Episode, history.episodes),
            "charted": (care.ChartedEvent, lambda db, **q: history.charted(db, settings, **q)),
            "pauses": (care.Pause, history.pauses),
            "alerts": (care.Alert, alerts.alerts),
        }
        schema, query = tables[table]
        pages = every_page(
            service.store,
            lambda db, at: query(db, stay_id=stay_id, cursor=at, limit=LARGEST_PAGE, **span),
        )
        name = f"{table}-{stay_id}"
        if schema is Pose:
            rows = (map(pose_row, items) for items in pages)
            return spreadsheet(name, ("bed", "time", *POSE_COLUMNS), rows)
        return spreadsheet_of(name, schema, pages)

    return download_history


def _widened(span: queries.SpanQuery) -> queries.SpanQuery:
    return {"start": span["start"] and span["start"] - _ROUNDING_S, "end": span["end"]}


def _json(body: object) -> Response:
    """Validating a thousand poses would take longer than reading them."""
    return Response(msgspec.json.encode(body), media_type="application/json")


of_bed = _router(queries.stay_in_bed)
of_stay = _router(queries.known_stay)
