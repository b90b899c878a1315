"""HL7 messages that wait for somebody to settle them."""

from fastapi import APIRouter, Request
from msgspec.structs import replace
from pydantic import Field

from smartbed_service.api import audit
from smartbed_service.api.auth.ward_limits import visible_beds, without_other_beds
from smartbed_service.api.dependencies import NURSES_ONLY, Changes, CurrentSettings, Db
from smartbed_service.api.schemas.base import Listing, Output, Time
from smartbed_service.store.messages import questions

router = APIRouter(prefix="/hl7/questions", tags=["HL7"])


class Hl7Question(Output):
    """A message that was refused, or that may or may not be about the patient in a bed."""

    id: str
    time: Time
    reason: str
    event: str
    control_id: str
    bed: str | None
    patient_name: str = Field(description="As the message has it.")
    record_number: str
    authority: str
    messages: int = Field(description="How many have come with the same matter.")
    can_apply: bool
    was_applied: bool = Field(description="It stands, but somebody should look at the bed.")


@router.get("")
def list_hl7_questions(
    request: Request, db: Db, settings: CurrentSettings, ward: str | None = None
) -> Listing[Hl7Question]:
    """Oldest first. Those about no bed are listed for every ward, and an unknown ward gets all."""
    beds = settings.bed_ids_by_ward.get(ward or "", ())
    found = [q for q in questions.open_questions(db) if not beds or q.bed in (None, *beds)]
    if (visible := visible_beds(request)) is not None:
        theirs = (q for q in found if q.bed is None or q.bed in visible)
        found = [replace(q, reason=without_other_beds(request, q.reason)) for q in theirs]
    if not found:
        audit.skip(request)
    return Listing[Hl7Question].model_validate({"items": found})


@router.post("/{question}/apply", status_code=204, dependencies=[NURSES_ONLY])
def apply_hl7_message(question: str, changes: Changes) -> None:
    """Say that the message is right, and do what it says. 409 if it still does not fit."""
    from smartbed_service.workers.hl7.settling import apply_as_staff

    with changes.to_care() as act:
        _note(changes, apply_as_staff(act, question))


@router.post("/{question}/dismiss", status_code=204, dependencies=[NURSES_ONLY])
def dismiss_hl7_message(question: str, changes: Changes) -> None:
    """Leave things as they are."""
    with changes.to_care() as act:
        _note(changes, questions.settle(act.db, question))


def _note(changes: Changes, question: questions.Question) -> None:
    changes.note(bed=question.bed, detail=f"{question.event} {question.control_id}")
