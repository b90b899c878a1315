"""Mats, and the beds that they lie on."""

from fastapi import APIRouter

from smartbed_service.actions import mats
from smartbed_service.api.dependencies import NURSES_ONLY, UNAUDITED, Changes, CurrentSettings, Db
from smartbed_service.api.schemas.actions import MatChoice
from smartbed_service.api.schemas.base import Listing
from smartbed_service.api.schemas.beds import BedMat, PlacedMat
from smartbed_service.store.beds import stays_and_mats

router = APIRouter(tags=["mats"])


@router.get("/mats", dependencies=[UNAUDITED])
def list_mats(db: Db, settings: CurrentSettings) -> Listing[PlacedMat]:
    """Every mat, with the bed that it is on."""
    stored = stays_and_mats(db, settings.beds_by_id)
    bed_of = {stored[bed][1] if bed in stored else bed: bed for bed in settings.beds_by_id}
    items = [
        PlacedMat(id=b.id, bed=bed_of.get(b.id), size=b.mat.size, seen_from=b.mat.seen_from)
        for b in settings.beds
    ]
    return Listing[PlacedMat](items=items)


@router.put("/beds/{bed}/mat", dependencies=[NURSES_ONLY])
def place_mat(bed: str, choice: MatChoice, changes: Changes) -> BedMat:
    """Put a mat on the bed in place of its own, or with null take its mat off."""
    with changes.to_care() as act:
        mats.place_mat(act, bed, choice.mat, choice.time)
        changes.note(detail=f"mat {choice.mat}" if choice.mat else "no mat")
    return BedMat(bed=bed, mat=choice.mat)
