"""Stays, from admission to discharge. Actions go by stay, and so never reach the next occupant."""

from fastapi import APIRouter, Depends, Request, Response
from msgspec import structs

from smartbed_service.actions import admissions, corrections, plans
from smartbed_service.api import audit
from smartbed_service.api.audit_words import plan_in_words
from smartbed_service.api.auth.ward_limits import check_bed, visible_beds
from smartbed_service.api.dependencies import NURSES_ONLY, Changes, Db
from smartbed_service.api.preconditions import check_if_match, with_etag
from smartbed_service.api.queries import Paging, known_stay, number_in
from smartbed_service.api.schemas.actions import (
    Admission,
    Discharging,
    MoveCorrection,
    Naming,
    PlanChange,
    Reopening,
    Search,
    Transfer,
)
from smartbed_service.api.schemas.base import Listing
from smartbed_service.api.schemas.care import Move, Stay, StayInFull
from smartbed_service.api.schemas.plans import PlanVersion
from smartbed_service.store import history, stay_search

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
    beds, bed = visible_beds(request), bed or None
    page = history.stays(db, bed=bed, admitted=admitted, current=current, in_beds=beds, **paging)
    audit.note_seen(request, (stay.id for stay in page.items))
    return Listing[Stay].model_validate(page)


@router.post("/stays/search")
def search_stays(request: Request, search: Search, db: Db, paging: Paging) -> Listing[Stay]:
    """Current and ended stays, newest first. It is a POST so that no name is in a URL."""
    before, beds = number_in(paging["cursor"]), visible_beds(request)
    page = stay_search.search_stays(db, search.text, beds, before, paging["limit"])
    audit.note_seen(request, (stay.id for stay in page.items))
    return Listing[Stay].model_validate(page)


@router.get("/stays/{stay}", dependencies=[Depends(known_stay)])
def read_stay(stay: str, db: Db, response: Response) -> StayInFull:
    """One stay, with the beds that it has been in."""
    fields = structs.asdict(history.stay(db, stay))
    fields["placements"] = history.occupancies(db, stay)
    return with_etag(response, StayInFull.model_validate(fields))


@router.get("/stays/{stay}/moves", dependencies=[Depends(known_stay)])
def list_moves(stay: str, db: Db) -> Listing[Move]:
    """The admission, transfers and discharge as they were entered, corrections too."""
    return Listing[Move].model_validate({"items": history.stay_moves(db, stay)})


@router.get("/stays/{stay}/plans", dependencies=[Depends(known_stay)])
def list_plans(stay: str, db: Db) -> Listing[PlanVersion]:
    """Every version of the plan, as they were entered."""
    return Listing[PlanVersion].model_validate({"items": history.plans(db, stay)})


@router.post("/beds/{bed}/admit", status_code=201, dependencies=[NURSES_ONLY])
def admit(
    request: Request, bed: str, admission: Admission, changes: Changes, response: Response
) -> Stay:
    """Admit a patient. A body already in the bed keeps its clocks.

    If-Match is of the bed's `newcomer`, or else of its `stay`.
    """
    patient, plan = admission.patient.record(), admission.plan.record() if admission.plan else None
    with changes.to_care() as act:
        if (there := act.monitor(act.known_bed(bed)).newcomer).patient is None:
            check_if_match(request, Stay.model_validate(act.clock.shown(there)))
        stay = admissions.admit(
            act, bed, patient, plan, **admission.model_dump(exclude={"patient", "plan"})
        )
        changes.note(stay_id=stay.id, detail=plan_in_words(stay.plan))
    return with_etag(response, Stay.model_validate(stay))


@router.put("/stays/{stay}/patient", dependencies=[NURSES_ONLY])
def name_patient(stay: str, naming: Naming, changes: Changes, response: Response) -> Stay:
    """Give a stay its patient, or correct the name."""
    with changes.to_care() as act:
        patient = naming.record(act.stay(stay).patient)
        named = admissions.name_stay(act, stay, patient, naming.another_patient)
        changes.note(bed=named.bed)
    return with_etag(response, Stay.model_validate(named))


@router.put("/stays/{stay}/plan", dependencies=[NURSES_ONLY])
def change_plan(stay: str, plan: PlanChange, changes: Changes, response: Response) -> Stay:
    """Replace the care plan. It changes no figure of an earlier time."""
    with changes.to_care() as act:
        changed = plans.change_plan(act, stay, plan.record(), plan.time)
        changes.note(bed=changed.bed)
    return with_etag(response, Stay.model_validate(changed))


@router.post("/stays/{stay}/transfer", dependencies=[NURSES_ONLY])
def transfer(request: Request, stay: str, move: Transfer, changes: Changes) -> Stay:
    """Move a patient, with their history and clocks, to a free bed, or swap two."""
    if move.swap:
        check_bed(request, move.to_bed)
    how = ", as a swap" * move.swap + ", with the mat" * move.with_mat
    with changes.to_care() as act:
        changes.note(bed=act.stay(stay).bed, detail=f"to {move.to_bed}{how}")
        moved = admissions.transfer(act, stay, **move.model_dump())
    return Stay.model_validate(moved)


@router.post("/stays/{stay}/discharge", dependencies=[NURSES_ONLY])
def discharge(stay: str, changes: Changes, how: Discharging | None = None) -> Stay:
    """End a stay. Its history can still be read by its id."""
    with changes.to_care() as act:
        ended = admissions.discharge(act, stay, **(how or Discharging()).model_dump())
        changes.note(bed=ended.bed)
    return Stay.model_validate(ended)


@router.post("/stays/{stay}/reopen", dependencies=[NURSES_ONLY])
def undo_discharge(stay: str, changes: Changes, where: Reopening | None = None) -> Stay:
    """Undo a discharge. The plan, the history and the clocks are as if it had never been."""
    with changes.to_care() as act:
        back = corrections.reopen(act, stay, where.to_bed if where else None)
        changes.note(bed=back.bed)
    return Stay.model_validate(back)


@router.post("/moves/{move}/correct", status_code=201, dependencies=[NURSES_ONLY])
def correct_move(move: str, correction: MoveCorrection, changes: Changes) -> Move:
    """Append a correction of an admission, a transfer or a discharge. The first move stays."""
    with changes.to_care() as act:
        new = corrections.correct_move(act, move, **correction.model_dump())
        what = f"{new.kind}: struck out" if new.struck else new.kind
        changes.note(bed=new.bed or new.from_bed, stay_id=new.stay_id, detail=what)
    return Move.model_validate(new)
