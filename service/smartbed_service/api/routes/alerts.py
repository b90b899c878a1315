"""Alerts."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from starlette.requests import HTTPConnection

from smartbed_service.actions import alert_answers
from smartbed_service.api import audit
from smartbed_service.api.auth.ward_limits import visible_beds
from smartbed_service.api.dependencies import NURSES_ONLY, Changes, CurrentSettings, Db
from smartbed_service.api.queries import Paging, Span, known_stay, stay_in_bed
from smartbed_service.api.schemas.base import Listing
from smartbed_service.api.schemas.care import Alert, AlertEvent
from smartbed_service.care import records
from smartbed_service.store import alerts
from smartbed_web.words import WORDS

router = APIRouter(prefix="/alerts", tags=["alerts"])


@router.get("")
def list_alerts(
    request: Request,
    db: Db,
    settings: CurrentSettings,
    span: Span,
    paging: Paging,
    bed: Annotated[str | None, Query(description="Its current stay's, and its mat's.")] = None,
    stay: str | None = None,
    state: Annotated[list[records.AlertState] | None, Query()] = None,
    kind: records.AlertKind | None = None,
) -> Listing[Alert]:
    """Alerts, newest first."""
    if bed:
        stay_in_bed(request, db, settings, bed)
    if stay:
        known_stay(request, db, stay)
    page = alerts.alerts(
        db,
        bed=bed or None,
        stay_id=stay or None,
        states=state or (),
        kind=kind,
        in_beds=visible_beds(request),
        **span,
        **paging,
    )
    audit.note_seen(request, (alert.stay_id for alert in page.items))
    return Listing[Alert].model_validate(page)


@router.get("/{alert}")
def read_alert(request: Request, alert: str, db: Db) -> Alert:
    """One alert."""
    return _noted(request, alerts.alert(db, alert))


@router.get("/{alert}/history")
def read_alert_history(request: Request, alert: str, db: Db) -> Listing[AlertEvent]:
    """Every change to an alert, oldest first."""
    _noted(request, alerts.alert(db, alert))
    return Listing[AlertEvent].model_validate({"items": alerts.alert_history(db, alert)})


@router.post("/{alert}/acknowledge", dependencies=[NURSES_ONLY])
def acknowledge_alert(request: Request, alert: str, changes: Changes) -> Alert:
    """Silence an alert for a time. It resets no clock."""
    with changes.to_care() as act:
        return _noted(request, alert_answers.acknowledge(act, alert))


@router.post("/{alert}/resolve", dependencies=[NURSES_ONLY])
def resolve_alert(request: Request, alert: str, changes: Changes) -> Alert:
    """Resolve an alert that waits for a person. Any other kind gives 409: it resolves itself."""
    with changes.to_care() as act:
        return _noted(request, alert_answers.resolve(act, alert))


def _noted(request: HTTPConnection, alert: records.Alert) -> Alert:
    audit.note(request, bed=alert.bed, stay_id=alert.stay_id, detail=WORDS["alert"][alert.kind])
    return Alert.model_validate(alert)
