"""The outbox over HTTP: what was sent, and what could not be."""

import time
from typing import Annotated

from fastapi import APIRouter, Query

from smartbed_service.api.dependencies import ADMINS_ONLY, UNAUDITED, Changes, Db
from smartbed_service.api.queries import Paging
from smartbed_service.api.schemas.base import Listing, Output, Time
from smartbed_service.store.messages import outbox

router = APIRouter(prefix="/deliveries", tags=["Deliveries"])


class Delivery(Output):
    """One change of an alert, on its way to one receiver."""

    id: str
    receiver: str
    alert_id: str
    bed: str
    state: outbox.DeliveryState
    queued_at: Time
    attempts: int
    error: str | None
    delivered_at: Time | None


class Changed(Output):
    """How many deliveries an action applied to."""

    count: int


@router.get("", response_model=Listing[Delivery], dependencies=[UNAUDITED])
def list_deliveries(
    db: Db,
    paging: Paging,
    failing: Annotated[bool, Query(description="Only those whose last attempt failed.")] = False,
    receiver: str | None = None,
    alert: str | None = None,
) -> object:
    """Alerts sent to other systems, newest first."""
    return outbox.list_deliveries(db, failing=failing, receiver=receiver, alert_id=alert, **paging)


@router.post("/retry", dependencies=[ADMINS_ONLY])
def retry_deliveries(changes: Changes) -> Changed:
    """Try again every delivery that was given up."""
    with changes.to_people() as db:
        return Changed(count=outbox.retry_failed(db, time.time()))


@router.post("/dismiss", dependencies=[ADMINS_ONLY])
def dismiss_deliveries(changes: Changes, receiver: str) -> Changed:
    """Drop all that a receiver has not got, and the warning with it."""
    changes.note(detail=receiver[:64])
    with changes.to_people() as db:
        return Changed(count=outbox.dismiss_failing(db, receiver))
