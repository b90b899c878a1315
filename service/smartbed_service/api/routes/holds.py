"""Holding a stay's pictures beyond the purge."""

from typing import Annotated

from fastapi import APIRouter, Depends

from smartbed_service.actions import holds
from smartbed_service.api.dependencies import ADMINS_ONLY, NURSES_ONLY, Changes, Db
from smartbed_service.api.queries import known_stay
from smartbed_service.api.schemas.base import Listing
from smartbed_service.api.schemas.holds import Hold, HoldIn
from smartbed_service.store.holds import of_stay

router = APIRouter(tags=["history"])


@router.get("/stays/{stay}/holds")
def list_holds(stay_id: Annotated[str, Depends(known_stay)], db: Db) -> Listing[Hold]:
    """Every hold on the stay's pictures, oldest first."""
    return Listing[Hold].model_validate({"items": of_stay(db, stay_id)})


@router.post("/stays/{stay}/hold", status_code=201, dependencies=[NURSES_ONLY])
def hold_pictures(stay: str, changes: Changes, wanted: HoldIn | None = None) -> Hold:
    """Keep the stay's poses and pictures until an admin releases them."""
    with changes.to_care() as act:
        held = holds.hold(act, stay, wanted.reason if wanted else "")
        changes.note(bed=act.stay(stay).bed)
    return Hold.model_validate(held)


@router.post("/stays/{stay}/release", dependencies=[ADMINS_ONLY])
def release_pictures(stay: str, changes: Changes) -> Hold:
    """End the hold. Poses older than `keep_poses` are deleted within a day."""
    with changes.to_care() as act:
        released = holds.release(act, stay)
        changes.note(bed=act.stay(stay).bed)
    return Hold.model_validate(released)
