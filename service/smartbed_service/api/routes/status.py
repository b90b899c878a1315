"""Readiness, the service's status and its metrics."""

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import PlainTextResponse

from smartbed_service.api.auth.ward_limits import visible_beds
from smartbed_service.api.dependencies import UNAUDITED, CurrentService, DbIfAble
from smartbed_service.api.schemas.status import Readiness, Status
from smartbed_service.api.unknown_filters import refuse_unknown_filters

router = APIRouter(tags=["service"], dependencies=[UNAUDITED])


@router.get("/healthz", responses={503: {"model": Readiness}}, openapi_extra={"security": []})
def read_readiness(service: CurrentService, response: Response) -> Readiness:
    """200 once the service can take frames, else 503 with the parts that are missing."""
    service.health.read_roster()
    if missing := service.health.missing():
        response.status_code = 503
    return Readiness(ready=not missing, missing=missing)


@router.get("/api/v1/status", dependencies=[Depends(refuse_unknown_filters)])
def read_status(request: Request, service: CurrentService) -> Status:
    """What is wrong with the service, if anything. The WebSocket sends the same each second."""
    service.health.read_roster()
    visible = visible_beds(request)
    return service.health.status(lambda bed: visible is None or bed in visible)


@router.get("/metrics", response_class=PlainTextResponse)
def read_metrics(service: CurrentService, db: DbIfAble) -> Response:
    """Every worker's counters, for Prometheus."""
    from smartbed_service.api import metrics

    service.health.read_roster()
    return Response(metrics.exposition(service, db), media_type=metrics.MEDIA_TYPE)
