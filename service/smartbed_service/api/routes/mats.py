"""Mats, and the beds that they lie on."""

from fastapi import APIRouter, Request
from sqlalchemy import Connection

from smartbed_core.settings import Settings
from smartbed_service.actions import mats
from smartbed_service.api.auth.ward_limits import check_bed, visible_beds
from smartbed_service.api.dependencies import NURSES_ONLY, UNAUDITED, Changes, CurrentSettings, Db
from smartbed_service.api.schemas.actions import MatChoice
from smartbed_service.api.schemas.base import Listing
from smartbed_service.api.schemas.beds import BedMat, PlacedMat
from smartbed_service.store.beds import stays_and_mats

router = APIRouter(tags=["mats"])


@router.get("/mats", dependencies=[UNAUDITED])
def list_mats(db: Db, settings: CurrentSettings, request: Request) -> Listing[PlacedMat]:
    """Every mat, with the bed that it is on."""
    bed_of, visible = _beds_by_mat(db, settings), visible_beds(request)
    items = [
        PlacedMat(id=b.id, bed=bed_of.get(b.id), size=b.mat.size, seen_from=b.mat.seen_from)
        for b in settings.beds
        if visible is None or b.id not in bed_of or bed_of[b.id] in visible
    ]
    return Listing[PlacedMat](items=items)


@router.put("/beds/{bed}/mat", dependencies=[NURSES_ONLY])
def place_mat(request: Request, bed: str, choice: MatChoice, changes: Changes) -> BedMat:
    """Put a mat on the bed in place of its own, or with null take its mat off."""
    with changes.to_care() as act:
        if choice.mat:
            check_bed(request, _beds_by_mat(act.db, act.settings).get(choice.mat, bed))
        mats.place_mat(act, bed, choice.mat, choice.time)
        changes.note(detail=f"mat {choice.mat}" if choice.mat else "no mat")
    return BedMat(bed=bed, mat=choice.mat)


def _beds_by_mat(db: Connection, settings: Settings) -> dict[str | None, str]:
    stored = stays_and_mats(db, settings.beds_by_id)
    return {stored[bed][1] if bed in stored else bed: bed for bed in settings.beds_by_id}
