"""The caller's own account and patients. Any role may change these."""

import time

from fastapi import APIRouter, HTTPException, Request
from msgspec import structs

from smartbed_service.actions import board
from smartbed_service.api.auth.signing_in import password_holder
from smartbed_service.api.dependencies import (
    HASHING,
    UNAUDITED,
    Caller,
    Changes,
    CurrentService,
    CurrentSettings,
    Db,
    UserId,
)
from smartbed_service.api.schemas.base import Listing
from smartbed_service.api.schemas.people import Me, PasswordChange, Session
from smartbed_service.store.people import my_patients, users
from smartbed_service.store.people.credentials import Kind
from smartbed_service.store.people.passwords import hash_password

router = APIRouter(prefix="/me", tags=["me"])


@router.get("", dependencies=[UNAUDITED])
async def read_me(caller: Caller) -> Me:
    """The caller's name and role."""
    return Me.model_validate(caller)


@router.post("/activity", status_code=204, dependencies=[UNAUDITED])
async def note_activity() -> None:
    """Say that a person is at the screen. Like any change, it puts off signing out."""


@router.get("/session", dependencies=[UNAUDITED])
async def read_session(caller: Caller, service: CurrentService) -> Session:
    """When the session will lock. Asking is not use."""
    if caller.kind is not Kind.SESSION:
        return Session(locks_in_s=None)
    sign_out_after = service.settings.server.sign_out_after
    if service.audit_writer.was_just_used(caller.id):
        caller = structs.replace(caller, last_used_at=time.time())
    return Session(locks_in_s=max(caller.locks_at(sign_out_after) - time.time(), 0))


@router.put("/password", status_code=204, dependencies=[HASHING])
def change_own_password(
    request: Request, change: PasswordChange, caller: Caller, user_id: UserId, changes: Changes
) -> None:
    """Change the caller's password, and end their other sessions."""
    if not password_holder(request, caller.name, change.current_password):
        raise HTTPException(403, "the current password is wrong")
    password_hash = hash_password(change.password)
    with changes.to_people() as db:
        users.set_password(db, user_id, password_hash, keep_session=caller.id)


@router.get("/beds", dependencies=[UNAUDITED])
def list_own_beds(db: Db, caller: Caller, settings: CurrentSettings) -> Listing[str]:
    """The beds of the caller's own patients."""
    mine = my_patients.my_beds(db, caller.user_id)
    beds = [bed.id for bed in settings.beds if bed.id in mine and caller.sees(bed.ward)]
    return Listing[str](items=beds)


@router.put("/beds/{bed}", status_code=204)
def add_own_bed(bed: str, user_id: UserId, settings: CurrentSettings, changes: Changes) -> None:
    """Add a bed. If its patient is transferred, their new bed takes its place."""
    with changes.to_people() as db:
        my_patients.mark(db, user_id, bed, board.current_stay_id(db, settings, bed))


@router.delete("/beds/{bed}", status_code=204)
def remove_own_bed(bed: str, user_id: UserId, settings: CurrentSettings, changes: Changes) -> None:
    """Take a bed off the list."""
    with changes.to_people() as db:
        my_patients.unmark(db, user_id, board.bed_settings(settings, bed).id)
