"""The pages of beds and wards, and of mats. They name no patient."""

from typing import Any

from fastapi import APIRouter, Request, Response
from sqlalchemy import Connection

from smartbed_core.dead_lines import offered, without_offer
from smartbed_service.api.audit_words import rules_in_words
from smartbed_service.api.dependencies import (
    ACTIVITY,
    ADMINS_ONLY,
    NURSES_ONLY,
    UNAUDITED,
    Caller,
    CurrentService,
    Db,
)
from smartbed_service.api.pages.rendering import render
from smartbed_service.api.routes.mats import list_mats
from smartbed_service.api.schemas.registry import AddedBed, PresentRules
from smartbed_service.api.service import Service
from smartbed_service.care.errors import NotFoundError
from smartbed_service.store.clock import clock_of
from smartbed_service.store.registry import rule_versions

router = APIRouter(dependencies=[UNAUDITED])


@router.get("/beds", dependencies=[ACTIVITY])
def open_beds(request: Request, db: Db, service: CurrentService, caller: Caller) -> Response:
    """The caller's wards, with their rules and beds."""
    settings, versions, clock = service.settings, rule_versions(db), clock_of(db)
    own = {ward: clock.shown(versions[ward]) for ward in settings.wards if caller.sees(ward)}
    in_file = {block.id for block in settings.blocks}
    shown = {
        "rules": {ward: PresentRules.of(theirs) for ward, theirs in own.items()},
        "versions": own,
        "rules_in_words": rules_in_words,
        "added": {
            bed.id: AddedBed.model_validate(bed) for bed in settings.beds if bed.id not in in_file
        },
    }
    return _render(request, db, service, "beds.html", **shown)


@router.get("/mats", dependencies=[ACTIVITY])
def open_mats(request: Request, db: Db, service: CurrentService) -> Response:
    """The mats on the caller's beds, and those on none."""
    return _render(request, db, service, "mats.html")


@router.get("/mats/cards")
def read_mat_cards(request: Request, db: Db, service: CurrentService) -> Response:
    """The part of that page that it fetches again and again."""
    return _render(request, db, service, "parts/mat_cards.html")


@router.get("/mats/add", dependencies=[ADMINS_ONLY, ACTIVITY])
def open_new_mat(request: Request, db: Db, service: CurrentService) -> Response:
    """Finding a new mat, and which way it lies."""
    return _render(request, db, service, "add_mat.html")


@router.get("/mats/{mat_id}/check", dependencies=[NURSES_ONLY, ACTIVITY])
def open_mat_check(
    request: Request, mat_id: str, db: Db, service: CurrentService, caller: Caller
) -> Response:
    """Finding whether a mat still lies as its settings say."""
    for mat in list_mats(db, service, caller, request).items:
        if mat.id == mat_id:
            return render(request, "check_mat.html", mat=mat)
    raise NotFoundError("there is no such mat in your wards")


def _render(
    request: Request, db: Connection, service: Service, template: str, **more: Any
) -> Response:
    mats, settings = list_mats(db, service, request.user, request).items, service.settings
    return render(
        request,
        template,
        beds=[bed for bed in settings.beds if request.user.sees(bed.ward)],
        mats=mats,
        mat_on={mat.bed: mat for mat in mats if mat.bed},
        refused_edit=service.stage.file.problem,
        makes_accounts=settings.mqtt.dynamic_security,
        offered=offered,
        without_offer=without_offer,
        **more,
    )
