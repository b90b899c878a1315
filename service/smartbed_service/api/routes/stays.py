"""Stays, from admission to discharge. Actions go by stay, and so never reach the next occupant."""

from fastapi import APIRouter, Depends, Request, Response
from msgspec import structs

from smartbed_service.actions import admissions
from smartbed_service.api import audit
from smartbed_service.api.audit_words import plan_in_words
from smartbed_service.api.dependencies import NURSES_ONLY, Changes, Db
from smartbed_service.api.preconditions import with_etag
from smartbed_service.api.queries import Paging, known_stay
from smartbed_service.api.schemas.actions import Admission, PatientIn, PlanIn, Transfer
from smartbed_service.api.schemas.base import Listing
from smartbed_service.api.schemas.care import Stay, StayInFull
from smartbed_service.store import history

router = APIRouter(tags=["stays"])


@router.get("/stays")
def list_stays(
    request: Request,
    db: Db,
    paging: Paging,
    bed: str | None = None,
    admitted: bool | None = None,
    current: bool | None = None,
) -> Listing[Stay]:
    """Stays, newest first."""
    page = history.stays(db, bed=bed, admitted=admitted, current=current, **paging)
    audit.note_seen(request, (stay.id for stay in page.items))
    return Listing[Stay].model_validate(page)


@router.get("/stays/{stay}", dependencies=[Depends(known_stay)])
def read_stay(stay: str, db: Db, response: Response) -> StayInFull:
    """One stay, with the beds that it has been in."""
    fields = structs.asdict(history.stay(db, stay))
    fields["placements"] = history.placements(db, stay)
    return with_etag(response, StayInFull.model_validate(fields))


@router.post("/beds/{bed}/admit", status_code=201, dependencies=[NURSES_ONLY])
def admit(bed: str, admission: Admission, changes: Changes, response: Response) -> Stay:
    """Admit a patient. A body already in the bed keeps its clocks."""
    with changes.to_care() as act:
        stay = admissions.admit(act, bed, admission.patient.record(), admission.plan.record())
        changes.note(stay_id=stay.id, detail=plan_in_words(stay.plan))
    return with_etag(response, Stay.model_validate(stay))


@router.put("/stays/{stay}/patient", dependencies=[NURSES_ONLY])
def name_patient(stay: str, patient: PatientIn, changes: Changes, response: Response) -> Stay:
    """Give a stay its patient, or correct the name."""
    with changes.to_care() as act:
        named = admissions.name_stay(act, stay, patient.record())
        changes.note(bed=named.bed)
    return with_etag(response, Stay.model_validate(named))


@router.put("/stays/{stay}/plan", dependencies=[NURSES_ONLY])
def change_plan(stay: str, plan: PlanIn, changes: Changes, response: Response) -> Stay:
    """Replace the care plan."""
    with changes.to_care() as act:
        changed = admissions.change_plan(act, stay, plan.record())
        changes.note(bed=changed.bed)
    return with_etag(response, Stay.model_validate(changed))


@router.post("/stays/{stay}/transfer", dependencies=[NURSES_ONLY])
def transfer(stay: str, move: Transfer, changes: Changes) -> Stay:
    """Move a patient, with their history and clocks, to a free bed."""
    with changes.to_care() as act:
        changes.note(bed=history.stay(act.db, stay).bed, detail=f"to {move.to_bed}")
        moved = admissions.transfer(act, stay, move.to_bed)
    return Stay.model_validate(moved)


@router.post("/stays/{stay}/discharge", dependencies=[NURSES_ONLY])
def discharge(stay: str, changes: Changes) -> Stay:
    """End a stay. Its history can still be read by its id."""
    with changes.to_care() as act:
        ended = admissions.discharge(act, stay)
        changes.note(bed=ended.bed)
    return Stay.model_validate(ended)
