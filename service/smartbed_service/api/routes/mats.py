"""Mats, and the beds that they lie on."""

from collections.abc import Collection

from fastapi import APIRouter, Request
from sqlalchemy import Connection

from smartbed_core.settings import Settings
from smartbed_core.settings.server import Role
from smartbed_service.actions import mats, registry
from smartbed_service.api.auth.ward_limits import check_bed, visible_beds
from smartbed_service.api.dependencies import (
    ADMINS_ONLY,
    NURSES_ONLY,
    UNAUDITED,
    Caller,
    Changes,
    CurrentSettings,
    Db,
)
from smartbed_service.api.schemas.actions import MatChoice
from smartbed_service.api.schemas.base import Listing
from smartbed_service.api.schemas.beds import BedMat
from smartbed_service.api.schemas.care import AnonymousAlert
from smartbed_service.api.schemas.registry import MatIn, PlacedMat
from smartbed_service.care.errors import InvalidError, NotFoundError
from smartbed_service.care.sensing.health import faults_of
from smartbed_service.store import alerts
from smartbed_service.store.beds import stays_and_mats
from smartbed_service.store.clock import clock_of
from smartbed_service.store.mats import mat_states

router = APIRouter(tags=["mats"])


@router.get("/mats", dependencies=[UNAUDITED])
def list_mats(
    db: Db, settings: CurrentSettings, caller: Caller, request: Request
) -> Listing[PlacedMat]:
    """Every mat, with the bed that it is on."""
    visible = visible_beds(request)
    found = _described(db, settings, settings.mats_by_id, caller.role is Role.ADMIN)
    items = [mat for mat in found if visible is None or mat.bed is None or mat.bed in visible]
    return Listing[PlacedMat](items=items)


@router.post("/mats", status_code=201, dependencies=[ADMINS_ONLY])
def add_mat(mat: MatIn, changes: Changes) -> PlacedMat:
    """Add a mat. It is read from now on, and is on no bed until it is put on one."""
    with changes.to_care() as act:
        registry.add_mat(act, mat.block())
        changes.note(detail=f"{mat.id}, {act.settings.mats_by_id[mat.id].origin}")
        return _described(act.db, act.settings, [mat.id], is_admin=True)[0]


@router.put("/mats/{mat_id}", dependencies=[ADMINS_ONLY])
def change_mat(mat_id: str, mat: MatIn, changes: Changes) -> PlacedMat:
    """Replace the settings of a mat that was added, as when accepting a dead row."""
    if mat.id != mat_id:
        raise InvalidError("a mat keeps its id; add it again under another")
    with changes.to_care() as act:
        registry.change_mat(act, mat.block())
        return _described(act.db, act.settings, [mat.id], is_admin=True)[0]


@router.delete("/mats/{mat_id}", status_code=204, dependencies=[ADMINS_ONLY])
def retire_mat(mat_id: str, changes: Changes) -> None:
    """Stop reading a mat that is on no bed."""
    with changes.to_care() as act:
        registry.retire_mat(act, mat_id)


@router.get("/mats/{mat_id}/faults", dependencies=[UNAUDITED])
def list_mat_faults(
    mat_id: str, db: Db, settings: CurrentSettings, request: Request
) -> Listing[AnonymousAlert]:
    """The latest 100 technical alerts of the mat, whichever beds it was on, newest first."""
    if mat_id not in settings.mats_by_id:
        raise NotFoundError("there is no such mat")
    found = alerts.of_mat(db, mat_id, visible_beds(request), limit=100)
    return Listing[AnonymousAlert].model_validate({"items": found})


@router.put("/beds/{bed}/mat", dependencies=[NURSES_ONLY])
def place_mat(request: Request, bed: str, choice: MatChoice, changes: Changes) -> BedMat:
    """Put a mat on the bed in place of its own, or with null take its mat off."""
    with changes.to_care() as act:
        if choice.mat:
            check_bed(request, _beds_by_mat(act.db, act.settings).get(choice.mat, bed))
        mats.place_mat(act, bed, choice.mat, choice.time)
        changes.note(detail=f"mat {choice.mat}" if choice.mat else "no mat")
    return BedMat(bed=bed, mat=choice.mat)


def _described(
    db: Connection, settings: Settings, ids: Collection[str], is_admin: bool
) -> list[PlacedMat]:
    bed_of, clock = _beds_by_mat(db, settings), clock_of(db)
    sources = {block["id"]: block["source"] for block in settings.registry.mats if is_admin}
    in_file = {block.id for block in settings.blocks}
    now, stale_after_s, found = clock.now(), settings.care.stale_after.total_seconds(), []
    for id_, (record, _) in mat_states(db, ids).items():
        block, state = settings.mats_by_id[id_], record.state
        doing = {
            "live": state.live and now - (state.seen_at or 0) < stale_after_s,
            "rate_hz": state.rate_hz,
            "last_frame_at": clock.shown(state).seen_at,
            "faults": faults_of(state),
        }
        where = {"source": sources.get(id_), "origin": block.origin if is_admin else None}
        named = {"id": id_, "bed": bed_of.get(id_), "from_file": id_ in in_file}
        found.append(PlacedMat.model_validate(named | block.mat.model_dump() | where | doing))
    return found


def _beds_by_mat(db: Connection, settings: Settings) -> dict[str | None, str]:
    stored = stays_and_mats(db, settings.beds_by_id)
    return {stored[bed][1] if bed in stored else bed: bed for bed in settings.beds_by_id}
