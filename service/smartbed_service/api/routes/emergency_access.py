"""Opening a ward that is not the caller's, in an emergency."""

import time

from fastapi import APIRouter, Request
from pydantic import Field

from smartbed_service.api import audit
from smartbed_service.api.dependencies import (
    Caller,
    Changes,
    CurrentSettings,
    Nurse,
    UserId,
)
from smartbed_service.api.queries import beds_of
from smartbed_service.api.schemas.base import Input, Line, Output, Time
from smartbed_service.care.errors import ConflictError
from smartbed_service.store.people import credentials
from smartbed_service.store.people.audit import stays_by_bed

router = APIRouter(tags=["me"])

EMERGENCY_S = 3600


class Emergency(Input):
    """Which ward the caller needs, and why."""

    ward: Line = Field(min_length=1)
    reason: Line = Field(min_length=3, description="It is audited, so name no patient in it.")


class EmergencyAccess(Output):
    """A ward that is open to the caller's session for a time."""

    ward: str
    until: Time


@router.post("/me/emergency-access", status_code=201)
def open_ward_in_emergency(
    request: Request,
    emergency: Emergency,
    nurse: Nurse,
    _: UserId,
    settings: CurrentSettings,
    changes: Changes,
) -> EmergencyAccess:
    """Open another ward to this session for an hour."""
    beds, until = beds_of(settings, emergency.ward), time.time() + EMERGENCY_S
    if nurse.wards is None or emergency.ward in nurse.wards:
        raise ConflictError("that ward is one of yours already")
    with changes.to_people() as db:
        credentials.set_opened_wards(db, nurse.id, {**nurse.opened_wards, emergency.ward: until})
        changes.note(detail=f"{emergency.ward}: {emergency.reason}")
        stays = stays_by_bed(db)
        audit.note_seen(request, (stay for bed in beds for stay in stays.get(bed, ())))
    return EmergencyAccess.model_validate({"ward": emergency.ward, "until": until})


@router.delete("/me/emergency-access", status_code=204)
def end_emergency_access(caller: Caller, _: UserId, changes: Changes) -> None:
    """Close the wards that this session has opened."""
    with changes.to_people() as db:
        credentials.set_opened_wards(db, caller.id, {})
        changes.note(detail=", ".join(caller.opened_wards))
